"""Guessing how two cameras' clocks differ, with no tracks matched.

A camera's flow sums the first few powers of its walkers' directions. Two cameras' flows differ by a
turn and by the people whom only one sees, so one correlation tries every offset and every turn.

Where both have ground points, their occupancy is compared in the same way: where the boxes are,
whoever they show. That needs no tracks at all, so it holds in crowds and at low frame rates.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from trackers.fusion.poses import Pose
from trackers.fusion.stretches import BLOCK_S, POWERS, CameraStretch
from trackers.fusion.walks import STEP_S

TURNS = np.exp(2j * np.pi * np.arange(24) / 24)  # 15 degrees apart, which the 4th power tells
PEAKS_APART_S = 1.5  # nearer offsets are refined into one
MOST_DRIFT = 0.002  # twice that of 29.97 frames a second taken for 30
DRIFT_PIECES = 12  # of a long recording, which is all that is read of it
# A peak of occupancy counts from this many standard deviations of the other offsets, with this
# many seconds of one moving person's agreement, and no other peak above this share of it. CMC,
# EPFL and simulated cameras that share people reach 7 to 45, 6 s and 0.51; others 5, 6 s and 0.71.
LEAST_PEAK, LEAST_SHARED_S, RIVAL_PEAK = 6.5, 5.0, 0.6


class Signal(NamedTuple):
    read: Callable[[CameraStretch, int], np.ndarray]  # (channels, steps) of one block
    trend_s: float  # slower changes are taken out, since they match at any offset


FLOW = Signal(CameraStretch.get_flow, 120.0)
OCCUPANCY = Signal(CameraStretch.get_occupancy, 8.0)


class Correlation:
    """Some blocks of `other`'s signal against `anchor`'s, within `reach_s` of an expected offset.

    An offset is the anchor's time less the other's.
    """

    def __init__(
        self,
        signal: Signal,
        anchor: CameraStretch,
        other: CameraStretch,
        blocks: range,
        expected_s: float,
        reach_s: float,
        mirrored: bool = False,
    ) -> None:
        # Here, as it loads scipy.stats, which would slow the start of every run.
        from scipy.signal import correlate

        own, self._own_s = _read(signal, other, blocks.start * BLOCK_S, blocks.stop * BLOCK_S)
        start_s, length_s = self._own_s + expected_s, own.shape[1] * STEP_S
        theirs, first_s = _read(signal, anchor, start_s - reach_s, start_s + length_s + reach_s)
        self.mirrored = mirrored
        self._own = own.conj() if mirrored else own
        self._theirs = np.pad(theirs, [(0, 0), (own.shape[1],) * 2])
        sums = [correlate(a, b, "valid") for a, b in zip(self._theirs, self._own, strict=True)]
        power = correlate(*((abs(f) ** 2).sum(0) for f in (self._theirs, own)), "valid").clip(0)
        self._overlaps = power > 0.01 * power.max()
        self._noise = np.sqrt(power + 0.01 * power.max() + 1e-9)
        self._sums = np.array(sums) / self._noise
        self.offsets_s = first_s - length_s - self._own_s + STEP_S * np.arange(len(power))

    def score(self, turn: complex) -> np.ndarray:
        """How well two flows agree at each offset, if the other's floor is turned so."""
        return (np.conj(turn / abs(turn)) ** POWERS @ self._sums).real

    def find_offsets(self, count: int, turns: np.ndarray = TURNS) -> list[float]:
        """Those at which two flows agree best."""
        scores = np.zeros(len(self.offsets_s))
        for turn in turns:
            np.maximum(scores, self.score(turn), out=scores)
        return self.offsets_s[_rank_peaks(scores)[:count]].tolist()

    def find_sure_offset(self) -> float | None:
        """That at which two occupancies agree, if it stands well out from all others."""
        scores = self._sums.real.mean(0)
        if len(peaks := _rank_peaks(scores)) < 2 or not self._overlaps.any():
            return None
        best, rival = scores[peaks[:2]]
        spread = np.median(np.abs(scores[self._overlaps])) / 0.675  # as of a normal distribution
        shared_s = best * self._noise[peaks[0]] * STEP_S
        is_sure = best > max(LEAST_PEAK * spread, rival / RIVAL_PEAK) and shared_s > LEAST_SHARED_S
        return float(self.offsets_s[peaks[0]]) if is_sure else None

    def find_window(self, offset_s: float, length_s: float) -> tuple[float, float]:
        """The other's times at which the signals agree best, given this offset."""
        place, steps = int(np.abs(self.offsets_s - offset_s).argmin()), self._own.shape[1]
        products = self._theirs[:, place : place + steps] * self._own.conj()
        sums = np.r_[0, (self._sums[:, place].conj() @ products).real.cumsum()]
        size = min(int(length_s / STEP_S), steps)
        start_s = self._own_s + STEP_S * int((sums[size:] - sums[:-size]).argmax())
        return start_s, start_s + size * STEP_S


def find_drift(anchor: CameraStretch, other: CameraStretch, pose: Pose, known_s: float) -> Pose:
    """`pose`, which is right at the other's time `known_s`, with the drift that fits all flow."""
    furthest_s = max(known_s - other.from_s, other.to_s - known_s)
    if furthest_s < 2 * BLOCK_S:
        return pose
    offset_s = float(pose.to_floor_s(known_s)) - known_s
    drifts = np.linspace(-MOST_DRIFT, MOST_DRIFT, 4 * int(MOST_DRIFT * furthest_s / STEP_S) + 1)
    support = -np.abs(drifts)  # with no other evidence, none
    for block in other.list_busy_blocks(DRIFT_PIECES):
        apart_s = (block + 0.5) * BLOCK_S - known_s
        reach_s, blocks = MOST_DRIFT * abs(apart_s) + 1, range(block, block + 1)
        flows = Correlation(FLOW, anchor, other, blocks, offset_s, reach_s, pose.mirrored)
        scores = flows.score(pose.turn).clip(0) ** 2
        support += np.interp(offset_s + drifts * apart_s, flows.offsets_s, scores)
    drift = float(drifts[support.argmax()])
    return replace(pose, offset_s=offset_s - drift * known_s, drift=drift)


def _rank_peaks(scores: np.ndarray) -> np.ndarray:
    from scipy.signal import find_peaks

    peaks = find_peaks(scores, distance=PEAKS_APART_S / STEP_S)[0]
    return peaks[np.argsort(-scores[peaks])]


def _read(
    signal: Signal, stretch: CameraStretch, from_s: float, to_s: float
) -> tuple[np.ndarray, float]:
    """The signal over as much of this span as there is, and the time of its start."""
    first, last = (
        (np.clip([from_s, to_s], stretch.from_s, stretch.to_s) / STEP_S).astype(int).tolist()
    )
    last, size = max(last, first + 1), round(BLOCK_S / STEP_S)
    blocks = range(first // size, (last - 1) // size + 1)
    values = np.hstack([signal.read(stretch, block) for block in blocks])
    values = values[:, first % size :][:, : last - first].astype(complex)
    return values - uniform_filter1d(values, int(signal.trend_s / STEP_S) + 1), first * STEP_S
