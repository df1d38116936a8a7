// The page that `calibrate --out` writes. `SETUP` stands above it in that file.

import { saveFile } from "../dom.js";
import { Editor } from "./editor.js";
import { sketchFloor } from "./sketch.js";

const CHECK = `To have them checked as a run will, save, and then: fformation calibrate VIDEO --config ${SETUP.file}`;
let isSaved = true;

// JSON's strings and lists of numbers are TOML's too, but for the delete character.
const toToml = (value) => (Array.isArray(value) ? `[${value.map(toToml).join(", ")}]` : JSON.stringify(value).replaceAll("\x7f", "\\u007f"));

function fillTemplate(settings) {
  const lines = (key) => Object.entries(settings[key]).map(([name, corners]) => `${/^[\w-]+$/.test(name) ? name : toToml(name)} = ${toToml(corners)}`).join("\n");
  const rows = (key) => (key === "picture_size" || !settings[key].length ? toToml(settings[key]) : `[\n${settings[key].map((row) => `  ${toToml(row)},\n`).join("")}]`);
  const text = SETUP.template.replace(/"@(picture_size|ground_points|masks|zones|tables|table_tops)@"( = 0)?/g, (_, key, isTable) => (isTable ? lines(key) : rows(key)));
  const absent = ["zones", "tables", "table_tops"].filter((key) => lines(key) && !SETUP.template.includes(`"@${key}@"`));
  return `${[text.trimEnd(), ...absent.map((key) => `[camera.${key}]\n${lines(key)}`)].join("\n\n")}\n`;
}

function sketch(points) {
  if (SETUP.verdict && String(points) === String(SETUP.marks.ground_points)) return SETUP.verdict;
  return { level: "pending", message: `The points are not checked here: the grid is a sketch, whose squares should be one metre. ${CHECK}`, map: sketchFloor(points, SETUP.marks.picture_size) };
}

const saveText = (name, text) => saveFile(name, new Blob([text], { type: "application/octet-stream" }));
const saveSettings = (settings) => {
  saveText(SETUP.file, fillTemplate(settings));
  isSaved = true;
};
const savePoints = (settings) => saveText("ground_points.csv", ["u_px,v_px,x_m,y_m", ...settings.ground_points, ""].join("\n"));

new Editor(document.querySelector("main"), SETUP, {
  sketch,
  actions: [{ text: `Save ${SETUP.file}`, id: "save-toml", run: saveSettings }, { text: "Save ground_points.csv", id: "save-csv", needsPoints: true, run: savePoints }],
  note: `Then: fformation run VIDEO --out RUN --config ${SETUP.file}. The CSV has the points alone, for --ground-points.`,
  onchange: () => (isSaved = false),
});
window.onbeforeunload = () => (isSaved ? undefined : true);
