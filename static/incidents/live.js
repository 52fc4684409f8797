// Keeps the commander's page current. The lower part is replaced only when it has changed, so that
// whatever the reader has opened stays open.

const EVERY = 15_000;

async function refresh() {
  if (document.hidden) return;
  const offline = document.getElementById("offline");
  try {
    const response = await fetch(location.href);
    if (response.status === 404 || response.redirected) return location.reload();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const id of ["now", "depth"]) {
      const [old, fresh] = [document, page].map((each) => each.getElementById(id));
      const changed = id === "now" ? old.textContent !== fresh.textContent : old.dataset.edition !== fresh.dataset.edition;
      if (changed) old.replaceWith(fresh);
    }
    offline.hidden = true;
  } catch {
    offline.hidden = false;
  }
}

setInterval(refresh, EVERY);
document.addEventListener("visibilitychange", refresh);
