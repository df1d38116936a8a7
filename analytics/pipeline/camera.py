"""What each camera does: frames in; people out, as that camera sees them."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analytics.pipeline.describing import Keyframe
from analytics.pipeline.keyframes import KeyframeResult, Keyframes
from analytics.pipeline.models import Models
from analytics.settings import Settings
from analytics.store.rows import FrameResult, Stamp
from analytics.store.schema import BOX_COLUMNS
from fformation.people import Group
from fformation.solver.coupled import CoupledSolver, Solved, SolverState
from fformation.solver.sightings import Sighting
from trackers.boxes import Tracks
from trackers.camera import FloorLocator, Located, LocatorState
from trackers.tracking import Tracker, TrackerState

CUE_COLUMNS = "head_u", "head_v", "head_px", "p_seated", "p_feet_seen"  # Tracks.cues, in order
_NOBODY: dict[str, np.ndarray] = {}  # the columns of an empty frame, made once


@dataclass(frozen=True)
class PlacedFrame:
    """A frame whose people have ids and places, but no angles yet."""

    stamp: Stamp
    keyframe: Keyframe | None
    located: Located


@dataclass
class CameraState:
    """All that is needed to carry on from the last frame pushed. It holds no pixels."""

    tracker: TrackerState
    locator: LocatorState
    solver: SolverState
    unplaced: deque[tuple[Stamp, Keyframe | None]] = field(default_factory=deque)
    unfinished: deque[PlacedFrame] = field(default_factory=deque)  # in the solver
    oriented: int = 0  # how many of those have had their first angles
    groups: deque[Sequence[Group]] = field(default_factory=deque)  # of the first of those
    last: Stamp | None = None


class CameraStages:
    """detect → track → place → orient. Each step gives each frame once, in order, after its lag.

    With `live`, frames wait only briefly for the camera to calibrate itself.
    """

    def __init__(
        self,
        settings: Settings,
        models: Models,
        picture_size: tuple[int, int],
        live: bool = False,
        state: CameraState | None = None,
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
        self.tracker = Tracker(
            settings.tracking, self.trusted_score, state.tracker if state else None
        )
        self.solver = CoupledSolver(
            settings.orientation, models.extractor, state.solver if state else None
        )
        self.people_in_view = 0  # at the last keyframe, before any lag
        self.state = state or CameraState(self.tracker.state, self.locator.state, self.solver.state)

    def place(self, stamp: Stamp, taken: KeyframeResult) -> list[PlacedFrame]:
        """`taken` is what `keyframes` made of this frame."""
        state, time_s = self.state, stamp.time_s or 0.0
        state.last = stamp
        if taken is None:
            state.unplaced.append((stamp, None))
            return self._locate(self.tracker.push(time_s, None, None, self.locator.camera))
        keyframe, image = taken
        state.unplaced.append((stamp, keyframe))
        found = keyframe.detections
        people = found.boxes[found.confidence >= self.trusted_score]
        self.people_in_view = len(people)
        picture, background = (image, image) if isinstance(image, np.ndarray) else image
        self.locator.look(time_s, background, people, found.tables)
        return self._locate(self.tracker.push(time_s, found, picture, self.locator.camera))

    def place_rest(self, end_tracks: bool) -> list[PlacedFrame]:
        placed = self._locate(self.tracker.flush() if end_tracks else self.tracker.drain())
        return placed + self._stamp(self.locator.flush())

    def orient(self, placed: PlacedFrame) -> list[FrameResult]:
        """Frames with their first angles, for the floor. Each must come back through `learn`."""
        self.state.unfinished.append(placed)
        return self._hand_out(self.solver.push(_to_sighting(placed)))

    def orient_rest(self) -> list[FrameResult]:
        return self._hand_out(self.solver.release())

    def learn(self, groups: Sequence[Group]) -> list[FrameResult]:
        """Takes the groups of the oldest frame that is out, and gives frames that are final."""
        self.state.groups.append(groups)
        return self._finish(self.solver.learn(groups))

    def finish_rest(self) -> list[FrameResult]:
        return self._finish(self.solver.finish())

    def _locate(self, tracked: list[Tracks]) -> list[PlacedFrame]:
        return self._stamp([located for tracks in tracked for located in self.locator.push(tracks)])

    def _stamp(self, frames: list[Located]) -> list[PlacedFrame]:
        return [PlacedFrame(*self.state.unplaced.popleft(), located) for located in frames]

    def _hand_out(self, frames: list[Solved]) -> list[FrameResult]:
        state, first = self.state, self.state.oriented
        state.oriented += len(frames)
        return [_to_result(state.unfinished[i], each, []) for i, each in enumerate(frames, first)]

    def _finish(self, frames: list[Solved]) -> list[FrameResult]:
        state = self.state
        state.oriented -= len(frames)
        return [
            _to_result(state.unfinished.popleft(), each, state.groups.popleft()) for each in frames
        ]


def _to_sighting(placed: PlacedFrame) -> Sighting:
    located, tracks = placed.located, placed.located.tracks
    seen, features = np.zeros(len(tracks), bool), None
    if placed.keyframe is not None:
        seen[tracks.observed], features = placed.keyframe.find_features(tracks.detection_rows)
    positions = located.positions
    if tracks.lifeless_ids:
        # A poster teaches nothing about walks or formations.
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


def describe_locator(locator: FloorLocator) -> dict[str, Any]:
    """The fields of `SourceInfo` that come from the calibration."""
    calibrations = sorted(locator.calibrations, key=lambda known: known.id)
    return {
        "calibrations": [known.model_dump(mode="json") for known in calibrations],
        "tables": [table.model_dump(mode="json") for table in locator.tables],
        "calibration_problem": locator.problem,
        **({"has_swung": True} if locator.state.watch.has_swung else {}),
    }


def list_places(located: Located) -> dict[str, np.ndarray]:
    """The columns of `people` that come from the calibration."""
    x_m, y_m = located.positions.T
    return {"x_m": x_m, "y_m": y_m, "position_error_m": located.error_m, "seated": located.seated}


def _list_columns(located: Located, solved: Solved) -> dict[str, np.ndarray]:
    tracks, people = located.tracks, solved.people
    return {
        "person_id": tracks.ids,
        **dict(zip(BOX_COLUMNS, tracks.boxes.T, strict=True)),
        "confidence": tracks.confidence,
        "observed": tracks.observed,
        "lifeless": tracks.lifeless,
        **dict(zip(CUE_COLUMNS, tracks.get_cues().T, strict=False)),
        **list_places(located),
        "body_deg": people.body_deg,
        "head_deg": people.head_deg,
        "body_view_deg": solved.body_view_deg,
        "head_view_deg": solved.head_view_deg,
        "body_confidence": people.body_confidence,
        "head_confidence": people.head_confidence,
    }


def _to_result(placed: PlacedFrame, solved: Solved, groups: Sequence[Group]) -> FrameResult:
    located, tracks = placed.located, placed.located.tracks
    if len(tracks):
        columns = _list_columns(located, solved)
    else:
        _NOBODY.update(() if _NOBODY else _list_columns(located, solved))
        columns = dict(_NOBODY)
    raw = placed.keyframe.raw if placed.keyframe else None
    return FrameResult(
        placed.stamp,
        columns,
        groups,
        raw,
        located.calibration_id,
        tracks.drift,
        located.covariance,
        located.tables,
    )
