// The video element: playing the file itself where the browser can, and a converted copy otherwise.

import { playInSegments } from "./segments.js";

const INTO_FRAME = 0.004; // seconds; a frame's own time, once rounded, may fall in the frame before
export const video = document.getElementById("video");
export const duration = Number(video.dataset.duration);
let wanted = Number(video.dataset.start);
let converting = false;

/** Where the video is, or will be once it has loaded. */
export const now = () => (video.readyState ? video.currentTime : wanted);

export function seek(time) {
  wanted = Math.max(0, Math.min(time + INTO_FRAME, duration));
  if (video.readyState) video.currentTime = wanted;
}

// Nothing is decided about a video until it shows a frame, or says why it cannot.
const arrived = () => delete video.dataset.awaited;

function report(reason) {
  arrived();
  Object.assign(document.getElementById("trouble"), { textContent: reason, hidden: false });
}

function convert() {
  if (converting) return report("This part of the video cannot be played.");
  converting = true;
  if (!video.paused) video.addEventListener("canplay", () => video.play().catch(() => {}), { once: true });
  const { segments: url, segmentSeconds } = video.dataset;
  playInSegments(video, { url, seconds: Number(segmentSeconds), duration, now }).catch(({ message }) => report(message));
}

video.addEventListener("timeupdate", () => video.readyState && (wanted = video.currentTime));
video.addEventListener("loadeddata", arrived);
video.addEventListener("error", convert);
video.addEventListener("loadedmetadata", () => {
  if (!video.videoWidth) return convert(); // a browser that knows only the sound's format plays that and reports nothing
  video.currentTime = wanted;
});

seek(wanted);
if (video.dataset.segments && video.dataset.file) video.src = video.dataset.file;
else if (video.dataset.segments) convert();
