// The exported gallery's filter, viewer and slideshow. The address holds the person and the photo, so Back works.
"use strict";

const SLIDE_MS = 5000;
const REST_MS = 2500; // in a slideshow, the buttons fade after this long without movement
const SWIPE_PIXELS = 50;

const byId = (id) => document.getElementById(id);
const viewer = byId("viewer");
const stage = byId("stage");
const tiles = [...document.querySelectorAll("main a")];
const filters = [...document.querySelectorAll("#people button")];
let shown = tiles;
let current = null;
let slideTimer, restTimer, swipeStart;

const address = () => new URLSearchParams(location.hash.slice(1));
const peopleIn = (tile) => tile.dataset.people.split(" ").filter(Boolean);
const playing = () => viewer.classList.contains("playing");

function go(changes, { replace = false } = {}) {
  const next = address();
  for (const [name, value] of Object.entries(changes)) value ? next.set(name, value) : next.delete(name);
  if (replace) history.replaceState(history.state, "", `#${next}`);
  else history.pushState({ cameFromGrid: true }, "", `#${next}`);
  draw();
}

function draw() {
  const person = filters[address().get("person")]?.dataset.person ?? "";
  for (const button of filters) button.setAttribute("aria-pressed", button.dataset.person === person);
  for (const tile of tiles) tile.hidden = Boolean(person) && !peopleIn(tile).includes(person);
  shown = tiles.filter((tile) => !tile.hidden);
  shown.forEach((tile, place) => tile.classList.toggle("first-of-year", !["", shown[place - 1]?.dataset.year].includes(tile.dataset.year)));
  const years = shown.map((tile) => tile.dataset.year).filter(Boolean);
  byId("years").textContent = years.length ? ` · ${[...new Set([years[0], years.at(-1)])].join(years.every(Number) ? "–" : " to ")}` : "";
  byId("count").textContent = `${shown.length} ${shown.length === 1 ? "photo" : "photos"}`;
  const wanted = byId(`item-${address().get("photo")}`);
  if (shown.includes(wanted)) showPhoto(wanted);
  else if (current) showGrid();
}

function showPhoto(tile) {
  if (!viewer.open) viewer.showModal();
  if (tile === current) return;
  current = tile;
  const place = shown.indexOf(tile);
  const isVideo = "video" in tile.dataset;
  const medium = isVideo
    ? Object.assign(document.createElement("video"), { poster: tile.dataset.picture, controls: true, autoplay: true, playsInline: true })
    : Object.assign(new Image(), { alt: tile.firstElementChild.alt, draggable: false });
  for (const type of ["load", "error", "ended"]) medium.addEventListener(type, () => tile === current && awaitNextSlide());
  medium.src = byId("save").href = tile.href;
  clearTimeout(slideTimer);
  stage.replaceChildren(medium);
  viewer.classList.toggle("showing-video", isVideo);
  byId("place").textContent = `${place + 1} of ${shown.length}`;
  byId("words").textContent = tile.dataset.caption;
  byId("date").textContent = tile.dataset.date;
  byId("names").textContent = peopleIn(tile).map((person) => filters[person].querySelector("span").textContent).join(", ");
  new Image().src = shown[(place + 1) % shown.length].dataset.picture;
}

function showGrid() {
  const last = current;
  current = null;
  setPlaying(false);
  stage.replaceChildren();
  viewer.close();
  if (document.fullscreenElement) document.exitFullscreen();
  last.focus();
}

const openPhoto = (tile, options) => go({ photo: tiles.indexOf(tile) + 1 }, options);
const step = (by) => openPhoto(shown[(shown.indexOf(current) + by + shown.length) % shown.length], { replace: true });
const closePhoto = () => (history.state?.cameFromGrid ? history.back() : go({ photo: null }, { replace: true }));

function awaitNextSlide() {
  clearTimeout(slideTimer);
  const video = stage.querySelector("video");
  if (playing() && (!video || video.paused)) slideTimer = setTimeout(() => step(1), video?.ended ? 0 : SLIDE_MS);
}

function setPlaying(on) {
  viewer.classList.toggle("playing", on);
  byId("play").setAttribute("aria-pressed", on);
  awaitNextSlide();
  wake();
}

function wake() {
  viewer.classList.remove("resting");
  clearTimeout(restTimer);
  if (playing()) restTimer = setTimeout(() => viewer.classList.add("resting"), REST_MS);
}

function toggleFullScreen() {
  if (document.fullscreenElement) return document.exitFullscreen();
  // A dialog cannot itself fill the screen, and the page that does would cover it unless it is opened again.
  document.documentElement.requestFullscreen?.().then(() => current && (viewer.close(), viewer.showModal()), () => {});
}

document.querySelector("main").addEventListener("click", (event) => {
  const tile = event.target.closest("a");
  if (!tile || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  openPhoto(tile);
});
for (const button of filters) button.addEventListener("click", () => go({ person: button.dataset.person }));
byId("start").addEventListener("click", () => (openPhoto(shown[0]), setPlaying(true)));
byId("close").addEventListener("click", closePhoto);
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("play").addEventListener("click", () => setPlaying(!playing()));
byId("full").addEventListener("click", toggleFullScreen);

const KEYS = { ArrowLeft: () => step(-1), ArrowRight: () => step(1), " ": () => setPlaying(!playing()), f: toggleFullScreen, Escape: closePhoto };
addEventListener("keydown", (event) => {
  if (!current) return;
  wake();
  if (!KEYS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) KEYS[event.key]();
});
addEventListener("keyup", (event) => current && event.key === " " && event.preventDefault()); // or it presses a button too
viewer.addEventListener("close", () => current && !viewer.open && closePhoto()); // a phone's own Back gesture
viewer.addEventListener("pointermove", wake);
stage.addEventListener("pointerdown", (event) => (wake(), (swipeStart = event.isPrimary ? event.clientX : NaN)));
stage.addEventListener("pointerup", (event) => {
  const distance = event.clientX - swipeStart;
  if (Math.abs(distance) > SWIPE_PIXELS && event.pointerType !== "mouse") step(distance < 0 ? 1 : -1);
});
addEventListener("popstate", draw);

byId("start").hidden = !tiles.length;
byId("people")?.removeAttribute("hidden");
byId("full").hidden = !document.fullscreenEnabled;
draw();
