"""Who is at which table."""

from collections.abc import Sequence

import numpy as np

# How far from a table's edge the point before someone's chest may be, for it to be their table.
# Detected outlines are off by about this much.
EDGE_M = 0.35


def find_seats(points: np.ndarray, tables: Sequence[np.ndarray]) -> np.ndarray:
    """How much each point belongs to each table, (n, tables). A row sums to one at most."""
    if not tables:
        return np.zeros((len(points), 0))
    nearness = np.exp(-0.5 * (measure_distances(points, tables) / EDGE_M) ** 2)
    return nearness**2 / (nearness.sum(axis=1, keepdims=True) + 1e-9)


def measure_distances(points: np.ndarray, tables: Sequence[np.ndarray]) -> np.ndarray:
    """From each point to each polygon, (n, tables); 0 inside. Points and corners are x + iy."""
    firsts = np.cumsum([0, *map(len, tables[:-1])])
    starts = np.concatenate(tables) - points[:, None]
    ends = np.concatenate([np.roll(corners, -1) for corners in tables]) - points[:, None]
    sides = ends - starts
    along = np.clip(-(starts * np.conj(sides)).real / (np.abs(sides) ** 2 + 1e-12), 0, 1)
    distances = np.minimum.reduceat(np.abs(starts + along * sides), firsts, axis=1)
    winding = np.add.reduceat(np.angle(ends * np.conj(starts)), firsts, axis=1)
    return np.where(np.abs(winding) > np.pi, 0, distances)
