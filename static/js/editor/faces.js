// The faces on the stage, and which one is selected. The server draws them; changes are drawn here until it has.

import { add } from "./geometry.js";
import { stage } from "./viewport.js";

const [shapes, tags] = ["faces", "tags"].map((id) => document.getElementById(id));

/** Each is { id, box, points, shape, tag }. A new one has no id until its promise `created` has resolved. */
export let faces = [];

/** `point` is the index of a point, or null for the box. */
export const selection = { face: null, point: null };

let lastId = null; // of the face that was selected last

/** All faces, along the rows from the one after the selected one. A group photo remembers where that was. */
export function onwards() {
  const next = faces.indexOf(selection.face ?? faceWithId(stage.closest(".by-number") && lastId)) + 1;
  return [...faces.slice(next), ...faces.slice(0, next)];
}

export function readFaces(selectedId = selection.face?.id) {
  faces = [...shapes.children].map((shape, index) => ({
    id: shape.dataset.face,
    box: JSON.parse(shape.dataset.box),
    points: JSON.parse(shape.dataset.points),
    shape,
    tag: tags.children[index],
  }));
  faces.forEach(draw);
  stage.dispatchEvent(new Event("editor:faces"));
  const face = faceWithId(selectedId);
  select(face, face?.points ? selection.point : null);
}

export function replaceFaces(doc, selectedId) {
  for (const layer of [shapes, tags]) layer.replaceChildren(...doc.getElementById(layer.id).cloneNode(true).children);
  readFaces(selectedId);
}

export const faceWithId = (id) => faces.find((face) => id && face.id === id) ?? null;

/** Points as a path of no length each, so that the stroke draws them at one size however far the view is zoomed. */
export const dots = (points) => points.map((point) => `M${point}h0`).join("");

export function setBox(rect, [x, y, width, height]) {
  for (const [name, value] of Object.entries({ x, y, width, height })) rect.setAttribute(name, value);
}

export function draw(face) {
  const { shape, tag, box } = face;
  const [x, y, width, height] = box;
  const points = face.points ?? [];
  const corners = [[0, 0], [width, 0], [0, height], [width, height]].map((corner) => add([x, y], corner));
  const active = face === selection.face && selection.point !== null ? [points[selection.point]] : [];
  for (const rect of shape.querySelectorAll("rect")) setBox(rect, box);
  for (const [name, drawn] of Object.entries({ points, corners, active })) {
    for (const path of shape.querySelectorAll(`.${name}`)) path.setAttribute("d", dots(drawn));
  }
  for (const [name, value] of Object.entries({ x: x + width / 2, y: y + height, width })) tag.style.setProperty(`--${name}`, value);
  shape.style.setProperty("--width", width);
  if (face === selection.face) stage.dispatchEvent(new Event("editor:selection"));
}

export function select(face, point = null) {
  const before = selection.face;
  Object.assign(selection, { face, point });
  lastId = face?.id ?? lastId;
  for (const element of document.querySelectorAll("#viewer .selected")) element.classList.remove("selected");
  const row = face?.id && document.getElementById(`face-${face.id}`);
  for (const element of [face?.shape, face?.tag, row]) element?.classList?.add("selected");
  if (before) draw(before);
  if (face) draw(face);
  else stage.dispatchEvent(new Event("editor:selection"));
}

export function addFace(box, points) {
  const blank = document.getElementById("blank-face").content;
  const [shape, tag] = [".face", ".tag"].map((part) => blank.querySelector(part).cloneNode(true));
  const face = { id: null, box, points, shape, tag };
  shapes.append(shape);
  tags.append(tag);
  faces.push(face);
  select(face);
  return face;
}

export function removeFace(face) {
  if (face === selection.face) select(null);
  faces = faces.filter((other) => other !== face);
  face.shape.remove();
  face.tag.remove();
}
