"""A camera above a flat floor. The floor is z = 0, z points up, and lengths are metres."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from trackers.camera.lens import Lens
from trackers.camera.located import compute_covariance

Vector = tuple[float, float, float]


class Camera(BaseModel, frozen=True):
    lens: Lens
    position: Vector
    # Rows: the camera's right, down and forward, in floor coordinates. It includes a mirroring
    # where those coordinates are left-handed.
    axes: tuple[Vector, Vector, Vector]

    @classmethod
    def from_mounting(
        cls, lens: Lens, height_m: float, tilt_deg: float, roll_deg: float = 0.0
    ) -> Self:
        """A camera above the origin that looks along +y, `tilt_deg` below level; +x is right."""
        tilt, roll = np.radians([tilt_deg, roll_deg])
        right = np.array([1.0, 0.0, 0.0])
        down = np.array([0.0, -np.sin(tilt), -np.cos(tilt)])
        forward = np.array([0.0, np.cos(tilt), -np.sin(tilt)])
        axes = [
            np.cos(roll) * right + np.sin(roll) * down,
            np.cos(roll) * down - np.sin(roll) * right,
            forward,
        ]
        return cls(lens=lens, position=(0, 0, height_m), axes=np.array(axes).tolist())

    @property
    def picture_size(self) -> tuple[int, int]:
        return self.lens.picture_size

    @property
    def height_m(self) -> float:
        return self.position[2]

    @property
    def tilt_deg(self) -> float:
        """0 is level, 90 is straight down."""
        return float(np.degrees(np.arcsin(np.clip(-self.axes[2][2], -1, 1))))

    @property
    def handedness(self) -> int:
        """+1 if turning from x to y is anticlockwise seen from above, else -1."""
        return 1 if np.linalg.det(self.axes) > 0 else -1

    def to_rays(self, pixels: np.ndarray) -> np.ndarray:
        """Unit vectors (..., 3), in floor coordinates, along which the pixels (..., 2) see."""
        return self.lens.to_rays(np.asarray(pixels, float)) @ np.array(self.axes)

    def to_floor(self, pixels: np.ndarray, height_m: float = 0.0) -> np.ndarray:
        """The x and y (..., 2) of points seen at that height; NaN beyond the horizon."""
        rays = self.to_rays(pixels)
        rise = height_m - self.height_m
        reach = rise / np.where(rays[..., 2:] * rise > 0, rays[..., 2:], np.nan)
        return self.position[:2] + reach * rays[..., :2]

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        """Where points (..., 3) appear; NaN for those behind the camera."""
        return self.project_rays(np.asarray(points, float) - self.position)

    def project_rays(self, rays: np.ndarray) -> np.ndarray:
        return self.lens.to_pixels(rays @ np.array(self.axes).T)

    def compute_bearing(self, positions: np.ndarray) -> np.ndarray:
        """The floor direction in degrees from each position (n, 2) to the camera."""
        x, y = (self.position[:2] - positions).T
        return np.degrees(np.arctan2(y, x)) % 360

    def compute_covariance(self, positions: np.ndarray, error_m: np.ndarray) -> np.ndarray:
        """(n, 2, 2) in square metres, from each position's error along the line of sight."""
        return compute_covariance(self.compute_bearing(positions), error_m)
