"""One camera as the floor of one: the two halves, and the way back for the groups' centres."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from analytics.pipeline.camera import CameraStages, CameraState, PlacedFrame
from analytics.pipeline.floor import FloorStages, FloorState
from analytics.pipeline.keyframes import KeyframeResult
from analytics.pipeline.models import Models
from analytics.settings import Settings
from analytics.store.rows import FrameResult, Stamp
from fformation.grouping.decider import BOUND_COLUMNS


@dataclass
class PipelineState:
    camera: CameraState
    floor: FloorState
    # The floor's columns, for the frames that the camera has yet to finish.
    bounds: deque[dict[str, np.ndarray]] = field(default_factory=deque)


class Pipeline:
    """One source's frames in, finished results out, each once and in order."""

    def __init__(
        self,
        settings: Settings,
        models: Models,
        picture_size: tuple[int, int],
        live: bool = False,
        state: PipelineState | None = None,
    ) -> None:
        camera, floor = (state.camera, state.floor) if state else (None, None)
        self.camera = CameraStages(settings, models, picture_size, live, camera)
        self.floor = FloorStages(settings.grouping, floor)
        self.state = state or PipelineState(self.camera.state, self.floor.state)

    def push(self, stamp: Stamp, taken: KeyframeResult) -> list[FrameResult]:
        """`taken` is what `camera.keyframes` made of this frame."""
        finished = self.flush() if stamp.after_gap else []
        return finished + self.solve(self.camera.place(stamp, taken))

    def has_people(self, latest: FrameResult) -> bool:
        """Rows lag, and outlast someone who has left; the detector cannot tell a poster."""
        return self.camera.people_in_view > 0 and not latest.people["lifeless"].all()

    def flush(self) -> list[FrameResult]:
        """Finish every frame pushed. Tracks and groups end; what was learned stays."""
        return self.solve(self.camera.place_rest(end_tracks=True)) + self._release(end_groups=True)

    def drain(self) -> list[FrameResult]:
        """Finish every frame pushed, but let tracks and groups carry on into later ones."""
        finished = self.solve(self.camera.place_rest(end_tracks=False))
        return finished + self._release(end_groups=False)

    def solve(self, frames: Iterable[PlacedFrame]) -> list[FrameResult]:
        """The alternation of docs/method.md: angles, groups, regressors, and round again."""
        finished, held = [], self.camera.state.unfinished
        for placed in frames:
            if held and placed.located.calibration_id != held[-1].located.calibration_id:
                # Positions jump here, which is no walk.
                finished += self._release(end_groups=True)
            finished += self._group(self.camera.orient(placed))
        return finished

    def _release(self, end_groups: bool) -> list[FrameResult]:
        finished = self._group(self.camera.orient_rest())
        finished += self._teach(self.floor.flush() if end_groups else self.floor.drain())
        return finished + self._add_bounds(self.camera.finish_rest())

    def _group(self, frames: list[FrameResult]) -> list[FrameResult]:
        return [result for frame in frames for result in self._teach(self.floor.push(frame))]

    def _teach(self, grouped: list[FrameResult]) -> list[FrameResult]:
        self.state.bounds += ({name: f.people[name] for name in BOUND_COLUMNS} for f in grouped)
        return self._add_bounds([result for f in grouped for result in self.camera.learn(f.groups)])

    def _add_bounds(self, frames: list[FrameResult]) -> list[FrameResult]:
        return [replace(f, people={**f.people, **self.state.bounds.popleft()}) for f in frames]
