"""Following people over the floor from tick to tick, with a Kalman filter for each.

A trail is one stretch of one person's path. Whether it is anybody, and who, is settled later.
"""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from trackers.fusion import gaussians
from trackers.fusion.association import NOBODY, associate
from trackers.fusion.bonds import Bonds, Reliability
from trackers.fusion.columns import Columns, column, look_up
from trackers.fusion.sightings import TOP_SPREAD_M, USUAL_TOP_M, Sightings

# These were chosen on CMC2 through three and four cameras, and on the EPFL terrace.
# How people move indoors: their speed along each axis, and how long they keep it.
SPEED_M_S, STEADY_S = 0.58, 2.0
# How far a head rises or sinks in a second. Walkers keep their height; the others may sit down.
BOB_M, STOOP_M, WALKING_M_S = 0.008, 0.04, 0.3
LOST_S = 1.5  # a trail that no camera has a row for ends after this long, or it takes another's
# Rows this close in time share their errors, so together they are one piece of evidence.
EVIDENCE_S = 0.5
# A row is likelier to belong to a trail that two cameras have lately seen than to one that a stray
# box keeps alive: by this many log odds for each e-fold of support, averaged over this long.
SUPPORT_ODDS, SUPPORT_S = 0.9, 2.0
MERGE_ODDS = 10.0  # log odds at which two trails that no camera sees apart become one
MERGE_REACH_M = 2.0  # pairs further apart are not worth weighing
# A squared Mahalanobis miss above this, kept up until its excess sums to the second, is a neighbour
# whom only that camera sees. Less finds more of those, and splits more who are only misplaced.
USUAL_MISS, MOST_STRAIN = 8.0, 20.0

_ANY_HEAD = np.diag([1e-6, 1e-6, TOP_SPREAD_M**-2])


@dataclass(frozen=True)
class Trails(Columns):
    ids: np.ndarray = column(int)
    means: np.ndarray = column(float, 5)  # x, y, top, x and y speed
    covariance: np.ndarray = column(float, 5, 5)
    unseen_s: np.ndarray = column()
    support: np.ndarray = column()  # how many cameras have lately seen it


@dataclass(frozen=True)
class Fixes(Columns):
    """Where the cameras together put a trail at a tick."""

    tick: np.ndarray = column(int)
    trail: np.ndarray = column(int)
    points: np.ndarray = column(float, 3)  # (n, 3)
    covariance: np.ndarray = column(float, 2, 2)  # (n, 2, 2)
    velocity: np.ndarray = column(float, 2)

    def find(self, ticks: np.ndarray, trails: np.ndarray) -> np.ndarray:
        """Rows, or -1. Two trails that were merged have two at one tick: this is the first."""
        return look_up(ticks + 1j * trails, self.tick + 1j * self.trail, np.arange(len(self)), -1)

    @property
    def speed_m_s(self) -> np.ndarray:
        return np.hypot(*self.velocity.T)


class Merge(NamedTuple):
    trail: int
    into: int
    from_tick: int

    def apply(self, ticks: np.ndarray, trails: np.ndarray) -> None:
        trails[(trails == self.trail) & (ticks >= self.from_tick)] = self.into


@dataclass
class TrailState:
    trails: Trails = field(default_factory=Trails)
    bonds: Bonds = field(default_factory=Bonds)
    reliability: Reliability = field(default_factory=Reliability)
    # For two trails that may be one person: the log odds, and since which tick.
    twins: dict[tuple[int, int], tuple[float, int]] = field(default_factory=dict)
    count: int = 0  # of trails so far

    def end(self) -> None:
        self.trails, self.bonds, self.twins = Trails(), Bonds(), {}


def follow(
    state: TrailState, tick: int, step_s: float, sightings: Sightings
) -> tuple[Fixes, list[Merge]]:
    """Takes one tick's sightings, by camera. Afterwards `state.bonds` has a row for each."""
    trails = _predict(state.trails, step_s)
    strongest = state.reliability.limit_bonds(sightings)
    bonds = state.bonds.carry_to(sightings, strongest)
    found = associate(
        sightings,
        trails.means[:, :3],
        trails.covariance[:, :3, :3],
        SUPPORT_ODDS * np.log((trails.support / 2).clip(0.1, 1)),
        look_up(bonds.trail, trails.ids, np.arange(len(trails)), NOBODY),
        bonds.odds,
    )
    trails = _update(trails, found.precision, found.pull)

    is_sure = sightings.seen & sightings.tracked
    owners, precision, pull = found.owners, found.precision, found.pull
    owners[is_sure & (bonds.strain > MOST_STRAIN)] = NOBODY
    if len(new := np.flatnonzero((owners == NOBODY) & is_sure)):
        owners[new] = len(trails) + np.arange(len(new))
        own = gaussians.invert(sightings.covariance[new])[0]
        precision = np.concatenate([precision, own])
        pull = np.concatenate([pull, gaussians.multiply(own, sightings.points[new])])
        trails = Trails.join([trails, _start(state, sightings[new])])
    seen_by = np.zeros((len(trails), sightings.camera.max(initial=0) + 1), bool)
    seen_by[owners[is_sure], sightings.camera[is_sure]] = True
    views, weight = seen_by.sum(1), min(step_s / EVIDENCE_S, 1)
    state.bonds = bonds.renew(
        np.append(trails.ids, 0)[owners],
        weight * found.margins * sightings.seen,
        strongest,
        step_s * (is_sure & (np.append(views, 0)[owners] > 1)),
        weight * is_sure * (found.surprise.clip(max=2 * USUAL_MISS) - USUAL_MISS),
    )
    state.reliability.learn(sightings.camera, bonds, state.bonds)

    trails.support[:] += (views - trails.support) * min(step_s / SUPPORT_S, 1)
    trails.unseen_s[owners[(owners != NOBODY) & sightings.tracked]] = 0
    state.trails = trails[trails.unseen_s <= LOST_S]
    here = np.unique(owners[owners != NOBODY])
    covariance = gaussians.invert(precision[here] + _ANY_HEAD)[0]
    usual = trails.means[here, :3] * [1, 1, 0] + [0, 0, USUAL_TOP_M]
    points = gaussians.multiply(covariance, pull[here] + usual @ _ANY_HEAD)
    fixes = Fixes(
        np.full(len(here), tick),
        trails.ids[here],
        points,
        covariance[:, :2, :2],
        trails.means[here, 3:],
    )
    return fixes, _merge_twins(state, tick, weight, fixes, covariance, seen_by[here])


