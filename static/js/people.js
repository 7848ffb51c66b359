// The People pages: acting on a selection, and merging by drag.

import { decide, judgedBy } from "./deciding.js";
import { onKey } from "./keys.js";
import "./name-field.js";
import { mayJudge } from "./seen.js";
import { boxes, focused, selectAll, selected, selectionChanged } from "./selection.js";
import { urlFor } from "./urls.js";

const values = (list) => list.map((box) => box.value).join(",");

function on(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(element, event);
  });
}

on("click", "[data-accept]", (button) => {
  const subjects = judgedBy(button);
  const shown = subjects.map((subject) => subject.querySelector("[type=checkbox]"));
  const offer = shown.map((box) => `${box.value},${button.dataset.accept}`).join(",");
  decide(subjects, urlFor("questions.answer_offers"), { offer, yes: offer, face: values(shown.filter((box) => box.checked)) });
});
on("click", "[data-invert]", () => {
  for (const box of boxes()) box.checked = !box.checked;
  selectionChanged();
});
on("click", "[data-clear]", () => selectAll(false));
on("click", "[data-ask]", () => location.assign(`${urlFor("asking.index")}?${selected()[0].name}=${values(selected())}`));
on("click", "[data-similar]", () => location.assign(urlFor("people.similar", selected()[0].value)));
onKey("o Shift+Enter", () => (focused() ?? selected()[0])?.closest(".face-cell, .person-card, .match").querySelector("a").click());

// Completion puts first whoever looks like the selected faces.
document.addEventListener("album:selection", () => {
  const input = document.getElementById("face-name");
  if (input && !input.closest("dialog").open) input.dataset.complete = `${urlFor("people.complete")}?face=${values(selected().slice(0, 50))}`;
});
on("focusin", "#person-name, #face-name", (input) => input.select());

// When the focused tile leaves the list, the focus stays at its place there.
let place = null;
document.addEventListener("album:refresh", () => {
  const grid = focused()?.closest("[data-grid]");
  place = grid && { grid, box: focused(), index: boxes().indexOf(focused()) };
});
document.addEventListener("album:refreshed", () => {
  if (place && !place.grid.contains(place.box)) (boxes()[place.index] ?? boxes().at(-1))?.focus({ preventScroll: true });
});

// Merging

function merge(cards) {
  const send = (fields) => decide(cards, urlFor("people.merge"), fields, { selection: true });
  const person = cards.map((card) => card.dataset.person);
  const named = cards.filter((card) => card.dataset.name);
  if (new Set(named.map((card) => card.dataset.name)).size < 2) return send({ person });
  const dialog = document.getElementById("choose-name");
  const buttons = named.map((card) => {
    const button = Object.assign(document.createElement("button"), { className: "chip" });
    button.append(Object.assign(card.querySelector("img").cloneNode(), { className: "avatar" }), card.dataset.name);
    button.onclick = () => {
      if (!mayJudge(cards)) return;
      dialog.close();
      send({ person, into: card.dataset.person });
    };
    return button;
  });
  dialog.querySelector("[data-names]").replaceChildren(...buttons);
  dialog.showModal();
  buttons[0].focus();
}

const selectedCards = () => selected().map((box) => box.closest(".person-card"));
on("click", "[data-merge]", (button) => merge(judgedBy(button)));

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
  const cards = mayJudge([card, ...dragged]);
  if (cards) merge(cards);
});
document.addEventListener("dragend", () => (dragged = []));
