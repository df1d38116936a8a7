"""The camera that films a scene. It shares no code with the camera that a run estimates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Pinhole:
    """Stands `distance_m` before the floor's origin, and looks along y, tilted down."""

    height_m: float
    tilt_deg: float
    field_of_view_deg: float  # from the picture's left edge to its right
    distance_m: float
    size: tuple[int, int] = (768, 432)

    @classmethod
    def overlooking(
        cls,
        tilt_deg: float,
        field_of_view_deg: float,
        span_m: float = 10.0,
        size: tuple[int, int] = (768, 432),
    ) -> Self:
        """As far and high as it takes to see `span_m` across, at the waist of one at the origin."""
        range_m = span_m / 2 / np.tan(np.radians(field_of_view_deg) / 2)
        tilt = np.radians(tilt_deg)
        height_m = max(0.9 + range_m * np.sin(tilt), 1.6)
        return cls(height_m, tilt_deg, field_of_view_deg, range_m * np.cos(tilt), size)

    @property
    def position(self) -> np.ndarray:
        return np.array([0.0, -self.distance_m, self.height_m])

    @property
    def focal_px(self) -> float:
        return self.size[0] / 2 / np.tan(np.radians(self.field_of_view_deg) / 2)

    @cached_property
    def axes(self) -> np.ndarray:
        """Rows: the directions of image right, image down and the line of sight."""
        sin, cos = np.sin(np.radians(self.tilt_deg)), np.cos(np.radians(self.tilt_deg))
        return np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 3) as (u, v, depth)."""
        seen = (points.reshape(-1, 3) - self.position) @ self.axes.T
        scale = self.focal_px / np.maximum(seen[:, 2], 1e-3)
        for axis in 0, 1:
            seen[:, axis] = seen[:, axis] * scale + self.size[axis] / 2
        return seen.reshape(points.shape)

    def sees(self, points: np.ndarray) -> np.ndarray:
        seen = self.project(points)
        return np.asarray((seen > 0).all(-1) & (seen[..., :2] < self.size).all(-1))

    def to_rays(self, pixels: np.ndarray) -> np.ndarray:
        """The direction (..., 3) in which each pixel (..., 2) looks."""
        offsets = (pixels - np.divide(self.size, 2)) / self.focal_px
        return offsets @ self.axes[:2] + self.axes[2]

    def to_view_deg(self, positions: np.ndarray, floor_deg: np.ndarray) -> np.ndarray:
        """Floor angles as the camera sees them: 0 faces it, 90 faces image right."""
        x, y = np.moveaxis(self.position[:2] - positions, -1, 0)
        return (floor_deg - np.degrees(np.arctan2(y, x))) % 360
