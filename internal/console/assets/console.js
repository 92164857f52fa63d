import { morph } from "./morph.js";

const main = document.querySelector("main");
const byID = (id) => document.getElementById(id);

// report shows one of the layout's two messages, or none.
function report(problem) {
  for (const id of ["offline", "signed-out"]) byID(id).hidden = id !== problem;
}

// A live page is sent again whenever it changes. A hidden tab lets go of its stream,
// since a browser opens only six connections to one address.
let stream, retry;
function follow() {
  stream?.close();
  clearTimeout(retry);
  if (document.hidden || !main.hasAttribute("data-live")) return;
  stream = new EventSource(location.href);
  stream.onmessage = ({ data }) => {
    morph(main, JSON.parse(data));
    filter();
    report();
  };
  stream.addEventListener("reload", () => location.reload());
  stream.onerror = async () => {
    stream.close();
    retry = setTimeout(follow, 2000);
    const answer = await fetch("/team", { method: "HEAD", redirect: "manual" }).catch(() => null);
    if (!answer?.ok) report(answer?.status === 401 || answer?.type === "opaqueredirect" ? "signed-out" : "offline");
  };
}
document.addEventListener("visibilitychange", follow);
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", () => {
  document.querySelector("[aria-busy]")?.removeAttribute("aria-busy");
  follow();
});

function filter() {
  if (!byID("filter")) return;
  const words = byID("filter").value.toLowerCase().split(/\s+/);
  const rows = [...main.querySelectorAll("[data-filtered]")];
  for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  byID("no-match").hidden = rows.some((row) => !row.hidden);
}

// The console keeps the editor's form and its manifest in step. An answer counts only
// if nothing has been typed since it was asked for.
let edits = 0, pause;
async function redraw(button) {
  const editor = byID("editor"), edit = edits;
  const body = new URLSearchParams(new FormData(editor, button));
  const answer = await fetch("/edit", { method: "POST", body }).catch(() => null);
  const html = await answer?.text();
  if (edit !== edits) return;
  if (!html?.includes('id="editor"')) return report(answer?.status === 401 ? "signed-out" : "offline");
  morph(main, html, true);
  report();
}

document.addEventListener("input", ({ target }) => {
  if (target.id === "filter") filter();
  if (!target.closest("#editor")) return;
  edits++;
  byID("editor").dataset.checking = "";
  clearTimeout(pause);
  pause = setTimeout(redraw, 250);
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form === byID("editor")) {
    edits++;
    clearTimeout(pause);
    if (submitter?.getAttribute("formaction") === "/edit") {
      event.preventDefault();
      form.dataset.checking = "";
      return redraw(submitter);
    }
  }
  if (submitter?.hasAttribute("aria-busy")) return event.preventDefault();
  submitter?.setAttribute("aria-busy", "true");
  // A download leaves the page where it is.
  if (form.hasAttribute("data-download")) setTimeout(() => submitter?.removeAttribute("aria-busy"), 2000);
});

document.addEventListener("click", async ({ target }) => {
  const copy = target.closest("[data-copy]");
  if (copy) {
    await navigator.clipboard.writeText(byID(copy.dataset.copy).value);
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy for Git"), 1500);
  }
  if (target.closest("#theme")) {
    const root = document.documentElement;
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && byID("filter") && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    byID("filter").focus();
  }
});
