// The tiles on the screen, and what will become of each.

import { restoreDrafts } from "../drafts.js";
import { pictureState } from "../pictures.js";
import { focused } from "../selection.js";

const FATES = ["confirm", "reject", "leave_out"];
const TILE_SIZES = { largest: 152, smallest: 56, step: 4 };

export const sheet = () => document.getElementById("sheet");
export const tiles = () => [...sheet().querySelectorAll(".face-tile:has(input)")];
/** The tile that the keys act on. The focus follows the mouse as well as the arrows. */
export const cursorTile = () => focused()?.parentElement ?? sheet().querySelector(".face-tile:hover:has(input)");
export const idOf = (tile) => tile.dataset.face;

/** "confirm", "reject", "leave_out" or "". A box whose crop did not load is not judged. */
export function fateOf(tile) {
  if (pictureState(tile) === "failed") return "";
  return tile.querySelector("input").checked ? tile.dataset.marked : tile.dataset.unmarked;
}

/** The tiles of each fate that any has. */
export function byFate(all) {
  const groups = FATES.map((fate) => [fate, all.filter((tile) => fateOf(tile) === fate)]);
  return Object.fromEntries(groups.filter(([, group]) => group.length));
}

export const picturesLoaded = (root) => Promise.allSettled([...root.querySelectorAll("img")].map((img) => img.decode()));

/** Show each tile's fate, and the sum of them on the button. */
export function showFates() {
  for (const tile of tiles()) tile.dataset.fate = fateOf(tile);
  const button = document.getElementById("decide");
  const verbs = { confirm: button.dataset.verb, reject: "reject", leave_out: "leave out" };
  const parts = Object.entries(byFate(tiles())).map(([fate, group]) => `${verbs[fate]} ${group.length}`);
  button.querySelector("span").textContent = parts.join(", ") || button.dataset.idle;
  document.getElementById("actions").classList.toggle("idle", !sheet().querySelector(".face-tile"));
}

/** The tile stays in its place, so that nothing moves under the pointer. */
export function settle(tile, fate) {
  tile.dataset.fate = fate;
  tile.classList.add("settled");
  tile.querySelector("input").remove();
}

function overhang() {
  const bar = document.getElementById("actions").getBoundingClientRect();
  return sheet().getBoundingClientRect().bottom - Math.min(bar.top, innerHeight);
}

/** Make the tiles as large as they can be with all of them in view, where the window allows that. */
export function fit() {
  const style = sheet().style;
  for (let size = TILE_SIZES.largest; size >= TILE_SIZES.smallest; size -= TILE_SIZES.step) {
    style.setProperty("--fitted", `${size}px`);
    if (overhang() + scrollY <= 0) return;
  }
  style.removeProperty("--fitted");
}

export function replaceSheet(next) {
  sheet().replaceWith(next);
  scrollTo(0, 0);
  restoreDrafts();
  showFates();
  fit();
}

addEventListener("resize", fit);

let pointer; // a page that changes under a resting mouse sends it a move too
document.addEventListener("pointermove", ({ target, pointerType, screenX, screenY }) => {
  const moved = pointer !== (pointer = `${screenX} ${screenY}`);
  const typing = document.activeElement.matches("input:not([type=checkbox]), select");
  if (moved && pointerType === "mouse" && !typing && target.matches?.("#sheet .face-tile > input")) target.focus({ preventScroll: true, focusVisible: true });
});
