// Naming a face where it is.

import { draft, keepDraft } from "../drafts.js";
import { dropTyping } from "../presses.js";
import { urlFor } from "../urls.js";
import { mayChange, send, withId } from "./edits.js";
import { faces, onwards, select, selection } from "./faces.js";
import { bringIntoView, stage, stageSize, toStage } from "./viewport.js";

const ROOM_FOR_OPTIONS = 260;
const MARGIN = 8;
const form = document.getElementById("naming");
const input = document.getElementById("name");
const completions = input?.dataset.complete;
const draftKey = (face) => `name of face ${face.id ?? face.box}`;

/** Under the face, or beside it where the list of names would not fit below. */
function position() {
  if (!form || form.hidden || !selection.face) return;
  const [x, y, width, height] = selection.face.box;
  const [[left, top], [right, bottom], room] = [toStage([x, y]), toStage([x + width, y + height]), stageSize()];
  const beside = right + form.offsetWidth + MARGIN < room[0] ? right + MARGIN : left - form.offsetWidth - MARGIN;
  const below = bottom + ROOM_FOR_OPTIONS < room[1] || beside < 0;
  const place = below ? [(left + right - form.offsetWidth) / 2, bottom + MARGIN] : [beside, Math.min(top, room[1] - ROOM_FOR_OPTIONS)];
  form.style.left = `${Math.max(MARGIN, Math.min(place[0], room[0] - form.offsetWidth - MARGIN))}px`;
  form.style.top = `${Math.max(MARGIN, Math.min(place[1], room[1] - form.offsetHeight - MARGIN))}px`;
}

/** Ask for the name of a face: by default the selected one, or else the next without a name. */
export function askName(face = selection.face ?? onwards().find(({ tag, shape }) => !tag.matches(".named") && !shape.matches(".doubtful")) ?? faces[0]) {
  if (!face || !form) return false;
  if (stage.ariaBusy === "true") return dropTyping();
  select(face);
  bringIntoView(face.box);
  input.value = draft(draftKey(face)) ?? "";
  input.dataset.complete = `${completions}?face=${face.id ?? ""}`;
  form.hidden = false;
  position();
  input.focus();
}

function close() {
  if (!form || form.hidden) return;
  form.hidden = true;
  stage.focus({ preventScroll: true, focusVisible: false });
}

function give(face, name, who) {
  if (!mayChange(face)) return;
  const key = draftKey(face);
  face.tag.className = "tag named";
  face.tag.textContent = name;
  close();
  select(null);
  withId(face, (id) => send(urlFor("people.name_faces"), { face: id, ...who }).then(({ ok }) => ok && keepDraft(key, undefined)));
}

/** Accept the guessed name, or if there is none confirm that the box is a face. */
export function accept(face) {
  const { guess, name } = face.shape.dataset;
  if (guess) give(face, name, { person: guess });
  else if (mayChange(face)) withId(face, (id) => send(urlFor("review.confirm"), { face: id }));
}

export function refuse(face) {
  if (face.shape.dataset.name && mayChange(face, {})) withId(face, (id) => send(urlFor("people.remove_faces"), { face: id }));
}

form?.addEventListener("submit", (event) => {
  event.preventDefault();
  if (input.value.trim()) give(selection.face, input.value, { name: input.value });
});
form?.addEventListener("album:pick", (event) => {
  event.preventDefault();
  const { person, namesake, value } = event.detail.dataset;
  give(selection.face, value, person ? { person } : { name: value, ...(namesake && { namesake }) });
});
/** Tab saves what is typed, and asks about the next face of the row. */
function askNext(backwards) {
  const next = onwards().at(backwards && faces.length > 1 ? -2 : 0);
  if (input.value.trim()) form.requestSubmit();
  if (form.hidden || !input.value.trim()) askName(next);
}

form?.addEventListener("keydown", (event) => {
  const { key, shiftKey, defaultPrevented, repeat } = event;
  if (key === "Tab" && !defaultPrevented && faces.length > 1) {
    event.preventDefault();
    if (!repeat) askNext(shiftKey);
  }
  if (key !== "Escape") return;
  keepDraft(draftKey(selection.face), undefined);
  close();
});
form?.addEventListener("input", () => keepDraft(draftKey(selection.face), input.value || undefined));
form?.addEventListener("mousedown", (event) => event.target === input || event.preventDefault());
form?.addEventListener("focusout", ({ relatedTarget }) => document.hasFocus() && !form.contains(relatedTarget) && (form.hidden = true));
stage.addEventListener("editor:view", position);
stage.addEventListener("editor:selection", () => selection.face || close());
