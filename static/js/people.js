// The People pages: acting on a selection, merging by drag, and naming group after group from the keyboard.

import { onKey } from "./keys.js";
import "./name-field.js";
import { refresh } from "./page.js";
import { post } from "./saving.js";
import { boxes, focused, selectAll, selected, selectionChanged } from "./selection.js";
import { holdKeys } from "./typeahead.js";

const values = (list) => list.map((box) => box.value).join(",");
const nameBox = () => document.getElementById("who-name");

function on(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(element, event);
  });
}

// A key that is held or struck twice must not answer the next question unseen.
let answering = false;
let patience;
async function answer(url, fields) {
  if (answering) return;
  answering = true;
  const response = await post(url, fields);
  patience = setTimeout(() => (answering = false), response.ok ? 5000 : 0); // in case the page is never redrawn
}

on("click", "[data-post]", (button) => {
  const chosen = "needsSelection" in button.dataset ? selected() : [];
  answer(button.dataset.post, chosen.length ? { [chosen[0].name]: values(chosen) } : {});
});
on("click", "[data-accept]", (button) => {
  const shown = boxes().filter((box) => box.closest("#guessed"));
  const suggested = shown.map(() => button.dataset.accept).join(",");
  answer("/people/suggestions", { seen: values(shown), suggested, face: values(shown.filter((box) => !box.checked)) });
});
on("click", "[data-clear]", () => selectAll(false));
on("click", "[data-similar]", () => location.assign(`/faces/${selected()[0].value}/similar`));
onKey("o", () => (focused() ?? selected()[0])?.closest(".face-cell, .person-card").querySelector("a").click());

// Completion puts first whoever looks like the selected faces.
document.addEventListener("album:selection", () => {
  const input = document.getElementById("face-name");
  if (input && !input.closest("dialog").open) input.dataset.complete = `/people/complete?face=${values(selected().slice(0, 50))}`;
});
on("focusin", "#person-name", (input) => input.select());

let place = -1;
document.addEventListener("album:answered", ({ detail: response }) => {
  if (response.status !== 204) return;
  document.querySelector("main dialog:modal")?.close();
  place = boxes().indexOf(focused());
  for (const form of document.querySelectorAll("main form")) form.reset();
  selectAll(false);
});
document.addEventListener("album:refreshed", () => {
  answering = false;
  clearTimeout(patience);
  selectionChanged();
  if (nameBox()) nameBox().focus();
  else if (place >= 0) (boxes()[place] ?? boxes().at(-1))?.focus();
  place = -1;
});
document.addEventListener("htmx:after:swap", () => document.querySelector(".in-use [autofocus]")?.focus());

// Merging

function merge(cards) {
  const person = cards.map((card) => card.dataset.person);
  const named = cards.filter((card) => card.dataset.name);
  if (new Set(named.map((card) => card.dataset.name)).size < 2) return answer("/people/merge", { person });
  const dialog = document.getElementById("choose-name");
  const buttons = named.map((card) => {
    const button = Object.assign(document.createElement("button"), { className: "chip" });
    button.append(Object.assign(card.querySelector("img").cloneNode(), { className: "avatar" }), card.dataset.name);
    button.onclick = () => answer("/people/merge", { person, into: card.dataset.person });
    return button;
  });
  dialog.querySelector("[data-names]").replaceChildren(...buttons);
  dialog.showModal();
  buttons[0].focus();
}

const selectedCards = () => selected().map((box) => box.closest(".person-card"));
on("click", "[data-merge]", () => merge(selectedCards()));

// Once something is selected, a tap selects rather than opens.
on("click", ".person-card a", (link, event) => {
  if (!selected().length || !event.detail || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  link.parentElement.querySelector("input").click();
});

let dragged = [];
on("dragstart", ".person-card", (card, event) => {
  dragged = card.querySelector(":checked") ? selectedCards() : [card];
  event.dataTransfer.setData("text/plain", card.dataset.name);
  event.dataTransfer.effectAllowed = "move";
});
on("dragover", ".person-card", (card, event) => {
  if (!dragged.length || dragged.includes(card)) return;
  event.preventDefault();
  card.classList.add("drop-target");
});
on("dragleave", ".person-card", (card) => card.classList.remove("drop-target"));
on("drop", ".person-card", (card, event) => {
  event.preventDefault();
  card.classList.remove("drop-target");
  merge([card, ...dragged]);
});
document.addEventListener("dragend", () => (dragged = []));

// "Who is this?": while no name is typed, the keys that would edit it drive the page.

// Skipping stays on the page, so that no key is lost while another loads.
on("click", "a[data-when-empty]", (link, event) => {
  event.preventDefault();
  history.replaceState(null, "", link.href);
  link.closest("form").reset();
  holdKeys(refresh());
});

on("keydown", "#who-name", (input, event) => {
  if (event.defaultPrevented || event.isComposing) return;
  if (event.key === "Escape") return boxes()[0]?.focus({ focusVisible: true });
  if (input.value || event.repeat || event.altKey) return;
  const undoing = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z";
  const control = undoing
    ? document.querySelector(event.shiftKey ? "[data-redo]" : "[data-undo]")
    : document.querySelector(event.key === "?" ? "[data-open=keys]" : `[data-when-empty="${CSS.escape(event.key)}"]`);
  if (!control) return;
  event.preventDefault();
  control.click();
});
