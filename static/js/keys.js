// Keyboard shortcuts. An element with data-key="x" is clicked by that key; `onKey` binds a function.
// Keys are named as in KeyboardEvent.key, with "Space", and "Ctrl+" (or Command), "Alt+" and "Shift+" in front.
// A held key acts once, unless its element has data-repeats or its function was bound with `repeats`.

import "./presses.js";

const handlers = new Map();

/** A handler that returns false leaves the key to others. */
export function onKey(names, handler, { repeats = false } = {}) {
  const bound = (event) => (event.repeat && !repeats) || handler(event);
  for (const name of names.split(" ")) handlers.set(name, [bound, ...(handlers.get(name) ?? [])]);
}

function nameOf(event) {
  const key = event.key === " " ? "Space" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const symbol = key.length === 1 && key === key.toUpperCase(); // "?" already says that Shift is down
  const held = [(event.ctrlKey || event.metaKey) && "Ctrl", event.altKey && "Alt", event.shiftKey && !symbol && "Shift"];
  return [...held.filter(Boolean), key].join("+");
}

function belongsToTarget({ target, key }) {
  if (target !== document.activeElement && document.activeElement.matches("input:not([type=checkbox])")) return true;
  if (target.matches("input:not([type=checkbox]), textarea, select")) return true;
  return (key === "Enter" && target.matches("button, a, summary")) || (key === " " && target.matches("button, summary"));
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || !event.key || belongsToTarget(event)) return;
  const name = nameOf(event);
  const dialog = document.querySelector("dialog:modal");
  if (!dialog && handlers.get(name)?.some((handler) => handler(event) !== false)) return event.preventDefault();
  const element = [...(dialog ?? document).querySelectorAll("[data-key]")].find(
    (candidate) => candidate.dataset.key.split(" ").includes(name) && !candidate.disabled && !candidate.closest("[hidden]"),
  );
  if (!element) return;
  event.preventDefault();
  if (event.repeat && !("repeats" in element.dataset)) return;
  if (element.matches("input:not([type=checkbox])")) element.focus();
  else element.click();
});
