"""The calls that the app's pages make, on the run that is open."""

import secrets
from functools import partial
from pathlib import Path

from analytics.store.info import SourceInfo
from analytics.web import surroundings, wall
from analytics.web.answers import Answers
from analytics.web.blind_check import Checking
from analytics.web.calibrate.in_run import RunCalibrating
from analytics.web.editing import Editing
from analytics.web.review import Review
from analytics.web.screens import can_show
from analytics.web.server import Call
from analytics.web.tasks import Tasks
from analytics.web.watching import Watching
from analytics.web.workspace import Workspace


class App:
    """Applying a calibration writes a new run, which is then the one that is open."""

    def __init__(self, run: Path, video: Path | None = None, names: Path | None = None) -> None:
        self._tasks = Tasks()
        self.open(Workspace(run, video, names))

    def open(self, workspace: Workspace) -> None:
        watching, editing = Watching(workspace), Editing(workspace)
        review, answers = Review(workspace, editing, self._tasks), Answers(workspace)
        checking, calibrating = (
            Checking(workspace),
            RunCalibrating(workspace, self._tasks, self.open),
        )
        self._calls: dict[str, Call] = {
            "state": partial(self._describe, workspace, editing, secrets.token_hex(4)),
            "overview": partial(surroundings.describe_overview, workspace),
            "floor": partial(surroundings.describe_floor, workspace),
            "timeline": partial(surroundings.describe_timeline, workspace),
            "moment": watching.read_moment,
            "prepare_edits": editing.prepare,
            "correct": editing.correct,
            "name": editing.name,
            "undo": editing.undo,
            "redo": editing.redo,
            "corrections": editing.list_corrections,
            "remove_correction": editing.remove,
            "doubts": review.list_doubts,
            "confirm_group": review.confirm_group,
            "propose_names": review.propose_names,
            "ask": answers.ask,
            "find_moment": answers.find_moment,
            "export": answers.export,
            "check": checking.read,
            "draw_check": checking.draw,
            "check_still": checking.draw_still,
            "answer_check": checking.answer,
            "score_check": checking.score,
            "calibration": calibrating.describe,
            "judge_points": calibrating.judge,
            "keep_draft": calibrating.keep_draft,
            "write_marks": calibrating.write_file,
            "apply_marks": calibrating.apply,
            "wall": partial(wall.describe_wall, workspace),
        }

    def find_call(self, name: str) -> Call | None:
        return self._calls.get(name)

    def _describe(self, workspace: Workspace, editing: Editing, opening: str) -> dict:
        """Pages ask every second or two, and draw again when a version has changed."""
        workspace.refresh()
        study, task = workspace.study, self._tasks.last
        [(name, lacking)] = study.shortfalls.items()
        return {
            "run": name,
            "rows_version": f"{opening}-{workspace.rows_version}",
            "edits_version": f"{opening}-{workspace.edits_version}",
            "sources": [
                _describe_source(s.info, workspace, lacking[s.info.name]) for s in study.sources
            ],
            "task": task and vars(task),
            **editing.describe_history(),
        }


def _describe_source(info: SourceInfo, workspace: Workspace, lacking: list[str]) -> dict:
    return {
        **info.model_dump(include={"name", "is_live", "finished", "picture_size"}),
        "id_offset": info.id_offset,
        "has_pictures": can_show(info, workspace.video),
        "time_zone": info.settings.get("recording", {}).get("time_zone"),
        "zones": list(info.zones),
        "cameras": [camera.name for camera in info.floor.cameras] if info.floor else [],
        "notes": [*lacking, *filter(None, [info.calibration_problem])],
    }
