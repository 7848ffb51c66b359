// What the page's buttons do. Each has a data-action, and those in a face's row or tag act on that face.

import { leave } from "../leaving.js";
import { dropTyping } from "../presses.js";
import { post, saved } from "../saving.js";
import { mayJudge, subjectsIn } from "../seen.js";
import { toast } from "../toast.js";
import { urlFor } from "../urls.js";
import { clicks, deleteFace, mayChange, takeBack } from "./edits.js";
import { faceWithId, faces, select, selection } from "./faces.js";
import { centreOf } from "./geometry.js";
import { editing, inThisMode, setEditing } from "./mode.js";
import { accept, askName, refuse } from "./naming.js";
import { go, redraw, step, unfinishedLink, whileBusy } from "./paging.js";
import { toggleFullScreen, toggleNames, toggleSlideshow, toggleState } from "./viewer.js";
import { bringIntoView, fit, photo, stage, toStage, view, zoom } from "./viewport.js";

const ZOOM_STEP = 1.5;
let detecting = 0;

const change = (what, fields) => post(urlFor(`editor.${what}`, photo().id), fields);

/** The stage is out of date until the detector has answered. */
async function detect(url, fields) {
  if (!detecting && !mayChange()) return; // a second quarter turn is about the same photo
  detecting++;
  await whileBusy(post(url, fields).then(redraw)).finally(() => detecting--);
}

const turn = (quarters) => detect(urlFor("photos.turn"), { photo: photo().id, quarters });

const postPhoto = (button) => mayChange(null, {}) && post(button.dataset.url, { photo: photo().id });

function zoomOnSelection(factor) {
  const { face, point } = selection;
  zoom(factor, face ? toStage(point === null ? centreOf(face.box) : face.points[point]) : undefined);
  if (face && point === null) bringIntoView(face.box);
}

function toggleEditing() {
  setEditing(!editing());
  history.replaceState(history.state, "", inThisMode(location.href));
  redraw();
}

function goToUnfinished() {
  setEditing(true);
  history.replaceState(history.state, "", inThisMode(location.href));
  return go(unfinishedLink(), { otherwise: () => saved().then(() => toast("No other photo is waiting to be marked.")).then(redraw) });
}

function complete() {
  if (!mayChange(null, {}) || !mayJudge(subjectsIn(document.getElementById("faces")))) return;
  if (clicks.length) return toast("Finish the face you have begun, or press Esc.", { error: true });
  const address = location.href;
  const shown = faces.map((face) => face.id ?? "").join();
  change("complete", { face: shown }).then(({ ok }) => ok || go(address)); // if it is not complete after all
  goToUnfinished();
}

// Undo and redo go to the photo that they changed.
document.addEventListener("album:answered", ({ detail: { headers } }) => {
  if (!headers.has("X-Photo") || headers.get("X-Photo") === photo().id) return;
  toast(decodeURIComponent(headers.get("X-Message"))); // without its link to there
  const url = new URL(inThisMode(headers.get("X-Place")));
  const search = new URLSearchParams(location.search).get("q");
  if (search) url.searchParams.set("q", search);
  go(url.href);
});

export const actions = {
  select(face) {
    select(face);
    bringIntoView(face.box);
  },
  name: askName,
  accept,
  refuse,
  delete: deleteFace,
  edit: toggleEditing,
  complete,
  skip: goToUnfinished,
  reopen: () => mayChange(null, {}) && change("reopen"),
  takeBack: () => takeBack(1),
  turnLeft: () => turn(3),
  turnRight: () => turn(1),
  turnBack: (_, button) => turn(button.dataset.quarters),
  hide: (_, button) => postPhoto(button),
  show: (_, button) => postPhoto(button),
  favourite: (_, button) => postPhoto(button),
  boxes: toggleNames,
  inform: () => toggleState("informing"),
  slideshow: toggleSlideshow,
  fullScreen: toggleFullScreen,
  zoomIn: () => zoomOnSelection(ZOOM_STEP),
  zoomOut: () => zoomOnSelection(1 / ZOOM_STEP),
  actualSize: () => zoomOnSelection(1 / view.scale),
  fit,
  step: (_, link) => step(link.rel),
  leave: (_, link) => leave(link.href),
};

document.addEventListener(
  "click",
  (event) => {
    const control = event.target.closest?.("[data-action]");
    if (!control || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    // After a click, Enter and Space belong to the photo again.
    if (event.detail) stage.focus({ preventScroll: true, focusVisible: false });
    const face = faces.find(({ tag }) => tag === control) ?? faceWithId(control.closest("[data-face]")?.dataset.face);
    if (face || !control.closest("[data-face]")) actions[control.dataset.action](face, control);
  },
  { capture: true },
);

// A dialog must not open over one photo and then be answered for the next.
function guardDialog(event) {
  if (!event.target.closest("[data-open]") || stage.ariaBusy !== "true") return;
  event.stopPropagation();
  dropTyping();
}
document.getElementById("viewer").addEventListener("click", guardDialog);

// A box that has not been seen lies outside the part that is zoomed in on.
stage.addEventListener("album:reveal", (event) => {
  event.preventDefault();
  fit();
  stage.scrollIntoView({ block: "nearest" });
});

document.querySelector("#redetect form")?.addEventListener("submit", (event) => {
  detect(urlFor("editor.redetect", photo().id), Object.fromEntries(new FormData(event.target)));
});
