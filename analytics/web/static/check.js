// The blind check: stills without our answer, the user's groups, and at the end the scores.

import { call, Problem } from "./calls.js";
import { COMMUNITY_COLOURS, draw } from "./charts.js";
import { button, field, fill, make } from "./dom.js";
import { findSource } from "./session.js";

const MEASURES = {
  kappa: "Cohen's kappa, for whether two are together", precision_pairs: "Pairs found that you marked too", recall_pairs: "Pairs that you marked, found",
  f1_pairs: "F1 of pairs", f1_two_thirds: "F1 of groups, two thirds matched", f1_exact: "F1 of groups, matched exactly",
  pair_minutes_ratio: "Time in pairs, ours over yours", in_group_minutes_ratio: "Time in groups, ours over yours",
  alone_minutes_ratio: "Time alone, ours over yours", group_minutes_ratio: "Group time, ours over yours",
};
const isOpen = (moment) => moment.groups === null && !moment.skipped;

export async function showCheck(root) {
  const source = findSource();
  if (!source.has_pictures && !source.cameras.length) throw new Problem("A blind check shows the recording, and this source was not one.");
  const check = await call("check", { source: source.name });
  return check ? carryOn(root, source, check) : fill(root, makeStart(root, source, "Start the check"));
}

function makeStart(root, source, text) {
  const moments = make("input", { type: "number", min: 10, max: 1000, value: 50, required: true });
  const onsubmit = async (event) => {
    event.preventDefault();
    await carryOn(root, source, await call("draw_check", { source: source.name, moments: moments.valueAsNumber }));
  };
  return make("form.card.stack.narrow", { onsubmit }, make("h2", "How far can you trust the groups here?"),
    make("p", "You see stills drawn at random, with a letter on each person and nothing of our answer, and say who is together. The result is the agreement between you and the run, with its interval, as a paper would quote it."),
    make("p.hint", "Fifty stills take about a quarter of an hour. Each answer is saved at once, so you can stop and come back."),
    make("div.row.ends", field("Stills", moments), make("button.primary", text)));
}

function carryOn(root, source, check, after = -1) {
  const later = check.moments.findIndex((moment, place) => place > after && isOpen(moment));
  const place = later < 0 ? check.moments.findIndex(isOpen) : later;
  return place < 0 ? showScores(root, source, check) : showStill(root, source, check, place);
}

// "A B; C D" as [["A", "B"], ["C", "D"]]. Spaces are needed only where there are letters like AB.
function parseGroups(text, letters) {
  const pattern = letters.every((letter) => letter.length === 1) ? /[^\s+]/g : /[^\s+]+/g;
  return text.toUpperCase().split(/[;,]/).map((group) => group.match(pattern) ?? []);
}

async function showStill(root, source, check, place) {
  const [{ boxes, groups }, number] = [check.moments[place], place + 1];
  const { picture, size } = await call("check_still", { source: source.name, number });
  const image = make("img", { src: picture, alt: `Still ${number}` });
  const text = make("input", { type: "text", autocomplete: "off", placeholder: "A B; C D E", value: groups?.map((group) => group.join(" ")).join("; ") ?? "" });
  const [still, letters] = [make("div.still", image), Object.keys(boxes)];
  const svg = draw(still, "svg", { viewBox: `0 0 ${size.join(" ")}`, "aria-hidden": true });
  const write = (written) => {
    text.value = written.map((group) => group.join(" ")).join("; ");
    showGroups();
    text.focus({ preventScroll: true });
  };
  const toggle = (letter) => {
    const written = parseGroups(text.value, letters);
    const others = written.map((group) => group.filter((each) => each !== letter));
    if (!written.at(-1).includes(letter)) others.at(-1).push(letter);
    write(others);
  };
  const showGroups = () => {
    svg.replaceChildren();
    const written = parseGroups(text.value, letters);
    for (const [letter, [x, y, width, height]] of Object.entries(boxes).sort(([, a], [, b]) => b[2] * b[3] - a[2] * a[3])) {
      const colour = COMMUNITY_COLOURS[written.findIndex((group) => group.includes(letter)) % COMMUNITY_COLOURS.length];
      const look = { fill: colour ?? "white", "fill-opacity": colour ? 0.3 : 0, stroke: colour ?? "none", "stroke-width": 3, "vector-effect": "non-scaling-stroke" };
      draw(svg, "rect", { x, y, width, height, ...look, "data-letter": letter }).onclick = () => toggle(letter);
    }
  };
  text.oninput = showGroups;
  const answer = async (given) => carryOn(root, source, await call("answer_check", { source: source.name, number, groups: given }), place);
  const onsubmit = (event) => {
    event.preventDefault();
    return answer(parseGroups(text.value, letters));
  };
  const done = check.moments.filter((moment) => !isOpen(moment)).length;
  const form = make("form.card.stack", { onsubmit }, make("h2", `Still ${number} of ${check.moments.length}`),
    make("progress", { max: check.moments.length, value: done, ariaLabel: "Answered" }),
    make("p", "Who stands or sits together, in conversation? Point at the members of a group, or type their letters."),
    field("Groups, parted by semicolons", text),
    make("p.hint", "Leave it empty if there are none. ? is a member who has no letter."),
    make("div.row", make("button.primary", "Save and go on"), button("Another group", () => write([...parseGroups(text.value, letters).filter((group) => group.length), []]))),
    make("div.row", button("I cannot tell", () => answer(null)), button("Back", () => showStill(root, source, check, place - 1), { disabled: !place }),
      done >= 10 && button("Stop and score", () => showScores(root, source, check))));
  fill(root, make("div.columns", still, form));
  showGroups();
  text.focus({ preventScroll: true });
}

async function showScores(root, source, check) {
  const { measures = [], notes } = await call("score_check", { source: source.name }).catch((error) => ({ notes: [error.message] }));
  const tell = (value) => value?.toFixed(2) ?? "–";
  const rows = measures.filter(({ measure }) => MEASURES[measure]).map(({ measure, value, low, high }) =>
    make("tr", make("td", MEASURES[measure]), make("td.number", make("b", tell(value))), make("td.number", low === null ? "" : `${tell(low)} to ${tell(high)}`)));
  const again = make("details", make("summary", "Draw new stills"), make("p.notice", "This replaces your answers."), makeStart(root, source, "Replace the check"));
  fill(root, make("section.card.stack.narrow", make("h2", "How the run agrees with you"), notes.map((note) => make("p.notice", note)),
    make("table", make("thead", make("tr", make("th", "Measure"), make("th.number", "Score"), make("th.number", "95% interval"))), make("tbody", rows)),
    make("p.hint", "1 is full agreement, and for the ratios no bias. The report's methods paragraph quotes this result."),
    make("div", button("Go through the stills", () => showStill(root, source, check, Math.max(check.moments.findIndex(isOpen), 0)))), again));
}
