// Between the picture and the floor, through a camera that the server fitted.

export const sum = (values) => values.reduce((a, b) => a + b, 0);
export const dot = (a, b) => sum(a.map((value, i) => value * b[i]));
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const middleOf = (places) => [0, 1].map((i) => sum(places.map((place) => place[i])) / places.length);
export const isKnown = (place) => place.every(Number.isFinite);

// NaN beyond the last of the rising `xs`.
function interpolate(x, xs, ys) {
  const after = xs.findIndex((each) => each > x);
  return after < 1 ? NaN : ys[after - 1] + ((x - xs[after - 1]) / (xs[after] - xs[after - 1])) * (ys[after] - ys[after - 1]);
}

export class CameraMap {
  constructor(camera) {
    Object.assign(this, camera);
  }

  // NaN where the lens does not see.
  toPixel(floor, height = 0) {
    const offset = [...floor, height].map((value, axis) => value - this.position[axis]);
    const [a, b, forward] = this.axes.map((axis) => dot(axis, offset));
    const across = Math.hypot(a, b);
    const scale = interpolate(Math.atan2(across, forward), this.angles, this.radii) / (across || 1);
    return [(a + this.skew * b) * scale * this.focal[0] + this.centre[0], b * scale * this.focal[1] + this.centre[1]];
  }

  // NaN above the horizon.
  toFloor([u, v], height = 0) {
    const b = (v - this.centre[1]) / this.focal[1];
    const a = (u - this.centre[0]) / this.focal[0] - this.skew * b;
    const radius = Math.hypot(a, b) || 1e-12;
    const angle = interpolate(radius, this.radii, this.angles);
    const own = [(a / radius) * Math.sin(angle), (b / radius) * Math.sin(angle), Math.cos(angle)];
    const ray = [0, 1, 2].map((i) => dot(own, this.axes.map((axis) => axis[i])));
    const reach = (height - this.position[2]) / ray[2];
    return [0, 1].map((i) => (reach > 0 ? this.position[i] + reach * ray[i] : NaN));
  }
}
