"""What each camera should have been able to see, and so its vote on whether somebody is there.

Geometry says what is in the picture and who stands in the way. Walls, pillars and the detector's
reach are learned: from how often the camera saw the people who were surely at that spot.
"""

from dataclasses import dataclass, field

import numpy as np

from trackers.camera.model import Camera
from trackers.fusion.columns import max_by, pair_up
from trackers.fusion.sightings import USUAL_TOP_M, intersect

CELL_M = 1.0  # about the shadow of a pillar
BODY_WIDTH_M = 0.5  # at the shoulders
# The chance of seeing someone in plain view at a spot with no record, and that guess's weight.
USUAL_CHANCE, USUAL_WEIGHT_S = 0.5, 2.0
# Even a camera with a perfect record does not outvote another on its own: see `SEEN_VOTE`.
BEST_CHANCE = 0.75
BLIND_CHANCE = 0.2  # below this, something is in the way
MEMORY_S = 60.0  # of a spot's record, since furniture is moved
# A camera that misses everybody, such as one that is covered, loses its vote within this long.
ALERTNESS_MEMORY_S = 5.0


@dataclass
class Coverage:
    """One camera's record: seconds that it saw people, and seconds that it should have."""

    cells: dict[tuple[int, int], tuple[float, float]] = field(default_factory=dict)
    lately: tuple[float, float] = (0.0, 0.0)

    def estimate_chance(self, positions: np.ndarray) -> np.ndarray:
        """Of seeing someone who stands in plain view at each position."""
        cells, rows = _find_cells(positions)
        seen_s, due_s = np.array([self.cells.get(c, (0, 0)) for c in cells]).reshape(-1, 2).T
        chance = (seen_s + USUAL_CHANCE * USUAL_WEIGHT_S) / (due_s + USUAL_WEIGHT_S)
        lately = (self.lately[0] + USUAL_WEIGHT_S) / (self.lately[1] + USUAL_WEIGHT_S)
        return np.minimum(chance[rows], BEST_CHANCE) * min(lately / USUAL_CHANCE, 1)

    def learn(self, positions: np.ndarray, seen_s: np.ndarray, due_s: np.ndarray) -> None:
        cells, rows = _find_cells(positions)
        sums = zip(cells, np.bincount(rows, seen_s), np.bincount(rows, due_s), strict=True)
        expected_s = float(self.estimate_chance(positions) @ due_s) / BEST_CHANCE
        for cell, seen, due in sums:
            if due > 0:
                self.cells[cell] = _add(self.cells.get(cell, (0, 0)), seen, due, MEMORY_S)
        self.lately = _add(self.lately, seen_s.sum(), expected_s, ALERTNESS_MEMORY_S)


def measure_plain_view(
    camera: Camera,
    ticks: np.ndarray,
    points: np.ndarray,
    other_ticks: np.ndarray,
    other_boxes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Of each body, given by its head's top: the share in the picture, and that behind nobody.

    The other people's boxes are in order of tick.
    """
    boxes = project_bodies(camera, points)
    picture = np.array([[0, 0, *camera.picture_size]])
    area = boxes[:, 2:].prod(1) + 1e-9
    shown = np.nan_to_num(intersect(boxes, picture).prod(1) / area)
    inside = np.flatnonzero(shown)
    rows, others = pair_up(ticks[inside], other_ticks)
    rows = inside[rows]
    # Whoever the box shows, a detector seldom finds a second person within it.
    hidden = intersect(boxes[rows], other_boxes[others]).prod(1) / area[rows]
    return shown, 1 - max_by(rows, hidden, len(boxes))


def find_covered(
    camera: Camera | None, record: dict[tuple[int, int], tuple[float, float]], positions: np.ndarray
) -> np.ndarray:
    """Whether it sees someone at each position, going by its picture and by its record."""
    is_covered = Coverage(record).estimate_chance(positions) >= BLIND_CHANCE
    if camera:
        boxes = project_bodies(
            camera, np.column_stack([positions, np.full(len(positions), USUAL_TOP_M)])
        )
        middles = boxes[:, :2] + boxes[:, 2:] / 2
        is_covered &= ((middles > 0) & (middles < camera.picture_size)).all(1)
    return is_covered


def project_bodies(camera: Camera, points: np.ndarray) -> np.ndarray:
    """The boxes of upright bodies whose heads' tops are at `points`; NaN behind the camera."""
    top, feet = camera.to_pixels(np.stack([points, points * [1, 1, 0]]))
    distance_m = np.linalg.norm(points * [1, 1, 0.5] - camera.position, axis=1)
    width = camera.lens.focal_px[0] * BODY_WIDTH_M / distance_m
    size = np.maximum(np.abs(top - feet), width[:, None])
    return np.hstack([(top + feet - size) / 2, size])


def _find_cells(positions: np.ndarray) -> tuple[list[tuple[int, int]], np.ndarray]:
    x, y = np.floor(positions / CELL_M).T
    cells, rows = np.unique(x + 1j * y, return_inverse=True)
    return [(int(cell.real), int(cell.imag)) for cell in cells.tolist()], rows


def _add(record: tuple[float, float], seen: float, due: float, most: float) -> tuple[float, float]:
    kept = np.exp(-due / most)
    return float(record[0] * kept + seen), float(record[1] * kept + due)
