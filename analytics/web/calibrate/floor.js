// The map between picture and floor: a homography, and one number for the lens's bend.
// It draws the grid; a run fits the whole camera to the same points.

const [WIDTH, HEIGHT] = CAMERA.picture_size;
const DIAGONAL = Math.hypot(WIDTH, HEIGHT);

const sum = (values) => values.reduce((a, b) => a + b, 0);
const dot = (a, b) => sum(a.map((value, i) => value * b[i]));
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const middleOf = (places) => [0, 1].map((i) => sum(places.map((p) => p[i])) / places.length);
const without = (items, index) => items.filter((_, i) => i !== index);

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

class FloorMap {
  // `points` are {pixel, floor}.
  constructor(points, bend) {
    this.bend = bend;
    this.middle = middleOf(points.map((point) => point.floor));
    const rows = [], targets = [];
    for (const point of points) {
      const [x, y] = this.centre(point.floor), [a, b, c] = this.toRay(point.pixel);
      rows.push([c * x, c * y, c, 0, 0, 0, -a * x, -a * y], [0, 0, 0, c * x, c * y, c, -b * x, -b * y]);
      targets.push(a, b);
    }
    const columns = rows[0].map((_, i) => rows.map((row) => row[i]));
    const h = solve(columns.map((a) => columns.map((b) => dot(a, b))), columns.map((a) => dot(a, targets)));
    this.homography = [h.slice(0, 3), h.slice(3, 6), [h[6], h[7], 1]];
    this.missesPx = points.map((point) => distance(this.toPixel(point.floor), point.pixel));
    const noise = LIMITS.clickNoise * DIAGONAL;
    this.cost = dot(this.missesPx, this.missesPx) / noise ** 2 + (bend / LIMITS.bendSpread) ** 2;
  }

  centre([x, y]) {
    return [x - this.middle[0], y - this.middle[1], 1];
  }

  toRay([u, v]) {
    const a = (2 * u - WIDTH) / WIDTH, b = (2 * v - HEIGHT) / WIDTH;
    return [a, b, 1 + this.bend * (a * a + b * b)];
  }

  // NaN behind the camera.
  toPixel(floor) {
    const [a, b, c] = this.homography.map((row) => dot(row, this.centre(floor)));
    const divisor = c + Math.sqrt(c * c - 4 * this.bend * (a * a + b * b));
    const scale = divisor > 0 ? WIDTH / divisor : NaN;
    return [WIDTH / 2 + a * scale, HEIGHT / 2 + b * scale];
  }

  // NaN above the horizon.
  toFloor(pixel) {
    const [x, y, w] = solve(this.homography, this.toRay(pixel));
    return w > 0 ? [x / w + this.middle[0], y / w + this.middle[1]] : [NaN, NaN];
  }

  get isConsistent() {
    return this.missesPx.every((miss) => miss <= LIMITS.worstMiss * DIAGONAL);
  }
}

function fitBend(points) {
  let best = new FloorMap(points, 0);
  if (points.length < LIMITS.pointsForDistortion) return best;
  for (const step of [0.05, 0.005]) {
    const around = best.bend;
    for (let i = -12; i <= 12; i++) {
      const trial = new FloorMap(points, Math.min(around + i * step, 0.15));
      if (trial.cost < best.cost || Number.isNaN(best.cost)) best = trial;
    }
  }
  return best;
}

function isLine(places) {
  const middle = middleOf(places);
  const [x, y] = [0, 1].map((i) => places.map((place) => place[i] - middle[i]));
  const total = dot(x, x) + dot(y, y), gap = Math.hypot(dot(x, x) - dot(y, y), 2 * dot(x, y));
  return total - gap <= LIMITS.leastBreadth ** 2 * (total + gap);
}

// Returns {map}, or {problem} with the reason why these points cannot be used.
function fitFloor(points) {
  for (const [key, where] of [["floor", "on the floor"], ["pixel", "in the picture"]]) {
    const places = [...new Map(points.map((point) => [String(point[key]), point[key]])).values()];
    if (places.length < 4) return { problem: `The points are only ${places.length} different places ${where}.` };
    if (places.some((_, i) => isLine(without(places, i)))) {
      return { problem: `The points, or all but one, lie on one line ${where}. Spread them out, like the corners of a rectangle.` };
    }
  }
  const map = fitBend(points);
  if (map.isConsistent) return { map };
  if (points.length >= LIMITS.pointsForDistortion) {
    const miss = (i) => map.missesPx[i] || Number.MAX_VALUE;
    const suspects = [...points.keys()].sort((a, b) => miss(b) - miss(a)).slice(0, LIMITS.mostSuspects);
    const fits = suspects.map((i) => [i, fitBend(without(points, i))]).filter(([, fit]) => fit.isConsistent);
    if (fits.length) {
      const [odd, others] = fits.sort(([, a], [, b]) => a.cost - b.cost)[0];
      const [x, y] = others.toFloor(points[odd].pixel).map((value) => value.toFixed(2));
      return { problem: `Point ${odd + 1} disagrees with the others, which put it at (${x}, ${y}). Correct or remove it.` };
    }
  }
  return { problem: "No camera sees a flat floor that way. Look for swapped or mistyped positions, and for points that are not on the floor." };
}
