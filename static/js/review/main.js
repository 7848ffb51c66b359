// Review: deciding a page or a single box, and having the next page ready.

import { copyClock, copyContent, fetchPage } from "../ahead.js";
import { spendDrafts } from "../drafts.js";
import { onKey } from "../keys.js";
import { offerLookAlikes, withdrawOffer } from "../lookalikes.js";
import { goTo, refresh } from "../page.js";
import { post, saved } from "../saving.js";
import { answering, dropPress, mayJudge } from "../seen.js";
import { focused } from "../selection.js";
import { toast } from "../toast.js";
import { urlFor } from "../urls.js";
import { closePeek, peeked } from "./peek.js";
import { byFate, cursorTile, fateOf, fit, idOf, picturesLoaded, replaceSheet, settle, sheet, showFates, tiles } from "./sheet.js";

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

const busy = () => sheet().ariaBusy === "true";

/** Replace the tiles. */
function change(getPage) {
  const inGrid = Boolean(focused());
  const turn = ++changing;
  clearTimeout(recount);
  sheet().ariaBusy = true;
  const work = async () => {
    const page = await getPage();
    if (turn !== changing) return;
    sheet().ariaBusy = false;
    if (!page) return toast("The server cannot be reached.", { error: true });
    closePeek();
    replaceSheet(page.next);
    copyClock(page.doc);
    if (inGrid) tiles()[0]?.querySelector("input").focus({ preventScroll: true, focusVisible: true });
    prepare();
  };
  return answering(tiles(), work());
}

function advance() {
  if (mode === "once") {
    sheet().ariaBusy = true;
    return saved().then(leave);
  }
  return change(async () => {
    const page = await upcoming;
    return page?.next.querySelector(".face-tile") ? page : load(() => []);
  });
}

const leave = () => (document.referrer.startsWith(location.origin) && history.length > 1 ? history.back() : goTo(urlFor("review.index")));

function send(fates) {
  const fields = Object.fromEntries(Object.entries(fates).map(([fate, group]) => [fate, group.map(idOf).join()]));
  const saving = spendDrafts(Object.values(fates).flat(), post(urlFor("review.judge"), fields));
  saving.then((response) => response.ok || refresh()); // the boxes come back, with their marks
  if (mode !== "once" && fates.reject) offerLookAlikes(fates.reject.map(idOf));
}

function decidePage() {
  if (busy()) return dropPress();
  if (closePeek()) return;
  const judged = mayJudge(tiles().filter(fateOf));
  if (!judged) return;
  if (judged.length) send(byFate(judged));
  else if (mode === "browse") return goTo(sheet().querySelector("[rel=next]")?.href ?? urlFor("review.index"));
  advance();
  for (const tile of tiles()) {
    if (judged.includes(tile)) settle(tile, fateOf(tile));
    else if (mode === "queue") passed.add(idOf(tile));
  }
}

function decideOne(fate) {
  const all = tiles();
  const tile = peeked()?.tile ?? cursorTile() ?? all[0];
  if (!all.includes(tile) || busy()) return dropPress();
  if (!mayJudge([peeked()?.panel ?? tile], { here: true, again: true })) return;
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

document.getElementById("decide").addEventListener("click", (event) => {
  if (event.detail > 0) event.currentTarget.blur(); // or Space would press it again
  decidePage();
});
document.addEventListener("album:selection", showFates);
document.addEventListener("album:refresh", (event) => {
  event.preventDefault();
  withdrawOffer();
  passed.clear();
  change(() => load(() => []));
});
document.getElementById("filters")?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

showFates();
fit();
picturesLoaded(sheet()).then(() => {
  showFates();
  if (!upcoming && !changing) prepare();
});
