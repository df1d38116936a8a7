"""A stand-in for the detector and the person network: a rendered room's truth, with their noise."""

import numpy as np

from analytics.scenes.truth import Truth
from trackers.boxes import Detections

LEAST_VISIBLE = 0.12  # a head and shoulders
MISSED = 0.05
SCORE, TRUSTED_SCORE = 0.9, 0.6


def sense(truth: Truth, rng: np.random.Generator, with_cues: bool = True) -> Detections:
    """Half of each error stays with the person, as a network errs alike on like pictures."""
    is_found = (truth.visibility > LEAST_VISIBLE) & (truth.head_seen | (truth.visibility > 0.4))
    rows = np.flatnonzero(is_found & (rng.random(len(truth.ids)) > MISSED))
    own = [np.random.default_rng(person).normal(size=9) for person in truth.ids[rows]]
    noise = (np.reshape(own, (-1, 9)) + rng.normal(size=(len(rows), 9))) / np.sqrt(2)
    boxes, heads = truth.visible_boxes[rows], truth.heads[rows]
    edges = 0.02 * boxes[:, 3:] * noise[:, :4]
    boxes = boxes + np.hstack([edges[:, :2], edges[:, 2:] - edges[:, :2]])
    heads = heads + heads[:, 2:] * noise[:, 4:7] * [0.08, 0.08, 0.1]
    # One opinion in twenty is wrong.
    signs = 2.0 * np.column_stack([truth.seated[rows], truth.feet_seen[rows]]) - 1
    chances = 1 / (1 + np.exp(-3 * signs - 1.8 * noise[:, 7:]))
    cues = np.column_stack([heads, chances, np.full(len(rows), 0.95)])
    return Detections(boxes, np.full(len(rows), SCORE), cues if with_cues else None)
