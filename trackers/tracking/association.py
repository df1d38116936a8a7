"""Which box belongs to which track. Evidence is in log odds against the box being someone else."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from trackers.tracking import motion, occlusion
from trackers.tracking.screening import Candidates
from trackers.tracking.track import Track

TAIL = 5.0  # degrees of freedom of Student's t: people swerve and boxes jump
STRANGER = -3.0  # log density of a stranger's four edges, in body heights
COVERED_EDGE_NOISE = 0.06  # body heights
DOUBT_S = 1.0  # someone unseen for longer is looked for no further afield; mending does that
UNSEEN = -1.0
UNCONFIRMED = -1.0
WEAK = 1.0
WEAK_NOISE = 0.5
INDEPENDENT_S = 0.1
WEAK_BAR = 3.0
CUT = 0.15  # of the body's height
CUT_BY_PERSON = -2.0
CUT_BY_THING = -5.0
SQUAT = 2.0  # height over width: less is too little for a whole standing person


class Match(NamedTuple):
    track: Track
    candidate: int
    box: np.ndarray  # of the whole body
    edge_noise: np.ndarray


def match(
    tracks: list[Track],
    found: Candidates,
    likeness: np.ndarray | float,
    time_s: float,
    step_s: float,
) -> list[Match]:
    """Trusted boxes choose first; doubtful ones can only carry on a track that got none."""
    means, covariances = _expect(tracks, time_s, step_s)
    edge_cover = occlusion.compute_edge_cover(motion.to_boxes(means))
    edge_noise = motion.EDGE_NOISE + COVERED_EDGE_NOISE * edge_cover
    evidence, cut = _weigh_boxes(means, covariances, edge_noise, edge_cover[:, 3], found.boxes)
    standing = [
        UNSEEN * (time_s - track.last.time_s > 1.5 * step_s) + UNCONFIRMED * (not track.confirmed)
        for track in tracks
    ]
    evidence += likeness + np.array(standing)[:, None] + WEAK * np.minimum(found.strength, 0)
    pairs = assign(evidence * (found.strength >= 0))
    evidence[[row for row, _ in pairs]] = 0
    pairs += assign((evidence - WEAK_BAR) * (found.strength < 0))
    matches = []
    for row, column in pairs:
        box = found.boxes[column].copy()
        hidden = edge_cover[row, 3] > 0.25 or box[3] < SQUAT * box[2]
        if cut[row, column] and hidden and tracks[row].confirmed:
            box[3] = means[row, 3]
        doubt = 1 - WEAK_NOISE * min(found.strength[column], 0)
        doubt *= max(1, INDEPENDENT_S / step_s) ** 0.5
        matches.append(Match(tracks[row], column, box, doubt * edge_noise[row]))
    return matches


def compare_edges(
    means: np.ndarray, covariances: np.ndarray, edge_noise: np.ndarray, boxes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Errors (tracks, boxes, 4) and their expected covariance (tracks, 4, 4), in body heights."""
    heights = means[:, 3, None, None]
    spread = motion.EDGES_OF_STATE @ covariances @ motion.EDGES_OF_STATE.T / heights**2
    errors = (motion.to_edges(boxes) - (means @ motion.EDGES_OF_STATE.T)[:, None]) / heights
    return errors, spread + edge_noise[:, :, None] ** 2 * np.eye(4)


def compute_log_density(errors: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Student's t for errors (tracks, boxes, d), scaled to match a Gaussian at its peak."""
    dimensions = errors.shape[-1]
    distances = (errors @ np.linalg.inv(spread) * errors).sum(-1)
    peak = -np.linalg.slogdet(2 * np.pi * spread)[1] / 2
    return peak[:, None] - (TAIL + dimensions) / 2 * np.log1p(distances / TAIL)


def assign(evidence: np.ndarray) -> list[tuple[int, int]]:
    """The pairs (row, column), each with positive evidence, that have most of it in total."""
    rows, columns = linear_sum_assignment(evidence.clip(0), maximize=True)
    good = evidence[rows, columns] > 0
    return list(zip(rows[good].tolist(), columns[good].tolist(), strict=True))


def _expect(tracks: list[Track], time_s: float, step_s: float) -> tuple[np.ndarray, np.ndarray]:
    means, covariances = [], []
    for track in tracks:
        estimate = track.last.estimate
        means.append(motion.extrapolate(estimate.mean, track.coasted_s + step_s))
        doubt_s = min(time_s - track.last.time_s, max(DOUBT_S, step_s))
        covariances.append(motion.predict(estimate, doubt_s).covariance)
    return np.array(means), np.array(covariances)


def _weigh_boxes(
    means: np.ndarray,
    covariances: np.ndarray,
    edge_noise: np.ndarray,
    legs_covered: np.ndarray,
    boxes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The evidence of place and size, and whether a box fits better as just the upper body."""
    errors, spread = compare_edges(means, covariances, edge_noise, boxes)
    whole = compute_log_density(errors, spread)
    upper = compute_log_density(errors[..., [0, 1, 2, 1]], spread)
    upper += np.interp(legs_covered, [0, 0.5], [CUT_BY_THING, CUT_BY_PERSON])[:, None]
    cut = (errors[..., 1] - errors[..., 3] > CUT) & (upper > whole)
    return np.where(cut, upper, whole) - STRANGER, cut
