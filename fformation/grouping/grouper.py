"""The grouping stage: frames of people in, their groups out, after a fixed lag."""

import math
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from fformation.grouping.affinity import Affinity, load_shipped
from fformation.grouping.cues import describe_scene
from fformation.grouping.identities import Identities
from fformation.grouping.settings import GroupingSettings
from fformation.grouping.spaces import Ballot, find_spaces
from fformation.grouping.timeline import ROUNDING_S, TICK_S, Tick, Timeline, make_window
from fformation.people import Group, People

SMOOTHING_S = 0.7  # how far to either side of a tick the time term reaches
SLOWEST_STEP_S = 6.0  # ticks further apart than this are not tied together
BRISK_STEP_S = 1.0


@dataclass
class GrouperState:
    timeline: Timeline = field(default_factory=Timeline)
    undecided: deque[tuple[Tick, Ballot]] = field(default_factory=deque)
    decided: deque[tuple[float, Ballot]] = field(default_factory=deque)
    identities: Identities = field(default_factory=Identities)


class Grouper:
    """Finds formations and walking groups in frames of any rate.

    Times must not fall. A frame whose time is NaN is a snapshot, judged alone and at once.
    """

    def __init__(
        self,
        settings: GroupingSettings,
        state: GrouperState | None = None,
        *,
        affinity: Affinity | None = None,
    ) -> None:
        self.settings = settings
        self.state = state or GrouperState()
        self._affinity = affinity or load_shipped()

    def push(self, people: People) -> list[list[Group]]:
        """The groups of each earlier frame that is now decided, oldest first."""
        if math.isnan(people.time_s):
            return self._judge_snapshot(people)
        for tick, around in self.state.timeline.push(people, look_ahead(self.settings.lag_s)):
            self.state.undecided.append((tick, self._cast_votes(tick, around)))
        return self._release(people.time_s - self.settings.lag_s + ROUNDING_S)

    def flush(self) -> list[list[Group]]:
        """The groups of all frames still held. No group carries on past this."""
        released = self._drain()
        self.state.identities.recent.clear()
        return released

    def _drain(self) -> list[list[Group]]:
        for tick, around in self.state.timeline.flush():
            self.state.undecided.append((tick, self._cast_votes(tick, around)))
        released = self._release(math.inf)
        self.state.decided.clear()
        return released

    def _judge_snapshot(self, people: People) -> list[list[Group]]:
        released = self._drain()
        # Only the snapshot before can pass its ids on.
        before = {key: group for key, (_, group) in self.state.identities.recent.items()}
        self.state.timeline.gathering.append(replace(people, time_s=0.0))
        self.state.identities.recent = {key: (0.0, group) for key, group in before.items()}
        [groups] = self._drain()
        self.state.identities.recent = {group.id: (0.0, group) for group in groups}
        return [*released, groups]

    def _cast_votes(self, tick: Tick, around: list[Tick]) -> Ballot:
        pairs, chances = np.zeros((0, 2), int), np.zeros(0)
        if not len(tick.ids):
            return Ballot(TICK_S, tick.ids, np.zeros((0, 2)), chances, chances, pairs, chances)
        window = make_window(tick, around)
        scene = describe_scene(window)
        if len(scene.pairs):
            pairs = scene.pairs
            chances = self._affinity.predict(scene.cues, pairs, scene.positions, scene.facing)
        if window.step_s < BRISK_STEP_S:
            # Someone glimpsed for a single tick may well be walking.
            chances = chances * scene.motion.known[pairs].all(axis=1)
        votes = np.column_stack([scene.votes.real, scene.votes.imag])
        step_s = min(window.step_s, SLOWEST_STEP_S)
        motion = scene.motion
        return Ballot(step_s, tick.ids, votes, motion.velocity, motion.speed, pairs, chances)

    def _release(self, until_s: float) -> list[list[Group]]:
        released = []
        while self.state.undecided and self.state.undecided[0][0].start_s <= until_s:
            tick, ballot = self.state.undecided.popleft()
            groups = self._decide(tick.time_s, ballot)
            released += [_fit_to_frame(groups, frame) for frame in tick.frames]
        return released

    def _decide(self, time_s: float, ballot: Ballot) -> list[Group]:
        decided = self.state.decided
        reach_s = max(SMOOTHING_S, 1.5 * ballot.step_s)
        while decided and time_s - decided[0][0] > reach_s:
            decided.popleft()
        ahead = [later for tick, later in self.state.undecided if tick.time_s - time_s <= reach_s]
        groups = find_spaces([*(earlier for _, earlier in decided), ballot, *ahead], len(decided))
        decided.append((time_s, ballot))
        since_s = time_s - self.settings.rejoin_s - 1.5 * ballot.step_s
        return self.state.identities.assign(groups, time_s, since_s)


def look_ahead(lag_s: float) -> float:
    """The part of the lag that the cues get; the rest is the time term's."""
    return lag_s - min(SMOOTHING_S, lag_s / 4)


def _fit_to_frame(groups: list[Group], frame: People) -> list[Group]:
    """A tick's groups among those present in one of its frames. Walkers take their centre along."""
    if not groups:
        return []
    places = dict(zip(frame.ids.tolist(), frame.positions.tolist(), strict=True))
    fitted = []
    for group in groups:
        members = tuple(member for member in group.members if member in places)
        if len(members) < 2:
            continue
        centre = group.centre
        if group.kind == "walking":
            x, y = (sum(places[member][axis] for member in members) for axis in (0, 1))
            centre = (x / len(members), y / len(members)) if math.isfinite(x + y) else centre
        fitted.append(Group(group.id, group.kind, members, centre, group.confidence))
    return fitted
