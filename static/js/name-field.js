// The `name_field` macro: a name picked from the list posts the person that it stands for, a typed one only itself.

function choose(form, { person = "", namesake = "" } = {}) {
  form.querySelector("input[name=person]").value = person;
  form.querySelector("input[name=namesake]").value = namesake;
}

const naming = (form) => form?.querySelector("input[name=namesake]");

document.addEventListener("album:pick", ({ target, detail }) => naming(target.form) && choose(target.form, detail.dataset));
document.addEventListener("submit", ({ target }) => naming(target) && setTimeout(() => choose(target)));
document.addEventListener("input", ({ target }) => {
  if (target.name === "name") target.form?.querySelector("[data-reply]")?.replaceChildren();
});
