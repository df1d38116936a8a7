"""A slight turn, zoom or slide of the picture, as from a hand-held camera.

A drift is four numbers, the complex `a` and `b` for which the pixel z = u + iv showed at a z + b
in the view that was calibrated.
"""

from dataclasses import replace

import numpy as np

from trackers.boxes import HEAD_PX, Tracks

NO_DRIFT = np.array([1.0, 0.0, 0.0, 0.0])


def chain(first: np.ndarray, then: np.ndarray) -> np.ndarray:
    (a, b), (c, d) = first.view(complex), then.view(complex)
    return np.array([c * a, c * b + d]).view(float)


def undo_points(drift: np.ndarray, points: np.ndarray) -> np.ndarray:
    a, b = drift.view(complex)
    moved = a * (points[..., 0] + 1j * points[..., 1]) + b
    return np.stack([moved.real, moved.imag], axis=-1)


def apply_to_points(drift: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where pixels of the calibrated view are now."""
    a, b = drift.view(complex)
    return undo_points(np.array([1 / a, -b / a]).view(float), points)


def undo_boxes(drift: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    sizes = boxes[:, 2:] * np.hypot(*drift[:2])
    return np.hstack([undo_points(drift, boxes[:, :2] + boxes[:, 2:] / 2) - sizes / 2, sizes])


def undo_tracks(tracks: Tracks) -> Tracks:
    """The same people, as the calibrated view would show them."""
    if (drift := tracks.drift) is None:
        return tracks
    cues = tracks.get_cues().copy()
    cues[:, :HEAD_PX] = undo_points(drift, cues[:, :HEAD_PX])
    cues[:, HEAD_PX] *= np.hypot(*drift[:2])
    return replace(tracks, boxes=undo_boxes(drift, tracks.boxes), cues=cues, drift=None)
