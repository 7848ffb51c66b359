// Whether the photo is being looked at, or marked.

import { takeBack } from "./edits.js";
import { showLoupe } from "./lenses.js";

const viewer = document.getElementById("viewer");

export const mayEdit = "mayEdit" in viewer.dataset;
export const editing = () => viewer.classList.contains("editing");

export function setEditing(on) {
  viewer.classList.toggle("editing", on && mayEdit);
  takeBack();
  showLoupe(null);
}

/** A photo's address in the present mode. */
export function inThisMode(address) {
  const url = new URL(address, location);
  if (editing()) url.searchParams.set("edit", 1);
  else url.searchParams.delete("edit");
  return url.href;
}
