"""One camera under one calibration, read in blocks and summed up for comparing clocks."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from trackers.camera.model import Camera
from trackers.fusion.columns import sum_by
from trackers.fusion.footage import Footage
from trackers.fusion.poses import to_pairs
from trackers.fusion.sightings import take_sightings
from trackers.fusion.walks import REACH, STEP_S, Walks

BLOCK_S = 120.0  # long recordings are read in blocks, and only where needed
# With the first power alone, a crowd's flows do not show the offset. Directions are too rough for
# powers above these to add anything (tried on CMC, EPFL and UFES).
POWERS = np.arange(1, 5)
SURE_M_S = 0.7  # from this speed, a walker's direction is as sure as it gets
# Occupancy is sampled at these spatial frequencies, laid out like a normal distribution. The mean
# product of two cameras' samples is then the sum of a bell this wide over all pairs of their boxes.
# A wider bell, or fewer waves, lose the peak in a crowd.
BELL_M, _SHARES = 0.15, (np.arange(64) + 0.5) / 64
WAVES = to_pairs(np.sqrt(-2 * np.log(_SHARES)) / BELL_M * np.exp(1.9416j * np.arange(64)))
_STEPS = round(BLOCK_S / STEP_S)


@dataclass(frozen=True, eq=False)
class CameraStretch:
    camera_number: int
    name: str
    calibration_id: int
    camera: Camera | None
    is_surveyed: bool  # its metres are the user's own, from ground points or a table
    has_moved: bool  # since its run began
    started_s: float | None  # the time of day, in seconds since 1970, at which its clock read 0
    from_s: float
    to_s: float
    # For each block of its time in which anyone was seen: in how many rows.
    row_counts: dict[int, int] = field(repr=False)
    read: Callable[[float, float], Footage] = field(repr=False)  # that between two of its times
    _flows: dict[int, np.ndarray] = field(default_factory=dict, repr=False)
    _occupancies: dict[int, np.ndarray] = field(default_factory=dict, repr=False)

    def sample(self, from_s: float, to_s: float) -> Walks:
        return Walks.sample(self._read_around(from_s, to_s), from_s, to_s, self.camera)

    def list_busy_blocks(self, most: int) -> list[int]:
        """The fullest block in each of so many parts of its time."""
        parts = np.array_split(sorted(self.row_counts), min(most, len(self.row_counts)))
        return [max(part.tolist(), key=lambda block: self.row_counts[block]) for part in parts]

    def get_flow(self, block: int) -> np.ndarray:
        """The sums (powers, steps) of the powers of its walkers' directions."""
        if block not in self.row_counts:
            return np.zeros((len(POWERS), _STEPS), np.complex64)
        if block not in self._flows:
            walks = self.sample(block * BLOCK_S, (block + 1) * BLOCK_S)
            weights = walks.paces.clip(0, SURE_M_S)
            directions = np.exp(1j * np.nan_to_num(np.angle(walks.velocities)))
            flow = (weights * directions ** POWERS[:, None, None]).sum(2)
            # A crowd says no more of the clock than one walker does.
            flow /= np.sqrt((weights**2).sum(1) + SURE_M_S**2 / 2)
            self._flows[block] = flow.astype(np.complex64)
        return self._flows[block]

    def get_occupancy(self, block: int) -> np.ndarray:
        """The Fourier transform (waves, steps) of where its boxes put people."""
        if block not in self.row_counts:
            return np.zeros((len(WAVES), _STEPS), np.complex64)
        if block not in self._occupancies:
            start_s, steps = block * BLOCK_S, np.arange(_STEPS)
            footage = self._read_around(start_s, start_s + BLOCK_S)
            found = take_sightings(0, self.camera, footage, steps, start_s + steps * STEP_S)
            found = found[found.seen]
            blur = ((found.covariance[:, :2, :2] @ WAVES.T) * WAVES.T).sum(1).astype(np.float32)
            phases = (found.points[:, :2] @ WAVES.T).astype(np.float32)
            real, imaginary = (
                sum_by(found.tick, np.exp(-blur / 2) * wave(phases), _STEPS).T
                for wave in (np.cos, np.sin)
            )
            self._occupancies[block] = (real + 1j * imaginary).astype(np.complex64)
        return self._occupancies[block]

    def _read_around(self, from_s: float, to_s: float) -> Footage:
        margin_s = 4 * REACH * STEP_S
        footage = self.read(from_s - margin_s, to_s + margin_s)
        return footage.select(footage.frames.calibration_id == self.calibration_id)
