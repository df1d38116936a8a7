"""Two accounts of who was with whom, cut into slices of time in which neither changes."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from analytics.importers.codings import Interval

Members = frozenset[str]
Range = tuple[float, float]
Groups = dict[Members, str | None]  # with the label that each has, if any


@dataclass(frozen=True)
class Slice:
    start_s: float
    end_s: float
    present: Members  # in view, whether in a group or not
    coded: Groups
    found: Groups


def to_ms(seconds: float) -> int:
    """ELAN's and BORIS's precision, rounded as our export rounds."""
    return math.floor(seconds * 1000 + 0.5)


def cut_slices(
    coded: Sequence[Interval],
    found: Sequence[Interval],
    presence: Sequence[Interval],
    scored: Sequence[Range],
) -> Iterator[Slice]:
    """In order of time, and only within `scored`."""
    lists = coded, found, presence, [Interval(*times, ()) for times in scored]
    changes: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for side, stays in enumerate(lists):
        for index, stay in enumerate(stays):
            if to_ms(stay.start_s) < to_ms(stay.end_s):
                changes[to_ms(stay.start_s)].append((side, index))
                changes[to_ms(stay.end_s)].append((side, index))
    active: list[dict[int, Interval]] = [{} for _ in lists]  # in the order that they began
    for start_ms, end_ms in pairwise(sorted(changes)):
        for side, index in changes[start_ms]:
            if not active[side].pop(index, None):
                active[side][index] = lists[side][index]
        if active[3]:
            present = frozenset(person for stay in active[2].values() for person in stay.members)
            groups = _gather(active[0].values()), _gather(active[1].values())
            yield Slice(start_ms / 1000, end_ms / 1000, present, *groups)


def follow_groups(before: Iterable[Members], now: Iterable[Members]) -> dict[Members, Members]:
    """The earlier group that each carries on: one to one, by the most members kept, from two."""
    pairs = sorted(
        ((new, old) for old in before for new in now if len(new & old) > 1),
        key=lambda pair: (-len(pair[0] & pair[1]), sorted(pair[0]), sorted(pair[1])),
    )
    followed: dict[Members, Members] = {}
    for new, old in pairs:
        if new not in followed and old not in followed.values():
            followed[new] = old
    return followed


def _gather(stays: Iterable[Interval]) -> Groups:
    labels: dict[str, str] = {}  # of two at once, as --bridge makes them, the later holds
    parts: dict[Hashable, set[str]] = defaultdict(set)
    for index, stay in enumerate(stays):
        if stay.label is None:
            parts[index].update(stay.members)
        else:
            labels |= dict.fromkeys(stay.members, stay.label)
    for person, label in labels.items():
        parts[label].add(person)
    group_of: dict[str, Members] = {}
    for part in parts.values():
        joined = frozenset(part).union(*(group_of.get(person, ()) for person in part))
        group_of |= dict.fromkeys(joined, joined)
    return {group: labels.get(min(group)) for group in group_of.values() if len(group) > 1}
