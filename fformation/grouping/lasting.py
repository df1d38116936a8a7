"""Drops groups that pass in a moment, and keeps those that a moment's noise would break."""

from collections.abc import Sequence

from fformation.grouping.spaces import Partition
from fformation.people import Group

SHORTEST_GROUP_S = 1.9  # about a greeting; just under 2, so that six ticks pass
# A short lag cannot see that far ahead, and a group's start would be reported late.
SHORTEST_LIVE_GROUP_S = 0.9
LONGEST_BLINK_S = 1.1  # three ticks


def keep_lasting(
    ticks: Sequence[Partition], now: int, shown: Sequence[Group], lag_s: float
) -> list[Group]:
    """The groups of `ticks[now]`, given those `shown` at the tick before."""
    current, before, after = ticks[now], ticks[:now][::-1], ticks[now + 1 :]
    shortest_s = min(SHORTEST_GROUP_S, max(SHORTEST_LIVE_GROUP_S, lag_s / 4))
    kept = [
        group
        for group in current.groups
        if _find_continuation(group, shown)
        or current.step_s + _follow(group, before) + _follow(group, after) > shortest_s
    ]
    busy = {member for group in kept for member in group.members}
    soon = [g for t in after if t.time_s - current.time_s < LONGEST_BLINK_S for g in t.groups]
    return kept + [g for g in shown if busy.isdisjoint(g.members) and _find_continuation(g, soon)]


def _follow(group: Group, ticks: Sequence[Partition]) -> float:
    """For how long the group carries on through these ticks without a break."""
    lasted_s = 0.0
    for tick in ticks:
        if not (continued := _find_continuation(group, tick.groups)):
            break
        group, lasted_s = continued, lasted_s + tick.step_s
    return lasted_s


def _find_continuation(group: Group, others: Sequence[Group]) -> Group | None:
    members = set(group.members)
    for other in others:
        if other.kind == group.kind and len(members.intersection(other.members)) > 1:
            return other
    return None
