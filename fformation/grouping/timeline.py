"""Averages frames of any rate into ticks, and shows ticks among those around them.

Points and directions on the floor are complex numbers, x + iy. A direction's length is its
certainty, so an unknown one is 0.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import takewhile
from statistics import median
from typing import Any

import numpy as np

from fformation.people import People

TICK_S = 1 / 3  # groups change no faster, and the cost does not grow with the frame rate
HORIZON_S = 15.5  # how far a tick looks back and, lag permitting, ahead
ROUNDING_S = 1e-4  # stored times are not exact
BATCH_ROWS = 700  # people in all the ticks of a batch; more take memory and save no time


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
    """A batch of ticks among those around it. A row is one person at one tick of the batch."""

    times_s: np.ndarray  # (ticks,)
    batch: slice  # of the ticks
    cells: tuple[np.ndarray, np.ndarray]  # the tick and the person of each row
    # These are (ticks, people), and 0 where unknown.
    present: np.ndarray
    positions: np.ndarray
    bodies: np.ndarray
    heads: np.ndarray
    posture: np.ndarray  # from -1, surely standing, to 1, surely seated
    # The position's variance along the unit vector u is variance + Re(stretch / u²).
    variance: np.ndarray
    stretch: np.ndarray

    @cached_property
    def step_s(self) -> float:
        """The usual time between ticks; infinite for a lone snapshot."""
        return median(np.diff(self.times_s).tolist() or [np.inf])


@dataclass
class Timeline:
    past: deque[PoseTick] = field(default_factory=deque)
    waiting: deque[PoseTick] = field(default_factory=deque)
    gathering: list[People] = field(default_factory=list)  # the frames of the newest tick

    def push(self, people: People) -> None:
        if self.gathering and people.time_s - self.gathering[0].time_s >= TICK_S - ROUNDING_S:
            self.close_tick()
        self.gathering.append(people)

    def close_tick(self) -> None:
        if self.gathering:
            self.waiting.append(average_frames(self.gathering))
            self.gathering = []

    def hand_on(self, until_s: float) -> Iterator[tuple[list[PoseTick], slice]]:
        """The ticks that began by `until_s`, in batches: those around each, and its place there."""
        while ripe := list(takewhile(lambda tick: tick.start_s <= until_s, self.waiting)):
            batch = ripe[: 1 + BATCH_ROWS // (1 + max(len(tick.ids) for tick in ripe))]
            while self.past and batch[0].time_s - self.past[0].time_s > HORIZON_S:
                self.past.popleft()
            newest = [average_frames(self.gathering)] if self.gathering else []
            around, first = [*self.past, *self.waiting, *newest], len(self.past)
            for tick in batch:
                self.past.append(PoseTick(tick.time_s, tick.ids, tick.poses, []))
                self.waiting.popleft()
            yield around, slice(first, len(self.past))


def average_frames(frames: Sequence[People]) -> PoseTick:
    time_s = sum(frame.time_s for frame in frames) / len(frames)
    if not (peopled := [frame for frame in frames if len(frame.ids)]):
        return PoseTick(time_s, np.zeros(0, np.int64), np.zeros((0, 6), complex), list(frames))
    everyone = _stack(peopled)
    poses = encode_poses(everyone)
    placed = np.flatnonzero(np.isfinite(poses[:, 0]))
    order = placed[np.argsort(everyone.ids[placed], kind="stable")]
    ids, poses = everyone.ids[order], poses[order]
    firsts, known = (
        np.flatnonzero(np.searchsorted(ids, ids) == np.arange(len(ids))),
        np.isfinite(poses),
    )
    sums = np.add.reduceat(np.where(known, poses, 0), firsts)
    counts = np.add.reduceat(known, firsts, dtype=float)
    return PoseTick(time_s, ids[firsts], sums / np.maximum(counts, 1), list(frames))


def _stack(frames: Sequence[People]) -> People:
    """Every row of them all, since arithmetic on a few rows costs no less than on many."""

    def gather(name: str) -> Any:
        parts = [getattr(frame, name) for frame in frames]
        if not (given := [part for part in parts if part is not None]):
            return None
        if len(given) < len(parts):
            blanks = (np.full((len(frame), *given[0].shape[1:]), np.nan) for frame in frames)
            parts = [
                blank if part is None else part for part, blank in zip(parts, blanks, strict=True)
            ]
        return np.concatenate(parts)

    return People(frames[0].time_s, *(gather(column.name) for column in fields(People)[1:]))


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


def make_window(around: Sequence[PoseTick], batch: slice) -> Window:
    ids = np.concatenate([tick.ids for tick in around])
    ticks = np.repeat(np.arange(len(around)), [len(tick.ids) for tick in around])
    own = (ticks >= batch.start) & (ticks < batch.stop)
    people = np.unique(ids[own])
    columns, found = find_ids(people, ids)
    known = ticks[found], columns[found]
    present = np.zeros((len(around), len(people)), bool)
    present[known] = True
    poses = np.zeros((6, *present.shape), complex)
    poses[:, *known] = np.concatenate([tick.poses for tick in around])[found].T
    positions, bodies, heads, posture, variance, stretch = poses
    return Window(
        np.array([tick.time_s for tick in around]),
        batch,
        (ticks[own], columns[own]),
        present,
        positions,
        bodies,
        heads,
        posture.real,
        variance.real,
        stretch,
    )


def find_ids(sorted_ids: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row of each wanted id, and whether it is there at all."""
    rows = np.searchsorted(sorted_ids, wanted)
    found = rows < len(sorted_ids)
    found[found] = sorted_ids[rows[found]] == wanted[found]
    return rows, found


def _to_direction(degrees: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    return np.clip(confidence, 0, 1) * np.exp(1j * np.radians(degrees.astype(float)))
