"""What one camera saw over some time: its frames, and its tracked people on its own floor."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from trackers.fusion.columns import Columns, column, find_nearest, pair_up

NO_CALIBRATION = 0
UNTRACKED = -(2**47)  # an id that no track has, and that fits into a key
# Two rows of a track further apart than this say nothing of the path between them.
LONGEST_STEP_S = 2.5
# A frame stands for the moments this close to it, even where the camera then goes down.
FRAME_REACH_S = 0.13


@dataclass(frozen=True)
class FrameRows(Columns):
    """One row for each frame, in order."""

    frame: np.ndarray = column(int)
    time_s: np.ndarray = column()
    calibration_id: np.ndarray = column(int)  # NO_CALIBRATION while there are no metres
    after_gap: np.ndarray = column(bool)


@dataclass(frozen=True)
class PersonRows(Columns):
    """One row for each person and frame, in order of frame. NaN is unknown."""

    frame: np.ndarray = column(int)
    ids: np.ndarray = column(int)  # UNTRACKED for a box that the camera's tracker left out
    boxes: np.ndarray = column(float, 4)  # (n, 4)
    confidence: np.ndarray = column()
    observed: np.ndarray = column(bool)
    positions: np.ndarray = column(float, 2)  # unknown only where it is untracked
    angles_deg: np.ndarray = column(float, 2)  # (n, 2): body and head, on the floor
    angle_confidence: np.ndarray = column(float, 2)  # (n, 2): the expected cosine of their errors
    seated: np.ndarray = column()  # the chance
    feet_seen: np.ndarray = column()  # the chance that the box ends at the feet
    error_m: np.ndarray = column()  # of the position, along the line of sight


@dataclass(frozen=True)
class Footage:
    frames: FrameRows = field(default_factory=FrameRows)
    people: PersonRows = field(default_factory=PersonRows)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            FrameRows.join([part.frames for part in parts]),
            PersonRows.join([part.people for part in parts]),
        )

    def select(self, kept: np.ndarray) -> Self:
        """The frames where `kept` is true. The camera counts as down in the others."""
        if kept.all():
            return self
        frames = self.frames[kept]
        frames.after_gap[:] |= np.append(False, ~kept[:-1])[kept]
        return type(self)(frames, self.people[kept[self.find_frames()]])

    def begin_after_gap(self) -> Self:
        after_gap = np.append(True, self.frames.after_gap[1:])
        return replace(self, frames=replace(self.frames, after_gap=after_gap))

    def cut(self, from_s: float, to_s: float) -> Self:
        """The frames that span these times."""
        first, last = np.searchsorted(self.frames.time_s, [from_s, to_s]).tolist()
        frames = self.frames[max(first - 1, 0) : last + 1]
        if not len(frames):
            return self
        rows = np.searchsorted(self.people.frame, [frames.frame[0], frames.frame[-1] + 1])
        return type(self)(frames, self.people[slice(*rows)])

    def find_frames(self) -> np.ndarray:
        """Each person row's place among the frames."""
        return np.searchsorted(self.frames.frame, self.people.frame)

    def find_nearest_frames(self, times_s: np.ndarray) -> np.ndarray:
        """The place of the frame nearest to each time, or -1 where the camera was down."""
        known_s = self.frames.time_s
        if not len(known_s):
            return np.full(len(times_s), -1)
        nearest = find_nearest(times_s, known_s)
        is_down = np.r_[True, self.frames.after_gap[1:], True][np.searchsorted(known_s, times_s)]
        return np.where(is_down & (np.abs(known_s[nearest] - times_s) > FRAME_REACH_S), -1, nearest)

    def find_rows(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The people in the frames at these places: an index into `frames`, and their row."""
        return pair_up(frames, self.find_frames())

    def sample(self, times_s: np.ndarray) -> "Samples":
        """Everyone at each time, moved along their track from the nearest frame."""
        moments, rows = self.find_rows(self.find_nearest_frames(times_s))
        people, row_s = self.people, self.frames.time_s[self.find_frames()]
        order = np.argsort(people.ids, kind="stable")
        is_step = (np.diff(people.ids[order]) == 0) & (np.diff(row_s[order]) <= LONGEST_STEP_S)
        is_step &= people.ids[order[1:]] != UNTRACKED
        before, after = np.arange(len(people)), np.arange(len(people))
        before[order[1:][is_step]] = order[:-1][is_step]
        after[order[:-1][is_step]] = order[1:][is_step]

        late_s = times_s[moments] - row_s[rows]
        other = np.where(late_s > 0, after[rows], before[rows])
        share = late_s / np.where(other == rows, np.inf, row_s[other] - row_s[rows])
        positions, boxes = (
            values[rows] + share[:, None] * (values[other] - values[rows])
            for values in (people.positions, people.boxes)
        )
        return Samples(moments, rows, positions, boxes, self._find_seen(order, row_s)[rows])

    def _find_seen(self, order: np.ndarray, row_s: np.ndarray) -> np.ndarray:
        """Who was observed in the latest frame in which anyone was. The others are guesses."""
        people = self.people
        latest = np.maximum.accumulate(np.where(people.observed[order], np.arange(len(order)), 0))
        own = np.empty_like(order)
        own[order] = order[latest]
        keyframes = np.r_[-1, people.frame[people.observed & (people.ids != UNTRACKED)]]
        keyframe = keyframes[np.searchsorted(keyframes, people.frame, "right") - 1]
        is_own = people.observed[own] & (people.ids[own] == people.ids)
        return is_own & (people.frame[own] >= keyframe) & (row_s - row_s[own] <= LONGEST_STEP_S)


@dataclass(frozen=True)
class Samples(Columns):
    moments: np.ndarray  # an index into the times asked for
    rows: np.ndarray  # in the footage's people
    positions: np.ndarray
    boxes: np.ndarray
    seen: np.ndarray  # false while the camera's tracker only predicts them
