// The buttons and lists that set an attribute on faces (see templates/datasets/_macros.html).

/**
 * Call `assign(choose)` when one is used. `choose(holds)` gives the "name=value" to send, and its `holds("name=value")`
 * must say whether that is already true of all the faces: then a button takes the value away again.
 */
export function onAttribute(assign) {
  // The face under the keyboard's cursor keeps it.
  document.addEventListener("mousedown", (event) => event.target.closest?.("[data-attribute] button") && event.preventDefault());
  document.addEventListener("click", ({ target }) => {
    const button = target.closest?.("[data-attribute] button");
    if (!button) return;
    assign((holds) => (holds(button.dataset.on) ? button.dataset.off : button.dataset.on));
  });
  document.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-attribute] select")) return;
    const { value } = target;
    if (target.options[0].hidden) target.value = "";
    target.blur();
    assign(() => value);
  });
}
