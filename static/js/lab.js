// The Lab's threshold sliders. Every box is already on the page, so moving one needs no request.

const ofDetector = (key, selector) => document.querySelectorAll(`[data-detector="${key}"] ${selector}`);

function withParameter(address, name, value) {
  const url = new URL(address);
  url.searchParams.set(name, value);
  return url;
}

function follow(listener) {
  return ({ target }) => {
    const key = target.closest?.("[data-detector]")?.dataset.detector;
    if (key) listener(key, target.valueAsNumber);
  };
}

function showBoxes(key, threshold) {
  for (const box of ofDetector(key, "[data-score]")) box.classList.toggle("below", box.dataset.score < threshold);
  for (const output of ofDetector(key, "output")) {
    const count = output.closest("figure").querySelectorAll("[data-score]:not(.below)").length;
    output.value = `${Number(threshold.toPrecision(2))}: ${count} ${count === 1 ? "box" : "boxes"}`;
  }
  for (const twin of ofDetector(key, "input")) twin.value = threshold;
}

function settle(key, threshold) {
  const value = threshold.toPrecision(3);
  for (const image of ofDetector(key, "[data-follows-threshold]")) image.src = withParameter(image.src, "threshold", value);
  history.replaceState(history.state, "", withParameter(location.href, `threshold-${key}`, value));
}

document.addEventListener("input", follow(showBoxes));
document.addEventListener("change", follow(settle));
// Drawing the page again would put its progress bar back in place of the exhibit.
document.addEventListener("album:refresh", (event) => event.preventDefault());
document.querySelector(".tabs [aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
