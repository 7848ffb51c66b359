// Playing a video that the server converts a few seconds at a time, just ahead of where it is being watched.

const TYPE = 'video/mp4; codecs="avc1.640028, mp4a.40.2"';
const AHEAD = 3; // segments
const KEEP_SECONDS = 60; // behind and ahead; the rest is dropped, so that a long video does not fill the memory
const Source = window.MediaSource ?? window.ManagedMediaSource;

const next = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

/** Feeds `video` for as long as the page is open; `now()` is where it is. Rejects with a sentence for the user. */
export async function playInSegments(video, { url, seconds, duration, now }) {
  if (!Source?.isTypeSupported(TYPE)) throw new Error("This browser cannot play this video.");
  const source = new Source();
  video.disableRemotePlayback = true; // Safari on a phone asks for this
  video.src = URL.createObjectURL(source);
  await next(source, "sourceopen");
  source.duration = duration;
  const buffer = source.addSourceBuffer(TYPE);
  const count = Math.max(1, Math.ceil(duration / seconds - 0.02));
  const loaded = new Set();
  const update = (change) => (change(), next(buffer, "updateend"));
  const here = () => Math.min(count - 1, Math.floor(now() / seconds));

  let wake = () => {};
  for (const type of ["timeupdate", "seeking"]) video.addEventListener(type, () => wake());
  for (;;) {
    const wanted = Array.from({ length: AHEAD }, (_, step) => here() + step).find((one) => one < count && !loaded.has(one));
    if (wanted === undefined) {
      if (loaded.has(count - 1) && source.readyState === "open") source.endOfStream();
      await new Promise((resolve) => (wake = resolve));
      continue;
    }
    const segment = await fetchSegment(url, wanted);
    for (const far of [...loaded].filter((one) => Math.abs(one - here()) * seconds > KEEP_SECONDS)) {
      await update(() => buffer.remove(far * seconds, (far + 1) * seconds));
      loaded.delete(far);
    }
    buffer.timestampOffset = wanted * seconds;
    await update(() => buffer.appendBuffer(segment));
    loaded.add(wanted);
  }
}

async function fetchSegment(url, number) {
  const address = new URL(url, location);
  address.searchParams.set("number", number);
  const response = await fetch(address, { headers: { "HX-Request": "true" } }).catch(() => null);
  if (!response?.ok) throw new Error(response ? await response.text() : "The server cannot be reached.");
  return response.arrayBuffer();
}
