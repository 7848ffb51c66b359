// Each change to a face: drawn at once, then saved.

import { offerLookAlikes } from "../lookalikes.js";
import { refresh } from "../page.js";
import { post } from "../saving.js";
import { addFace, dots, draw, removeFace, select } from "./faces.js";
import { boxAround, upright } from "./geometry.js";
import { photo, stage } from "./viewport.js";

const proportions = JSON.parse(stage.dataset.proportions);

/** The points clicked so far towards a new face. */
export const clicks = [];

/** A refused change is drawn over with what the library holds. */
export async function send(url, fields) {
  const response = await post(url, fields);
  if (!response.ok) refresh();
  return response;
}

export function withId(face, act) {
  if (face.id) act(face.id);
  else face.created.then(() => face.id && act(face.id));
}

function create(face, geometry) {
  face.created = send(`/photos/${photo().id}/faces`, { ...geometry, frame: photo().frame }).then((response) => {
    face.id = response.headers.get("X-Face");
    if (!response.ok) removeFace(face);
  });
}

export const addBox = (box) => create(addFace(box, null), { box: box.join() });

function showClicks() {
  for (const path of document.querySelectorAll("#draft path")) path.setAttribute("d", dots(clicks));
  stage.dataset.clicks = clicks.length;
}

export function click(point) {
  select(null);
  if (clicks.push(point) === 3) {
    const points = upright(clicks.splice(0));
    create(addFace(boxAround(points, proportions), points), { points: points.join() });
  }
  showClicks();
}

/** Forget the last `count` clicks. False if there were none. */
export function takeBack(count = 3) {
  const taken = clicks.splice(-count);
  showClicks();
  return taken.length > 0;
}

/** Save a face's box, or its points if one of them was moved. */
export function saveMove(face, point) {
  const geometry = point === null ? { box: face.box.join() } : { points: face.points.join() };
  const { frame } = photo();
  draw(face);
  withId(face, (id) => send(`/faces/${id}/move`, { ...geometry, frame }));
}

export function deleteFace(face) {
  removeFace(face);
  withId(face, (id) => {
    send(`/faces/${id}/delete`);
    offerLookAlikes([id]);
  });
}
