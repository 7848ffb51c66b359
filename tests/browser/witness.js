// Notes what was on the screen at each press, without help from the app's scripts. Each change that the page then
// saves is reported to the test under its X-Request id, together with that press.

const NOTICED_MS = 150;
const since = new Map(); // "face 7", "person 2" or "photo 3": from when it has been shown
let press = { shown: [], repeat: false };

function nameOf(element) {
  if (element.matches("#picture")) return `photo ${element.dataset.id}`;
  if (element.matches("#faces > g")) return `face ${element.dataset.face}`;
  if (element.matches("video")) return `photo ${location.pathname.match(/\d+/)}`;
  const [, kind, id] = (element.src ?? element.getAttribute("href")).match(/\/(faces|people|photos)\/(\d+)/) ?? [];
  return `${{ faces: "face", people: "person", photos: "photo" }[kind]} ${id}`;
}

function isShown(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  const onTop = document.elementFromPoint(left + width / 2, top + height / 2);
  if (element.matches("img")) return element.complete && element.naturalWidth > 1 && element.parentElement.contains(onTop);
  if (element.matches("video")) return element.readyState >= HTMLMediaElement.HAVE_CURRENT_DATA;
  const picture = document.querySelector("#picture image:not(.backdrop), #face image");
  const requests = picture ? performance.getEntriesByName(new URL(picture.getAttribute("href"), location).href) : [];
  return requests.some(({ responseStatus }) => responseStatus === 200) && Boolean(onTop?.closest("#stage, #face"));
}

function watch() {
  const elements = [...document.querySelectorAll("main img:not(.photo-cell *), video, #picture, #faces > g, #face image")];
  const present = new Set(elements.map(nameOf));
  for (const name of since.keys()) if (!present.has(name)) since.delete(name);
  for (const element of elements) if (!since.has(nameOf(element)) && isShown(element)) since.set(nameOf(element), performance.now());
  requestAnimationFrame(watch);
}

function note({ timeStamp, repeat = false, key = "click" }) {
  const shown = [...since].filter(([, time]) => time + NOTICED_MS <= timeStamp).map(([name]) => name);
  // In a list of photos, a decision is about those that are ticked, even one whose thumbnail is missing.
  const ticked = [...document.querySelectorAll(".photo-cell:has(.pick :checked)")].map((cell) => `photo ${cell.dataset.photo}`);
  press = { id: Math.random(), key, repeat, shown: [...shown, ...ticked] };
}

const random = crypto.getRandomValues.bind(crypto);
crypto.getRandomValues = (array) => {
  console.debug("witness", JSON.stringify({ request: random(array).join(""), ...press }));
  return array;
};
performance.setResourceTimingBufferSize(100_000);
for (const type of ["keydown", "pointerdown"]) addEventListener(type, note, true);
watch();
