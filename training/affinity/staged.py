"""Simulated scenes of what the recordings lack: queues, onlookers, passers-by, roomy circles."""

from dataclasses import dataclass

import numpy as np

from fformation.grouping.recording import Recording, Rows
from training.affinity.sets import LabelledSet

TIMES = np.arange(0, 30, 1 / 3)
SPACING_M = 5.0


@dataclass
class Figure:
    """One person through TIMES, in complex coordinates."""

    path: np.ndarray
    facing: np.ndarray  # radians
    grouped: np.ndarray  # which of the situation's groups, from 1; 0 is none


def stage_scene(rng: np.random.Generator) -> LabelledSet:
    """A few unrelated situations side by side."""
    kinds = [_circle, _circle, _circle, _neighbours, _queue, _turned_away, _stroll, _stroll]
    figures, situations = [], []
    for place, kind in enumerate(rng.choice(len(kinds), 4)):
        turn = rng.uniform(0, 2 * np.pi)
        for figure in kinds[kind](rng):
            path = figure.path * np.exp(1j * turn) + SPACING_M * complex(*divmod(place, 2))
            figures.append(Figure(path, figure.facing + turn, figure.grouped))
            situations.append(place)
    paths, facing, grouped = (
        np.stack([vars(figure)[name] for figure in figures], axis=1) for name in vars(figures[0])
    )
    glances = np.repeat(
        rng.normal(0, rng.uniform(0.2, 0.9), (len(TIMES) // 6, len(figures))), 6, axis=0
    )
    paths = paths + rng.uniform(0, 0.03) * rng.normal(size=(*paths.shape, 2)) @ [1, 1j]
    rows = Rows.complete(
        np.tile(np.arange(len(figures)), len(TIMES)),
        np.column_stack([paths.real.ravel(), paths.imag.ravel()]),
        body_deg=np.degrees(facing).ravel(),
        head_deg=np.degrees(facing + glances).ravel(),
    )
    frames = np.arange(len(TIMES))
    labels = np.where(grouped > 0, 10 * np.array(situations) + grouped, 0)
    truth = {
        frame: [set(np.flatnonzero(row == label)) for label in set(row) - {0}]
        for frame, row in enumerate(labels)
    }
    starts = len(figures) * np.arange(len(TIMES) + 1)
    return LabelledSet(Recording(frames, TIMES, starts, rows), truth, frames.tolist())


def _stand(place: complex, facing: float, grouped: int = 0) -> Figure:
    return Figure(*(np.full(len(TIMES), value) for value in (complex(place), facing, grouped)))


def _visit(rng: np.random.Generator, figure: Figure) -> Figure:
    """Walks up to the figure's place from behind it, stays, and walks off."""
    arrives = rng.uniform(-12, 18)
    leaves = arrives + rng.uniform(8, 40)
    come, go = figure.facing[0] + np.array([0, np.pi]) + rng.uniform(-1.2, 1.2, 2)
    speed = rng.uniform(0.5, 1.4)
    before, after = np.maximum(arrives - TIMES, 0), np.maximum(TIMES - leaves, 0)
    path = figure.path + speed * (after * np.exp(1j * go) - before * np.exp(1j * come))
    facing = np.select([before > 0, after > 0], [come, go], figure.facing)
    return Figure(path, facing, figure.grouped * (np.abs(path - figure.path) < 0.25))


def _pass_by(rng: np.random.Generator, clearance: float) -> Figure:
    heading = rng.uniform(0, 2 * np.pi)
    along = rng.uniform(0.5, 1.6) * (TIMES - rng.uniform(0, 30))
    walker = _stand(0, heading)
    return Figure((along + 1j * clearance) * np.exp(1j * heading), walker.facing, walker.grouped)


def _circle(rng: np.random.Generator) -> list[Figure]:
    size = rng.choice([2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 10])
    apart = rng.uniform(0.6, 1.9 if size == 2 else 1.7 if size == 3 else 1.3 if size == 4 else 1)
    # Some leave a side open, as an L or a horseshoe does.
    step = 2 * np.pi / (size + rng.choice([0, 0, 1, 2]))
    radius = apart / (2 * np.sin(step / 2))
    bearings = step * (np.arange(size) + rng.normal(0, 0.08, size))
    figures = [
        _stand(radius * rng.normal(1, 0.06) * np.exp(1j * b), b + np.pi + rng.normal(0, 0.2), 1)
        for b in bearings
    ]
    if rng.random() < 0.5:
        behind = rng.choice(bearings) + step * rng.uniform(-0.25, 0.25)
        inward = rng.random() < 0.6
        facing = behind + np.pi + rng.normal(0, 0.2) if inward else behind + rng.uniform(-1.8, 1.8)
        outside = radius + rng.uniform(0.45, 1.3)
        figures.append(_stand(outside * np.exp(1j * behind), facing))
    figures = [_visit(rng, figure) if rng.random() < 0.25 else figure for figure in figures]
    return figures + [_pass_by(rng, rng.uniform(0, radius + 1)) for _ in range(rng.integers(2))]


def _neighbours(rng: np.random.Generator) -> list[Figure]:
    """Small groups packed as at a party, their nearest members shoulder to shoulder."""
    figures: list[Figure] = []
    for label in range(1, rng.integers(3, 5)):
        size = rng.choice([2, 2, 3, 3, 4])
        step = 2 * np.pi / (size + rng.integers(3))
        bearings = rng.uniform(0, 2 * np.pi) + step * (np.arange(size) + rng.normal(0, 0.08, size))
        radius = rng.uniform(0.55, 0.9) / (2 * np.sin(step / 2))
        # The centre comes last, since nobody may stand in it.
        ring = np.append(radius * np.exp(1j * bearings), 0)
        outward, room = 0.1 * np.exp(2j * np.pi * rng.random()), rng.uniform(0.6, 1.1)
        while any(np.abs(ring - figure.path[0]).min() < room for figure in figures):
            ring += outward
        for place, bearing in zip(ring, bearings, strict=False):
            figures.append(_stand(place, bearing + np.pi + rng.normal(0, 0.2), label))
    return figures


def _queue(rng: np.random.Generator) -> list[Figure]:
    """It stands still, or shuffles forward now and then."""
    size, apart, sway = rng.integers(2, 8), rng.uniform(0.45, 1.2), rng.uniform(0, 1)
    rounds, phase = np.divmod(TIMES + rng.uniform(0, 10), rng.uniform(6, 15))
    advance = rng.integers(2) * apart * (rounds + np.minimum(phase / 1.5, 1))
    figures = [
        _stand(apart * (place - size / 2 - 1) + sway * rng.normal(0, 0.1, 2) @ [1, 1j], turn)
        for place, turn in enumerate(sway * rng.normal(0, 0.3, size))
    ]
    return [Figure(figure.path + advance, figure.facing, figure.grouped) for figure in figures]


def _turned_away(rng: np.random.Generator) -> list[Figure]:
    """Two people back to back, or one behind another, or too far apart to talk."""
    first, second, apart = [
        (np.pi + rng.uniform(-1, 1), rng.uniform(-1, 1), rng.uniform(0.3, 1.5)),
        (rng.uniform(-0.6, 0.6), rng.uniform(-0.6, 0.6), rng.uniform(0.5, 1.8)),
        (*rng.uniform(0, 2 * np.pi, 2), rng.uniform(2.4, 3.2)),
    ][rng.choice(3, p=[0.5, 0.25, 0.25])]
    return [
        _stand(-apart / 2, first),
        _stand(apart / 2, second),
        _pass_by(rng, rng.uniform(0.4, 1)),
    ]


def _stroll(rng: np.random.Generator) -> list[Figure]:
    """People walking abreast or alone, and strangers who meet, overtake or keep pace with them."""
    speed, apart, size = (
        rng.uniform(0.6, 1.8),
        rng.uniform(0.5, 0.95),
        rng.choice([1, 1, 2, 2, 3, 4]),
    )
    along = speed * (TIMES - rng.uniform(5, 25))

    def walk(place: complex, pace: float, grouped: int) -> Figure:
        sway = 0.1 * np.sin(TIMES * rng.uniform(0.2, 1) + rng.uniform(0, 6)) * (1 + 0.5j)
        figure = _stand(place, float(np.angle(pace)), grouped)
        return Figure(figure.path + pace * along + sway, figure.facing, figure.grouped)

    figures = [walk(rng.normal(0, 0.12) + 1j * apart * place, 1, 1) for place in range(size)]
    beside = rng.uniform(1.15, 2.2) * np.exp(-1j * rng.uniform(0, np.pi))
    return [*figures, walk(-0.8j, rng.choice([-1, 1.5]), 0), walk(beside, rng.normal(1, 0.03), 0)]
