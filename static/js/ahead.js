// Fetching a page without going to it, for pages that swap in their own parts.

import { preload } from "./pictures.js";
import { saved } from "./saving.js";

const copied = new Map();

/** The page at `url` once every change is saved: its document and final address. Null if there is no answer. */
export async function fetchPage(url) {
  for (let queue; queue !== saved(); ) await (queue = saved());
  const response = await fetch(url instanceof Function ? url() : url).catch(() => null);
  const text = await response?.text().catch(() => null);
  if (!text) return null;
  const { status, redirected } = response;
  return { doc: new DOMParser().parseFromString(text, "text/html"), url: response.url, status, redirected };
}

/** Load the pictures of the page that a [data-next] link leads to, so that it can be shown without a wait. */
export async function preloadNext() {
  const link = document.querySelector("a[data-next]");
  const page = link && (await fetchPage(link.href));
  for (const image of page?.doc.querySelectorAll("[data-subject] :is(img, image)") ?? []) preload(image.getAttribute("src") ?? image.getAttribute("href"));
}

/** Give these elements the content that they have in another document, unless it is what they were last given. */
export function copyContent(doc, ...ids) {
  const focused = document.activeElement.id;
  for (const id of ids) {
    const [here, there] = [document.getElementById(id), doc.getElementById(id)];
    if (!here || !there || (copied.get(id) ?? here.innerHTML) === there.innerHTML) continue;
    copied.set(id, there.innerHTML);
    here.replaceChildren(...there.cloneNode(true).childNodes);
    htmx.process(here);
  }
  if (document.activeElement === document.body) document.getElementById(focused)?.focus({ preventScroll: true });
}

export const forgetCopies = () => copied.clear();

/** From now on, changes are checked against the library as that document saw it. */
export function copyClock(doc) {
  document.getElementById("main").dataset.seen = doc.getElementById("main").dataset.seen;
}
