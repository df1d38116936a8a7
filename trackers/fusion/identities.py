"""Who is on each trail, with hindsight.

At every tick, the people known so far are matched afresh to the trails as they go on from there,
by course, height and the cameras' own ids. That one step gives a lost person their id back, undoes
a swap between two who passed close by, and tells one who comes in at a door from one who went out.

The constants were chosen together with those of `joints`.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from trackers.fusion.columns import Columns, column, look_up
from trackers.fusion.joints import Ends, lay_out, look_ahead, sum_ahead, weigh_joints
from trackers.fusion.sightings import ID_BITS
from trackers.fusion.trails import Fixes

SOON_S = 2.0  # trails that begin within this long take part, so that their people wait for them
SHORTEST_S = 1.0  # of a trail that makes a new person. Shorter ones are left over from a swap
SAME_TRAIL_ODDS = 0.6  # the filter saw each camera's boxes, which the fixes only sum up
UNBROKEN_ODDS = 0.1  # just enough to beat a newcomer's, which are 0
YOUNG_S = 10.0  # someone known for this long has half a claim: they may be another's double
MEMORY_S = 20.0  # of a person's height, and of whom a camera's track showed
TRACK_AHEAD_S = 8.0  # how much of a track's future counts
TRACK_DOUBT_S = 1.0  # one that is seen this long counts half
TRACK_WORTH = 1.5  # times its bond, as both its past and its future are known by now
# Newcomers per square metre, where nobody has come before. It is multiplied by a power of the
# number who lately came within this reach: a few are people found late, and many are a door.
ARRIVALS_PER_M2, DOOR_POWER, DOOR_M, DOOR_MEMORY_S = 0.0007, 2.5, 1.5, 60.0


@dataclass(frozen=True)
class Links(Columns):
    """What each camera's track showed at each tick."""

    tick: np.ndarray = column(int)
    key: np.ndarray = column(int)
    owner: np.ndarray = column(int)  # a trail, or once that is named a person; 0 for none
    seen: np.ndarray = column(bool)


