"""Fits `grouping.readiness` to a few labelled frames, and tests the fit on frames left out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow.compute as pc

from analytics.errors import InputError
from analytics.fitting.evaluate import GroupLabels, GroupsByFrame, score_groups
from analytics.pipeline.floor import to_people
from analytics.pipeline.relocation import SameFloor
from analytics.running.used_settings import recall_settings
from analytics.settings import Settings
from analytics.store.rows import FrameResult, from_tables
from analytics.store.run import Run
from fformation.grouping.sweep import (
    AFTER_S,
    BEFORE_S,
    READINESS,
    SNAPSHOTS_BEFORE,
    sweep_readiness,
)

FEWEST_FRAMES = 5  # with fewer, those left out say nothing

Sweeps = Mapping[int, Sequence[Sequence[set[int]]]]  # by frame, the groups at each of READINESS


@dataclass(frozen=True)
class Trial:
    time_in_pairs: float  # found over labelled
    f1_exact: float
    f1_two_thirds: float


@dataclass(frozen=True)
class ReadinessFit:
    readiness: float
    likely: tuple[float, float]  # where nine fits in ten fall, were other frames labelled
    frames: int
    before: Trial  # at the run's own setting
    left_out: Trial  # each frame at the setting that was fitted to the others


def fit_run(run: Run, labels: GroupLabels) -> ReadinessFit:
    settings = recall_settings(labels.source, Settings())
    sweeps = dict(_sweep_frames(run, labels, settings))
    if len(sweeps) < FEWEST_FRAMES:
        raise InputError(
            f"Only {len(sweeps)} labelled frames are in the run. Label at least {FEWEST_FRAMES}, "
            "and better 20 or more, spread over the recording."
        )
    if not any(labels.truth.get(frame) for frame in sweeps):
        raise InputError("The labels hold no group of two or more, so there is nothing to fit to.")
    return fit_readiness(labels.truth, sweeps, settings.grouping.readiness)


def fit_readiness(truth: GroupsByFrame, sweeps: Sweeps, present: float = 0.0) -> ReadinessFit:
    """Chooses the setting at which as many pairs are found as were labelled."""
    labelled = np.array([count_pairs(truth.get(frame, [])) for frame in sweeps])
    surplus = np.array([list(map(count_pairs, sweep)) for sweep in sweeps.values()])
    surplus -= labelled[:, None]

    def try_out(choices: Sequence[int]) -> Trial:
        found = {frame: sweeps[frame][at] for frame, at in zip(sweeps, choices, strict=True)}
        scores = score_groups(truth, found, sweeps)
        pairs = sum(map(count_pairs, found.values())) / labelled.sum()
        return Trial(float(pairs), scores["exact"].f1, scores["two_thirds"].f1)

    total, count = surplus.sum(axis=0), len(sweeps)
    redrawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), 200)
    low, high = np.percentile(READINESS[_balance(redrawn @ surplus)], [5, 95]).tolist()
    return ReadinessFit(
        float(READINESS[_balance(total)]),
        (low, high),
        count,
        try_out([int(np.abs(READINESS - present).argmin())] * count),
        try_out(_balance(total - surplus).tolist()),
    )


def count_pairs(groups: Sequence[set[int]]) -> int:
    return sum(len(group) * (len(group) - 1) // 2 for group in groups)


def _balance(surplus: np.ndarray) -> np.ndarray:
    """The place in READINESS of the least surplus; of equals, the nearest to the default."""
    return (np.abs(surplus) + np.abs(READINESS) / 10).argmin(axis=-1)


def _sweep_frames(
    run: Run, labels: GroupLabels, settings: Settings
) -> Iterator[tuple[int, list[list[set[int]]]]]:
    info = labels.source
    frames, people = (run.read(name, info.name) for name in ("frames", "people"))
    numbers, times = frames["frame"].to_numpy(), frames["time_s"].to_numpy()
    breaks = frames["after_gap"].fill_null(False).to_numpy().cumsum()
    floor = SameFloor(settings.camera, info)
    for row in np.flatnonzero(np.isin(numbers, labels.frames)):
        near = (times >= times[row] - BEFORE_S) & (times <= times[row] + AFTER_S)
        if np.isnan(times[row]):
            near[max(row - SNAPSHOTS_BEFORE, 0) : row + 1] = True
        near &= breaks == breaks[row]
        first, last = numbers[near][[0, -1]].tolist()
        present = people.filter((pc.field("frame") >= first) & (pc.field("frame") <= last))
        placed = floor.place_all(from_tables(frames.filter(near), present))
        for _, stretch in groupby(placed, lambda frame: frame.calibration_id):
            yield from _sweep_among(list(stretch), int(numbers[row]))


def _sweep_among(
    frames: list[FrameResult], number: int
) -> Iterator[tuple[int, list[list[set[int]]]]]:
    people = {frame.stamp.frame: to_people(frame) for frame in frames}
    if number in people:
        sweep = sweep_readiness(list(people.values()), people[number], frames[0].tables or [])
        yield number, [[set(group.members) for group in groups] for groups in sweep]
