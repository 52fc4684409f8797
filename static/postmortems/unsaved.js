// Ask before leaving the editor with text that has not been saved.

const editor = document.getElementById("editor");
let unsaved = Boolean(document.querySelector("[role=alert].bad:not([hidden])"));

editor.addEventListener("input", () => (unsaved = true));
editor.addEventListener("submit", () => (unsaved = false));
window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
