// The queue of what is doubtful, and the list of corrections.

import { call, inTurn } from "./calls.js";
import { formatDuration } from "./charts.js";
import { button, capitalise, count, field, fill, make } from "./dom.js";
import { edit, refresh, session } from "./session.js";

// Loads when the panel is opened, and again after each change while it stays open.
function keepFresh(watch, panel, load) {
  const reload = inTurn(() => panel.isConnected && load());
  panel.addEventListener("open", reload);
  session.addEventListener("edits", reload, { signal: watch.signal });
}

export function makeQueue(watch) {
  const { source, player } = watch;
  const [present, list] = [make("div.stack", make("p.hint", "Looking for what is doubtful…")), make("ul.list")];
  const panel = make("div.stack", present, make("details", make("summary", "The whole queue"), list), (source.has_pictures || source.cameras.length > 0) && makeProposing(source));
  const keyOf = (doubt) => doubt && `${doubt.group_id} ${doubt.track} ${doubt.from_s}`;
  let [doubts, total, place] = [null, 0, 0];
  const describe = (doubt) => (doubt.track === undefined
    ? `A group of ${doubt.size}, for ${formatDuration(doubt.to_s - doubt.from_s)}`
    : `Track ${doubt.track - source.id_offset} as ${doubt.name}`);
  const look = async (doubt) => {
    player.pause();
    await player.seek(doubt.at);
    watch.chooseWhere((person) => (doubt.track === undefined ? person.group_id === doubt.group_id : person.id === doubt.track));
  };
  const confirm = (doubt) => (doubt.track === undefined
    ? watch.edit("confirm_group", { group_id: doubt.group_id })
    : watch.edit("name", { source: source.name, track: doubt.track, at: doubt.at, name: doubt.name, role: doubt.role }));
  const visit = (wanted) => {
    place = Math.max(0, wanted % (doubts.length || 1));
    show();
    return doubts.length && look(doubts[place]);
  };
  const show = () => {
    const doubt = doubts[place];
    fill(present, !doubt ? make("p.notice.good", "Nothing is left to review.") : [
      make("p", make("b", `${describe(doubt)}?`), " ", make("span.hint", `${Math.round(100 * doubt.confidence)}% sure · ${place + 1} of ${total.toLocaleString("en")}`)),
      make("div.row",
        button("Right", () => confirm(doubt), { className: "primary", name: "confirm" }),
        button("Skip", () => visit(place + 1), { name: "skip" }),
        button("Play it", () => player.seek(doubt.from_s).then(() => player.play())),
        doubt.other && [button("Their other track", () => look(doubt.other)), button("This one", () => look(doubt))]),
      make("p.hint", "If it is wrong, correct it below."),
    ]);
    fill(list, doubts.map((each, i) => make("li", { ariaCurrent: i === place || null },
      make("span.hint", `${Math.round(100 * each.confidence)}%`), make("span.grow", button(describe(each), () => visit(i), { className: "link" })),
      make("span.hint", watch.formatTime(each.from_s)))));
  };
  let isMine = true; // a change in another tab does not move this one
  watch.addEventListener("editing", () => (isMine = true));
  keepFresh(watch, panel, async () => {
    const before = keyOf(doubts?.[place]);
    ({ doubts, count: total } = await call("doubts", { source: source.name }));
    const kept = doubts.findIndex((doubt) => keyOf(doubt) === before);
    const goesOn = kept < 0 && isMine;
    isMine = false;
    if (goesOn) return visit(Math.min(place, doubts.length - 1));
    place = kept < 0 ? 0 : kept;
    show();
  });
  return panel;
}

function makeProposing(source) {
  const people = make("input", { type: "number", min: 1, placeholder: "unknown" });
  const returns = make("input", { type: "checkbox" });
  const onsubmit = async (event) => {
    event.preventDefault();
    await call("propose_names", { source: source.name, people: people.valueAsNumber || null, returns: returns.checked });
    await refresh();
  };
  return make("details", make("summary", "Propose who is who"), make("form.stack", { onsubmit },
    make("p.hint", "Reads the recording, gives one name to the tracks that look like one person, and adds them to the queue. Your own names stay."),
    field("How many people took part", people), make("label", returns, " People leave and come back"), make("div", make("button", "Propose names"))));
}

export function makeCorrections(watch) {
  const panel = make("div.stack");
  keepFresh(watch, panel, async () => {
    const lines = await call("corrections");
    const items = lines.slice(-500).reverse().map((line) => {
      const ids = line.tracks?.length ? line.tracks.join(", ") : line.group_id ?? "";
      const text = capitalise(`${line.action?.replace("_", " ") ?? "unreadable line"} ${ids}`);
      const time = line.from_s ?? line.to_s;
      return make("li", make("span.hint", line.number),
        make("span.grow", text, line.note && make("p.hint", line.note), line.refused && make("p.notice.bad", capitalise(line.refused))),
        time !== null && button(watch.formatTime(time), () => watch.player.seek(time), { className: "link" }),
        line.action && button("Remove", () => edit("remove_correction", { number: line.number }), { className: "link", ariaLabel: `Remove correction ${line.number}` }));
    });
    fill(panel, make("p.hint", `${count(lines.length, "correction")}, kept in the run's corrections.csv. Every question and export honours them.`), make("ul.list", items));
  });
  return panel;
}
