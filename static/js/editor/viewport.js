// Which part of the photo the stage shows. The canvas's viewBox is in the photo's own pixels.

const LARGEST_SCALE = 32;
const LARGEST_FIT = 4; // a tiny photo is not blown up to fill the stage

export const stage = document.getElementById("stage");
const canvas = document.getElementById("canvas");

/** The photo's pixel at the stage's top left corner, and screen pixels per photo pixel. */
export const view = { x: 0, y: 0, scale: 1, fitted: true };

/** The id, size and addresses of the photo on the stage. */
export const photo = () => document.getElementById("picture").dataset;
export const photoSize = () => [Number(photo().width), Number(photo().height)];

export function stageSize() {
  const { width, height } = canvas.getBoundingClientRect();
  return [width, height];
}

export function onStage({ clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

export const toPhoto = ([x, y]) => [view.x + x / view.scale, view.y + y / view.scale];
export const toStage = ([x, y]) => [(x - view.x) * view.scale, (y - view.y) * view.scale];
export const stageCentre = () => stageSize().map((side) => side / 2);

function fittingScale() {
  const [room, size] = [stageSize(), photoSize()];
  return Math.min(room[0] / size[0], room[1] / size[1], LARGEST_FIT);
}

/** Put a pixel of the photo at a place on the stage, as nearly as keeps the photo in view. */
function place(pixel, spot, wantedScale) {
  const least = fittingScale();
  const scale = Math.max(least, Math.min(wantedScale, LARGEST_SCALE));
  const seen = stageSize().map((side) => side / scale);
  const [x, y] = photoSize().map((side, axis) => {
    const spare = side - seen[axis];
    return spare <= 0 ? spare / 2 : Math.max(0, Math.min(pixel[axis] - spot[axis] / scale, spare));
  });
  Object.assign(view, { x, y, scale, fitted: scale <= least * 1.001 });
  canvas.setAttribute("viewBox", [x, y, ...seen].join(" "));
  stage.classList.toggle("zoomed", !view.fitted);
  for (const name of ["x", "y", "scale"]) stage.style.setProperty(`--view-${name}`, view[name]);
  document.getElementById("zoom-level").textContent = `${Math.round(scale * 100)}%`;
  stage.dispatchEvent(new Event("editor:view"));
}

export const fit = () => place([0, 0], [0, 0], 0);
export const pan = ([dx, dy]) => place(toPhoto([0, 0]), [dx, dy], view.scale);

/** Zoom so that what was at `from` on the stage ends up at `to`. */
export const zoom = (factor, from = stageCentre(), to = from) => place(toPhoto(from), to, view.scale * factor);

/** Pan to a box if part of it is off the stage. */
export function bringIntoView([x, y, width, height]) {
  const [start, end, room] = [toStage([x, y]), toStage([x + width, y + height]), stageSize()];
  const outside = [0, 1].some((axis) => start[axis] < 0 || end[axis] > room[axis]);
  if (outside) place([x + width / 2, y + height / 2], stageCentre(), view.scale);
}

new ResizeObserver(() => (view.fitted ? fit() : pan([0, 0]))).observe(stage);
fit();
