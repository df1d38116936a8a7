"""Running frames through the pipeline into a run, with a commit every few seconds."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from analytics.errors import RunError
from analytics.pipeline.camera import Pipeline, PipelineState
from analytics.pipeline.keyframes import Taken
from analytics.pipeline.models import Models
from analytics.running.events.groups import Announced
from analytics.settings import Settings
from analytics.sources.recording import Place
from analytics.store.files import write_atomically
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.state import dump_state, load_state
from analytics.store.writer import SourceWriter

COMMIT_EVERY_S = 4.0
ADAPTATION_FILE = "adaptation.npz"
# These change no row, so they may differ when a run is resumed.
_FREE_SETTINGS = {"camera.zones", "output.seal_every_s", "recording.join"}


@dataclass
class Checkpoint:
    """Committed together with the rows that came before it."""

    pipeline: PipelineState
    row_slot: int = -1  # of the last frame written, where rows are thinned
    place: Place | None = None  # in a recording
    before_afresh: Place | None = None  # the frame before the detector last started afresh
    announced: Announced = field(default_factory=Announced)  # of a live camera


class Recorder:
    """Carries on from the writer's checkpoint, if it has one."""

    def __init__(
        self, writer: SourceWriter, settings: Settings, models: Models, size: tuple[int, int]
    ) -> None:
        saved: Checkpoint | None = load_state(state) if (state := writer.read_state()) else None
        if saved:
            check_same_settings(writer.info, settings)
            _check_same_models(writer.info, models)
        is_live = writer.info.is_live
        self.pipeline = Pipeline(settings, models, size, is_live, saved.pipeline if saved else None)
        self.checkpoint = saved or Checkpoint(self.pipeline.state)
        self._writer, self._rows_per_s = writer, settings.output.rows_per_s
        self._results: list[FrameResult] = []
        self._committed_at = time.monotonic()
        writer.update_info(
            picture_size=size,
            settings=describe_settings(settings),
            models=models.checksums,
            trusted_score=self.pipeline.trusted_score,
            zones=settings.camera.zones,
        )

    def push(self, stamp: Stamp, taken: Taken) -> list[FrameResult]:
        return self._keep(self.pipeline.push(stamp, taken))

    def flush(self) -> list[FrameResult]:
        """Finish every frame pushed, and end all tracks and groups."""
        return self._keep(self.pipeline.flush())

    def drain(self) -> list[FrameResult]:
        """Finish every frame pushed, for a run that may be resumed."""
        return self._keep(self.pipeline.drain())

    def commit_if_due(self) -> None:
        if time.monotonic() - self._committed_at >= COMMIT_EVERY_S:
            self.commit()

    def commit(self) -> None:
        writer, locator = self._writer, self.pipeline.locator
        # First, so that no row names a calibration that is not stored.
        writer.update_info(
            calibrations=[known.model_dump(mode="json") for known in locator.calibrations],
            calibration_problem=locator.problem,
        )
        kept = [result for result in self._results if self._is_kept(result.stamp)]
        tables = to_tables(writer.info.name, kept, writer.info.id_offset)
        if len(kept) < len(self._results):
            # Every box stays, so that a thinned run can still be tracked again.
            tables["detections"] = to_tables(writer.info.name, self._results)["detections"]
        writer.commit(tables, dump_state(self.checkpoint))
        self._results, self._committed_at = [], time.monotonic()

    def save_adaptation(self) -> None:
        """What the solver learned of this camera, for `orientation.start_from`."""
        with write_atomically(self._writer.folder / ADAPTATION_FILE) as file:
            sums = self.pipeline.state.solver.adaptation.sums
            sums.save(file, self._writer.info.models["orientation"])

    def _keep(self, results: list[FrameResult]) -> list[FrameResult]:
        self._results += results
        return results

    def _is_kept(self, stamp: Stamp) -> bool:
        if self._rows_per_s is None:
            return True
        before = self.checkpoint.row_slot
        self.checkpoint.row_slot = int((stamp.time_s or 0) * self._rows_per_s + 1e-6)
        return stamp.after_gap or self.checkpoint.row_slot != before


def describe_settings(settings: Settings) -> dict[str, Any]:
    """As the run stores them: without the sections that hold addresses."""
    values = settings.model_dump(exclude={"sources", "live", "events"})
    return json.loads(json.dumps(values, default=str))


def check_same_settings(info: SourceInfo, settings: Settings) -> None:
    before, now = _flatten(info.settings), _flatten(describe_settings(settings))
    changes = [
        f"{key} was {before[key]!r:.40} and is now {now[key]!r:.40}"
        for key in sorted(before.keys() & now.keys() - _FREE_SETTINGS)
        if before[key] != now[key]
    ]
    if changes:
        raise RunError(
            f"the source '{info.name}' was begun with other settings ({'; '.join(changes)}): "
            "give the same ones, or another --out."
        )


def _check_same_models(info: SourceInfo, models: Models) -> None:
    for role, checksum in models.checksums.items():
        if info.models[role] != checksum:
            raise RunError(
                f"the source '{info.name}' was begun with another {role} model: use the same "
                "one, or another --out."
            )


def _flatten(settings: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {f"{name}.{key}": v for name, section in settings.items() for key, v in section.items()}
