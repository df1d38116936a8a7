// The two surfaces that are marked on: the camera's picture, and the floor from above.

import { make } from "../dom.js";
import { distance, isKnown, middleOf } from "./maps.js";

export const TABLE_M = 0.74;
const PERSON_M = 1.75;
const GRID_BEYOND_M = 10;
const MOST_GRID_LINES = 120;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function addShape(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// `space` is "pixel" or "floor". The floor's y points up, and is drawn from `origin`, since a
// drawing's numbers are too coarse for a surveyor's coordinates.
export class Surface {
  origin = [0, 0];
  #cursor = null; // the keyboard's, in the drawing's units

  constructor(editor, space, label) {
    Object.assign(this, { editor, space, element: make("div.surface") });
    this.svg = addShape(this.element, "svg", { id: space === "pixel" ? "picture" : "plan", tabindex: 0, role: "application", "aria-label": `${label}. Arrow keys move the pointer, and Space marks.` });
    [this.image, this.drawing] = [addShape(this.svg, "image", { preserveAspectRatio: "none" }), addShape(this.svg, "g")];
    this.svg.onpointerdown = (event) => this.#press(event);
    this.svg.onmousedown = (event) => event.preventDefault(); // keeps the focus in the new point's field
    this.svg.onkeydown = (event) => this.#useKey(event);
    this.svg.onfocus = this.svg.onblur = () => this.draw();
  }

  toDrawn([x, y]) {
    return this.space === "pixel" ? [x, y] : [x - this.origin[0], this.origin[1] - y];
  }

  #toPlace(drawn) {
    const { x, y, width, height } = this.svg.viewBox.baseVal;
    const [a, b] = [Math.min(Math.max(drawn[0], x), x + width), Math.min(Math.max(drawn[1], y), y + height)];
    return this.space === "pixel" ? [+a.toFixed(1), +b.toFixed(1)] : [+(a + this.origin[0]).toFixed(2), +(this.origin[1] - b).toFixed(2)];
  }

  #locate(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return this.#toPlace([x, y]);
  }

  #press(event) {
    if (event.button !== 0) return;
    document.activeElement.blur();
    const { handle } = event.target;
    if (!handle) return this.editor.place(this.space, this.#locate(event));
    const drag = Symbol("drag");
    this.svg.setPointerCapture(event.pointerId);
    this.isDragging = true;
    this.svg.onpointermove = (move) => this.editor.change(() => handle.splice(0, 2, ...this.#locate(move)), drag);
    this.svg.onlostpointercapture = () => {
      [this.svg.onpointermove, this.isDragging] = [null, false];
      this.editor.list();
    };
  }

  #useKey(event) {
    if (!ARROWS[event.key] && event.key !== " ") return;
    event.preventDefault();
    if (event.key === " ") return this.editor.place(this.space, this.#toPlace(this.#cursor));
    const step = this.unit * (event.shiftKey ? 1 : 12);
    this.#cursor = this.toDrawn(this.#toPlace(this.#cursor.map((value, axis) => value + step * ARROWS[event.key][axis])));
    this.draw();
  }

  draw() {
    if (!this.element.clientWidth) return;
    const { marks, draft, tool, zoom } = this.editor;
    const box = (this.box = this.space === "pixel" ? [0, 0, ...this.editor.size] : this.isDragging ? this.box : this.#frameFloor());
    this.unit = Math.max(box[2] / this.element.offsetWidth, box[3] / (0.66 * innerHeight)) / zoom;
    this.svg.setAttribute("viewBox", box.join(" "));
    this.svg.style.width = `${Math.floor(box[2] / this.unit)}px`;
    this.drawing.style.fontSize = `${13 * this.unit}px`;
    this.drawing.replaceChildren();
    this.space === "pixel" ? this.#drawPictureGround() : this.#drawFloorGround();
    for (const kind of ["zones", "tables", "masks"]) marks[kind].forEach((shape, i) => this.#drawShape(kind, shape, shape.name ?? `Mask ${i + 1}`));
    if (draft?.space === this.space) {
      this.#line("draft", draft.corners);
      for (const corner of draft.corners) this.#dot("draft", corner, 2);
    }
    marks.points.forEach((point, i) => {
      const [place, { map }] = [point[this.space], this.editor];
      if (!isKnown(place)) return;
      if (this.space === "pixel" && map && isKnown(point.floor)) this.#line("miss", [place, map.toPixel(point.floor)]);
      this.#dot("point", place, 7, tool === "point");
      this.#label(place, i + 1);
    });
    this.#cursor ??= [box[0] + box[2] / 2, box[1] + box[3] / 2];
    const [[x, y], arm] = [this.#cursor, 14 * this.unit];
    if (document.activeElement === this.svg) addShape(this.drawing, "path", { class: "cursor", d: `M${x - arm} ${y}h${2 * arm}M${x} ${y - arm}v${2 * arm}` });
  }

  #showImage(href, [x, y], width, height) {
    if (href && this.image.getAttribute("href") !== href) this.image.setAttribute("href", href);
    for (const [name, value] of Object.entries({ x, y, width, height })) this.image.setAttribute(name, href ? value : 0);
  }

  #drawPictureGround() {
    const { map, marks, setup, size } = this.editor;
    this.#showImage(setup.picture, [0, 0], ...size);
    if (!map) return;
    const known = marks.points.map((point) => point.floor).filter(isKnown);
    const places = known.length ? known : setup.floor?.places.length ? setup.floor.places : [[0, 5]];
    const [xs, ys] = [0, 1].map((axis) => {
      const values = places.map((place) => place[axis]);
      const first = Math.max(Math.min(...values) - GRID_BEYOND_M, middleOf(places)[axis] - MOST_GRID_LINES / 2);
      const length = Math.min(Math.max(...values) + GRID_BEYOND_M - first, MOST_GRID_LINES) + 1;
      return Array.from({ length }, (_, i) => Math.floor(first) + i);
    });
    for (const x of xs) this.#line("grid", this.#trace([x, ys[0]], [x, ys.at(-1)]));
    for (const y of ys) this.#line("grid", this.#trace([xs[0], y], [xs.at(-1), y]));
    // Wrong units make giants or dwarfs of these.
    for (const place of known) {
      const [foot, neck, top] = [0, PERSON_M - 0.24, PERSON_M].map((height) => map.toPixel(place, height));
      this.#line("figure", [foot, neck]);
      if (isKnown(top) && isKnown(neck)) this.#dot("figure", middleOf([neck, top]), distance(neck, top) / 2 / this.unit);
    }
  }

  // The drawing's box round the uploaded plan, or else round all that is known of the floor.
  #frameFloor() {
    const { plan, marks, setup, isOnRunsFloor } = this.editor;
    if (plan) {
      this.origin = [0, 0];
      return [0, -marks.planWidth / plan.aspect, marks.planWidth, marks.planWidth / plan.aspect];
    }
    const extent = isOnRunsFloor && setup.floor ? [setup.floor.extent.slice(0, 2), setup.floor.extent.slice(2)] : [];
    const shapes = [...marks.zones, ...marks.tables].filter((shape) => shape.space === "floor").flatMap((shape) => shape.corners);
    const places = [...extent, ...shapes, ...marks.points.map((point) => point.floor)].filter(isKnown);
    const [[x0, x1], [y0, y1]] = [0, 1].map((axis) => {
      const values = places.length ? places.map((place) => place[axis]) : [0, 6];
      return [Math.floor(Math.min(...values)) - 1, Math.ceil(Math.max(...values)) + 1];
    });
    this.origin = [x0, y1];
    const spare = Math.max(0, 1.3 * (y1 - y0) - (x1 - x0));
    return [-spare / 2, 0, x1 - x0 + spare, y1 - y0];
  }

  #drawFloorGround() {
    const [{ plan, setup, isOnRunsFloor }, [left, top, width, height]] = [this.editor, this.box];
    this.#showImage(plan?.address, [left, top], width, height);
    const step = 10 ** Math.max(0, Math.ceil(Math.log10(Math.max(width, height) / 60)));
    const lines = (from, length) => Array.from({ length: length / step + 1 }, (_, i) => (Math.ceil(from / step) + i) * step);
    const d = [...lines(left, width).map((x) => `M${x} ${top}v${height}`), ...lines(top, height).map((y) => `M${left} ${y}h${width}`)];
    addShape(this.drawing, "path", { class: "squares", d: d.join("") });
    addShape(this.drawing, "text", { x: left + 6 * this.unit, y: top + height - 7 * this.unit }, `Squares of ${step} m`);
    if (!isOnRunsFloor || !setup.floor) return;
    for (const outline of setup.floor.tables) this.#line("found", [...outline, outline[0]]);
    for (const place of setup.floor.places) this.#dot("place", place, 2);
  }

  #drawShape(kind, shape, name) {
    const [{ map, tool }, height] = [this.editor, kind === "tables" ? TABLE_M : 0];
    const isOwn = shape.space === this.space;
    if (!isOwn && (kind === "masks" || !map)) return;
    const floor = shape.space === "floor" ? shape.corners : map && kind !== "masks" && shape.corners.map((corner) => map.toFloor(corner, height));
    const isTraced = this.space === "pixel" && floor && floor.every(isKnown);
    const corners = this.space === "floor" ? floor : shape.corners;
    const outline = isTraced ? floor.flatMap((corner, i) => this.#trace(floor.at(i - 1), corner, height)) : [...corners, corners[0]];
    this.#line(kind, outline);
    if (outline.some(isKnown)) this.#label(middleOf(outline.filter(isKnown)), name);
    if (isOwn && `${tool}s` === kind && !this.editor.draft) for (const corner of shape.corners) this.#dot("corner", corner, 5, true);
  }

  // Straight on the floor is curved in the picture.
  #trace(from, to, height = 0) {
    return Array.from({ length: 61 }, (_, i) => this.editor.map.toPixel(from.map((start, axis) => start + ((to[axis] - start) * i) / 60), height));
  }

  // Lifts the pen where places are unknown, or far outside.
  #line(kind, places) {
    const drawn = places.map((place) => this.toDrawn(place));
    const isNear = (place) => distance(place, this.box) < 6 * Math.hypot(this.box[2], this.box[3]);
    const steps = drawn.map((place, i) => (isNear(place) ? (i && isNear(drawn[i - 1]) ? "L" : "M") + place : ""));
    addShape(this.drawing, "path", { class: kind, d: steps.join("") });
  }

  #dot(kind, place, radius, isHandle = false) {
    const [cx, cy] = this.toDrawn(place);
    addShape(this.drawing, "circle", { class: isHandle ? `${kind} handle` : kind, cx, cy, r: radius * this.unit }).handle = isHandle && place;
  }

  #label(place, text) {
    const [x, y] = this.toDrawn(place);
    addShape(this.drawing, "text", { x: x + 9 * this.unit, y: y - 7 * this.unit }, text);
  }
}
