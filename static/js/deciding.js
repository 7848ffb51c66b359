// Deciding from plain HTML, under the rule in seen.js.
//
//   <div data-question="which one">          what is being asked; all of <main> if there is none
//     <div data-subject="face-7">…</div>     each thing judged; the fields in it are sent only if it was seen
//     <button data-post="URL" data-decides>  or <form action="URL" data-decides>, which sends its other fields too
//
// data-decides says what is judged: every subject of the question (the default), those "seen" so far, or the
// "selected" ones. A question that compares groups wraps each in [data-side], and needs a subject seen in each.
// A subject that is marked must have been seen, unless it has data-preset: the page marked it, and it can wait.
// If the server asks something back with a 200, that goes into the form's [data-reply]. If it is a <dialog name="field">,
// it is shown, and the decision is sent again with the dialog's answer in that field.

import { restoreDrafts, spendDrafts } from "./drafts.js";
import { upToDate } from "./page.js";
import { dropTyping } from "./presses.js";
import { post } from "./saving.js";
import { answering, mayJudge, questionOf, subjectsIn } from "./seen.js";
import { toast } from "./toast.js";

const isMarked = (subject) => Boolean(subject.querySelector("input[type=checkbox]:checked"));

/** The subjects that a press on this control judges, or null if it must do nothing. */
export function judgedBy(control) {
  const [question, which] = [questionOf(control), control.dataset.decides];
  const all = subjectsIn(question).filter((subject) => which === "selected" || questionOf(subject) === question);
  const marked = all.filter(isMarked);
  if (which === "selected") return marked.length ? mayJudge(marked) : null;
  const judged = mayJudge(all, { needed: which === "seen" ? marked.filter((one) => !("preset" in one.dataset)) : all });
  const unseenSide = [...question.querySelectorAll("[data-side]")].find((side) => !judged?.some((one) => side.contains(one)));
  return judged && unseenSide ? mayJudge(subjectsIn(unseenSide)) && null : judged;
}

function fieldsOf(subjects, form, submitter) {
  const own = [...(form?.elements ?? [])].filter((field) => !field.closest("[data-subject]"));
  const fields = {};
  for (const field of [...own, ...subjects.flatMap((subject) => [...subject.querySelectorAll("input, select")])]) {
    const left = field.matches(":disabled, :is([type=checkbox], [type=radio]):not(:checked), button") && field !== submitter;
    if (field.name && !left) (fields[field.name] ??= []).push(field.value);
  }
  return fields;
}

/** A question about what was sent makes no sense once something else has been typed. */
function showReply(form, html, sent) {
  const retyped = [...form.querySelectorAll("[role=combobox]")].some(({ name, value }) => !sent[name]?.includes(value));
  form.querySelector("[data-reply]").innerHTML = retyped ? "" : html;
  if (html && retyped) toast("Your last answer was not saved, because it needed another look. Please give it again.", { error: true });
}

async function askBack(html) {
  document.body.insertAdjacentHTML("beforeend", html);
  const dialog = document.body.lastElementChild;
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  dialog.remove();
  return dialog.returnValue && { [dialog.getAttribute("name")]: dialog.returnValue };
}

/** `decide`, with the fields of these subjects alone. */
export const decideOn = (subjects, url) => decide(subjects, url, fieldsOf(subjects));

/** Save a decision on these subjects. They take no other answer until the page shows what came of it. */
export function decide(subjects, url, fields, { form = null, selection = false } = {}) {
  const work = async () => {
    const saving = spendDrafts(form ? [...subjects, form] : subjects, post(url, fields), { undoable: !selection });
    if (selection) {
      // The next selection can begin at once.
      form?.closest("dialog")?.close();
      restoreDrafts();
    }
    const response = await saving;
    const reply = response.status === 200 ? await response.text() : "";
    if (reply.startsWith("<dialog")) {
      const answer = await askBack(reply);
      return answer ? decide(subjects, url, { ...fields, ...answer }, { form, selection }) : response;
    }
    if (form?.querySelector("[data-reply]")) showReply(form, reply, fields);
    form?.querySelector("[data-reply] [autofocus]")?.focus();
    if (response.status === 204 && !selection) form?.closest("dialog")?.close();
    await upToDate();
    return response;
  };
  return answering(subjects, work());
}

function onClick(event) {
  const control = event.target.closest?.("[data-decides]:not(form)");
  if (!control) return;
  const subjects = judgedBy(control);
  if (subjects && !control.dataset.post) return; // it opens a dialog, or has a script of its own
  event.preventDefault();
  event.stopImmediatePropagation();
  if (!subjects && control.dataset.open) dropTyping();
  if (subjects) decide(subjects, control.dataset.post, fieldsOf(subjects), { selection: control.dataset.decides === "selected" });
}

function onSubmit(event) {
  const { target: form, submitter } = event;
  if (!form.matches("[data-decides]")) return;
  event.preventDefault();
  const subjects = judgedBy(form);
  const url = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  if (subjects) decide(subjects, url, fieldsOf(subjects, form, submitter), { form, selection: form.dataset.decides === "selected" });
}

document.addEventListener("click", onClick, { capture: true });
document.addEventListener("submit", onSubmit);
