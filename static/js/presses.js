// The key or click that is being handled: when it was made, and whether it repeats the one before.

import { toast } from "./toast.js";

const DOUBLE_MS = 400;
const TYPING_PAUSE_MS = 800; // longer than between the letters of a name
const MODIFIERS = ["Shift", "Control", "Alt", "Meta"];
let stray = { opener: null, until: -Infinity }; // see dropTyping

/** `at` is the time of the press itself, which is earlier than now if the page was busy. */
export const press = { what: null, target: null, at: -Infinity, double: false };

const doubleEndsAt = () => press.at + DOUBLE_MS;

/** From then on, no key or button is taken for a part of the press before it. */
export const pressEndsAt = () => Math.max(doubleEndsAt(), stray.until);

/** The present press should have opened a field, and did not. What is typed for that field must not run as shortcuts. */
export function dropTyping(opener = press.what) {
  stray = { opener, until: press.at + TYPING_PAUSE_MS };
}

/** Stray typing ends with Enter, Escape or a pause. Pressing the opening key again at once is a second try. */
function isStray({ key, timeStamp, ctrlKey, metaKey }) {
  const typed = timeStamp < stray.until && key !== stray.opener && key !== "Escape" && !ctrlKey && !metaKey;
  stray = { opener: null, until: typed && key !== "Enter" ? timeStamp + TYPING_PAUSE_MS : -Infinity };
  if (typed) toast("The page was not ready for what you typed. Please try again.");
  return typed;
}

function note(what, { timeStamp, target }) {
  const double = what !== null && what === press.what && timeStamp < doubleEndsAt();
  Object.assign(press, { what, target, at: timeStamp, double });
}

/** A held key that would press buttons, submit forms, or type into the field that its first stroke opened. */
const runsOn = ({ repeat, key, target }) => repeat && (key === "Enter" || (key.length === 1 && target !== press.target));

function onKeyDown(event) {
  if (!event.key || MODIFIERS.includes(event.key)) return;
  if (!runsOn(event)) {
    note(event.key, event);
    if (!isStray(event)) return;
  }
  event.preventDefault();
  event.stopImmediatePropagation();
}

function onPointerDown(event) {
  stray.until = -Infinity;
  note(event.target.closest?.("button, a") ?? null, event);
}

addEventListener("keydown", onKeyDown, { capture: true });
addEventListener("pointerdown", onPointerDown, { capture: true });
addEventListener("drop", (event) => note(null, event), { capture: true });
// A screen reader clicks without a key or a pointer.
addEventListener("click", (event) => event.isTrusted && !event.detail && event.timeStamp > doubleEndsAt() && note(null, event), { capture: true });
