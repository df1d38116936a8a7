// The keys of the Watch page.

import { button, isForControl, make } from "./dom.js";

const KEYS = [
  ["Space, K", "Play or pause"],
  ["← →", "Five seconds; with Shift, a minute"],
  ["J L", "Ten seconds"],
  [", .", "One frame"],
  ["< >", "Slower, faster"],
  ["Home, End", "The start, the end"],
  ["[ ]", "The episode before, the next"],
  ["− +", "Zoom the timeline"],
  ["M", "Hide or show the marks on the picture"],
  ["P", "Choose the next person; with Shift, as well"],
  ["N", "Name the chosen person"],
  ["I O", "Mark the start and the end of a range"],
  ["Esc", "Clear the choice and the range"],
  ["Y, S", "In Review: it is right; skip"],
  ["Ctrl+Z", "Undo; with Shift, redo"],
];

export function makeHelp() {
  const rows = KEYS.map(([keys, what]) => make("tr", make("td", make("kbd", keys)), make("td", what)));
  const dialog = make("dialog", { ariaLabel: "Keys" }, make("div.stack", make("h2", "Keys"), make("table", make("tbody", rows)), button("Close", () => dialog.close())));
  return dialog;
}

export function listenForKeys(watch) {
  const { player, lanes, speeds, signal } = watch;
  const jump = (seconds) => {
    // Ahead lies at least the next frame, which may be beyond an outage.
    const next = seconds > 0 ? player.moment?.next_s ?? 0 : -Infinity;
    return player.seek(Math.max(Math.min(player.time + seconds, watch.overview.end), next, watch.overview.start));
  };
  const changeSpeed = (by) => {
    speeds.selectedIndex = Math.min(Math.max(speeds.selectedIndex + by, 0), speeds.length - 1);
    speeds.onchange();
  };
  const visitEpisode = (direction) => lanes.findEpisode(direction) !== undefined && player.seek(lanes.findEpisode(direction));
  const chooseNext = (event) => {
    const { people } = player.moment;
    const last = people.findIndex((person) => person.id === [...watch.chosen.keys()].at(-1));
    watch.chooseWhere((person) => person === people[(last + 1) % people.length], event.shiftKey);
  };
  const actions = {
    " ": () => watch.togglePlaying(), k: () => watch.togglePlaying(),
    arrowleft: (event) => jump(event.shiftKey ? -60 : -5), arrowright: (event) => jump(event.shiftKey ? 60 : 5),
    j: () => jump(-10), l: () => jump(10),
    ",": () => player.step(-1), ".": () => player.step(1),
    "<": () => changeSpeed(-1), ">": () => changeSpeed(1),
    home: () => player.seek(0), end: () => player.seek(watch.overview.end),
    "[": () => visitEpisode(-1), "]": () => visitEpisode(1),
    "-": () => lanes.zoom(3), "+": () => lanes.zoom(1 / 3), "=": () => lanes.zoom(1 / 3),
    m: () => watch.marks.click(), p: chooseNext, n: () => document.querySelector("[name=name]")?.select(),
    i: () => watch.mark("from"), o: () => watch.mark("to"),
    escape: () => [watch.chooseWhere(() => false), watch.mark()],
    y: () => document.querySelector("[name=confirm]")?.click(), s: () => document.querySelector("[name=skip]")?.click(),
    "?": () => watch.help.showModal(),
  };
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && event.target.matches("input")) return event.target.blur();
    const action = actions[event.key.toLowerCase()];
    // Some keyboards make brackets with AltGr, which Windows reports as Ctrl and Alt.
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (!action || isShortcut || isForControl(event) || !player.moment) return;
    event.preventDefault();
    action(event);
  }, { signal });
}
