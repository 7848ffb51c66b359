// The key or click that is being handled: when it was made, and whether it repeats the one before.

const DOUBLE_MS = 400;
const MODIFIERS = ["Shift", "Control", "Alt", "Meta"];

/** `at` is the time of the press itself, which is earlier than now if the page was busy. */
export const press = { what: null, target: null, at: -Infinity, double: false };

/** From then on, the same key or button counts as a new press. */
export const doubleEndsAt = () => press.at + DOUBLE_MS;

function note(what, { timeStamp, target }) {
  const double = what !== null && what === press.what && timeStamp < doubleEndsAt();
  Object.assign(press, { what, target, at: timeStamp, double });
}

/** A held key that would press buttons, submit forms, or type into the field that its first stroke opened. */
const runsOn = ({ repeat, key, target }) => repeat && (key === "Enter" || (key.length === 1 && target !== press.target));

function onKeyDown(event) {
  if (!event.key || MODIFIERS.includes(event.key)) return;
  if (!runsOn(event)) return note(event.key, event);
  event.preventDefault();
  event.stopImmediatePropagation();
}

addEventListener("keydown", onKeyDown, { capture: true });
addEventListener("pointerdown", (event) => note(event.target.closest?.("button, a") ?? null, event), { capture: true });
addEventListener("drop", (event) => note(null, event), { capture: true });
// A screen reader clicks without a key or a pointer.
addEventListener("click", (event) => event.isTrusted && !event.detail && event.timeStamp > doubleEndsAt() && note(null, event), { capture: true });
