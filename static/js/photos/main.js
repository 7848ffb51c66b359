// A list of photos: the timeline, a search's results, or a person's photos.

import { setSizes } from "./picking.js";
import { scrollToCell, setMonths } from "./scrubber.js";

/** Apart from the page, because counting every month of a large library takes longer than drawing its first photos. */
async function loadMonths() {
  const address = document.getElementById("photos")?.dataset.months;
  const response = address && (await fetch(address, { headers: { "HX-Request": "true" } }).catch(() => null));
  setSizes(setMonths(response?.ok ? await response.text() : ""));
}

// Newer photos are added above those in view, which must stay where they are.
let held = null;
document.addEventListener("htmx:before:swap", ({ detail: { ctx } }) => {
  const cell = ctx.target?.matches?.("#photos > .more:first-child") && ctx.target.parentElement.querySelector(".photo-cell");
  if (cell) held = { cell, top: cell.getBoundingClientRect().top };
});
new MutationObserver(() => {
  if (held) scrollBy(0, held.cell.getBoundingClientRect().top - held.top);
  held = null;
}).observe(document.getElementById("photos"), { childList: true });

// A list that starts at a month opens with that month at the top, since the page's head is about to move far up.
const jumpedTo = document.querySelector("#photos > .more:first-child + .photo-cell");
const explained = document.querySelector("#lacking");
if (jumpedTo && !explained && performance.getEntriesByType("navigation")[0]?.type === "navigate") scrollToCell(jumpedTo);

document.addEventListener("album:refreshed", loadMonths);
loadMonths();
