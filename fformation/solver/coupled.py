"""The solver on a stream: angles, then centres and groups, then the regressors, and round again."""

from collections import deque
from dataclasses import dataclass, field, replace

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
    # Frames with final groups, whose angles are to be read again; then their groups meanwhile.
    unrevised: deque[Sighting] = field(default_factory=deque)
    reviser: SmootherState = field(default_factory=SmootherState)
    groups: deque[list[Group]] = field(default_factory=deque)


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
        self._reviser = Smoother(settings, self.state.reviser)
        self._hindsight_s = settings.hindsight_s

    def push(self, sighting: Sighting) -> list[Solved]:
        return self._group(self._smoother.push(sighting, self._score(sighting)))

    def drain(self) -> list[Solved]:
        """Release every frame. Groups carry on if more frames come."""
        finished = self._group(self._smoother.flush()) + self._learn(self._grouper.drain())
        return finished + self._revise(np.inf)

    def flush(self) -> list[Solved]:
        """Release every frame and end every group. What was learned is kept."""
        finished = self._group(self._smoother.flush()) + self._learn(self._grouper.flush())
        return finished + self._revise(np.inf)

    def _score(self, sighting: Sighting) -> np.ndarray | None:
        return None if sighting.features is None else self._adaptation.score(sighting.features)

    def _group(self, frames: list[Oriented]) -> list[Solved]:
        finished = []
        for frame in frames:
            solved = _read_angles(frame)
            self.state.ungrouped.append((frame, solved))
            finished += self._learn(self._grouper.push(solved.people))
        self.state.grouper = self._grouper.state
        return finished

    def _learn(self, grouped: list[list[Group]]) -> list[Solved]:
        state, finished = self.state, []
        for groups in grouped:
            frame, solved = state.ungrouped.popleft()
            self._adaptation.learn(frame, groups)
            if self._hindsight_s:
                state.unrevised.append(frame.sighting)
                state.groups.append(groups)
                finished += self._revise(frame.sighting.time_s - self._hindsight_s)
            else:
                finished.append(replace(solved, groups=groups))
        return finished

    def _revise(self, until_s: float) -> list[Solved]:
        """Reads the angles again, with regressors that have by now learned from these frames."""
        state, frames = self.state, []
        while state.unrevised and state.unrevised[0].time_s <= until_s:
            sighting = state.unrevised.popleft()
            frames += self._reviser.push(sighting, self._score(sighting))
        if until_s == np.inf:
            frames += self._reviser.flush()
        return [replace(_read_angles(frame), groups=state.groups.popleft()) for frame in frames]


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
