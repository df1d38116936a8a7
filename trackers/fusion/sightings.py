"""What a camera's row says about where a person is, and how sure that is in each direction.

The point measured is the top of the head. Its direction from the camera is sharp and its distance
is not, so two views cross at it, and a person's height tells neighbours apart.
"""

from dataclasses import dataclass

import numpy as np

from trackers.camera.model import Camera
from trackers.fusion.columns import Columns, column, max_by, pair_up
from trackers.fusion.footage import Footage
from trackers.fusion.poses import View

# Standard deviations, measured on the CMC and EPFL sets against their true positions.
SWAY_M = 0.07  # of a box's middle about the body's
STRIDE_M = 0.1  # of its lower edge
EDGE_NOISE_M = 0.05  # of any edge, as a length at the person's distance
HIDDEN_FEET_SHARE = 0.08  # of the distance, which then comes from the person's size
GUESS_M = 0.4  # of a row that the camera's tracker only predicted
UNKNOWN_SOURCE_M = 0.15  # of positions that came without a camera
USUAL_TOP_M, TOP_SPREAD_M = 1.6, 0.3  # seated or standing
# From steeper than this, the top of a box is no longer the top of the head.
STEEPEST_SLOPE = 1.5
PICTURE_MARGIN = 0.01  # a box that ends within this share of the picture's edge is cut off
# A track's key is its id, with its camera's number above these bits.
ID_BITS = 48


@dataclass(frozen=True)
class Sightings(Columns):
    """One row for each camera, track and tick."""

    tick: np.ndarray = column(int)
    camera: np.ndarray = column(int)
    key: np.ndarray = column(int)  # the same for all rows of one camera's track
    points: np.ndarray = column(float, 3)  # (n, 3)
    covariance: np.ndarray = column(float, 3, 3)  # (n, 3, 3)
    seen: np.ndarray = column(bool)
    overlap: np.ndarray = column()  # the share of the box that it has in common with another, at most 1
    boxes: np.ndarray = column(float, 4)


def to_keys(camera: int, ids: np.ndarray) -> np.ndarray:
    return (camera << ID_BITS) + ids % (1 << ID_BITS)


def take_sightings(
    number: int, view: View, footage: Footage, ticks: np.ndarray, times_s: np.ndarray
) -> Sightings:
    """`footage` is that of the camera with this number, on the shared floor and clock."""
    samples = footage.sample(times_s)
    boxes, count = footage.people.boxes[samples.rows], len(samples)
    overlap, feet_covered = _measure_overlap(samples.moments, boxes)
    points = np.column_stack([samples.positions, np.full(count, USUAL_TOP_M)])
    if view.camera is None:
        covariance = np.tile(np.diag([UNKNOWN_SOURCE_M] * 2 + [TOP_SPREAD_M]) ** 2, (count, 1, 1))
    else:
        points[:, 2], covariance = _measure(view.camera, samples.positions, boxes, feet_covered)
    slack = view.pose.error_m**2 + GUESS_M**2 * ~samples.seen
    covariance += slack[:, None, None] * np.diag([1, 1, 0.25])
    return Sightings(
        ticks[samples.moments],
        np.full(count, number),
        to_keys(number, footage.people.ids[samples.rows]),
        points,
        covariance,
        samples.seen,
        np.where(samples.seen, overlap, 1.0),
        boxes,
    )


def compute_spread_m(camera: Camera, distance_m: np.ndarray) -> np.ndarray:
    """Along the line of sight, for someone whose feet are seen."""
    return np.hypot(STRIDE_M, EDGE_NOISE_M * np.hypot(distance_m / camera.height_m, 1))


def intersect(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The width and height (n, 2) that two lists of boxes share, row by row."""
    far_corner = np.minimum(first[:, :2] + first[:, 2:], second[:, :2] + second[:, 2:])
    return (far_corner - np.maximum(first[:, :2], second[:, :2])).clip(0)


def _measure_overlap(moments: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each box overlaps another, and how much of its lower edge is behind one."""
    rows, others = pair_up(moments, moments)
    left, right = boxes[:, 0], boxes[:, 0] + boxes[:, 2]
    is_near = (rows != others) & (left[rows] < right[others]) & (left[others] < right[rows])
    rows, own, other = rows[is_near], boxes[rows[is_near]], boxes[others[is_near]]
    shared = intersect(own, other)
    overlap = shared.prod(1) / np.minimum(own[:, 2:].prod(1), other[:, 2:].prod(1))
    is_behind = (shared[:, 1] > 0) & (other[:, 1] + other[:, 3] > own[:, 1] + own[:, 3])
    covered = is_behind * shared[:, 0] / own[:, 2]
    return max_by(rows, overlap, len(boxes)), max_by(rows, covered, len(boxes))


def _measure(
    camera: Camera, positions: np.ndarray, boxes: np.ndarray, feet_covered: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The height of each head's top, and the covariance of that point."""
    away = positions - camera.position[:2]
    distance_m = np.hypot(*away.T) + 1e-6
    away /= distance_m[:, None]
    margins = np.hstack([boxes[:, :2], camera.picture_size - boxes[:, :2] - boxes[:, 2:]])
    left_cut, top_cut, right_cut, feet_cut = (
        margins < PICTURE_MARGIN * np.tile(camera.picture_size, 2)
    ).T

    rays = camera.to_rays(boxes[:, :2] + boxes[:, 2:] * [0.5, 0])
    slope = rays[:, 2] / (np.hypot(rays[:, 0], rays[:, 1]) + 1e-9)
    has_top = ~top_cut & (np.abs(slope) < STEEPEST_SLOPE)
    slope = np.where(has_top, slope, 0)
    top_m = np.where(has_top, camera.height_m + slope * distance_m, USUAL_TOP_M)

    hidden_m = HIDDEN_FEET_SHARE * distance_m * np.maximum(feet_covered, feet_cut)
    along_m = np.hypot(compute_spread_m(camera, distance_m), hidden_m)
    across_m = np.hypot(SWAY_M * (1 + (left_cut | right_cut)), EDGE_NOISE_M)
    up_m = np.where(has_top, EDGE_NOISE_M * (1 + np.abs(slope)), TOP_SPREAD_M)
    spreads = np.zeros((len(boxes), 3, 3))
    spreads[:, 0] = np.column_stack([away, slope]) * along_m[:, None]
    spreads[:, 1, :2] = away[:, ::-1] * [1, -1] * across_m[:, None]
    spreads[:, 2, 2] = up_m
    return top_m, spreads.transpose(0, 2, 1) @ spreads
