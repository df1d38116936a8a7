"""Labelled pairs, with the very cues that the Grouper computes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from numpy.random import Generator

from fformation.grouping.cues import describe_pairs
from fformation.grouping.timeline import HORIZON_S, PoseTick, encode_poses, make_window
from training.affinity import noise
from training.affinity.sets import LabelledSet

# How much of the past and of the future a tick sees, in seconds, and how often: in a recording,
# live, in a short clip or of someone just come, and in a snapshot.
VIEWS_S = {
    (HORIZON_S, 4.0): 0.2,
    (HORIZON_S, 6.0): 0.2,
    (HORIZON_S, 0.75): 0.2,
    (1.5, 2.0): 0.14,
    (1.5, 9.0): 0.08,
    (0.0, 0.0): 0.18,
}
STEPS_S = {1 / 3: 0.55, 1.0: 0.15, 3.0: 0.15, 5.0: 0.1, 10.0: 0.05}

T = TypeVar("T")


@dataclass(frozen=True)
class LabelledPairs:
    """Many ticks as one graph with no edges between them."""

    cues: np.ndarray  # (2, e, cues)
    pairs: np.ndarray
    together: np.ndarray
    positions: np.ndarray
    facing: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        starts = np.cumsum([0, *(len(part.positions) for part in parts)])
        return cls(
            np.concatenate([part.cues for part in parts], axis=1),
            np.concatenate(
                [part.pairs + start for part, start in zip(parts, starts, strict=False)]
            ),
            *(
                np.concatenate([getattr(part, name) for part in parts])
                for name in ("together", "positions", "facing")
            ),
        )


def draw_from_set(labelled: LabelledSet, stretches: int, rng: Generator) -> LabelledPairs:
    """From short stretches that are each altered in their own way."""
    parts: list[LabelledPairs] = []
    step_s = np.median(np.diff(labelled.recording.time_s))
    for _ in range(stretches):
        stride = max(1, round(_choose(rng, STEPS_S) / step_s))
        length = max(round(30 / step_s), 10 * stride)
        start = rng.integers(-length // 2, len(labelled.recording) - length // 2)
        frames = slice(max(start, 0), start + length, stride)
        stretch = replace(labelled, recording=noise.select_frames(labelled.recording, frames))
        ticks = rng.permutation(len(stretch.recording))[:3]
        parts += _draw_ticks(_alter(stretch, rng, blind_share=0.08), ticks, rng)
    return LabelledPairs.join(parts)


def draw_staged(
    stage: Callable[[Generator, np.ndarray], LabelledSet],
    scenes: int,
    rng: Generator,
    views: int = 2,
    blind_share: float = 0.0,
) -> LabelledPairs:
    """Each scene is seen by several sensors, just past its middle."""
    parts: list[LabelledPairs] = []
    for _ in range(scenes):
        times = np.arange(0, 24.1, _choose(rng, STEPS_S))
        scene = stage(rng, times)
        for _ in range(views):
            seen = _alter(scene, rng, blind_share)
            parts += _draw_ticks(seen, [round(0.55 * (len(times) - 1))], rng)
    return LabelledPairs.join(parts)


def _choose(rng: Generator, shares: dict[T, float]) -> T:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]


def _alter(labelled: LabelledSet, rng: Generator, blind_share: float) -> LabelledSet:
    furnished = bool(labelled.tables)
    if furnished and rng.random() < 0.8:
        labelled = noise.lean(labelled, rng)
    tables = [[], labelled.tables, noise.as_detected(labelled.tables, rng)]
    labelled = replace(labelled, tables=tables[rng.choice(3, p=[0.45, 0.1, 0.45])])
    heads_only = rng.random() < (0.05 if furnished else 0.3)
    if rng.random() < (0.75 if furnished or heads_only else 0.35):
        severity = rng.uniform(0.3, 1.8 if furnished else 1.5)
        labelled = noise.as_video(labelled, rng, severity, rng.uniform(0, 0.7))
        labelled = noise.misread(labelled, rng, rng.uniform(0, 0.1))
        if rng.random() < (0.8 if heads_only else 0.3):
            labelled = noise.forget(labelled, "position_covariance")
    else:
        labelled = noise.misread(noise.rescale(labelled, rng.uniform(0.9, 1.2)), rng, 0.0)
    if rng.random() < (0.2 * (not heads_only) if furnished else 0.85 if heads_only else 0.45):
        labelled = noise.forget(labelled, "seated")
    if heads_only:
        return noise.as_head_tracker(labelled, rng)
    # The shares of people without a body angle and without a head angle.
    hidden = {(0, 0): 0.7 - blind_share, (0, 1): 0.17, (0.25, 0.25): 0.13, (1, 1): blind_share}
    return noise.hide_angles(labelled, rng, *_choose(rng, hidden))


def _draw_ticks(
    labelled: LabelledSet, chosen: Sequence[int], rng: Generator
) -> Iterator[LabelledPairs]:
    """Each frame is a tick, since no set has more than three a second."""
    recording = labelled.recording
    poses, starts = encode_poses(recording.rows.to_people(0.0)), recording.starts.tolist()
    ticks = [
        PoseTick(time_s, recording.rows.ids[start:end], poses[start:end], [])
        for time_s, start, end in zip(recording.time_s.tolist(), starts, starts[1:], strict=False)
    ]
    np.nan_to_num(poses, copy=False)
    for index in chosen:
        tick, frame = ticks[index], recording.frames[index]
        if len(tick.ids) < 2 or frame not in labelled.labelled_frames:
            continue
        past_s, ahead_s = _choose(rng, VIEWS_S)
        around = [other for other in ticks if -past_s <= other.time_s - tick.time_s <= ahead_s]
        row = sum(other.time_s < tick.time_s for other in around)
        window = make_window(around, slice(row, row + 1))
        cues = describe_pairs(window, [corners @ [1, 1j] for corners in labelled.tables])
        group_of = {m: n for n, group in enumerate(labelled.truth.get(frame, [])) for m in group}
        labels = np.array([group_of.get(person, -1) for person in tick.ids.tolist()])[cues.pairs]
        together = (labels[:, 0] == labels[:, 1]) & (labels[:, 0] >= 0)
        values = cues.values.reshape(2, len(cues.pairs), cues.values.shape[1])
        yield LabelledPairs(values, cues.pairs, together, cues.positions, cues.facing)
