// Keeping the page as the library has it, and going to another photo without loading a page.

import { copyClock, copyContent, fetchPage } from "../ahead.js";
import { restoreDrafts } from "../drafts.js";
import { nextStep, stepTo } from "../leaving.js";
import { withdrawOffer } from "../lookalikes.js";
import { preload } from "../pictures.js";
import { saved } from "../saving.js";
import { answering } from "../seen.js";
import { toast } from "../toast.js";
import { urlFor } from "../urls.js";
import { takeBack } from "./edits.js";
import { faces, replaceFaces } from "./faces.js";
import { editing, inThisMode, setEditing } from "./mode.js";
import { fit, photo, stage } from "./viewport.js";

const PAUSE_MS = 120; // keys that repeat come faster than this
const MOST_STEPS_AHEAD = 4; // or a held key would run on long after it is let go
const ahead = new Map(); // address to the promise of its page
let visit = 0;
let busy = 0;
let steps = 0;
let stepping = Promise.resolve();
let timer;
let pressed = false;

const linkTo = (selector) => document.querySelector(selector)?.href;
export const unfinishedLink = () => linkTo("#next-unfinished");

/** The page with its pictures ready: for marking the sharp one, for leafing through only the thumbnail. */
async function load(url) {
  const page = await fetchPage(url);
  const layers = [...(page?.doc.querySelectorAll("#picture image") ?? [])];
  const loading = layers.map((layer) => preload(layer.getAttribute("href")));
  await (editing() ? loading.at(-1) : loading[0]);
  return page;
}

function loadAhead() {
  const wanted = [editing() && unfinishedLink(), linkTo("#steps [rel=next]"), linkTo("#steps [rel=prev]")];
  for (const url of wanted) if (url && !ahead.has(url)) ahead.set(url, load(url));
}

function show(doc, selectedId) {
  const picture = doc.getElementById("picture");
  const same = ["id", "frame", "availability"].every((name) => picture.dataset[name] === photo()[name]);
  if (!same) document.getElementById("picture").replaceWith(picture.cloneNode(true));
  copyContent(doc, "rail", "photo-bar", "steps", "names", "details");
  stage.dispatchEvent(new Event("editor:drawn", { bubbles: true }));
  restoreDrafts();
  copyClock(doc);
  document.title = doc.title;
  replaceFaces(doc, selectedId);
  if (same) return;
  takeBack();
  fit();
  stage.dispatchEvent(new Event("editor:stepped", { bubbles: true }));
}

/** Draw the photo's page again, unless that would undo a change that is under way. */
export async function redraw() {
  clearTimeout(timer);
  const during = visit;
  let queue, path;
  const page = await fetchPage(() => ((queue = saved()), (path = location.pathname), location.href));
  // The address changes only once the next photo has loaded, which may be after this began.
  if (!page || during !== visit || path !== location.pathname) return;
  if (pressed || queue !== saved()) return redrawSoon();
  if (!page.doc.getElementById("picture")) return location.reload();
  show(page.doc);
  loadAhead();
  proposePoints();
}

function redrawSoon() {
  clearTimeout(timer);
  timer = setTimeout(redraw, PAUSE_MS);
}

let proposedFor = "";

/** Outside the queue of decisions, which must not wait for a detector. */
async function proposePoints() {
  const lacking = faces.filter((face) => !face.points).map((face) => [face.id, face.box]).join();
  if (!editing() || !lacking || lacking === proposedFor) return;
  proposedFor = lacking;
  const response = await fetch(urlFor("editor.propose_points", photo().id), { method: "POST" }).catch(() => null);
  if (response?.ok) redraw();
}

/** Show the photo at this address. */
export function go(url, { record = true, otherwise = (page) => (record ? stepTo(page.url) : location.reload()) } = {}) {
  const work = async () => {
    const during = ++visit;
    const page = (await ahead.get(url)) ?? (await load(url));
    if (during !== visit) return;
    ahead.clear();
    if (!page) return toast("The server cannot be reached.", { error: true });
    if (!page.doc.getElementById("picture")) return otherwise(page);
    if (record) history.pushState(nextStep(), "", inThisMode(page.url));
    withdrawOffer();
    show(page.doc, new URL(page.url).searchParams.get("face"));
    redrawSoon();
  };
  return whileBusy(work());
}

/** Until `work` is done, what is on the stage is about to be replaced and cannot be judged. */
export function whileBusy(work) {
  stage.ariaBusy = ++busy > 0;
  return answering([document.getElementById("picture")], work).finally(() => (stage.ariaBusy = --busy > 0));
}

/** Go to the "next" or "prev" photo. Steps taken in a hurry add up, since they decide nothing. */
export function step(rel, { stills = false } = {}) {
  if (steps > MOST_STEPS_AHEAD) return;
  steps++;
  // A video has a page of its own. With `stills`, the photo beyond it is shown instead.
  const passOver = ({ doc }) => doc.querySelector(`a[rel=${rel}]`) && visitPage(doc.querySelector(`a[rel=${rel}]`).href);
  const visitPage = (url) => url && go(url, stills ? { otherwise: passOver } : {});
  stepping = stepping.then(() => visitPage(linkTo(`#steps [rel=${rel}]`))).finally(() => steps--);
}

addEventListener("popstate", () => {
  setEditing(new URLSearchParams(location.search).has("edit"));
  go(location.href, { record: false });
});
// Replacing what is under a pressed pointer would lose its click or its drag.
addEventListener("pointerdown", () => (pressed = true), { capture: true });
for (const type of ["pointerup", "pointercancel", "pointerover"]) {
  addEventListener(type, (event) => (pressed = event.buttons > 0), { capture: true });
}
document.addEventListener("album:refresh", (event) => {
  event.preventDefault();
  redraw();
});
document.addEventListener("album:scanned", ({ detail }) => detail.finished && redrawSoon());
loadAhead();
