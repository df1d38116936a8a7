"""One source's frames in, finished results out. Files and live cameras share it."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from analytics.pipeline.keyframes import Keyframe, Keyframes, Taken
from analytics.pipeline.models import Models
from analytics.settings import Settings
from analytics.store.rows import FrameResult, Stamp
from analytics.store.schema import BOX_COLUMNS
from fformation.solver.coupled import CoupledSolver, Solved, SolverState
from fformation.solver.sightings import Sighting
from trackers.boxes import Tracks
from trackers.camera import FloorLocator, Located, LocatorState
from trackers.tracking import Tracker, TrackerState


@dataclass
class PipelineState:
    """All that is needed to carry on from the last frame pushed. It holds no pixels."""

    tracker: TrackerState
    locator: LocatorState
    solver: SolverState
    unlocated: deque[tuple[Stamp, Keyframe | None]] = field(default_factory=deque)
    unsolved: deque[tuple[Stamp, Keyframe | None, Located]] = field(default_factory=deque)
    last: Stamp | None = None
    calibration_id: int | None = None


class Pipeline:
    """detect → track → floor position → coupled solver. Each frame comes out once, in order.

    With `live`, frames do not wait for the camera to calibrate itself.
    """

    def __init__(
        self,
        settings: Settings,
        models: Models,
        picture_size: tuple[int, int],
        live: bool = False,
        state: PipelineState | None = None,
    ) -> None:
        self.locator = FloorLocator(
            settings.camera,
            picture_size,
            not live,
            state.locator if state else None,
            ThreadPoolExecutor(1) if live else None,
        )
        self.keyframes = Keyframes(settings.detector, models, self.locator.settings.masks, live)
        self.keyframes.previous_s = state.last.time_s if state and state.last else None
        self.trusted_score = self.keyframes.trusted_score
        self._tracker = Tracker(
            settings.tracking, self.trusted_score, state.tracker if state else None
        )
        self.solver = CoupledSolver(
            settings.orientation,
            settings.grouping,
            models.extractor,
            state.solver if state else None,
        )
        self.people_in_view = 0  # at the last keyframe, before any lag
        self.state = state or PipelineState(
            self._tracker.state, self.locator.state, self.solver.state
        )

    def push(self, stamp: Stamp, taken: Taken) -> list[FrameResult]:
        """`taken` is what `keyframes` made of this frame."""
        state, time_s = self.state, stamp.time_s or 0.0
        finished = self.flush() if stamp.after_gap else []
        state.last = stamp
        if taken is None:
            state.unlocated.append((stamp, None))
            return finished + self._locate(
                self._tracker.push(time_s, None, None, self.locator.camera)
            )
        keyframe, image = taken
        state.unlocated.append((stamp, keyframe))
        found = keyframe.detections
        people = found.boxes[found.confidence >= self.trusted_score]
        self.people_in_view = len(people)
        self.locator.look(time_s, image, people)
        return finished + self._locate(
            self._tracker.push(time_s, found, image, self.locator.camera)
        )

    def flush(self) -> list[FrameResult]:
        """Finish every frame pushed. Tracks and groups end; what was learned stays."""
        finished = self._locate(self._tracker.flush()) + self._solve(self.locator.flush())
        return finished + self._finish(self.solver.flush())

    def drain(self) -> list[FrameResult]:
        """Finish every frame pushed, but let tracks and groups carry on into later ones."""
        finished = self._locate(self._tracker.drain()) + self._solve(self.locator.flush())
        return finished + self._finish(self.solver.drain())

    def _locate(self, tracked: list[Tracks]) -> list[FrameResult]:
        return self._solve([located for tracks in tracked for located in self.locator.push(tracks)])

    def _solve(self, frames: list[Located]) -> list[FrameResult]:
        state, finished = self.state, []
        for located in frames:
            if located.calibration_id != state.calibration_id:
                # Positions jump here, which is no walk and cannot be within one group.
                finished += self._finish(self.solver.flush())
                state.calibration_id = located.calibration_id
            stamp, keyframe = state.unlocated.popleft()
            state.unsolved.append((stamp, keyframe, located))
            finished += self._finish(self.solver.push(_to_sighting(located, keyframe)))
        return finished

    def _finish(self, frames: list[Solved]) -> list[FrameResult]:
        return [_to_result(*self.state.unsolved.popleft(), solved) for solved in frames]


def _to_sighting(located: Located, keyframe: Keyframe | None) -> Sighting:
    tracks = located.tracks
    seen, features = np.zeros(len(tracks), bool), None
    if keyframe is not None:
        seen[tracks.observed], features = keyframe.find_features(tracks.detection_rows)
    positions = located.positions
    if tracks.lifeless_ids:
        # With no place on the floor, a poster joins no group.
        positions = np.where(tracks.lifeless[:, None], np.nan, positions)
    return Sighting(
        tracks.time_s,
        tracks.ids,
        positions,
        located.bearing_deg,
        located.handedness,
        tracks.visibility,
        seen,
        features,
    )


def _to_result(
    stamp: Stamp, keyframe: Keyframe | None, located: Located, solved: Solved
) -> FrameResult:
    tracks, people = located.tracks, solved.people
    columns = {
        "person_id": tracks.ids,
        **dict(zip(BOX_COLUMNS, tracks.boxes.T, strict=True)),
        "confidence": tracks.confidence,
        "observed": tracks.observed,
        "x_m": located.positions[:, 0],
        "y_m": located.positions[:, 1],
        "body_deg": people.body_deg,
        "head_deg": people.head_deg,
        "body_view_deg": solved.body_view_deg,
        "head_view_deg": solved.head_view_deg,
        "body_confidence": people.body_confidence,
        "head_confidence": people.head_confidence,
        "lifeless": tracks.lifeless,
    }
    raw = keyframe.raw if keyframe else None
    return FrameResult(stamp, columns, solved.groups, raw, located.calibration_id)
