// Completion for any <input data-complete="URL" aria-controls="LIST">. The server answers URL + q with the list's
// <li role="option" data-value="…">. Picking one fills the input, fires "album:pick" on it with the option as its
// detail, and submits its form unless that event is cancelled. Tab only fills. Enter with no option active submits.
// With data-quiet the list waits for typing or the down arrow, so that it hides nothing.

const listOf = (input) => document.getElementById(input.getAttribute("aria-controls"));
const optionsOf = (input) => [...listOf(input).querySelectorAll("[role=option]")];
const activeOf = (input) => listOf(input).querySelector("[aria-selected=true]");
let newest = 0;

function setOpen(input, open) {
  listOf(input).hidden = !open;
  input.setAttribute("aria-expanded", open);
  activate(input, null);
}

function activate(input, option) {
  activeOf(input)?.setAttribute("aria-selected", false);
  input.removeAttribute("aria-activedescendant");
  if (!option) return;
  option.id ||= `${listOf(input).id}-${optionsOf(input).indexOf(option)}`;
  option.setAttribute("aria-selected", true);
  option.scrollIntoView({ block: "nearest" });
  input.setAttribute("aria-activedescendant", option.id);
}

export async function complete(input) {
  const turn = ++newest;
  const url = new URL(input.dataset.complete, location);
  url.searchParams.set("q", input.value);
  const response = await fetch(url, { headers: { "HX-Request": "true" } }).catch(() => null);
  const options = response?.ok ? await response.text() : "";
  if (turn !== newest || document.activeElement !== input) return;
  listOf(input).innerHTML = options;
  setOpen(input, optionsOf(input).length > 0);
}

function close(input) {
  newest++;
  if (listOf(input)) setOpen(input, false);
}

function pick(input, option) {
  input.value = option.dataset.value;
  close(input);
  const event = new CustomEvent("album:pick", { detail: option, bubbles: true, cancelable: true });
  if (input.dispatchEvent(event)) input.form?.requestSubmit();
}

function on(type, handler) {
  document.addEventListener(type, (event) => event.target.matches?.("[data-complete]") && handler(event.target, event), true);
}

on("focusin", (input) => "quiet" in input.dataset || complete(input));
on("focusout", close);
on("input", (input) => {
  activate(input, null);
  complete(input);
});
on("keydown", (input, event) => {
  if (event.isComposing) return;
  const options = listOf(input).hidden ? [] : optionsOf(input);
  const active = activeOf(input);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && options.length) activate(input, [...options, null].at((options.indexOf(active) + step) % (options.length + 1)));
  else if (step > 0) complete(input).then(() => activate(input, optionsOf(input)[0]));
  else if (event.key === "Enter" && active) pick(input, active);
  else if (event.key === "Tab" && active) {
    input.value = active.dataset.value;
    close(input);
  } else if (event.key === "Escape" && options.length) close(input);
  else return event.key === "Enter" && close(input);
  event.preventDefault();
});

const inputFor = (event) => {
  const list = event.target.closest?.("[role=listbox]");
  return list && document.querySelector(`[data-complete][aria-controls="${list.id}"]`);
};
document.addEventListener("mousedown", (event) => inputFor(event) && event.preventDefault()); // keeps the focus
document.addEventListener("click", (event) => {
  const option = event.target.closest?.("[role=option]");
  if (option && inputFor(event)) pick(inputFor(event), option);
});
