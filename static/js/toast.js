// One message at a time.

const element = document.getElementById("toast");
let timer;

export function toast(text, { error = false, action = null } = {}) {
  element.classList.toggle("error", error);
  element.querySelector("span").textContent = text;
  const button = element.querySelector("button");
  button.hidden = !action;
  button.textContent = action?.label ?? "";
  button.onclick = action?.run ?? null;
  element.hidden = false;
  clearTimeout(timer);
  timer = setTimeout(hideToast, error ? 10000 : 6000);
}

export function hideToast() {
  element.hidden = true;
}

// Before the button's own handler, which may show the next message.
element.addEventListener("click", hideToast, { capture: true });
