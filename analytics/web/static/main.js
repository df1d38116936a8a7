// The frame round the pages. A page is a function of its element and a signal that it was left.

import { showCalibration } from "./calibration.js";
import { Problem } from "./calls.js";
import { showCheck } from "./check.js";
import { capitalise, fill, isForControl, make, say } from "./dom.js";
import { showQuestions } from "./questions.js";
import { edit, findSource, readAddress, refresh, session, toAddress } from "./session.js";
import { showWall } from "./wall.js";
import { showWatch } from "./watch.js";

const PAGES = { watch: showWatch, questions: showQuestions, calibrate: showCalibration, check: showCheck, wall: showWall };
const POLL_MS = 1500;
const byId = (id) => document.getElementById(id);
const lastVisits = new Map(); // each page's address, to come back to
let [visit, shownRun, toldTask] = [null, null, null];

async function showPage() {
  visit?.abort();
  visit = new AbortController();
  const root = make("div");
  fill(document.querySelector("main"), root);
  showState();
  if (!findSource()) return fill(root, make("p.empty", "This run has no source yet. It shows here as soon as it has one."));
  try {
    await (Object.hasOwn(PAGES, readAddress().page) ? PAGES[readAddress().page] : showWatch)(root, visit.signal);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    fill(root, make("p.notice.narrow", capitalise(error.message)));
  }
}

function showState() {
  const { run, sources, undo, redo, task } = session.state;
  document.title = `${run} · fformation`;
  byId("run").textContent = run;
  for (const [id, label] of [["undo", undo], ["redo", redo]]) Object.assign(byId(id), { disabled: !label, title: label ?? "" });
  if (byId("source").length !== sources.length) fill(byId("source"), sources.map(({ name }) => new Option(name, name)));
  Object.assign(byId("source"), { hidden: sources.length < 2, value: findSource()?.name });
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === `#${readAddress().page}` ? "page" : null;
  }
  showBanner(task && task.outcome === null && `${task.label}: ${Math.round(100 * task.share)}%`);
  toldTask ??= task?.outcome ? task.number : 0;
  if (task?.outcome && toldTask !== task.number) {
    toldTask = task.number;
    say(task.outcome, task.has_failed);
  }
}

function showBanner(text) {
  Object.assign(byId("banner"), { hidden: !text, textContent: text || "" });
}

async function poll() {
  try {
    if (!document.hidden || !session.state) await refresh();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    showBanner(capitalise(error.message));
  }
  setTimeout(poll, session.state?.task?.outcome === null ? POLL_MS / 3 : POLL_MS);
}

session.addEventListener("state", () => {
  const { rows_version: version, sources } = session.state;
  const opened = `${version.split("-")[0]} ${sources.length > 0}`;
  if (opened === shownRun) return showState();
  shownRun = opened;
  showPage();
});
addEventListener("hashchange", () => session.state && showPage());
document.querySelector("header nav").onclick = (event) => {
  if (!event.target.hash || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const [{ page, values }, wanted] = [readAddress(), event.target.hash.slice(1)];
  lastVisits.set(`${page} ${values.source}`, values);
  location.hash = toAddress(wanted, lastVisits.get(`${wanted} ${values.source}`));
};
byId("source").onchange = () => (location.hash = toAddress(readAddress().page, { source: byId("source").value }));
byId("undo").onclick = () => edit("undo", {}, "Undone");
byId("redo").onclick = () => edit("redo", {}, "Redone");
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || isForControl(event) || readAddress().page === "calibrate") return;
  event.preventDefault();
  byId(key === "y" || event.shiftKey ? "redo" : "undo").click();
});
poll();
