// The one rule for every page: a key or click judges only what the user had seen when they pressed it.
//
// Each thing that can be judged is an element with data-subject="a name for it". It has been seen once it has stood
// in the window, with its pictures loaded and nothing over it, for long enough to react to. A press that comes too
// early is dropped, never kept for later. Pages in plain HTML get all this from deciding.js.

import { pictureState, reloadFailed } from "./pictures.js";
import { press, pressEndsAt } from "./presses.js";
import { hideToast, toast } from "./toast.js";

const GLANCE_MS = 250; // nobody reacts to a picture faster
const LOOK_AGAIN_MS = 80;
const [CROWD, CROWD_CELL] = [300, 64]; // boxes, and screen pixels
const shownAt = new Map(); // by key, for as long as the subject stays on the page
const answered = new Set(); // the keys of subjects whose answer is on its way
let droppedAt = -Infinity;
let scheduled = false;
let timer;

export const questionOf = (element) => element.closest("[data-question]") ?? document.getElementById("main");
export const subjectsIn = (element) => [...element.querySelectorAll("[data-subject]")];
const keyOf = (subject) => `${questionOf(subject).dataset.question} ${subject.dataset.subject}`;

/** In the window and uncovered, now. */
function inView(subject, topmostAt = (x, y) => document.elementFromPoint(x, y)) {
  const { left, top, width, height } = subject.getBoundingClientRect();
  const bottom = visualViewport.offsetTop + visualViewport.height; // above a phone's keyboard
  const surface = subject.ownerSVGElement?.parentElement ?? subject; // what is drawn on a photo does not cover it
  const clear = (y) => y >= 0 && y < bottom && surface.contains(topmostAt(left + width / 2, y));
  return width > 0 && clear(top + height / 4) && clear(top + (3 * height) / 4);
}

/** Asking what is on top takes a millisecond in a photo of a crowd, so there the boxes of one cell share the answer. */
function byCell() {
  const found = new Map();
  return (x, y) => {
    const cell = `${Math.floor(x / CROWD_CELL)} ${Math.floor(y / CROWD_CELL)}`;
    return found.get(cell) ?? found.set(cell, document.elementFromPoint(x, y)).get(cell);
  };
}

/** Note what has come into view. <html> has data-settling for as long as a press might come too early. */
function look() {
  const [now, present] = [performance.now(), new Set()];
  let settling = answered.size > 0 || now < pressEndsAt();
  const subjects = subjectsIn(document);
  const inCrowd = subjects.length > CROWD ? byCell() : undefined;
  for (const subject of subjects) {
    const key = keyOf(subject);
    present.add(key);
    subject.toggleAttribute("data-answered", answered.has(key));
    if (!shownAt.has(key) && inView(subject, subject.ownerSVGElement ? inCrowd : undefined)) {
      const state = pictureState(subject);
      if (state === "loaded") shownAt.set(key, now);
      settling ||= state === "loading";
    }
    settling ||= now < shownAt.get(key) + GLANCE_MS;
  }
  for (const key of shownAt.keys()) if (!present.has(key)) shownAt.delete(key);
  document.documentElement.toggleAttribute("data-settling", settling);
  clearTimeout(timer);
  if (settling) timer = setTimeout(lookSoon, LOOK_AGAIN_MS);
}

function lookSoon() {
  document.documentElement.toggleAttribute("data-settling", true);
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    look();
  });
}

const wasSeen = (subject) => shownAt.get(keyOf(subject)) + GLANCE_MS <= press.at;
export const isAnswered = (subject) => answered.has(keyOf(subject));

/** These take no other answer until `work` is done. Any that is still on the page must then be seen afresh. */
export async function answering(subjects, work) {
  const keys = subjects.map(keyOf);
  for (const key of keys) answered.add(key);
  lookSoon();
  try {
    return await work;
  } finally {
    for (const key of keys) {
      answered.delete(key);
      shownAt.delete(key);
    }
    lookSoon();
  }
}

/** Let the press do nothing. One that follows it closely is dropped too, since it was no reaction to the page. */
export function dropPress() {
  droppedAt = press.at;
  return null;
}

function reveal(subject) {
  if (!subject.dispatchEvent(new Event("album:reveal", { bubbles: true, cancelable: true }))) return;
  const [before, dialog] = [scrollY, document.querySelector("dialog:modal")];
  dialog?.close(); // what was typed in it is kept
  scrollBy(0, subject.getBoundingClientRect().top - 0.3 * innerHeight);
  if (scrollY === before && !dialog) hideToast();
  else toast("Not saved yet. Look at these too, then press again.");
}

/**
 * The subjects that the present press may judge, or null if it must do nothing.
 *
 * Those that are `needed` must have been seen, or the first that has not is scrolled into view. The rest are left
 * out unless they were seen, and so is any whose picture failed. With `here`, the needed ones must still be in view.
 * With `again`, a quick second press counts, as when one key goes through many boxes that are all on the screen.
 */
export function mayJudge(subjects, { needed = subjects, here = false, again = false } = {}) {
  if ((press.double && !again) || press.at < droppedAt + GLANCE_MS || subjects.some(isAnswered)) return dropPress();
  const failed = new Set(subjects.filter((subject) => pictureState(subject) === "failed"));
  const shown = subjects.filter((subject) => !failed.has(subject));
  if (failed.size && !shown.length) {
    failed.forEach(reloadFailed);
    toast("Nothing was saved, because the picture could not be loaded.", { error: true });
    return dropPress();
  }
  const seen = shown.filter(wasSeen);
  const missing = (seen.length ? needed : shown).filter((one) => !failed.has(one) && (!wasSeen(one) || (here && !inView(one))));
  if (!missing.length) return seen;
  if (!missing.some((one) => inView(one))) reveal(missing[0]);
  return dropPress();
}

for (const type of ["scroll", "load", "loadeddata", "error", "keydown", "pointerdown", "close"]) document.addEventListener(type, lookSoon, { capture: true });
visualViewport.addEventListener("resize", lookSoon);
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  answered.clear();
  shownAt.clear();
  lookSoon();
});
const attributeFilter = ["data-subject", "data-question", "hidden", "open", "src", "href", "viewBox"];
new MutationObserver(lookSoon).observe(document.body, { subtree: true, childList: true, attributeFilter });
lookSoon();
