"""Comparing small grey pictures: whether they show one view, and whether one moment."""

from collections.abc import Generator
from contextlib import closing, suppress
from itertools import dropwhile, pairwise
from pathlib import Path

import av
import cv2
import numpy as np

from analytics.media.frames import THUMBNAIL_SIZE, Bookmark, Frame
from analytics.media.tags import is_mirrored
from analytics.media.video import VideoFile, open_video

GRID = 8  # cells a side
LEAST_DETAIL = 0.4  # grey levels; a blank wall has less
LEAST_CELLS = 16  # of 32; with fewer that show anything, two pictures are no evidence
CELL_CORRELATION = 0.7  # above this, a cell shows the same thing in both
# Trades joining two rooms against parting one: `python -m benchmarks.planning views`.
ALIKE_SHARE = 0.12
SAMPLED_AT = 1, 0.5, 0.25, 0.75  # of a file's length
MOST_SAMPLED_FRAMES = 300  # after each keyframe that is sought
# In a picture of 32x24. On campus4 and a café, coding it again at CRF 33 or at 0.4 of its size
# changed it by up to 13, and a second of standing or sitting by at least 33.
SAME_MOMENT_LEVELS = 16


def find_edges(thumbnail: np.ndarray) -> np.ndarray:
    """For each cell, its fine detail as a unit vector, or zeros where it is blank."""
    grey = thumbnail.astype(np.float32)
    detail = cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 2)
    detail -= np.median(detail, axis=0)  # which removes the edges of black bars at the sides
    height, width = detail.shape
    blocks = detail.reshape(GRID, height // GRID, GRID, width // GRID).swapaxes(1, 2)
    cells = blocks.reshape(GRID, GRID, -1)
    spread = cells.std(axis=2, keepdims=True)
    centred = cells - cells.mean(axis=2, keepdims=True)
    return (spread > LEAST_DETAIL) * centred / (spread + 1e-6) / cells.shape[2] ** 0.5


def measure_likeness(one: np.ndarray, other: np.ndarray) -> float | None:
    """Of two results of `find_edges`, the share of cells that agree. None if too few show."""
    shown = (one.any(axis=2) & other.any(axis=2)).sum(axis=1)
    agreed = ((one * other).sum(axis=2) > CELL_CORRELATION).sum(axis=1)
    # Clocks, captions and watermarks lie in a few rows, so the rows that agree most are left out.
    rows = np.argsort(agreed, kind="stable")[: GRID // 2]
    if shown[rows].sum() < LEAST_CELLS:
        return None
    return float(agreed[rows].sum() / shown[rows].sum())


def sample_thumbnails(path: Path, duration_s: float | None) -> Generator[np.ndarray]:
    """From the end and the middle of a video, as far as it can be sought in."""
    if duration_s is None or path.is_dir():
        return
    with open_video(path) as (container, stream):
        for share in SAMPLED_AT:
            with suppress(av.FFmpegError):
                if picture := _decode_at(container, stream, share * duration_s):
                    yield Frame(0, 0, picture, THUMBNAIL_SIZE, is_mirrored(picture)).to_thumbnail()


def find_repeats(
    earlier: VideoFile, later: VideoFile, offset_s: float, within_s: float
) -> tuple[Bookmark | None, bool]:
    """The last of the frames with which `later` repeats `earlier`, and whether it has no others.

    It begins `offset_s` into `earlier`, give or take `within_s`. Its own last frame is never given.
    """
    with closing(earlier.read()) as frames:
        tail = dropwhile(lambda frame: frame.time_s < offset_s - within_s, frames)
        seen = [(frame.time_s - offset_s, _shrink(frame)) for frame in tail]
    if not seen:
        return None, False
    times_s, pictures = (np.array(column) for column in zip(*seen, strict=True))
    last, nearest = None, np.inf
    with closing(later.read()) as frames:
        for frame, _ in pairwise(frames):
            first, end = np.searchsorted(times_s, frame.time_s + np.array([-within_s, within_s]))
            changes = np.abs(pictures[first:end].astype(np.int16) - _shrink(frame))
            if not (changes.max(axis=(1, 2)) <= SAME_MOMENT_LEVELS).any():
                return last, False
            # The repeats end with the frame that is most like the last of `earlier`.
            distance = changes[-1].mean() if end == len(pictures) else np.inf
            if distance <= nearest:
                last, nearest = frame.bookmark, distance
    return last, True


def _shrink(frame: Frame) -> np.ndarray:
    return cv2.resize(frame.to_thumbnail(), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)


def _decode_at(
    container: av.container.InputContainer, stream: av.VideoStream, time_s: float
) -> av.VideoFrame | None:
    pts = (stream.start_time or 0) + int(time_s / (stream.time_base or 1))
    container.seek(pts, stream=stream)
    picture = None
    for count, picture in enumerate(container.decode(stream)):
        if count == MOST_SAMPLED_FRAMES or (picture.pts or 0) >= pts:
            break
    return picture
