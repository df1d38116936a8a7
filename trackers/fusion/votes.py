"""The cameras' votes on whether a trail is anybody, so that a false box in one view is outvoted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackers.fusion.bonds import VOUCHED_S
from trackers.fusion.columns import Columns, column
from trackers.fusion.coverage import Coverage, measure_plain_view
from trackers.fusion.poses import View
from trackers.fusion.sightings import Sightings
from trackers.fusion.trails import EVIDENCE_S, Fixes

SEEN_VOTE = 1.5  # log odds: just more than a miss at the coverage's `BEST_CHANCE`
UNTRACKED_SHARE = 0.4  # of a vote, for a box that its camera's tracker left out
FASTEST_FALSE_M_S = 0.5  # false boxes seldom go this fast


@dataclass(frozen=True)
class Votes(Columns):
    """One row for each fix."""

    odds: np.ndarray = column()  # what this tick adds to the log odds that somebody is there
    seen: np.ndarray = column(bool)


@dataclass(frozen=True)
class CameraTicks:
    """The ticks at which one camera was up under one calibration."""

    camera: int
    view: View
    ticks: np.ndarray


def count_votes(
    fixes: Fixes,
    sightings: Sightings,
    rows: np.ndarray,
    shared_s: np.ndarray,
    watches: Sequence[CameraTicks],
    coverage: Sequence[Coverage],
    step_s: float,
) -> Votes:
    """`rows` are each sighting's fix, and `shared_s` its bond's. The coverage learns from these."""
    first = np.unique(fixes.find(fixes.tick, fixes.trail))
    has_row, sees = np.zeros((2, len(fixes) + 1, len(coverage)), bool)
    has_row[rows, sightings.camera] = True
    is_seen = sightings.seen & sightings.tracked
    sees[rows[is_seen], sightings.camera[is_seen]] = True
    is_vouched = np.zeros(len(fixes) + 1, bool)
    is_vouched[rows[sightings.seen & (shared_s >= VOUCHED_S)]] = True
    views = sees.sum(1)[:-1]
    is_sure = is_vouched[:-1] | (views > 1) | ((views > 0) & (fixes.speed_m_s > FASTEST_FALSE_M_S))

    against = np.zeros(len(fixes))
    for watch in watches:
        if watch.view.camera is None:
            continue
        up = first[np.isin(fixes.tick[first], watch.ticks)]
        own = sightings[sightings.seen & (sightings.camera == watch.camera)]
        missed = up[~sees[up, watch.camera]]
        shown = np.ones(len(fixes))
        inside, clear = measure_plain_view(
            watch.view.camera, fixes.tick[missed], fixes.points[missed], own.tick, own.boxes
        )
        shown[missed] = inside**2 * clear  # half a body is seldom found
        record, sure = coverage[watch.camera], up[is_sure[up] & (shown[up] > 0)]
        record.learn(
            fixes.points[sure, :2], step_s * sees[sure, watch.camera], step_s * shown[sure]
        )
        missed = missed[~has_row[missed, watch.camera] & (shown[missed] > 0)]
        against[missed] -= np.log1p(
            -shown[missed] * record.estimate_chance(fixes.points[missed, :2])
        )
    untracked = np.bincount(rows[~sightings.tracked & (rows >= 0)], minlength=len(fixes))
    odds = SEEN_VOTE * (views + UNTRACKED_SHARE * untracked) - against * ~is_vouched[:-1]
    return Votes(odds * min(step_s / EVIDENCE_S, 1), views + untracked > 0)
