"""People whom no camera shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trackers.fusion.coverage import find_covered, measure_plain_view, project_bodies
from trackers.fusion.feeds import Feed
from trackers.fusion.results import FloorPeople
from trackers.fusion.trails import Fixes

# On SALSA, the mean cosine of the turn that a standing person's body makes is 0.9 after a
# minute. Someone hidden may also have left, so this is several times quicker.
TURN_S = 120.0
IN_PLAIN_VIEW = 0.75  # the share of a body from which no detector would keep missing it


def find_hidden(
    feeds: Sequence[Feed], others: Fixes, ticks: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Whether someone at each point would be behind others in every picture that they are in."""
    is_inside, is_shown = np.zeros((2, len(points)), bool)
    others = others[np.isin(others.tick, ticks)]
    for feed in feeds:
        if feed.views and (camera := feed.views[max(feed.views)].camera):
            is_covered = find_covered(camera, feed.coverage.cells, points[:, :2])
            boxes = np.nan_to_num(project_bodies(camera, others.points))
            inside, clear = measure_plain_view(camera, ticks, points, others.tick, boxes)
            is_covered &= inside > IN_PLAIN_VIEW  # or they may have left by the picture's edge
            is_inside |= is_covered
            is_shown |= is_covered & (clear > IN_PLAIN_VIEW)
    return is_inside & ~is_shown


def carry_on(
    people: FloorPeople, last_shown: FloorPeople, fps: float
) -> tuple[FloorPeople, FloorPeople]:
    """They keep their last posture, and their angles with ever more doubt.

    Also gives each one's last row that a camera showed, for the next call.
    """
    both = FloorPeople.join([last_shown, people])
    order = np.argsort(both.ids, kind="stable")
    latest = np.empty_like(order)
    latest[order] = order[np.maximum.accumulate(np.arange(len(both)) * (both.views[order] > 0))]
    rows = np.where(both.ids[latest] == both.ids, latest, np.arange(len(both)))[len(last_shown) :]
    fading = np.exp((both.frame[rows] - people.frame) / fps / TURN_S)[:, None]
    filled = replace(
        people,
        angles_deg=both.angles_deg[rows],
        angle_confidence=both.angle_confidence[rows] * fading,
        seated=both.seated[rows],
    )
    return filled, both[np.unique(rows[people.frame == people.frame.max(initial=0)])]
