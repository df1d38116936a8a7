"""Fusing aligned cameras into a run, with commits that it can be resumed from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from analytics.pipeline.fused import FusedPipeline, FusedState
from analytics.running.events.groups import Announced
from analytics.running.stored_cameras import StoredCamera
from analytics.settings import Settings
from analytics.store.floor_info import FloorInfo
from analytics.store.rows import FrameResult, to_tables
from analytics.store.state import dump_state, load_state
from analytics.store.writer import SourceWriter
from trackers.fusion.footage import LONGEST_STEP_S
from trackers.fusion.fuser import Feed, FuserState

SPAN_S = 60.0  # of footage in memory at a time


@dataclass
class FloorCheckpoint:
    pipeline: FusedState
    read_to_s: list[float]  # for each camera, on its own clock
    announced: Announced = field(default_factory=Announced)


class FloorRecorder:
    """The writer's info holds the alignment. Times are on the shared clock."""

    def __init__(
        self, writer: SourceWriter, cameras: Sequence[StoredCamera], settings: Settings
    ) -> None:
        assert writer.info.floor is not None
        self._writer, self._cameras, self.floor = writer, cameras, writer.info.floor
        stored = writer.read_state()
        self.checkpoint = (stored and load_state(stored, FloorCheckpoint)) or self._start()
        self.pipeline = FusedPipeline(
            settings.floor, settings.grouping, self.checkpoint.pipeline, writer.info.started
        )
        self._results: list[FrameResult] = []
        self.realign(self.floor)

    @property
    def reached_s(self) -> float:
        state = self.pipeline.fuser.state
        return state.grid.start_s + state.next_tick * state.grid.step_s

    @property
    def people_in_view(self) -> int:
        state = self.pipeline.fuser.state
        return int(np.isin(state.identities.known.trail, state.trails.trails.ids).sum())

    def realign(self, floor: FloorInfo) -> None:
        self.floor = floor
        for feed, camera in zip(self.pipeline.fuser.state.feeds, floor.cameras, strict=True):
            feed.views = {number: placed.view for number, placed in camera.views.items()}
        tops = [np.array(table["outline"]) for table in self._writer.info.tables]
        self.pipeline.floor.grouper.set_tables(tops)

    def list_ends_s(self) -> list[float | None]:
        """The time of each camera's last frame. None for one that has no frames or no place."""
        return [
            float(camera.views[max(camera.views)].view.pose.to_floor_s(span_s[1]))
            if camera.views and (span_s := stored.span_s)
            else None
            for camera, stored in zip(self.floor.cameras, self._cameras, strict=True)
        ]

    def list_late_cameras(self) -> list[str]:
        """Those with unread frames of times that the floor has passed."""
        return [
            camera.name
            for camera, next_s in zip(self.floor.cameras, self._list_next_s(), strict=True)
            if next_s < self.reached_s - LONGEST_STEP_S
            and max(self.checkpoint.read_to_s) > -math.inf
        ]

    def step(self, until_s: float) -> list[FrameResult]:
        """Fuses the next span, or the rest up to that time. A long outage takes one step."""
        until_s = min(max(self.reached_s, min(self._list_next_s())) + SPAN_S, until_s)
        read_to_s = self.checkpoint.read_to_s
        for number, (camera, stored) in enumerate(
            zip(self.floor.cameras, self._cameras, strict=True)
        ):
            if camera.views and (span_s := stored.span_s):
                poses = [placed.view.pose for placed in camera.views.values()]
                to_s = max(float(pose.to_camera_s(until_s + LONGEST_STEP_S)) for pose in poses)
                # What it gives for times that are already written is of no use.
                from_s = min(float(pose.to_camera_s(self.reached_s - SPAN_S)) for pose in poses)
                from_s, to_s = (
                    max(from_s, read_to_s[number]),
                    min(to_s, math.nextafter(span_s[1], math.inf)),
                )
                if from_s < to_s:
                    self.pipeline.fuser.push(number, stored.read(from_s, to_s))
                    read_to_s[number] = to_s
        return self._keep(self.pipeline.advance(until_s))

    def flush(self) -> list[FrameResult]:
        return self._keep(self.pipeline.flush())

    def commit(self) -> None:
        writer, state = self._writer, self.pipeline.fuser.state
        for camera, stored in zip(self.floor.cameras, self._cameras, strict=True):
            camera.doubt = stored.info.doubt
        cameras = [
            camera.model_copy(update={"record": [(*c, *r) for c, r in feed.coverage.cells.items()]})
            for camera, feed in zip(self.floor.cameras, state.feeds, strict=True)
        ]
        # First, so that no row names an id that is not recorded.
        writer.update_info(
            floor=self.floor.model_copy(update={"cameras": cameras}),
            last_person_id=state.identities.count,
            last_group_id=self.pipeline.floor.state.grouper.identities.next_id - 1,
        )
        if tables := to_tables(writer.info.name, self._results):
            names = [camera.name for camera in cameras]
            tables["sightings"] = self.pipeline.take_sightings(tables["frames"], names)
        writer.commit(tables, dump_state(self.checkpoint))
        self._results = []

    def _start(self) -> FloorCheckpoint:
        """From the last row, if there is one. People and groups then begin anew."""
        info, grid = self._writer.info, self.floor.grid
        state = FusedState(FuserState(grid, [Feed() for _ in self._cameras]))
        state.fuser.identities.count = info.last_person_id
        state.floor.grouper.identities.next_id = info.last_group_id + 1
        if (stretch := self._writer.find_last()) and stretch.last:
            state.fuser.last_frame, state.fuser.next_frame = (
                stretch.last.frame,
                stretch.last.frame + 1,
            )
            state.fuser.next_tick = stretch.last.frame // grid.frames_per_tick
            state.fuser.held.first_tick = state.fuser.next_tick
        return FloorCheckpoint(state, [-math.inf] * len(self._cameras))

    def _list_next_s(self) -> list[float]:
        """For each camera, a time before which it has no unread frames."""
        read = zip(self.floor.cameras, self._cameras, self.checkpoint.read_to_s, strict=True)
        return [
            min(
                (float(p.view.pose.to_floor_s(own_s)) for p in camera.views.values()),
                default=math.inf,
            )
            for camera, stored, read_to_s in read
            for own_s in [stored.find_next_s(read_to_s)]
        ]

    def _keep(self, results: list[FrameResult]) -> list[FrameResult]:
        self._results += results
        return results
