"""Which box belongs to which track. Evidence is in log odds against the box being someone else."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from trackers.tracking import motion, occlusion
from trackers.tracking.screening import Candidates
from trackers.tracking.track import Track

STRANGER = -1.5  # log density of a stranger's four edges, in body heights
UNSEEN = -1.0  # the track was not seen in the last keyframe
UNCONFIRMED = -1.0
DOUBTFUL = -2.0  # the box's score is below the trusted one
TURNED = -4.0  # they stopped or turned sharply
CUT_BY_PERSON = -2.0  # the box is only the upper body
CUT_BY_THING = -5.0

DOUBT_S = 1.0  # someone unseen for longer is looked for no further afield; mending does that
COVERED_EDGE_NOISE = 0.06  # body heights
DOUBTFUL_NOISE = 0.5  # of the usual, added for each log odds that a score falls short
CUT = 0.15  # the least share of the body's height that a cut box lacks
SQUAT = 2.0  # height over width: less is too little for a whole standing person


class Match(NamedTuple):
    track: Track
    candidate: int
    box: np.ndarray  # of the whole body
    edge_noise: np.ndarray


def match(
    tracks: list[Track], found: Candidates, likeness: np.ndarray, time_s: float, step_s: float
) -> list[Match]:
    """Trusted boxes choose first; doubtful ones can only carry on a track that got none."""
    unseen_s = time_s - np.array([track.last.time_s for track in tracks])
    latest = motion.stack([track.last.estimate for track in tracks])
    moving_s = step_s + np.array([track.absence.coasted_s for track in tracks])
    doubt_s = np.minimum(unseen_s, max(DOUBT_S, step_s))
    expected = motion.forecast(latest, moving_s, doubt_s)
    edge_cover = occlusion.compute_edge_cover(motion.to_boxes(expected.mean))
    edge_noise = motion.EDGE_NOISE + COVERED_EDGE_NOISE * edge_cover
    evidence, cut = _weigh_boxes(expected, edge_noise, edge_cover[:, 3], found.boxes)
    turning = motion.forecast(motion.forget_speed(latest), moving_s, doubt_s)
    turned = motion.compute_log_density(*motion.compare_edges(turning, edge_noise, found.boxes))
    turned = np.where((unseen_s > step_s)[:, None], -np.inf, turned + TURNED - STRANGER)
    evidence, cut = np.maximum(evidence, turned), cut & (evidence > turned)
    confirmed = np.array([track.confirmed for track in tracks])
    shortfall = np.maximum(-found.strength, 0)
    evidence += (UNSEEN * (unseen_s > step_s) + UNCONFIRMED * ~confirmed)[:, None]
    evidence += likeness - shortfall + DOUBTFUL * ~found.trusted
    pairs = assign(evidence * found.trusted)
    evidence[[row for row, _ in pairs]] = 0
    pairs += assign(evidence * ~found.trusted)
    matches = []
    for row, column in pairs:
        box = found.boxes[column].copy()
        if cut[row, column] and confirmed[row]:
            box[3] = expected.mean[row, 3]
        noise = edge_noise[row] * (1 + DOUBTFUL_NOISE * shortfall[column])
        matches.append(Match(tracks[row], column, box, noise))
    return matches


def assign(evidence: np.ndarray) -> list[tuple[int, int]]:
    """The pairs (row, column), each with positive evidence, that have most of it in total."""
    rows, columns = linear_sum_assignment(evidence.clip(0), maximize=True)
    good = evidence[rows, columns] > 0
    return list(zip(rows[good].tolist(), columns[good].tolist(), strict=True))


def _weigh_boxes(
    expected: motion.Estimate, edge_noise: np.ndarray, legs_covered: np.ndarray, boxes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The evidence of place and size, and whether a box is just the upper body."""
    errors, spread = motion.compare_edges(expected, edge_noise, boxes)
    whole = motion.compute_log_density(errors, spread)
    upper = motion.compute_log_density(errors[..., [0, 1, 2, 1]], spread)
    upper += np.interp(legs_covered, [0, 0.5], [CUT_BY_THING, CUT_BY_PERSON])[:, None]
    short = (errors[..., 1] - errors[..., 3] > CUT) & (upper > whole)
    # Without a reason for it, it is the remembered height that is wrong.
    explained = (legs_covered[:, None] > 0.25) | (boxes[:, 3] < SQUAT * boxes[:, 2])
    return np.where(short, upper, whole) - STRANGER, short & explained
