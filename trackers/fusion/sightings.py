"""What a camera's row says about where a person is, and how sure that is in each direction.

The point measured is the top of the head. Its direction from the camera is sharp and its distance
is not, so two views cross at it, and a person's height tells neighbours apart.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackers.camera.bodies import compute_sightlines, find_cut_edges
from trackers.camera.model import Camera
from trackers.fusion.columns import Columns, column, max_by, pair_up
from trackers.fusion.footage import UNTRACKED, Footage, PersonRows
from trackers.fusion.poses import LEAST_ERROR_M

# Standard deviations, from the CMC and EPFL sets and their true positions.
SWAY_M = 0.07  # of a box's middle about the body's
CROWN_M = 0.04  # of its top
STRIDE_M = 0.065  # of where the feet are
EDGE_NOISE_M = 0.04  # of its lower edge, as a length at the person's distance
HIDDEN_FEET_SHARE = 0.06  # of the distance, where the box does not end at the feet
CUT_M = 0.35  # of where a box would end but for the picture's edge
GUESS_M = 0.5  # of a row that the camera's tracker only predicted
UNKNOWN_SOURCE_M = 0.15  # of positions that came without a camera
USUAL_TOP_M, TOP_SPREAD_M = 1.6, 0.3  # seated or standing

SHORT_OF_EDGE = 0.05  # of its size, by which the box of a body that is cut off may miss the edge
FURTHEST_OUT_M = 3.0  # that a camera's own position is ever taken to be
# Width over height, from which a box is less and less likely to be a whole standing body.
WHOLE_SHAPES = 0.45, 0.65
COVERED_DOUBT = 0.25  # how often a box whose lower edge is behind another ends short of the feet
# From steeper than this, in radians, the ends of a box are no longer the crown and the toes.
STEEPEST_DIP = 1.0
FLATTEST_DIP = 0.01  # feet nearer to the horizon give no distance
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
    overlap: np.ndarray = column()  # the share of the box that it has in common with another
    boxes: np.ndarray = column(float, 4)


def to_keys(camera: int, ids: np.ndarray) -> np.ndarray:
    return (camera << ID_BITS) + ids % (1 << ID_BITS)


def take_sightings(
    number: int, camera: Camera | None, footage: Footage, ticks: np.ndarray, times_s: np.ndarray
) -> Sightings:
    """`footage` and `camera` are those with this number, on the shared floor and clock."""
    samples = footage.sample(times_s)
    boxes, count = samples.boxes, len(samples)
    tracked = footage.people.ids[samples.rows] != UNTRACKED
    overlap, feet_covered = _measure_overlap(samples.moments, boxes, tracked)
    points = np.column_stack([samples.positions, np.full(count, USUAL_TOP_M)])
    if camera is None:
        covariance = np.tile(np.diag([UNKNOWN_SOURCE_M] * 2 + [TOP_SPREAD_M]) ** 2, (count, 1, 1))
    else:
        people = replace(footage.people[samples.rows], positions=samples.positions, boxes=boxes)
        points, covariance = _measure(camera, people, feet_covered)
    covariance += spread_evenly(LEAST_ERROR_M**2 + GUESS_M**2 * ~samples.seen)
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


def spread_evenly(variances_m2: np.ndarray) -> np.ndarray:
    """Covariances with that along either axis of the floor. Heights are half as far out."""
    return variances_m2[:, None, None] * np.diag([1, 1, 0.25])


def intersect(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The width and height (n, 2) that two lists of boxes share, row by row."""
    far_corner = np.minimum(first[:, :2] + first[:, 2:], second[:, :2] + second[:, 2:])
    return (far_corner - np.maximum(first[:, :2], second[:, :2])).clip(0)


def _measure_overlap(
    moments: np.ndarray, boxes: np.ndarray, tracked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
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
    camera: Camera, people: PersonRows, feet_covered: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The top of each head, and its covariance.

    The camera's own position leans on its track's past, which in a crowd may be someone else's. So
    it gives only the distance, and only where the feet do not.
    """
    sight = compute_sightlines(camera, people.boxes)
    reach = people.boxes + np.tile(people.boxes[:, 2:], 2) * SHORT_OF_EDGE * [-1, -1, 2, 2]
    left_cut, top_cut, right_cut, feet_cut = find_cut_edges(reach, camera.picture_size).T
    feet_m = camera.height_m / np.tan(sight.foot_dip.clip(FLATTEST_DIP)) + sight.toe_m
    placed_m = np.hypot(*(people.positions - camera.position[:2]).T)
    placed_m = np.where(np.isnan(placed_m), feet_m, placed_m)
    shape = sight.width * np.cos((sight.foot_dip + sight.head_dip) / 2)
    shape /= np.abs(sight.foot_dip - sight.head_dip).clip(1e-3)
    shows_feet = people.feet_seen * (1 - np.nan_to_num(people.seated))
    shows_feet = np.where(np.isnan(shows_feet), np.interp(shape, WHOLE_SHAPES, [1, 0]), shows_feet)
    shows_feet *= ~feet_cut & (sight.foot_dip > FLATTEST_DIP) & (sight.foot_dip < STEEPEST_DIP)
    distance_m = placed_m + shows_feet * (feet_m - placed_m)

    # Either may be the right one, unless the network has looked at the feet.
    disagreement_m = np.isnan(people.feet_seen) * (feet_m - placed_m).clip(
        -FURTHEST_OUT_M, FURTHEST_OUT_M
    )
    hidden_m = np.hypot(np.fmax(HIDDEN_FEET_SHARE * distance_m, people.error_m), disagreement_m)
    doubt = np.maximum(1 - shows_feet, COVERED_DOUBT * feet_covered)
    spread_m = np.hypot(STRIDE_M, EDGE_NOISE_M * np.hypot(distance_m / camera.height_m, 1))
    along_m = np.sqrt(spread_m**2 + doubt * hidden_m**2 + feet_cut * CUT_M**2)
    across_m = np.hypot(SWAY_M, CUT_M * (left_cut | right_cut | feet_cut))

    has_top = ~top_cut & (np.abs(sight.head_dip) < STEEPEST_DIP)
    slope = np.where(has_top, -np.tan(sight.head_dip), 0)
    top_m = np.where(has_top, camera.height_m + slope * distance_m, USUAL_TOP_M)
    spreads = np.zeros((len(people), 3, 3))
    spreads[:, 0] = np.column_stack([sight.heading, slope]) * along_m[:, None]
    spreads[:, 1, :2] = sight.heading[:, ::-1] * [1, -1] * across_m[:, None]
    spreads[:, 2, 2] = np.where(has_top, CROWN_M * (1 + np.abs(slope)), TOP_SPREAD_M)
    positions = camera.position[:2] + sight.heading * distance_m[:, None]
    # A sitter's box takes in knees and arms, so their camera's own bearing is the truer one.
    positions = np.where((people.seated == 1)[:, None], people.positions, positions)
    return np.column_stack([positions, top_m]), spreads.transpose(0, 2, 1) @ spreads
