"""Guessing how two cameras' clocks differ, with no tracks matched.

A camera's flow sums the first few powers of its walkers' directions. Two cameras' flows differ by a
turn and by the people whom only one sees, so one correlation tries every offset and every turn.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from trackers.fusion.poses import Pose
from trackers.fusion.walks import BLOCK_S, POWERS, STEP_S, CameraStretch

TREND_S = 120.0  # slower changes of the flow are taken out, since they match at any offset
TURNS = np.exp(2j * np.pi * np.arange(24) / 24)
PEAKS_APART_S = 1.5
MOST_DRIFT = 0.002  # twice that of 29.97 frames a second taken for 30
DRIFT_PIECES = 12


class FlowMatch:
    """Some blocks of `other`'s flow against `anchor`'s, within `reach_s` of an expected offset.

    An offset is the anchor's time less the other's.
    """

    def __init__(
        self,
        anchor: CameraStretch,
        other: CameraStretch,
        blocks: range,
        mirrored: bool,
        expected_s: float,
        reach_s: float,
    ) -> None:
        # Here, as it loads scipy.stats, which would slow the start of every run.
        from scipy.signal import correlate

        own, self._own_s = _read_flow(other, blocks.start * BLOCK_S, blocks.stop * BLOCK_S)
        start_s, length_s = self._own_s + expected_s, own.shape[1] * STEP_S
        theirs, first_s = _read_flow(anchor, start_s - reach_s, start_s + length_s + reach_s)
        self.mirrored = mirrored
        self._own = own.conj() if mirrored else own
        self._theirs = np.pad(theirs, [(0, 0), (own.shape[1],) * 2])
        sums = [correlate(a, b, "valid") for a, b in zip(self._theirs, self._own, strict=True)]
        power = correlate(*((abs(f) ** 2).sum(0) for f in (self._theirs, own)), "valid").clip(0)
        self._sums = np.array(sums) / np.sqrt(power + 0.01 * power.max() + 1e-9)
        self.offsets_s = first_s - length_s - self._own_s + STEP_S * np.arange(len(power))

    def score(self, turn: complex) -> np.ndarray:
        """How well the flows agree at each offset, if the other's floor is turned so."""
        return (np.conj(turn / abs(turn)) ** POWERS @ self._sums).real

    def find_offsets(self, count: int, turns: np.ndarray = TURNS) -> list[float]:
        from scipy.signal import find_peaks

        scores = np.zeros(len(self.offsets_s))
        for turn in turns:
            np.maximum(scores, self.score(turn), out=scores)
        peaks = find_peaks(scores, distance=PEAKS_APART_S / STEP_S)[0]
        return self.offsets_s[peaks[np.argsort(-scores[peaks])[:count]]].tolist()

    def find_window(self, offset_s: float, length_s: float) -> tuple[float, float]:
        """The other's times at which the flows agree best, given this offset."""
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
        reach_s = MOST_DRIFT * abs(apart_s) + 1
        match = FlowMatch(anchor, other, range(block, block + 1), pose.mirrored, offset_s, reach_s)
        scores = match.score(pose.turn).clip(0) ** 2
        support += np.interp(offset_s + drifts * apart_s, match.offsets_s, scores)
    drift = float(drifts[support.argmax()])
    return replace(pose, offset_s=offset_s - drift * known_s, drift=drift)


def _read_flow(stretch: CameraStretch, from_s: float, to_s: float) -> tuple[np.ndarray, float]:
    """The flow (powers, steps) over as much of this span as there is, and the time of its start."""
    first, last = (
        (np.clip([from_s, to_s], stretch.from_s, stretch.to_s) / STEP_S).astype(int).tolist()
    )
    last, size = max(last, first + 1), round(BLOCK_S / STEP_S)
    flow = np.hstack([stretch.get_flow(b) for b in range(first // size, (last - 1) // size + 1)])
    flow = flow[:, first % size :][:, : last - first].astype(complex)
    return flow - uniform_filter1d(flow, int(TREND_S / STEP_S) + 1), first * STEP_S
