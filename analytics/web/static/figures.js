// The chart above each answer. Its bars lead to their moment, as the table's rows do.

import { addKey, draw, drawNetwork, formatDuration, formatOffset, IN_GROUP, measureText, sizeColour, startDrawing } from "./charts.js";
import { fill, make } from "./dom.js";
import { hasMoment, toHeading, toText } from "./table.js";

const OTHER = "#c5ced7";
// Each bar's label. The server chooses the rows, and the column that they show.
const LABELS = {
  episodes: (row) => toText("members", row.members),
  pairs: (row) => `${row.person_a} + ${row.person_b}`,
  people: (row) => row.person,
  zones: (row) => row.zone,
  memberships: (row) => `${row.person} in episode ${row.episode}`,
  stops: (row) => `${row.person} at ${formatOffset(row.start_s)}`,
  paths: (row) => `${row.person} at ${formatOffset(row.start_s)}`,
  coverage: (row) => `from ${formatOffset(row.start_s)}`,
  compare: (row) => row.period,
};

export function drawFigure(holder, name, { rows, chart, count }, visit) {
  fill(holder);
  if (!rows.length || !holder.isConnected) return;
  if (name === "totals" && rows.length === 1) showTotals(holder, rows[0]);
  if (name === "network" && chart) showNetwork(holder, chart, visit);
  if (name === "timeline") drawColumns(holder, chart, visit);
  if (LABELS[name]) drawRanks(holder, chart, count, LABELS[name], visit);
}

function showNetwork(holder, chart, visit) {
  drawNetwork(holder, chart);
  const people = chart.parts.flat();
  holder.querySelectorAll("circle").forEach((dot, place) => leadTo(dot, () => visit({ person: people[place].name })));
}

function showTotals(holder, row) {
  const time = (minutes) => minutes !== null && formatDuration(60 * minutes);
  const figures = [
    [time(row.observed_minutes), "observed"], [time(row.person_minutes), "of people's time"], [toText("in_group_share", row.in_group_share), "of it in groups"],
    [toText("episodes", row.episodes), row.episodes === 1 ? "episode" : "episodes"], [row.median_episode_s !== null && formatDuration(row.median_episode_s), "the median episode"],
  ];
  fill(holder, make("div.figures", figures.map(([value, label]) => make("div", make("b", value || "–"), label))));
}

function drawRanks(holder, { rows, column }, count, labelOf, visit) {
  const isTime = /(?<!_m|_per)_s$/.test(column);
  const title = toHeading(column).replace(" (s)", "") + (count > rows.length ? `: the greatest ${rows.length}` : "");
  const svg = startDrawing(holder, 22 * rows.length + 22, title);
  const room = Math.min(0.42 * holder.clientWidth, Math.max(...rows.map((row) => measureText(labelOf(row)))) + 10);
  const [most, longest] = [Math.max(...rows.map((row) => row[column])) || 1, Math.min(holder.clientWidth - room - 64, 800)];
  draw(svg, "text", { x: room, y: 12 }, title);
  rows.forEach((row, place) => {
    const [y, width, bar] = [22 + 22 * place, (longest * row[column]) / most, draw(svg, "g")];
    let label = labelOf(row);
    while (measureText(label) > room - 8 && label.length > 2) label = `${label.slice(0, -2)}…`;
    draw(bar, "text", { x: room - 8, y: y + 12, "text-anchor": "end" }, label);
    draw(bar, "rect", { x: room, y, width, height: 16, rx: 2, fill: row.size ? sizeColour(row.size) : "#1f6f8b" });
    draw(bar, "text", { x: room + width + 6, y: y + 12 }, isTime ? formatDuration(row[column] ?? 0) : toText(column, row[column]));
    if (hasMoment(row)) leadTo(bar, () => visit(row));
  });
}

function drawColumns(holder, rows, visit) {
  const [drawing, legend] = [make("div"), make("div.legend")];
  fill(holder, drawing, legend);
  const svg = startDrawing(drawing, 170, "People over time");
  const [most, slot] = [Math.ceil(Math.max(1, ...rows.map((row) => row.people))), Math.min((holder.clientWidth - 28) / rows.length, 120)];
  const y = (people) => 148 - (140 * people) / most;
  for (const people of [0, most]) draw(svg, "text", { x: 22, y: y(people) + 4, "text-anchor": "end" }, people);
  const every = Math.ceil(70 / slot);
  rows.forEach((row, place) => {
    const [bar, x] = [draw(svg, "g"), 28 + place * slot];
    for (const [people, colour] of [[row.people, OTHER], [row.people_in_groups, IN_GROUP]]) {
      draw(bar, "rect", { x, y: y(people), width: slot > 5 ? 0.9 * slot : slot, height: 148 - y(people), fill: colour });
    }
    draw(bar, "title", {}, `${formatOffset(row.start_s)}: ${toText("people", row.people)} people`);
    if (place % every === 0 && x < holder.clientWidth - 45) draw(svg, "text", { x, y: 164 }, formatOffset(row.start_s));
    leadTo(bar, () => visit(row));
  });
  addKey(legend, IN_GROUP, "people in groups");
  addKey(legend, OTHER, "other people");
}

function leadTo(bar, visit) {
  bar.dataset.leads = "";
  bar.onclick = visit;
}
