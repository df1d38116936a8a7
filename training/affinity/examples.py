"""Labelled pairs, with the very cues that the Grouper computes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fformation.grouping.cues import describe_scene
from fformation.grouping.grouper import look_ahead
from fformation.grouping.recording import Recording
from fformation.grouping.timeline import Tick, Timeline, make_window
from training.affinity import noise
from training.affinity.sets import LabelledSet
from training.affinity.staged import stage_scene

LAGS_S = [10.0, 10.0, 1.0]
SNAPSHOT_SHARE = 0.12


@dataclass(frozen=True)
class Examples:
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


def draw_from_set(labelled: LabelledSet, pairs: int, rng: np.random.Generator) -> Examples:
    """About `pairs` examples, from short stretches that are each altered in their own way."""
    parts: list[Examples] = []
    step_s = np.median(np.diff(labelled.recording.time_s))
    while sum(len(part.pairs) for part in parts) < pairs:
        stride = _draw_stride(step_s, rng)
        length = max(round(40 / step_s), 14 * stride)
        start = rng.integers(-length // 2, len(labelled.recording) - length // 2)
        stretch = noise.select_frames(
            labelled.recording, slice(max(start, 0), start + length, stride)
        )
        parts += _draw_ticks(replace(labelled, recording=_alter(stretch, rng, 0.1)), 6, rng)
    return Examples.join(parts)


def draw_staged(pairs: int, rng: np.random.Generator) -> Examples:
    parts: list[Examples] = []
    while sum(len(part.pairs) for part in parts) < pairs:
        scene, stride = stage_scene(rng), _draw_stride(1 / 3, rng)
        stretch = noise.select_frames(scene.recording, slice(None, None, stride))
        # With no angles at all, a staged queue would teach that standing close means nothing.
        parts += _draw_ticks(replace(scene, recording=_alter(stretch, rng, 0.0)), 3, rng)
    return Examples.join(parts)


def _draw_stride(step_s: float, rng: np.random.Generator) -> int:
    return max(1, round(rng.choice([0, 1, 3, 5], p=[0.7, 0.1, 0.12, 0.08]) / step_s))


def _alter(recording: Recording, rng: np.random.Generator, blind_share: float) -> Recording:
    if rng.random() < 0.4:
        recording = noise.as_video(recording, rng, rng.uniform(0.3, 1.3))
    else:
        recording = noise.rescale(recording, rng.uniform(0.9, 1.25))
    if rng.random() < 0.2:
        return noise.as_head_tracker(recording, rng)
    # The shares of people without a body angle and without a head angle.
    hidden = [(0, 0), (0, 1), (0.25, 0.25), (1, 1)]
    choice = rng.choice(len(hidden), p=[0.65 - blind_share, 0.2, 0.15, blind_share])
    return noise.hide_angles(recording, rng, *hidden[choice])


def _draw_ticks(labelled: LabelledSet, count: int, rng: np.random.Generator) -> Iterator[Examples]:
    recording = labelled.recording
    frame_at = dict(zip(recording.time_s.tolist(), recording.frames.tolist(), strict=True))
    ticks = list(_list_ticks(recording, look_ahead(rng.choice(LAGS_S))))
    for index in rng.permutation(len(ticks))[:count]:
        tick, around = ticks[index]
        frame = frame_at[tick.start_s]
        if len(tick.ids) < 2 or frame not in labelled.labelled_frames:
            continue
        alone = rng.random() < SNAPSHOT_SHARE
        scene = describe_scene(make_window(tick, [tick] if alone else around))
        together = np.zeros(len(scene.pairs), bool)
        for group in labelled.truth.get(frame, []):
            together |= np.isin(tick.ids, list(group))[scene.pairs].all(axis=1)
        cues = scene.cues.reshape(2, len(scene.pairs), scene.cues.shape[1])
        yield Examples(cues, scene.pairs, together, scene.positions, scene.facing)


def _list_ticks(recording: Recording, ahead_s: float) -> Iterator[tuple[Tick, list[Tick]]]:
    timeline = Timeline()
    for people in recording:
        yield from timeline.push(people, ahead_s)
    yield from timeline.drain()
