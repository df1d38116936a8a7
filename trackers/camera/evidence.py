"""A bounded store of the boxes and lines that self-calibration learns from."""

from dataclasses import dataclass, field

import numpy as np

from trackers.boxes import Tracks
from trackers.camera.bodies import find_covered_feet, find_cut_edges

SAMPLE_EVERY_S = 0.3
CAPACITY = 2400
STILL_HEIGHTS = 0.1  # a box that has moved less than this says nothing new,
STILL_SAMPLES = 4  # once it has been sampled this many times
TIME, ID, BOX, CUT = 0, 1, slice(2, 6), 6


@dataclass
class Evidence:
    picture_size: tuple[int, int]
    samples: np.ndarray = field(default_factory=lambda: np.zeros((0, 7)))
    lines: np.ndarray = field(default_factory=lambda: np.zeros((0, 2, 2)))
    total: int = 0  # clear samples ever taken
    sampled_s: float = -np.inf

    def add(self, tracks: Tracks) -> None:
        if tracks.time_s - self.sampled_s < SAMPLE_EVERY_S - 0.05 or not tracks.observed.any():
            return
        self.sampled_s = tracks.time_s
        cut = find_cut_edges(tracks.boxes, self.picture_size)
        is_clear = tracks.observed & ~cut[:, :3].any(1) & ~find_covered_feet(tracks.boxes)
        is_clear &= ~tracks.lifeless & (tracks.visibility > 0.6)
        times = np.full(len(tracks), tracks.time_s)
        rows = np.column_stack([times, tracks.ids, tracks.boxes, cut[:, 1] | cut[:, 3]])
        if not self.total:
            # Until somebody is seen clearly, whoever is there is better than nobody.
            self.samples = rows[:0] if is_clear.any() else rows
        new = [row for row in rows[is_clear] if self._is_new(row[ID], row[BOX])]
        self.total += len(new)
        self.samples = np.vstack([self.samples, *new])
        while len(self.samples) > CAPACITY:
            self._make_room()

    def _is_new(self, person_id: int, box: np.ndarray) -> bool:
        recent = self.samples[self.samples[:, ID] == person_id, BOX][-STILL_SAMPLES:]
        return len(recent) < STILL_SAMPLES or np.abs(recent - box).max() > STILL_HEIGHTS * box[3]

    def _make_room(self) -> None:
        """Drops the older half of the longest track, or the oldest track if all are short."""
        ids, counts = np.unique(self.samples[:, ID], return_counts=True)
        if counts.max() > CAPACITY / 50:
            rows = np.flatnonzero(self.samples[:, ID] == ids[counts.argmax()])[: counts.max() // 2]
        else:
            rows = np.flatnonzero(self.samples[:, ID] == ids[0])
        self.samples = np.delete(self.samples, rows, axis=0)
