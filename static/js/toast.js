// One message at a time.

const element = document.getElementById("toast");
const messages = document.getElementById("messages");
let timer;

/** A modal dialog covers and disables the rest of the page, so messages move into it for as long as it is open. */
export function raiseMessages() {
  const top = document.querySelector("dialog:modal") ?? document.body;
  if (messages.parentNode !== top) top.append(messages);
}
document.addEventListener("close", raiseMessages, { capture: true });
document.addEventListener("album:refreshed", raiseMessages);
// A complaint about what was typed in a dialog ends with that dialog.
document.addEventListener("cancel", () => element.matches(".error") && hideToast(), { capture: true });

export function toast(text, { error = false, action = null } = {}) {
  element.classList.toggle("error", error);
  element.querySelector("span").textContent = text;
  const button = element.querySelector("button");
  button.hidden = !action;
  button.textContent = action?.label ?? "";
  button.onclick = action?.run ?? null;
  raiseMessages();
  element.hidden = false;
  clearTimeout(timer);
  timer = setTimeout(hideToast, error ? 10000 : 6000);
}

export function hideToast() {
  element.hidden = true;
}

// Before the button's own handler, which may show the next message.
element.addEventListener("click", hideToast, { capture: true });
