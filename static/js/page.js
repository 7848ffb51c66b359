// Bringing the page up to date, and undo.

import { post, saved } from "./saving.js";

let newest = 0;

/** Draw the page again from the server. A page that keeps itself current cancels the "album:refresh" event. */
export async function refresh() {
  const turn = ++newest;
  await saved();
  if (turn !== newest || !document.dispatchEvent(new Event("album:refresh", { cancelable: true }))) return;
  const address = location.href;
  const response = await fetch(address).catch(() => null);
  if (!response || turn !== newest || address !== location.href) return;
  if (response.redirected) return location.replace(response.url);
  const text = await response.text();
  if (turn !== newest) return;
  const [main, rail] = ["main", "rail"].map((id) => document.getElementById(id));
  await htmx.swap({ text, sourceElement: rail, target: rail, select: "#rail", swap: "outerMorph" });
  await htmx.swap({ text, sourceElement: main, target: main, select: "#main", swap: "outerMorph" });
  document.dispatchEvent(new Event("album:refreshed"));
}

export const undo = () => post("/history/undo").then(refresh);
export const redo = () => post("/history/redo").then(refresh);
