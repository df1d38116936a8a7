"""Simulated rooms where people sit: cafés, meeting rooms, offices and classrooms."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from training.affinity.layouts import Arrangement, circle, join, lay_out, pack, queue, scatter


def cafe(rng: Generator) -> Arrangement:
    def draw() -> Arrangement:
        kind = rng.choice(7, p=[0.46, 0.14, 0.1, 0.06, 0.08, 0.06, 0.1])
        if kind < 2:
            table = (_long_table, _round_table)[kind](rng)
            return _add_visitor(rng, table) if rng.random() < 0.15 else table
        if kind == 2:
            return _tables_along_a_bench(rng)
        if kind == 3:
            return _counter(rng)
        if kind == 4:
            return lay_out(0, 0.0)
        if kind == 5:
            return queue(rng)
        ring = circle(rng, rng.choice([2, 2, 3, 4, 5]), rng.uniform(0.7, 1.6), rng.random() / 2)
        return replace(ring, seated=rng.random(len(ring.places)) < rng.choice([0, 0.5, 1, 1]))

    turns = 4 if rng.random() < 0.7 else 360
    return pack(rng, draw, rng.choice([3, 8, 14, 20]), rng.uniform(0.7, 1.6), turns)


def office(rng: Generator) -> Arrangement:
    """Banks of desks, where each faces their own screen, and now and then a meeting."""

    def draw() -> Arrangement:
        return _long_table(rng, meeting=True) if rng.random() < 0.25 else _desks(rng)

    return pack(rng, draw, rng.choice([2, 8, 16]), rng.uniform(1.1, 2), turns=4)


def classroom(rng: Generator) -> Arrangement:
    """Desks for one, two or three, which face the teacher. Some desk mates talk instead."""
    places, tables = [], []
    sharing, apart_m, depth_m = rng.integers(1, 4), rng.uniform(0.6, 0.9), rng.uniform(1.1, 1.7)
    pitch_m, columns = sharing * apart_m + rng.uniform(0.1, 0.9), rng.integers(2, 4)
    for row in range(rng.integers(2, 5)):
        for column in np.arange(columns) - (columns - 1) / 2:
            middle = -row * depth_m + 1j * column * pitch_m
            places += [middle + 1j * apart_m * (k - (sharing - 1) / 2) for k in range(sharing)]
            tables.append(middle + 0.5 + _rectangle(0.55, sharing * apart_m))
    count = len(places)
    desks, seats = np.divmod(np.arange(count), sharing)
    talks = (rng.random(count) < rng.choice([0, 0.3, 0.5]))[desks]
    facing = rng.normal(0, 0.2, count) + talks * ((sharing - 1) / 2 - seats) * rng.uniform(
        0.7, 2.6
    ) / max(sharing - 1, 1)
    pupils = lay_out(
        places + scatter(rng, 0.06, count), facing, talks * (desks + 1), True, tables=tables
    )
    teacher = lay_out(rng.uniform(1.8, 3.5) + 1j * rng.normal(), np.pi + rng.normal(0, 0.3))
    return join([pupils.keep(rng.random(count) < rng.uniform(0.55, 1)), teacher])


def _rectangle(length_m: float, width_m: float) -> np.ndarray:
    return np.array([1, -1, -1, 1]) * length_m / 2 + np.array([1j, 1j, -1j, -1j]) * width_m / 2


def _seat(rng: Generator, edges: np.ndarray, facing: np.ndarray, top: np.ndarray) -> Arrangement:
    """Company at some of these places on a table's edge, leaning in or sitting back."""
    count = len(edges) if rng.random() < 0.35 else rng.integers(1, len(edges) + 1)
    taken = rng.permutation(len(edges))[:count]
    edges, facing = edges[taken], facing[taken]
    places = (
        edges - rng.uniform(0.05, 0.45, count) * np.exp(1j * facing) + scatter(rng, 0.07, count)
    )
    if count > 1:
        inward = np.angle((places.mean() - places) * np.exp(-1j * facing))
        facing = facing + rng.uniform(0, 0.5, count) * inward
    seated = rng.random(count) < rng.choice([1, 0.5], p=[0.9, 0.1])
    return lay_out(places, facing + rng.normal(0, 0.2, count), int(count > 1), seated, tables=[top])


