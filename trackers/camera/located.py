"""What the locator gives for each frame."""

from dataclasses import dataclass

import numpy as np

from trackers.boxes import Tracks

SIDEWAYS_ERROR_M = 0.1  # of a position, across the line of sight: arms, bags and leaning


@dataclass(frozen=True)
class Located:
    """Tracks on the floor. A floor angle is `bearing_deg + handedness * view_deg`.

    Without a calibration, lengths and bearings are NaN.
    """

    tracks: Tracks
    positions: np.ndarray  # (n, 2) metres
    error_m: np.ndarray  # (n,): a standard deviation, along the line of sight
    bearing_deg: np.ndarray  # (n,): from each person to the camera
    handedness: int
    calibration_id: int | None
    seated: np.ndarray  # (n,): 1 seated, 0 standing, NaN where nothing tells
    tables: list[np.ndarray] | None = None  # the (k, 2) outline of each top, whenever they change

    @property
    def covariance(self) -> np.ndarray:
        return compute_covariance(self.bearing_deg, self.error_m)


def compute_covariance(bearing_deg: np.ndarray, error_m: np.ndarray) -> np.ndarray:
    """(n, 2, 2) in square metres, from each position's error along the line of sight."""
    if not len(error_m):
        return np.zeros((0, 2, 2))
    bearing = np.radians(bearing_deg)
    along = np.column_stack([np.cos(bearing), np.sin(bearing)])
    excess = np.maximum(error_m**2 - SIDEWAYS_ERROR_M**2, 0)[:, None, None]
    return SIDEWAYS_ERROR_M**2 * np.eye(2) + excess * along[:, :, None] * along[:, None]
