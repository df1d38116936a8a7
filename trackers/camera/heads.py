"""What heads say about a camera. They are in view where feet are not.

A head's size gives its distance, and with that its height, which is much the same for all who sit
and for all who stand. Where the network gives no heads, the box's width does the same, less well.
"""

import numpy as np

from trackers.camera.bodies import (
    HEAD_M,
    HEAD_SIZE_SPREAD,
    SEATED_PER_HEIGHT,
    WIDTH_PER_HEIGHT,
    compute_head_sightlines,
    compute_sightlines,
)
from trackers.camera.evidence import BOX, CLEAR, HEAD, ID, SEATED
from trackers.camera.model import Camera
from trackers.camera.robust import soften, temper

HEIGHT_SPREAD_M = 0.08  # of the heads of adults in one posture
WIDTH_SPREAD = 0.25  # of a box, as a share
PARTIAL_WIDTHS = (0.9, 1.1)  # standing and seated, against a whole standing body
FEW_PARTIAL = 4  # of so many boxes that are never whole, half are taken as seated; of more, more
MOST_OF_ONE = 8  # samples: one person's errors repeat
HEADS_WORTH, WIDTHS_WORTH = 25, 10  # as independent people, at most


class HeadCues:
    def __init__(self, samples: np.ndarray, whole_ids: np.ndarray, person_height_m: float) -> None:
        """Those in `whole_ids` are measured better by their boxes, unless their heads are known."""
        has_head = np.isfinite(samples[:, HEAD]).all(1) & np.isfinite(samples[:, SEATED])
        is_partial = (samples[:, CLEAR] > 0) & ~np.isin(samples[:, ID], whole_ids)
        is_partial &= ~np.isin(samples[:, ID], samples[has_head, ID])
        heads, head_weights = _thin(samples[has_head], HEADS_WORTH)
        partial, partial_weights = _thin(samples[is_partial], WIDTHS_WORTH)
        self.heads, self.boxes = heads[:, HEAD], partial[:, BOX]
        self.ids = np.unique(np.append(heads[:, ID], partial[:, ID]))
        self._weights = np.append(head_weights, partial_weights)
        count = len(np.unique(partial[:, ID]))
        chance = count**2 / (count**2 + FEW_PARTIAL**2)
        seated = np.append(heads[:, SEATED], np.full(len(partial), chance))
        lower_m = (1 - SEATED_PER_HEIGHT) * person_height_m
        is_head = np.arange(len(seated)) < len(heads)
        self.heights_m = person_height_m - seated * lower_m - is_head * HEAD_M / 2
        self._spread_m = np.hypot(HEIGHT_SPREAD_M, lower_m * np.sqrt(seated * (1 - seated)))
        self._size_spread = np.where(is_head, HEAD_SIZE_SPREAD, WIDTH_SPREAD)
        self._width_m = (
            np.interp(chance, (0, 1), PARTIAL_WIDTHS) * WIDTH_PER_HEIGHT * person_height_m
        )

    def __len__(self) -> int:
        return len(self.heights_m)

    def measure_camera_heights(self, camera: Camera, head_m: float = HEAD_M) -> np.ndarray:
        """How high each sample puts a camera that has this one's lens and direction."""
        drops = []
        if len(self.heads):
            head = compute_head_sightlines(camera, self.heads)
            drops.append(head_m / head.angle * np.sin(head.dip))
        if len(self.boxes):
            box = compute_sightlines(camera, self.boxes)
            drops.append(self._width_m / box.width * np.sin(box.head_dip))
        return self.heights_m + np.concatenate([np.zeros(0), *drops])

    def compute_misfit(self, camera: Camera, head_m: float) -> np.ndarray:
        misses = camera.height_m - self.measure_camera_heights(camera, head_m)
        spread = np.hypot(self._spread_m, self._size_spread * (camera.height_m - self.heights_m))
        return soften(misses / spread, 1.5) * self._weights


def _thin(samples: np.ndarray, worth: float) -> tuple[np.ndarray, np.ndarray]:
    """A few samples of each person, with weights that make each person count once."""
    rows = [np.flatnonzero(samples[:, ID] == person) for person in np.unique(samples[:, ID])]
    rows = [own[:: -(-len(own) // MOST_OF_ONE)] for own in rows]
    weights = [len(own) ** -0.5 for own in rows for _ in own]
    chosen = np.concatenate([np.zeros(0, int), *rows])
    return samples[chosen], np.array(weights) * temper(len(rows), worth)
