"""Pixels to rays and back. Rays are in the camera's frame: x right, y down, z forward."""

from functools import lru_cache
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel


class Lens(BaseModel, frozen=True):
    """A camera's intrinsics.

    `opencv` and `fisheye` take OpenCV's coefficients. Lenses that we fit use `division`, where the
    normalised point (x, y) sees along (x, y, 1 + k (x² + y²)): one number spans everything from a
    pinhole (0) to a fisheye (about -1/3), and both directions have a closed form.
    """

    picture_size: tuple[int, int]
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    skew: float = 0.0
    model: Literal["division", "opencv", "fisheye"] = "division"
    distortion: tuple[float, ...] = (0.0,)

    @classmethod
    def from_field_of_view(
        cls, picture_size: tuple[int, int], degrees: float, bend: float = 0.0
    ) -> Self:
        """`degrees` is the angle across the width; `bend` is k x² at the left and right edges."""
        width, height = picture_size
        edge = (1 + bend) * np.tan(np.radians(degrees) / 2)
        focal = width / 2 / edge
        return cls(
            picture_size=picture_size,
            focal_px=(focal, focal),
            centre_px=(width / 2, height / 2),
            distortion=(bend / edge**2,),
        )

    @property
    def field_of_view_deg(self) -> float:
        """The angle across the picture's width."""
        row = self.centre_px[1]
        rays = self.to_rays(np.array([[0, row], [self.picture_size[0], row]]))
        return float(np.degrees(np.arccos(rays[:, 2].clip(-1, 1)).sum()))

    def to_rays(self, pixels: np.ndarray) -> np.ndarray:
        """Unit vectors (..., 3) along which the pixels (..., 2) see."""
        y = (pixels[..., 1] - self.centre_px[1]) / self.focal_px[1]
        x = (pixels[..., 0] - self.centre_px[0]) / self.focal_px[0] - self.skew * y
        if self.model == "division":
            rays = np.stack([x, y, 1 + self.distortion[0] * (x * x + y * y)], axis=-1)
            return rays / np.sqrt((rays * rays).sum(-1, keepdims=True))
        angles, radii = _tabulate(self.model, self.distortion)
        target = np.stack([x, y], axis=-1)
        guess = target
        # The table inverts the radial part; the passes take out the small tangential part.
        for _ in range(4):
            radius = np.linalg.norm(guess, axis=-1, keepdims=True) + 1e-12
            angle = np.interp(radius, radii, angles)
            rays = np.concatenate([guess / radius * np.sin(angle), np.cos(angle)], axis=-1)
            guess = target - self._shift_tangentially(rays)
        return rays

    def to_pixels(self, rays: np.ndarray) -> np.ndarray:
        """Where rays (..., 3) land; NaN for those that the lens cannot see."""
        across, forward = np.hypot(rays[..., 0], rays[..., 1]), rays[..., 2]
        if self.model == "division":
            square = forward**2 - 4 * self.distortion[0] * across**2
            divisor = (forward + np.sqrt(np.where(square >= 0, square, np.nan))) / 2
            points = rays[..., :2] / np.where(divisor > 1e-12, divisor, np.nan)[..., None]
        else:
            angles, radii = _tabulate(self.model, self.distortion)
            radius = np.interp(np.arctan2(across, forward), angles, radii, right=np.nan)
            points = rays[..., :2] * (radius / (across + 1e-12))[..., None]
            points = points + self._shift_tangentially(rays)
        points[..., 0] += self.skew * points[..., 1]
        return points * self.focal_px + self.centre_px

    def _shift_tangentially(self, rays: np.ndarray) -> np.ndarray:
        if self.model == "fisheye":
            return np.zeros(2)
        p1, p2 = self.distortion[2:4]
        forward = np.maximum(rays[..., 2], 1e-9)
        x, y = rays[..., 0] / forward, rays[..., 1] / forward
        return np.stack(
            [2 * p1 * x * y + p2 * (3 * x * x + y * y), p1 * (x * x + 3 * y * y) + 2 * p2 * x * y],
            axis=-1,
        )


@lru_cache(maxsize=8)
def _tabulate(model: str, distortion: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Angles off the axis and their normalised radii, up to where the polynomial folds back."""
    polyval = np.polynomial.polynomial.polyval
    if model == "fisheye":
        angles = np.linspace(0, np.radians(120), 4000)
        radii = angles * polyval(angles**2, [1, *distortion])
    else:
        k1, k2, _, _, k3, k4, k5, k6 = (*distortion, 0, 0, 0, 0)[:8]
        angles = np.linspace(0, np.radians(85), 4000)
        flat = np.tan(angles)
        radii = flat * polyval(flat**2, [1, k1, k2, k3]) / polyval(flat**2, [1, k4, k5, k6])
    end = int(np.argmax(np.append(np.diff(radii) <= 0, True))) + 1
    return angles[:end], radii[:end]
