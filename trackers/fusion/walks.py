"""A camera's people on an even grid of times, which is how cameras are compared.

Positions and velocities are complex numbers here, so that turning and scaling is one product.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trackers.camera.model import Camera
from trackers.fusion.columns import look_up
from trackers.fusion.footage import Footage
from trackers.fusion.poses import Pose, to_complex, to_pairs
from trackers.fusion.sightings import take_sightings

STEP_S = 0.25  # a walker goes less in half a step than a box is out by
REACH = 2  # steps to either side, over which a velocity is taken
SLOWEST_M_S, FASTEST_M_S = 0.25, 3.0  # slower is sway, and faster is a track that jumped
MOST_SCATTER_M = 0.15  # about a straight line: more is a track that slipped to someone else
BODY_MIDDLE_M = 0.9  # with this in the picture, a detector finds someone


@dataclass(frozen=True)
class Walks:
    """A row for each moment, with its people in no order and NaN to fill it up."""

    times_s: np.ndarray
    positions: np.ndarray
    velocities: np.ndarray
    is_up: np.ndarray
    camera: Camera | None

    @classmethod
    def sample(cls, footage: Footage, from_s: float, to_s: float, camera: Camera | None) -> Self:
        """At the multiples of STEP_S in this span. `footage` reaches a little beyond it."""
        steps = np.arange(np.ceil(from_s / STEP_S) - REACH, np.ceil(to_s / STEP_S) + REACH)
        seen = take_sightings(0, camera, footage, np.arange(len(steps)), steps * STEP_S)
        seen = seen[seen.seen & seen.tracked]
        keys = np.unique(seen.key, return_inverse=True)[1] * (len(steps) + REACH) + seen.tick
        weights = 1 / (seen.covariance[:, 0, 0] + seen.covariance[:, 1, 1])
        points, speeds, is_known = _fit_lines(keys, to_complex(seen.points), weights)
        moments = seen.tick[is_known]
        places = np.arange(len(moments)) - np.searchsorted(moments, moments)
        table = np.full((2, len(steps), places.max(initial=0) + 1), np.nan, complex)
        table[:, moments, places] = points[is_known], speeds[is_known]
        times_s = steps[REACH:-REACH] * STEP_S
        is_up = footage.find_nearest_frames(times_s) >= 0
        return cls(times_s, table[0, REACH:-REACH], table[1, REACH:-REACH], is_up, camera)

    def move(self, pose: Pose, times_s: np.ndarray) -> "Walks":
        """On the shared floor, at these times of the shared clock."""
        own_s = pose.to_camera_s(times_s)
        rows = (
            np.round((own_s - self.times_s[0]) / STEP_S).astype(int).clip(0, len(self.times_s) - 1)
        )
        late_s = own_s - self.times_s[rows]
        is_up = self.is_up[rows] & (np.abs(late_s) <= STEP_S)
        points = (
            self.positions[rows] + self.velocities[rows] * np.where(is_up, late_s, np.nan)[:, None]
        )
        velocities = np.where(np.isnan(points), np.nan, pose.turn_vectors(self.velocities[rows]))
        camera = self.camera and pose.move_camera(self.camera)
        return Walks(times_s, pose.to_floor(points), velocities, is_up, camera)

    @property
    def paces(self) -> np.ndarray:
        """Each one's speed if they walk, and otherwise 0."""
        speeds = np.abs(self.velocities)
        return np.where(speeds > SLOWEST_M_S, speeds, 0)

    def can_see(self, points: np.ndarray) -> np.ndarray:
        """Whether someone at each point (moments, n) would be in its picture."""
        if self.camera is None:
            return np.zeros(points.shape, bool)
        middles = np.dstack([to_pairs(points), np.full(points.shape, BODY_MIDDLE_M)])
        pixels = self.camera.to_pixels(middles)
        return ((pixels > 0) & (pixels < self.camera.picture_size)).all(-1) & self.is_up[:, None]


def _fit_lines(
    keys: np.ndarray, points: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The place and velocity of a line through each point and its neighbours, and whether it fits.

    A track's next point has the next key.
    """
    lags = np.arange(-REACH, REACH + 1)
    rows = look_up((keys[:, None] + lags).ravel(), keys, np.arange(len(keys)), -1).reshape(
        -1, len(lags)
    )
    near, shares = points[rows], weights[rows] * (rows >= 0)
    shares /= shares.sum(1, keepdims=True)
    lags_s = STEP_S * (lags - (shares @ lags)[:, None])
    middles = (shares * near).sum(1)
    speeds = (shares * lags_s * near).sum(1) / ((shares * lags_s**2).sum(1) + 1e-9)
    lines = middles[:, None] + speeds[:, None] * lags_s
    scatter_m = np.sqrt((shares * np.abs(near - lines) ** 2).sum(1))
    is_known = ((rows >= 0).sum(1) > REACH + 1) & (np.abs(speeds) < FASTEST_M_S)
    return lines[:, REACH], speeds, is_known & (scatter_m < MOST_SCATTER_M)
