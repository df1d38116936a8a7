// One moment's people and groups, over the picture and on the floor plan.

import { ALONE, draw, drawPeople, measureText, shortName, sizeColour } from "./charts.js";

const CHOSEN = "#ffd84a";
const INK = "#1c2733";
const SMALLEST_WITH_ARROWS_PX = 50;
const UNGROUPED = "#66737f"; // darker than on the plan, to bear white letters

export function colourOf(person, people) {
  if (person.kind !== "formation") return ALONE;
  return sizeColour(people.filter((other) => other.group_id === person.group_id).length);
}

// `svg` lies over the picture, and has its pixels as units.
export function drawOverlay(svg, { size, people, rings }, chosen) {
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  const unit = Math.max(size[0] / svg.clientWidth, size[1] / svg.clientHeight); // a pixel of the screen
  svg.style.fontSize = `${12 * unit}px`;
  // A light edge keeps every colour visible on any ground.
  const stroke = (parent, d, colour, width, edge = "white") => {
    draw(parent, "path", { d, fill: "none", stroke: edge, "stroke-width": width + 2, "stroke-opacity": 0.85 });
    draw(parent, "path", { d, fill: "none", stroke: colour, "stroke-width": width });
  };
  for (const ring of rings) {
    const [d, colour] = [`M${ring.pixels.join("L")}Z`, colourOf(people.find((p) => p.group_id === ring.group_id), people)];
    draw(svg, "path", { d, fill: colour, opacity: 0.35, class: "ring" });
    stroke(svg, d, colour, 2);
  }
  const area = ({ box }) => box[2] * box[3];
  const [marks, tags] = [draw(svg, "g"), draw(svg, "g")]; // so that no line crosses a name
  // Small boxes go on top, where they can be pointed at.
  for (const person of people.filter((each) => each.box).sort((a, b) => area(b) - area(a))) {
    const [[x, y, width, height], isChosen] = [person.box, chosen.has(person.id)];
    const isGrouped = person.kind === "formation";
    const colour = isGrouped ? colourOf(person, people) : UNGROUPED;
    const mark = draw(marks, "g", { class: "person", "data-id": person.id });
    draw(mark, "rect", { x, y, width, height, fill: CHOSEN, "fill-opacity": isChosen ? 0.18 : 0, class: "box" });
    const outline = `M${x} ${y}h${width}v${height}h${-width}z`;
    if (isChosen) stroke(mark, outline, CHOSEN, 3, INK);
    else stroke(mark, outline, colour, isGrouped ? 2 : 1);
    // On a small screen they would hide the people.
    if (height / unit >= SMALLEST_WITH_ARROWS_PX) person.arrows.forEach(([from, to], isHead) => {
      if ([...from, ...to].includes(null)) return;
      const angle = Math.atan2(to[1] - from[1], to[0] - from[0]);
      const barb = (turn) => [0, 1].map((axis) => to[axis] - (isHead ? 5 : 8) * unit * Math.cos(angle + turn - (axis * Math.PI) / 2));
      stroke(mark, `M${from}L${to}M${barb(0.5)}L${to}L${barb(-0.5)}`, isHead ? INK : colour, isHead ? 1.3 : 3);
    });
    const label = shortName(person.label);
    const tag = { x, y: Math.max(y - 18 * unit, 0), width: (1.1 * measureText(label) + 10) * unit, height: 17 * unit };
    const named = draw(tags, "g", { "data-id": person.id });
    draw(named, "rect", { ...tag, rx: 3 * unit, fill: isChosen ? CHOSEN : colour });
    draw(named, "text", { x: x + 5 * unit, y: tag.y + 13 * unit }, label).style.fill = isChosen ? INK : "white";
  }
}

// `plan` is what the report's `drawPlan` gives.
export function drawOnPlan(plan, people, chosen = new Set()) {
  const placed = people.filter((person) => person.x_m !== null);
  const figures = placed.map((person, who) => ({
    who, x: person.x_m, y: person.y_m, body: person.body_deg, head: person.head_deg, seated: person.posture === "seated",
    group: person.kind ? (person.group_id + 1) * (person.kind === "walking" ? -1 : 1) : 0,
  }));
  const groups = drawPeople(plan, figures, placed.map((person) => person.label), null);
  plan.contents.querySelectorAll(".person").forEach((figure, place) => {
    figure.dataset.id = placed[place].id;
    const halo = { r: 1.45, fill: CHOSEN, stroke: INK, "stroke-width": 0.12 };
    if (chosen.has(placed[place].id)) figure.prepend(draw(figure, "circle", halo));
  });
  return groups;
}
