// Whether pictures have loaded.

const probes = new WeakMap(); // an SVG <image> does not say, so an <img> of the same address stands for it

function imageFor(picture) {
  if (picture instanceof HTMLImageElement) return picture;
  const address = picture.getAttribute("href") ?? "";
  if (probes.get(picture)?.getAttribute("src") !== address) probes.set(picture, Object.assign(new Image(), { src: address }));
  return probes.get(picture);
}

const picturesIn = (element) => [...element.querySelectorAll("img, image:not(.backdrop)")];

// The server's stand-in for a picture that it cannot read, offline.svg, is one pixel wide.
const hasFailed = (image) => image.complete && image.naturalWidth <= 1;

/** "loaded", "loading" or "failed", for all the pictures in an element. A blurred `.backdrop` does not count. */
export function pictureState(element) {
  const images = picturesIn(element).map(imageFor);
  if (images.some(hasFailed)) return "failed";
  return images.every((image) => image.complete) ? "loaded" : "loading";
}

/** Ask again for the pictures that failed. */
export function reloadFailed(element) {
  for (const picture of picturesIn(element).filter((each) => hasFailed(imageFor(each)))) {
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
