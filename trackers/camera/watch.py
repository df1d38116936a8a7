"""Notices when the camera has been moved, from corners in the background."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

CHECK_EVERY_S = 1.0
WORKING_SIZE = 400
# Shifts are shares of the picture's long side.
MOVED_SHIFT = 0.012
SETTLED_SHIFT = 0.005
# How long a changed view must stay at rest to count: shake comes back sooner, and so do most
# things that block the view. A view that never comes to rest counts after the longest doubt.
CONFIRM_S = {"shifted": 2.0, "unknown": 6.0}
LONGEST_DOUBT_S = 12.0
GRID = 8
LEAST_CELLS = 6
DARKEST_CONTRAST = 4.0  # grey levels: below this a picture is only noise

Verdict = Literal["still", "shifted", "unknown"]


@dataclass(frozen=True)
class Corners:
    """Where a picture's corners are, with ORB's binary descriptors; not a picture."""

    time_s: float
    points: np.ndarray
    descriptors: np.ndarray


@dataclass
class WatchState:
    home: Corners | None = None  # the first view that lasted
    first: Corners | None = None  # since the last move; shows slow drift
    recent: Corners | None = None  # follows changes of light and furniture
    changed: Corners | None = None  # the different view that is under suspicion
    checked_s: float = -np.inf
    cleared_s: float = np.inf  # the camera did not move unnoticed up to this time
    doubted_s: float = np.inf
    move: tuple[float, float] = (0.0, 0.0)  # the latest: last seen in place, first seen at rest
    is_home: bool = True
    is_noisy: bool = False  # no picture matches even the one before it, as at night


class CameraWatch:
    def __init__(self, state: WatchState | None = None) -> None:
        self.state = state or WatchState()

    def update(self, time_s: float, image: np.ndarray, boxes: np.ndarray) -> bool:
        """True once for each move, a few seconds after it; `state.move` then says when it was."""
        state = self.state
        if time_s - state.checked_s < CHECK_EVERY_S - 0.01:
            return False
        state.checked_s = time_s
        people = boxes / max(image.shape[:2])
        now = _find_corners(time_s, image, people)
        if _count_cells(now.points) < LEAST_CELLS:  # dark, blank or blocked: no news
            state.changed = None
            self._clear(time_s)
            return False
        verdict: Verdict = "unknown"
        for reference in state.first, state.recent:
            if reference and verdict == "unknown":
                verdict = _compare(reference, now, people, MOVED_SHIFT)
        if verdict == "still":
            state.recent, state.changed = now, None
            state.home, state.is_noisy = state.home or state.first, False
        elif verdict == "unknown" and not state.home:  # no view has lasted yet
            state.first = state.recent = now
        else:
            return self._suspect(now, people, verdict)
        self._clear(time_s)
        return False

    def _suspect(self, now: Corners, people: np.ndarray, verdict: Verdict) -> bool:
        state = self.state
        state.doubted_s = min(state.doubted_s, now.time_s)
        state.changed = state.changed or now
        change = _compare(state.changed, now, people, SETTLED_SHIFT)
        if change != "still":
            state.changed = now
        is_overdue = now.time_s - state.doubted_s >= LONGEST_DOUBT_S
        if verdict == change == "unknown" and (is_overdue or state.is_noisy):
            state.is_noisy = True
            self._clear(now.time_s)
            return False
        if now.time_s - state.changed.time_s < CONFIRM_S[verdict] - 0.05 and not is_overdue:
            return False
        state.move = (state.cleared_s, state.changed.time_s)
        state.home = state.home or state.first or now
        state.is_home = _compare(state.home, now, people, SETTLED_SHIFT) == "still"
        state.first, state.recent, state.changed, state.is_noisy = now, now, None, False
        self._clear(now.time_s)
        return True

    def _clear(self, time_s: float) -> None:
        self.state.doubted_s, self.state.cleared_s = np.inf, time_s


def _find_corners(time_s: float, image: np.ndarray, people: np.ndarray) -> Corners:
    nothing = Corners(time_s, np.zeros((0, 2)), np.zeros((0, 32), np.uint8))
    step = max(1, max(image.shape[:2]) // (2 * WORKING_SIZE))
    grey = cv2.cvtColor(image[::step, ::step], cv2.COLOR_RGB2GRAY)
    scale = WORKING_SIZE / max(grey.shape)
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    grey = cv2.GaussianBlur(grey, (3, 3), 0)
    if grey.std() < DARKEST_CONTRAST:
        return nothing
    grey = cv2.convertScaleAbs(grey, alpha=110 / max(float(grey.mean()), 20))
    found = cv2.FastFeatureDetector.create(7).detect(grey)
    if not found:
        return nothing
    points = np.array([corner.pt for corner in found]) / WORKING_SIZE
    # The strongest few of each cell, so that a clock or a logo cannot outvote the room.
    order = np.argsort([-corner.response for corner in found])
    order = order[~_is_on_people(points[order], people)]
    cells = _to_cells(points[order])
    chosen = [found[row] for cell in np.unique(cells) for row in order[cells == cell][:8]]
    kept, descriptors = cv2.ORB.create(edgeThreshold=16).compute(grey, chosen)
    if not kept:
        return nothing
    return Corners(time_s, np.array([corner.pt for corner in kept]) / WORKING_SIZE, descriptors)


def _compare(before: Corners, now: Corners, people: np.ndarray, tolerance: float) -> Verdict:
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    matches = [m for m in matcher.match(before.descriptors, now.descriptors) if m.distance < 50]
    old = before.points[[match.queryIdx for match in matches]]
    new = now.points[[match.trainIdx for match in matches]]
    stayed = np.linalg.norm(new - old, axis=1) < tolerance
    if _has_shifted(old, new, stayed, tolerance):
        return "shifted"
    still_cells = _count_cells(old[stayed])
    in_view = _count_cells(before.points[~_is_on_people(before.points, people)])
    return "still" if still_cells >= 0.25 * min(in_view, _count_cells(now.points)) else "unknown"


def _has_shifted(old: np.ndarray, new: np.ndarray, stayed: np.ndarray, tolerance: float) -> bool:
    """Whether one turn, zoom or slide of the picture has more cells for it than against it."""
    if (~stayed).sum() < LEAST_CELLS:
        return False
    motion, agree = cv2.estimateAffinePartial2D(
        old[~stayed], new[~stayed], ransacReprojThreshold=0.01
    )
    if motion is None:
        return False
    should_move = np.linalg.norm(old @ motion[:, :2].T + motion[:, 2] - old, axis=1) > tolerance
    support = _count_cells(old[~stayed][agree.ravel() > 0])
    against = _count_cells(old[stayed & should_move])
    return should_move.mean() > 0.5 and support >= max(LEAST_CELLS, 1.5 * against)


def _is_on_people(points: np.ndarray, people: np.ndarray) -> np.ndarray:
    offsets = np.abs(points[:, None] - people[:, :2] - people[:, 2:] / 2)
    return (offsets < people[:, 2:] / 2 + 0.02).all(2).any(1)


def _to_cells(points: np.ndarray) -> np.ndarray:
    return (points * GRID).astype(int) @ [1, GRID]


def _count_cells(points: np.ndarray) -> int:
    return len(np.unique(_to_cells(points)))
