// The photo page, and its keys. Those that press a button are in the template, as data-key.

import { onKey } from "../keys.js";
import { actions } from "./actions.js";
import { addBox, mayChange, moveToRow, saveMove, takeBack } from "./edits.js";
import { faces, onwards, readFaces, select, selection } from "./faces.js";
import { add, clamp, minus, stretched } from "./geometry.js";
import "./labels.js";
import { showLoupe } from "./lenses.js";
import { editing, mayEdit } from "./mode.js";
import { cancelGesture } from "./pointer.js";
import { stopSlideshow } from "./viewer.js";
import { fit, pan, photoSize, stage, stageCentre, toPhoto, view } from "./viewport.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LONG_NUDGE = 10; // photo pixels
const PAN_STEP = 80; // screen pixels
const NEW_BOX = [90, 120]; // screen pixels

const times = (vector, factor) => vector.map((value) => value * factor);
const press = (selector) => document.querySelector(selector)?.click();
const onSelected = (act) => () => mayEdit && Boolean(selection.face) && void act(selection.face);

function nudge(step, { resize }) {
  const { face, point } = selection;
  if (!mayChange(face)) return;
  if (point !== null) face.points = face.points.with(point, clamp(add(face.points[point], step), photoSize()));
  else face.box = resize ? stretched(face.box, [1, 1], step) : [...add(face.box, step), ...face.box.slice(2)];
  showLoupe(point !== null && face.points[point]);
  saveMove(face, point);
}

for (const [key, direction] of Object.entries(ARROWS)) {
  onKey(`${key} Shift+${key} Ctrl+${key} Ctrl+Shift+${key}`, ({ shiftKey, ctrlKey, metaKey }) => {
    if (editing() && selection.face) nudge(times(direction, shiftKey ? LONG_NUDGE : 1), { resize: ctrlKey || metaKey });
    else if (!view.fitted) pan(times(direction, -PAN_STEP));
    else if (direction[0]) press(`#steps [rel=${direction[0] > 0 ? "next" : "prev"}]`);
    else return false;
  }, { repeats: true });
}

onKey("f Shift+f", ({ shiftKey }) => {
  if (faces.length) actions.select(onwards().at(shiftKey ? (selection.face && faces.length > 1 ? -2 : -1) : 0));
});

onKey("[ ]", ({ key }) => onSelected((face) => moveToRow(face, key === "[" ? "back" : "forward"))());

onKey("1 2 3 4", ({ key }) => {
  if (!editing() || !selection.face?.points) return false;
  select(selection.face, key === "4" ? null : key - 1);
  showLoupe(selection.face.points[key - 1]);
});

onKey("b", () => {
  if (!editing()) return false;
  if (!mayChange(null, {})) return;
  const size = times(NEW_BOX, 1 / view.scale);
  addBox([...minus(toPhoto(stageCentre()), times(size, 0.5)), ...size]);
});

onKey("e", () => press("#details .selected .close-up-link"));
onKey("n", () => actions.name());
onKey("y", onSelected(actions.accept));
onKey("x", onSelected(actions.refuse));
onKey("Delete Backspace", () => takeBack(1) || onSelected(actions.delete)());
onKey("Enter", () => editing() && void actions.complete());

onKey("Escape", () => {
  if (stopSlideshow() || cancelGesture() || takeBack()) return;
  if (selection.face) select(null);
  else if (!view.fitted) fit();
  else press(editing() ? "[data-action=edit]" : "[data-action=leave]");
});

readFaces(new URLSearchParams(location.search).get("face"));
stage.classList.add("ready");
