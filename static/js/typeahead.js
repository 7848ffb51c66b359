// Keys typed while a page is being replaced wait for the new one, and then act on it in order.

const held = [];
let holds = 0;

/** Keys wait until `work` is done. */
export async function holdKeys(work) {
  holds++;
  try {
    return await work;
  } finally {
    holds--;
    while (!holds && held.length) replay(held.shift());
  }
}

/** Resolves once what is in the document has been on the screen. */
export const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

const isText = (element) => element.matches("input:not([type=checkbox])");

function replay(original) {
  const target = document.activeElement;
  const unhandled = target.dispatchEvent(new KeyboardEvent("keydown", original));
  // The browser gives a replayed key none of its default actions.
  if (unhandled && original.key === "Enter" && target.matches("button, a")) return target.click();
  if (!unhandled || !isText(target) || original.key.length > 1) return;
  target.setRangeText(original.key, target.selectionStart, target.selectionEnd, "end");
  target.dispatchEvent(new Event("input", { bubbles: true }));
}

function canWait({ key, ctrlKey, metaKey, target }) {
  const forTheBrowser = key === "Tab" || /^F\d/.test(key) || ((ctrlKey || metaKey) && !/^[azy]$/i.test(key));
  return !forTheBrowser && !target.closest("header, #messages") && document.getElementById("unsaved").hidden;
}

addEventListener(
  "keydown",
  (event) => {
    if (!holds || !canWait(event)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (!event.repeat) held.push(event); // a key that is held down must not run on after it is let go
  },
  { capture: true },
);

// Keys from before a failed save would act on pages that appear much later.
document.addEventListener("click", ({ target }) => target.closest?.("[data-retry]") && held.splice(0));
