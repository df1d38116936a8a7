// The marks as the editor holds them, as settings, and as tables to type in.

import { button, make } from "../dom.js";
import { distance, isKnown } from "./maps.js";

const POINTS_TO_CHECK = 6; // fewer fit almost anything, so their misses say nothing

// A shape keeps the space that it was drawn in, so that one on the picture follows the points.
export function readMarks(settings) {
  const shapes = (named, space) => Object.entries(named).map(([name, corners]) => ({ name, space, corners }));
  return structuredClone({
    points: settings.ground_points.map(([u, v, x, y]) => ({ pixel: [u, v], floor: [x, y] })),
    zones: shapes(settings.zones, "floor"),
    tables: [...shapes(settings.tables, "floor"), ...shapes(settings.table_tops, "pixel")],
    masks: settings.masks.map((corners) => ({ space: "pixel", corners })),
    planWidth: 20,
  });
}

export const toFloorCorners = (shape, map) => (shape.space === "floor" ? shape.corners : shape.corners.map((corner) => map.toFloor(corner).map((value) => +value.toFixed(3))));

export function toSettings({ marks, map, size }) {
  const named = (shapes, toCorners = (shape) => shape.corners) => Object.fromEntries(shapes.map((shape) => [shape.name.trim(), toCorners(shape)]));
  return {
    picture_size: size,
    ground_points: marks.points.map(({ pixel, floor }) => [...pixel, ...floor]),
    masks: marks.masks.map((mask) => mask.corners),
    zones: named(marks.zones, (zone) => toFloorCorners(zone, map)),
    tables: named(marks.tables.filter((table) => table.space === "floor")),
    table_tops: named(marks.tables.filter((table) => table.space === "pixel")),
  };
}

// Why the shapes cannot be saved as they are, if so.
export function findShapeProblem({ marks, map }) {
  for (const kind of ["zone", "table"]) {
    const names = marks[`${kind}s`].map((shape) => shape.name.trim());
    if (names.includes("") || new Set(names).size < names.length) return `Give each ${kind} a name of its own.`;
  }
  const drawn = marks.zones.filter((zone) => zone.space === "pixel");
  if (drawn.length && !map) return "Zones on the picture need floor points: mark 4 or more.";
  const lost = drawn.find((zone) => !toFloorCorners(zone, map).every(isKnown));
  return lost && `The zone "${lost.name}" reaches above the horizon. Draw it on the floor.`;
}

export function tellMiss({ marks, map }, point) {
  const miss = map && marks.points.length >= POINTS_TO_CHECK && isKnown(point.floor) ? distance(map.toFloor(point.pixel), point.floor) : NaN;
  return Number.isFinite(miss) ? `${miss.toFixed(2)} m` : "";
}

export const parseMetres = (text) => (text.trim() ? Number(text.replace(",", ".").replace("\u2212", "-")) : NaN);

export function listMarks(editor) {
  const { marks } = editor;
  const input = (ariaLabel, value, store, more = {}) =>
    make("input", { type: "text", ariaLabel, value, oninput: (event) => editor.change(() => store(event.target.value), ariaLabel), ...more });
  const coordinate = (point, i, axis) => input(`${"xy"[axis]} of point ${i + 1}`, Number.isFinite(point.floor[axis]) ? point.floor[axis] : "",
    (text) => (point.floor[axis] = parseMetres(text)), { onfocus: () => (editor.current = i) });
  const table = (kind, noun, toCells, headings) => marks[kind].length > 0 && make("table", { id: kind },
    headings && make("thead", make("tr", headings.map((heading) => make("th", heading)), make("td"))),
    make("tbody", marks[kind].map((item, i) => {
      const remove = button("Remove", () => editor.change(() => marks[kind].splice(i, 1)), { className: "link", ariaLabel: `Remove ${noun} ${i + 1}` });
      return make("tr", [...toCells(item, i), remove].map((cell) => make("td", cell)));
    })));
  const named = (noun) => (shape, i) => [input(`Name of ${noun} ${i + 1}`, shape.name, (text) => (shape.name = text))];
  const section = (title, hint, rows) => [make("h3", title), rows || make("p.hint", hint)];
  return [
    editor.size && section("Floor points", "Spots whose positions you know.", table("points", "point", (point, i) => [i + 1, coordinate(point, i, 0), coordinate(point, i, 1), ""], ["#", "x (m)", "y (m)", "Off by"])),
    section("Zones", "Named areas, for questions about where people met.", table("zones", "zone", named("zone"))),
    section("Tables", "People round one table may sit further apart.", table("tables", "table", named("table"))),
    editor.size && section("Masks", "Parts of the picture to ignore: posters, mirrors, the street.", table("masks", "mask", (_, i) => [`Mask ${i + 1}`])),
  ];
}
