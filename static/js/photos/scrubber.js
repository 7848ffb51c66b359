// The strip at the edge of a list of photos that reaches any month, by pointer, finger or arrow keys.

const LABEL_GAP = 22; // pixels between two years' labels
const FEW_PHOTOS = 24; // a list this short is quicker to scroll
const HEADING_ROOM = 40; // pixels above a month's first photo
const strip = Object.assign(document.createElement("nav"), { id: "scrubber", ariaLabel: "Months", hidden: true });
document.body.append(strip);
let months = []; // the strip's links, newest first
let aimed = null;

/** Take the months from the server's fragment, and return how many photos each has. */
export function setMonths(html) {
  strip.innerHTML = html;
  months = [...strip.querySelectorAll("a")];
  // The square root keeps a month with one photo within reach beside one with a thousand.
  for (const month of months) month.style.flexGrow = Math.sqrt(month.dataset.size);
  strip.hidden = months.length < 2 || months.reduce((sum, { dataset }) => sum + Number(dataset.size), 0) <= FEW_PHOTOS;
  thinLabels();
  markCurrent();
  return Object.fromEntries(months.map(({ dataset }) => [dataset.month, Number(dataset.size)]));
}

function thinLabels() {
  const years = months.filter(({ dataset }) => dataset.year).map((month) => [month, month.getBoundingClientRect().top]);
  const end = years.at(-1)?.[1]; // the oldest year, or "No date", always has its label
  let free = -Infinity;
  for (const [month, top] of years) {
    if (month.classList.toggle("labelled", top === end || (top >= free && top <= end - LABEL_GAP))) free = top + LABEL_GAP;
  }
}

function markCurrent() {
  const below = document.querySelector(".top").getBoundingClientRect().bottom;
  const first = [...document.querySelectorAll(".photo-cell")].find((cell) => cell.getBoundingClientRect().bottom > below + HEADING_ROOM);
  const current = months.find(({ dataset }) => dataset.month === first?.dataset.month) ?? months[0];
  for (const month of months) {
    month.ariaCurrent = month === current ? "true" : null;
    month.tabIndex = month === current ? 0 : -1;
  }
}

function aim(month) {
  aimed?.classList.remove("aimed");
  (aimed = month)?.classList.add("aimed");
}

const monthAt = ({ clientY }) => months.find((month) => month.getBoundingClientRect().bottom > clientY) ?? months.at(-1);

export function scrollToCell(cell) {
  scrollBy(0, cell.getBoundingClientRect().top - document.querySelector(".top").offsetHeight - HEADING_ROOM);
}

function goTo(month) {
  const start = document.querySelector(`.photo-cell[data-month="${month.dataset.month}"]:has(h2)`);
  if (start) scrollToCell(start);
  else location.assign(month.href);
}

strip.addEventListener("pointerdown", (event) => (strip.setPointerCapture(event.pointerId), aim(monthAt(event))));
strip.addEventListener("pointermove", (event) => aim(monthAt(event)));
strip.addEventListener("pointerup", (event) => event.button === 0 && goTo(monthAt(event)));
for (const type of ["pointerleave", "focusout"]) strip.addEventListener(type, () => aim(null));
strip.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && aim(target));
strip.addEventListener("click", (event) => {
  event.preventDefault();
  if (!event.detail && event.target.matches("a")) goTo(event.target);
});
strip.addEventListener("keydown", (event) => {
  const by = { ArrowUp: -1, ArrowDown: 1, PageUp: -12, PageDown: 12, Home: -Infinity, End: Infinity }[event.key];
  if (!by) return;
  event.preventDefault();
  months[Math.max(0, Math.min(months.indexOf(event.target) + by, months.length - 1))].focus();
});

let resting;
addEventListener("scroll", () => {
  strip.classList.add("moving");
  clearTimeout(resting);
  resting = setTimeout(() => {
    markCurrent();
    resting = setTimeout(() => strip.classList.remove("moving"), 1500);
  }, 60);
}, { passive: true });
addEventListener("resize", thinLabels);
