// A name never covers a face. Past a handful of faces, or where one would, the faces get numbers instead, and the
// photo and the list light each other up.

import { faceWithId, faces, selection } from "./faces.js";
import { onStage, stage, toPhoto, view } from "./viewport.js";

const HANDFUL = 6;
const NAME = { height: 22, gap: 5, padding: 18, least: 110, share: 1.7 }; // as in the style sheets
const TYPE = { least: 9, most: 14, share: 0.45 }; // of a number, in screen pixels and of its face's height
const SIDES = [[0, 1], [0, -1], [1, 0], [-1, 0], [1, 1], [-1, 1], [1, -1], [-1, -1]];
const CELL = 48;
const PAUSE_MS = 80;
const [viewer, details] = ["viewer", "details"].map((id) => document.getElementById(id));
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: "500 12px system-ui, sans-serif" });
let laidAt, timer;

const overlap = (a, b) => [0, 1].every((axis) => a[axis] < b[axis] + b[axis + 2] && b[axis] < a[axis] + a[axis + 2]);

/** The boxes that are taken, kept in a grid so that a crowd is quick. */
function room(boxes) {
  const cells = new Map();
  function* cellsOf([x, y, width, height]) {
    for (let i = Math.floor(x / CELL); i * CELL <= x + width; i++) {
      for (let j = Math.floor(y / CELL); j * CELL <= y + height; j++) yield cells.get(`${i} ${j}`) ?? cells.set(`${i} ${j}`, []).get(`${i} ${j}`);
    }
  }
  const take = (box) => [...cellsOf(box)].forEach((cell) => cell.push(box));
  boxes.forEach(take);
  return { take, isFree: (box) => ![...cellsOf(box)].some((cell) => cell.some((other) => overlap(box, other))) };
}

function namesFit(live, boxes) {
  const labels = live.flatMap(({ tag }, index) => {
    const [x, y, width, height] = boxes[index];
    const wide = Math.min(ruler.measureText(tag.textContent).width + NAME.padding, Math.max(NAME.least, NAME.share * width));
    return tag.matches(".unnamed") ? [] : [[x + (width - wide) / 2, y + height + NAME.gap, wide, NAME.height]];
  });
  return labels.every((label) => ![...boxes, ...labels].some((other) => other !== label && overlap(label, other)));
}

function lay() {
  laidAt = view.scale;
  const live = faces.filter(({ shape }) => shape.matches(".proposed, .confirmed"));
  const boxes = live.map(({ box }) => box.map((value) => value * view.scale));
  if (!viewer.classList.toggle("by-number", live.length > HANDFUL || !namesFit(live, boxes))) return;
  const { take, isFree } = room(boxes);
  live.forEach(({ tag, shape }, index) => {
    const [x, y, width, height] = boxes[index];
    const type = Math.round(Math.max(TYPE.least, Math.min(TYPE.share * height, TYPE.most)));
    const size = [Math.ceil(type * 0.64 * String(index + 1).length + 2), type + 2];
    const places = SIDES.map(([across, down]) => [x + (width - size[0] + across * (width + size[0] + 1)) / 2, y + (height - size[1] + down * (height + size[1] + 1)) / 2, ...size]);
    const free = places.find(isFree);
    if (free) take(free);
    const [left, top] = free ?? places[0];
    tag.dataset.number = index + 1;
    shape.classList.toggle("framed", Boolean(free) && free !== places[0]); // or a neighbour might be meant
    tag.classList.toggle("crowded-out", !free); // until the view is zoomed in
    const style = { shift: `${left - x - width / 2}px ${top - y - height}px`, type: `${type}px`, label: `${size[0]}px` };
    for (const [name, value] of Object.entries(style)) tag.style.setProperty(`--${name}`, value);
  });
}

const rowOf = (face) => document.getElementById(`face-${face?.id}`);

/** Within the list only: scrolling the page would move the photo away. */
function scrollToRow(face) {
  const [row, list] = [rowOf(face)?.getBoundingClientRect(), details.getBoundingClientRect()];
  if (row && (row.top < list.top || row.bottom > list.bottom)) details.scrollTop += row.top - list.top - list.height / 3;
}

let lit = null;
function light(face) {
  if (face === lit) return;
  for (const [one, on] of [[lit, false], [face, true]]) for (const element of [one?.shape, one?.tag, rowOf(one)]) element?.classList.toggle("lit", on);
  lit = face;
}

stage.addEventListener("pointermove", (event) => {
  if (event.buttons || !viewer.matches(".by-number:is(.boxed, .informing, .editing)")) return;
  const spot = [...toPhoto(onStage(event)), 0, 0];
  const face = faces.find(({ tag }) => tag === event.target) ?? faces.find(({ box }) => overlap(spot, box));
  if (face && face !== lit) scrollToRow(face);
  light(face);
});
for (const type of ["pointerover", "focusin"]) {
  details.addEventListener(type, ({ target }) => light(faceWithId(target.closest("[data-face]")?.dataset.face)));
}
for (const element of [stage, details]) element.addEventListener("pointerleave", () => light(null));

let followed;
stage.addEventListener("editor:selection", () => followed !== (followed = selection.face?.id) && scrollToRow(selection.face));
stage.addEventListener("editor:faces", lay);
stage.addEventListener("editor:view", () => {
  clearTimeout(timer);
  if (view.scale !== laidAt) timer = setTimeout(lay, PAUSE_MS);
});
