// A button with data-copy puts the text of the field with that id on the clipboard, and one with data-print prints.

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
  const button = target.closest("[data-copy]");
  if (!button) return;
  document.getElementById(button.dataset.copy).select();
  // Unlike navigator.clipboard, this works over plain HTTP too, as on a home network.
  if (document.execCommand("copy")) button.lastChild.textContent = "Copied";
});
