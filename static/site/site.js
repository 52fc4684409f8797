// Behaviours that any page can ask for with a data attribute.

function flash(button, words) {
  button.dataset.label ??= button.textContent;
  button.textContent = words;
  setTimeout(() => (button.textContent = button.dataset.label), 1800);
}

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  const button = target.closest("[data-copy]");
  if (!button) return;
  try {
    await navigator.clipboard.writeText(button.dataset.copy || button.previousElementSibling.textContent);
    flash(button, "Copied");
  } catch {
    flash(button, "Not allowed to copy");
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit]")) target.form.requestSubmit();
});

// Captured, so that a refusal also stops htmx.
document.addEventListener(
  "submit",
  (event) => {
    const question = event.target.dataset.confirm;
    if (!question || confirm(question)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (document.body.dataset.csrf) detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
});

for (const [name, hidden] of [["sendError", false], ["responseError", false], ["afterSwap", true]]) {
  document.addEventListener(`htmx:${name}`, () => (document.getElementById("offline").hidden = hidden));
}
