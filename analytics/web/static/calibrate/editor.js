// Marks floor points, zones, tables and masks, with undo.

import { button, field, fill, isForControl, make, say } from "../dom.js";
import { findShapeProblem, listMarks, parseMetres, readMarks, tellMiss, toSettings } from "./lists.js";
import { CameraMap, distance, isKnown } from "./maps.js";
import { Surface, TABLE_M } from "./views.js";

const FINISH = "then press Enter or Finish shape. Escape cancels.";
const TOOLS = {
  point: ["Floor points", "Click a spot on the floor whose position you know, such as a tile's corner. Type that in metres, or click the same spot on the plan. Any origin will do, with x and y at right angles."],
  zone: ["Zone", `Click the corners of an area of the floor, on the picture or the plan, ${FINISH}`],
  table: ["Table", `Click the corners of a table's top, on the picture or the plan, ${FINISH}`],
  mask: ["Mask", `Click round what should be ignored in the picture, ${FINISH}`],
  ruler: ["Plan's scale", "Click both ends of something on the plan whose length you know, and type that length. Do this before you mark on the plan."],
};
const MOST_PICTURE_MB = 20;
const JUDGE_AFTER_MS = 250; // of quiet, since a fit takes the server a moment

// The picture stays in the page, and is sent nowhere.
function askForPicture(label, use) {
  const onchange = async ({ target: { files: [file] } }) => {
    if (!file) return;
    if (file.size > MOST_PICTURE_MB * 1e6) return say(`A picture may have up to ${MOST_PICTURE_MB} MB.`, true);
    const image = Object.assign(new Image(), { src: URL.createObjectURL(file) });
    if (await image.decode().then(() => image.naturalHeight, () => 0)) use(image);
    else say("That is not a picture that can be shown: use PNG, JPEG or SVG.", true);
  };
  return field(`${label} (a picture of up to ${MOST_PICTURE_MB} MB)`, make("input", { type: "file", accept: "image/*", onchange }));
}

// `setup` has the marks and the picture, and in a run its own calibration, its floor and a draft.
// `host` has judge(points), the `actions` that save, a `note` on them, and onchange(editor).
export class Editor {
  draft = null;
  plan = null;
  map = null;
  zoom = 1;
  current = -1; // the point that a click on the plan is for
  #done = [];
  #undone = [];
  #lastKey = null;
  #verdict = {};

  constructor(root, setup, host, signal) {
    Object.assign(this, { setup, host, size: setup.marks.picture_size, tool: setup.marks.picture_size && !setup.own ? "point" : "zone" });
    this.start = JSON.stringify(readMarks(setup.marks));
    this.marks = setup.draft?.start === this.start ? setup.draft.marks : readMarks(setup.marks);
    this.surfaces = [this.size && new Surface(this, "pixel", "The camera's view"), new Surface(this, "floor", "The floor from above")].filter(Boolean);
    this.#build(root);
    addEventListener("keydown", (event) => this.#useKey(event), { signal });
    addEventListener("resize", () => this.refresh(), { signal });
    this.list();
  }

  get isChanged() {
    return JSON.stringify(this.marks) !== this.start;
  }

  // Whether metres here are still those of the run's people and tables.
  get isOnRunsFloor() {
    return !this.plan && (this.setup.marks.ground_points.length > 0 || !this.marks.points.length);
  }

  // Changes with the same key, such as a drag or a word, are undone together.
  change(make, key = null) {
    if (key === null || key !== this.#lastKey) this.#done.push(structuredClone(this.marks));
    [this.#lastKey, this.#undone] = [key, []];
    make();
    key === null ? this.list() : this.refresh();
    this.host.onchange(this);
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.marks);
    [this.marks, this.#lastKey, this.draft] = [from.pop(), null, null];
    this.list();
    this.host.onchange(this);
  }

  place(space, place) {
    const { marks, tool } = this;
    if (tool === "point" && space === "pixel") {
      this.change(() => {
        this.#leaveOwnFloor();
        marks.points.push({ pixel: place, floor: [NaN, NaN] });
      });
      return this.lists.querySelector("#points tbody tr:last-child input").focus({ preventScroll: true });
    }
    if (tool === "point") {
      return marks.points[this.current] ? this.change(() => (marks.points[this.current].floor = place)) : say("First click the spot in the picture.");
    }
    if (space === { mask: "floor", ruler: "pixel" }[tool]) return say(`That is done on the ${space === "floor" ? "picture" : "plan"}.`);
    if (this.draft?.space !== space || (tool === "ruler" && this.draft.corners.length === 2)) this.draft = { space, corners: [] };
    this.draft.corners.push(place);
    this.refresh();
    if (!this.length.hidden) this.length.querySelector("input").select();
  }

  // A self-calibrated floor has other metres than the user's, so its shapes move to the picture.
  #leaveOwnFloor() {
    if (!this.setup.own || this.marks.points.length || !this.map) return;
    for (const [shapes, height] of [[this.marks.zones, 0], [this.marks.tables, TABLE_M]]) {
      for (const shape of shapes.filter(({ space }) => space === "floor")) {
        const corners = shape.corners.map((corner) => this.map.toPixel(corner, height).map((value) => +value.toFixed(1)));
        if (corners.every(isKnown)) Object.assign(shape, { space: "pixel", corners });
      }
    }
  }

  #finish() {
    if (!(this.draft?.corners.length >= 3)) return;
    const [shape, shapes] = [this.draft, this.marks[`${this.tool}s`]];
    this.draft = null;
    this.change(() => shapes.push(this.tool === "mask" ? shape : { name: `${TOOLS[this.tool][0]} ${shapes.length + 1}`, ...shape }));
  }

  #useKey(event) {
    const key = event.key.toLowerCase();
    if ((event.ctrlKey || event.metaKey) && ["z", "y"].includes(key)) {
      event.preventDefault();
      if (this.draft?.corners.pop()) return this.refresh();
      return key === "y" || event.shiftKey ? this.#travel(this.#undone, this.#done) : this.#travel(this.#done, this.#undone);
    }
    if (key === "enter" && event.target.closest("#points")) this.surfaces[0].svg.focus(); // for the next point
    else if (key === "enter" && !isForControl(event)) this.#finish();
    if (key === "escape") this.#pick(this.tool);
  }

