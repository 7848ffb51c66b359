// The box over the video: showing where a face is, and drawing one around a face that was missed.

import { onKey } from "../keys.js";
import { post } from "../saving.js";
import { mayJudge } from "../seen.js";
import { video } from "./playback.js";

const layer = document.getElementById("boxes");
const button = document.getElementById("mark");
const { width, height } = layer.viewBox.baseVal;
const STEP = Math.max(width, height) / 80;
const SMALLEST_DRAG = 6; // pixels on the screen
let draft = null; // the box that is being placed
let corner = null;

export const marking = () => draft !== null;

/** `box` is [x, y, width, height] in the video's pixels, or null for none. */
export function showBox(box) {
  const shape = document.getElementById("box");
  shape.setAttribute("visibility", box ? "visible" : "hidden");
  for (const rect of box ? shape.children : []) ["x", "y", "width", "height"].forEach((name, index) => rect.setAttribute(name, box[index]));
}

function setDraft(box) {
  draft = box;
  showBox(box);
  video.controls = !box;
  button.ariaPressed = layer.classList.toggle("drawing", Boolean(box));
  document.getElementById("hint").hidden = !box;
}

function start() {
  video.pause();
  button.blur(); // Enter now saves the box
  const side = Math.min(width, height) / 4;
  setDraft([(width - side * 0.8) / 2, (height - side) / 2, side * 0.8, side]);
}

async function save() {
  if (video.seeking || video.readyState < HTMLMediaElement.HAVE_CURRENT_DATA) return; // the frame is not on show yet
  if (!mayJudge([video.parentElement], { here: true })) return;
  const fields = { box: draft.join(), moment: video.currentTime, frame: layer.dataset.frame };
  setDraft(null);
  const response = await post(layer.dataset.url, fields);
  if (response.ok) layer.dispatchEvent(new CustomEvent("player:marked", { detail: response.headers.get("X-Face"), bubbles: true }));
}

const pointOf = ({ clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(layer.getScreenCTM().inverse());

function drag(event) {
  const { x, y } = pointOf(event);
  setDraft([Math.min(x, corner.x), Math.min(y, corner.y), Math.abs(x - corner.x), Math.abs(y - corner.y)]);
}

layer.addEventListener("pointerdown", (event) => {
  corner = pointOf(event);
  layer.setPointerCapture(event.pointerId);
});
layer.addEventListener("pointermove", (event) => corner && marking() && drag(event));
layer.addEventListener("pointercancel", () => (corner = null));
layer.addEventListener("pointerup", (event) => {
  if (corner && marking()) {
    drag(event);
    if (Math.min(draft[2], draft[3]) * layer.getScreenCTM().a >= SMALLEST_DRAG) save();
    else start();
  }
  corner = null;
});
button?.addEventListener("click", () => (marking() ? setDraft(null) : start()));

const changes = { ArrowLeft: [-1, 0, 0, 0], ArrowRight: [1, 0, 0, 0], ArrowUp: [0, -1, 0, 0], ArrowDown: [0, 1, 0, 0], "+ =": [-0.4, -0.5, 0.8, 1], "-": [0.4, 0.5, -0.8, -1] };

/** Bound after the page's other keys, so that these come first while a box is being placed. */
export function bindMarkingKeys() {
  for (const [keys, change] of Object.entries(changes)) {
    const changed = () => draft.map((value, index) => Math.max(index < 2 ? 0 : STEP, value + change[index] * STEP));
    onKey(keys, () => marking() && setDraft(changed()), { repeats: true });
  }
  onKey("Enter", () => marking() && save());
  onKey("Escape", () => marking() && setDraft(null));
}
