"""Checks positions against what people are: their height, spacing and speed."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from analytics.errors import InputError
from analytics.importers.steps import Steps
from analytics.importers.units import METRES
from fformation.grouping.recording import Recording

FRAMES_CHECKED = 200  # enough for a steady median, however long the table
HEIGHTS_M = -0.3, 2.3  # of a tag, from a shoe to a hat
HEIGHT_SPREAD_M = 0.9  # from a seated person's to a standing one's
LEVEL_M = 0.3  # the spread of the heights of people who all stand
STOREY_M = 2.5  # the lowest ceiling
CLOSEST_USUAL_M = 0.2  # bodies are thicker than this
# The nearest tenth of neighbours are within 0.4 to 0.7 m in eleven labelled sets: 1.4 to 2.2 ft.
DISTANT_M = 1.35
JOURNEY_M = 2.0  # whoever stays within this may never have walked
FURTHEST_MEETING_M = 15.0  # under what an arm's length is in inches
STILL_M_S = 0.5  # swaying and a tracker's jitter stay under this
FASTEST_WALK_M_S = 3.0  # people usually walk at 1.3 m/s, which is 4.3 ft/s
SLOWEST_WALK_M_S = 0.1  # a walk timed in frames or in tens of milliseconds is slower
JUMP_M = 1.0  # more than a stride
SMOOTH_STEP_M = 0.3  # under a stride, so the rows are frequent enough to tell a speed
# What trackers write in every coordinate when they have no fix, besides 999 and the like.
NO_FIX_VALUES, NO_FIX_FROM = (0, -1), 99


def find_vertical(points: np.ndarray, expect_y: bool) -> str | None:
    """Which of y and z is height, of (n, 3) in metres. None if either could be, and it matters."""
    known = points[np.isfinite(points).all(axis=1)]
    if not len(known):
        return "z"
    low, middle, high = np.quantile(known[:, 1:], [0.05, 0.5, 0.95], axis=0)
    y_spread, z_spread = spread = high - low
    y_fits, z_fits = (spread < HEIGHT_SPREAD_M) & (middle > HEIGHTS_M[0]) & (middle < HEIGHTS_M[1])
    if y_fits and expect_y:
        return "y"
    if y_fits and z_fits:
        return None if y_spread < LEVEL_M and z_spread > 2 * LEVEL_M else "z"
    is_y = y_fits or (y_spread < HEIGHT_SPREAD_M and z_spread > STOREY_M)
    return "y" if is_y and z_spread > y_spread else "z"


def find_missing_fixes(
    ids: np.ndarray, moments: np.ndarray, points: np.ndarray, metres: float
) -> np.ndarray:
    """Marks rows at a point that stands for "unknown". `points` are as written, `metres` a unit."""
    missing = np.zeros(len(ids), bool)
    known = np.isfinite(points).all(axis=1)
    # As complex numbers, points sort many times faster than as rows.
    spots = points[:, 0] + 1j * points[:, 1]
    values, counts = np.unique(spots[known], return_counts=True)
    is_code = (values.real == values.imag) & (
        np.isin(values.real, NO_FIX_VALUES) | (np.abs(values.real) >= NO_FIX_FROM)
    )
    codes = values[is_code][np.argsort(-counts[is_code])[:5]]
    steps = Steps.between(ids, moments, points * metres)
    for spot in {*codes, *values[np.argsort(-counts)[:1]]}:
        here = known & (spots == spot)
        if (elsewhere := known & ~here).any():
            is_flat = spot in codes and _lacks_height(points, here, elsewhere)
            missing |= here & (is_flat or _is_impossible(steps, ids, moments, here, spot in codes))
    return missing


def _lacks_height(points: np.ndarray, here: np.ndarray, elsewhere: np.ndarray) -> bool:
    """Whether the third coordinate holds the code too, as it does nowhere else."""
    code = points[here][0, 0]
    third = points[:, 2:] == code
    return bool(third.size and third[here].all() and third[elsewhere].mean() < 0.01)


def _is_impossible(
    steps: Steps, ids: np.ndarray, moments: np.ndarray, here: np.ndarray, is_code: bool
) -> bool:
    """Whether people get to a point by jumps, and then crowd on it, return or freeze there."""
    arrives, leaves = (
        here[steps.after] & ~here[steps.before],
        here[steps.before] & ~here[steps.after],
    )
    stays, away = here[steps.before] & here[steps.after], ~here[steps.before] & ~here[steps.after]
    usual = steps.metres[away] if away.any() else np.zeros(1)
    jumps = steps.metres[arrives | leaves] > max(JUMP_M, 3 * np.quantile(usual, 0.9))
    by_jumps = len(jumps) and jumps.mean() > 0.5
    # A stay that begins before an earlier one has ended is somebody else's.
    stay = np.flatnonzero(stays)[np.argsort(moments[steps.before[stays]])]
    ends = np.maximum.accumulate(moments[steps.after[stay]])
    is_shared = (moments[steps.before[stay]][1:] < ends[:-1]).any()
    if not is_code:
        return bool(is_shared and by_jumps)
    returns = np.intersect1d(ids[steps.after[arrives]], ids[steps.before[leaves]]).size
    is_far = len(jumps) and steps.metres[arrives | leaves].min() > NO_FIX_FROM
    return bool(is_shared or (by_jumps and (returns or is_far or np.median(usual) > 0)))


def check_scale(
    recording: Recording,
    heights: np.ndarray,
    unit: str | None,
    check_times: bool,
    note: Callable[[str], None],
) -> None:
    """`unit` is the one that the positions were taken to be in, or None if the user named it."""
    sample = np.unique(np.linspace(0, len(recording) - 1, FRAMES_CHECKED).astype(int))
    spacing = np.concatenate([_measure_spacing(recording.get_rows(i).positions) for i in sample])
    speeds = np.concatenate([_measure_speeds(recording, index) for index in sample])
    if unit is None and len(spacing) and (usual := np.median(spacing)) < CLOSEST_USUAL_M / 4:
        raise InputError(
            f"With that --unit, people would usually be {usual:.2g} m apart. Give another, or if "
            "the file writes 2000 as 2,000 or 2.000, save it without thousands marks."
        )
    if unit and (doubt := _doubt_lengths(spacing, speeds)):
        fitting = [
            other
            for other, size in METRES.items()
            if not _doubt_lengths(spacing * size / METRES[unit], speeds * size / METRES[unit])
        ]
        raise InputError(
            f"The positions cannot be {'metres' if unit == 'm' else unit}: {doubt}. Give "
            + (f"--unit {' or '.join(fitting)}, or " if fitting else "")
            + f"--unit {unit} if they are. Pixels and latitudes must first be mapped to the floor."
            + (" Or check --time-unit and --fps." if "walk" in doubt else "")
        )
    if check_times and (top := _measure_top_speed(recording)) < SLOWEST_WALK_M_S:
        raise InputError(
            f"The times cannot be seconds: those who cross the floor never pass {top:.2g} m/s. "
            "Give --time-unit ms, or --column frame=HEADING with --fps; or else --time-unit s."
        )
    if unit == "m" and len(spacing) and (near := np.quantile(spacing, 0.1)) > DISTANT_M:
        heights = heights[np.isfinite(heights)]
        # Either alone can be real: desks far apart, or a floor above the origin.
        if (
            len(heights)
            and HEIGHTS_M[1] < (tall := np.median(heights)) < HEIGHTS_M[1] / METRES["ft"]
        ):
            raise InputError(
                f"The positions cannot be metres: people would be {tall:.1f} m tall, and seldom "
                f"within {near:.1f} m of anyone. Give --unit ft, or --unit m if they are."
            )
        note(f"People are seldom within {near:.1f} m of anyone. If that is feet, give --unit ft.")


def _doubt_lengths(spacing: np.ndarray, speeds: np.ndarray) -> str | None:
    if len(spacing) and (usual := np.median(spacing)) < CLOSEST_USUAL_M:
        return f"a person's nearest neighbour would usually be {usual:.2g} m away"
    if len(spacing) and (closest := np.quantile(spacing, 0.02)) > FURTHEST_MEETING_M:
        return f"people would hardly come nearer to each other than {closest:.0f} m"
    moving = speeds[speeds > STILL_M_S]
    # A few jumps are a tracker's slips.
    if len(moving) > max(0.1 * len(speeds), 10) and (pace := np.median(moving)) > FASTEST_WALK_M_S:
        return f"people would usually walk at {pace:.1f} m/s"
    return None


def _measure_spacing(positions: np.ndarray) -> np.ndarray:
    points = positions[np.isfinite(positions).all(axis=1)]
    return KDTree(points).query(points, 2)[0][:, 1] if len(points) > 1 else np.zeros(0)


def _measure_speeds(recording: Recording, index: int) -> np.ndarray:
    """Over at least a second, so that jitter does not count."""
    later = int(np.searchsorted(recording.time_s, recording.time_s[index] + 1))
    if np.isnan(recording.time_s[index]) or later in (index, len(recording)):
        return np.zeros(0)
    first, second = recording.get_rows(index), recording.get_rows(later)
    _, rows, later_rows = np.intersect1d(first.ids, second.ids, return_indices=True)
    moves = np.linalg.norm(second.positions[later_rows] - first.positions[rows], axis=1)
    return moves[np.isfinite(moves)] / (recording.time_s[later] - recording.time_s[index])


def _measure_top_speed(recording: Recording) -> float:
    """Of those who go somewhere in steps shorter than a stride; infinite if nobody does."""
    ids, positions = recording.rows.ids, recording.rows.positions
    steps = Steps.between(ids, np.repeat(recording.time_s, np.diff(recording.starts)), positions)
    tops = []
    for own in np.split(np.arange(len(steps.after)), np.flatnonzero(np.diff(ids[steps.after])) + 1):
        if len(own) and np.ptp(positions[steps.after[own]], axis=0).max() > JOURNEY_M:
            is_smooth = steps.metres[own].max() < SMOOTH_STEP_M
            tops.append((steps.metres[own] / steps.seconds[own]).max() if is_smooth else np.inf)
    return float(np.sort(tops)[len(tops) // 2]) if tops else np.inf
