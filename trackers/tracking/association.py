"""Which box belongs to which track. Evidence is in log odds against the box being someone else."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from trackers.boxes import HEAD, HEAD_PX, SEATED, are_squat
from trackers.tracking import motion, occlusion
from trackers.tracking.screening import OTHER_HEAD, SAME_HEAD, Candidates, measure_head_gaps
from trackers.tracking.track import Track

STRANGER = -1.5  # log density of a stranger's four edges, in body heights
UNSEEN = -1.0  # the track was not seen in the last keyframe
UNCONFIRMED = -1.0  # the track may be a slip of the detector
DOUBTFUL = -2.0  # the box's score is below the trusted one
WRONG_HEAD = -3.0  # the box shows the head of someone else, who has kept still
TURNED = -4.0  # they stopped or turned sharply
CUT_BY_PERSON = -2.0  # the box is only the upper body
CUT_BY_THING = -5.0  # the same, with nobody in front to explain it

DOUBT_S = 1.0  # someone unseen for longer is looked for no further afield; mending does that
COVERED_EDGE_NOISE = 0.06  # body heights
DOUBTFUL_NOISE = 0.5  # of the usual, added for each log odds that a score falls short
CUT = 0.15  # the least share of the body's height that a cut box lacks
# Someone who keeps still is looked for where they were, however long ago that was.
STAYED = -2.0
STAYED_DOUBT_S = 0.5  # as much doubt as from one keyframe to the next
# Their box may flicker between torso and whole body, but their head stays: the evidence of a head
# that many head sizes from where it was.
HEAD_GAPS, HEAD_EVIDENCE = (0.0, 0.4, 1.5), (5.0, 5.0, -2.0)
PACE_HEADS_S, HEAD_GROWTH = 7.0, 0.3  # the most for a walker: 1.7 m a second; in log size


class Match(NamedTuple):
    track: Track
    candidate: int
    box: np.ndarray  # of the whole body
    edge_noise: np.ndarray


def match(
    tracks: list[Track], found: Candidates, likeness: np.ndarray, time_s: float, step_s: float
) -> list[Match]:
    """Trusted boxes choose first; doubtful ones carry on a track that got none.

    Faint tracks get what is left, while they stay in their place. Last, heads pair the rest.
    """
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
    still = np.array([[track.still or track.faint] for track in tracks])
    cues = np.array([track.last.cues for track in tracks])
    gaps = np.where(still, measure_head_gaps(cues[:, HEAD], found.cues[:, HEAD]), np.nan)
    stayed = np.where(still, _weigh_stays(latest, edge_noise, found.boxes, gaps), -np.inf)
    evidence, has_stayed = np.maximum(evidence, stayed), stayed > evidence
    confirmed = np.array([track.confirmed for track in tracks])
    shortfall = np.maximum(-found.strength, 0)
    evidence += (UNSEEN * (unseen_s > step_s) + UNCONFIRMED * ~confirmed)[:, None]
    evidence += likeness - shortfall + DOUBTFUL * ~found.trusted
    # Of two who keep still, the box goes to the one whose head it shows, however alike their boxes.
    evidence += WRONG_HEAD * ((gaps[confirmed] < SAME_HEAD).any(0) & (gaps > SAME_HEAD))
    faint = np.array([[track.faint] for track in tracks])
    # Better a doubtful box with their own head than the trusted box of a neighbour.
    is_neighbour = (gaps < SAME_HEAD).any(1, keepdims=True) & (gaps > OTHER_HEAD)
    rounds = [
        np.where(may_choose, evidence, 0)
        for may_choose in (~faint & found.trusted & ~is_neighbour, ~faint, faint & (stayed > 0))
    ]
    stepped = _weigh_steps(cues, still, found, step_s) + np.minimum(likeness, 0)
    pairs = _assign_in_turn([*rounds, np.where((unseen_s <= step_s)[:, None], stepped, 0)])
    matches = []
    for row, column in pairs:
        box = found.boxes[column].copy()
        if cut[row, column] and confirmed[row]:
            box[3] = expected.mean[row, 3]
        noise = edge_noise[row] * (1 + DOUBTFUL_NOISE * shortfall[column])
        if has_stayed[row, column]:  # so an edge that jumped is the detector's doing
            jumps = motion.to_edges(box) - motion.EDGES_OF_STATE @ latest.mean[row]
            noise = np.maximum(noise, np.abs(jumps) / latest.mean[row, 3] / 2)
        matches.append(Match(tracks[row], column, box, noise))
    return matches


def assign(evidence: np.ndarray) -> list[tuple[int, int]]:
    """The pairs (row, column), each with positive evidence, that have most of it in total."""
    rows, columns = linear_sum_assignment(evidence.clip(0), maximize=True)
    good = evidence[rows, columns] > 0
    return list(zip(rows[good].tolist(), columns[good].tolist(), strict=True))


def _assign_in_turn(rounds: list[np.ndarray]) -> list[tuple[int, int]]:
    """Each round pairs what the earlier ones left."""
    pairs: list[tuple[int, int]] = []
    for evidence in rounds:
        for row, column in pairs:
            evidence[row] = evidence[:, column] = 0
        pairs += assign(evidence)
    return pairs


def _weigh_steps(
    cues: np.ndarray, still: np.ndarray, found: Candidates, step_s: float
) -> np.ndarray:
    """From above, a walker's box changes shape at every step. Their head only moves on."""
    reach = measure_head_gaps(cues[:, HEAD], found.cues[:, HEAD]) / (
        PACE_HEADS_S * min(step_s, DOUBT_S)
    )
    growth = np.abs(np.log(cues[:, [HEAD_PX]] / found.cues[:, HEAD_PX])) / HEAD_GROWTH
    # Someone seated goes nowhere, unless they are already rolling.
    may_move = (cues[:, [SEATED]] < 0.5) | (found.cues[:, SEATED] < 0.5) | ~still
    heads = found.cues[:, HEAD]
    is_repeat = np.tril(measure_head_gaps(heads, heads) < SAME_HEAD, -1).any(1)  # of a better box
    is_possible = may_move & are_squat(found.boxes) & ~is_repeat & (found.proof > 0)
    return np.where(is_possible, np.nan_to_num(2 * (1 - np.maximum(reach, growth))), 0)


def _weigh_stays(
    latest: motion.Estimate, edge_noise: np.ndarray, boxes: np.ndarray, head_gaps: np.ndarray
) -> np.ndarray:
    """The evidence that someone who kept still has not moved since."""
    count = len(head_gaps)
    there = motion.forecast(latest, np.zeros(count), np.full(count, STAYED_DOUBT_S))
    by_box = motion.compute_log_density(*motion.compare_edges(there, edge_noise, boxes))
    by_head = np.interp(head_gaps, HEAD_GAPS, HEAD_EVIDENCE, right=-np.inf)
    return np.fmax(by_box + STAYED - STRANGER, by_head)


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
    explained = (legs_covered[:, None] > 0.25) | are_squat(boxes)
    return np.where(short, upper, whole) - STRANGER, short & explained
