// The calibration editor, on the run that is open.

import { Editor } from "./calibrate/editor.js";
import { call, inTurn } from "./calls.js";
import { fill, make, saveFile, say } from "./dom.js";
import { findSource, refresh, session, toAddress } from "./session.js";

export async function showCalibration(root, signal) {
  const source = findSource().name;
  fill(root, make("p.empty", "Taking a picture of the empty room…"));
  const setup = await call("calibration", { source });
  if (signal.aborted) return;
  const keepDraft = inTurn(() => call("keep_draft", { source, draft: editor.isChanged ? { start: editor.start, marks: editor.marks } : null }));
  const apply = async (marks) => {
    await keepDraft();
    const done = await call("apply_marks", { source, marks });
    await refresh();
    if (done) say(done);
    const showResult = () => {
      const { outcome, has_failed: hasFailed } = session.state.task ?? {};
      if (done || (outcome && !hasFailed)) location.hash = toAddress("watch", {});
      else if (!outcome) session.addEventListener("state", showResult, { once: true });
    };
    showResult();
  };
  const download = async (marks) => saveFile("camera.toml", new Blob([await call("write_marks", { source, marks })]));
  const editor = new Editor(root, setup, {
    judge: (points) => call("judge_points", { source, points }),
    actions: [{ text: "Apply", id: "apply", run: apply, needsChange: true }, { text: "Download camera.toml", run: download }],
    note: "Zones apply at once. Points, tables and masks make a new run beside this one, without the video. The file is for this camera's later recordings.",
    onchange: keepDraft,
  }, signal);
}
