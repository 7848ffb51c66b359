// Drives the scan from whichever page is open: each request does a slice and answers with the progress.

import { refresh, refreshCounts } from "./page.js";
import { urlFor } from "./urls.js";

const RETRY_MS = 3000;
const LONGEST_PAUSE_MS = 20000;
let running = false;
let again = false;
let refreshedAt = 0;
let pause = 1000; // between redraws; it grows, since they take time from the scan

export async function runScan() {
  again = true;
  if (running) return;
  running = true;
  const panel = document.getElementById("scan");
  while (again) {
    again = false;
    const response = await fetch(urlFor("frame.advance_scan"), { method: "POST", headers: { "HX-Request": "true" } }).catch(() => null);
    const text = response?.ok ? await response.text().catch(() => null) : null;
    if (text === null) {
      again = !response || response.ok || response.status >= 500;
      showPaused(panel, again);
      await htmx.timeout(RETRY_MS);
      continue;
    }
    await htmx.swap({ text, sourceElement: panel, target: panel, swap: "innerMorph" });
    const state = response.headers.get("X-Scan");
    again ||= state === "working" || state === "waiting";
    showNews(!again);
    if (state === "waiting") await htmx.timeout(1000);
  }
  running = false;
}

/** The last progress and its time left would no longer be true. */
function showPaused(panel, retrying) {
  if (retrying && panel.children.length) panel.replaceChildren(document.getElementById("scan-paused").content.cloneNode(true));
  else panel.replaceChildren();
}

/** Pages marked data-follows-scan fill up as the scan goes. Others, and any that is in use, get only their counts. */
function showNews(finished) {
  document.dispatchEvent(new CustomEvent("album:scanned", { detail: { finished } }));
  const busy = scrollY > 200 || document.querySelector("main :is([type=checkbox]:checked, input:focus), dialog:modal");
  if (!finished && Date.now() - refreshedAt < pause) return;
  pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
  refreshedAt = Date.now();
  if (document.querySelector("[data-follows-scan]") && !busy) refresh();
  else refreshCounts();
}
