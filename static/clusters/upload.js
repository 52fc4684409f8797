// Gather dropped and chosen files into one list, and show how much of them has been sent.

import { dropped, packed } from "./folders.js";

const form = document.getElementById("upload");
const zone = form.querySelector(".dropzone");
const [picker, folderPicker] = form.querySelectorAll("[type=file]");
const [list, bar, problem, button] = ["#chosen", "progress", "#problem", "#send"].map((part) => form.querySelector(part));
const size = new Intl.NumberFormat("en", { notation: "compact", style: "unit", unit: "byte", unitDisplay: "narrow" });
let files = [];

function choose(next) {
  files = next;
  list.replaceChildren(...files.map(row));
  complain("");
}

function add(more) {
  const same = (a, b) => a.name === b.name && a.size === b.size && a.lastModified === b.lastModified;
  choose([...files, ...[...more].filter((file) => !files.some((other) => same(file, other)))]);
}

function row(file) {
  const item = form.querySelector("template").content.firstElementChild.cloneNode(true);
  item.querySelector(".mono").textContent = file.name;
  item.querySelector(".muted").textContent = size.format(file.size).replace("BB", "GB");
  item.querySelector("button").addEventListener("click", () => choose(files.filter((other) => other !== file)));
  return item;
}

function complain(text) {
  problem.textContent = text;
  problem.hidden = !text;
  bar.hidden = true;
  button.disabled = false;
}

function reasonOf(request) {
  if (request.getResponseHeader("Content-Type")?.includes("json")) return JSON.parse(request.response).detail;
  return `The server answered ${request.status}. Reload the page and try again.`;
}

function send() {
  const data = new FormData(form);
  data.delete("files");
  for (const file of files) data.append("files", file);
  const request = new XMLHttpRequest();
  request.open("POST", form.action);
  request.setRequestHeader("Accept", "application/json");
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.onerror = () => complain("The upload was cut off. Your files are still listed: try again.");
  request.onload = () => (request.status === 200 ? location.assign(request.responseURL) : complain(reasonOf(request)));
  complain("");
  [bar.hidden, button.disabled] = [false, true];
  request.send(data);
}

picker.addEventListener("change", () => {
  add(picker.files);
  picker.value = "";
});

folderPicker.addEventListener("change", () => {
  const inside = [...folderPicker.files].map((file) => [file.webkitRelativePath, file]);
  if (inside.length) add([packed(inside[0][0].split("/")[0], inside)]);
  folderPicker.value = "";
});

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
document.addEventListener("dragleave", () => zone.classList.remove("over"));
document.addEventListener("drop", (event) => {
  zone.classList.remove("over");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  dropped(event.dataTransfer).then(add, (error) => complain(`That could not be read: ${error.message}`));
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const total = files.reduce((sum, file) => sum + file.size, 0);
  if (total > form.dataset.maxBytes) complain(form.dataset.tooLarge);
  else send();
});
