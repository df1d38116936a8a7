"""What angles are worth when they come without a confidence, judged from the angles themselves."""

import numpy as np

# The most that is assumed: errors of about 18 and 43 degrees.
BODY_CONFIDENCE = 0.95
HEAD_CONFIDENCE = 0.75
INDEPENDENT_S = 2.0  # errors this far apart in time have little in common
STAYED_M = 0.5  # someone who moved further has probably really turned
PRIOR_READINGS = 50  # so that a small table, in which people really turn, keeps the usual value
MOST_COARSE_DIRECTIONS = 16  # any finer, and the rounding costs under 1%


def estimate_confidence(
    ids: np.ndarray, positions: np.ndarray, degrees: np.ndarray, step_s: float, most: float
) -> float:
    """The expected cosine of the error, from how the angles jitter and how coarse they are.

    Rows are in order of time, with `step_s` between frames (NaN if that is unknown).
    """
    known = np.flatnonzero(np.isfinite(degrees))
    order = known[np.argsort(ids[known], kind="stable")]
    lag = 1 if np.isnan(step_s) else int(np.ceil(INDEPENDENT_S / step_s))
    earlier, later = order[:-lag], order[lag:]
    moved_m = np.linalg.norm(positions[later] - positions[earlier], axis=1)
    stayed = (ids[earlier] == ids[later]) & (moved_m < STAYED_M)
    cosines = np.cos(np.radians(degrees[later] - degrees[earlier]))[stayed]
    # Two readings of one direction agree by the square of what each is worth.
    agreement = (cosines.sum() + PRIOR_READINGS * most**2) / (len(cosines) + PRIOR_READINGS)
    directions = _count_directions(ids[known], degrees[known])
    coarseness = np.sinc(1 / directions) if directions else 1
    return float(coarseness * np.sqrt(np.clip(agreement, 0, most**2)))


def _count_directions(ids: np.ndarray, degrees: np.ndarray) -> int:
    """How many directions there are, if people flit among a few; otherwise 0."""
    directions, direction = np.unique(degrees.round() % 360, return_inverse=True)
    if not 4 <= len(directions) <= MOST_COARSE_DIRECTIONS:
        return 0
    people, person = np.unique(ids, return_inverse=True)
    taken = np.unique(len(directions) * person + direction)
    return len(directions) if len(taken) >= 2 * len(people) else 0
