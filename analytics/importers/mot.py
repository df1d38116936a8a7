"""MOTChallenge text: `frame, id, left, top, width, height, score, ...`, one box a line.

Files count frames from 1. Everything here counts them from 0, as the tables do.
"""

from array import array
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from analytics.errors import InputError
from trackers.boxes import Detections, Tracks
from trackers.tracking import Tracker

LAYOUT = "frame, id, left, top, width, height, score"
MOST_TITLE_LINES = 10
LAST_FRAME = 2**53


def read_detections(path: Path) -> dict[int, Detections]:
    """The boxes of each frame that has any, in order of frame.

    Scores outside [0, 1], as older detectors give, are replaced by their rank among all scores.
    """
    rows = _read_rows(path)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    everything = Detections(rows[:, 2:6], _to_unit_range(rows[:, 6]))
    frames, starts = np.unique(rows[:, 0], return_index=True)
    return {
        int(frame) - 1: everything[np.arange(*span)]
        for frame, span in zip(frames, pairwise([*starts, len(rows)]), strict=True)
    }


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
    return "".join(
        f"{frame + 1},{person},{left:.2f},{top:.2f},{width:.2f},{height:.2f},{score:.3f},-1,-1,-1\n"
        for person, (left, top, width, height), score in zip(
            tracks.ids.tolist(), tracks.boxes.tolist(), tracks.confidence.tolist(), strict=True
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


def _read_rows(path: Path) -> np.ndarray:
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file.")
    values, title = array("d"), None
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                cells = _split(line)
                if not any(cells) or line.startswith("#"):
                    continue
                if values or number > MOST_TITLE_LINES or cells[0].strip()[:1].isdigit():
                    values.extend(_parse(cells, f"{path}, line {number}"))
                elif "frame" in cells[0].lower():
                    title = None
                else:
                    title = cells, f"{path}, line {number}"
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text with lines of {LAYOUT}.") from None
    if title and (not values or (len(title[0]) >= 7 and all(title[0]))):
        _parse(*title)  # it was no title, so say what is wrong with it
    return np.array(values).reshape(-1, 7)


def _split(line: str) -> list[str]:
    line = line.replace('"', "").strip()
    if ";" in line or "\t" in line:  # as spreadsheets save it where commas are decimal marks
        return line.replace(",", ".").replace("\t", ";").split(";")
    return line.split("," if "," in line else None)


def _parse(cells: list[str], where: str) -> list[float]:
    try:
        frame, _, left, top, width, height, score = cells[:7]
        row = [float(cell) for cell in (frame, "0", left, top, width, height, score)]
    except ValueError:
        raise InputError(f"{where}: {','.join(cells)[:80]!r} is not {LAYOUT}.") from None
    if not (1 <= row[0] < LAST_FRAME and row[0].is_integer()):
        raise InputError(f"{where}: the frame is {frame[:20]}, but frames count 1, 2, 3 and so on.")
    return row


def _to_unit_range(scores: np.ndarray) -> np.ndarray:
    known = np.sort(scores[np.isfinite(scores)])
    if not len(known) or (known[0] >= 0 and 0 < known[-1] <= 1):
        return scores
    return np.where(np.isnan(scores), np.nan, np.searchsorted(known, scores, "right") / len(known))
