// After a rejection, offers the boxes that look like it in #offer. It takes no focus and no key but its own.

import { saved } from "./saving.js";
import { urlFor } from "./urls.js";

const PAUSE_MS = 350; // searching between quick decisions would only slow them
const MOST = 60;
let rejected = [];
let timer;

export function offerLookAlikes(ids) {
  if (!ids.length) return;
  rejected = [...ids, ...rejected].slice(0, MOST);
  clearTimeout(timer);
  timer = setTimeout(ask, PAUSE_MS);
}

export function withdrawOffer() {
  rejected = [];
  document.getElementById("offer")?.replaceChildren();
}

async function ask() {
  const asked = rejected;
  await saved();
  if (asked !== rejected || !asked.length) return;
  const response = await fetch(`${urlFor("review.offer")}?face=${asked}`).catch(() => null);
  const text = response?.ok && !response.redirected ? await response.text() : "";
  if (asked !== rejected) return;
  withdrawOffer();
  document.getElementById("offer")?.insertAdjacentHTML("afterbegin", text);
}
