// The date dialog closes once its answer is saved, and stays open to be corrected if that is refused.

import { dropDrafts } from "./drafts.js";

document.addEventListener("album:answered", ({ detail: response }) => {
  const form = document.getElementById("date-form");
  if (!form || !response.ok || new URL(response.url).pathname !== form.getAttribute("hx-post")) return;
  form.reset();
  form.closest("dialog").close();
  dropDrafts(form.closest("dialog"));
});
