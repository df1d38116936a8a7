// What the user has marked, and its picture and tables.

const HINTS = {
  point: "Click a spot on the floor whose position you know (a tile's corner, a tape mark) and type that position in metres. Any origin will do, with x and y at right angles. Drag a point to adjust it.",
  zone: "Click the corners of an area of the floor, then press Enter or Finish shape. Escape cancels.",
  mask: "Click round what should be ignored, then press Enter or Finish shape. Escape cancels.",
};
const GRID_BEYOND_M = 10;
const MOST_GRID_LINES = 120;

const points = (CAMERA.ground_points ?? []).map(([u, v, x, y]) => ({ pixel: [u, v], floor: [x, y] }));
// A zone drawn here keeps its pixels, so that it follows corrections to the points.
const zones = ZONES.map(([name, floor]) => ({ name, floor }));
const masks = CAMERA.masks ?? [];
let draft = [], map = null, dragged = null, isSaved = true;

const byId = (id) => document.getElementById(id);
const currentTool = () => document.querySelector("[name=tool]:checked").value;
const isKnown = (place) => place.every(Number.isFinite);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function draw(tag, attributes, text = "") {
  const element = document.createElementNS(byId("picture").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return byId("drawing").appendChild(element);
}

// Joins the pixels, lifting the pen where they are far outside the picture.
function drawPath(kind, pixels) {
  const isNear = (pixel) => distance(pixel, [WIDTH / 2, HEIGHT / 2]) < 5 * DIAGONAL;
  const steps = pixels.map((pixel, i) => (isNear(pixel) ? (i && isNear(pixels[i - 1]) ? "L" : "M") + pixel : ""));
  draw("path", { class: kind, d: steps.join("") });
}

// Straight on the floor is curved in the picture.
function traceFloor(from, to) {
  const along = (share) => from.map((start, axis) => start + (to[axis] - start) * share);
  return Array.from({ length: 81 }, (_, i) => map.toPixel(along(i / 80)));
}

function drawGrid() {
  const [xs, ys] = [0, 1].map((axis) => {
    const values = points.map((point) => point.floor[axis]).filter(Number.isFinite);
    const first = Math.max(Math.min(...values) - GRID_BEYOND_M, map.middle[axis] - MOST_GRID_LINES / 2);
    const count = Math.min(Math.max(...values) + GRID_BEYOND_M - first, MOST_GRID_LINES);
    return Array.from({ length: count + 1 }, (_, i) => Math.floor(first) + i);
  });
  for (const x of xs) drawPath("grid", traceFloor([x, ys[0]], [x, ys.at(-1)]));
  for (const y of ys) drawPath("grid", traceFloor([xs[0], y], [xs.at(-1), y]));
}

function drawPicture() {
  const { width, height } = byId("view").getBoundingClientRect();
  const scale = Math.min(width / WIDTH, height / HEIGHT) * byId("zoom").value;
  byId("picture").style.width = `${Math.floor(WIDTH * scale)}px`;
  byId("drawing").replaceChildren();
  const label = ([x, y], text) => draw("text", { x: x + 9 / scale, y: y - 7 / scale, "font-size": 14 / scale }, text);
  if (map) drawGrid();
  for (const zone of zones) {
    const corners = zone.pixels ?? (map ? zone.floor.map((corner) => map.toPixel(corner)) : []);
    const isOnFloor = map && zone.floor.every(isKnown);
    const sides = isOnFloor && zone.floor.flatMap((corner, i) => traceFloor(zone.floor.at(i - 1), corner));
    drawPath("zone", sides || corners);
    if (isKnown(middleOf(corners))) label(middleOf(corners), zone.name);
  }
  masks.forEach((mask, i) => {
    drawPath("mask", [...mask, mask[0]]);
    label(middleOf(mask), `Mask ${i + 1}`);
  });
  drawPath("draft", draft);
  for (const [cx, cy] of draft) draw("circle", { class: "draft", cx, cy, r: 2 / scale });
  points.forEach((point, i) => {
    if (map && isKnown(point.floor)) drawPath("miss", [point.pixel, map.toPixel(point.floor)]);
    const [cx, cy] = point.pixel;
    draw("circle", { class: "point", cx, cy, r: 7 / scale, "data-index": i });
    label(point.pixel, i + 1);
  });
}

function measureMiss(point) {
  return distance(map.toFloor(point.pixel), point.floor);
}

// Refits the floor, and returns how things stand: [good, pending or bad; a message; can save].
function assess() {
  const known = points.filter((point) => isKnown(point.floor));
  const fit = known.length >= 4 ? fitFloor(known) : {};
  map = fit.map ?? null;
  for (const zone of zones) if (map && zone.pixels) zone.floor = zone.pixels.map((pixel) => map.toFloor(pixel));
  const blank = points.findIndex((point) => !isKnown(point.floor));
  if (blank >= 0) return ["pending", `Type x and y for point ${blank + 1}, as numbers in metres.`, false];
  if (fit.problem) return ["bad", fit.problem, false];
  if (!map) {
    const isComplete = masks.length > 0 && !points.length && !zones.some((zone) => zone.pixels);
    const rest = isComplete ? "Or save the masks alone; the camera then calibrates itself." : "Zones need them too.";
    return ["pending", `Mark at least 4 floor points; 6 or more are better. ${rest}`, isComplete];
  }
  const names = zones.map((zone) => zone.name.trim());
  if (names.includes("") || new Set(names).size < names.length) return ["bad", "Give each zone a name of its own.", false];
  const lost = zones.find((zone) => !zone.floor.every(isKnown));
  if (lost) return ["bad", `The zone "${lost.name}" reaches above the horizon. Draw it on the floor.`, false];
  if (points.length < LIMITS.pointsForDistortion) {
    return ["pending", `${points.length} points fit almost anything, mistakes too. Check the one-metre grid, and add points: from ${LIMITS.pointsForDistortion} they are checked, and the lens's distortion is corrected.`, true];
  }
  const misses = points.map(measureMiss), worst = Math.max(...misses);
  return ["good", `The points agree to ${(sum(misses) / misses.length).toFixed(2)} m on average, with distortion corrected. The worst is point ${misses.indexOf(worst) + 1}, at ${worst.toFixed(2)} m. Grid squares are one metre.`, true];
}

function refresh() {
  const [level, message, canSave] = assess();
  Object.assign(byId("status"), { className: level, textContent: message });
  byId("save-toml").disabled = !canSave;
  byId("save-csv").disabled = !canSave || !map;
  byId("finish").disabled = draft.length < 3;
  byId("hint").textContent = HINTS[currentTool()];
  points.forEach((point, i) => {
    const isChecked = map && points.length >= LIMITS.pointsForDistortion && isKnown(point.floor);
    byId("points").rows[i].cells[3].textContent = isChecked ? `${measureMiss(point).toFixed(2)} m` : "";
  });
  drawPicture();
}

function edit(change) {
  change();
  isSaved = false;
  refresh();
}

function listItems() {
  const field = (ariaLabel, value, store) =>
    make("input", { ariaLabel, value, oninput: (event) => edit(() => store(event.target.value)) });
  const coordinate = (point, i, axis) =>
    field(`${"xy"[axis]} of point ${i + 1}`, Number.isFinite(point.floor[axis]) ? point.floor[axis] : "", (text) => {
      point.floor[axis] = text.trim() ? Number(text.replace(",", ".").replace("\u2212", "-")) : NaN;
    });
  const fill = (id, items, toCells) => {
    const rows = items.map((item, i) => {
      const remove = make("button", { onclick: () => edit(() => { items.splice(i, 1); listItems(); }) }, "Remove");
      return make("tr", {}, ...[...toCells(item, i), remove].map((cell) => make("td", {}, cell)));
    });
    byId(id).replaceChildren(...rows);
  };
  fill("points", points, (point, i) => [i + 1, coordinate(point, i, 0), coordinate(point, i, 1), ""]);
  fill("zones", zones, (zone, i) => [field(`Name of zone ${i + 1}`, zone.name, (text) => (zone.name = text))]);
  fill("masks", masks, (_, i) => [`Mask ${i + 1}`]);
}

function findPixel(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId("picture").getScreenCTM().inverse());
  return [Math.min(Math.max(x, 0), WIDTH), Math.min(Math.max(y, 0), HEIGHT)];
}

