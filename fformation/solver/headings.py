"""Where people are walking, which is where they face."""

from collections.abc import Sequence

import numpy as np

from fformation import directions
from fformation.solver.sightings import Sighting, align

# A walk is judged over this long before and after a moment.
REACH_S = 0.75
SLOWEST_M_S, SURE_M_S, FASTEST_M_S = 0.35, 0.8, 4.0


def compute_headings(now: Sighting, nearby: Sequence[Sighting]) -> tuple[np.ndarray, np.ndarray]:
    """Each person's heading as a view angle, and how steadily they walk, in [0, 1].

    `nearby` is in time order and includes `now`.
    """
    nearby = [other for other in nearby if abs(other.time_s - now.time_s) <= REACH_S]
    if len(nearby) < 3:
        return np.zeros(len(now.ids)), np.zeros(len(now.ids))
    path = np.stack([align(now.ids, other.ids, other.positions, np.nan) for other in nearby])
    velocities = np.diff(path, axis=0) / np.diff([other.time_s for other in nearby])[:, None, None]
    known = np.isfinite(velocities[..., 0])
    velocities = np.nan_to_num(velocities)
    count = np.maximum(known.sum(0), 1)
    velocity = velocities.sum(0) / count[:, None]
    speed = np.linalg.norm(velocity, axis=1)
    # A box that jumps once, as when feet come into sight, is fast on average but not steady.
    wobble = np.sqrt((known * ((velocities - velocity) ** 2).sum(-1)).sum(0) / count)
    steadiness = np.clip((speed - SLOWEST_M_S) / (SURE_M_S - SLOWEST_M_S), 0, 1)
    steadiness *= np.exp(-((2 * wobble / (speed + 1e-9)) ** 2))
    steadiness *= (count >= 2) & (speed < FASTEST_M_S)
    return np.nan_to_num(directions.to_degrees(now.to_view(velocity))), steadiness
