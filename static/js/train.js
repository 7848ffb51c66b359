// Runs a training in one request, and shows what the server reports of it. Dropping the request cancels it.

import { refresh } from "./page.js";
import { runScan } from "./scan.js";
import { toast } from "./toast.js";

const element = (id) => document.getElementById(id);
let running = null;

async function* reports(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

/** Resolves to the last report: `done` or `error`. */
async function train(url, body, signal) {
  const response = await fetch(url, { method: "POST", body, signal, headers: { "HX-Request": "true" } });
  if (!response.ok) return { error: await response.text() };
  for await (const report of reports(response)) {
    if (!report.progress) return report;
    element("progress").innerHTML = report.progress;
  }
  throw new Error("The answer was cut short.");
}

function showRunning(form, controller) {
  running = controller;
  form.querySelector("fieldset").disabled = Boolean(running);
  element("running").hidden = !running;
  element("progress").textContent = "Starting…";
  (running ? element("cancel") : form.querySelector("button.primary")).focus();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id !== "training") return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form));
  element("refusal").hidden = true;
  showRunning(form, new AbortController());
  const { signal } = running;
  const end = await train(form.action, body, signal).catch(() => ({ error: "Training stopped: the server failed, or cannot be reached." }));
  showRunning(form, null);
  if (signal.aborted) return toast("Training cancelled.");
  if (end.error) {
    element("refusal").hidden = false;
    element("refusal").querySelector("p").textContent = end.error;
    return;
  }
  history.replaceState(history.state, "", end.address);
  await refresh();
  toast(end.done);
  runScan();
});

document.addEventListener("click", (event) => event.target.id === "cancel" && running?.abort());
document.addEventListener("album:refresh", (event) => running && event.preventDefault());
addEventListener("beforeunload", (event) => running && event.preventDefault());
