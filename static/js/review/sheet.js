// The tiles on the screen: what will become of each, and whether they have all been in view.

const FATES = ["confirm", "reject", "leave_out"];
const TILE_SIZES = { largest: 152, smallest: 56, step: 4 };
let seenToTheEnd = false;

export const sheet = () => document.getElementById("sheet");
export const tiles = () => [...sheet().querySelectorAll(".face-tile:has(input)")];
export const idOf = (tile) => tile.dataset.face;

/** "confirm", "reject", "leave_out" or "". A box whose crop did not load is not judged by default. */
export function fateOf(tile) {
  if (tile.querySelector("input").checked) return tile.dataset.marked;
  const picture = tile.querySelector("img");
  return picture.complete && !picture.naturalWidth ? "" : tile.dataset.unmarked;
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
  showFates();
  fit();
  seenToTheEnd = false;
}

/** True if some tiles had not been in view yet; the next of them now are. */
export function scrollToUnseen() {
  if (seenToTheEnd || overhang() <= 1) return false;
  scrollBy(0, Math.min(Math.ceil(overhang()), innerHeight * 0.6));
  return true;
}

addEventListener("scroll", () => (seenToTheEnd ||= overhang() <= 1));
addEventListener("resize", fit);
