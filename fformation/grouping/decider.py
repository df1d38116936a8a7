"""The grouping stage: frames of people in, a decision on each out, after a fixed lag."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from fformation.errors import DataError
from fformation.grouping.affinity import Affinity, load_shipped
from fformation.grouping.identities import Identities
from fformation.grouping.lasting import SHORTEST_GROUP_S, keep_lasting
from fformation.grouping.odds import PairOdds, steady_odds, weigh_tick
from fformation.grouping.settings import GroupingSettings
from fformation.grouping.spaces import Partition, find_partition, nest_bounds
from fformation.grouping.timeline import HORIZON_S, ROUNDING_S, PoseTick, Timeline, find_ids
from fformation.people import Group, People

CUES_AHEAD_S = 4.0  # the part of the lag that the cues get; the rest steadies what was made of them
BOUND_COLUMNS = "strict_group", "loose_group"


@dataclass(frozen=True)
class Decision:
    """One frame's groups, and its formations under a stricter and a looser reading.

    Each reading has a label for each of the frame's people, equal for those who are together,
    and NaN for those without a position.
    """

    groups: list[Group]
    strict: np.ndarray
    loose: np.ndarray

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """Its part of the people table."""
        return dict(zip(BOUND_COLUMNS, (self.strict, self.loose), strict=True))


@dataclass
class HeldTick:
    odds: PairOdds
    frames: list[People]  # emptied once they are released
    partition: Partition | None = None  # made once, with as much of the future as is known by then


@dataclass
class GrouperState:
    timeline: Timeline = field(default_factory=Timeline)
    undecided: deque[HeldTick] = field(default_factory=deque)
    decided: deque[HeldTick] = field(default_factory=deque)
    shown: list[Group] = field(default_factory=list)  # of the last tick decided
    identities: Identities = field(default_factory=Identities)
    tables: list[np.ndarray] = field(default_factory=list)  # corners, as x + iy


class Decider:
    """Works as `Grouper` does, but also says how much of each frame is in doubt."""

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

    def set_tables(self, tables: Iterable[ArrayLike]) -> None:
        outlines = [np.asarray(corners, float) for corners in tables]
        for outline in outlines:
            if outline.shape[1:] != (2,) or not len(outline) or not np.isfinite(outline).all():
                raise DataError(
                    f"A table must be a list of (x, y) corners, not {outline.tolist()}."
                )
        self.state.tables = [outline @ [1, 1j] for outline in outlines]

    def push(self, people: People) -> list[Decision]:
        if math.isnan(people.time_s):
            return self._judge_snapshot(people)
        self._enter(self.state.timeline.push(people, min(0.75 * self.settings.lag_s, CUES_AHEAD_S)))
        return self._release(people.time_s - self.settings.lag_s + ROUNDING_S)

    def drain(self) -> list[Decision]:
        self._enter(self.state.timeline.drain())
        return self._release(math.inf)

    def flush(self) -> list[Decision]:
        released = self._finish()
        self.state.identities.recent.clear()
        return released

    def _finish(self) -> list[Decision]:
        released = self.drain()
        self.state.timeline.past.clear()
        self.state.decided.clear()
        self.state.shown = []
        return released

    def _judge_snapshot(self, people: People) -> list[Decision]:
        released = self._finish()
        self.state.timeline.gathering.append(replace(people, time_s=0.0))
        [decision] = self._finish()
        # Only the snapshot before can pass its ids on.
        self.state.identities.recent = {group.id: (0.0, group) for group in decision.groups}
        return [*released, decision]

    def _enter(self, ticks: Iterable[tuple[PoseTick, list[PoseTick]]]) -> None:
        for tick, around in ticks:
            odds = weigh_tick(tick, around, self.state.tables, self._affinity)
            self.state.undecided.append(HeldTick(odds, tick.frames))

    def _release(self, until_s: float) -> list[Decision]:
        released = []
        while self.state.undecided and self.state.undecided[0].frames[0].time_s <= until_s:
            released += self._decide_next()
        return released

    def _decide_next(self) -> list[Decision]:
        state, settings = self.state, self.settings
        current = state.undecided.popleft()
        now, frames, current.frames = current.odds, current.frames, []
        state.decided.append(current)
        while now.time_s - state.decided[0].odds.time_s > HORIZON_S:
            state.decided.popleft()
        near = self._partition_near(now.time_s)
        place = next(row for row, each in enumerate(near) if each is current.partition)
        state.shown = keep_lasting(near, place, state.shown, settings.lag_s)
        since_s = now.time_s - settings.rejoin_s - 1.5 * now.step_s
        groups = state.identities.assign(state.shown, now.time_s, since_s)
        if not any(map(len, frames)):
            return [Decision([], *np.zeros((2, 0), np.float32))] * len(frames)
        labels = nest_bounds(now.ids, near[place].bounds, groups).astype(np.float32)
        # The last column is for those who are not in the tick.
        bounds = np.pad(labels, [(0, 0), (0, 1)], constant_values=np.nan)
        return [
            Decision(fit_to_frame(groups, frame), *bounds[:, np.where(found, rows, -1)])
            for frame in frames
            for rows, found in [find_ids(now.ids, frame.ids)]
        ]

    def _partition_near(self, time_s: float) -> list[Partition]:
        held = [*self.state.decided, *self.state.undecided]
        around, near = [tick.odds for tick in held], []
        before: list[Group] = []
        for tick in held:
            if tick.odds.time_s - time_s > SHORTEST_GROUP_S:
                break
            if tick.partition is None:
                odds, readiness = steady_odds(tick.odds, around), self.settings.readiness
                tick.partition = find_partition(tick.odds, odds, before, around, readiness)
            before = tick.partition.groups
            if time_s - tick.odds.time_s <= SHORTEST_GROUP_S:
                near.append(tick.partition)
        return near


def fit_to_frame(groups: list[Group], frame: People) -> list[Group]:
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
