// The page of `calibrate --serve`.

import { call } from "../calls.js";
import { say } from "../dom.js";
import { Editor } from "./editor.js";

const setup = await call("describe");
let isSaved = true;
const save = async (marks) => {
  say(await call("save", { marks }));
  isSaved = true;
};
document.title = `Calibrate ${setup.title}`;
new Editor(document.querySelector("main"), setup, {
  judge: (points) => call("judge", { points }),
  actions: [{ text: `Save ${setup.file}`, id: "save-toml", run: save }],
  note: `The figures at the points are 1.75 m tall, if your numbers are metres. Then: fformation run VIDEO --out RUN --config ${setup.file}`,
  onchange: () => (isSaved = false),
});
window.onbeforeunload = () => (isSaved ? undefined : true);
