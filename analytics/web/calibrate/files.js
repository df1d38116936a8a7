// The files that the page saves.

const round = (value, digits) => Number(value.toFixed(digits));
const toRow = (point) => [...point.pixel.map((value) => round(value, 1)), ...point.floor];

// JSON's strings, numbers and booleans are TOML's too, but for the delete character.
function toToml(value) {
  if (Array.isArray(value)) return `[${value.map(toToml).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
  return `{ ${Object.entries(value).map(([key, item]) => `${key} = ${toToml(item)}`).join(", ")} }`;
}

function writeToml(points, zones, masks) {
  const { ground_points: _points, zones: _zones, masks: _masks, ...kept } = CAMERA;
  const list = (key, rows) => [`${key} = [`, ...rows.map((row) => `  ${toToml(row)},`), "]"];
  const rounded = (corners, digits) => corners.map((corner) => corner.map((value) => round(value, digits)));
  return [
    "[camera]",
    ...Object.entries(kept).map(([key, value]) => `${key} = ${toToml(value)}`),
    "# u_px, v_px, x_m, y_m",
    ...list("ground_points", points.map(toRow)),
    "# Corners in pixels.",
    ...list("masks", masks.map((mask) => rounded(mask, 1))),
    "",
    "# Corners in metres.",
    "[camera.zones]",
    ...zones.map((zone) => `${toToml(zone.name.trim())} = ${toToml(rounded(zone.floor, 3))}`),
    "",
  ].join("\n");
}

function writeCsv(points) {
  return ["u_px,v_px,x_m,y_m", ...points.map((point) => toRow(point).join(",")), ""].join("\n");
}

function download(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
}
