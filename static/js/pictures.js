// Whether pictures have loaded.

// An SVG <image> tells neither its state nor its size, so an <img> of the same address is loaded beside it.
const probes = new WeakMap();

function probeFor(picture) {
  const address = picture.getAttribute("href") ?? "";
  if (probes.get(picture)?.address === address) return probes.get(picture);
  const probe = { address, image: Object.assign(new Image(), { src: address }), waiting: true, failed: false };
  picture.onerror = () => (probe.failed = true);
  Promise.allSettled([picture.decode?.()]).then(() => (probe.waiting = false));
  return probes.set(picture, probe).get(picture);
}

function stateOf(picture) {
  if (picture instanceof HTMLVideoElement) return picture.matches("[data-awaited]") ? "loading" : "loaded";
  const { image, waiting, failed } = picture instanceof HTMLImageElement ? { image: picture } : probeFor(picture);
  // The server's stand-in for a picture that it cannot read, offline.svg, is one pixel wide.
  if (failed || (image.complete && image.naturalWidth <= 1)) return "failed";
  return image.complete && !waiting ? "loaded" : "loading";
}

const picturesIn = (element) => [...element.querySelectorAll("img, video, image:not(.backdrop)")];

/** "loaded", "loading" or "failed", for all the pictures in an element. A blurred `.backdrop` does not count. */
export function pictureState(element) {
  const states = picturesIn(element).map(stateOf);
  return ["failed", "loading"].find((state) => states.includes(state)) ?? "loaded";
}

/** Ask again for the pictures that failed. */
export function reloadFailed(element) {
  for (const picture of picturesIn(element).filter((each) => stateOf(each) === "failed")) {
    const name = picture instanceof HTMLImageElement ? "src" : "href";
    const url = new URL(picture.getAttribute(name), location);
    url.searchParams.set("again", Date.now());
    picture.setAttribute(name, url);
  }
}

/** Resolves to true when the picture at this address is ready to be drawn, and to false if it has failed. */
export function preload(url) {
  const image = Object.assign(new Image(), { src: url });
  return image.decode().then(() => true, () => false);
}
