"""Colours for groups, such that neighbours differ clearly, also to colour-blind eyes."""

from collections.abc import Mapping

import cv2
import numpy as np

from analytics.outputs.render.pen import Colour

# They differ in lightness and along blue to yellow, which those blind to red or green still see.
# fmt: off
GROUP_COLOURS: list[Colour] = [
    (60, 175, 250), (255, 150, 20), (45, 60, 205), (255, 250, 130), (165, 35, 10), (0, 140, 120),
    (70, 15, 75),
]
# fmt: on
ALONE: Colour = (200, 204, 210)
# Normal sight, protanopia and deuteranopia, on linear RGB (Viénot, Brettel and Mollon, 1999).
_SIGHTS = np.array(
    [
        np.eye(3),
        [(0.11238, 0.88762, 0), (0.11238, 0.88762, 0), (0.00401, -0.00401, 1)],
        [(0.29275, 0.70725, 0), (0.29275, 0.70725, 0), (-0.02234, 0.02234, 1)],
    ]
)
_GAMMA = 2.2  # sRGB's, nearly
_CLEAR = 45  # a difference in CIELAB beyond which nothing is gained
_NEIGHBOURS_M = 3.0  # the weight of a likeness falls to about a third over this distance


def measure_differences(colours: list[Colour]) -> np.ndarray:
    """The distance in CIELAB of each two, for the kind of sight to which they look most alike."""
    seen = ((np.array(colours) / 255) ** _GAMMA @ _SIGHTS.transpose(0, 2, 1)).clip(0, 1)
    lab = cv2.cvtColor(seen.astype(np.float32), cv2.COLOR_LRGB2Lab)
    return np.linalg.norm(lab[:, :, None] - lab[:, None], axis=-1).min(0)


class Palette:
    """A group keeps its colour. A new one gets that which is least like those around it."""

    def __init__(self) -> None:
        self._likeness = (1 - measure_differences(GROUP_COLOURS) / _CLEAR).clip(0) ** 2
        self._queue = list(range(len(GROUP_COLOURS)))  # of equals, the one free longest is taken
        self._numbers: dict[int, int] = {}

    def assign(self, centres: Mapping[int, np.ndarray]) -> dict[int, Colour]:
        """Takes the centre on the floor of each group in a frame, by its id."""
        self._numbers = {i: self._numbers[i] for i in centres if i in self._numbers}
        for group_id, centre in centres.items():
            if group_id not in self._numbers:
                costs = np.zeros(len(GROUP_COLOURS))
                for other, number in self._numbers.items():
                    distance_m = np.nan_to_num(np.linalg.norm(centres[other] - centre))
                    costs += self._likeness[number] * np.exp(-min(distance_m / _NEIGHBOURS_M, 9))
                self._numbers[group_id] = self._queue[costs[self._queue].argmin()]
            self._queue.remove(self._numbers[group_id])
            self._queue.append(self._numbers[group_id])
        return {group_id: GROUP_COLOURS[number] for group_id, number in self._numbers.items()}
