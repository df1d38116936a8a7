"""What a camera's row says about where a person is, and how sure that is in each direction.

The point measured is the top of the head. Its direction from the camera is sharp and its distance
is not, so two views cross at it, and a person's height tells neighbours apart.
"""

from dataclasses import dataclass

import numpy as np

from trackers.camera.bodies import compute_sightlines, find_cut_edges
from trackers.camera.model import Camera
from trackers.fusion.columns import Columns, column, max_by, pair_up
from trackers.fusion.footage import UNTRACKED, Footage, Samples
from trackers.fusion.poses import View

# Standard deviations, from the CMC and EPFL sets and their true positions.
SWAY_M = 0.08  # of a box's middle about the body's
CROWN_M = 0.03  # of its top
STRIDE_M = 0.08  # of where the feet are
EDGE_NOISE_M = 0.04  # of its lower edge, as a length at the person's distance
HIDDEN_FEET_SHARE = 0.06  # of the distance, where the box does not end at the feet
CUT_M = 0.3  # of where a box would end but for the picture's edge
GUESS_M = 0.5  # of a row that the camera's tracker only predicted
UNKNOWN_SOURCE_M = 0.15  # of positions that came without a camera
USUAL_TOP_M, TOP_SPREAD_M = 1.6, 0.3  # seated or standing

TOE_M = 0.18  # from the body's centre to the lower edge of its box
# Width over height, from which a box is less and less likely to be a whole standing body.
WHOLE_SHAPES = 0.45, 0.65
COVERED_DOUBT = 0.25  # how often a box whose lower edge is behind another ends short of the feet
# From steeper than this, in radians, the ends of a box are no longer the crown and the toes.
STEEPEST_DIP = 1.0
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
    tracked: np.ndarray = column(bool)  # if not, it may add to a person but not make one
    overlap: np.ndarray = column()  # the share of the box that it has in common with another, at most 1
    boxes: np.ndarray = column(float, 4)


def to_keys(camera: int, ids: np.ndarray) -> np.ndarray:
    return (camera << ID_BITS) + ids % (1 << ID_BITS)


def take_sightings(
    number: int, view: View, footage: Footage, ticks: np.ndarray, times_s: np.ndarray
) -> Sightings:
    """`footage` is that of the camera with this number, on the shared floor and clock."""
    samples = footage.sample(times_s)
    boxes, count = samples.boxes, len(samples)
    tracked = footage.people.ids[samples.rows] != UNTRACKED
    overlap, feet_covered = _measure_overlap(samples.moments, boxes, tracked)
    points = np.column_stack([samples.positions, np.full(count, USUAL_TOP_M)])
    if view.camera is None:
        covariance = np.tile(np.diag([UNKNOWN_SOURCE_M] * 2 + [TOP_SPREAD_M]) ** 2, (count, 1, 1))
    else:
        people = footage.people
        stands = (people.feet_seen * (1 - np.nan_to_num(people.seated)))[samples.rows]
        points, covariance = _measure(view.camera, samples, stands, feet_covered)
    slack = view.pose.error_m**2 + GUESS_M**2 * ~samples.seen
    covariance += slack[:, None, None] * np.diag([1, 1, 0.25])
    return Sightings(
        ticks[samples.moments],
        np.full(count, number),
        to_keys(number, footage.people.ids[samples.rows]),
        points,
        covariance,
        samples.seen,
        tracked,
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


def _measure_overlap(moments: np.ndarray, boxes: np.ndarray, tracked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each box overlaps another, and how much of its lower edge is behind one."""
    rows, others = pair_up(moments, moments)
    left, right = boxes[:, 0], boxes[:, 0] + boxes[:, 2]
    is_near = (rows != others) & (left[rows] < right[others]) & (left[others] < right[rows])
    is_near &= tracked[others]
    rows, own, other = rows[is_near], boxes[rows[is_near]], boxes[others[is_near]]
    shared = intersect(own, other)
    overlap = shared.prod(1) / np.minimum(own[:, 2:].prod(1), other[:, 2:].prod(1))
    is_behind = (shared[:, 1] > 0) & (other[:, 1] + other[:, 3] > own[:, 1] + own[:, 3])
    covered = is_behind * shared[:, 0] / own[:, 2]
    return max_by(rows, overlap, len(boxes)), max_by(rows, covered, len(boxes))


def _measure(
    camera: Camera, samples: Samples, stands: np.ndarray, feet_covered: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The top of each head, and its covariance. `stands` is the chance that feet end the box.

    The camera's own position leans on its track's past, which in a crowd may be someone else's. So
    it gives only the distance, and only where the feet do not.
    """
    sight = compute_sightlines(camera, samples.boxes)
    left_cut, top_cut, right_cut, feet_cut = find_cut_edges(samples.boxes, camera.picture_size).T
    placed_m = np.hypot(*(samples.positions - camera.position[:2]).T)
    feet_m = camera.height_m / np.tan(sight.foot_dip.clip(0.01)) + TOE_M
    shape = sight.width / np.abs(sight.foot_dip - sight.head_dip).clip(1e-3) * np.cos(sight.foot_dip / 2 + sight.head_dip / 2)
    stands = np.where(np.isnan(stands), np.interp(shape, WHOLE_SHAPES, [1, 0]), stands)
    stands *= ~feet_cut & (sight.foot_dip < STEEPEST_DIP)
    distance_m = placed_m + stands * (feet_m - placed_m)
    doubt = np.maximum(1 - stands, COVERED_DOUBT * feet_covered)
    along_m = np.sqrt(
        compute_spread_m(camera, distance_m) ** 2
        + doubt * (HIDDEN_FEET_SHARE * distance_m) ** 2
        + doubt * (feet_m - placed_m).clip(-3, 3) ** 2
        + (feet_cut * CUT_M) ** 2
    )
    across_m = np.hypot(SWAY_M, CUT_M * (left_cut | right_cut | feet_cut))

    has_top = ~top_cut & (np.abs(sight.head_dip) < STEEPEST_DIP)
    slope = np.where(has_top, -np.tan(sight.head_dip), 0)
    top_m = np.where(has_top, camera.height_m + slope * distance_m, USUAL_TOP_M)
    spreads = np.zeros((len(samples), 3, 3))
    spreads[:, 0] = np.column_stack([sight.heading, slope]) * along_m[:, None]
    spreads[:, 1, :2] = sight.heading[:, ::-1] * [1, -1] * across_m[:, None]
    spreads[:, 2, 2] = np.where(has_top, CROWN_M * (1 + np.abs(slope)), TOP_SPREAD_M)
    positions = camera.position[:2] + sight.heading * distance_m[:, None]
    return np.column_stack([positions, top_m]), spreads.transpose(0, 2, 1) @ spreads
