"""Draws figures: each surface becomes a spray of points finer than the pixels, nearest on top."""

from dataclasses import dataclass

import cv2
import numpy as np

from analytics.scenes.figure import Figure
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.shapes import AROUND, RINGS, normalise

DAYLIGHT = normalise(np.array([-0.5, -0.4, 0.8]))  # towards the light
NEAREST_M = 0.3
POINT_SPACING_PX = 0.7  # under 1/√2, so that no pixel is missed
SMOOTH_BELOW_PX = 260  # smaller figures are drawn at twice the size, for soft edges
FAR = np.int64(0x7F800000) << 32  # an infinite depth, and a clear pixel
SHADE_ONE = 160  # the byte that stands for full brightness, leaving room for highlights


@dataclass(frozen=True)
class Sprite:
    """A drawn figure and where it goes. It may reach outside the picture."""

    corner: np.ndarray  # left, top
    pixels: np.ndarray  # RGBA, the colours already multiplied by the opacity
    depths: np.ndarray

    def paste(self, picture: np.ndarray, depths: np.ndarray | None = None) -> np.ndarray:
        """Draws it where it is nearer than `depths`, and updates them. Gives its opacity there."""
        left, top = self.corner.clip(0, picture.shape[1::-1])
        right, bottom = (self.corner + self.pixels.shape[1::-1]).clip(0, picture.shape[1::-1])
        opacity = np.zeros(picture.shape[:2], np.uint8)
        if left == right or top == bottom:
            return opacity
        window, (x, y) = np.s_[top:bottom, left:right], self.corner
        inside = np.s_[top - y : bottom - y, left - x : right - x]
        pixels = self.pixels[inside]
        if depths is not None:
            pixels = pixels * (self.depths[inside] < depths[window])[..., None]
            np.copyto(depths[window], self.depths[inside], where=pixels[..., 3] > 127)
        clear = cv2.merge([255 - pixels[..., 3]] * 3)
        behind = cv2.multiply(picture[window], clear, scale=1 / 255)
        picture[window] = cv2.add(behind, cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB))
        opacity[window] = pixels[..., 3]
        return opacity


def find_box(figure: Figure, camera: Pinhole) -> np.ndarray | None:
    """The whole person's box, hidden parts too, or None if they are out of the picture."""
    u, v, depth = camera.project(figure.surfaces[: figure.own_parts]).reshape(-1, 3).T
    low, high = np.array([u.min(), v.min()]), np.array([u.max(), v.max()])
    if depth.min() < NEAREST_M or (high < 0).any() or (low > camera.size).any():
        return None
    return np.r_[low, high - low]


def draw_figure(figure: Figure, camera: Pinhole, light: np.ndarray = DAYLIGHT) -> Sprite:
    seen = camera.project(figure.surfaces).astype(np.float32)
    corner = np.floor([seen[..., 0].min(), seen[..., 1].min()]).astype(int) - 1
    size = np.ceil([seen[..., 0].max(), seen[..., 1].max()]).astype(int) + 1 - corner
    zoom = 2 if size.max() < SMOOTH_BELOW_PX else 1
    width, height = size * zoom
    u, v = ((seen[..., axis] - np.float32(corner[axis])) * zoom for axis in (0, 1))
    depth = np.ascontiguousarray(seen[..., 2])
    counts = [
        np.hypot(np.diff(u, axis=axis), np.diff(v, axis=axis)).max((1, 2)) * n / POINT_SPACING_PX
        for axis, n in ((2, AROUND), (1, RINGS))
    ]
    shade = _shade(figure.surfaces, camera, light)
    nearest = np.full(height * width, FAR)
    for part, grid in enumerate((np.transpose(counts).astype(int) + 2).tolist()):
        colour = cv2.multiply(cv2.resize(shade[part], figure.textures[part].shape[:2]),
                              figure.textures[part], scale=1 / SHADE_ONE)  # fmt: skip
        # Positive floats sort as their bits do, so one integer holds depth above colour.
        packed = cv2.merge(
            [cv2.resize(colour, grid).view(np.int32), cv2.resize(depth[part], grid).view(np.int32)]
        )
        columns, rows = (cv2.resize(axis[part], grid).astype(np.int32) for axis in (u, v))
        np.minimum.at(nearest, (rows * int(width) + columns).ravel(), packed.view(np.int64).ravel())
    pixels = nearest.astype(np.uint32).view(np.uint8).reshape(height, width, 4)
    fine = (nearest >> 32).astype(np.int32).view(np.float32).reshape(height, width)
    depths = cv2.erode(fine, np.ones((zoom, zoom), np.uint8), anchor=(0, 0))[::zoom, ::zoom]
    return Sprite(corner, cv2.resize(pixels, size.tolist(), interpolation=cv2.INTER_AREA), depths)


def _shade(surfaces: np.ndarray, camera: Pinhole, light: np.ndarray) -> np.ndarray:
    """Brightness at each vertex, from the light, the ceiling and the camera's side of the room."""
    points = surfaces.astype(np.float32)
    normals = normalise(np.cross(np.gradient(points, axis=2), np.gradient(points, axis=1)))
    to_camera = normalise(camera.position - points[0, 0, 0])
    directions = np.stack([to_camera, light, [0, 0, 1]], axis=1).astype(np.float32)
    facing, lit, upward = (normals.reshape(-1, 3) @ directions).T
    side = np.sign(facing)  # only the side towards the camera is ever seen
    brightness = 0.46 + 0.3 * abs(facing) + 0.46 * np.maximum(lit * side, 0) + 0.1 * upward * side
    shade = np.full((*surfaces.shape[:3], 4), SHADE_ONE, np.uint8)
    shade[..., :3] = (brightness * SHADE_ONE).reshape(*surfaces.shape[:3], 1)
    return shade


def outline(figures: list[Figure]) -> list[np.ndarray]:
    """Enough points (k, 3) of each part for its shadow."""
    return [part.reshape(-1, 3) for figure in figures for part in figure.surfaces[:, ::3, ::3]]


def cast_shadows(
    picture: np.ndarray, parts: list[np.ndarray], camera: Pinhole, light: np.ndarray = DAYLIGHT
) -> np.ndarray:
    """The picture with a soft shadow away from the light and a darker one under each part."""
    shrink = 3
    height, width = picture.shape[:2]
    layers = np.zeros((2, height // shrink, width // shrink), np.uint8)
    for points in parts:
        for layer, ray in zip(layers, (light / light[2], np.array([0, 0, 1])), strict=True):
            seen = camera.project(points - points[..., 2:] * ray)
            if seen[:, 2].min() > NEAREST_M:
                hull = cv2.convexHull((seen[:, :2] / shrink).astype(np.int32))
                cv2.fillConvexPoly(layer, hull, 255)
    darkness = cv2.GaussianBlur(cv2.addWeighted(layers[0], 0.17, layers[1], 0.27, 0), (0, 0), 1.5)
    lit = cv2.resize(255 - darkness, (width, height))
    return cv2.multiply(picture, cv2.merge([lit] * 3), scale=1 / 255)


def photograph(
    picture: np.ndarray, rng: np.random.Generator, blur_px: float = 0.55, noise: int = 3
) -> np.ndarray:
    """Adds a lens's blur and a sensor's noise, of up to `noise` levels either way."""
    grain = rng.integers(-noise, noise + 1, picture.shape[:2], np.int16)
    blurred = cv2.GaussianBlur(picture, (0, 0), blur_px)
    return cv2.add(blurred, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
