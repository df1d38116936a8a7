"""Brings simulated layouts to life: people sway, look about, arrive, leave and pass by."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from fformation.grouping.recording import Recording, Rows
from training.affinity.layouts import Arrangement, join, lay_out, scatter
from training.affinity.sets import LabelledSet

NECK = 1.3  # how far a head turns from its body, in radians


def stage_scene(
    room: Callable[[Generator], Arrangement], rng: Generator, times: np.ndarray
) -> LabelledSet:
    """`times` rise from 0."""
    layout = room(rng)
    layout = join([layout, *(_pass_by(rng, layout) for _ in range(rng.choice([0, 0, 1, 2])))])
    count = len(layout.places)
    # Walkers are at their places half way through, when those who cross or overtake are nearest.
    travel = (times[:, None] - times[-1] / 2) * layout.pace * np.exp(1j * layout.facing)
    sway = _wander(rng, times, count) + 1j * _wander(rng, times, count)
    paths = layout.places + travel + rng.uniform(0, 0.1) * sway
    necks = _turn_heads(rng, times, layout)
    bodies = layout.facing + rng.uniform(0, 0.2) * _wander(rng, times, count)
    heads, bodies = bodies + necks, bodies + rng.uniform(0, 0.3) * necks
    groups = np.tile(layout.groups, (len(times), 1))
    visits = rng.random(count) < rng.choice([0.05, 0.3, 0.9], p=[0.5, 0.3, 0.2])
    for person in np.flatnonzero(~layout.seated & (layout.pace == 0) & visits):
        away, heading = _visit(rng, times, layout.facing[person])
        paths[:, person] += away
        groups[np.abs(away) > 0.3, person] = 0
        bodies[away != 0, person] = heads[away != 0, person] = heading[away != 0]
    rows = Rows.complete(
        np.tile(np.arange(count), len(times)),
        np.column_stack([paths.real.ravel(), paths.imag.ravel()]),
        body_deg=np.degrees(bodies).ravel(),
        head_deg=np.degrees(heads).ravel(),
        body_confidence=np.full(paths.size, 0.95),
        head_confidence=np.full(paths.size, 0.9),
        seated=np.tile(layout.seated, len(times)).astype(float),
    )
    frames = np.arange(len(times))
    recording = Recording(frames, times, count * np.arange(len(times) + 1), rows)
    truth = {frame: _list_sets(labels) for frame, labels in enumerate(groups.tolist())}
    tables = [np.column_stack([corners.real, corners.imag]) for corners in layout.tables]
    return LabelledSet(recording, truth, frames.tolist(), tables)


def _list_sets(labels: list[int]) -> list[set[int]]:
    members: dict[int, set[int]] = {}
    for person, label in enumerate(labels):
        members.setdefault(label, set()).add(person)
    return [people for label, people in members.items() if label and len(people) > 1]


def _wander(rng: Generator, times: np.ndarray, count: int) -> np.ndarray:
    """Slow swings of about one, (times, people)."""
    return np.sin(times[:, None] * rng.uniform(0.1, 1, count) + rng.uniform(0, 7, count)) * 1.4


def _turn_heads(rng: Generator, times: np.ndarray, layout: Arrangement) -> np.ndarray:
    """Members look at one another, though some mostly read or eat. Everyone glances about."""
    count = len(layout.places)
    spells = (times[:, None] / rng.uniform(1.5, 6, count) + rng.random(count)).astype(int)
    shape = spells.max() + 1, count
    companions = (layout.groups[:, None] == layout.groups) & ~np.eye(count, dtype=bool)
    companions &= layout.groups > 0
    watched = (rng.random((*shape, count)) * companions).argmax(axis=2)
    bearings = np.angle((layout.places[watched] - layout.places) * np.exp(-1j * layout.facing))
    engaged = rng.uniform(0.15, 0.95, layout.groups.max() + 1)[layout.groups]
    attends = (rng.random(shape) < engaged) & companions.any(axis=1)
    restless = rng.uniform(0.1, 0.7) * np.where(layout.seated, 0.7, 1)
    glances = restless * rng.standard_t(4, shape)
    turns = np.where(attends, 0.8 * bearings + rng.normal(0, 0.15, shape), glances)
    return np.take_along_axis(np.clip(turns, -NECK, NECK), spells, axis=0)


def _visit(rng: Generator, times: np.ndarray, facing: float) -> tuple[np.ndarray, np.ndarray]:
    """The way from someone's place, and their heading, as they walk up, stay and walk off."""
    arrives = times[-1] / 2 + rng.uniform(-14, 4)
    leaves = arrives + rng.uniform(8, 60)
    # Most walk straight up and turn about to leave. Others come round from any side.
    come, go = facing + np.array([0, np.pi]) + rng.normal(0, rng.choice([0.6, 2]), 2)
    walked_s = np.maximum(times - leaves, 0) - np.maximum(arrives - times, 0)
    bend = rng.normal(0, 0.12) * walked_s
    heading = np.where(walked_s < 0, come, go)
    # Along an arc, slowing down over the last step.
    travel_m = rng.uniform(0.5, 1.5) * (walked_s - 0.5 * np.tanh(walked_s / 0.5))
    return travel_m * np.sinc(bend / np.pi) * np.exp(1j * (heading + bend)), heading + 2 * bend


def _pass_by(rng: Generator, layout: Arrangement) -> Arrangement:
    place = rng.choice(layout.places) + scatter(rng, 0.9, 1)
    return lay_out(place, rng.uniform(0, 2 * np.pi), pace=rng.uniform(0.5, 1.6))
