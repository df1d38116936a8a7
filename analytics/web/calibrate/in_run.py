"""Calibrating a run in the app, and applying that without the video."""

import itertools
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from analytics.errors import RunError, SettingsError
from analytics.store.files import write_atomically
from analytics.store.info import SourceInfo
from analytics.store.schema import BOX_COLUMNS
from analytics.web import names_file
from analytics.web.calibrate import settings_file
from analytics.web.calibrate.backdrop import STILLS, STILLS_APART_S
from analytics.web.calibrate.judge import describe_camera, judge_points
from analytics.web.screens import Screen, to_address
from analytics.web.surroundings import describe_floor
from analytics.web.tasks import Progress, Tasks
from analytics.web.workspace import Workspace
from trackers.camera import Calibration, Camera, CameraSettings, measure_person_height
from trackers.camera.settings import GroundPoint

_MEASURED_ROWS = 3000  # of people, by which the units are checked
_FIRST_ROWS = 300_000  # that they are drawn from: ten minutes of a full room


class RunCalibrating:
    """`open_run` is given the run that applying made."""

    def __init__(
        self, workspace: Workspace, tasks: Tasks, open_run: Callable[[Workspace], None]
    ) -> None:
        self._workspace, self._tasks, self._open_run = workspace, tasks, open_run

    def describe(self, source: str) -> dict:
        self._workspace.refresh()
        info = self._workspace.get_source(source).info
        settings = _recall(info)
        first = Calibration.model_validate(info.calibrations[0]) if info.calibrations else None
        own = None
        if first and first.method != "ground_points" and settings.picture_size:
            camera = describe_camera(first.camera, settings.picture_size)
            own = {"message": first.summary, "camera": camera}
        draft = None
        with suppress(OSError, ValueError):
            draft = json.loads(self._locate_draft(info).read_bytes())
        return {
            "picture": self._take_backdrop(source),
            "marks": settings_file.list_marks(settings),
            "own": own,
            "floor": describe_floor(self._workspace, source, first.id if first else None),
            "draft": draft,
        }

    def judge(self, source: str, points: list[GroundPoint]) -> dict:
        rows = self._workspace.get_source(source)
        if not rows.info.picture_size or len(points) < 4:
            raise SettingsError("ground points need a camera's picture, and at least four of them.")

        def measure_people(camera: Camera) -> float:
            from analytics.pipeline.camera import CUE_COLUMNS  # slow to import

            columns = ", ".join(f'"{name}"::DOUBLE' for name in (*BOX_COLUMNS, *CUE_COLUMNS))
            found = rows.fetch(f"""
                FROM (SELECT {columns}, 1.0::DOUBLE FROM {rows.rows("people")}
                      WHERE observed LIMIT {_FIRST_ROWS})
                USING SAMPLE reservoir({_MEASURED_ROWS} ROWS) REPEATABLE (0)""")
            values = np.column_stack([column.to_numpy() for column in found.columns])
            boxes, cues = np.hsplit(values, [4])
            return measure_person_height(camera, boxes, cues) if len(boxes) else np.nan

        settings = _recall(rows.info).model_copy(update={"ground_points": points})
        return judge_points(settings, rows.info.picture_size, measure_people)

    def keep_draft(self, source: str, draft: dict | None) -> None:
        """What is marked and not yet applied outlasts the page and the server."""
        path = self._locate_draft(self._workspace.get_source(source).info)
        if draft is None:
            path.unlink(missing_ok=True)
            return
        with write_atomically(path, sync=False) as file:
            file.write(json.dumps(draft).encode())

    def write_file(self, source: str, marks: CameraSettings) -> str:
        """The text of a settings file, for this camera's later recordings."""
        before = _recall(self._workspace.get_source(source).info)
        return settings_file.write_marks(settings_file.write_settings(before), marks)

    def apply(self, source: str, marks: CameraSettings) -> str | None:
        """Zones change the run itself, and then it says so. The rest is a task, for a new run."""
        info = self._workspace.get_source(source).info
        before, now = settings_file.list_marks(_recall(info)), settings_file.list_marks(marks)
        changed = {key: value for key, value in now.items() if value != before[key]}
        if not changed:
            raise SettingsError("the run already has these marks.")
        if changed.keys() == {"zones"}:
            with suppress(RunError):  # while it is being written, only a copy can have them
                self._set_zones(info, marks)
                self.keep_draft(source, None)
                return "The run now has these zones."
        if "ground_points" in changed and marks.ground_points:
            verdict = self.judge(source, marks.ground_points)
            if verdict["level"] == "bad":
                raise SettingsError(verdict["message"])
        changed |= {key: now[key] for key in ("zones", "tables")}
        self._tasks.start("Finding the groups again", lambda p: self._regroup(info, changed, p))
        return None

    def _set_zones(self, info: SourceInfo, marks: CameraSettings) -> None:
        run = self._workspace.run
        with run.lock_source(info):
            info = run.read_info(info.number)
            info.zones = dict(marks.zones)
            if "camera" in info.settings:  # or a resume would bring the old ones back
                info.settings["camera"]["zones"] = settings_file.list_marks(marks)["zones"]
                info.given_settings = sorted({*info.given_settings, "camera.zones"})
            run.save_info(info)
        self._workspace.refresh(at_once=True)

    def _regroup(self, info: SourceInfo, camera: dict, advance: Progress) -> str:
        from analytics.running.regroup import regroup_run  # slow to import
        from analytics.settings import Settings

        old, done = self._workspace, 0
        path = old.run.path.resolve()
        beside = (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))
        out = next(each for each in beside if not each.exists())
        total = sum(old.get_reel(s.info.name).count for s in old.study.sources)

        def count(frames: int) -> None:
            nonlocal done
            advance(done := done + frames, total)

        # A source's settings must name a path, which regrouping does not read.
        own = {"sources": {info.name: {"path": path, "camera": camera}}}
        regroup_run(path, out, Settings.model_validate(own), on_frames=count)
        new = Workspace(out, old.video, old.given_names)
        if old.given_names:
            _repeat_names(old.given_names, *old.study.runs, *new.study.runs)
        self.keep_draft(info.name, None)
        self._open_run(new)
        return f"This is now the new run {out}. The one before is unchanged."

    def _take_backdrop(self, source: str) -> str | None:
        reel, screen = self._workspace.get_reel(source), Screen(self._workspace.video)
        times_s = reel.span_s[0] + STILLS_APART_S * np.arange(STILLS if len(reel) else 0)
        shown = [screen.show(reel.source, reel.find(time_s).row) for time_s in times_s]
        stills = [each.picture for each in shown if each.picture is not None]
        if not stills:
            return None
        return to_address(np.sort(stills, axis=0)[len(stills) // 2], stills[0].shape[1])

    def _locate_draft(self, info: SourceInfo) -> Path:
        return self._workspace.run.path / f"draft-{info.number:06d}.json"


def _recall(info: SourceInfo) -> CameraSettings:
    stored = info.settings.get("camera", {})
    known = {key: stored[key] for key in stored.keys() & CameraSettings.model_fields.keys()}
    size = known.get("picture_size") or info.picture_size
    return CameraSettings.model_validate(known | {"zones": info.zones, "picture_size": size})


def _repeat_names(path: Path, old_run: str, new_run: str) -> None:
    """A file that is kept apart from the run stays so. Rows that name no run hold for both."""
    rows = names_file.read_rows(path)
    if added := [row | {"run": new_run} for row in rows if row.get("run") == old_run]:
        names_file.write_rows(path, rows + added)
