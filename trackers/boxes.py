"""Boxes around people: rows of (left, top, width, height) in pixels of the upright picture."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

# The columns of `cues`, which the person network reads from a box's pixels; NaN where unknown.
# The head's centre and size are in pixels. The rest are chances: that the person is seated, that
# the box ends at their feet, and that it holds anyone at all.
HEAD_U, HEAD_V, HEAD_PX, SEATED, FEET_SEEN, PRESENT = range(6)
HEAD = slice(HEAD_U, HEAD_PX + 1)
SQUAT = 2.0  # height over width: less is too little for a whole standing person


def make_unknown_cues(count: int) -> np.ndarray:
    return np.full((count, PRESENT + 1), np.nan)


@dataclass(frozen=True)
class Detections:
    """What a detector found in one picture."""

    boxes: np.ndarray  # (n, 4)
    confidence: np.ndarray  # (n,), in [0, 1]
    cues: np.ndarray | None = None  # (n, 6)
    # Rows of (left, top, width, height, score), from a detector that knows tables.
    tables: np.ndarray = field(default_factory=lambda: np.zeros((0, 5)))

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros((0, 4)), np.zeros(0))

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: np.ndarray) -> Self:
        cues = None if self.cues is None else self.cues[rows]
        return type(self)(self.boxes[rows], self.confidence[rows], cues, self.tables)

    def get_cues(self) -> np.ndarray:
        return make_unknown_cues(len(self)) if self.cues is None else self.cues


@dataclass(frozen=True)
class Tracks:
    """Everyone being followed in one frame, one row each."""

    time_s: float
    ids: np.ndarray  # (n,) integers from 1, never reused
    boxes: np.ndarray  # (n, 4)
    confidence: np.ndarray  # (n,), in [0, 1]
    observed: np.ndarray  # (n,) bool: false where predicted or interpolated
    detection_rows: np.ndarray  # (observed.sum(),): each observed person's row in the Detections
    visibility: np.ndarray  # (n,): the share of the box that no other person hides
    lifeless_ids: tuple[int, ...] = ()  # never seen to move at all: posters, dummies, bollards
    cues: np.ndarray | None = None  # (n, 6), carried along between keyframes like the boxes
    drift: np.ndarray | None = None  # (4,): how a hand-held picture has strayed (camera/drift.py)

    def __len__(self) -> int:
        return len(self.ids)

    def get_cues(self) -> np.ndarray:
        return make_unknown_cues(len(self)) if self.cues is None else self.cues

    @property
    def lifeless(self) -> np.ndarray:
        """(n,) bool: the rows to keep out of groups and calibration."""
        return (
            np.isin(self.ids, self.lifeless_ids) if self.lifeless_ids else np.zeros(len(self), bool)
        )


def are_squat(boxes: np.ndarray) -> np.ndarray:
    """Of one box, or of each row."""
    return boxes[..., 3] < SQUAT * boxes[..., 2]


def compute_intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area that each of `first` (rows) shares with each of `second` (columns)."""
    a, b = first[:, None], second[None]
    far_corner = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    return (far_corner - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)


def compute_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of each of `first` (rows) with each of `second` (columns)."""
    shared = compute_intersection(first, second)
    return shared / (first[:, 2:].prod(1)[:, None] + second[:, 2:].prod(1) - shared + 1e-9)
