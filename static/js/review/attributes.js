// Setting an attribute on the marked tiles, or else on the one under the cursor.

import { onAttribute } from "../attributes.js";
import { post } from "../saving.js";
import { dropPress, mayJudge } from "../seen.js";
import { selectAll, selected } from "../selection.js";
import { toast } from "../toast.js";
import { urlFor } from "../urls.js";
import { peeked } from "./peek.js";
import { cursorTile, idOf, sheet, tiles } from "./sheet.js";

function chosenTiles() {
  if (peeked()) return mayJudge([peeked().panel], { here: true, again: true }) && [peeked().tile];
  const marked = selected().map((box) => box.parentElement);
  if (marked.length) return mayJudge(marked, { again: true });
  const tile = cursorTile();
  if (tiles().includes(tile)) return mayJudge([tile], { here: true, again: true });
  toast("Mark some faces first, or move to one with the arrow keys.");
  return null;
}

onAttribute(async (choose) => {
  const chosen = sheet().ariaBusy === "true" ? dropPress() : chosenTiles();
  if (!chosen) return;
  const set = choose((text) => chosen.every((tile) => JSON.parse(tile.dataset.attributes).includes(text)));
  if (!peeked()) selectAll(false); // or Enter would go on to reject them
  const response = await post(urlFor("review.set_attribute"), { face: chosen.map(idOf).join(), set });
  if (!response.ok) return;
  const now = await response.json();
  for (const tile of chosen.filter((one) => idOf(one) in now)) {
    tile.dataset.attributes = JSON.stringify(now[idOf(tile)].texts);
    tile.querySelector(".said").textContent = now[idOf(tile)].words;
  }
});
