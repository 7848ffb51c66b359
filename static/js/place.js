// Keeping the user's place in a long list: after Back, after a reload, and when the page is drawn again.
// A list grows where its `.more` element is replaced by the next stretch; see the `load_more` macro.

const PLACES_KEPT = 20;
const MORE = ".more[hx-get], .more:has(> [hx-get])";

/** The stretches that have been added to this page, in order: which end of which list, and from what address. */
let stretches = [];

const listOf = (element) => element.parentElement.closest("[id]").id;
const endOf = (more) => `${listOf(more)} ${more.previousElementSibling ? "end" : "start"}`;
const addressOf = (more) => (more.querySelector("[hx-get]") ?? more).getAttribute("hx-get");

async function fetchStretch(url) {
  const response = await fetch(url, { headers: { "HX-Request": "true", "HX-Request-Type": "partial" } }).catch(() => null);
  return response?.ok ? response.text().catch(() => null) : null;
}

/** Make the lists in a newly fetched document as long as this page's are. */
export async function lengthenLists(doc) {
  // Most addresses are as they were, so all are asked for at once.
  const fetched = new Map(stretches.map(({ url }) => [url, fetchStretch(url)]));
  for (const stretch of stretches) {
    const more = [...doc.querySelectorAll(MORE)].find((each) => endOf(each) === stretch.end);
    if (!more) continue;
    stretch.url = addressOf(more);
    const text = await (fetched.get(stretch.url) ?? fetchStretch(stretch.url));
    if (text !== null) more.outerHTML = text;
  }
}

const places = () => JSON.parse(sessionStorage.places ?? "[]");

function remember() {
  const items = [...document.querySelectorAll("main :is(.photo-grid, [data-grid], .list) > [id]")];
  const first = items.find((item) => item.getBoundingClientRect().top >= 0);
  const anchor = first && { id: first.id, list: listOf(first), top: first.getBoundingClientRect().top };
  const others = places().filter(({ address }) => address !== location.href);
  sessionStorage.places = JSON.stringify([...others, { address: location.href, stretches, anchor, scrollY }].slice(-PLACES_KEPT));
}

/** On a page that was come back to, `redraw` brings its lists to their old length; then scroll to where it was left. */
export async function returnToPlace(redraw) {
  const place = places().find(({ address }) => address === location.href);
  if (performance.getEntriesByType("navigation")[0]?.type === "navigate" || !place?.stretches.length) return;
  stretches = place.stretches;
  document.body.classList.add("returning");
  await redraw().finally(() => document.body.classList.remove("returning"));
  const item = place.anchor && document.getElementById(place.anchor.id);
  if (item && listOf(item) === place.anchor.list) scrollBy(0, item.getBoundingClientRect().top - place.anchor.top);
  else scrollTo(0, place.scrollY);
}

document.addEventListener("htmx:before:swap", ({ detail: { ctx } }) => {
  if (ctx.target?.matches?.(MORE)) stretches.push({ end: endOf(ctx.target), url: addressOf(ctx.target) });
});
addEventListener("pagehide", () => document.body.matches(".returning") || remember());

/** Changes whenever a list grows. */
export const listLength = () => stretches.length;