def _predict(trails: Trails, step_s: float) -> Trails:
    motion, noise = _make_motion(step_s)
    covariance = motion @ trails.covariance @ motion.T + noise
    is_still = np.hypot(trails.means[:, 3], trails.means[:, 4]) < WALKING_M_S
    covariance[:, 2, 2] += np.where(is_still, STOOP_M, BOB_M) ** 2 * step_s
    return Trails(
        trails.ids, trails.means @ motion.T, covariance, trails.unseen_s + step_s, trails.support
    )


@lru_cache(maxsize=8)
def _make_motion(step_s: float) -> tuple[np.ndarray, np.ndarray]:
    """An integrated Ornstein-Uhlenbeck process: speed fades unless it is seen again."""
    kept = np.exp(-step_s / STEADY_S)
    glide_s = STEADY_S * (1 - kept)
    place = STEADY_S * (2 * step_s - glide_s * (3 - kept))
    motion, noise = np.eye(5), np.zeros((5, 5))
    for axes in np.ix_([0, 3], [0, 3]), np.ix_([1, 4], [1, 4]):
        motion[axes] = [[1, glide_s], [0, kept]]
        noise[axes] = [[place, glide_s * (1 - kept)], [glide_s * (1 - kept), 1 - kept**2]]
    noise *= SPEED_M_S**2
    return motion, noise


def _update(trails: Trails, precision: np.ndarray, pull: np.ndarray) -> Trails:
    information = np.linalg.inv(trails.covariance)
    information[:, :3, :3] += precision
    covariance = np.linalg.inv(information)
    surprise = pull - gaussians.multiply(precision, trails.means[:, :3])
    means = trails.means + gaussians.multiply(covariance[:, :, :3], surprise)
    return replace(trails, means=means, covariance=covariance)


def _start(state: TrailState, sightings: Sightings) -> Trails:
    count = len(sightings)
    covariance = np.tile(SPEED_M_S**2 * np.eye(5), (count, 1, 1))
    covariance[:, :3, :3] = sightings.covariance
    ids = state.count + 1 + np.arange(count)
    state.count += count
    means = np.hstack([sightings.points, np.zeros((count, 2))])
    return Trails(ids, means, covariance, np.zeros(count), np.zeros(count))


def _merge_twins(
    state: TrailState,
    tick: int,
    weight: float,
    fixes: Fixes,
    covariance: np.ndarray,
    seen_by: np.ndarray,
) -> list[Merge]:
    """Two trails are one person when they keep together and each camera sees only one of them."""
    x, y = (fixes.points[:, axis, None] - fixes.points[:, axis] for axis in (0, 1))
    may_be_one = (x * x + y * y < MERGE_REACH_M**2) & ~(seen_by @ seen_by.T)
    first, second = np.nonzero(may_be_one & (fixes.trail[:, None] < fixes.trail))
    earlier, state.twins = state.twins, {}
    if not len(first):
        return []
    odds, surprise = gaussians.compare(
        fixes.points[first] - fixes.points[second], covariance[first] + covariance[second]
    )
    odds = np.minimum(odds, USUAL_MISS - surprise)
    is_seen = seen_by.sum(1) > 0
    odds *= weight * (is_seen[first] & is_seen[second])
    pairs = zip(fixes.trail[first].tolist(), fixes.trail[second].tolist(), strict=True)
    for pair, gain in zip(pairs, odds.tolist(), strict=True):
        total, since = earlier.get(pair, (0.0, tick))
        if total + gain > 0:
            state.twins[pair] = total + gain, since
    merges, used = [], set[int]()
    for (older, younger), (total, since) in sorted(state.twins.items(), key=lambda t: -t[1][0]):
        if total >= MERGE_ODDS and used.isdisjoint((older, younger)):
            used.update((older, younger))
            merges.append(Merge(younger, older, since))
            # Its tracks find the older trail at the next tick.
            state.trails = state.trails[state.trails.ids != younger]
    return merges
