// Bringing the page up to date, going to another, and undo.

import { copyContent, fetchPage, forgetCopies } from "./ahead.js";
import { lengthenLists, listLength } from "./place.js";
import { post, saved } from "./saving.js";
import { toast } from "./toast.js";
import { urlFor } from "./urls.js";

const RETRY_MS = 2000;
const never = new Promise(() => {});
let newest = 0;
let fallback = null;
let latest = Promise.resolve();

/** Resolves once no redrawing is under way; never, if the page is being left. */
export async function upToDate() {
  for (let awaited; awaited !== latest; ) await (awaited = latest);
}

/**
 * Draw the page again from the server. A page that keeps itself current cancels the "album:refresh" event.
 * `ifGone` is where to go, and what to say there, if what the page was about no longer exists.
 */
export function refresh({ ifGone = fallback } = {}) {
  fallback = ifGone;
  latest = redraw(++newest);
  return upToDate();
}

const sectionLink = () => document.querySelector("#rail [aria-current]") ?? document.querySelector(".brand");

async function redraw(turn) {
  await saved();
  if (turn !== newest || !document.dispatchEvent(new Event("album:refresh", { cancelable: true }))) return;
  const [address, length] = [location.href, listLength()];
  const page = await fetchPage(address);
  if (page) await lengthenLists(page.doc);
  if (turn !== newest) return;
  if (!page || page.status >= 500) {
    toast("This page is out of date, because the server does not answer. Trying again…", { error: true });
    await htmx.timeout(RETRY_MS);
    return redraw(turn);
  }
  if (address !== location.href || length !== listLength()) return redraw(turn);
  if (page.redirected) return goTo(page.url, { replace: true });
  if (!page.doc.getElementById("main")) {
    sessionStorage.news = JSON.stringify(fallback?.news ?? { message: "What that page showed is no longer in the library." });
    return goTo(fallback?.url ?? sectionLink().href, { replace: true });
  }
  fallback = null;
  const scrolled = scrollY;
  forgetCopies();
  const morphs = ["rail", "main"].map((id) => {
    const target = document.getElementById(id);
    return htmx.swap({ text: page.doc.getElementById(id).outerHTML, sourceElement: target, target, swap: "outerMorph" });
  });
  await Promise.all(morphs);
  document.title = page.doc.title;
  scrollTo(0, scrolled);
  document.dispatchEvent(new Event("album:refreshed"));
}

/** Bring only the counts up to date: the rail's, and each element that has data-count and an id. */
export async function refreshCounts() {
  const during = latest;
  const page = await fetchPage(location.href);
  const ids = [...document.querySelectorAll("[data-count][id]")].map(({ id }) => id);
  if (page && during === latest) copyContent(page.doc, "rail", ...ids);
}

/** Leave once everything is saved. Back skips a page that has [data-used-once], such as a preview. */
export function goTo(url, { replace = Boolean(document.querySelector("[data-used-once]")) } = {}) {
  newest++;
  saved().then(() => location[replace ? "replace" : "assign"](url));
  return (latest = never);
}

/** Undo an entry, or else the last. A page that has something unsaved to take back first cancels "album:undo". */
export function undo(entry) {
  if (entry) post(urlFor("history.undo"), { entry });
  else if (document.dispatchEvent(new Event("album:undo", { cancelable: true }))) post(urlFor("history.undo"));
}

export const redo = () => post(urlFor("history.redo"));
