"""The solver on a stream. Angles go out to be grouped, and the groups' centres come back as labels.

The caller closes that loop: each frame from `push` or `release` is later given to `learn`.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fformation import directions
from fformation.features import FeatureExtractor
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
    """One frame's angles, with rows in the order of its sighting."""

    people: People
    body_view_deg: np.ndarray
    head_view_deg: np.ndarray


@dataclass
class SolverState:
    adaptation: AdaptationState
    smoother: SmootherState = field(default_factory=SmootherState)
    unlabelled: deque[Oriented] = field(default_factory=deque)  # out to be grouped
    unrevised: deque[Sighting] = field(default_factory=deque)  # whose angles are to be read again
    reviser: SmootherState = field(default_factory=SmootherState)


class CoupledSolver:
    """Reads each frame's angles twice, in order: to find groups, and with what those taught."""

    def __init__(
        self,
        settings: OrientationSettings,
        extractor: FeatureExtractor,
        state: SolverState | None = None,
    ) -> None:
        self.state = state or SolverState(AdaptationState.start(settings, extractor))
        self._adaptation = Adaptation(settings, extractor, self.state.adaptation)
        self._smoother = Smoother(settings, self.state.smoother)
        self._reviser = Smoother(settings, self.state.reviser)
        self._hindsight_s, self._labelled = settings.hindsight_s, extractor.body_sums

    def measure_doubt(self) -> float:
        """How unsure the body's features are in this camera's pictures, from 0 to 1."""
        return round(self.state.adaptation.sums.measure_doubt(self._labelled), 3)

    def push(self, sighting: Sighting) -> list[Solved]:
        """The first reading of each frame that has waited out `lag_s`."""
        return self._hand_out(self._smoother.push(sighting, self._score(sighting)))

    def release(self) -> list[Solved]:
        """The first reading of all frames still held."""
        return self._hand_out(self._smoother.flush())

    def learn(self, groups: Sequence[Group]) -> list[Solved]:
        """Takes the groups of the oldest frame that is out, and gives the readings now final."""
        frame = self.state.unlabelled.popleft()
        self._adaptation.learn(frame, groups)
        if not self._hindsight_s:
            return [_read_angles(frame)]
        self.state.unrevised.append(frame.sighting)
        return self._revise(frame.sighting.time_s - self._hindsight_s)

    def teach(
        self, body: np.ndarray, view_deg: np.ndarray, confidence: np.ndarray, seconds: np.ndarray
    ) -> None:
        """Takes bodies' features, other cameras' angles of them, and the time each stands for."""
        self._adaptation.teach(body, view_deg, confidence, seconds)

    def finish(self) -> list[Solved]:
        """The final reading of every frame that has been learned from."""
        return self._revise(np.inf) + [_read_angles(frame) for frame in self._reviser.flush()]

    def forget_people(self) -> None:
        """Erases the features of single people, and keeps the sums over them."""
        state = self.state.adaptation
        state.previous = None
        for reservoir in state.body_reservoir, state.head_reservoir:
            reservoir.clear()

    def _score(self, sighting: Sighting) -> np.ndarray | None:
        return None if sighting.features is None else self._adaptation.score(sighting.features)

    def _hand_out(self, frames: list[Oriented]) -> list[Solved]:
        self.state.unlabelled += frames
        return [_read_angles(frame) for frame in frames]

    def _revise(self, until_s: float) -> list[Solved]:
        """Reads the angles again, with regressors that have by now learned from these frames."""
        waiting, frames = self.state.unrevised, []
        while waiting and waiting[0].time_s <= until_s:
            sighting = waiting.popleft()
            frames += self._reviser.push(sighting, self._score(sighting))
        return [_read_angles(frame) for frame in frames]


def _read_angles(frame: Oriented) -> Solved:
    sighting = frame.sighting
    if not len(sighting.ids):  # most frames of most rooms
        none = np.zeros(0)
        people = People(sighting.time_s, sighting.ids, sighting.positions, none, none, none, none)
        return Solved(people, none, none)
    confidence = np.fmax(np.linalg.norm(frame.facing, axis=-1), 0).T  # NaN becomes 0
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
    return Solved(people, view_deg[BODY], view_deg[HEAD])
