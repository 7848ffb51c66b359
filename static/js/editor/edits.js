// Each change to a face: drawn at once, then saved.

import { offerLookAlikes } from "../lookalikes.js";
import { refresh } from "../page.js";
import { press } from "../presses.js";
import { post } from "../saving.js";
import { dropPress, mayJudge } from "../seen.js";
import { urlFor } from "../urls.js";
import { addFace, dots, draw, removeFace, select } from "./faces.js";
import { boxAround, upright } from "./geometry.js";
import { photo, stage } from "./viewport.js";

const proportions = JSON.parse(stage.dataset.proportions);

/** The points clicked so far towards a new face. */
export const clicks = [];

/** Whether the present press may change the photo on the stage, or this face of it. */
export function mayChange(face = null, options = { again: true }) {
  if (stage.ariaBusy === "true") return Boolean(dropPress());
  const found = face?.shape.matches("[data-subject]") && face.shape.isConnected;
  return Boolean(mayJudge([document.getElementById("picture")], options) && (!found || mayJudge([face.shape], options)));
}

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
  face.created = send(urlFor("editor.add_face", photo().id), { ...geometry, frame: photo().frame }).then((response) => {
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

let nudged; // the point, or null for the box, if the last move was a nudge

/** Save a face's box, or its points if one of them was moved. A run of nudges makes one entry in the history. */
export function saveMove(face, point) {
  const geometry = point === null ? { box: face.box.join() } : { points: face.points.join() };
  const { frame } = photo();
  const byArrow = String(press.what).startsWith("Arrow");
  if (byArrow && nudged === point) geometry.continuing = 1;
  nudged = byArrow ? point : undefined;
  draw(face);
  withId(face, (id) => send(urlFor("editor.move_face", id), { ...geometry, frame }));
}

export function moveToRow(face, way) {
  if (mayChange(face)) withId(face, (id) => send(urlFor("rows.move", id).replace(/back$/, way)));
}

export function deleteFace(face) {
  if (!mayChange(face)) return;
  removeFace(face);
  withId(face, (id) => {
    send(urlFor("editor.delete_face", id));
    offerLookAlikes([id]);
  });
}

// While a face is half marked, Undo takes back its last click.
document.addEventListener("album:undo", (event) => takeBack(1) && event.preventDefault());
