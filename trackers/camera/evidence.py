"""A bounded store of what one view has shown: people and lines to calibrate it, and tables."""

from dataclasses import dataclass, field

import numpy as np

from trackers import boxes
from trackers.boxes import Tracks
from trackers.camera.bodies import find_covered_feet, find_cut_edges
from trackers.camera.table_boxes import TableBoxes

SAMPLE_EVERY_S = 0.3  # three to a stride
CAPACITY = 2400  # samples: more would slow the fit and not better it
STILL_HEIGHTS = 0.1  # a box that has moved less than this says nothing new,
STILL_SAMPLES = 4  # once it has been sampled this many times
LEAST_VISIBLE = 0.6  # of a box that is clear
# A sample's columns. A clear box has nobody in its way; a cut one ends at the top or the bottom.
TIME, ID, BOX, CLEAR, CUT, HEAD, SEATED, FEET_SEEN = 0, 1, slice(2, 6), 6, 7, slice(8, 11), 11, 12


@dataclass
class Evidence:
    picture_size: tuple[int, int]
    samples: np.ndarray = field(default_factory=lambda: np.zeros((0, FEET_SEEN + 1)))
    lines: np.ndarray = field(default_factory=lambda: np.zeros((0, 2, 2)))
    tables: TableBoxes = field(default_factory=TableBoxes)
    total: int = 0  # useful samples ever taken
    sampled_s: float = -np.inf

    def add(self, tracks: Tracks) -> None:
        if tracks.time_s - self.sampled_s < SAMPLE_EVERY_S - 0.05 or not tracks.observed.any():
            return
        self.sampled_s = tracks.time_s
        cut = find_cut_edges(tracks.boxes, self.picture_size)
        is_clear = ~cut[:, :3].any(1) & ~find_covered_feet(tracks.boxes)
        is_clear &= tracks.visibility > LEAST_VISIBLE
        cues = tracks.get_cues()[:, : boxes.PRESENT]
        times = np.full(len(tracks), tracks.time_s)
        is_cut = cut[:, 1] | cut[:, 3]
        rows = np.column_stack([times, tracks.ids, tracks.boxes, is_clear, is_cut, cues])
        rows[cut[:, 1], HEAD] = np.nan
        has_head = np.isfinite(rows[:, HEAD]).all(1) & np.isfinite(rows[:, SEATED])
        is_useful = tracks.observed & ~tracks.lifeless & (is_clear | has_head)
        if not self.total:
            # Until somebody is seen well, whoever is there is better than nobody.
            rows[:, CLEAR] += not is_useful.any()
            self.samples = rows[:0] if is_useful.any() else rows
        new = [row for row in rows[is_useful] if self._is_new(row[ID], row[BOX])]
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
