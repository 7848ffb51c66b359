// Every change goes to the server through one queue: in order, once, and never dropped unseen.

import { raiseMessages, toast } from "./toast.js";

const token = () => crypto.getRandomValues(new Uint32Array(2)).join("");
const page = token();
let tail = Promise.resolve();
let waiting = 0;
let refused = false; // any of the changes since the queue was last empty

/** Resolves once every change so far has been answered. */
export const saved = () => tail;

/** Like `fetch`, but queued, and held for a retry if the server cannot take it. Refusals (4xx) are shown. */
export function save(url, options) {
  const headers = { ...options.headers, "HX-Request": "true", "X-Page": page, "X-Request": token() };
  headers["X-Seen"] ??= document.getElementById("main").dataset.seen;
  waiting++;
  show();
  const sent = tail.then(() => send(url, { method: options.method ?? "POST", body: options.body, headers }));
  tail = sent.then((response) => {
    waiting--;
    show(response.ok);
  });
  return sent;
}

/** Save fields; an array gives a field several values. */
export function post(url, fields = {}) {
  const body = new URLSearchParams();
  for (const [name, value] of Object.entries(fields)) [value].flat().forEach((item) => body.append(name, item));
  return save(url, { body });
}

async function send(url, options) {
  for (;;) {
    const response = await fetch(url, options).catch(() => null);
    if (response && response.status < 500 && response.status !== 401) return await announce(response);
    await askToRetry(response ? await response.text().catch(() => "") : "The server cannot be reached.");
  }
}

async function announce(response) {
  if (!response.ok) toast(await response.clone().text().catch(() => response.statusText), { error: true });
  document.dispatchEvent(new CustomEvent("album:answered", { detail: response }));
  return response;
}

function askToRetry(reason) {
  raiseMessages();
  const bar = document.getElementById("unsaved");
  bar.querySelector("span").textContent = `Not saved. ${reason.startsWith("<") ? "" : reason}`;
  bar.hidden = false;
  document.getElementById("saving").textContent = "Not saved";
  return new Promise((resolve) => {
    bar.querySelector("[data-retry]").onclick = resolve;
    bar.querySelector("[data-discard]").onclick = () => {
      waiting = 0;
      location.reload();
    };
  }).then(() => {
    bar.hidden = true;
    show();
  });
}

function show(accepted = true) {
  refused ||= !accepted;
  document.getElementById("saving").textContent = waiting ? "Saving…" : refused ? "Not saved" : "Saved";
  if (!waiting) refused = false;
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());

// A link followed while changes are on their way waits for them.
document.addEventListener("click", (event) => {
  const link = event.target.closest?.("a[href]");
  if (!waiting || !link || event.defaultPrevented || event.ctrlKey || event.metaKey || link.target) return;
  event.preventDefault();
  saved().then(() => location.assign(link.href));
});
