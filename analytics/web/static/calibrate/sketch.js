// For the page that works offline: a homography and one number for the lens's bend, to draw a grid
// and to put zones on the floor. It judges nothing, since only the fit that a run makes can.

import { distance, dot, middleOf } from "./maps.js";

const POINTS_FOR_BEND = 6;
const CLICK_NOISE = 0.001; // of the diagonal, against which the bend is kept small
const BEND_SPREAD = 0.1;

function solve(matrix, targets) {
  const rows = matrix.map((row, i) => [...row, targets[i]]);
  for (let i = 0; i < rows.length; i++) {
    const rest = rows.slice(i).sort((a, b) => Math.abs(b[i]) - Math.abs(a[i]));
    rows.splice(i, rest.length, ...rest);
    const pivot = rows[i].map((value) => value / rows[i][i]);
    rows.forEach((row, j) => (rows[j] = j === i ? pivot : row.map((v, k) => v - row[i] * pivot[k])));
  }
  return rows.map((row) => row.at(-1));
}

// It knows only the floor itself, so anything at a height is NaN.
class SketchMap {
  // `points` are [u, v, x, y].
  constructor(points, size, bend) {
    Object.assign(this, { size, bend, middle: middleOf(points.map((point) => point.slice(2))) });
    const [rows, targets] = [[], []];
    for (const point of points) {
      const [[x, y], [a, b, c]] = [this.#centre(point.slice(2)), this.#toRay(point)];
      rows.push([c * x, c * y, c, 0, 0, 0, -a * x, -a * y], [0, 0, 0, c * x, c * y, c, -b * x, -b * y]);
      targets.push(a, b);
    }
    const columns = rows[0].map((_, i) => rows.map((row) => row[i]));
    const h = solve(columns.map((a) => columns.map((b) => dot(a, b))), columns.map((a) => dot(a, targets)));
    this.homography = [h.slice(0, 3), h.slice(3, 6), [h[6], h[7], 1]];
    const misses = points.map((point) => distance(this.toPixel(point.slice(2)), point));
    this.cost = dot(misses, misses) / (CLICK_NOISE * Math.hypot(...size)) ** 2 + (bend / BEND_SPREAD) ** 2;
  }

  #centre([x, y]) {
    return [x - this.middle[0], y - this.middle[1], 1];
  }

  #toRay([u, v]) {
    const [width, height] = this.size;
    const [a, b] = [(2 * u - width) / width, (2 * v - height) / width];
    return [a, b, 1 + this.bend * (a * a + b * b)];
  }

  toPixel(floor, height = 0) {
    const [a, b, c] = this.homography.map((row) => dot(row, this.#centre(floor)));
    const divisor = c + Math.sqrt(c * c - 4 * this.bend * (a * a + b * b));
    const scale = divisor > 0 && !height ? this.size[0] / divisor : NaN;
    return [this.size[0] / 2 + a * scale, this.size[1] / 2 + b * scale];
  }

  toFloor(pixel, height = 0) {
    const [x, y, w] = solve(this.homography, this.#toRay(pixel));
    return w > 0 && !height ? [x / w + this.middle[0], y / w + this.middle[1]] : [NaN, NaN];
  }
}

// Null if these points give no floor to draw.
export function sketchFloor(points, size) {
  let best = new SketchMap(points, size, 0);
  for (const step of points.length < POINTS_FOR_BEND ? [] : [0.05, 0.005]) {
    const around = best.bend;
    for (let i = -12; i <= 12; i++) {
      const trial = new SketchMap(points, size, Math.min(around + i * step, 0.15));
      if (trial.cost < best.cost || Number.isNaN(best.cost)) best = trial;
    }
  }
  return Number.isNaN(best.cost) ? null : best;
}
