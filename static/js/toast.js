// One message at a time at the foot of the page.

let timer;

export function toast(text, { error = false, action = null } = {}) {
  const element = document.getElementById("toast");
  element.classList.toggle("error", error);
  element.querySelector("span").textContent = text;
  const button = element.querySelector("button");
  button.hidden = !action;
  button.textContent = action?.label ?? "";
  button.onclick = action?.run ?? null;
  element.hidden = false;
  clearTimeout(timer);
  timer = setTimeout(() => (element.hidden = true), error ? 10000 : 6000);
}
