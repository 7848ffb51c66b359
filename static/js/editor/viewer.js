// Looking at a photo: its names and details on request, full screen, and the slideshow.

import { editing } from "./mode.js";
import { step } from "./paging.js";
import { photoSize } from "./viewport.js";

const SLIDE_MS = 5000;
const REST_MS = 2500; // in full screen and in a slideshow, the buttons fade after this long without movement
const viewer = document.getElementById("viewer");
let slideTimer, restTimer, wakeLock;

const playing = () => viewer.classList.contains("playing");

/** The bar is drawn anew for each photo, so its buttons take their state from the viewer's classes. */
function showStates() {
  for (const button of viewer.querySelectorAll("[data-state]")) button.ariaPressed = viewer.classList.contains(button.dataset.state);
}

/** "boxed" and "informing" last as long as the tab, so that the next photo opens the same way. */
export function toggleState(name) {
  sessionStorage[name] = viewer.classList.toggle(name);
  showStates();
}

/** Numbers say nothing without the list, so it opens with them. */
export function toggleNames() {
  toggleState("boxed");
  if (viewer.matches(".boxed.by-number:not(.informing)")) toggleState("informing");
}

/** False if no slideshow was running. */
export function stopSlideshow() {
  const was = playing();
  viewer.classList.remove("playing");
  clearTimeout(slideTimer);
  wakeLock?.then((lock) => lock?.release());
  showStates();
  wake();
  return was;
}

export function toggleSlideshow() {
  if (stopSlideshow() || editing()) return;
  viewer.classList.add("playing");
  wakeLock = navigator.wakeLock?.request("screen").catch(() => null);
  showStates();
  awaitNextSlide();
  wake();
}

function awaitNextSlide() {
  clearTimeout(slideTimer);
  const advance = () => (document.getElementById("next") && !editing() ? step("next", { stills: true }) : stopSlideshow());
  if (playing()) slideTimer = setTimeout(advance, SLIDE_MS);
}

export async function toggleFullScreen() {
  if (document.fullscreenElement) return document.exitFullscreen();
  await document.documentElement.requestFullscreen?.().catch(() => {});
  // A phone that is held upright shows a wide photo on a third of its screen.
  const [width, height] = photoSize();
  if (width > height) screen.orientation?.lock?.("landscape").catch(() => {});
  wake();
}

function wake() {
  viewer.classList.remove("resting");
  clearTimeout(restTimer);
  if (playing() || document.fullscreenElement) restTimer = setTimeout(() => viewer.classList.add("resting"), REST_MS);
}

for (const type of ["pointermove", "pointerdown", "keydown", "fullscreenchange"]) document.addEventListener(type, wake);
// What is being typed is about the photo that is on show.
document.addEventListener("focusin", ({ target }) => target.closest("dialog, #naming") && stopSlideshow());
viewer.addEventListener("editor:drawn", showStates);
viewer.addEventListener("editor:stepped", awaitNextSlide);
viewer.classList.toggle("no-full-screen", !document.fullscreenEnabled);
for (const name of ["boxed", "informing"]) viewer.classList.toggle(name, sessionStorage[name] === "true");
showStates();
if (location.hash === "#play") {
  history.replaceState(history.state, "", location.pathname + location.search);
  toggleSlideshow();
}
