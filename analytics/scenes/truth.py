"""What is so at one moment of a scene, and how much of each person the camera sees."""

from dataclasses import dataclass

import cv2
import numpy as np

from analytics.scenes.figure import Figure
from analytics.scenes.pinhole import Pinhole
from fformation.features import HEAD_M

# Detectors leave out a stray fingertip or toe, so a visible box drops this share at each edge.
STRAY_SHARE = 0.01
STRAY_M = 0.1  # unless what it drops is this near the rest


@dataclass(frozen=True)
class Truth:
    """One row for each person who is at least partly in the picture, hidden or not."""

    time_s: float
    ids: np.ndarray  # the actor's place in the scene, from 1
    boxes: np.ndarray  # of the whole person, also where hidden or out of the picture
    positions: np.ndarray  # of the hips
    body_deg: np.ndarray
    head_deg: np.ndarray
    body_view_deg: np.ndarray
    head_view_deg: np.ndarray
    groups: list[tuple[int, ...]]
    seated: np.ndarray
    heads: np.ndarray  # u, v and size in pixels, as in `Anatomy`
    head_positions: np.ndarray  # x, y and z
    floor_points: np.ndarray  # the positions, in pixels
    visible_boxes: np.ndarray  # NaN for someone wholly hidden
    visibility: np.ndarray  # the share of the person that is in the picture and not hidden
    head_seen: np.ndarray
    feet_seen: np.ndarray


def measure_heads(figures: list[Figure], camera: Pinhole) -> np.ndarray:
    centres = np.reshape([figure.head_centre for figure in figures], (-1, 3))
    sizes_m = HEAD_M * np.array([figure.head_scale for figure in figures])
    return np.c_[camera.project(centres)[:, :2], sizes_m * camera.measure_px_per_m(centres)]


def measure_visible(figures: list[Figure], camera: Pinhole, depths: np.ndarray) -> np.ndarray:
    """Rows of visible box, share, head seen and feet seen. `depths` are the furniture's."""
    grids = [camera.project(each.surfaces[: each.own_parts, ::2, ::2]) for each in figures]
    owners = np.full(depths.shape, -1, np.int16)
    parts = [(row, part.reshape(-1, 3)) for row, grid in enumerate(grids) for part in grid]
    for row, points in sorted(parts, key=lambda part: -part[1][:, 2].sum()):
        cv2.fillConvexPoly(owners, cv2.convexHull(points[:, :2].astype(np.int32)), row)

    def find_seen(points: np.ndarray, row: int) -> np.ndarray:
        pixels = np.floor(points[..., :2]).astype(int)
        clipped = pixels.clip(0, np.subtract(camera.size, 1))
        at = clipped[..., 1], clipped[..., 0]
        is_own = (owners[at] == row) | (owners[at] < 0)
        return is_own & (points[..., 2] < depths[at]) & (pixels == clipped).all(-1)

    rows = np.full((len(figures), 7), np.nan)
    for row, (figure, grid) in enumerate(zip(figures, grids, strict=True)):
        down, across = np.gradient(grid[..., :2], axis=(1, 2))
        areas = abs(down[..., 0] * across[..., 1] - down[..., 1] * across[..., 0])
        seen = find_seen(grid, row)
        head = camera.project(figure.head_centre)
        if seen.any():
            stray_px = STRAY_M * camera.focal_px / head[2]
            rows[row, :4] = _bound(grid[seen][:, :2], areas[seen], stray_px)
        share = areas[seen].sum() / areas.sum()
        rows[row, 4:] = share, find_seen(head, row), seen[:2].mean((1, 2)).max() > 0.5
    return rows


def _bound(pixels: np.ndarray, areas: np.ndarray, stray_px: float) -> np.ndarray:
    shares = [STRAY_SHARE, 1 - STRAY_SHARE]
    low, high = np.quantile(pixels, shares, 0, weights=areas + 1e-9, method="inverted_cdf")
    kept = pixels[((pixels > low - stray_px) & (pixels < high + stray_px)).all(1)]
    return np.r_[kept.min(0), np.ptp(kept, axis=0)]
