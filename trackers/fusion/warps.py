"""How one camera's floor is bent against the others', learned from the people whom they share.

No calibration is exact, and a pose only turns, scales and shifts it. What is left grows with the
distance, until one person looks like two. The constants were chosen on CMC2 and a simulated square.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackers.fusion.columns import Columns, column, sum_by
from trackers.fusion.poses import LEAST_ERROR_M, to_complex
from trackers.fusion.sightings import Sightings, spread_evenly

SQUARE_M = 1.0
BEND_M = 2.0  # the reach of what is learned. Less follows a lens better, and learns more slowly
# The seconds of sharing nearby at which half of a shift is believed, and at which half of the
# calibration's error is taken to be gone.
FLAT_S, KNOWN_S = 3.0, 30.0
WARP_MEMORY_S = 20.0  # of each square: short, as each lesson builds on the last
SHARP_M2 = 0.05  # a sighting with more variance than this, over its three axes, teaches less
MOST_MISS_M = 0.5  # more is hidden feet, or somebody else


@dataclass(frozen=True)
class Warp(Columns):
    """One row for each square of the floor on which it has shared people."""

    squares: np.ndarray = column(complex)  # their middles
    shared_s: np.ndarray = column()
    shifts: np.ndarray = column(float, 3)  # from its heads' tops to the floor's, times `shared_s`

    def correct(self, sightings: Sightings, error_m: float) -> Sightings:
        """`error_m` is that of its calibration, before anything is learned."""
        shifts, shared_s = self._look_up(sightings.points)
        slack_m2 = max(error_m**2 - LEAST_ERROR_M**2, 0) * KNOWN_S / (shared_s + KNOWN_S)
        covariance = sightings.covariance + spread_evenly(slack_m2)
        return replace(sightings, points=sightings.points + shifts, covariance=covariance)

    def learn(self, corrected: Sightings, fused: np.ndarray, step_s: float) -> "Warp":
        """`fused` is where all the cameras together put each of those heads."""
        points = corrected.points
        shifts = self._look_up(points)[0] + (fused - points).clip(-MOST_MISS_M, MOST_MISS_M)
        weights_s = step_s * np.minimum(SHARP_M2 / np.einsum("nii->n", corrected.covariance), 1)
        squares, rows = np.unique(np.append(self.squares, _to_squares(points)), return_inverse=True)
        old, new = rows[: len(self)], rows[len(self) :]
        shared_s = sum_by(new, weights_s, len(squares))
        sums = sum_by(new, shifts * weights_s[:, None], len(squares))
        kept = np.exp(-shared_s[old] / WARP_MEMORY_S)
        shared_s[old] += kept * self.shared_s
        sums[old] += kept[:, None] * self.shifts
        return Warp(squares, shared_s, sums)

    def _look_up(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shift at each, and the seconds that it rests on."""
        squares, rows = np.unique(_to_squares(points), return_inverse=True)
        near = np.exp(-(np.abs(squares[:, None] - self.squares) ** 2) / BEND_M**2 / 2)
        shared_s = near @ self.shared_s
        return (near @ self.shifts / (shared_s + FLAT_S)[:, None])[rows], shared_s[rows]


def _to_squares(points: np.ndarray) -> np.ndarray:
    return np.round(to_complex(points) / SQUARE_M) * SQUARE_M
