"""Frames without times. Each is judged alone, unless it needs the one before and follows on it."""

from dataclasses import replace

import numpy as np

from fformation.people import People

STEP_S = 5.0  # taken to lie between two that follow on; so long that a step aside is not a walk
SAME_PLACE_M = 0.2  # unrelated pictures do not have the same ids so nearly in the same places
SURE_BODY = 0.7  # with bodies known better than this, one frame speaks for itself


def give_time(people: People, last: People | None) -> People:
    """A step after the `last` one, if most are still where they were in it. Otherwise 0."""
    if last is not None:
        _, rows, last_rows = np.intersect1d(people.ids, last.ids, return_indices=True)
        moved_m = np.hypot(*(people.positions[rows] - last.positions[last_rows]).reshape(-1, 2).T)
        sure = np.isfinite(people.body_deg) & (people.body_confidence > SURE_BODY)
        if sure.sum() < len(people) / 2 <= (moved_m < SAME_PLACE_M).sum():
            return replace(people, time_s=last.time_s + STEP_S)
    return replace(people, time_s=0.0)
