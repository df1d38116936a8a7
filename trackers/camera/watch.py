"""Follows a camera's slight drift and notices its moves, from corners in the background."""

from bisect import bisect_right
from dataclasses import dataclass, field

import cv2
import numpy as np

from trackers.camera.drift import NO_DRIFT, chain, undo_points

CHECK_EVERY_S = 1.0  # and at every keyframe while the picture drifts
WORKING_SIZE = 400  # pixels: a check then takes a few milliseconds
# Shifts are shares of the picture's long side.
LEAST_SHIFT = 0.005  # two working pixels: less is noise
SETTLED_SHIFT = 0.012  # from second to second, of a camera at rest in someone's hands
MOST_DRIFT = 0.08  # beyond this, a turn of a wide lens is no longer a slide of the picture
# How long a changed view must stay at rest to count: shake comes back sooner, and so do most
# things that block the view. A view that never comes to rest counts after the longest doubt.
CONFIRM_SHIFT_S, CONFIRM_CHANGE_S = 2.0, 6.0
LONGEST_DOUBT_S = 12.0  # frames wait meanwhile
GRID, LEAST_CELLS = 8, 6  # cells vote, not corners, so that a clock cannot outvote the room
MOST_BITS = 50  # of ORB's 256, in which two views of one corner differ
DARKEST_CONTRAST = 4.0  # grey levels: below this a picture is only noise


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
    recent_drift: np.ndarray = field(default_factory=NO_DRIFT.copy)  # in long sides, as corners are
    drift: np.ndarray = field(default_factory=NO_DRIFT.copy)  # the latest, in pixels
    drifts: list[tuple[float, np.ndarray]] = field(default_factory=list)  # until tracks pass them
    long_side_px: int = 1
    checked_s: float = -np.inf
    cleared_s: float = np.inf  # the camera did not move unnoticed up to this time
    doubted_s: float = np.inf
    move: tuple[float, float] = (0.0, 0.0)  # the latest: last seen in place, first seen at rest
    is_home: bool = True
    has_swung: bool = False  # beyond a slight drift, for seconds, and back
    is_noisy: bool = False  # no picture matches even the one before it, as at night


class CameraWatch:
    def __init__(self, state: WatchState | None = None) -> None:
        self.state = state or WatchState()

    def update(self, time_s: float, image: np.ndarray, boxes: np.ndarray) -> bool:
        """True once for each move, a few seconds after it; `state.move` then says when it was."""
        state = self.state
        is_drifting = not np.array_equal(state.drift, NO_DRIFT) and state.doubted_s == np.inf
        if time_s - state.checked_s < CHECK_EVERY_S - 0.01 and not is_drifting:
            return False
        return self.compare(find_corners(time_s, image, boxes), max(image.shape[:2]), boxes)

    def compare(self, now: Corners, long_side_px: int, boxes: np.ndarray) -> bool:
        """`update`, for a picture whose corners are found already."""
        state, time_s = self.state, now.time_s
        state.checked_s, state.long_side_px = time_s, long_side_px
        people = boxes / long_side_px
        if _count_cells(now.points) < LEAST_CELLS:  # dark, blank or blocked: no news
            state.changed = None
            self._clear(time_s)
            return False
        drift = _compare(state.first, now, people) if state.first else None
        if drift is None and state.recent:
            step = _compare(state.recent, now, people)
            drift = None if step is None else chain(step, state.recent_drift)
        # Any drift that was noted while in doubt is a large one.
        noted_s = state.drifts[-1][0] if state.drifts else -np.inf
        if drift is None and state.changed and noted_s >= state.changed.time_s:
            step = _compare(state.changed, now, people)
            last = state.drift / [1, 1, long_side_px, long_side_px]
            drift = None if step is None else chain(step, last)
        if drift is not None:
            self._note(time_s, drift)
            state.home = state.home or state.first
        if drift is not None and _measure_shift(drift, now) <= MOST_DRIFT:
            state.recent, state.recent_drift, state.changed = now, drift, None
            state.is_noisy = False
            state.has_swung |= state.doubted_s <= min(noted_s, time_s - CONFIRM_SHIFT_S)
        elif drift is None and not state.home:  # no view has lasted yet
            state.first = state.recent = now
            self._note(time_s, NO_DRIFT)
        else:
            return self._suspect(now, people, is_known=drift is not None)
        self._clear(time_s)
        return False

    def pop_drift(self, time_s: float) -> np.ndarray | None:
        """The drift at that time, in pixels, or None if there is none. Earlier ones are dropped."""
        drifts = self.state.drifts
        del drifts[: max(bisect_right(drifts, time_s, key=lambda entry: entry[0]) - 1, 0)]
        if all(np.array_equal(drift, NO_DRIFT) for _, drift in drifts[:2]):
            return None
        times, values = zip(*drifts[:2], strict=True)
        return np.array([np.interp(time_s, times, column) for column in np.transpose(values)])

    def _note(self, time_s: float, drift: np.ndarray) -> None:
        state = self.state
        state.drift = drift * [1, 1, state.long_side_px, state.long_side_px]
        state.drifts.append((time_s, state.drift.copy()))

    def _suspect(self, now: Corners, people: np.ndarray, is_known: bool) -> bool:
        state = self.state
        state.doubted_s = min(state.doubted_s, now.time_s)
        state.changed = state.changed or now
        step = _compare(state.changed, now, people)
        if step is None or _measure_shift(step, now) > SETTLED_SHIFT:
            state.changed = now
        is_overdue = now.time_s - state.doubted_s >= LONGEST_DOUBT_S
        if not is_known and step is None and (is_overdue or state.is_noisy):
            state.is_noisy = True
            self._clear(now.time_s)
            return False
        confirm_s = CONFIRM_SHIFT_S if is_known else CONFIRM_CHANGE_S
        if now.time_s - state.changed.time_s < confirm_s - 0.05 and not is_overdue:
            return False
        state.move = (state.cleared_s, state.changed.time_s)
        state.home = state.home or state.first or now
        drift = _compare(state.home, now, people)
        state.is_home = drift is not None and _measure_shift(drift, now) <= MOST_DRIFT
        state.recent_drift = drift if drift is not None and state.is_home else NO_DRIFT.copy()
        state.first, state.recent = state.home if state.is_home else now, now
        state.drifts = [entry for entry in state.drifts if entry[0] <= state.cleared_s]
        self._note(state.changed.time_s, state.recent_drift)
        state.changed, state.is_noisy = None, False
        self._clear(now.time_s)
        return True

    def _clear(self, time_s: float) -> None:
        self.state.doubted_s, self.state.cleared_s = np.inf, time_s


