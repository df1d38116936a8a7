"""Simulated arrangements of people, and how they are packed into a room.

Points are x + iy in metres and angles are radians. The ranges are meant to be wider than life, so
that the affinity learns what holds across crowds and not one crowd's habits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Arrangement:
    """One entry per person."""

    places: np.ndarray
    facing: np.ndarray
    groups: np.ndarray  # from 1; 0 is none
    seated: np.ndarray
    pace: np.ndarray  # metres a second along `facing`
    tables: list[np.ndarray] = field(default_factory=list)

    def move(self, turn: float, shift: complex) -> "Arrangement":
        spin = np.exp(1j * turn)
        tables = [corners * spin + shift for corners in self.tables]
        return replace(
            self, places=self.places * spin + shift, facing=self.facing + turn, tables=tables
        )

    def keep(self, rows: np.ndarray) -> "Arrangement":
        columns = self.places, self.facing, self.groups, self.seated, self.pace
        return Arrangement(*(column[rows] for column in columns), self.tables)

    @property
    def occupied(self) -> np.ndarray:
        """Where no stranger stands: on people, and in the middle of groups and tables."""
        spaces = [self.places[self.groups == group].mean() for group in set(self.groups) - {0}]
        return np.concatenate([self.places, spaces, [corners.mean() for corners in self.tables]])


def lay_out(
    places: ArrayLike,
    facing: ArrayLike,
    groups: ArrayLike = 0,
    seated: ArrayLike = False,
    pace: ArrayLike = 0.0,
    tables: Sequence[np.ndarray] = (),
) -> Arrangement:
    columns = np.broadcast_arrays(np.atleast_1d(places) + 0j, facing, groups, seated, pace)
    return Arrangement(*(np.array(column) for column in columns), list(tables))


def join(parts: Sequence[Arrangement]) -> Arrangement:
    """Groups of different parts stay different."""
    offsets = np.cumsum([0, *(part.groups.max(initial=0) for part in parts)])
    groups = [np.where(p.groups, p.groups + by, 0) for p, by in zip(parts, offsets, strict=False)]
    places, facing, seated, pace = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("places", "facing", "seated", "pace")
    )
    tables = [corners for part in parts for corners in part.tables]
    return Arrangement(places, facing, np.concatenate(groups), seated, pace, tables)


def pack(
    rng: Generator,
    draw: Callable[[], Arrangement],
    people: int,
    room_m: float,
    turns: int = 360,
) -> Arrangement:
    """Adds parts, each as near the middle as leaves about `room_m` to everyone else.

    Each is first turned in one of `turns` directions.
    """
    parts = [draw()]
    taken = parts[0].occupied
    while sum(len(part.places) for part in parts) < people:
        part = draw().move(2 * np.pi * rng.integers(turns) / turns, 0)
        own = part.occupied
        shifts = np.arange(0, 16, 0.12) * np.exp(2j * np.pi * rng.random())
        gaps = np.abs(own[:, None, None] + shifts - taken[:, None]).min(axis=(0, 1), initial=np.inf)
        crowded = gaps < room_m * rng.uniform(0.85, 1.4)
        shift = shifts[min(np.flatnonzero(crowded).max(initial=-1) + 1, len(shifts) - 1)]
        parts.append(part.move(0, shift))
        taken = np.append(taken, own + shift)
    return join(parts)


def scatter(rng: Generator, spread_m: float, count: int) -> np.ndarray:
    return rng.normal(0, spread_m, (count, 2)) @ [1, 1j]


def circle(rng: Generator, size: int, apart_m: float, untidy: float) -> Arrangement:
    """Neighbours are about `apart_m` apart. Some leave a side open, as an L or a horseshoe does."""
    step = 2 * np.pi / (size + rng.choice([0, 1, 2, 4], p=[0.45, 0.3, 0.2, 0.05]))
    apart_m *= rng.lognormal(0, 0.12) * (1.15 if step > 3 else min(1, (4 / size) ** 0.25))
    bearings = step * (np.arange(size) + rng.normal(0, 0.04 + 0.1 * untidy, size))
    radii = apart_m / (2 * np.sin(step / 2)) * rng.lognormal(0, 0.05 + 0.15 * untidy, size)
    facing = bearings + np.pi + rng.normal(0, 0.12 + 0.35 * untidy, size)
    return lay_out(radii * np.exp(1j * bearings), facing, 1)


def huddle(rng: Generator, size: int, apart_m: float, untidy: float) -> Arrangement:
    """A circle whose latecomers look in between the others' shoulders."""
    ring = circle(rng, size - rng.integers(1, size // 2 + 1), min(apart_m, 0.9), untidy)
    gaps = ring.places * np.exp(1j * np.pi / len(ring.places) * rng.uniform(0.5, 1))
    gaps = rng.permutation(gaps)[: size - len(ring.places)]
    places = gaps * (1 + rng.uniform(0.3, 0.7, len(gaps)) / np.abs(gaps))
    facing = np.angle(-places) + rng.normal(0, 0.2, len(gaps))
    return lay_out(np.append(ring.places, places), np.append(ring.facing, facing), 1)


def joined_pair(rng: Generator, apart_m: float, untidy: float, room_m: float) -> Arrangement:
    """Two who still face each other, and a third who has come up on their open side."""
    half_m = apart_m / 2 * rng.lognormal(0, 0.12)
    third = half_m * rng.uniform(-0.9, 0.9) + 1j * rng.uniform(0.55, 0.9 + room_m / 3)
    opening = rng.uniform(-0.1, 0.5, 2)
    facing = np.array([opening[0], np.pi - opening[1], np.angle(-third)])
    return lay_out([-half_m, half_m, third], facing + rng.normal(0, 0.12 + 0.3 * untidy, 3), 1)


def watched_circle(rng: Generator) -> Arrangement:
    """A circle, and someone outside it who looks on or has turned away."""
    ring = circle(rng, rng.integers(3, 7), rng.uniform(0.6, 1.2), rng.uniform(0, 0.4))
    member, aside = rng.choice(ring.places), rng.normal(0, 0.6)
    # Where no back is in the way, it takes more distance to be outside.
    beyond_m = rng.uniform(0.6, 1.3) + 0.6 * min(abs(aside), 0.7)
    place = member * (1 + beyond_m / abs(member)) * np.exp(1j * aside)
    turn = np.pi + rng.normal(0, 0.2) if rng.random() < 0.6 else rng.uniform(-1.8, 1.8)
    return join([ring, lay_out(place, np.angle(place) + turn)])


def strangers(rng: Generator) -> Arrangement:
    """Two people back to back, or one behind another, or too far apart to talk."""
    first, second, apart_m = [
        (np.pi + rng.uniform(-1, 1), rng.uniform(-1, 1), rng.uniform(0.3, 1.5)),
        (rng.uniform(-0.5, 0.5), rng.uniform(-0.5, 0.5), rng.uniform(0.5, 1.8)),
        (*rng.uniform(0, 2 * np.pi, 2), rng.uniform(2.4, 3.2)),
        (rng.normal(0, 0.2), rng.normal(np.pi, 0.2), rng.uniform(2.3, 3.2)),
    ][rng.choice(4, p=[0.3, 0.2, 0.2, 0.3])]
    return lay_out([-apart_m / 2, apart_m / 2], [first, second])


def queue(rng: Generator) -> Arrangement:
    """Straight or bent, tidy or not; some shuffle forward."""
    size, untidy = rng.integers(2, 10), rng.uniform(0, 1)
    heading = np.cumsum(rng.normal(rng.normal(0, 0.1), 0.25 * untidy, size))
    steps = rng.uniform(0.5, 1.2) * rng.lognormal(0, 0.15, size) * np.exp(1j * heading)
    places = np.cumsum(steps) + scatter(rng, 0.15 * untidy, size)
    facing = heading + rng.normal(0, 0.45 * untidy, size)
    return lay_out(places - places.mean(), facing, pace=rng.choice([0, 0, 0.08]))


def audience(rng: Generator) -> Arrangement:
    """Rows that face a speaker or a screen, seated or standing, with places left empty."""
    seated = rng.random() < 0.7
    columns, rows = np.meshgrid(np.arange(rng.integers(3, 8)), np.arange(rng.integers(1, 5)))
    across = rng.uniform(0.55, 1.1) * (columns - columns.mean() + rng.choice([0, 0.5]) * (rows % 2))
    places = (1j * across - rng.uniform(0.85, 1.5) * rows).ravel()
    places += scatter(rng, rng.uniform(0, 0.08 if seated else 0.25), len(places))
    stage = rng.uniform(2, 6) + 1j * rng.normal(0, 0.7)
    facing = rng.uniform(0, 1) * np.angle(stage - places) + rng.normal(0, 0.15, len(places))
    listeners = lay_out(places, facing, seated=seated)
    present = rng.random(len(places)) < rng.uniform(0.55, 1)
    return join([listeners.keep(present), lay_out(stage, np.pi + rng.normal(0, 0.3))])


def stroll(rng: Generator) -> Arrangement:
    """People walking abreast or alone, and strangers who meet, overtake or keep pace with them."""
    size, pace = rng.choice([1, 1, 2, 2, 3, 4]), rng.uniform(0.6, 1.8)
    places = 1j * rng.uniform(0.5, 0.95) * np.arange(size) + rng.normal(0, 0.12, size)
    beside = rng.uniform(1.15, 2.2) * np.exp(-1j * rng.uniform(0, np.pi))
    meets = rng.random() < 0.5
    return join(
        [
            lay_out(places, 0.0, 1, pace=pace),
            lay_out(-0.8j, np.pi * meets, pace=pace * (1 if meets else 1.5)),
            lay_out(beside, 0.0, pace=pace * rng.normal(1, 0.03)),
        ]
    )


def concourse(rng: Generator) -> Arrangement:
    """A stream of walkers, thin or dense, one way or both, and a few who stand in it."""
    people, usual_m_s = rng.choice([3, 6, 10, 16]), rng.uniform(0.8, 1.5)
    alone, untidy = rng.uniform(0.3, 0.8), rng.uniform(0, 1)
    opposed, astray = rng.uniform(0, 0.5), rng.uniform(0.02, 0.5)

    def draw() -> Arrangement:
        size = 1 if rng.random() < alone else min(1 + rng.geometric(0.65), 5)
        if rng.random() < 0.1:
            return circle(rng, size, rng.uniform(0.6, 1), untidy) if size > 1 else lay_out(0, 0.0)
        across = rng.uniform(0.5, 0.95) * np.cumsum(rng.lognormal(0, 0.15, size))
        places = 1j * (across - across.mean()) + rng.normal(0, 0.08 + 0.25 * untidy, size)
        walkers = lay_out(places, 0.0, 1, pace=usual_m_s * rng.lognormal(0, 0.15))
        return walkers.move(np.pi * (rng.random() < opposed) + rng.normal(0, astray), 0)

    return pack(rng, draw, people, rng.uniform(0.7, 2), turns=1)


def party(rng: Generator) -> Arrangement:
    """Standing groups. Each party has its own spacing, sizes and share of loners.

    With few people about, groups may spread out and strangers keep further away.
    """
    people = rng.choice([2, 3, 4, 5, 5, 6, 6, 7, 8, 10, 14, 22])
    crowding = np.interp(people, [4, 10], [0, 1])
    apart_m = rng.uniform(0.55, 1.45 - 0.3 * crowding)
    room_m = apart_m * np.exp(rng.uniform(0.35 - 0.5 * crowding, 0.9 - 0.3 * crowding))
    untidy, alone = rng.uniform(0, 1.1), rng.uniform(0, 0.45)
    stopping = rng.uniform(0.25, 0.85)  # the chance that a group grows no further

    def draw() -> Arrangement:
        if rng.random() < alone:
            return lay_out(0, 0.0)
        size = min(1 + rng.geometric(stopping), max(people, 2), 10)
        if size == 3 and rng.random() < 0.4:
            return joined_pair(rng, apart_m, untidy, room_m)
        return (huddle if size > 3 and rng.random() < 0.4 * crowding else circle)(
            rng, size, apart_m, untidy
        )

    return pack(rng, draw, people, room_m)


def foyer(rng: Generator) -> Arrangement:
    """Unrelated situations, with room between them."""

    def roomy_circle(rng: Generator) -> Arrangement:
        size = rng.choice([2, 2, 2, 3, 3, 4, 6, 8])
        return circle(rng, size, rng.uniform(0.6, 1.7 if size < 5 else 1.1), rng.random() / 2)

    def roomy_trio(rng: Generator) -> Arrangement:
        return joined_pair(rng, rng.uniform(0.6, 1.3), rng.random() / 2, 2)

    kinds = [roomy_circle, roomy_trio, watched_circle, strangers, queue] * 2 + [stroll]
    people, room_m = rng.choice([2, 2, 2, 2, 2, 5, 12]), rng.uniform(1.5, 3.5)
    return pack(rng, lambda: kinds[rng.integers(len(kinds))](rng), people, room_m)
