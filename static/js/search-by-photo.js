// Searching by a photo that is dropped on the search box, pasted into it, or chosen with its button.

import { goTo } from "./page.js";
import { toast } from "./toast.js";
import { urlFor } from "./urls.js";

const form = document.querySelector("form[role=search]");
const chooser = form.querySelector("input[type=file]");

async function searchBy(file) {
  toast("Looking for faces…");
  const options = { method: "POST", body: file, headers: { "HX-Request": "true" } };
  const response = await fetch(urlFor("search.take_photo"), options).catch(() => null);
  if (response?.ok) goTo(response.headers.get("X-Go"));
  else toast(response ? await response.text() : "The photo could not be sent.", { error: true });
}

/** Listen for events that carry a file. They stop here, because the Add page would put the file into the library. */
function onFile(type, handle) {
  form.addEventListener(type, (event) => {
    const carried = event.dataTransfer ?? event.clipboardData;
    // Text that was copied from an office program comes with a picture of itself.
    if (!carried.types.includes("Files") || (type === "paste" && carried.types.includes("text/rtf"))) return;
    event.preventDefault();
    event.stopPropagation();
    form.classList.toggle("over", type === "dragover");
    handle?.(carried.files[0]);
  });
}

onFile("dragover");
onFile("dragleave");
onFile("drop", searchBy);
onFile("paste", searchBy);
form.querySelector("button").addEventListener("click", () => chooser.click());
chooser.addEventListener("change", () => searchBy(chooser.files[0]).then(() => (chooser.value = "")));
