// Selecting photos in a grid: by click, by range with Shift, by month, or all. A long press begins it on a phone.

import { onKey } from "../keys.js";
import { Choice } from "./choice.js";

const LONG_PRESS_MS = 450;
const bar = () => document.getElementById("photo-selection");
const cells = () => [...document.querySelectorAll(".photo-cell")];
// A selection outlasts Back, a reload and a jump to a month. Someone who opens the list afresh does not expect one.
const afresh = performance.getEntriesByType("navigation")[0]?.type === "navigate" && !new URLSearchParams(location.search).has("month");
const choice = new Choice(`photos ${bar().dataset.list}`, !afresh);
let anchor = null;
let pressTimer;
let pressedLong = false;

const isSelected = ({ dataset }) => choice.has(dataset.photo, dataset.month);
const selecting = () => choice.count() !== 0;

export function setSizes(sizes) {
  choice.sizes = sizes;
  draw();
}

function draw() {
  if (!bar()) return;
  const count = choice.count();
  for (const cell of cells()) {
    cell.querySelector(".pick input").checked = isSelected(cell);
    const [heading, month] = [cell.querySelector("h2 input"), cell.dataset.month];
    if (!heading) continue;
    const [selected, size] = [choice.countIn(month), choice.sizes?.[month]];
    heading.checked = Number.isNaN(selected) || selected === size;
    heading.indeterminate = selected > 0 && !heading.checked;
  }
  bar().hidden = count === 0;
  bar().querySelector("[data-photo-count]").textContent = Number.isNaN(count) ? "…" : count.toLocaleString("en");
  for (const [name, value] of Object.entries(choice.fields())) bar().querySelector(`input[name=${name}]`).value = value;
  const fields = [...bar().querySelectorAll("[data-subject] input")].filter(({ value }) => value);
  for (const link of document.querySelectorAll("a[data-with-selection]")) {
    // With nothing selected, a link goes back to the address in this attribute, if there is one.
    if (count === 0 && link.dataset.withSelection) link.href = link.dataset.withSelection;
    else link.search = new URLSearchParams(fields.map(({ name, value }) => [name, value]));
  }
}

function changed() {
  if (choice.count() === 0) choice.setAll(false);
  choice.save();
  draw();
}

function selectAll(selected) {
  choice.setAll(selected);
  changed();
}

function toggle(cell, { range = false } = {}) {
  const [all, selected] = [cells(), !isSelected(cell)];
  const from = all.findIndex(({ id }) => range && id === anchor);
  const [first, last] = [from < 0 ? all.indexOf(cell) : from, all.indexOf(cell)].sort((a, b) => a - b);
  for (const { dataset } of all.slice(first, last + 1)) choice.setPhoto(dataset.photo, dataset.month, selected);
  anchor = cell.id;
  changed();
}

document.addEventListener("click", (event) => {
  const { target, shiftKey } = event;
  const [cell, all] = [target.closest?.(".photo-cell"), target.closest?.("[data-select-all]")];
  if (all) selectAll(all.dataset.selectAll === "true");
  if (!cell) return;
  if (target.matches("h2 input")) {
    choice.setMonth(cell.dataset.month, target.checked);
    changed();
  } else if (target.matches(".pick input")) toggle(cell, { range: shiftKey });
  else if (target.closest(".photo-tile") && (selecting() || shiftKey) && event.detail && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    if (!pressedLong) toggle(cell, { range: shiftKey });
  }
}, { capture: true });

document.addEventListener("pointerdown", ({ target, pointerType }) => {
  pressedLong = false;
  const cell = pointerType === "touch" && target.closest?.(".photo-tile")?.closest(".photo-cell");
  if (cell) pressTimer = setTimeout(() => ((pressedLong = true), toggle(cell, { range: selecting() })), LONG_PRESS_MS);
});
for (const type of ["pointerup", "pointercancel"]) document.addEventListener(type, () => clearTimeout(pressTimer));
document.addEventListener("contextmenu", (event) => pressedLong && event.preventDefault());

onKey("Ctrl+a", () => cells().length > 0 && selectAll(true));
onKey("Escape", () => selecting() && selectAll(false));
onKey("x Shift+x", ({ target, shiftKey }) => Boolean(target.closest(".photo-cell")) && toggle(target.closest(".photo-cell"), { range: shiftKey }));

// The photos may now be in other months or gone from the list, and the rules would then pick others.
document.addEventListener("album:answered", ({ detail: response }) => {
  const keeps = [...(bar()?.querySelectorAll("[data-keeps-selection]") ?? [])].some(({ dataset }) => response.url.endsWith(dataset.post));
  if (response.status === 204 && response.headers.has("X-Decision") && !keeps) selectAll(false);
});
for (const type of ["album:refreshed", "htmx:after:swap"]) document.addEventListener(type, draw);
draw();