def _long_table(rng: Generator, meeting: bool = False, a_side: int = 0) -> Arrangement:
    ends = not a_side and rng.random() < 0.45
    a_side = a_side or (rng.integers(2, 5) if meeting else rng.choice([1, 1, 2, 2, 2, 3]))
    apart_m = rng.uniform(0.55, 0.9)
    width_m = rng.uniform(0.9, 1.4) if meeting else rng.uniform(0.6, 1.15)
    along = apart_m * (np.arange(a_side) - (a_side - 1) / 2)
    end = a_side * apart_m / 2
    edges = np.concatenate([along - 0.5j * width_m, along + 0.5j * width_m, [-end, end] * ends])
    facing = np.pi * np.array([0.5] * a_side + [-0.5] * a_side + [0, 1] * ends)
    return _seat(rng, edges, facing, _rectangle(2 * end, width_m))


def _round_table(rng: Generator) -> Arrangement:
    radius_m = rng.uniform(0.3, 0.8)
    chairs = round(radius_m * 8 + rng.uniform(0, 1.5))
    bearings = 2 * np.pi * np.arange(chairs) / chairs
    top = radius_m * np.exp(2j * np.pi * np.arange(8) / 8)
    return _seat(rng, radius_m * np.exp(1j * bearings), bearings + np.pi, top)


def _tables_along_a_bench(rng: Generator) -> Arrangement:
    parts, start_m = [], 0.0
    for _ in range(rng.integers(2, 5)):
        table = _long_table(rng, a_side=rng.choice([1, 1, 2]))
        half_m = table.tables[0].real.max()
        parts.append(table.move(0, start_m + half_m))
        start_m += 2 * half_m + rng.uniform(0.45, 1.1)
    return join(parts).move(0, -start_m / 2)


def _counter(rng: Generator) -> Arrangement:
    """Strangers side by side at one long top."""
    count = rng.integers(2, 6)
    along = np.cumsum(rng.uniform(0.85, 1.8, count))
    top = 0.5j + _rectangle(np.ptp(along) + 1, 0.5)
    facing = np.pi / 2 + rng.normal(0, 0.15, count)
    return lay_out(along - along.mean(), facing, 0, True, tables=[top])


def _desks(rng: Generator) -> Arrangement:
    """One row, or two that face each other across their screens."""
    length_m, depth_m = rng.uniform(1.1, 1.8), rng.uniform(0.6, 0.85)
    columns, sides = rng.integers(2, 6), rng.choice([1, 2, 2])
    along = np.tile(length_m * (np.arange(columns) - (columns - 1) / 2), sides)
    side = np.repeat([1, -1][:sides], columns)
    count = len(side)
    places = along - 1j * side * (depth_m + rng.uniform(0.1, 0.4, count))
    tables = [
        x - 0.5j * y * depth_m + _rectangle(length_m, depth_m)
        for x, y in zip(along, side, strict=True)
    ]
    if rng.random() < 0.4:  # a detector takes the whole bank for one table
        tables = [_rectangle(columns * length_m, sides * depth_m) - 0.5j * depth_m * (2 - sides)]
    facing = side * np.pi / 2 + rng.normal(0, 0.17, count)
    bank = lay_out(places + scatter(rng, 0.1, count), facing, 0, True, tables=tables)
    present = rng.random(count) < rng.uniform(0.6, 1)
    present[rng.integers(count)] = True
    bank = bank.keep(present)
    return _add_visitor(rng, bank) if rng.random() < 0.45 else bank


def _add_visitor(rng: Generator, seated: Arrangement) -> Arrangement:
    """Someone stands by one of them and talks. A host on their own turns to the visitor."""
    host = rng.integers(len(seated.places))
    alone = not seated.groups[host]
    turn = rng.choice([-1, 1]) * rng.uniform(1.1, 2.2 if alone else 1.8)
    place = seated.places[host] + rng.uniform(0.6, 1.2) * np.exp(1j * (seated.facing[host] + turn))
    if np.abs(seated.places - place).min() < 0.5:
        return seated
    groups, facing = np.append(seated.groups, 1), seated.facing.copy()
    groups[host] = 1
    facing[host] += turn * rng.uniform(0.1, 0.9 if alone else 0.3)
    company = seated.places[groups[:-1] == 1].mean()
    visitor = lay_out(place, np.angle(company - place) + rng.normal(0, 0.3))
    return replace(join([replace(seated, facing=facing), visitor]), groups=groups)
