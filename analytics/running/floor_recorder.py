"""Grouping fused people into a run, with commits that it can be resumed from."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from analytics.pipeline.fused import FusedPipeline, FusedState
from analytics.running.events.groups import Announced
from analytics.running.floor_reader import ReaderState
from analytics.store.floor_info import FloorInfo
from analytics.store.rows import FrameResult, to_tables
from analytics.store.state import dump_state, load_state
from analytics.store.writer import SourceWriter
from fformation.grouping import GroupingSettings
from trackers.fusion.fuser import FuserState
from trackers.fusion.results import Fused


@dataclass
class FloorCheckpoint:
    reader: ReaderState
    pipeline: FusedState
    announced: Announced = field(default_factory=Announced)


class FloorRecorder:
    """The writer's info holds the alignment."""

    def __init__(self, writer: SourceWriter, grouping: GroupingSettings) -> None:
        self._writer, stored = writer, writer.read_state()
        self.checkpoint = (stored and load_state(stored, FloorCheckpoint)) or self._start()
        self._pipeline = FusedPipeline(
            grouping, self.checkpoint.pipeline, self.floor.grid.fps, writer.info.started
        )
        self._results: list[FrameResult] = []
        self.set_tables()

    @property
    def floor(self) -> FloorInfo:
        assert self._writer.info.floor is not None
        return self._writer.info.floor

    def set_tables(self) -> None:
        """Those in the writer's info."""
        tops = [np.array(table["outline"]) for table in self._writer.info.tables]
        self._pipeline.floor.grouper.set_tables(tops)

    def push(self, batches: Iterable[Fused]) -> list[FrameResult]:
        return self._keep(self._pipeline.push(batches))

    def flush(self) -> list[FrameResult]:
        """Every frame still held. All groups end."""
        return self._keep(self._pipeline.floor.flush())

    def commit(self, doubts: Iterable[float | None]) -> None:
        """`doubts` are the cameras' own, from which they see who should teach whom."""
        writer, fuser = self._writer, self.checkpoint.reader.fuser
        records = ([(*c, *r) for c, r in feed.coverage.cells.items()] for feed in fuser.feeds)
        cameras = [
            camera.model_copy(update={"record": record, "doubt": doubt})
            for camera, record, doubt in zip(self.floor.cameras, records, doubts, strict=True)
        ]
        # First, so that no row names an id that is not recorded.
        writer.update_info(
            floor=self.floor.model_copy(update={"cameras": cameras}),
            last_person_id=fuser.roster.count,
            last_group_id=self._pipeline.floor.state.grouper.identities.next_id - 1,
        )
        if tables := to_tables(writer.info.name, self._results):
            names = [camera.name for camera in cameras]
            tables["sightings"] = self._pipeline.take_sightings(tables["frames"], names)
        writer.commit(tables, dump_state(self.checkpoint))
        self._results = []

    def _start(self) -> FloorCheckpoint:
        """From the last row, if there is one. People and groups then begin anew."""
        info, count, stretch = self._writer.info, len(self.floor.cameras), self._writer.find_last()
        last_frame = stretch.last.frame if stretch and stretch.last else None
        fuser = FuserState.begin(self.floor.grid, count, last_frame, info.last_person_id)
        pipeline = FusedState()
        pipeline.floor.grouper.identities.next_id = info.last_group_id + 1
        return FloorCheckpoint(ReaderState(fuser, [-math.inf] * count), pipeline)

    def _keep(self, results: list[FrameResult]) -> list[FrameResult]:
        self._results += results
        return results
