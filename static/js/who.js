// "Who is this?": every letter goes into the name. While none is typed, the keys that would edit it drive the page.

import { refresh } from "./page.js";
import { answering, isAnswered, subjectsIn } from "./seen.js";
import { boxes } from "./selection.js";

const nameBox = () => document.getElementById("who-name");

function typeIntoName({ key, target, ctrlKey, metaKey }) {
  const typing = /^[^ ?/]$/u.test(key) || ["Backspace", "Dead", "Process"].includes(key);
  if (typing && !ctrlKey && !metaKey && !target.closest("dialog, input:not([type=checkbox])")) nameBox()?.focus();
}

function drivePage(event) {
  if (event.target !== nameBox() || event.defaultPrevented || event.isComposing) return;
  if (event.key === "Escape") return boxes()[0]?.focus({ focusVisible: true });
  if (event.target.value || event.repeat || event.altKey) return;
  const undoing = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z";
  const control = undoing
    ? document.querySelector(event.shiftKey ? "[data-redo]" : "[data-undo]")
    : document.querySelector(event.key === "?" ? "[data-open=keys]" : `[data-when-empty="${CSS.escape(event.key)}"]`);
  if (!control) return;
  event.preventDefault();
  control.click();
}

// Skipping stays on the page, so that no letter is lost while another loads.
function skip(event) {
  const link = event.target.closest?.("a[data-when-empty]");
  if (!link) return;
  event.preventDefault();
  const faces = subjectsIn(link.closest("form"));
  if (faces.some(isAnswered)) return;
  history.replaceState(null, "", link.href);
  answering(faces, refresh());
}

addEventListener("keydown", typeIntoName, { capture: true });
document.addEventListener("keydown", drivePage);
document.addEventListener("click", skip, { capture: true });
// After a click on a face, the space in "Ann Lee" belongs to the name too. On a phone this would open the keyboard.
document.addEventListener("pointerup", ({ target, pointerType }) => {
  if (pointerType === "mouse" && target.closest?.("#faces label")) setTimeout(() => nameBox()?.focus({ preventScroll: true }));
});
document.addEventListener("album:refreshed", () => document.activeElement.closest("header, dialog") || nameBox()?.focus());
