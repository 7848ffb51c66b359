// A face in its photo, over the grid. It follows the arrow keys while it is open.

import { onKey } from "../keys.js";
import { sheet } from "./sheet.js";

const panel = document.getElementById("peek");
let last = null; // the tile last pointed at or focused

const current = () => (last?.isConnected ? last : sheet().querySelector(".face-tile"));

/** The panel, while it stands in for a tile, and that tile. */
export const peeked = () => (panel.hidden ? null : { panel, tile: current() });

function open() {
  const tile = current();
  if (!tile) return false;
  last = tile;
  const { size, box, thumbnail, picture, link } = tile.dataset;
  const [x, y, width, height] = box.split(",");
  const [thumbnailLayer, pictureLayer] = panel.querySelectorAll("image");
  panel.querySelector("svg").setAttribute("viewBox", `0 0 ${size}`);
  thumbnailLayer.setAttribute("href", thumbnail);
  // A new element, or the last photo would stay until this one has loaded.
  pictureLayer.replaceWith(pictureLayer.cloneNode());
  panel.querySelectorAll("image")[1].setAttribute("href", picture);
  for (const rect of panel.querySelectorAll("rect")) {
    for (const [name, value] of Object.entries({ x, y, width, height })) rect.setAttribute(name, value);
  }
  panel.querySelector("a").href = link;
  panel.dataset.subject = `${tile.dataset.subject} in its photo`;
  panel.hidden = false;
  tile.querySelector("input")?.focus({ preventScroll: true }); // so that the arrows go on from here
}

/** False if it was not open. */
export function closePeek() {
  delete panel.dataset.subject;
  return !panel.hidden && (panel.hidden = true);
}

function follow({ target, type }) {
  const tile = target.closest?.(".face-tile");
  if (!tile || tile === last) return;
  last = tile;
  if (!panel.hidden && type === "focusin") open();
}

document.addEventListener("focusin", follow);
document.addEventListener("pointermove", (event) => panel.hidden && follow(event));
document.addEventListener("contextmenu", (event) => {
  if (!event.target.closest(".face-tile")) return;
  event.preventDefault();
  follow(event);
  open();
});
document.getElementById("open-peek").addEventListener("click", open);
panel.addEventListener("click", ({ target }) => target.closest("a") || closePeek());

onKey("p", () => closePeek() || open());
onKey("Escape", closePeek);
onKey("o", () => open() !== false && panel.querySelector("a").click());
