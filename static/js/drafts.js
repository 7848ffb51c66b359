// What the user has marked or typed is kept for the tab's life, until it is saved or they drop it themselves.
// That goes for the checkbox of every [data-subject], and for the text fields of every form[data-decides].

import { isAnswered, questionOf, subjectsIn } from "./seen.js";

const FIELDS = "[data-subject] input[type=checkbox], form[data-decides] :is(input, textarea)[id]:not([type=checkbox], [type=radio], [type=hidden])";
const UNDOABLE_KEPT = 20;

// `spent` holds [history entry, the marks that it saved], so that undoing the entry brings them back.
let { drafts, spent } = read();
const typedAhead = new Map(); // by field id: text typed while the question before was being saved

function read() {
  return { drafts: {}, spent: [], ...JSON.parse(sessionStorage.drafts ?? "{}") };
}

function write() {
  sessionStorage.drafts = JSON.stringify({ drafts, spent });
}

const isMark = (field) => field.type === "checkbox";
const valueOf = (field) => (isMark(field) ? field.checked : field.value);
const defaultOf = (field) => (isMark(field) ? field.defaultChecked : field.defaultValue);
const fieldsIn = (element) => [...element.querySelectorAll(FIELDS)];
const awaitsNextQuestion = (field) => !isMark(field) && !field.closest("dialog") && subjectsIn(questionOf(field)).some(isAnswered);

function keyOf(field) {
  const name = isMark(field) ? `${field.closest("[data-subject]").dataset.subject} ${field.name} ${field.value}` : field.id;
  return `${location.pathname} ${questionOf(field).dataset.question} ${name}`;
}

export const draft = (key) => drafts[key];

/** Keep a value under a key of the caller's own. Undefined drops it. */
export function keepDraft(key, value) {
  if (value === undefined) delete drafts[key];
  else drafts[key] = value;
  write();
}

/** Note the fields as they stand. A script that sets them calls this; the user's own changes are noticed. */
export function noteDrafts(fields = fieldsIn(document).filter(isMark)) {
  for (const field of fields) {
    if (awaitsNextQuestion(field)) typedAhead.set(field.id, { key: keyOf(field), text: field.value });
    else if (valueOf(field) === defaultOf(field)) delete drafts[keyOf(field)];
    else drafts[keyOf(field)] = valueOf(field);
  }
  write();
}

export function restoreDrafts() {
  for (const id of typedAhead.keys()) if (!document.getElementById(id)) typedAhead.delete(id);
  for (const field of fieldsIn(document)) {
    const [key, ahead] = [keyOf(field), typedAhead.get(field.id)];
    if (ahead && ahead.key !== key) {
      typedAhead.delete(field.id);
      if (ahead.text) keepDraft(key, ahead.text);
    } else if (ahead && awaitsNextQuestion(field) && !(key in drafts)) continue;
    const value = drafts[key] ?? defaultOf(field);
    if (valueOf(field) !== value) field[isMark(field) ? "checked" : "value"] = value;
  }
  document.dispatchEvent(new Event("album:drafts"));
}

/**
 * Hand the marks of these subjects, and the text of these forms, to a save, and resolve to its response. They come
 * back if it is refused, and with `undoable` the marks also come back if it is undone.
 */
export async function spendDrafts(elements, saving, { undoable = true } = {}) {
  const fields = elements.flatMap((element) => fieldsIn(element).filter((field) => !isMark(field) || !element.matches("form")));
  const taken = fields.map(keyOf).filter((key) => key in drafts).map((key) => [key, drafts[key]]);
  for (const [key] of taken) delete drafts[key];
  for (const field of fields) if (!isMark(field) && !field.closest("dialog")) field.value = field.defaultValue;
  write();
  const response = await saving;
  const [entry, marks] = [response.headers.get("X-Entry"), taken.filter(([, value]) => typeof value === "boolean")];
  // A name that has been begun meanwhile stays in the field, or its remaining letters would join the refused one.
  const begun = fields.filter((field) => typedAhead.get(field.id)?.text).map((field) => [keyOf(field), field.value]);
  if (response.status !== 204) {
    for (const field of fields) typedAhead.delete(field.id);
    bringBack([...taken.filter(([key]) => !(key in drafts)), ...begun]);
  } else if (undoable && entry && marks.length) spent = [...spent, [entry, marks]].slice(-UNDOABLE_KEPT);
  write();
  return response;
}

export function dropDrafts(element) {
  for (const field of fieldsIn(element)) keepDraft(keyOf(field), undefined);
  restoreDrafts();
}

function bringBack(taken) {
  Object.assign(drafts, Object.fromEntries(taken));
  write();
  restoreDrafts();
}

document.addEventListener("album:answered", ({ detail: { headers } }) => {
  const marksOf = (header) => spent.find(([entry]) => entry === headers.get(header))?.[1] ?? [];
  for (const [key] of marksOf("X-Redone")) delete drafts[key];
  if (headers.has("X-Undone") || headers.has("X-Redone")) bringBack(marksOf("X-Undone"));
});
for (const type of ["input", "album:pick"]) {
  document.addEventListener(type, ({ target }) => target.matches(FIELDS) && noteDrafts([target]), { capture: true });
}
// Closing a dialog drops what was typed in it on purpose.
document.addEventListener("cancel", ({ target }) => dropDrafts(target), { capture: true });
document.addEventListener("htmx:before:settle", restoreDrafts);
addEventListener("pageshow", () => {
  ({ drafts, spent } = read());
  restoreDrafts();
});
// Typing may have begun before this script had loaded.
noteDrafts(fieldsIn(document).filter((field) => field === document.activeElement && !isMark(field) && field.value));
restoreDrafts();
