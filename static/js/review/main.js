// Review: deciding a page or a single box, and having the next page ready.

import { copyClock, copyContent, fetchPage } from "../ahead.js";
import { onKey } from "../keys.js";
import { offerLookAlikes, withdrawOffer } from "../lookalikes.js";
import { post, saved } from "../saving.js";
import { focused } from "../selection.js";
import { toast } from "../toast.js";
import { holdKeys, painted } from "../typeahead.js";
import { closePeek } from "./peek.js";
import { byFate, fateOf, fit, idOf, picturesLoaded, replaceSheet, scrollToUnseen, settle, sheet, showFates, tiles } from "./sheet.js";

const RECOUNT_MS = 400;
const { mode } = document.getElementById("actions").dataset; // "queue", "browse" or "once"
const passed = new Set(); // boxes that could not be shown, and must not head every page
let upcoming = null;
let recount;
let changing = 0;

/** The page without these boxes, with its pictures loaded. The counts that come with it are shown at once. */
async function load(without) {
  const page = await fetchPage(() => {
    const url = new URL(location.href);
    url.searchParams.set("skip", [...passed, ...without()].join(","));
    return url;
  });
  if (!page) return null;
  if (!page.doc.getElementById("sheet")) return location.reload();
  copyContent(page.doc, "rail", "states");
  const next = document.importNode(page.doc.getElementById("sheet"), true);
  await picturesLoaded(next);
  return { doc: page.doc, next };
}

function prepare() {
  clearTimeout(recount);
  upcoming = mode === "queue" && tiles().length ? load(() => tiles().map(idOf)) : null;
}

/** Replace the tiles. Keys wait until the new ones have been on the screen. */
function change(getPage, { marked = [] } = {}) {
  const inGrid = Boolean(focused());
  const turn = ++changing;
  clearTimeout(recount);
  sheet().ariaBusy = true;
  const work = async () => {
    const page = await getPage();
    if (turn !== changing) return;
    sheet().ariaBusy = false;
    if (!page) return toast("The server cannot be reached.", { error: true });
    for (const input of page.next.querySelectorAll("input")) input.checked = marked.includes(input.value);
    closePeek();
    replaceSheet(page.next);
    copyClock(page.doc);
    if (inGrid) tiles()[0]?.querySelector("input").focus({ preventScroll: true, focusVisible: true });
    prepare();
    await painted();
  };
  return holdKeys(work());
}

function advance() {
  if (mode === "once") return holdKeys(saved().then(leave));
  return change(async () => {
    const page = await upcoming;
    return page?.next.querySelector(".face-tile") ? page : load(() => []);
  });
}

const leave = () => (document.referrer.startsWith(location.origin) && history.length > 1 ? history.back() : location.assign("/review"));

function send(fates) {
  post("/review", Object.fromEntries(Object.entries(fates).map(([fate, group]) => [fate, group.map(idOf).join()])));
  if (mode !== "once" && fates.reject) offerLookAlikes(fates.reject.map(idOf));
}

function decidePage() {
  if (sheet().ariaBusy === "true" || closePeek()) return;
  if (mode !== "browse" && scrollToUnseen()) return holdKeys(painted());
  if (tiles().some(fateOf)) send(byFate(tiles()));
  else if (mode === "browse") return saved().then(() => location.assign(sheet().querySelector("[rel=next]")?.href ?? "/review"));
  const arrival = advance();
  for (const tile of tiles()) {
    if (mode === "queue" && !fateOf(tile)) passed.add(idOf(tile));
    if (fateOf(tile)) settle(tile, fateOf(tile));
  }
  return arrival;
}

function decideOne(fate) {
  const all = tiles();
  const tile = focused()?.parentElement ?? all[0];
  if (!tile || sheet().ariaBusy === "true") return;
  tile.querySelector("input").focus();
  send({ [fate]: [tile] });
  const following = all[all.indexOf(tile) + 1] ?? all.find((other) => other !== tile);
  if (following) {
    following.querySelector("input").focus({ focusVisible: true });
    clearTimeout(recount);
    recount = setTimeout(() => (mode === "queue" ? prepare() : load(() => [])), RECOUNT_MS);
  } else advance();
  settle(tile, fate);
  showFates();
}

onKey("Enter", () => void decidePage());
onKey("y", () => decideOne("confirm"));
onKey("n Delete", () => decideOne("reject"));
onKey("Space", () => Boolean(focused()) && focused().click()); // so that it also works when typed ahead

document.getElementById("decide").addEventListener("click", (event) => {
  if (event.detail > 0) event.currentTarget.blur(); // or Space would press it again
  if (event.detail <= 1) decidePage(); // the second half of a double click would meet the next page
});
document.addEventListener("album:selection", showFates);
document.addEventListener("album:refresh", (event) => {
  event.preventDefault();
  withdrawOffer();
  change(() => load(() => []), { marked: [...sheet().querySelectorAll(":checked")].map((input) => input.value) });
});
document.getElementById("filters")?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

showFates();
fit();
holdKeys(picturesLoaded(sheet()).then(showFates).then(painted)).then(() => upcoming || changing || prepare());
