"""The solver on a stream: angles, then centres and groups, then the regressors, and round again."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from fformation import directions
from fformation.features import FeatureExtractor
from fformation.grouping import Grouper, GrouperState, GroupingSettings
from fformation.people import Group, People
from fformation.solver.adaptation import Adaptation, AdaptationState
from fformation.solver.beliefs import BODY, HEAD
from fformation.solver.settings import OrientationSettings
from fformation.solver.sightings import Sighting
from fformation.solver.smoothing import Oriented, Smoother, SmootherState

# An angle with less confidence than this is unknown.
LEAST_CONFIDENCE = 0.02


@dataclass(frozen=True)
class Solved:
    """One finished frame, with rows in the order of its sighting."""

    people: People
    body_view_deg: np.ndarray
    head_view_deg: np.ndarray
    groups: list[Group]


@dataclass
class SolverState:
    adaptation: AdaptationState
    grouper: GrouperState
    smoother: SmootherState = field(default_factory=SmootherState)
    ungrouped: deque[tuple[Oriented, Solved]] = field(default_factory=deque)


class CoupledSolver:
    """Gives one `Solved` per `Sighting`, in order, after the lags in its settings."""

    def __init__(
        self,
        settings: OrientationSettings,
        grouping: GroupingSettings,
        extractor: FeatureExtractor,
        state: SolverState | None = None,
    ) -> None:
        self._grouper = Grouper(grouping, state.grouper if state else None)
        self.state = state or SolverState(
            AdaptationState.start(settings, extractor), self._grouper.state
        )
        self._adaptation = Adaptation(settings, extractor, self.state.adaptation)
        self._smoother = Smoother(settings, self.state.smoother)

    def push(self, sighting: Sighting) -> list[Solved]:
        features = sighting.features
        scores = None if features is None else self._adaptation.score(features)
        return self._group(self._smoother.push(sighting, scores))

    def drain(self) -> list[Solved]:
        """Release every frame. Groups carry on if more frames come."""
        return self._group(self._smoother.flush()) + self._finish(self._grouper.drain())

    def flush(self) -> list[Solved]:
        """Release every frame and end every group. What was learned is kept."""
        return self._group(self._smoother.flush()) + self._finish(self._grouper.flush())

    def _group(self, frames: list[Oriented]) -> list[Solved]:
        finished = []
        for frame in frames:
            solved = _read_angles(frame)
            self.state.ungrouped.append((frame, solved))
            finished += self._finish(self._grouper.push(solved.people))
        self.state.grouper = self._grouper.state
        return finished

    def _finish(self, grouped: list[list[Group]]) -> list[Solved]:
        finished = []
        for groups in grouped:
            frame, solved = self.state.ungrouped.popleft()
            self._adaptation.learn(frame, groups)
            solved.groups.extend(groups)
            finished.append(solved)
        return finished


def _read_angles(frame: Oriented) -> Solved:
    sighting = frame.sighting
    confidence = np.nan_to_num(np.linalg.norm(frame.facing, axis=-1)).T
    view_deg = np.where(
        confidence > LEAST_CONFIDENCE, directions.to_degrees(frame.facing).T, np.nan
    )
    floor_deg = sighting.to_floor(view_deg)
    people = People(
        sighting.time_s,
        sighting.ids,
        sighting.positions,
        floor_deg[BODY],
        floor_deg[HEAD],
        confidence[BODY],
        confidence[HEAD],
    )
    return Solved(people, view_deg[BODY], view_deg[HEAD], [])
