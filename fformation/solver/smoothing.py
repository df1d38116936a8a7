"""From scores on keyframes to a steady angle in every frame, with a fixed lag."""

from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from fformation.solver import beliefs, headings, walks
from fformation.solver.beliefs import BINS, BODY
from fformation.solver.headings import REACH_S
from fformation.solver.settings import OrientationSettings
from fformation.solver.sightings import Sighting, align

# The most that one keyframe stands for, and the longest wait for one.
TICK_S = 0.5
LONGEST_WAIT_S = 1.0


@dataclass(frozen=True)
class Oriented:
    sighting: Sighting
    facing: np.ndarray  # (n, 2, 2): body and head as view vectors; length is confidence
    seconds: float = 0.0  # the time that a keyframe stands for
    heading_deg: np.ndarray | None = None  # view angles, on keyframes
    steadiness: np.ndarray | None = None


@dataclass(frozen=True)
class Reading:
    sighting: Sighting
    evidence: np.ndarray
    seconds: float
    earlier: list[Sighting]  # the frames since the tick before


@dataclass
class SmootherState:
    ahead: deque[Reading] = field(default_factory=deque)
    between: list[Sighting] = field(default_factory=list)
    behind: deque[Sighting] = field(default_factory=deque)
    last_tick_s: float = -np.inf
    # At the last of `behind`: what the past alone says, and what was given out.
    forward: np.ndarray = field(default_factory=lambda: np.ones((0, 2, BINS)))
    facing: np.ndarray = field(default_factory=lambda: np.zeros((0, 2, 2)))


class Smoother:
    """Forward-backward smoothing on keyframes; the frames between are interpolated."""

    def __init__(self, settings: OrientationSettings, state: SmootherState) -> None:
        self._lag_s = settings.lag_s
        self._walks = walks if settings.walks == "segmentation" else headings
        self._state = state

    def push(self, sighting: Sighting, scores: np.ndarray | None) -> list[Oriented]:
        """`scores` is (seen, 2, COUNT) on a keyframe."""
        state = self._state
        if scores is None and sighting.time_s - state.last_tick_s < LONGEST_WAIT_S:
            state.between.append(sighting)
        else:
            self._add_tick(sighting, scores)
        released = []
        while state.ahead and state.ahead[0].sighting.time_s + self._lag_s <= sighting.time_s:
            released += self._release_tick()
        return released

    def flush(self) -> list[Oriented]:
        state = self._state
        if state.between:
            self._add_tick(state.between.pop(), None)
        released = []
        while state.ahead:
            released += self._release_tick()
        state.behind.clear()
        state.last_tick_s = -np.inf
        return released

    def _add_tick(self, sighting: Sighting, scores: np.ndarray | None) -> None:
        state = self._state
        seconds = min(sighting.time_s - state.last_tick_s, TICK_S)
        evidence = np.ones((len(sighting.ids), 2, BINS))
        if scores is not None:
            # A head often shows above whoever hides the body.
            trust = sighting.visibility[sighting.seen, None].clip(0.1) ** (1, 0.5)
            evidence[sighting.seen] = beliefs.weigh_scores(scores, seconds * trust)
        state.ahead.append(Reading(sighting, evidence, seconds, state.between))
        state.between, state.last_tick_s = [], sighting.time_s

    def _release_tick(self) -> list[Oriented]:
        state = self._state
        tick = state.ahead[0]
        now = tick.sighting
        forward, facing = tick.evidence.copy(), np.zeros((0, 2, 2))
        heading_deg = steadiness = np.zeros(0)
        if len(now.ids):
            nearby = [*state.behind, *(later.sighting for later in state.ahead)]
            heading_deg, steadiness = self._walks.compute_headings(now, nearby)
            forward[:, BODY] *= beliefs.weigh_headings(heading_deg, tick.seconds * steadiness)
            if state.behind:
                forward *= _carry_to(now, state.behind[-1], state.forward)
            forward = beliefs.normalise(forward)
            facing = beliefs.to_facing(beliefs.join_at_neck(forward * self._look_back()))

        released = [self._interpolate(frame, now, facing) for frame in tick.earlier]
        state.ahead.popleft()
        state.behind.append(now)
        while state.behind[0].time_s < now.time_s - REACH_S:
            state.behind.popleft()
        state.forward, state.facing = forward, facing
        return [*released, Oriented(now, facing, tick.seconds, heading_deg, steadiness)]

    def _look_back(self) -> np.ndarray:
        """What the later ticks say about the oldest one."""
        ticks = self._state.ahead
        backward = np.ones_like(ticks[-1].evidence)
        for later, earlier in pairwise(reversed(ticks)):
            belief = beliefs.normalise(backward * later.evidence)
            backward = _carry_to(earlier.sighting, later.sighting, belief)
        return backward

    def _interpolate(self, frame: Sighting, after: Sighting, facing: np.ndarray) -> Oriented:
        if not len(frame.ids):
            return Oriented(frame, facing[:0])
        before = self._state.behind[-1]
        first = align(frame.ids, before.ids, self._state.facing, np.nan)
        last = align(frame.ids, after.ids, facing, np.nan)
        share = (frame.time_s - before.time_s) / (after.time_s - before.time_s)
        blend = (1 - share) * first + share * last
        return Oriented(frame, np.where(np.isnan(blend), np.fmax(first, last), blend))


def _carry_to(target: Sighting, origin: Sighting, belief: np.ndarray) -> np.ndarray:
    carried = beliefs.carry(belief, abs(target.time_s - origin.time_s))
    return align(target.ids, origin.ids, carried, 1.0)