class Outlook:
    """Some ticks of some trails, as tables (ticks, trails), from the fixes at which they were seen.

    `camera_odds` say what each camera's ids are worth.
    """

    def __init__(
        self,
        fixes: Fixes,
        links: Links,
        ticks: range,
        trails: np.ndarray,
        camera_odds: np.ndarray,
        step_s: float,
    ) -> None:
        self.ticks, self.trails, self.step_s = ticks, trails, step_s
        self.fixes = lay_out(fixes, ticks, trails, step_s)
        self.beginnings = look_ahead(self.fixes, step_s)
        self.last_tick = np.where(np.isfinite(self.fixes.tick), self.fixes.tick, -1).max(0)

        links = links[links.seen & np.isin(links.owner, trails)]
        self.keys, tracks = np.unique(links.key, return_inverse=True)
        cells = tracks * len(trails) + np.searchsorted(trails, links.owner)
        pairs, places = np.unique(cells, return_inverse=True)
        self._tracks, self._columns = np.divmod(pairs, len(trails))
        self._is_linked = np.zeros((len(ticks), len(pairs)), bool)
        self._is_linked[links.tick - ticks.start, places] = True
        self._ahead_s = sum_ahead(self._is_linked, TRACK_AHEAD_S, step_s)
        self._worth = TRACK_WORTH * camera_odds[self.keys >> ID_BITS]

    def weigh_tracks(self, row: int, track_s: np.ndarray) -> np.ndarray:
        """Log odds (people, trails), from how long each of `keys` has shown each person."""
        ahead_s = np.zeros((len(self.keys), len(self.trails)))
        ahead_s[self._tracks, self._columns] = self._ahead_s[row]
        totals = (track_s.sum(0) + TRACK_DOUBT_S) * (ahead_s.sum(1) + TRACK_DOUBT_S)
        return (track_s * (self._worth / totals)) @ ahead_s

    def list_links(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Places among `keys`, and among `trails`."""
        return self._tracks[self._is_linked[row]], self._columns[self._is_linked[row]]


@dataclass(frozen=True)
class Known(Ends):
    """People, as they were last seen."""

    ids: np.ndarray = column(int)
    trail: np.ndarray = column(int)  # 0 once it is someone else's
    track_s: np.ndarray = column(float, 0)  # for how long each of the roster's keys showed them


@dataclass
class Roster:
    known: Known = field(default_factory=Known)
    keys: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    arrivals: Ends = field(default_factory=Ends)
    count: int = 0  # of ids so far

    def name(self, outlook: Outlook, due_tick: int, max_hidden_s: float) -> np.ndarray:
        """The id of whoever is on each trail at each tick, or 0. After `due_tick` it is a guess."""
        ticks, step_s = outlook.ticks, outlook.step_s
        self._put_keys_first(outlook.keys)
        owners, due = np.zeros(outlook.fixes.tick.shape, int), due_tick + 1 - ticks.start
        for row in range(due):
            self._take(outlook, row, self._match(outlook, row, max_hidden_s))
            owners[row] = look_up(outlook.trails, self.known.trail, self.known.ids, 0)
        owners[due:] = look_up(outlook.trails, self.known.trail, self.known.ids, 0)
        self.known = self.known[(due_tick - self.known.tick) * step_s <= max_hidden_s]
        self.arrivals = self.arrivals[(due_tick - self.arrivals.tick) * step_s < 3 * DOOR_MEMORY_S]
        return owners

    def _put_keys_first(self, keys: np.ndarray) -> None:
        """Other tracks are remembered while they say anything of someone who is known."""
        track_s = self.known.track_s
        telling = self.keys[track_s.max(0, initial=0) > TRACK_DOUBT_S / 10]
        keys = np.append(keys, np.setdiff1d(telling, keys))
        columns = look_up(keys, self.keys, np.arange(len(self.keys)), -1)
        self.known = replace(self.known, track_s=np.pad(track_s, [(0, 0), (0, 1)])[:, columns])
        self.keys = keys

    def _match(self, outlook: Outlook, row: int, max_hidden_s: float) -> np.ndarray:
        """For each trail, the row of whoever goes on as it, or -1."""
        known, tick, step_s = self.known, outlook.ticks[row], outlook.step_s
        soon = np.flatnonzero(outlook.beginnings.tick[row] <= tick + SOON_S / step_s)
        beginnings = outlook.beginnings[row, soon]
        odds = weigh_joints(known, beginnings, step_s) - self._expect_arrivals(beginnings, step_s)
        odds += outlook.weigh_tracks(row, known.track_s[:, : len(outlook.keys)])[:, soon]
        odds[(tick - known.tick) * step_s > max_hidden_s] = 0
        is_same = known.trail[:, None] == outlook.trails[soon]
        # Someone who is seen without a break may prove to be another, but never a newcomer.
        is_unbroken = is_same & (beginnings.tick == known.tick[:, None] + 1)
        odds = (odds + SAME_TRAIL_ODDS * is_same).clip(UNBROKEN_ODDS * is_unbroken)
        odds *= (known.top_s / (known.top_s + YOUNG_S))[:, None]
        people, chosen = linear_sum_assignment(odds, maximize=True)
        found = np.full(len(outlook.trails), -1)
        found[soon[chosen]] = np.where(odds[people, chosen] > 0, people, -1)
        return found

    def _expect_arrivals(self, beginnings: Ends, step_s: float) -> np.ndarray:
        """The log density of newcomers at each."""
        age_s = (beginnings.tick - self.arrivals.tick[:, None]) * step_s
        apart_m = np.abs(beginnings.place - self.arrivals.place[:, None])
        near = np.exp(-age_s / DOOR_MEMORY_S - (apart_m / DOOR_M) ** 2 / 2).sum(0)
        return np.log(ARRIVALS_PER_M2) + DOOR_POWER * np.log1p(near)

    def _take(self, outlook: Outlook, row: int, person_of: np.ndarray) -> None:
        """Moves people on to their trails' fixes at this tick."""
        tick, step_s = outlook.ticks[row], outlook.step_s
        is_here = outlook.fixes.tick[row] == tick
        lasts = outlook.last_tick >= min(tick + SHORTEST_S / step_s, outlook.ticks[-1])
        if len(new := np.flatnonzero(is_here & lasts & (person_of < 0))):
            person_of[new] = len(self.known) + np.arange(len(new))
            self._add(outlook.fixes[row, new])
        known, here = self.known, np.flatnonzero(is_here & (person_of >= 0))
        people, fixes, kept = person_of[here], outlook.fixes[row, here], np.exp(-step_s / MEMORY_S)
        known.trail[(known.trail[:, None] == outlook.trails[is_here]).any(1)] = 0
        known.trail[people], known.tick[people] = outlook.trails[here], tick
        known.place[people], known.velocity[people] = fixes.place, fixes.velocity
        known.variance_m2[people] = fixes.variance_m2
        known.top_s[people] = top_s = kept * known.top_s[people] + step_s
        known.top_m[people] += (fixes.top_m - known.top_m[people]) * step_s / top_s
        tracks, columns = outlook.list_links(row)
        is_named = person_of[columns] >= 0
        known.track_s[:, tracks[is_named]] *= kept
        known.track_s[person_of[columns[is_named]], tracks[is_named]] += step_s

    def _add(self, fixes: Ends) -> None:
        # Those who are there when the floor begins came by no door.
        if self.known.top_s.max(initial=0) > SOON_S:
            self.arrivals = Ends.join([self.arrivals, fixes])
        count = len(fixes)
        new = Known(
            **vars(replace(fixes, top_s=np.zeros(count))),
            ids=self.count + 1 + np.arange(count),
            trail=np.zeros(count, int),
            track_s=np.zeros((count, len(self.keys))),
        )
        self.known, self.count = Known.join([self.known, new]), self.count + count
