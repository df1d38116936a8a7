"""Hindsight over the ticks held back: which trails are people, and which are the same person."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from trackers.fusion.columns import Columns
from trackers.fusion.trails import Fixes, Merge, TrailState
from trackers.fusion.votes import Votes

# Log odds: against a new trail being anybody, and the most that its past or future counts for.
NEW_TRAIL_ODDS, SUREST_ODDS = -3.0, 6.0
SETTLE_S = 1.5  # how long a trail is watched before it is given an id
END_S = 1.0  # how much of a trail's end shows its speed, height and tracks
LONGEST_OVERLAP_S = 0.5  # a person's next trail may begin this long before the last one ends
# How far someone strays from their course in a second unseen, and how far off a trail's end is.
STRAY_M_S, END_ERROR_M, TOP_ERROR_M = 0.85, 0.3, 0.05
SAME_TRACK_ODDS = 4.0  # a camera, which also knows clothes, takes two trails for one person
ARRIVALS_PER_M2 = 0.01  # against which a lost person's whereabouts are weighed
# Someone who stood still and was lost from sight is likelier to be there yet than a walker.
STILL_M_S, STAYS = 0.4, 0.5


@dataclass(frozen=True)
class Links(Columns):
    """The trail of each camera's track at each tick; 0 for none."""

    tick: np.ndarray
    key: np.ndarray
    trail: np.ndarray


@dataclass
class Held:
    """The latest ticks, in order. `votes` has a row for each fix."""

    fixes: Fixes
    votes: Votes
    links: Links

    def merge(self, merge: Merge) -> None:
        for table in self.fixes, self.links:
            table.trail[(table.trail == merge.trail) & (table.tick >= merge.from_tick)] = merge.into

    def extend(self, later: "Held") -> "Held":
        return Held(
            Fixes.join([self.fixes, later.fixes]),
            Votes.join([self.votes, later.votes]),
            Links.join([self.links, later.links]),
        )

    def keep(self, fixes: np.ndarray, links: np.ndarray) -> None:
        self.fixes, self.votes, self.links = self.fixes[fixes], self.votes[fixes], self.links[links]


@dataclass(frozen=True)
class TrailEnd:
    tick: int
    point: np.ndarray  # (3,)
    velocity: np.ndarray  # (2,), in metres a second
    keys: list[int]  # the cameras' tracks that were on it


@dataclass
class Identity:
    person_id: int
    end: TrailEnd  # where they were last seen
    was_there: bool = False  # at the first tick held


@dataclass
class Roster:
    by_trail: dict[int, Identity] = field(default_factory=dict)
    count: int = 0


def find_real(held: Held, identities: Roster) -> np.ndarray:
    """Which fixes are somebody's, going by the votes before and after them."""
    trails, columns = np.unique(held.fixes.trail, return_inverse=True)
    rows = held.fixes.tick - held.fixes.tick[:1]
    votes = np.zeros((rows.max(initial=0) + 1, len(trails)))
    np.add.at(votes, (rows, columns), held.votes.odds)
    known = [identities.by_trail.get(trail) for trail in trails.tolist()]
    past = np.array([SUREST_ODDS if who and who.was_there else NEW_TRAIL_ODDS for who in known])
    odds, future = votes.copy(), np.zeros(len(trails))
    for early, late in zip(range(len(votes)), range(len(votes) - 1, -1, -1), strict=True):
        odds[early] += past
        odds[late] += future
        past = np.minimum(np.maximum(past + votes[early], -SUREST_ODDS), SUREST_ODDS)
        future = np.minimum(np.maximum(future + votes[late], -SUREST_ODDS), SUREST_ODDS)
    return odds[rows, columns] > 0


def settle(
    held: Held,
    identities: Roster,
    trails: TrailState,
    due_tick: int,
    step_s: float,
    max_hidden_s: float,
) -> None:
    """Gives each new trail that is old enough, or that begins by `due_tick`, an id."""
    is_used = find_real(held, identities) & held.votes.seen
    fixes, known = held.fixes[is_used], identities.by_trail
    if not len(fixes):
        return
    ripe_tick = max(due_tick, fixes.tick[-1] - SETTLE_S / step_s)
    starts, ends = {}, {}
    for trail in dict.fromkeys(fixes.trail.tolist()):
        own = fixes[fixes.trail == trail]
        ends[trail] = _describe_end(own, held.links, step_s, -1)
        if trail in known:
            known[trail].end = ends[trail]
        else:
            starts[trail] = _describe_end(own, held.links, step_s, 0)
    while starts and starts[first := next(iter(starts))].tick <= ripe_tick:
        # The other new trails take part, so that their own past is not given to this one.
        old = _find_past(known, starts, step_s, max_hidden_s).get(first)
        start = starts.pop(first)
        if old is None:
            identities.count += 1
            known[first] = Identity(identities.count, ends[first])
            continue
        held.keep(*((t.trail != old) | (t.tick < start.tick) for t in (held.fixes, held.links)))
        held.merge(Merge(first, old, 0))
        trails.rename(first, old)
        known[old].end = ends[first]


def _describe_end(fixes: Fixes, links: Links, step_s: float, side: int) -> TrailEnd:
    tick = int(fixes.tick[side])
    near = fixes[np.abs(fixes.tick - tick) <= END_S / step_s]
    first, last = near.tick[[0, -1]]
    velocity = (near.points[-1, :2] - near.points[0, :2]) / max((last - first) * step_s, END_S / 2)
    links = links[slice(*np.searchsorted(links.tick, [first, last + 1]))]
    keys = sorted(set(links.key[links.trail == fixes.trail[0]].tolist()))
    return TrailEnd(
        tick, np.append(fixes.points[side, :2], near.points[:, 2].mean()), velocity, keys
    )


def _find_past(
    known: dict[int, Identity], starts: dict[int, TrailEnd], step_s: float, max_hidden_s: float
) -> dict[int, int]:
    """The earlier trail, if any, that each new one carries on."""
    odds = np.zeros((len(starts), len(known)))
    for row, start in enumerate(starts.values()):
        for column, identity in enumerate(known.values()):
            gap_s = (start.tick - identity.end.tick) * step_s
            if -LONGEST_OVERLAP_S <= gap_s <= max_hidden_s and identity.end.tick != start.tick:
                odds[row, column] = max(_weigh_link(identity.end, start, max(gap_s, 0)), 0)
    new, old = list(starts), list(known)
    pairs = zip(*linear_sum_assignment(odds, maximize=True), strict=True)
    return {new[row]: old[column] for row, column in pairs if odds[row, column] > 0}


def _weigh_link(end: TrailEnd, start: TrailEnd, gap_s: float) -> float:
    """The log odds that whoever was lost at `end` is the one who turns up at `start`."""

    def find_density(miss: np.ndarray, spread_m: float) -> float:
        return np.exp(-(miss @ miss) / spread_m**2 / 2) / (2 * np.pi * spread_m**2)

    move = start.point[:2] - end.point[:2]
    course = (end.velocity + start.velocity) / 2 * min(gap_s, 2 * END_S)
    density = find_density(move - course, END_ERROR_M + STRAY_M_S * gap_s)
    stays = STAYS * np.exp(-(end.velocity @ end.velocity) / STILL_M_S**2)
    density = (1 - stays) * density + stays * find_density(move, END_ERROR_M)
    taller = (start.point[2] - end.point[2]) / TOP_ERROR_M
    odds = np.log(density / ARRIVALS_PER_M2 + 1e-12) - np.log1p(taller**2 / 2)
    return float(odds + SAME_TRACK_ODDS * (not set(end.keys).isdisjoint(start.keys)))
