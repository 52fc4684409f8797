// Typed text outlives an expired sign-in. It is kept in this tab only, and only until another page of the
// app opens.

(() => {
  const KEY = "draft";
  const user = document.body.dataset.user;
  const forms = [...document.querySelectorAll("main form[method=post]")];
  const kept = JSON.parse(sessionStorage.getItem(KEY) ?? "null");
  const isKept = (field) => field.name && field.name !== "csrfmiddlewaretoken" && !["password", "file", "submit"].includes(field.type);
  const isTick = (field) => ["checkbox", "radio"].includes(field.type);

  // Sign-in pages and refusals stand between the form and its author's return.
  if (!user || document.querySelector("[data-interruption]")) {
    if (kept) sessionStorage.setItem(KEY, JSON.stringify({ ...kept, interrupted: true }));
    return;
  }

  function keep(form) {
    const values = [...form.elements].filter(isKept).map((field) => [field.name, isTick(field) ? field.checked : field.value]);
    sessionStorage.setItem(KEY, JSON.stringify({ user, path: location.pathname, form: forms.indexOf(form), values }));
  }

  sessionStorage.removeItem(KEY);
  const form = kept?.interrupted && kept.user === user && kept.path === location.pathname && forms[kept.form];
  const fields = form ? [...form.elements].filter(isKept) : [];
  if (form && fields.map((field) => field.name).join() === kept.values.map(([name]) => name).join()) {
    fields.forEach((field, index) => (field[isTick(field) ? "checked" : "value"] = kept.values[index][1]));
    const notice = Object.assign(document.createElement("p"), { className: "notice warn", role: "status" });
    notice.textContent = "What you typed is back. It is not saved yet.";
    form.before(notice);
    keep(form);
  }
  for (const each of forms) each.addEventListener("input", () => keep(each));
})();
