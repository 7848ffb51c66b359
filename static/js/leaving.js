// The way back from a run of photos and videos to the list that it began in.
// Each history entry of the run holds the steps taken so far, and whether a page of ours lies before the first.

import { saved } from "./saving.js";

const fromList = document.referrer.startsWith(location.origin) && history.length > 1;
const [address, step] = JSON.parse(sessionStorage.step ?? "[]");
history.replaceState(history.state ?? (address === location.href ? step : { steps: 0, fromList }), "");
delete sessionStorage.step;

export const nextStep = () => ({ ...history.state, steps: (history.state?.steps ?? 0) + 1 });

/** Go on to a photo or video that needs a page of its own. */
export function stepTo(url) {
  saved().then(() => {
    sessionStorage.step = JSON.stringify([url, nextStep()]);
    location.assign(url);
  });
}

export function leave(fallback) {
  const { steps, fromList } = nextStep();
  saved().then(() => (fromList && history.length > steps ? history.go(-steps) : location.assign(fallback)));
}