def find_corners(time_s: float, image: np.ndarray, boxes: np.ndarray) -> Corners:
    people = boxes / max(image.shape[:2])
    nothing = Corners(time_s, np.zeros((0, 2)), np.zeros((0, 32), np.uint8))
    step = max(1, max(image.shape[:2]) // (2 * WORKING_SIZE))
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[::step, ::step]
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


def _compare(before: Corners, now: Corners, people: np.ndarray) -> np.ndarray | None:
    """The drift from one picture to the other, or None if they have too little in common."""
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    matches = matcher.match(before.descriptors, now.descriptors)
    matches = [match for match in matches if match.distance < MOST_BITS]
    old = before.points[[match.queryIdx for match in matches]]
    new = now.points[[match.trainIdx for match in matches]]
    shifts = np.linalg.norm(new - old, axis=1)
    if (drift := _find_drift(old, new, stayed=shifts < LEAST_SHIFT)) is not None:
        return drift
    still_cells = _count_cells(old[shifts < SETTLED_SHIFT])
    in_view = _count_cells(before.points[~_is_on_people(before.points, people)])
    return NO_DRIFT.copy() if still_cells >= 0.25 * min(in_view, _count_cells(now.points)) else None


def _find_drift(old: np.ndarray, new: np.ndarray, stayed: np.ndarray) -> np.ndarray | None:
    """The one turn, zoom or slide of the picture that has more cells for it than against it."""
    if (~stayed).sum() < LEAST_CELLS:
        return None
    motion, agree = cv2.estimateAffinePartial2D(
        new[~stayed], old[~stayed], ransacReprojThreshold=0.01
    )
    if motion is None:
        return None
    drift = np.append(motion[:, 0], motion[:, 2])
    should_move = np.linalg.norm(undo_points(drift, new) - new, axis=1) > LEAST_SHIFT
    support = _count_cells(old[~stayed][agree.ravel() > 0])
    against = _count_cells(old[stayed & should_move])
    return (
        drift if should_move.mean() > 0.5 and support >= max(LEAST_CELLS, 1.5 * against) else None
    )


def _measure_shift(drift: np.ndarray, now: Corners) -> float:
    return float(np.linalg.norm(undo_points(drift, now.points) - now.points, axis=1).max())


def _is_on_people(points: np.ndarray, people: np.ndarray) -> np.ndarray:
    offsets = np.abs(points[:, None] - people[:, :2] - people[:, 2:] / 2)
    return (offsets < people[:, 2:] / 2 + 0.02).all(2).any(1)


def _to_cells(points: np.ndarray) -> np.ndarray:
    return (points * GRID).astype(int) @ [1, GRID]


def _count_cells(points: np.ndarray) -> int:
    return len(np.unique(_to_cells(points)))
