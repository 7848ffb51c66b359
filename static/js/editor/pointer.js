// Mouse, pen, fingers and wheel on the stage: which gesture they mean.

import { onKey } from "../keys.js";
import { clicks, mayChange } from "./edits.js";
import { distance, midway } from "./geometry.js";
import { adjusting, aiming, drawing, handleAt, panning } from "./gestures.js";
import { showLoupe } from "./lenses.js";
import { editing } from "./mode.js";
import { fit, onStage, pan, stage, toPhoto, view, zoom } from "./viewport.js";

const REACH = { mouse: 8, pen: 10, touch: 20 }; // screen pixels
const SLACK = { mouse: 3, pen: 5, touch: 8 }; // how far a tap may wander
const HOLD_MS = 350;
const canvas = document.getElementById("canvas");
const pointers = new Map();
let press = null; // { gesture, start, moved }
let spaceHeld = false;

function gestureFor(event, spot) {
  if (!editing() || event.button > 0 || spaceHeld || !mayChange()) return panning(spot, { swipes: event.pointerType === "touch" });
  if (clicks.length) return aiming();
  const handle = !event.shiftKey && handleAt(spot, REACH[event.pointerType] ?? REACH.mouse);
  return handle ? adjusting(spot, handle) : drawing(spot);
}

/** False if no gesture was under way. */
export function cancelGesture() {
  const had = Boolean(press);
  press?.gesture.cancel?.();
  press = null;
  showLoupe(null);
  return had;
}

function aimIfStill(held) {
  if (press !== held || held.moved || !held.gesture.aimsIfHeld) return;
  held.gesture = aiming();
  showLoupe(toPhoto(held.start));
}

canvas.addEventListener("pointerdown", (event) => {
  const spot = onStage(event);
  canvas.setPointerCapture(event.pointerId);
  stage.focus({ preventScroll: true, focusVisible: false });
  pointers.set(event.pointerId, spot);
  if (pointers.size > 1) return cancelGesture();
  press = { gesture: gestureFor(event, spot), start: spot, moved: false };
  if (event.pointerType === "touch") setTimeout(aimIfStill, HOLD_MS, press);
});

canvas.addEventListener("pointermove", (event) => {
  const spot = onStage(event);
  if (!pointers.has(event.pointerId)) return hover(event, spot);
  const before = [...pointers.values()];
  const after = [...pointers.set(event.pointerId, spot).values()];
  if (after.length === 2) return zoom(distance(...after) / distance(...before) || 1, midway(...before), midway(...after));
  if (!press) return;
  press.moved ||= distance(spot, press.start) > (SLACK[event.pointerType] ?? SLACK.mouse);
  if (press.moved) press.gesture.move(spot);
});

canvas.addEventListener("pointerup", (event) => {
  pointers.delete(event.pointerId);
  if (press?.moved) press.gesture.end(onStage(event));
  else if (event.button === 0) press?.gesture.tap?.(press.start);
  press = null;
  if (event.pointerType === "touch") showLoupe(null);
});

canvas.addEventListener("pointercancel", (event) => {
  pointers.delete(event.pointerId);
  cancelGesture();
});

function cursorFor(handle) {
  if (!handle) return "crosshair";
  if (handle.point !== null) return "pointer";
  const [across, down] = handle.sides;
  return across || down ? `${["n", "", "s"][down + 1]}${["w", "", "e"][across + 1]}-resize` : "move";
}

function hover(event, spot) {
  if (!editing()) return void canvas.style.removeProperty("cursor");
  const handle = !clicks.length && !event.shiftKey && handleAt(spot, REACH.mouse);
  canvas.style.cursor = spaceHeld ? "grab" : cursorFor(handle);
  showLoupe(!spaceHeld && toPhoto(spot));
}

canvas.addEventListener("pointerleave", () => showLoupe(null));
canvas.addEventListener("contextmenu", (event) => editing() && event.preventDefault());
canvas.addEventListener("dblclick", (event) => editing() || (view.fitted ? zoom(Math.max(2.5, 1 / view.scale), onStage(event)) : fit()));

stage.addEventListener(
  "wheel",
  (event) => {
    if (event.target.closest("#naming")) return;
    event.preventDefault();
    const [dx, dy] = [event.deltaX, event.deltaY].map((delta) => (event.deltaMode ? delta * 30 : delta));
    // A pinch on a touchpad arrives as small steps of the wheel with Ctrl.
    const rate = event.ctrlKey && Math.abs(dy) < 50 ? 0.01 : 0.002;
    if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) pan([-dx, -dy]);
    else zoom(Math.exp(-dy * rate), onStage(event));
    hover(event, onStage(event));
  },
  { passive: false },
);

onKey("Space", () => editing() && (spaceHeld = true));
addEventListener("keyup", (event) => event.key === " " && (spaceHeld = false));
addEventListener("blur", () => (spaceHeld = false));
