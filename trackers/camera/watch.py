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
    first: Corners | None = None  # shows slow drift
    recent: Corners | None = None  # follows changes of light and furniture
    changed: Corners | None = None  # the different view that is under suspicion
    checked_s: float = -np.inf
    cleared_s: float = np.inf  # the camera did not move unnoticed up to this time
    doubted_s: float = np.inf
    move: tuple[float, float] = (0.0, 0.0)  # the latest: last seen in place, first seen at rest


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
            state.changed, state.doubted_s, state.cleared_s = None, np.inf, time_s
            return False
        state.first, state.recent = state.first or now, state.recent or now
        verdict = _compare(state.first, now, people, MOVED_SHIFT)
        if verdict == "unknown":
            verdict = _compare(state.recent, now, people, MOVED_SHIFT)
        if verdict == "still":
            state.recent, state.changed = now, None
            state.doubted_s, state.cleared_s = np.inf, time_s
            return False
        state.doubted_s = min(state.doubted_s, time_s)
        if not state.changed or _compare(state.changed, now, people, SETTLED_SHIFT) != "still":
            state.changed = now
        is_at_rest = time_s - state.changed.time_s >= CONFIRM_S[verdict] - 0.05
        if not is_at_rest and time_s - state.doubted_s < LONGEST_DOUBT_S:
            return False
        state.move = (state.cleared_s, state.changed.time_s)
        state.first, state.recent, state.changed = now, now, None
        state.doubted_s, state.cleared_s = np.inf, time_s
        return True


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
    still_cells, shifted_cells = _count_cells(old[stayed]), 0
    if (~stayed).sum() >= LEAST_CELLS:
        _, agree = cv2.estimateAffinePartial2D(
            old[~stayed], new[~stayed], ransacReprojThreshold=0.01
        )
        shifted_cells = _count_cells(old[~stayed][agree.ravel() > 0])
    if shifted_cells >= max(LEAST_CELLS, 1.5 * still_cells):
        return "shifted"
    in_view = _count_cells(before.points[~_is_on_people(before.points, people)])
    return "still" if still_cells >= 0.25 * min(in_view, _count_cells(now.points)) else "unknown"


def _is_on_people(points: np.ndarray, people: np.ndarray) -> np.ndarray:
    offsets = np.abs(points[:, None] - people[:, :2] - people[:, 2:] / 2)
    return (offsets < people[:, 2:] / 2 + 0.02).all(2).any(1)


def _to_cells(points: np.ndarray) -> np.ndarray:
    return (points * GRID).astype(int) @ [1, GRID]


def _count_cells(points: np.ndarray) -> int:
    return len(np.unique(_to_cells(points)))
