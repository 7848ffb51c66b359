// The loupe, and the levelled crop of the selected face. Both draw the stage's own picture again.

import { selection } from "./faces.js";
import { distance, midway, minus } from "./geometry.js";
import { wantFullSize } from "./picture.js";
import { stage, stageSize, toStage, view } from "./viewport.js";

const MAGNIFICATION = 4;
const LOUPE = { side: 128, gap: 28 };
const CROP_WIDTH = 80;
const [loupe, crop] = ["loupe", "crop"].map((id) => document.getElementById(id));

/** Magnify a pixel of the photo, above it and to the right where there is room. Null puts the loupe away. */
export function showLoupe(point) {
  loupe.hidden = !point;
  if (!point) return;
  wantFullSize();
  const span = LOUPE.side / (view.scale * MAGNIFICATION);
  loupe.firstElementChild.setAttribute("viewBox", [point[0] - span / 2, point[1] - span / 2, span, span].join(" "));
  const [[x, y], reach] = [toStage(point), LOUPE.gap + LOUPE.side];
  loupe.style.left = `${x + reach > stageSize()[0] ? x - reach : x + LOUPE.gap}px`;
  loupe.style.top = `${y < reach ? y + LOUPE.gap : y - reach}px`;
}

stage.addEventListener("editor:selection", () => {
  const [first, second] = selection.face?.points ?? [];
  crop.hidden = !first || !distance(first, second);
  if (crop.hidden) return;
  const [[dx, dy], [x, y]] = [minus(second, first), midway(first, second)];
  const level = `scale(${CROP_WIDTH / Math.hypot(dx, dy)}) rotate(${(-Math.atan2(dy, dx) * 180) / Math.PI})`;
  crop.querySelector("use").setAttribute("transform", `translate(${CROP_WIDTH / 2} ${CROP_WIDTH / 2}) ${level} translate(${-x} ${-y})`);
});
