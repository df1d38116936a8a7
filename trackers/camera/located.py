"""What the locator gives for each frame."""

from dataclasses import dataclass

import numpy as np

from trackers.boxes import Tracks


@dataclass(frozen=True)
class Located:
    """Tracks on the floor. A floor angle is `bearing_deg + handedness * view_deg`.

    Without a calibration, lengths and bearings are NaN.
    """

    tracks: Tracks
    positions: np.ndarray  # (n, 2) metres
    error_m: np.ndarray  # (n,): a standard deviation, along the line of sight
    covariance: np.ndarray  # (n, 2, 2) square metres
    bearing_deg: np.ndarray  # (n,): from each person to the camera
    handedness: int
    calibration_id: int | None
    seated: np.ndarray  # (n,): a chance; NaN where nothing tells
    posture: list[str | None]  # `standing` or `seated`
    tables: tuple[np.ndarray, ...] = ()  # the (k, 2) outline of each top, in metres
