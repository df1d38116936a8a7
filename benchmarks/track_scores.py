"""Scores tracks against MOTChallenge truth with TrackEval."""

import contextlib
import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from analytics.importers.boxes import MOT_FIRST_PIXEL
from trackers.boxes import Tracks, compute_iou

with contextlib.redirect_stdout(io.StringIO()):  # it prints which data sets it cannot read
    from trackeval.metrics import CLEAR, HOTA, Identity

PEDESTRIAN = 1
# Riders, sitters, dummies and reflections: finding one is neither right nor wrong.
LOOKALIKES = [PEDESTRIAN, 2, 7, 8, 12]


def read_mot_rows(path: Path) -> np.ndarray:
    """Every column as it is written, except that pixels count from 0, as ours do."""
    rows = np.loadtxt(path, delimiter=",")
    rows[:, 2:4] -= MOT_FIRST_PIXEL
    return rows


def read_track_file(path: Path) -> list[tuple[int, Tracks]]:
    rows, frames = read_mot_rows(path), []
    for frame in np.unique(rows[:, 0]).astype(int).tolist():
        here = rows[rows[:, 0] == frame]
        ids, ones = here[:, 1].astype(int), np.ones(len(here))
        tracks = Tracks(np.nan, ids, here[:, 2:6], here[:, 6], ones > 0, np.arange(len(ids)), ones)
        frames.append((frame - 1, tracks))
    return frames


def score_tracks(truth_file: Path, frames: Iterable[tuple[int, Tracks]]) -> dict[str, float]:
    """HOTA, its detection and association parts, and IDF1, in percent. Frames count from 0."""
    truth = read_mot_rows(truth_file)
    classes = truth[:, 7] if truth.shape[1] == 9 else np.full(len(truth), PEDESTRIAN)
    scored = (truth[:, 6] != 0) & (classes == PEDESTRIAN)
    neutral = (truth[:, 6] == 0) & np.isin(classes, LOOKALIKES)
    found = {frame + 1: (tracks.ids, tracks.boxes) for frame, tracks in frames}
    true_ids, found_ids, overlaps = [], [], []
    for frame in range(1, int(truth[:, 0].max()) + 1):
        rows = np.flatnonzero(truth[:, 0] == frame)
        ids, boxes = found.get(frame, (np.zeros(0, int), np.zeros((0, 4))))
        overlap = compute_iou(truth[rows, 2:6], boxes)
        pairs = linear_sum_assignment(overlap * (overlap >= 0.5), maximize=True)
        ignored = pairs[1][(overlap[pairs] >= 0.5) & neutral[rows[pairs[0]]]]
        true_ids.append(truth[rows[scored[rows]], 1])
        found_ids.append(np.delete(ids, ignored))
        overlaps.append(np.delete(overlap[scored[rows]], ignored, axis=1))
    scores = score_ids(true_ids, found_ids, overlaps)
    return {name: scores[name] for name in ("HOTA", "DetA", "AssA", "IDF1")}


def score_ids(
    true_ids: list[np.ndarray], found_ids: list[np.ndarray], likeness: list[np.ndarray]
) -> dict[str, float]:
    """From each frame's ids, and how alike each true person is to each found one, from 0 to 1."""
    sequence = {
        "num_timesteps": len(likeness),
        "similarity_scores": likeness,
        **_describe_ids("gt", true_ids),
        **_describe_ids("tracker", found_ids),
    }
    hota = HOTA().eval_sequence(sequence)
    return {
        **{name: 100 * float(hota[name].mean()) for name in ("HOTA", "DetA", "AssA")},
        "MOTA": 100 * float(CLEAR({"PRINT_CONFIG": False}).eval_sequence(sequence)["MOTA"]),
        "IDF1": 100 * float(Identity({"PRINT_CONFIG": False}).eval_sequence(sequence)["IDF1"]),
    }


def _describe_ids(side: str, ids: list[np.ndarray]) -> dict:
    known = np.unique(np.concatenate(ids))
    return {
        f"{side}_ids": [np.searchsorted(known, frame) for frame in ids],
        f"num_{side}_ids": len(known),
        f"num_{side}_dets": sum(map(len, ids)),
    }
