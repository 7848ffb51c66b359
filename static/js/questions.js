// The queue of questions. In "Who is this?" every letter goes into the name, so the keys that all questions share
// are no letters: they drive the page while no name is typed, and no face has the focus.

import { decideOn } from "./deciding.js";
import { refresh } from "./page.js";
import { dropTyping } from "./presses.js";
import { answering, isAnswered, mayJudge, subjectsIn } from "./seen.js";
import { boxes, focused, selectionChanged } from "./selection.js";

const nameBox = () => document.getElementById("who-name");

function typeIntoName({ key, target, ctrlKey, metaKey }) {
  const typing = /^[^ ?/+]$/u.test(key) || ["Backspace", "Dead", "Process"].includes(key);
  if (typing && !ctrlKey && !metaKey && !target.closest("dialog, input:not([type=checkbox])")) nameBox()?.focus();
}

function drivePage(event) {
  const inName = event.target === nameBox();
  if (event.defaultPrevented || event.isComposing || (!inName && event.target.closest("input, dialog"))) return;
  if (inName && event.key === "Escape") return boxes()[0]?.focus({ focusVisible: true });
  if ((inName ? event.target.value : event.key === "Enter") || event.repeat || event.altKey) return;
  const command = event.ctrlKey || event.metaKey;
  const control = command
    ? event.key.toLowerCase() === "z" && document.querySelector(event.shiftKey ? "[data-redo]" : "[data-undo]")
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
  const faces = subjectsIn(link.closest("[data-question]"));
  if (faces.some(isAnswered)) return;
  history.replaceState(null, "", link.href);
  answering(faces, refresh());
}

addEventListener("keydown", typeIntoName, { capture: true });
document.body.addEventListener("keydown", drivePage); // before keys.js, which listens on the document
document.addEventListener("click", skip, { capture: true });
// After a click on a face, the space in "Ann Lee" belongs to the name too. On a phone this would open the keyboard.
document.addEventListener("pointerup", ({ target, pointerType }) => {
  if (pointerType === "mouse" && target.closest?.("#faces label")) setTimeout(() => nameBox()?.focus({ preventScroll: true }));
});

let wasNaming = Boolean(nameBox());
document.addEventListener("album:refreshed", () => {
  if (wasNaming && !nameBox()) dropTyping(null); // the next name may be on its way, and is full of shortcuts
  wasNaming = Boolean(nameBox());
  if (!document.activeElement.closest("header, dialog")) nameBox()?.focus();
  showSetting(null);
});

// On a phone the row of filters is wider than the screen.
const filters = document.getElementById("filters");
filters.scrollLeft = filters.querySelector("[aria-current]").offsetLeft - filters.clientWidth / 3;

// Cards. Y and N answer the one that has the focus, or else the first.

const currentCard = () => focused()?.closest(".match") ?? document.querySelector(".match");
const choicesOf = (card) => [...card.querySelectorAll("[type=checkbox]")];

document.addEventListener("album:selection", () => {
  for (const card of document.querySelectorAll(".match")) {
    const ticked = choicesOf(card).filter((box) => box.checked);
    const [kept] = ticked.includes(focused()) ? [focused()] : ticked.filter((box) => !box.defaultChecked);
    if (ticked.length < 2) continue;
    for (const box of ticked) box.checked = box === kept;
    selectionChanged();
  }
});
document.addEventListener("click", ({ target }) => {
  const [button, card] = [target.closest?.("[data-answer]"), currentCard()];
  if (!button || !card || !mayJudge([card], { here: true })) return;
  const choices = choicesOf(card);
  const yes = choices.includes(focused()) ? focused() : (choices.find((box) => box.checked) ?? choices.at(-1));
  for (const box of choices) box.checked = box === yes && button.dataset.answer === "yes";
  decideOn([card], button.form.getAttribute("action"));
});
document.addEventListener("mousedown", (event) => event.target.closest("[data-answer], #show-setting") && event.preventDefault());

// The whole photo, for the clothes and the setting. It follows the pointer and the focus.

function showSetting(element) {
  const [svg, isOpen] = [document.getElementById("setting"), sessionStorage.setting === "open"];
  const within = element?.closest?.("[data-photo]") ?? element?.closest?.(".match") ?? currentCard() ?? document;
  const tile = within.dataset?.photo ? within : within.querySelector("[data-photo]:not(.candidate)");
  document.body.classList.toggle("setting-open", isOpen);
  document.getElementById("show-setting")?.setAttribute("aria-pressed", isOpen);
  if (!svg || !tile || !isOpen) return;
  const [x, y, width, height] = tile.dataset.box.split(",").map(Number);
  const ring = `<ellipse cx="${x + width / 2}" cy="${y + height / 2}" rx="${0.8 * width}" ry="${0.7 * height}"/>`;
  svg.setAttribute("viewBox", `0 0 ${tile.dataset.size}`);
  svg.innerHTML = `<image width="100%" height="100%" href="${tile.dataset.photo}"/>${ring}${ring}`;
}

document.addEventListener("click", ({ target }) => {
  if (!target.closest?.("#show-setting")) return;
  sessionStorage.setting = sessionStorage.setting === "open" ? "" : "open";
  showSetting(focused()?.closest(".match") ?? focused());
});
document.addEventListener("pointerover", ({ target }) => target.closest("[data-photo]") && showSetting(target));
document.addEventListener("focusin", ({ target }) => target === focused() && showSetting(target.closest(".match") ?? target));
showSetting(null);
