"""Running frames through the pipeline into a run, with a commit every few seconds."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analytics.pipeline import Pipeline, PipelineState
from analytics.store.files import write_atomically
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.state import dump_state
from analytics.store.writer import SourceWriter

COMMIT_EVERY_S = 3.0
ADAPTATION_FILE = "adaptation.npz"


@dataclass
class Checkpoint:
    pipeline: PipelineState
    row_slot: int = -1  # of the last frame written, where rows are thinned


class Recorder:
    def __init__(
        self, pipeline: Pipeline, writer: SourceWriter, rows_per_s: float | None, row_slot: int = -1
    ) -> None:
        self._pipeline, self._writer, self._rows_per_s = pipeline, writer, rows_per_s
        self._checkpoint = Checkpoint(pipeline.state, row_slot)
        self._results: list[FrameResult] = []
        self._committed_at = time.monotonic()

    def push(self, stamp: Stamp, get_image: Callable[[], np.ndarray]) -> None:
        self._results += self._pipeline.push(stamp, get_image)
        if time.monotonic() - self._committed_at >= COMMIT_EVERY_S:
            self.commit()

    def finish(self) -> None:
        """Write every frame pushed, and what the solver learned of this camera."""
        self._results += self._pipeline.flush()
        self.commit()
        with write_atomically(self._writer.folder / ADAPTATION_FILE) as file:
            sums = self._pipeline.state.solver.adaptation.sums
            sums.save(file, self._writer.info.models["orientation"])

    def commit(self) -> None:
        writer, locator = self._writer, self._pipeline.locator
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
        writer.commit(tables, dump_state(self._checkpoint))
        self._results, self._committed_at = [], time.monotonic()

    def _is_kept(self, stamp: Stamp) -> bool:
        if self._rows_per_s is None:
            return True
        before = self._checkpoint.row_slot
        self._checkpoint.row_slot = int((stamp.time_s or 0) * self._rows_per_s + 1e-6)
        return stamp.after_gap or self._checkpoint.row_slot != before
