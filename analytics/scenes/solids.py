"""Draws furniture by following each pixel's ray, which holds through any lens."""

import numpy as np

from analytics.scenes.furniture import Solid
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.raster import DAYLIGHT, NEAREST_M

# Points along the edges of a box, between its corners: a wide lens bends those edges.
_BETWEEN = (np.eye(8)[:, None] + np.eye(8)).reshape(-1, 8) / 2


def draw_solids(solids: list[Solid], camera: Pinhole) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's colour and its depth, which is infinite where there is no solid."""
    rays = camera.rays
    colours = np.zeros(rays.shape, np.uint8)
    depths = np.full(rays.shape[:2], np.inf, np.float32)
    for solid in solids:
        seen = camera.project(_BETWEEN @ solid.corners)
        if seen[:, 2].min() < NEAREST_M:
            continue
        left, top = (seen[:, :2].min(0) - 1).clip(0, camera.size).astype(int)
        right, bottom = (seen[:, :2].max(0) + 2).clip(0, camera.size).astype(int)
        window = np.s_[top:bottom, left:right]
        # In these coordinates the solid reaches from -1 to 1.
        to_unit = (2 * solid.axes / solid.size[:, None]).astype(np.float32)
        start = to_unit @ (camera.position - solid.centre).astype(np.float32)
        along = np.tensordot(to_unit, rays[window], (1, 2))
        depth = _enter(start, along, solid.is_round)
        nearer = depth < depths[window]
        depths[window][nearer] = depth[nearer]
        colours[window][nearer] = _paint(solid, start + (along[:, nearer] * depth[nearer]).T)
    return colours, depths


def _enter(start: np.ndarray, along: np.ndarray, is_round: bool) -> np.ndarray:
    """How far each ray (3, rows, columns) goes before it is inside, or infinity."""
    with np.errstate(divide="ignore", invalid="ignore"):
        middle, half = -start[:, None, None] / along, 1 / abs(along)
        if is_round:
            flat = along[0] ** 2 + along[1] ** 2
            middle[:2] = -(start[0] * along[0] + start[1] * along[1]) / flat
            half[:2] = np.sqrt(middle[0] ** 2 - (start[:2] @ start[:2] - 1) / flat)
        first, last = (middle - half).max(0), (middle + half).min(0)
    return np.where(first < last, first, np.inf)


def _paint(solid: Solid, points: np.ndarray) -> np.ndarray:
    normals = np.trunc(points * 1.002)
    if solid.is_round:
        normals[:, :2] = points[:, :2] * (normals[:, 2:] == 0)
    normals = normals @ solid.axes
    light = 0.66 + 0.3 * (normals @ DAYLIGHT).clip(0) + 0.1 * normals[:, 2]
    x, y, z = (points * solid.size / 2 + solid.centre).T
    grain = np.sin(70 * (x + z) + 2 * np.sin(5 * y)) * np.sin(23 * x + 1.3 * y)
    return np.outer(light * (1 + 0.05 * grain + 0.04 * points[:, 1]), solid.colour).clip(0, 255)
