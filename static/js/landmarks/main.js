// Correcting one face's landmarks by pointer and by key. Each change is saved as it is made.

import { onAttribute } from "../attributes.js";
import { onKey } from "../keys.js";
import { goTo, refresh, upToDate } from "../page.js";
import { post } from "../saving.js";
import { answering, mayJudge } from "../seen.js";
import { urlFor } from "../urls.js";
import { ABSENT, VISIBLE, awaitsPlace, choose, draw, face, handles, hasPlace, pan, pixelSize, read, setMode, stage, toPhoto, zoom } from "./drawing.js";

const REACH = { mouse: 14, pen: 14, touch: 26 }; // screen pixels
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [NUDGE, LONG_NUDGE] = [2, 12]; // screen pixels
const SLIP = 6; // screen pixels that a click may wander
let drag = null; // { index, last, moved, placing }; without an index, it pans
let nudged = false; // and not yet saved
let carrying = false; // the server is working out where the other points go
let refreshDue = false;

const mayChange = () => !carrying && Boolean(mayJudge([stage()], { again: true }));

async function saveLandmarks() {
  const { scheme, frame, landmarks } = face;
  face.isGuess = false;
  draw();
  const response = await post(urlFor("datasets.place_landmarks"), { scheme, frame, landmarks: landmarks.join() });
  if (!response.ok) refresh();
  return response;
}

async function save() {
  nudged = false;
  if (face.mode === "each") {
    if (face.three && face.anchors?.includes(face.chosen)) face.three[face.anchors.indexOf(face.chosen)] = face.landmarks[face.chosen].slice(0, 2);
    return saveLandmarks();
  }
  carrying = true;
  const response = await post(urlFor("editor.move_face"), { frame: face.frame, points: face.three.join() });
  await (response.ok ? upToDate() : refresh());
  carrying = false;
}

function shift(index, step) {
  step.forEach((value, axis) => (handles()[index][axis] += value));
  draw();
}

function nearest(spot, reach) {
  const distances = handles().map((point) => (hasPlace(point) ? Math.hypot(point[0] - spot[0], point[1] - spot[1]) : Infinity));
  const least = Math.min(...distances);
  return least <= reach * pixelSize() ? distances.indexOf(least) : null;
}

/** Give the selected, absent point its place, and go on to the next that has none. */
function placeAt(spot) {
  face.landmarks[face.chosen] = [...spot, VISIBLE];
  save();
  const next = face.landmarks.findIndex((point, index) => index > face.chosen && !hasPlace(point));
  if (next >= 0) choose(next);
}

document.addEventListener("pointerdown", (event) => {
  if (!event.target.closest("#face > svg") || event.button > 0 || !event.isPrimary || !mayChange()) return;
  stage().focus({ preventScroll: true, focusVisible: false });
  const spot = toPhoto(event);
  const reach = REACH[event.pointerType] ?? REACH.mouse;
  // A click gives an absent point its place, unless it is right on another point. A drag never does.
  const placing = awaitsPlace() && nearest(spot, reach / 3) === null ? spot : null;
  drag = { index: nearest(spot, reach), last: [event.clientX, event.clientY], moved: false, placing };
  event.target.setPointerCapture(event.pointerId);
  if (drag.index !== null && !placing) choose(drag.index);
});

document.addEventListener("pointermove", ({ clientX, clientY, isPrimary }) => {
  if (!drag || !isPrimary) return;
  const step = [clientX - drag.last[0], clientY - drag.last[1]];
  if (!drag.moved && Math.hypot(...step) < (drag.placing ? SLIP : 2)) return;
  if (!drag.moved && drag.index !== null) choose(drag.index);
  Object.assign(drag, { last: [clientX, clientY], moved: true });
  const inPhoto = step.map((value) => value * pixelSize());
  if (drag.index === null) pan(inPhoto);
  else shift(drag.index, inPhoto);
});

function endDrag({ isPrimary, type }) {
  if (!drag || !isPrimary) return;
  const { index, moved, placing } = drag;
  drag = null;
  if (placing && !moved && type === "pointerup") placeAt(placing);
  else if (index !== null && moved) save();
  else if (index === null && !moved) choose(null);
  catchUp();
}
for (const type of ["pointerup", "pointercancel"]) document.addEventListener(type, endDrag);

function onWheel(event) {
  if (!event.target.closest?.("#face")) return;
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), toPhoto(event));
}
document.addEventListener("wheel", onWheel, { passive: false });

for (const [key, direction] of Object.entries(ARROWS)) {
  const nudge = ({ shiftKey }) => {
    if (!hasPlace(handles()[face.chosen])) return false;
    if (!mayChange()) return;
    nudged = true;
    shift(face.chosen, direction.map((value) => value * (shiftKey ? LONG_NUDGE : NUDGE) * pixelSize()));
  };
  onKey(`${key} Shift+${key}`, nudge, { repeats: true });
}

// A held arrow is one decision. It is saved when the key comes up, or before anything else happens.
function endNudge({ type, key }) {
  if (!nudged || (type === "keydown" && (key in ARROWS || key === "Shift"))) return;
  save();
  catchUp();
}
for (const type of ["keyup", "keydown", "pointerdown", "blur"]) addEventListener(type, endNudge, { capture: true });

function step({ key }) {
  const { length } = handles();
  choose(key === "]" ? ((face.chosen ?? -1) + 1) % length : ((face.chosen ?? 0) + length - 1) % length);
}
onKey("[ ]", step, { repeats: true });
onKey("m", () => setMode(face.mode === "three" ? "each" : "three"));
onKey("Escape", () => choose(null));
onKey("Enter", () => void accept());

function setVisibility(seen) {
  const point = face.landmarks[face.chosen];
  if (point[2] === seen || !mayChange()) return;
  // A point that never had a place starts in the middle, to be dragged from there.
  if (point[2] === ABSENT && !point[0] && !point[1]) point.splice(0, 2, ...face.region.slice(0, 2).map((start) => start + face.region[2] / 2));
  point[2] = seen;
  save();
}

async function accept() {
  if (carrying || !mayJudge([stage()])) return;
  const { next } = document.getElementById("accept").dataset;
  const response = face.isGuess ? await answering([stage()], saveLandmarks()) : { ok: true };
  if (response.ok) answering([stage()], goTo(next));
}

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest?.("[data-mode], [data-visibility], [data-zoom], #accept");
  if (!button) return;
  if (detail) button.blur(); // so that Enter accepts the face
  const { mode, visibility, zoom: factor } = button.dataset;
  if (mode) setMode(mode);
  else if (visibility) setVisibility(Number(visibility));
  else if (factor) zoom(Number(factor));
  else accept();
});

document.addEventListener("change", ({ target }) => {
  if (target.id !== "point-list") return;
  const index = target.value === "" ? null : Number(target.value);
  setMode("each");
  choose(index);
});

onAttribute((choose) => {
  if (!mayJudge([stage()], { again: true })) return;
  const buttonFor = (text) => [...document.querySelectorAll("[data-on]")].find(({ dataset }) => dataset.on === text);
  const set = choose((text) => buttonFor(text).ariaPressed === "true");
  post(urlFor("datasets.assign"), { face: stage().dataset.face, set });
});

// Drawing the page again would snatch a point from under the pointer, so that waits until the point is let go.
document.addEventListener("album:refresh", (event) => (drag || nudged) && (refreshDue = true) && event.preventDefault());
function catchUp() {
  if (refreshDue) refresh();
  refreshDue = false;
}
document.addEventListener("album:refreshed", () => {
  if (drag?.moved || nudged) return draw();
  read();
});
read();
