"""Learning from the scene: which samples enter which sums, and when to refit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fformation import directions
from fformation.features import FeatureExtractor, Features
from fformation.people import Group
from fformation.solver.graph import Reservoir
from fformation.solver.settings import OrientationSettings
from fformation.solver.sightings import Sighting
from fformation.solver.smoothing import Oriented
from fformation.solver.sums import SceneSums
from fformation.solver.updates import Regressors, Updates

REFIT_EVERY_S = 2.0
# Only settled formations teach. Otherwise a wrong group would turn its members toward each other,
# and so confirm itself.
CONFIRMED_AFTER_S = 2.0
LEAST_GROUP_CONFIDENCE = 0.6
# Another camera's angle begins to count, and counts in full, at these confidences.
TEACHER_CONFIDENCE = 0.85, 0.95
# Consecutive pictures of a person are an edge of the graph if they are this close in time.
NEARBY_S = 1.0


@dataclass
class AdaptationState:
    sums: SceneSums
    regressors: Regressors
    body_reservoir: Reservoir
    head_reservoir: Reservoir
    previous: Sighting | None = None
    member_since_s: dict[tuple[int, int], float] = field(default_factory=dict)
    unfitted_s: float = 0.0

    @classmethod
    def start(cls, settings: OrientationSettings, extractor: FeatureExtractor) -> Self:
        body, head = len(extractor.body_sums.gram), len(extractor.head_sums.gram)
        if settings.start_from:
            sums = SceneSums.load(settings.start_from, extractor)
        else:
            sums = SceneSums.empty(body, head)
        blank = Regressors(np.zeros((directions.COUNT, body)), np.zeros((directions.COUNT, head)))
        problem = sums.to_problem(extractor.body_sums, extractor.head_sums, settings)
        regressors = Updates(problem).alternate(blank, rounds=10)
        return cls(sums, regressors, Reservoir(np.zeros((0, body))), Reservoir(np.zeros((0, head))))


class Adaptation:
    def __init__(
        self, settings: OrientationSettings, extractor: FeatureExtractor, state: AdaptationState
    ) -> None:
        self._settings, self._extractor, self._state = settings, extractor, state

    def score(self, features: Features) -> np.ndarray:
        """(n, 2, COUNT): body, then head."""
        regressors = self._state.regressors
        return np.stack([features.body @ regressors.body.T, features.head @ regressors.head.T], 1)

    def learn(self, frame: Oriented, groups: Sequence[Group]) -> None:
        """Take in one frame whose groups are final."""
        state, sighting = self._state, frame.sighting
        features, seen = sighting.features, sighting.seen
        if features is None or not seen.any():
            return
        weights = frame.seconds * sighting.visibility[seen] ** 2
        state.sums.add_people(features, weights)
        state.body_reservoir.connect(features.body, weights, state.sums.body_edges)
        state.head_reservoir.connect(features.head, weights, state.sums.head_edges)
        self._connect_in_time(sighting, features, weights)
        if frame.heading_deg is not None and frame.steadiness is not None:
            steady = weights * frame.steadiness[seen] ** 2
            state.sums.add_walkers(features.body, frame.heading_deg[seen], steady)
        offsets, confidence = self._find_offsets(sighting, groups)
        state.sums.add_members(features.body, offsets[seen], weights * confidence[seen])

        state.unfitted_s += frame.seconds
        if state.unfitted_s >= REFIT_EVERY_S:
            self._refit()

    def teach(
        self, body: np.ndarray, view_deg: np.ndarray, confidence: np.ndarray, seconds: np.ndarray
    ) -> None:
        weights = seconds * np.interp(confidence, TEACHER_CONFIDENCE, [0, 1]) ** 2
        self._state.sums.add_taught(body, view_deg, weights)

    def _connect_in_time(self, now: Sighting, features: Features, weights: np.ndarray) -> None:
        before, sums = self._state.previous, self._state.sums
        self._state.previous = now
        if before is None or before.features is None or now.time_s - before.time_s > NEARBY_S:
            return
        _, rows, earlier_rows = np.intersect1d(
            now.ids[now.seen], before.ids[before.seen], return_indices=True
        )
        earlier = before.features[earlier_rows]
        for edges, steps in (
            (sums.body_edges, features.body[rows] - earlier.body),
            (sums.head_edges, features.head[rows] - earlier.head),
        ):
            edges.add(steps, steps, weights[rows])

    def _find_offsets(
        self, now: Sighting, groups: Sequence[Group]
    ) -> tuple[np.ndarray, np.ndarray]:
        """From each person to their centre, in their viewing frame, and its weight (0: none)."""
        since_s = self._state.member_since_s
        self._state.member_since_s = {}
        centres, confidence = now.positions.copy(), np.zeros(len(now.ids))
        row_of = {person: row for row, person in enumerate(now.ids.tolist())}
        for group in groups:
            if group.kind != "formation" or group.confidence < LEAST_GROUP_CONFIDENCE:
                continue
            for person in group.members:
                joined_s = since_s.get((group.id, person), now.time_s)
                self._state.member_since_s[group.id, person] = joined_s
                if now.time_s - joined_s >= CONFIRMED_AFTER_S:
                    centres[row_of[person]] = group.centre
                    confidence[row_of[person]] = group.confidence
        offsets = now.to_view(centres - now.positions)
        return np.nan_to_num(offsets), confidence * np.isfinite(offsets[:, 0])

    def _refit(self) -> None:
        state, extractor = self._state, self._extractor
        state.sums.fade(np.exp(-state.unfitted_s / self._settings.memory_s))
        problem = state.sums.to_problem(extractor.body_sums, extractor.head_sums, self._settings)
        state.regressors = Updates(problem).alternate(state.regressors)
        state.unfitted_s = 0.0
