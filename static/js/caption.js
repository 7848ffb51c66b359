// Pasting a caption: the server lays its names on the faces anew at every change.

import { draft, keepDraft } from "./drafts.js";
import { post, saved } from "./saving.js";
import { toast } from "./toast.js";

const PAUSE_MS = 200;
const [form, preview] = ["caption", "preview"].map((id) => document.getElementById(id));
const text = form.elements.caption;
let newest = 0;
let timer;

async function lay() {
  const turn = newest;
  await saved();
  const body = new URLSearchParams(new FormData(form));
  const response = await fetch(form.action, { method: "POST", body, headers: { "HX-Request": "true" } }).catch(() => null);
  const html = await response?.text().catch(() => null);
  if (turn !== newest) return;
  if (!response?.ok || !html) return toast(html ?? "The server cannot be reached.", { error: true });
  const focused = document.activeElement.id;
  preview.innerHTML = html;
  preview.ariaBusy = false;
  document.getElementById("main").dataset.seen = document.getElementById("whole").dataset.seen;
  document.getElementById(focused)?.focus({ preventScroll: true });
}

/** Until the new preview has come, the old one cannot be saved. */
function laySoon(pause = 0) {
  newest++;
  preview.ariaBusy = document.getElementById("save").disabled = true;
  clearTimeout(timer);
  timer = setTimeout(lay, pause);
}

document.addEventListener("input", ({ target }) => {
  if (target === text) keepDraft(location.pathname, text.value === text.defaultValue ? undefined : text.value);
  if (target.form === form) laySoon(target === text ? PAUSE_MS : 0);
});
document.addEventListener("album:refresh", (event) => {
  event.preventDefault();
  laySoon();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) document.getElementById("save").click();
});
preview.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("[data-rows]");
  if (button && detail < 2 && preview.ariaBusy !== "true") post(button.dataset.rows);
});

for (const type of ["pointerover", "focusin"]) {
  preview.addEventListener(type, ({ target }) => {
    const number = target.closest("[data-number]")?.dataset.number;
    for (const element of preview.querySelectorAll(".lit")) element.classList.remove("lit");
    for (const element of preview.querySelectorAll(`[data-number="${number}"]`)) element.classList.add("lit");
  });
}

if (text.value === text.defaultValue) text.value = draft(location.pathname) ?? text.value;
if (text.value) laySoon();
