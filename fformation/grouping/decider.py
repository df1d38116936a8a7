"""The grouping stage: frames of people in, a decision on each out, after a fixed lag."""

import math
from bisect import bisect
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, takewhile

import numpy as np
from numpy.typing import ArrayLike

from fformation.errors import DataError
from fformation.grouping.affinity import Affinity, load_shipped
from fformation.grouping.identities import Identities
from fformation.grouping.lasting import SHORTEST_GROUP_S, keep_lasting
from fformation.grouping.odds import PairOdds, steady_odds, weigh_ticks
from fformation.grouping.settings import GroupingSettings
from fformation.grouping.snapshots import give_time
from fformation.grouping.spaces import Partition, find_partition, nest_bounds
from fformation.grouping.timeline import HORIZON_S, ROUNDING_S, Timeline, find_ids
from fformation.people import Group, People

CUES_AHEAD_S = 4.0  # the part of the lag that the cues get; the rest steadies what was made of them
# Several ticks at once cost little more than one. They may use what is left of a lag this long.
BATCH_S, SPARE_LAG_S = 2.0, 8.0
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
    snapshot: People | None = None  # the last frame, if it came without a time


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
        if self.state.snapshot is not None:
            self._finish()
        self.state.timeline.push(people)
        return self._release(people.time_s + ROUNDING_S)

    def drain(self) -> list[Decision]:
        self.state.timeline.close_tick()
        return self._release(math.inf)

    def flush(self) -> list[Decision]:
        released = self._finish()
        self.state.identities.recent.clear()
        return released

    def _finish(self) -> list[Decision]:
        released = self.drain()
        self.state.timeline.past.clear()
        self.state.decided.clear()
        self.state.shown, self.state.snapshot = [], None
        return released

    def _judge_snapshot(self, people: People) -> list[Decision]:
        people = give_time(people, self.state.snapshot)
        released = [] if people.time_s else self._finish()
        self.state.timeline.push(people)
        [decision] = self.drain()
        self.state.snapshot = people
        # Only the snapshot before can pass its ids on.
        self.state.identities.recent = {g.id: (people.time_s, g) for g in decision.groups}
        return [*released, decision]

    def _release(self, now_s: float) -> list[Decision]:
        """Nothing is worked out until a frame that is due needs it."""
        undecided, released = self.state.undecided, []
        if not undecided:
            self._weigh(now_s)
        while undecided and undecided[0].frames[0].time_s <= now_s - self.settings.lag_s:
            needed_s = undecided[0].odds.time_s + SHORTEST_GROUP_S
            open_s = next((t.odds.time_s for t in undecided if t.partition is None), -math.inf)
            if open_s <= needed_s:
                self._weigh(now_s)
                self._partition(needed_s)
            released += self._decide_next()
        return released

    def _weigh(self, now_s: float) -> None:
        state, ahead_s = self.state, min(0.75 * self.settings.lag_s, CUES_AHEAD_S)
        for around, batch in state.timeline.hand_on(now_s - ahead_s):
            odds = weigh_ticks(around, batch, state.tables, self._affinity)
            state.undecided += map(HeldTick, odds, (tick.frames for tick in around[batch]))

    def _partition(self, needed_s: float) -> None:
        """Of the ticks up to `needed_s`, and of as many more as the lag can spare."""
        held = [*self.state.decided, *self.state.undecided]
        around = [tick.odds for tick in held]
        times_s = [tick.time_s for tick in around]
        start = sum(tick.partition is not None for tick in held)
        if start == len(held) or times_s[start] > needed_s:
            return
        spare_s = min(BATCH_S, self.settings.lag_s - SPARE_LAG_S)
        batch = slice(start, bisect(times_s, max(needed_s, times_s[start] + spare_s)))
        for row, odds in enumerate(steady_odds(around, batch), start):
            before = held[row - 1].partition if row else None
            held[row].partition = find_partition(around, row, odds, before, self.settings.readiness)

    def _decide_next(self) -> list[Decision]:
        state, settings = self.state, self.settings
        current = state.undecided.popleft()
        now, frames, current.frames = current.odds, current.frames, []
        state.decided.append(current)
        while now.time_s - state.decided[0].odds.time_s > HORIZON_S:
            state.decided.popleft()
        before, after = (_list_near(t, now) for t in (reversed(state.decided), state.undecided))
        state.shown = keep_lasting(
            before[::-1] + after, len(before) - 1, state.shown, settings.lag_s
        )
        since_s = now.time_s - settings.rejoin_s - 1.5 * now.step_s
        groups = state.identities.assign(state.shown, now.time_s, since_s)
        if not any(map(len, frames)):
            return [Decision([], *np.zeros((2, 0), np.float32))] * len(frames)
        # The last column is for those who are not in the tick.
        bounds = np.full((2, len(now.ids) + 1), np.nan, np.float32)
        bounds[:, :-1] = nest_bounds(now.ids, before[0].bounds, groups)
        rows, found = find_ids(now.ids, np.concatenate([frame.ids for frame in frames]))
        strict, loose = bounds[:, np.where(found, rows, -1)]
        ends = pairwise(accumulate(map(len, frames), initial=0))
        return [
            Decision(fit_to_frame(groups, frame), strict[start:end], loose[start:end])
            for frame, (start, end) in zip(frames, ends, strict=True)
        ]


def _list_near(ticks: Iterable[HeldTick], now: PairOdds) -> list[Partition]:
    near = takewhile(lambda tick: abs(tick.odds.time_s - now.time_s) <= SHORTEST_GROUP_S, ticks)
    return [tick.partition for tick in near if tick.partition]


def fit_to_frame(groups: list[Group], frame: People) -> list[Group]:
    """A tick's groups among those present in one of its frames. Walkers take their centre along."""
    if not groups:
        return []
    rows = {person: row for row, person in enumerate(frame.ids.tolist())}
    fitted = []
    for group in groups:
        if group.kind == "formation" and all(map(rows.__contains__, group.members)):
            fitted.append(group)
        elif len(members := tuple(filter(rows.__contains__, group.members))) > 1:
            centre = group.centre
            if group.kind == "walking":
                places = [frame.positions[rows[member]].tolist() for member in members]
                x, y = (sum(axis) / len(members) for axis in zip(*places, strict=True))
                centre = (x, y) if math.isfinite(x + y) else centre
            fitted.append(Group(group.id, group.kind, members, centre, group.confidence))
    return fitted
