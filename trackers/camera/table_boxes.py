"""Which of a detector's table boxes last."""

from dataclasses import dataclass, field

import numpy as np

from trackers.boxes import compute_intersection, compute_iou

SAME_IOU = 0.5  # the usual bar for one object
LEAST_SCORE = 0.45  # as a mean over time. People hide tables, so it is lower than for one picture
MEMORY_LOOKS = 600  # five minutes: a table that is moved is forgotten, one that is crowded is not
MOST_CANDIDATES = 200  # the faintest make room
INSIDE = 0.7  # share of a box in another, from which the two are one table


@dataclass
class TableBoxes:
    """The detector's table boxes in one view, averaged over time."""

    rows: np.ndarray = field(default_factory=lambda: np.zeros((0, 5)))  # box and mean score
    looks: int = 0

    def add(self, found: np.ndarray) -> None:
        self.looks = min(self.looks + 1, MEMORY_LOOKS)
        rows, has_scored = self.rows * [1, 1, 1, 1, 1 - 1 / self.looks], set()
        for seen in found[np.argsort(-found[:, 4])]:
            overlap = compute_iou(seen[None, :4], rows[:, :4])[0]
            if overlap.max(initial=0) < SAME_IOU:
                rows, overlap = np.vstack([rows, seen * [1, 1, 1, 1, 0]]), np.append(overlap, 1)
            if (row := int(overlap.argmax())) not in has_scored:
                has_scored.add(row)
                rows[row, 4] += (gain := seen[4] / self.looks)
                rows[row, :4] += gain / rows[row, 4] * (seen[:4] - rows[row, :4])
        self.rows = rows[np.argsort(-rows[:, 4], kind="stable")][:MOST_CANDIDATES]

    def list_sure(self) -> np.ndarray:
        """Of two that are one table, or a table and a part of it, the surer."""
        boxes = self.rows[self.rows[:, 4] >= LEAST_SCORE, :4]
        areas = boxes[:, 2:].prod(1)
        same = compute_intersection(boxes, boxes) > INSIDE * np.minimum(areas, areas[:, None])
        kept: list[int] = []
        for row in range(len(boxes)):
            if not same[row, kept].any():
                kept.append(row)
        return boxes[kept]
