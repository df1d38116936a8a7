"""How far from the camera each person is, under each posture.

The head's height, the box's lower end, the box's width, the head's size and the last position each
give a linear equation for the distance. Each counts by how well it is known, and a posture is as
likely as its equations agree.
"""

from typing import NamedTuple

import numpy as np

from trackers.camera.bodies import HEAD_SIZE_SPREAD, Sightlines
from trackers.camera.postures import (
    BOTTOM,
    BOTTOM_SPREAD,
    HEAD_SIZE,
    IS_SHORT,
    LEGS_HIDDEN,
    TOP,
    TOP_SPREAD,
    WIDTH,
    WIDTH_SPREAD,
)

EDGE_NOISE = 0.025  # of a box's edge, in body heights
STRIDE_NOISE_M = 0.08  # the nearer foot swings
HEIGHT_SPREAD = 0.06  # between adults, as a share
LEAST_HIDDEN = 0.25  # of a standing body: a box that lacks less is of a short person
TAIL = 8.0  # degrees of freedom of Student's t, so that one wild equation rules nothing out
NEAREST_M, FURTHEST_M = 0.01, 500.0


class Equation(NamedTuple):
    """slope x distance = target ± noise, in metres, for each person (rows) and posture."""

    slope: np.ndarray | float
    target: np.ndarray
    noise: np.ndarray


class Ranges(NamedTuple):
    """Each is (n, postures)."""

    distances_m: np.ndarray
    errors_m: np.ndarray
    log_likelihood: np.ndarray


def find_ranges(
    sight: Sightlines, above_m: float, builds: np.ndarray, cut: np.ndarray, last: Equation
) -> Ranges:
    """`builds` are rows of (height_m, shape, head_m, novelty); `cut` is the picture's edges'."""
    height, shape, head_m, novelty = builds.T[..., None]
    equations = [
        _by_head_height(sight, above_m, height, HEIGHT_SPREAD * novelty + 0.3 * cut[:, 1:2]),
        _by_lower_end(sight, above_m, height),
        _by_width(sight, above_m, height, shape, is_narrowed=cut[:, :1] | cut[:, 2:3]),
        _by_head_size(sight, above_m, height, head_m),
        last,
    ]
    stacked = np.empty((len(equations), 3, len(builds), len(TOP)))
    for rows, equation in zip(stacked, equations, strict=True):
        rows[0], rows[1], rows[2] = equation
    slopes, targets, noise = stacked.swapaxes(0, 1)
    precision = (slopes**2 / noise**2).sum(0)
    distances = ((slopes * targets / noise**2).sum(0) / precision).clip(NEAREST_M, FURTHEST_M)
    misfit = (slopes * distances - targets) / noise
    fit = -((TAIL + 1) / 2 * np.log1p(misfit**2 / TAIL) + np.log(noise)).sum(0)
    raised = BOTTOM - misfit[1] * noise[1] / height
    fit -= (LEGS_HIDDEN & (TOP == 1)) * ((LEAST_HIDDEN - raised) / 0.06).clip(0, 3) ** 2 / 2
    # What was measured are angles, so the same misfit in metres counts for less further away.
    fit += np.log(np.hypot(distances, above_m - height / 2)) - np.log(precision) / 2
    return Ranges(distances, precision**-0.5, fit)


def _by_head_height(
    sight: Sightlines, above_m: float, height: np.ndarray, doubt: np.ndarray
) -> Equation:
    sin, cos = np.sin(sight.head_dip)[:, None], np.cos(sight.head_dip)[:, None]
    drop = above_m - TOP * height + sight.below_crown_m[:, None]
    noise = height * np.hypot(EDGE_NOISE, np.hypot(doubt * TOP, TOP_SPREAD) * cos)
    return Equation(sin, drop * cos - sight.crown_m[:, None] * sin, noise)


def _by_lower_end(sight: Sightlines, above_m: float, height: np.ndarray) -> Equation:
    sin, cos = np.sin(sight.foot_dip)[:, None], np.cos(sight.foot_dip)[:, None]
    target = (above_m - BOTTOM * height) * cos + sight.toe_m[:, None] * sin
    spread = np.hypot(EDGE_NOISE, BOTTOM_SPREAD * cos) * height
    # Seated, the feet or the chair may be well in front of the body or behind it.
    stride = STRIDE_NOISE_M + height * BOTTOM_SPREAD
    return Equation(sin, target, np.hypot(spread, stride * sin))


def _by_width(
    sight: Sightlines,
    above_m: float,
    height: np.ndarray,
    shape: np.ndarray,
    is_narrowed: np.ndarray,
) -> Equation:
    middle, width = (sight.head_dip + sight.foot_dip)[:, None] / 2, sight.width[:, None]
    own = sight.measure_builds(above_m)[:, :1].clip(0.7, 2.3)
    usual_m = shape * np.where(IS_SHORT & ~LEGS_HIDDEN, own, height)
    target = WIDTH * usual_m - width * (above_m - (TOP + BOTTOM) / 2 * height) * np.sin(middle)
    return Equation(width * np.cos(middle), target, usual_m * WIDTH_SPREAD * (1 + 3 * is_narrowed))


def _by_head_size(
    sight: Sightlines, above_m: float, height: np.ndarray, head_m: np.ndarray
) -> Equation:
    """An unknown size gives 0 = 0."""
    angle, dip = sight.head_angle[:, None], sight.head_dip[:, None]
    drop = above_m - TOP * height + sight.below_crown_m[:, None]
    target = HEAD_SIZE * head_m - angle * drop * np.sin(dip)
    noise = head_m * HEAD_SIZE_SPREAD
    return Equation(np.nan_to_num(angle * np.cos(dip)), np.nan_to_num(target), noise)
