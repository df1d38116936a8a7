"""Headings from straight walks: an alternative to the solver's own test of steadiness."""

from collections.abc import Sequence

import numpy as np

from fformation import directions
from fformation.legs import find_legs
from fformation.solver.headings import FASTEST_M_S, SLOWEST_M_S, SURE_M_S
from fformation.solver.sightings import Sighting, align

# Any two positions lie on a line, so they do not show that a walk is straight.
FEWEST_POSITIONS = 3


def compute_headings(now: Sighting, nearby: Sequence[Sighting]) -> tuple[np.ndarray, np.ndarray]:
    """Each person's heading as a view angle, and how steadily they walk, in [0, 1].

    `nearby` is in time order and includes `now`.
    """
    times_s = np.array([other.time_s for other in nearby])
    paths = np.stack([align(now.ids, other.ids, other.positions, np.nan) for other in nearby], 1)
    velocities = np.zeros((len(now.ids), 2))
    for velocity, path in zip(velocities, paths, strict=True):
        known = np.isfinite(path[:, 0])
        velocity[:] = _find_velocity(times_s[known], path[known], now.time_s)
    speed = np.linalg.norm(velocities, axis=1)
    steadiness = np.clip((speed - SLOWEST_M_S) / (SURE_M_S - SLOWEST_M_S), 0, 1)
    heading_deg = np.nan_to_num(directions.to_degrees(now.to_view(velocities)))
    return heading_deg, steadiness * (speed < FASTEST_M_S)


def _find_velocity(times_s: np.ndarray, positions: np.ndarray, now_s: float) -> np.ndarray:
    """That of the straight walk which `now_s` lies in, or else zero."""
    for leg in find_legs(times_s, positions):
        start_s, end_s = times_s[leg.first], times_s[leg.last]
        if start_s <= now_s <= end_s and leg.last - leg.first + 1 >= FEWEST_POSITIONS:
            return (leg.end - leg.start) / (end_s - start_s)
    return np.zeros(2)
