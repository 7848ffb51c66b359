// A video's page: the list of who appears when follows the video, and leads to any moment of it.

import { onKey } from "../keys.js";
import { leave, stepTo } from "../leaving.js";
import "../name-field.js";
import { isAnswered, subjectsIn } from "../seen.js";
import { bindMarkingKeys, marking, showBox } from "./marking.js";
import { duration, now, seek, video } from "./playback.js";

const NEAR = 0.5; // seconds; frames are sampled a second apart, so a face is in view a little beyond its spans
const SAME_FRAME = 0.02;
const SMALL_STEP = 0.1;
let selectedId = video.dataset.selected;

const rows = () => [...document.querySelectorAll("#appearances > li")];
const selectedRow = () => rows().find((row) => row.dataset.face === selectedId);
const spansOf = (row) => JSON.parse(row.dataset.spans);

function draw() {
  const [time, selected] = [now(), selectedRow()];
  for (const row of rows()) {
    row.classList.toggle("selected", row === selected);
    row.classList.toggle("in-view", spansOf(row).some(([since, until]) => since - NEAR <= time && time <= until + NEAR));
    row.querySelector(".now").setAttribute("transform", `translate(${(1000 * time) / duration} 0)`);
  }
  // A face's place is known in its best frame only.
  const placed = selected && video.paused && Math.abs(time - selected.dataset.moment) < SAME_FRAME;
  if (!marking()) showBox(placed ? JSON.parse(selected.dataset.box) : null);
}

function select(row) {
  if (!row) return;
  selectedId = row.dataset.face;
  video.pause();
  seek(Number(row.dataset.moment));
  draw();
  row.scrollIntoView({ block: "nearest" });
}

function selectBeside(step) {
  const all = rows();
  const place = all.indexOf(selectedRow());
  select(all.at(place < 0 ? Math.min(step, 0) : (place + step) % all.length));
}

document.addEventListener("click", (event) => {
  const row = event.target.closest?.("#appearances > li");
  if (!row || event.target.closest("a, .choices")) return;
  const [spans, strip] = [spansOf(row), event.target.closest(".strip")?.getBoundingClientRect()];
  if (strip) seek(((event.clientX - strip.left) / strip.width) * duration);
  else if (event.target.closest("[data-next-span]")) seek((spans.find(([since]) => since > now() + SAME_FRAME) ?? spans[0])[0]);
  else select(row);
  draw();
});
addEventListener("click", (event) => {
  const link = event.target.closest?.("#leave, #prev, #next, #converted");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  (link.id === "leave" ? leave : stepTo)(link.href);
}, { capture: true });
document.addEventListener("player:marked", ({ detail }) => {
  selectedId = detail;
  draw();
});
// Before the redrawn page is painted, or the selected row would close for a moment, and its field lose the focus.
document.addEventListener("htmx:before:settle", draw);
for (const type of ["timeupdate", "seeking", "play", "pause"]) video.addEventListener(type, draw);

const press = (selector, scope = document) => scope?.querySelector(selector)?.click();
const onVideo = ({ target }) => target === video; // which then plays, pauses and seeks by itself
onKey("Space", (event) => !onVideo(event) && (marking() || (video.paused ? video.play().catch(() => {}) : video.pause())));
onKey("ArrowLeft", (event) => !onVideo(event) && press("#prev"));
onKey("ArrowRight", (event) => !onVideo(event) && press("#next"));
for (const [keys, step] of [[",", -SMALL_STEP], [".", SMALL_STEP]]) onKey(keys, () => (video.pause(), seek(now() + step)), { repeats: true });
onKey("f", () => selectBeside(1));
onKey("Shift+f", () => selectBeside(-1));
onKey("n", () => {
  if (!selectedRow()) selectBeside(1);
  selectedRow()?.querySelector("[role=combobox]")?.focus();
});
for (const [keys, does] of [["y", "accept"], ["x", "refuse"], ["Delete Backspace", "delete"]]) {
  onKey(keys, () => press(`[data-does=${does}]`, selectedRow() ?? null));
}
onKey("Escape", () => press("#leave"));
bindMarkingKeys();

// A name hands the keys back to the page as it is sent. When its answer comes, the next may be half typed.
addEventListener("submit", ({ target }) => subjectsIn(target.closest("#appearances > li") ?? target).some(isAnswered) && document.activeElement.blur());
draw();
