"""The camera that films a scene. It shares no code with the camera that a run estimates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from analytics.scenes.shapes import normalise, rotation


@dataclass(frozen=True)
class Pinhole:
    """Stands `distance_m` before the floor's origin, and looks along y, tilted down."""

    height_m: float
    tilt_deg: float
    field_of_view_deg: float  # from the picture's left edge to its right
    distance_m: float
    size: tuple[int, int] = (768, 432)
    # From 0, where straight lines stay straight, towards 1, where radius is in step with angle.
    fisheye: float = 0.0
    roll_deg: float = 0.0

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

    @cached_property
    def focal_px(self) -> float:
        return float(self.size[0] / 2 / self._to_radius(np.radians(self.field_of_view_deg) / 2))

    @cached_property
    def axes(self) -> np.ndarray:
        """Rows: the directions of image right, image down and the line of sight."""
        sin, cos = np.sin(np.radians(self.tilt_deg)), np.cos(np.radians(self.tilt_deg))
        level = np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])
        return rotation(np.radians(self.roll_deg)) @ level

    @cached_property
    def rays(self) -> np.ndarray:
        """`to_rays` of every pixel, (rows, columns, 3)."""
        pixels = np.mgrid[: self.size[1], : self.size[0]][::-1].transpose(1, 2, 0) + 0.5
        return self.to_rays(pixels).astype(np.float32)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 3) as (u, v, depth)."""
        seen = (points.reshape(-1, 3) - self.position) @ self.axes.T
        scale = self.focal_px / np.maximum(seen[:, 2], 1e-3)
        if self.fisheye:
            aside = np.hypot(seen[:, 0], seen[:, 1]) + 1e-9
            angle = np.arctan2(aside, seen[:, 2].clip(1e-3))
            scale = self.focal_px * self._to_radius(angle) / aside
        for axis in 0, 1:
            seen[:, axis] = seen[:, axis] * scale + self.size[axis] / 2
        return seen.reshape(points.shape)

    def measure_px_per_m(self, points: np.ndarray) -> np.ndarray:
        """How large a small ball at each point (n, 3) looks, as the mean of its two diameters."""
        sight = normalise(points - self.position)
        across = normalise(np.cross(sight, self.axes[1]))
        moved = points + 1e-3 * np.stack([across, np.cross(sight, across)])
        first, second = 1e3 * (self.project(moved) - self.project(points))
        return np.sqrt(abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]))

    def _to_radius(self, angle: np.ndarray) -> np.ndarray:
        """In focal lengths, for a ray so many radians off the axis."""
        return np.tan((1 - self.fisheye) * angle) / (1 - self.fisheye)

    def sees(self, points: np.ndarray) -> np.ndarray:
        seen = self.project(points)
        return np.asarray((seen > 0).all(-1) & (seen[..., :2] < self.size).all(-1))

    def to_rays(self, pixels: np.ndarray) -> np.ndarray:
        """The direction (..., 3) in which each pixel (..., 2) looks, with a depth of 1."""
        offsets = (pixels - np.divide(self.size, 2)) / self.focal_px
        if self.fisheye:
            radius = np.hypot(offsets[..., :1], offsets[..., 1:]) + 1e-9
            offsets *= np.tan(np.arctan((1 - self.fisheye) * radius) / (1 - self.fisheye)) / radius
        return offsets @ self.axes[:2] + self.axes[2]

    def to_view_deg(self, positions: np.ndarray, floor_deg: np.ndarray) -> np.ndarray:
        """Floor angles as the camera sees them: 0 faces it, 90 faces image right."""
        x, y = np.moveaxis(self.position[:2] - positions, -1, 0)
        return (floor_deg - np.degrees(np.arctan2(y, x))) % 360
