// The welcome page: adding the chosen folder, and sending dropped photos one to a request.

import { post } from "./saving.js";
import { urlFor } from "./urls.js";

const AT_ONCE = 3;
const status = document.getElementById("upload-status");
const [bar, line, failures, onward] = ["progress", "p", "ul", "a"].map((tag) => status.querySelector(tag));
let sent = 0;
let total = 0;
let working = Promise.resolve();

document.addEventListener("click", (event) => {
  if (!event.target.closest("#add-folder")) return;
  const field = document.getElementById("picker-path");
  post(urlFor("folders.add"), field.value === field.defaultValue ? { token: field.dataset.token } : { path: field.value });
});

async function send(file) {
  const query = new URLSearchParams({ name: file.name, modified: file.lastModified / 1000 });
  const options = { method: "POST", body: file, headers: { "HX-Request": "true" } };
  const response = await fetch(`${urlFor("folders.upload")}?${query}`, options).catch(() => null);
  if (!response?.ok) {
    const reason = response ? await response.text() : "It could not be sent.";
    failures.append(Object.assign(document.createElement("li"), { textContent: `${file.name}: ${reason}` }));
  }
  bar.value = ++sent / total;
  line.textContent = `${sent - failures.children.length} of ${total} copied`;
}

function upload(files) {
  const waiting = files.filter((file) => !file.name.startsWith("."));
  total += waiting.length;
  status.hidden = !total;
  working = working.then(async () => {
    const sendAll = async () => {
      while (waiting.length) await send(waiting.shift());
    };
    await Promise.all(Array.from({ length: AT_ONCE }, sendAll));
    onward.hidden = sent === failures.children.length;
    if (total && sent === total && !failures.children.length) location.assign(onward.href);
  });
}

async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const children = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!children.length) return files;
    for (const child of children) if (!child.name.startsWith(".")) files.push(...(await filesIn(child)));
  }
}

const zone = document.getElementById("drop");
document.getElementById("upload").addEventListener("change", (event) => upload([...event.target.files]));
addEventListener("beforeunload", (event) => sent < total && event.preventDefault());
addEventListener("dragleave", () => zone.classList.remove("over"));
addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
addEventListener("drop", async (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const found = dropped.map((item) => (item.webkitGetAsEntry() ? filesIn(item.webkitGetAsEntry()) : [item.getAsFile()]));
  upload((await Promise.all(found)).flat());
});
