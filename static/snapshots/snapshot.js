// The snapshot slider, copying the wells as a picture, and the fields of the what-if form.

function stepOf(slider) {
  return slider.list.options[slider.value].dataset;
}

document.addEventListener("input", ({ target }) => {
  if (target.id !== "step") return;
  document.getElementById("step-name").textContent = stepOf(target).name;
  target.setAttribute("aria-valuetext", stepOf(target).name);
});

document.addEventListener("change", ({ target }) => {
  if (target.id !== "step") return;
  const { url } = stepOf(target);
  htmx.ajax("GET", url, { source: target, target: "#main", select: "#main", swap: "outerHTML show:none", push: url });
});

async function asPng(url) {
  const image = new Image();
  image.src = url;
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * 2, image.height * 2);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-picture]");
  if (!button) return;
  try {
    await navigator.clipboard.write([new ClipboardItem({ "image/png": asPng(button.dataset.picture) })]);
    flash(button, "Copied");
  } catch {
    flash(button, "Not allowed to copy");
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.id !== "kind") return;
  for (const fields of target.form.querySelectorAll("[data-kind]")) {
    fields.hidden = fields.disabled = fields.dataset.kind !== target.value;
  }
});

// Another snapshot or problem has another height above the wells. Their controls stay under the pointer.
const controlsTop = () => document.querySelector(".controls")?.getBoundingClientRect().top ?? 0;
let topBeforeSwap = 0;
document.addEventListener("htmx:beforeSwap", () => (topBeforeSwap = controlsTop()));
document.addEventListener("htmx:afterSwap", () => scrollBy(0, controlsTop() - topBeforeSwap));
