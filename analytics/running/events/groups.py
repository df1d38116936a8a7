"""Groups forming, changing and ending, told once each change has lasted."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from analytics.store.rows import FrameResult, Stamp
from fformation.people import Group

Event = dict[str, Any]  # one JSON object (docs/live.md)
Seat = tuple[int, int]  # a group's id and a member's


@dataclass
class Announced:
    groups: dict[int, Group] = field(default_factory=dict)  # as each was last seen
    seats: set[Seat] = field(default_factory=set)  # what listeners have been told
    differs_since_s: dict[Seat, float] = field(default_factory=dict)  # from what they were told
    last: Stamp | None = None


class GroupEvents:
    def __init__(self, source: str, id_offset: int, settle_s: float, state: Announced) -> None:
        self._source, self._id_offset, self._settle_s = source, id_offset, settle_s
        self._state = state

    def push(self, results: Iterable[FrameResult]) -> list[Event]:
        return [event for result in results for event in self._take(result)]

    def end_all(self) -> list[Event]:
        """At an outage, or at the end."""
        state = self._state
        events = []
        if state.last is not None:
            now_s = state.last.time_s or 0.0
            since_s = {seat: state.differs_since_s.get(seat, now_s) for seat in state.seats}
            events = self._settle(since_s, state.last)
        state.groups, state.differs_since_s = {}, {}
        return events

    def _take(self, result: FrameResult) -> list[Event]:
        state, now_s = self._state, result.stamp.time_s or 0.0
        state.last = result.stamp
        state.groups |= {group.id: group for group in result.groups}
        seats = {(group.id, member) for group in result.groups for member in group.members}
        since_s = {seat: state.differs_since_s.get(seat, now_s) for seat in seats ^ state.seats}
        state.differs_since_s = since_s
        settled = {seat: s for seat, s in since_s.items() if now_s - s >= self._settle_s - 1e-6}
        events = self._settle(settled, result.stamp)
        needed = {group_id for group_id, _ in seats | state.seats}
        state.groups = {key: group for key, group in state.groups.items() if key in needed}
        return events

    def _settle(self, since_s: dict[Seat, float], stamp: Stamp) -> list[Event]:
        state, events = self._state, []
        for group_id in sorted({group_id for group_id, _ in since_s}):
            changed = {member: s for (key, member), s in since_s.items() if key == group_id}
            before = {member for key, member in state.seats if key == group_id}
            after = before ^ changed.keys()
            if len(after) < 2:
                after = set()
            if before == after:
                continue
            for member in before ^ after:
                state.seats ^= {(group_id, member)}
                state.differs_since_s.pop((group_id, member), None)
            if before and after:
                events += [
                    self._describe(
                        "joined" if member in after else "left", group_id, after, s, stamp
                    )
                    | {"person_id": member + self._id_offset}
                    for member, s in sorted(changed.items())
                ]
            else:
                kind = "formed" if after else "ended"
                began_s = max(changed.values())
                events.append(self._describe(kind, group_id, after or before, began_s, stamp))
        return events

    def _describe(
        self, kind: str, group_id: int, members: set[int], since_s: float, stamp: Stamp
    ) -> Event:
        group = self._state.groups[group_id]
        return {
            "event": f"group_{kind}",
            "source": self._source,
            "timestamp": stamp.timestamp and stamp.timestamp.isoformat(),
            "frame": stamp.frame,
            "time_s": stamp.time_s,
            "since_s": since_s,
            "group_id": group_id + self._id_offset,
            "kind": group.kind,
            "members": [int(member) + self._id_offset for member in sorted(members)],
            "x_m": round(float(group.centre[0]), 2),
            "y_m": round(float(group.centre[1]), 2),
        }
