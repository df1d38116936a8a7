"""MOTChallenge text: `frame, id, left, top, width, height, score, ...`, one box a line.

Files count frames and pixels from 1. Everything here counts them from 0, as the tables do.
"""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from analytics.errors import InputError
from analytics.importers.boxes import MOT_FIRST_PIXEL, BoxFormat, read_boxes
from trackers.boxes import Detections, Tracks
from trackers.tracking import Tracker
from trackers.tracking.screening import MOST_BOXES

logger = logging.getLogger(__name__)


def read_detections(path: Path, given: BoxFormat | None = None) -> dict[int, Detections]:
    """`read_boxes`, with what it assumed or left out said in the log."""
    return read_boxes(path, given or BoxFormat(), logger.warning)


def check_crowds(detections: dict[int, Detections], trusted_score: float) -> None:
    """Refuses what the tracker would cut short."""
    for frame, found in detections.items():
        if (people := (found.confidence >= trusted_score / 2).sum()) > MOST_BOXES:
            raise InputError(f"frame {frame + 1} holds {people} people; the limit is {MOST_BOXES}.")


def estimate_trusted_score(detections: dict[int, Detections]) -> float:
    """The score above which an unknown detector is probably right, from how high its best go.

    A YOLO's best scores are about 0.93 and it is right from 0.6; DETR's are 0.999 and 0.97.
    """
    best = [np.fmax.reduce(found.confidence, initial=0) for found in detections.values()]
    return float(np.interp(np.median(best or [1]), [0, 0.95, 0.99, 0.999], [0, 0.62, 0.8, 0.97]))


def track_detections(
    tracker: Tracker, detections: dict[int, Detections], fps: float
) -> Iterator[tuple[int, Tracks]]:
    """Each frame's number and tracks. The detector may have run on some frames only."""
    for frame, found in _fill_frames(detections, round(tracker.settings.max_hidden_s * fps) + 1):
        released = tracker.flush() if frame is None else tracker.push(frame / fps, found)
        yield from ((round(tracks.time_s * fps), tracks) for tracks in released)


def format_tracks(frame: int, tracks: Tracks) -> str:
    boxes = tracks.boxes + MOT_FIRST_PIXEL * np.array([1, 1, 0, 0])
    return "".join(
        f"{frame + 1},{person},{left:.2f},{top:.2f},{width:.2f},{height:.2f},{score:.3f},-1,-1,-1\n"
        for person, (left, top, width, height), score in zip(
            tracks.ids.tolist(), boxes.tolist(), tracks.confidence.tolist(), strict=True
        )
    )


def _fill_frames(
    detections: dict[int, Detections], longest_gap: int
) -> Iterator[tuple[int | None, Detections | None]]:
    """Every frame and what was found in it, and no frame where all tracks end."""
    frames = list(detections)
    stride = round(np.median(np.diff(frames))) if len(frames) > 1 else 1
    for frame, following in zip(frames, [*frames[1:], None], strict=False):
        yield frame, detections[frame]
        if following is None or following - frame > max(longest_gap, 2 * stride):
            yield None, None
            continue
        for between in range(frame + 1, following):
            # A keyframe in which nobody was found leaves no line in the file.
            was_keyframe = (between - frame) % stride == 0 and following - between > stride / 2
            yield between, Detections.empty() if was_keyframe else None
