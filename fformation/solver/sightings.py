"""What the solver is told about each frame."""

from dataclasses import dataclass

import numpy as np

from fformation import directions
from fformation.features import Features


@dataclass(frozen=True)
class Sighting:
    """Everyone in one frame, one row each. NaN where the camera is not calibrated."""

    time_s: float
    ids: np.ndarray  # (n,)
    positions: np.ndarray  # (n, 2), metres
    bearing_deg: np.ndarray  # (n,): floor direction from the person to the camera
    handedness: int  # -1 where the floor's axes are left-handed
    visibility: np.ndarray  # (n,): the share of the body in sight
    seen: np.ndarray  # (n,) bool: who has a row in `features`
    features: Features | None  # None between keyframes

    def to_floor(self, view_deg: np.ndarray) -> np.ndarray:
        return directions.wrap(self.bearing_deg + self.handedness * view_deg)

    def to_view(self, floor_vectors: np.ndarray) -> np.ndarray:
        """One vector per person, turned into that person's viewing frame."""
        view_deg = self.handedness * (directions.to_degrees(floor_vectors) - self.bearing_deg)
        return directions.to_vectors(view_deg) * np.linalg.norm(floor_vectors, axis=1)[:, None]


def align(ids: np.ndarray, other_ids: np.ndarray, values: np.ndarray, missing: float) -> np.ndarray:
    """`values`, which has a row per one of `other_ids`, with a row per one of `ids` instead."""
    if np.array_equal(ids, other_ids):
        return values
    _, rows, other_rows = np.intersect1d(ids, other_ids, assume_unique=True, return_indices=True)
    aligned = np.full((len(ids), *values.shape[1:]), missing, float)
    aligned[rows] = values[other_rows]
    return aligned
