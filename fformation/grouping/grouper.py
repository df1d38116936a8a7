"""The grouping stage: frames of people in, their groups out, after a fixed lag."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from fformation.grouping.affinity import Affinity, load_shipped
from fformation.grouping.ballot import Ballot, cast_votes, steady_chances
from fformation.grouping.identities import Identities
from fformation.grouping.lasting import SHORTEST_GROUP_S, Found, keep_lasting
from fformation.grouping.settings import GroupingSettings
from fformation.grouping.spaces import find_spaces
from fformation.grouping.timeline import HORIZON_S, ROUNDING_S, Tick, Timeline
from fformation.people import Group, People

CUES_AHEAD_S = 4.0
TIME_TERM_S = 0.7  # how far to either side of a tick the clustering reaches


@dataclass
class Entry:
    frames: list[People]  # emptied once they are released
    ballot: Ballot
    steadied: Ballot | None = None
    found: Found | None = None


@dataclass
class GrouperState:
    timeline: Timeline = field(default_factory=Timeline)
    undecided: deque[Entry] = field(default_factory=deque)
    decided: deque[Entry] = field(default_factory=deque)
    shown: list[Group] = field(default_factory=list)  # of the last tick decided
    identities: Identities = field(default_factory=Identities)
    tables: list[np.ndarray] = field(default_factory=list)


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

    def set_tables(self, tables: Iterable[ArrayLike]) -> None:
        """The room's tables from now on, each as the corners (k, 2) of its top, in metres."""
        self.state.tables = [np.array(corners, float).reshape(-1, 2) for corners in tables]

    def push(self, people: People) -> list[list[Group]]:
        """The groups of each earlier frame that is now decided, oldest first."""
        if math.isnan(people.time_s):
            return self._judge_snapshot(people)
        self._enter(self.state.timeline.push(people, look_ahead(self.settings.lag_s)))
        return self._release(people.time_s - self.settings.lag_s + ROUNDING_S)

    def drain(self) -> list[list[Group]]:
        """The groups of all frames still held. They may carry on into later frames."""
        self._enter(self.state.timeline.drain())
        return self._release(math.inf)

    def flush(self) -> list[list[Group]]:
        """The groups of all frames still held. No group carries on past this."""
        released = self._finish()
        self.state.identities.recent.clear()
        return released

    def _finish(self) -> list[list[Group]]:
        released = self.drain()
        self.state.timeline.past.clear()
        self.state.decided.clear()
        self.state.shown = []
        return released

    def _judge_snapshot(self, people: People) -> list[list[Group]]:
        released = self._finish()
        self.state.timeline.gathering.append(replace(people, time_s=0.0))
        [groups] = self._finish()
        # Only the snapshot before can pass its ids on.
        self.state.identities.recent = {group.id: (0.0, group) for group in groups}
        return [*released, groups]

    def _enter(self, ticks: Iterable[tuple[Tick, list[Tick]]]) -> None:
        for tick, around in ticks:
            self.state.undecided.append(
                Entry(tick.frames, cast_votes(tick, around, self._affinity))
            )

    def _release(self, until_s: float) -> list[list[Group]]:
        released = []
        while self.state.undecided and self.state.undecided[0].frames[0].time_s <= until_s:
            groups = self._decide_next()
            entry = self.state.undecided.popleft()
            released += [_fit_to_frame(groups, frame) for frame in entry.frames]
            self.state.decided.append(replace(entry, frames=[]))
        return released

    def _decide_next(self) -> list[Group]:
        decided, current = self.state.decided, self.state.undecided[0]
        time_s, step_s = current.ballot.time_s, current.ballot.step_s
        while decided and time_s - decided[0].ballot.time_s > HORIZON_S:
            decided.popleft()
        entries = [*decided, *self.state.undecided]
        near, now = _select_near(entries, current, SHORTEST_GROUP_S)
        found = [_cluster(entry, entries) for entry in near]
        self.state.shown = keep_lasting(found, now, self.state.shown, self.settings.lag_s)
        since_s = time_s - self.settings.rejoin_s - 1.5 * step_s
        return self.state.identities.assign(self.state.shown, time_s, since_s)


def _cluster(entry: Entry, entries: Sequence[Entry]) -> Found:
    """Done once for each entry, with as much of the future as is known by then."""
    if entry.found is None:
        ballot = entry.ballot
        near, now = _select_near(entries, entry, max(TIME_TERM_S, 1.5 * ballot.step_s))
        ballots = [_steady(other, entries) for other in near]
        entry.found = Found(ballot.time_s, ballot.step_s, find_spaces(ballots, now))
    return entry.found


def _steady(entry: Entry, entries: Sequence[Entry]) -> Ballot:
    if entry.steadied is None:
        entry.steadied = steady_chances(entry.ballot, [other.ballot for other in entries])
    return entry.steadied


def _select_near(entries: Sequence[Entry], own: Entry, reach_s: float) -> tuple[list[Entry], int]:
    """Those within reach of `own`, and its place among them."""
    near = [entry for entry in entries if abs(entry.ballot.time_s - own.ballot.time_s) <= reach_s]
    return near, next(place for place, entry in enumerate(near) if entry is own)


def look_ahead(lag_s: float) -> float:
    """The part of the lag that the cues get; the rest steadies what was made of them."""
    return min(0.75 * lag_s, CUES_AHEAD_S)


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
