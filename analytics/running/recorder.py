"""Running frames through the pipeline into a run, with a commit every few seconds."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from analytics.pipeline.camera import describe_locator
from analytics.pipeline.keyframes import KeyframeResult
from analytics.pipeline.models import Models
from analytics.pipeline.single import Pipeline, PipelineState
from analytics.running.events.groups import Announced
from analytics.running.recovery import ADAPTATION_FILE, find_last_boxes, recover_pipeline
from analytics.running.teacher import Teacher, find_own_floor
from analytics.running.used_settings import check_same_settings, describe_settings, find_change
from analytics.settings import Settings
from analytics.sources.recording import Place
from analytics.store.files import write_atomically
from analytics.store.losses import Loss
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.state import dump_state, load_state
from analytics.store.writer import SourceWriter

log = logging.getLogger(__name__)

COMMIT_EVERY_S = 4.0  # what a kill costs, against saving the whole state each time
FLOOR_COMMIT_EVERY_S = 1.0  # a live floor sees only what its cameras have committed


@dataclass
class Checkpoint:
    """Committed together with the rows that came before it."""

    pipeline: PipelineState
    row_slot: int = -1  # of the last frame written, where rows are thinned
    last_boxes_frame: int = -1  # of the boxes that were written before a recovery
    place: Place | None = None  # in a recording
    announced: Announced = field(default_factory=Announced)  # of a live camera


class Recorder:
    """Carries on from the writer's checkpoint or, where that cannot be used, from its last row.

    With `refill`, it starts where that loss does, and its rows go to that function.
    """

    def __init__(
        self,
        writer: SourceWriter,
        settings: Settings,
        models: Models,
        size: tuple[int, int],
        refill: tuple[Loss, Callable[[Mapping[str, pa.Table]], None]] | None = None,
    ) -> None:
        info, last = writer.info, refill[0].after if refill else writer.find_last()
        stamp = last and last.last
        self._writer, self._rows_per_s = writer, settings.output.rows_per_s
        self._refill = refill and refill[1]
        self._results: list[FrameResult] = []
        self._committed_at = time.monotonic()
        self._has_rows = self._has_people = False  # among what was committed
        if writer.find_last():
            check_same_settings(info, settings)
        change = find_change(info, settings, models.checksums, stamp.frame + 1 if stamp else 0)
        if change:
            writer.erase_state()  # before the settings that it was made with are forgotten
        stored = writer.read_state()
        if saved := stored and load_state(stored, Checkpoint):
            self.checkpoint: Checkpoint = saved
            self.pipeline = Pipeline(settings, models, size, info.is_live, saved.pipeline)
        else:
            self.pipeline = recover_pipeline(writer, settings, models, size, last)
            self.checkpoint = Checkpoint(self.pipeline.state)
            if last and stamp:
                log.info("Carrying on from the rows, so tracks begin anew at %.1f s.", stamp.time_s)
                self._is_kept(stamp)
                self.checkpoint.last_boxes_frame = find_last_boxes(writer, refill and refill[0])
        if change and writer.find_last():
            log.info(
                "From frame %d on, these are new: %s.", change.from_frame, ", ".join(change.changed)
            )
            writer.update_info(changes=[*info.changes, change])
        writer.update_info(
            picture_size=size,
            models=models.checksums,
            trusted_score=self.pipeline.camera.trusted_score,
            **describe_settings(settings),
        )
        floor = find_own_floor(writer.run) if info.is_live else None
        self._commit_every_s = FLOOR_COMMIT_EVERY_S if floor else COMMIT_EVERY_S
        fused, solver = settings.orientation.taught_by or floor, self.pipeline.camera.solver
        self._teacher = Teacher(fused, writer.info, solver) if fused else None

    @property
    def last(self) -> Stamp | None:
        """The frame that the next one must follow."""
        return self.pipeline.camera.state.last

    def push(self, stamp: Stamp, taken: KeyframeResult) -> list[FrameResult]:
        if self._teacher and taken:
            self._teacher.push(stamp.time_s or 0.0, taken[0])
        return self._keep(self.pipeline.push(stamp, taken))

    def flush(self) -> list[FrameResult]:
        """Finish every frame pushed, and end all tracks and groups."""
        return self._keep(self.pipeline.flush())

    def drain(self) -> list[FrameResult]:
        """Finish every frame pushed, for a run that may be resumed."""
        return self._keep(self.pipeline.drain())

    def commit_if_due(self) -> None:
        # Someone may be waiting for the first rows, and for the first of people.
        is_first = self._results and not self._has_rows
        is_first = is_first or (not self._has_people and _shows_people(self._results[-1:]))
        if is_first or time.monotonic() - self._committed_at >= self._commit_every_s:
            self.commit()

    def commit(self) -> None:
        writer, camera = self._writer, self.pipeline.camera
        # First, so that no row names a calibration or an id that is not recorded.
        writer.update_info(
            **describe_locator(camera.locator),
            doubt=camera.solver.measure_doubt(),
            last_person_id=camera.tracker.state.ids,
            last_group_id=self.pipeline.floor.state.grouper.identities.next_id - 1,
        )
        kept = [result for result in self._results if self._is_kept(result.stamp)]
        tables = to_tables(writer.info.name, kept, writer.info.id_offset)
        if len(kept) < len(self._results):
            # Every box stays, so that a thinned run can still be tracked again.
            tables["detections"] = to_tables(writer.info.name, self._results)["detections"]
        if tables:
            is_new = pc.field("frame") > self.checkpoint.last_boxes_frame
            tables["detections"] = tables["detections"].filter(is_new)
        if self._refill:
            self._refill(tables)
        else:
            writer.commit(tables, dump_state(self.checkpoint))
        self._has_rows |= bool(self._results)
        self._has_people |= _shows_people(self._results)
        self._results, self._committed_at = [], time.monotonic()

    def close(self, is_over: bool) -> None:
        """The last commit. With `is_over`, nothing that describes single people is kept."""
        solver = self.pipeline.camera.solver
        if is_over:
            solver.forget_people()
        self.commit()
        # For `orientation.start_from`, and for a recovery.
        with write_atomically(self._writer.folder / ADAPTATION_FILE) as file:
            solver.state.adaptation.sums.save(file, self._writer.info.models["orientation"])

    def _keep(self, results: list[FrameResult]) -> list[FrameResult]:
        self._results += results
        return results

    def _is_kept(self, stamp: Stamp) -> bool:
        if self._rows_per_s is None:
            return True
        before = self.checkpoint.row_slot
        self.checkpoint.row_slot = int((stamp.time_s or 0) * self._rows_per_s + 1e-6)
        return stamp.after_gap or self.checkpoint.row_slot != before


def _shows_people(results: list[FrameResult]) -> bool:
    return any(len(result.people["person_id"]) for result in results)
