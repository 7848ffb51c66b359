// The photo's layers: a thumbnail, a copy for the screen and, once it is needed, every pixel.

import { preload } from "../pictures.js";
import { photo, photoSize, stage, view } from "./viewport.js";

const PAUSE_MS = 250; // someone who is leafing through must not cost a full decode for each photo
let timer = null;

export function wantFullSize() {
  const picture = document.getElementById("picture");
  const { full, screenSide } = picture.dataset;
  if (timer || !full || Math.max(...photoSize()) <= screenSide) return;
  timer = setTimeout(async () => {
    timer = null;
    if (!picture.isConnected) return;
    delete picture.dataset.full;
    if (!(await preload(full))) return;
    const layer = picture.lastElementChild.cloneNode();
    layer.setAttribute("href", full);
    picture.append(layer);
  }, PAUSE_MS);
}

stage.addEventListener("editor:view", () => {
  if (!view.fitted && Math.max(...photoSize()) * view.scale * devicePixelRatio > photo().screenSide) wantFullSize();
});
