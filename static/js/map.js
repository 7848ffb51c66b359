// The Split page's map: drawing round faces selects them, and the arrow keys move by where the faces lie.
// A line replaces the selection; with Shift or by finger it adds, and with Alt it takes away.
// A finger scrolls the page unless "Draw" is on.

import { onKey } from "./keys.js";
import { boxes, focused, selectionChanged } from "./selection.js";

const SHORTEST_LINE = 12; // pixels; anything less is a click
const SVG = "http://www.w3.org/2000/svg";
let line = null;
let drewAt = -Infinity;

const mayDraw = (event) => event.pointerType !== "touch" || document.getElementById("drawing").ariaPressed === "true";

function middleOf(box) {
  const { left, top, width, height } = box.parentElement.getBoundingClientRect();
  return [left + width / 2, top + height / 2];
}

function onMap(map, [x, y]) {
  const { left, top } = map.getBoundingClientRect();
  return new DOMPoint(x - left, y - top);
}

document.addEventListener("pointerdown", (event) => {
  const map = event.target.closest?.("#map");
  if (map && event.isPrimary && !event.button && mayDraw(event)) line = { map, points: [onMap(map, [event.x, event.y])] };
});

document.addEventListener("pointermove", (event) => {
  if (!line || !event.isPrimary) return;
  const [first, point] = [line.points[0], onMap(line.map, [event.x, event.y])];
  line.points.push(point);
  if (!line.shape && Math.hypot(point.x - first.x, point.y - first.y) < SHORTEST_LINE) return;
  line.shape ??= line.map.appendChild(document.createElementNS(SVG, "svg")).appendChild(document.createElementNS(SVG, "polygon"));
  line.shape.setAttribute("points", line.points.map(({ x, y }) => `${x},${y}`).join(" "));
});

function endLine(event) {
  if (line?.shape && event.type === "pointerup") {
    const keeping = event.shiftKey || event.altKey || event.pointerType === "touch";
    const inside = boxes().filter((box) => line.shape.isPointInFill(onMap(line.map, middleOf(box))));
    if (inside.length && !keeping) for (const box of boxes()) box.checked = false;
    for (const box of inside) box.checked = !event.altKey;
    drewAt = event.timeStamp;
    selectionChanged();
  }
  line?.shape?.parentElement.remove();
  line = null;
}
document.addEventListener("pointerup", endLine);
document.addEventListener("pointercancel", endLine);

document.addEventListener("click", (event) => {
  // A line that ends on the face where it began is no click on that face.
  if (event.target.closest("#map") && event.timeStamp - drewAt < 50) event.preventDefault();
  const toggle = event.target.closest("#drawing");
  if (toggle) toggle.ariaPressed = String(toggle.ariaPressed !== "true");
}, { capture: true });

/** The nearest face in a direction, where straight ahead counts for more than to the side. */
function nextFrom(from, [right, down]) {
  const [x, y] = middleOf(from);
  const cost = (box) => {
    const [dx, dy] = [middleOf(box)[0] - x, middleOf(box)[1] - y];
    const ahead = dx * right + dy * down;
    return ahead > 1 ? ahead + 3 * Math.abs(dx * down + dy * right) : Infinity;
  };
  return boxes().reduce((best, box) => (cost(box) < cost(best) ? box : best), from);
}

for (const [key, direction] of Object.entries({ ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] })) {
  onKey(`${key} Shift+${key}`, (event) => {
    const from = focused();
    if (!from) return false;
    const to = nextFrom(from, direction);
    to.focus({ focusVisible: true });
    if (event.shiftKey) from.checked = to.checked = true;
    selectionChanged();
  }, { repeats: true });
}
