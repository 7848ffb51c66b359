// What one pointer does between going down and coming up. A gesture has `move`, `end`, `tap` and `cancel`, each
// optional, and each given a place on the stage.

import { addBox, click, clicks, saveMove } from "./edits.js";
import { draw, faces, select, selection, setBox } from "./faces.js";
import { add, boxBetween, clamp, distance, minus, stretched } from "./geometry.js";
import { showLoupe } from "./lenses.js";
import { pan, photoSize, toPhoto, view } from "./viewport.js";
import { toast } from "../toast.js";

const SMALLEST_DRAG = 10; // screen pixels; less is a click that slipped
const SWIPE = 60;

/** The face at a place on the stage, with the `point` or the `sides` of its box that are within reach. */
export function handleAt(spot, reach) {
  const at = toPhoto(spot);
  const smallestFirst = [...faces].sort((a, b) => a.box[2] * a.box[3] - b.box[2] * b.box[3]);
  const handles = smallestFirst.map((face) => handleOf(face, at, reach / view.scale)).filter(Boolean);
  const grips = handles.filter(({ point, sides }) => point !== null || sides.some(Boolean));
  // A click inside a doubtful box begins a face, as it would if the box were not drawn.
  const inside = handles.find(({ face }) => face === selection.face || !face.shape.matches(".doubtful"));
  return grips.find(({ face }) => face === selection.face) ?? grips[0] ?? inside ?? null;
}

function handleOf(face, at, reach) {
  const { box } = face;
  const inwards = Math.min(reach, box[2] / 6, box[3] / 6); // a small box keeps some inside to be moved by
  const points = face !== selection.face && face.shape.matches(".doubtful") ? [] : (face.points ?? []);
  const point = points.findIndex((place) => distance(place, at) <= inwards);
  if (point >= 0) return { face, point, sides: [0, 0] };
  const depths = [0, 1].map((axis) => [at[axis] - box[axis], box[axis] + box[axis + 2] - at[axis]]);
  if (depths.flat().some((depth) => depth < (face === selection.face ? -reach : -inwards / 2))) return null;
  return { face, point: null, sides: depths.map(([first, last]) => (first < inwards ? -1 : last < inwards ? 1 : 0)) };
}

export function panning(start, { swipes }) {
  let last = start;
  return {
    move(spot) {
      pan(minus(spot, last));
      last = spot;
    },
    end(spot) {
      const [dx, dy] = minus(spot, start);
      const swiped = swipes && view.fitted && Math.abs(dx) > Math.max(SWIPE, Math.abs(dy));
      if (swiped) document.querySelector(`#steps [rel=${dx < 0 ? "next" : "prev"}]`)?.click();
    },
    tap: (spot) => select(handleAt(spot, 0)?.face ?? null),
  };
}

export function adjusting(start, { face, point, sides }) {
  const [from, before] = [toPhoto(start), { box: face.box, points: face.points }];
  select(face, point);
  return {
    move(spot) {
      const step = minus(toPhoto(spot), from);
      if (point !== null) face.points = before.points.with(point, clamp(add(before.points[point], step), photoSize()));
      else if (sides.some(Boolean)) face.box = stretched(before.box, sides, step);
      else face.box = [...add(before.box, step), ...before.box.slice(2)];
      showLoupe(point !== null && face.points[point]);
      draw(face);
    },
    end: () => saveMove(face, point),
    cancel: () => draw(Object.assign(face, before)),
  };
}

function clickAt(spot) {
  const at = toPhoto(spot);
  if (distance(at, clamp(at, photoSize())) * view.scale < 1) click(clamp(at, photoSize()));
  else if (clicks.length) toast("That is outside the photo. Esc starts again.", { error: true });
  else select(null);
}

/** A point that goes where the pointer is let go, so that a finger can aim with the loupe. */
export const aiming = () => ({ move: (spot) => showLoupe(toPhoto(spot)), end: clickAt, tap: clickAt });

export function drawing(start) {
  const [from, rect] = [clamp(toPhoto(start), photoSize()), document.querySelector("#draft rect")];
  const boxTo = (spot) => boxBetween(from, clamp(toPhoto(spot), photoSize()));
  const cancel = () => setBox(rect, [0, 0, 0, 0]);
  return {
    move(spot) {
      setBox(rect, boxTo(spot));
      showLoupe(toPhoto(spot));
    },
    end(spot) {
      cancel();
      if (distance(start, spot) < SMALLEST_DRAG) clickAt(start);
      else addBox(boxTo(spot));
    },
    tap: clickAt,
    cancel,
    aimsIfHeld: true,
  };
}
