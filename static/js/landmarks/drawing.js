// The close-up of one face: its points as they stand, which is selected, and the part that is in view.

export const [ABSENT, HIDDEN, VISIBLE] = [0, 1, 2];
const START_ZOOM = 1.25;
const MOST_ZOOM = 10;
const HINTS = {
  three: "Drag the three large points onto the outer corners of the eyes and the tip of the nose. The other points follow.",
  each: "Drag a point to correct it. A hidden point has a place but cannot be seen, as behind a hand; it is drawn hollow.",
};

export const stage = () => document.getElementById("face");
const svg = () => stage().querySelector("svg");

/** What the server sent (see the template), and `mode` ("three" or "each") and `chosen` (an index into `handles`). */
export const face = { mode: null, chosen: null };
const view = { zoom: START_ZOOM, centre: null };

export function read() {
  Object.assign(face, JSON.parse(stage().dataset.state));
  const missing = face.landmarks.findIndex(([, , seen]) => seen === ABSENT);
  if (face.mode) return draw();
  const carries = face.isGuess && face.three && face.landmarks.length > 5 && missing < 0;
  setMode(carries ? "three" : "each", face.isGuess && missing >= 0 ? missing : null);
}

export function setMode(mode, chosen = null) {
  Object.assign(face, { mode: face.three ? mode : "each", chosen });
  draw();
}

/** The points that can be dragged in the present mode. */
export const handles = () => (face.mode === "three" ? face.three : face.landmarks);
export const hasPlace = (point) => Boolean(point) && point[2] !== ABSENT;
export const awaitsPlace = () => face.chosen !== null && !hasPlace(handles()[face.chosen]);

export function toPhoto({ clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg().getScreenCTM().inverse());
  return [x, y];
}

/** Photo pixels for each pixel of the screen. */
export const pixelSize = () => 1 / svg().getScreenCTM().a;

export function zoom(factor, around = hasPlace(handles()[face.chosen]) ? handles()[face.chosen] : view.centre) {
  const before = view.zoom;
  view.zoom = Math.min(MOST_ZOOM, Math.max(1, before * factor));
  view.centre = view.centre.map((value, axis) => around[axis] + ((value - around[axis]) * before) / view.zoom);
  draw();
}

export function pan(step) {
  view.centre = view.centre.map((value, axis) => value - step[axis]);
  draw();
}

/** Select a point, and bring it into view. */
export function choose(index) {
  face.chosen = index;
  const point = handles()[index];
  const half = face.region[2] / view.zoom / 2;
  if (hasPlace(point) && view.centre.some((value, axis) => Math.abs(point[axis] - value) > half)) view.centre = point.slice(0, 2);
  draw();
}

function drawView() {
  const [left, top, side] = face.region;
  const half = side / view.zoom / 2;
  view.centre = [left, top].map((start, axis) => Math.min(start + side - half, Math.max(start + half, view.centre?.[axis] ?? start + side / 2)));
  svg().setAttribute("viewBox", `${view.centre[0] - half} ${view.centre[1] - half} ${2 * half} ${2 * half}`);
}

export function draw() {
  const { landmarks, mode, chosen } = face;
  const point = handles()[chosen];
  const drawn = {
    visible: landmarks.filter(([, , seen]) => seen === VISIBLE),
    hidden: landmarks.filter(([, , seen]) => seen === HIDDEN),
    three: mode === "three" ? face.three : [],
    chosen: hasPlace(point) ? [point] : [],
  };
  // Each point is a path of no length, so that its stroke draws it at one size at any zoom.
  for (const [kind, points] of Object.entries(drawn)) {
    for (const path of svg().querySelectorAll(`.${kind} path`)) path.setAttribute("d", points.map(([x, y]) => `M${x},${y}h0`).join(""));
  }
  const runs = face.lines.map((run) => run.map((index) => landmarks[index]).filter(hasPlace)).filter((run) => run.length);
  svg().querySelector(".lines").setAttribute("d", runs.map((run) => `M${run.map(([x, y]) => `${x},${y}`).join("L")}`).join(""));
  drawView();
  drawControls(mode === "each" ? point : undefined);
}

function drawControls(point) {
  stage().dataset.moving = face.mode;
  for (const button of document.querySelectorAll("[data-mode]")) button.ariaPressed = button.dataset.mode === face.mode;
  for (const button of document.querySelectorAll("[data-visibility]")) {
    button.disabled = !point;
    button.ariaPressed = Number(button.dataset.visibility) === point?.[2];
  }
  document.getElementById("point-list").value = point ? face.chosen : "";
  const status = document.getElementById("status");
  status.classList.toggle("accent", !face.isGuess);
  const texts = { status: face.isGuess ? "Proposed" : "Placed", hint: awaitsPlace() ? `Click where “${face.names[face.chosen]}” is.` : HINTS[face.mode] };
  for (const [id, text] of Object.entries(texts)) {
    const element = document.getElementById(id);
    if (element.textContent !== text) element.textContent = text; // or a screen reader would say it again
  }
}
