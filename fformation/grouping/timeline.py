"""Averages frames of any rate into ticks, and shows each tick among those around it.

Points and directions on the floor are complex numbers, x + iy. A direction's length is its
certainty, so an unknown one is 0.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from fformation.people import People

TICK_S = 1 / 3  # groups change no faster, and the cost does not grow with the frame rate
HORIZON_S = 15.5  # how far a tick looks back and, lag permitting, ahead
ROUNDING_S = 1e-4  # stored times are not exact


@dataclass(frozen=True)
class PoseTick:
    """Everyone with a position during one tick, by rising id."""

    time_s: float
    ids: np.ndarray
    poses: np.ndarray  # (n, 6): position, body, head, posture, variance, stretch; see `Window`
    frames: list[People]  # emptied once the tick has been handed on

    @property
    def start_s(self) -> float:
        return self.frames[0].time_s


@dataclass(frozen=True)
class Window:
    """One tick's people through the ticks around it, as arrays of (ticks, people)."""

    offsets_s: np.ndarray  # (ticks,)
    now: int  # the row of the tick itself
    present: np.ndarray
    positions: np.ndarray
    bodies: np.ndarray
    heads: np.ndarray
    # The rest are (people,), at the tick itself, and 0 where unknown.
    posture: np.ndarray  # from -1, surely standing, to 1, surely seated
    # The position's variance along the unit vector u is variance + Re(stretch / u²).
    variance: np.ndarray
    stretch: np.ndarray

    @property
    def step_s(self) -> float:
        """The usual time between ticks; infinite for a lone snapshot."""
        return float(np.median(np.diff(self.offsets_s))) if len(self.offsets_s) > 1 else np.inf


@dataclass
class Timeline:
    past: deque[PoseTick] = field(default_factory=deque)
    waiting: deque[PoseTick] = field(default_factory=deque)
    gathering: list[People] = field(default_factory=list)  # the frames of the newest tick

    def push(
        self, people: People, look_ahead_s: float
    ) -> Iterator[tuple[PoseTick, list[PoseTick]]]:
        """Yields each tick that has now waited long enough, with the ticks around it."""
        if self.gathering and people.time_s - self.gathering[0].time_s >= TICK_S - ROUNDING_S:
            self._close_tick()
        self.gathering.append(people)
        while self.waiting and people.time_s - self.waiting[0].start_s >= look_ahead_s - ROUNDING_S:
            yield self._hand_on()

    def drain(self) -> Iterator[tuple[PoseTick, list[PoseTick]]]:
        """Yields every tick that is left, without waiting for more."""
        if self.gathering:
            self._close_tick()
        while self.waiting:
            yield self._hand_on()

    def _close_tick(self) -> None:
        self.waiting.append(average_frames(self.gathering))
        self.gathering = []

    def _hand_on(self) -> tuple[PoseTick, list[PoseTick]]:
        tick = self.waiting.popleft()
        while self.past and tick.time_s - self.past[0].time_s > HORIZON_S:
            self.past.popleft()
        ahead = [*self.waiting, *([average_frames(self.gathering)] if self.gathering else [])]
        around = [*self.past, tick, *(t for t in ahead if t.time_s - tick.time_s <= HORIZON_S)]
        self.past.append(PoseTick(tick.time_s, tick.ids, tick.poses, []))
        return tick, around


def average_frames(frames: Sequence[People]) -> PoseTick:
    time_s = sum(frame.time_s for frame in frames) / len(frames)
    if not any(map(len, frames)):
        return PoseTick(time_s, frames[0].ids, np.zeros((0, 6), complex), list(frames))
    everyone = _stack(frames)
    poses = encode_poses(everyone)
    placed = np.isfinite(poses[:, 0])
    ids, rows = np.unique(everyone.ids[placed], return_inverse=True)
    known = np.isfinite(poses[placed])
    sums, counts = (
        np.zeros((len(ids), poses.shape[1]), complex),
        np.zeros((len(ids), poses.shape[1])),
    )
    np.add.at(sums, rows, np.where(known, poses[placed], 0))
    np.add.at(counts, rows, known)
    return PoseTick(time_s, ids, sums / np.maximum(counts, 1), list(frames))


def _stack(frames: Sequence[People]) -> People:
    """Every row of them all, since arithmetic on a few rows costs no less than on many."""

    def gather(name: str, *shape: int) -> np.ndarray:
        columns = ((getattr(frame, name), len(frame)) for frame in frames)
        return np.concatenate(
            [np.full((n, *shape), np.nan) if c is None else c for c, n in columns if n]
        )

    names = (
        "ids",
        "positions",
        "body_deg",
        "head_deg",
        "body_confidence",
        "head_confidence",
        "seated",
    )
    columns = {name: gather(name) for name in names}
    return People(
        frames[0].time_s, **columns, position_covariance=gather("position_covariance", 2, 2)
    )


def encode_poses(people: People) -> np.ndarray:
    """The columns of `PoseTick.poses`, with NaN for what is unknown."""
    poses = np.full((len(people), 6), np.nan, complex)
    poses.real[:, 0], poses.imag[:, 0] = np.reshape(people.positions, (-1, 2)).T
    poses[:, 1] = _to_direction(people.body_deg, people.body_confidence)
    poses[:, 2] = _to_direction(people.head_deg, people.head_confidence)
    if people.seated is not None:
        poses[:, 3] = 2 * np.clip(people.seated, 0, 1) - 1
    if people.position_covariance is not None:
        xx, xy, _, yy = np.reshape(people.position_covariance, (-1, 4)).T
        poses[:, 4], poses[:, 5] = (xx + yy) / 2, (xx - yy) / 2 + 1j * xy
    return poses


def make_window(tick: PoseTick, around: Sequence[PoseTick]) -> Window:
    """`tick` holds at least one person."""
    now = next(row for row, other in enumerate(around) if other is tick)
    rows = np.repeat(np.arange(len(around)), [len(other.ids) for other in around])
    columns, found = find_ids(tick.ids, np.concatenate([other.ids for other in around]))
    cells = rows[found], columns[found]
    present = np.zeros((len(around), len(tick.ids)), bool)
    present[cells] = True
    poses = np.zeros((3, *present.shape), complex)
    poses[:, *cells] = np.concatenate([other.poses for other in around])[found, :3].T
    offsets = np.array([0.0 if other is tick else other.time_s - tick.time_s for other in around])
    posture, variance, stretch = tick.poses[:, 3:].T
    positions, bodies, heads = poses
    return Window(
        offsets, now, present, positions, bodies, heads, posture.real, variance.real, stretch
    )


def find_ids(sorted_ids: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row of each wanted id, and whether it is there at all."""
    rows = np.searchsorted(sorted_ids, wanted)
    found = rows < len(sorted_ids)
    found[found] = sorted_ids[rows[found]] == wanted[found]
    return rows, found


def _to_direction(degrees: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    return np.clip(confidence, 0, 1) * np.exp(1j * np.radians(degrees.astype(float)))
