// Who is in view, and the names and corrections that fit those who are chosen.

import { button, field, fill, make } from "./dom.js";
import { colourOf } from "./scene.js";

export function makeInspector(watch) {
  const [chips, actions, naming] = [make("div.row"), make("div.stack"), makeNaming(watch)];
  let shown = null;
  const show = () => {
    const people = watch.player.moment?.people ?? [];
    // Buttons stay while it plays, unless they would differ.
    const now = JSON.stringify([people.map((p) => [p.id, p.label, p.role, p.group_id]), [...watch.chosen.keys()], watch.range]);
    if (now === shown) return;
    shown = now;
    fill(chips, listChips(watch, people));
    naming.show();
    fill(actions, listActions(watch, people));
  };
  watch.player.addEventListener("moment", show);
  watch.addEventListener("choice", show);
  return make("div.stack", chips, naming.form, actions);
}

function listChips(watch, people) {
  const away = [...watch.chosen.values()].filter(({ id }) => !people.some((person) => person.id === id));
  const groups = Map.groupBy(people, (person) => person.group_id);
  const chip = (person) => button(person.label, () => watch.toggle(person, true), { ariaPressed: watch.chosen.has(person.id) });
  const lists = [...groups].sort(([a], [b]) => (a ?? Infinity) - (b ?? Infinity)).map(([id, members]) => {
    const list = make("div.row.chips", { role: "group", ariaLabel: id === null ? "Alone" : "Together" },
      id === null && make("span.hint", "Alone:"), members.map(chip));
    if (id !== null) list.style.borderColor = colourOf(members[0], people);
    return list;
  });
  const others = away.length > 0 && make("div.row.chips", make("span.hint", "Out of view:"), away.map(chip));
  return [lists, others, !people.length && make("p.hint", "Nobody is in view.")];
}

function makeNaming(watch) {
  const [name, role] = ["name", "role"].map((own) => make("input", { type: "text", name: own, maxLength: 200, autocomplete: "off" }));
  const [fromHere, everywhere] = [0, 1].map(() => make("input", { type: "checkbox" }));
  const everywhereLabel = make("label", everywhere, " Wherever this name is");
  let [person, filled] = [null, null];
  const form = make("form.stack", { hidden: true }, make("div.row", make("div.grow", field("Name", name)), make("div.grow", field("Role", role))),
    make("div.row", make("button.primary", "Save name"), make("label", fromHere, " From here on"), everywhereLabel));
  form.onsubmit = async (event) => {
    event.preventDefault();
    const values = { name: name.value, role: role.value, from_here: fromHere.checked, instead_of: everywhere.checked ? person.name : "" };
    await watch.edit("name", { source: watch.source.name, track: person.id, at: watch.player.time, ...values });
    if (form.contains(document.activeElement)) document.activeElement.blur(); // so that the keys play again
  };
  const show = () => {
    person = watch.chosen.size === 1 ? [...watch.chosen.values()][0] : null;
    form.hidden = !person;
    const now = JSON.stringify([person?.id, person?.name, person?.role]);
    if (now === filled) return; // what is half typed stays
    filled = now;
    [name.value, role.value, fromHere.checked, everywhere.checked] = [person?.name ?? "", person?.role ?? "", false, false];
    everywhereLabel.hidden = !person?.name;
  };
  return { form, show };
}

function listActions(watch, people) {
  const { player, range, chosen } = watch;
  const [tracks, inView] = [[...chosen.keys()], people.filter((person) => chosen.has(person.id))];
  const groups = [...new Set(inView.map((person) => person.group_id))].filter((id) => id !== null);
  const group = groups.length === 1 ? groups[0] : null;
  const isMarked = range.from !== null || range.to !== null;
  const marked = () => ({ from_s: range.from, to_s: range.to });
  const fromHere = () => (isMarked ? marked() : { from_s: player.time });
  const act = (text, action, values, title, isPossible = true) => button(text, async () => {
    player.pause();
    await watch.edit("correct", { source: watch.source.name, action, near: watch.lanes.near, ...values() });
    if (["join_tracks", "drop_track", "split_track"].includes(action)) watch.chooseWhere(() => false); // those ids are no more
    if (isMarked) watch.mark();
  }, { title, disabled: !isPossible });
  const ofGroup = (values) => () => ({ group: [group, player.time], ...values() });
  const section = (title, ...buttons) => buttons.some(Boolean) && make("div.stack", make("h3", title), make("div.row", buttons));
  const [members, others] = [true, false].map((isIn) => inView.filter((p) => (p.group_id === group) === isIn).map((p) => p.id));
  const isPart = members.length < people.filter((person) => person.group_id === group).length;
  const during = isMarked ? "in the range" : "from here";
  const tell = (time, open) => (time === null ? open : watch.formatTime(time));
  return [
    !tracks.length && make("p.hint", "Point at someone to name or correct them. Shift adds another, also at another time."),
    tracks.length > 0 && section(tracks.length > 1 ? "These tracks" : "This track",
      tracks.length === 1 && act("Someone else from here", "split_track", () => ({ tracks, from_s: player.time }), "The track passed to another person"),
      tracks.length > 1 && act("Are one person", "join_tracks", () => ({ tracks }), "They are never in view together"),
      tracks.length === 2 && act(`Swapped ${during}`, "swap_tracks", () => ({ tracks, ...fromHere(), from_s: fromHere().from_s ?? 0 }), "The two ids changed bodies"),
      tracks.length > 1 && act("Are a group in the range", "add_episode", () => ({ tracks, ...marked() }), "Mark its start and end first", range.from !== null && range.to !== null),
      act(isMarked ? "Nobody in the range" : "Not a person", "drop_track", () => ({ tracks, ...marked() }), "A reflection, a poster or a double")),
    group !== null && section("Their group",
      act(isMarked ? "No group in the range" : "Not a group", "remove_episode", ofGroup(marked), "Removes the episode"),
      act("Starts here", "trim_episode", ofGroup(() => ({ from_s: player.time })), "Removes what came before"),
      act("Ends here", "trim_episode", ofGroup(() => ({ to_s: player.time })), "Removes what comes after"),
      act("Split here", "split_episode", ofGroup(() => ({ from_s: player.time })), "It was two episodes"),
      others.length > 0 && act(`Add ${inView.filter((p) => others.includes(p.id)).map((p) => p.label).join(", ")} ${during}`, "add_member", ofGroup(() => ({ tracks: others, ...fromHere() })), "Until the episode ends"),
      !others.length && isPart && act(`Not in it ${during}`, "remove_member", ofGroup(() => ({ tracks: members, ...fromHere() })), "Until the episode ends"),
      !others.length && isPart && !isMarked && act("Never in it", "remove_member", ofGroup(() => ({ tracks: members })), "For the whole episode")),
    section(isMarked ? `Range: ${tell(range.from, "the start")} to ${tell(range.to, "the end")}` : "Range",
      button("Mark start", () => watch.mark("from")), button("Mark end", () => watch.mark("to")),
      isMarked && button("Clear", () => watch.mark()),
      isMarked && act("Leave this time out", "drop_time", marked, "It counts as not observed")),
  ];
}
