// What every page does: saving, messages, undo, keys and the scan.

import { preloadNext } from "./ahead.js";
import "./combobox.js";
import "./deciding.js";
import { dropDrafts } from "./drafts.js";
import { onKey } from "./keys.js";
import { goTo, redo, refresh, undo } from "./page.js";
import { returnToPlace } from "./place.js";
import { press } from "./presses.js";
import { save } from "./saving.js";
import { runScan } from "./scan.js";
import "./search-by-photo.js";
import { toast } from "./toast.js";

const header = (response, name) => decodeURIComponent(response.headers.get(name) ?? "");

function tell({ decision, entry, message, place }) {
  const elsewhere = place && new URL(place, location).pathname !== location.pathname;
  if (decision) toast(decision, { action: { label: "Undo", run: () => undo(entry) } });
  else if (elsewhere) toast(message, { action: { label: "Show", run: () => goTo(place, { replace: false }) } });
  else if (message) toast(message);
}

document.addEventListener("album:answered", ({ detail: response }) => {
  const [decision, entry, message, place] = ["X-Decision", "X-Entry", "X-Message", "X-Place"].map((name) => header(response, name));
  const news = { decision, entry, message, place };
  if (response.headers.has("X-Go")) {
    sessionStorage.news = JSON.stringify(news);
    return goTo(response.headers.get("X-Go"));
  }
  tell(news);
  if (place) refresh({ ifGone: { url: place, news } });
  else if (response.headers.has("X-Refresh") || response.status === 409) refresh();
  if (response.headers.has("X-Scan")) runScan();
});

// htmx would keep a second press and send it after the first, or give it to the button that has moved into its place.
document.addEventListener("htmx:config:request", (event) => {
  const { request, sourceElement, sourceEvent } = event.detail.ctx;
  const pressed = request.method !== "GET" && ["click", "submit"].includes(sourceEvent?.type);
  const twice = sourceEvent?.detail > 1 || (press.double && typeof press.what === "string");
  if (pressed && (twice || sourceElement.matches(".htmx-request"))) event.preventDefault();
});
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (ctx.request.method !== "GET") ctx.fetch = save;
});
document.addEventListener("htmx:after:request", (event) => {
  const { request, response, text, sourceEvent } = event.detail.ctx;
  if (response.status < 400) return;
  event.preventDefault();
  // A list that saves as it is changed must not go on showing a choice that was refused.
  for (const option of (sourceEvent?.type === "change" && sourceEvent.target.options) || []) option.selected = option.defaultSelected;
  if (request.method === "GET") toast(text, { error: true });
});
document.addEventListener("htmx:error", () => toast("The server cannot be reached.", { error: true }));

document.addEventListener("click", (event) => {
  const control = event.target.closest?.("[data-open], [data-close], [data-undo], [data-redo]");
  if (!control) return;
  if ("open" in control.dataset) document.getElementById(control.dataset.open).showModal();
  if ("close" in control.dataset) {
    control.closest("dialog").close();
    dropDrafts(control.closest("dialog"));
  }
  if ("undo" in control.dataset) undo();
  if ("redo" in control.dataset) redo();
});
onKey("Ctrl+z z", () => undo());
onKey("Ctrl+Shift+z Ctrl+y Shift+z", redo);

// Back may bring a page out of memory as it was before later decisions.
addEventListener("pageshow", (event) => event.persisted && refresh());

document.addEventListener("album:refreshed", preloadNext);
addEventListener("load", preloadNext);

returnToPlace(refresh);
tell(JSON.parse(sessionStorage.news ?? "{}"));
delete sessionStorage.news;
if ("due" in document.getElementById("scan").dataset) runScan();
