// Selecting in a [data-grid] of tiles, each a <label> around a checkbox: click or Space toggles, Shift extends,
// arrows move, Ctrl+A takes all and Escape none. Fires "album:selection" on the document.
// [data-needs-selection] is disabled while nothing is selected, and [data-selection-count] shows the number.

import { noteDrafts } from "./drafts.js";
import { onKey } from "./keys.js";

const BOX = "[data-grid] label > input[type=checkbox]";
let anchor = null;

export const boxes = () => [...(document.querySelector("dialog:modal") ?? document).querySelectorAll(BOX)];
export const selected = () => boxes().filter((box) => box.checked);
export const focused = () => (document.activeElement?.matches(BOX) ? document.activeElement : null);

export function selectionChanged() {
  noteDrafts();
  showSelection();
}

function showSelection() {
  const count = selected().length;
  for (const control of document.querySelectorAll("[data-needs-selection]")) control.disabled = !count;
  for (const counter of document.querySelectorAll("[data-selection-count]")) counter.textContent = count;
  document.dispatchEvent(new CustomEvent("album:selection", { detail: { count } }));
}

export function selectAll(checked) {
  for (const box of boxes()) box.checked = checked;
  selectionChanged();
}

function setRange(from, to, checked) {
  const all = boxes();
  const [first, last] = [all.indexOf(from), all.indexOf(to)].sort((a, b) => a - b);
  if (first >= 0) for (const box of all.slice(first, last + 1)) box.checked = checked;
}

/** The box in the next row up (-1) or down (1) that lies nearest across. */
function inNextRow(all, from, direction) {
  const place = (box) => box.parentElement.getBoundingClientRect();
  const start = place(from);
  let row = null;
  let best = from;
  for (let index = all.indexOf(from); all[index]; index += direction) {
    const { top, left } = place(all[index]);
    if (top === start.top) continue;
    if (top !== (row ??= top)) break;
    if (best === from || Math.abs(left - start.left) < Math.abs(place(best).left - start.left)) best = all[index];
  }
  return best;
}

const MOVES = {
  ArrowLeft: (all, from) => all[all.indexOf(from) - 1] ?? from,
  ArrowRight: (all, from) => all[all.indexOf(from) + 1] ?? from,
  ArrowUp: (all, from) => inNextRow(all, from, -1),
  ArrowDown: (all, from) => inNextRow(all, from, 1),
};

for (const [key, move] of Object.entries(MOVES)) {
  onKey(`${key} Shift+${key}`, (event) => {
    const [all, from] = [boxes(), focused()];
    if (!all.length) return false;
    const to = from ? move(all, from) : all[0];
    to.focus({ focusVisible: true });
    if (event.shiftKey) setRange(from ?? to, to, true);
    selectionChanged();
  }, { repeats: true });
}
onKey("Ctrl+a", () => boxes().length > 0 && selectAll(true));
onKey("Escape", () => selected().length > 0 && selectAll(false));

document.addEventListener("click", (event) => {
  if (!event.target.matches?.(BOX)) return;
  if (event.shiftKey && anchor) setRange(anchor, event.target, event.target.checked);
  anchor = event.target;
  selectionChanged();
});
document.addEventListener("album:drafts", showSelection);
document.addEventListener("htmx:after:swap", showSelection);
showSelection();