  #pick(tool) {
    [this.tool, this.draft] = [tool, null];
    this.refresh();
  }

  // For a camera of which no picture is kept.
  #useStill(image) {
    const [width, height] = this.size;
    if (Math.abs((image.naturalWidth / image.naturalHeight) * (height / width) - 1) > 0.02) return say(`This camera's pictures have the shape of ${width}×${height}, and that one has not.`, true);
    this.setup.picture = image.src;
    this.refresh();
  }

  #usePlan(image) {
    this.change(() => this.#leaveOwnFloor());
    this.plan = { address: image.src, aspect: image.naturalWidth / image.naturalHeight };
    this.#pick("ruler");
  }

  #build(root) {
    const tools = Object.entries(TOOLS).filter(([tool]) => this.size || !["point", "mask"].includes(tool));
    this.tools = tools.map(([value, [text]]) => make("label", make("input", { type: "radio", name: "tool", value, onchange: () => this.#pick(value) }), ` ${text}`));
    this.buttons = {
      finish: button("Finish shape", () => this.#finish()),
      undo: button("Undo mark", () => this.#travel(this.#done, this.#undone)),
      redo: button("Redo mark", () => this.#travel(this.#undone, this.#done)),
      reset: button("Start again", () => this.change(() => (this.marks = JSON.parse(this.start)))),
    };
    const zoom = make("input", { type: "range", min: 1, max: 6, step: 0.5, value: 1, oninput: () => [(this.zoom = zoom.valueAsNumber), this.refresh()] });
    const setScale = (event) => {
      event.preventDefault();
      const width = (this.marks.planWidth * parseMetres(this.length.elements[0].value)) / distance(...this.draft.corners);
      if (!(width > 0.5 && width < 5000)) return say("Type the length in metres.", true);
      this.change(() => (this.marks.planWidth = width));
      this.#pick("point");
    };
    this.length = make("form.row.ends", { onsubmit: setScale }, field("That length, in metres", make("input", { type: "text" })), make("button.primary", "Set the scale"));
    [this.hint, this.status, this.lists] = [make("p.hint"), make("p", { id: "status", role: "status" }), make("div.stack")];
    this.saves = this.host.actions.map(({ text, run, ...more }, i) => button(text, () => run(toSettings(this), this), { className: i ? "" : "primary", ...more }));
    const bar = make("div.card.stack", this.setup.title && make("h1", `Calibrate ${this.setup.title}`),
      make("div.row.toolbar", make("div.row.toolbar", { role: "radiogroup", ariaLabel: "What to mark" }, this.tools), make("label.row", "Zoom", zoom)),
      make("div.row", Object.values(this.buttons)), this.hint,
      make("p.hint.by-keys", "Arrow keys move the pointer, finely with Shift, and Space marks."));
    const plan = make("section.card.stack", this.length, this.surfaces.at(-1).element);
    const side = make("section.card.stack", this.status, make("div.row", this.saves), make("p.hint", this.host.note),
      this.size && askForPicture("Your floor plan", (image) => this.#usePlan(image)),
      this.size && !this.setup.picture && askForPicture("There is no recording. A still from this camera", (image) => this.#useStill(image)), this.lists);
    const stage = this.size ? [this.surfaces[0].element, plan] : [plan];
    fill(root, make("div.columns.editor", make("div.stack", bar, make("div.surfaces", stage)), side));
  }

  list() {
    fill(this.lists, listMarks(this));
    this.refresh();
  }

  refresh() {
    const { level, message, canSave } = this.#assess();
    Object.assign(this.status, { className: `notice ${level}`, textContent: message });
    for (const save of this.saves) save.disabled = !canSave || Boolean(this.draft?.corners.length) || (save.needsPoints && !this.marks.points.length) || (save.needsChange && !this.isChanged);
    const { finish, undo, redo, reset } = this.buttons;
    [finish.disabled, undo.disabled, redo.disabled, reset.disabled] = [!(this.draft?.corners.length >= 3), !this.#done.length, !this.#undone.length, !this.isChanged];
    for (const label of this.tools) {
      label.control.checked = label.control.value === this.tool;
      label.hidden = label.control.value === "ruler" && !this.plan;
    }
    this.length.hidden = !(this.tool === "ruler" && this.draft?.corners.length === 2);
    this.hint.textContent = TOOLS[this.tool][1];
    this.lists.querySelectorAll("#points tbody tr").forEach((row, i) => (row.cells[3].textContent = tellMiss(this, this.marks.points[i])));
    for (const surface of this.surfaces) surface.draw();
  }

  // Sets the map, and says how things stand. The level is good, pending or bad.
  #assess() {
    const [{ points }, { own }] = [this.marks, this.setup];
    const known = points.filter((point) => isKnown(point.floor)).map(({ pixel, floor }) => [...pixel, ...floor]);
    const blank = points.findIndex((point) => !isKnown(point.floor));
    let verdict = { level: "pending", message: "Mark at least 4 floor points; 6 or more are better. Without any, the camera calibrates itself." };
    if (known.length >= 4) verdict = this.#judge(known);
    else if (own && !points.length && !this.plan) verdict = { level: "good", message: `${own.message} Zones and tables can be drawn on this floor.`, map: new CameraMap(own.camera) };
    else if (!this.size) verdict = { level: "good", message: "This source has no picture of its own, so zones and tables are drawn on its floor." };
    this.map = verdict.map ?? null;
    if (blank >= 0) return { level: "pending", message: `Type x and y for point ${blank + 1}, as numbers in metres.` };
    if (verdict.level === "bad" || verdict.isAwaited || (points.length > 0 && points.length < 4)) return verdict;
    if (this.plan && own && !points.length) return { level: "pending", message: "Match 4 or more spots between the picture and the plan; 6 or more are better." };
    const problem = findShapeProblem(this);
    return problem ? { level: "bad", message: problem } : { ...verdict, canSave: true };
  }

  // The last map stays until the new verdict comes.
  #judge(points) {
    const key = JSON.stringify(points);
    if (this.#verdict.key === key) return this.#verdict;
    clearTimeout(this.#verdict.timer);
    const accept = (verdict) => (this.#verdict = { key, map: verdict.camera && new CameraMap(verdict.camera), ...verdict });
    if (this.host.sketch) return accept(this.host.sketch(points));
    const timer = setTimeout(async () => {
      const verdict = await this.host.judge(points).catch((error) => ({ level: "bad", message: error.message }));
      if (this.#verdict.key === key) accept(verdict) && this.refresh();
    }, JUDGE_AFTER_MS);
    return accept({ level: "pending", message: "Checking the points…", isAwaited: true, map: this.#verdict.map, timer });
  }
}
