"""Straight edges in the picture, as a cue to the lens.

In built places most edges are upright or follow one of two level directions at right angles. Only
the right lens makes them so. And whichever way it runs, a long edge is straight, however the lens
bends it.
"""

import cv2
import numpy as np

from trackers.camera.lens import Lens
from trackers.camera.model import Camera
from trackers.camera.robust import soften, temper

WORKING_WIDTH = 800  # pixels: finer pictures give more noise, not more edges
LINES_EVERY_S = 20.0  # the picture with the most lines is kept, as people hide them
SHORTEST = 0.03  # of the picture's width
MOST_LINES = 250  # the longest; the fit's time grows with them
STRAY = 0.08  # how likely an edge is to follow no direction, against one that fits exactly
LINES_WORTH, EDGES_WORTH = 25, 25  # as independent measurements, at most
# Two segments are of one edge if one goes on where the other ends, and nearly in its direction.
MOST_GAP, MOST_TURN, MOST_STEP = 0.04, np.radians(9), 0.003  # shares of the picture's width
SAG_NOISE = 0.0007  # of the width


def find_lines(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The ends (n, 2, 2) of the longest straight edges that are not on people."""
    height, width = image.shape[:2]
    scale = min(WORKING_WIDTH / max(width, height), 2)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=method)
    # Faint joints in a floor are the most telling lines, so raise the local contrast.
    found = cv2.createLineSegmentDetector().detect(cv2.createCLAHE(3.0, (4, 4)).apply(grey))[0]
    if found is None:
        return np.zeros((0, 2, 2))
    lines = found.reshape(-1, 2, 2).astype(float) / scale
    middles, lengths = lines.mean(1), np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1)
    on_person = (np.abs(middles[:, None] - boxes[:, :2] - boxes[:, 2:] / 2) < boxes[:, 2:] / 2).all(
        2
    )
    on_border = (np.abs(middles / (width, height) - 0.5) > 0.475).any(1)
    rows = np.flatnonzero((lengths > SHORTEST * width) & ~on_person.any(1) & ~on_border)
    return lines[rows[np.argsort(-lengths[rows])[:MOST_LINES]]]


def compute_line_misfit(
    camera: Camera, lines: np.ndarray, yaws: np.ndarray, slack: float = 1.0
) -> np.ndarray:
    """Residuals (yaws, lines) for a building turned by each of `yaws`, in radians."""
    spans = lines[:, 1] - lines[:, 0]
    lengths = np.linalg.norm(spans, axis=1)
    rays = camera.to_rays(lines.mean(1))
    # The way that a step along x, y and z moves each line's middle in the picture.
    moved = camera.project_rays(rays + 1e-4 * np.eye(4, 3)[:, None])
    x, y, up = np.nan_to_num(moved[:3] - moved[3])
    cos, sin = np.cos(yaws)[:, None, None], np.sin(yaws)[:, None, None]
    noise = slack * np.hypot(np.radians(0.5), 0.001 * camera.picture_size[0] / lengths)
    fit = np.zeros((len(yaws), len(lines)))
    for way in up, cos * x + sin * y, cos * y - sin * x:
        cross = way[..., 0] * spans[:, 1] - way[..., 1] * spans[:, 0]
        sine = cross / (lengths * np.hypot(way[..., 0], way[..., 1]) + 1e-12)
        fit = np.maximum(fit, (1 + (sine / noise) ** 2 / 4) ** -2.5)
    cost = -2 * np.log((fit + STRAY) / (1 + STRAY))
    return np.sqrt(cost + 1e-6) * temper(len(lines), LINES_WORTH)


def join_edges(lines: np.ndarray, width_px: int) -> np.ndarray:
    """The start, the joint and the end (n, 3, 2) of each pair of segments that are one edge."""
    spans = (lines[:, 1] - lines[:, 0]) @ [1, 1j]  # each has its darker side on the same hand
    gaps = (lines[None, :, 0] - lines[:, None, 1]) @ [1, 1j]
    ways = spans / np.abs(spans)
    between = ways[:, None] + ways
    gaps = gaps * between.conj() / (np.abs(between) + 1e-9) / width_px
    is_next = (np.abs(np.angle(ways / ways[:, None])) < MOST_TURN) & (np.abs(gaps.imag) < MOST_STEP)
    first, second = np.nonzero(is_next & (gaps.real > -MOST_STEP) & (gaps.real < MOST_GAP))
    joints = (lines[first, 1] + lines[second, 0]) / 2
    return np.stack([lines[first, 0], joints, lines[second, 1]], axis=1)


def compute_sag_misfit(lens: Lens, edges: np.ndarray) -> np.ndarray:
    """How far each edge's joint lies off the straight line between its ends."""
    start, joint, end = lens.to_rays(edges).swapaxes(0, 1)
    normals = np.cross(start, end)
    sags = (joint * normals).sum(1) / (normals**2).sum(1)  # as shares of the edge's length
    lengths = np.linalg.norm(edges[:, 2] - edges[:, 0], axis=1) / lens.picture_size[0]
    return soften(sags * lengths / SAG_NOISE, 1.0) * temper(len(edges), EDGES_WORTH)