function addPoint(pixel) {
  points.push({ pixel, floor: [NaN, NaN] });
  listItems();
  byId("points").lastChild.querySelector("input").focus();
}

function finishShape() {
  if (draft.length < 3) return;
  if (currentTool() === "mask") masks.push(draft);
  else zones.push({ name: `Zone ${zones.length + 1}`, pixels: draft, floor: [] });
  draft = [];
  listItems();
}

byId("picture").onpointerdown = (event) => {
  if (event.button !== 0) return;
  event.preventDefault();
  document.activeElement.blur();
  if (currentTool() !== "point") edit(() => draft.push(findPixel(event)));
  else if (event.target.dataset.index) dragged = points[event.target.dataset.index];
  else edit(() => addPoint(findPixel(event)));
};
byId("picture").onmousedown = (event) => event.preventDefault(); // keeps the focus in the new point's field
window.onpointermove = (event) => dragged && edit(() => (dragged.pixel = findPixel(event)));
window.onpointerup = () => (dragged = null);
window.onkeydown = (event) => {
  if (event.key === "Enter" && draft.length) edit(finishShape);
  if (event.key === "Escape") edit(() => (draft = []));
};
window.onbeforeunload = () => (isSaved ? undefined : true);
window.onresize = byId("zoom").oninput = drawPicture;
byId("finish").onclick = () => edit(finishShape);
for (const tool of document.getElementsByName("tool")) tool.onchange = () => { draft = []; refresh(); };
byId("save-csv").onclick = () => download("ground_points.csv", writeCsv(points));
byId("save-toml").onclick = () => {
  edit(finishShape);
  if (byId("save-toml").disabled) return;
  download("camera.toml", writeToml(points, zones, masks));
  isSaved = true;
};
listItems();
refresh();
