"""Each frame's people and groups as they are found, with nothing stored."""

import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Literal

import numpy as np

from analytics.api.options import Config, StrPath, read_config, with_ground_points
from analytics.cores import count_cores
from analytics.errors import InputError
from analytics.pipeline.models import load_models
from analytics.pipeline.single import Pipeline
from analytics.settings import Settings
from analytics.sources.camera import LiveCamera, Outage
from analytics.sources.cameras import shorten_lags
from analytics.sources.plan import Source, make_plan
from analytics.sources.recording import LONGEST_STEP_FRAMES, LONGEST_STEP_S, read_recording
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.schema import BOX_COLUMNS
from fformation.people import Group
from trackers.detectors.base import Detector

log = logging.getLogger(__name__)

Pictures = Iterable[np.ndarray] | Iterable[tuple[float, np.ndarray]]


@dataclass(frozen=True)
class TrackedPerson:
    """One person in one frame. The fields are those of the `people` table; None is unknown."""

    person_id: int
    box: tuple[float, float, float, float]  # left, top, width, height, in pixels
    x_m: float | None
    y_m: float | None
    body_deg: float | None  # facing (cos, sin) on the floor
    head_deg: float | None
    body_view_deg: float | None  # 0 faces the camera, 90 the picture's right
    head_view_deg: float | None
    body_confidence: float
    head_confidence: float
    posture: Literal["standing", "seated"] | None
    group_id: int | None


@dataclass(frozen=True)
class StreamFrame:
    """Who is where in one frame, and with whom."""

    frame: int
    time_s: float
    timestamp: datetime | None
    after_gap: bool  # nothing was observed just before it
    people: list[TrackedPerson]  # without posters and dummies
    groups: list[Group]


@dataclass(frozen=True)
class _Picture:
    stamp: Stamp
    size: tuple[int, int]
    to_rgb: Callable[[], np.ndarray]
    is_late: bool = False
    camera: LiveCamera | None = None


def stream(
    source: StrPath | Pictures,
    *,
    fps: float | None = None,
    config: Config = None,
    ground_points: StrPath | None = None,
    detector: Detector | None = None,
    model_dir: StrPath | None = None,
) -> Iterator[StreamFrame]:
    """Yields each frame's people and groups, in order, for a robot or a dashboard.

    Frames of a camera, and arrays, come out `live.lag_s` (1.8 s) after they went in. A recording's
    look further ahead, and are those that `run` would store. Without `ground_points`, the first
    frames with people also wait for the camera to calibrate itself.

    Args:
        source: A video, a folder of one camera's files, a camera's address, or pictures that you
            already have: RGB arrays of `uint8`, (height, width, 3), or pairs of (seconds, array).
            OpenCV's are BGR, so give `picture[..., ::-1]`.
        fps: The rate of arrays that come without times, or one to replace a file's own.
        config: Settings (docs/settings.md), as a TOML file or as a dictionary of its tables.
        ground_points: A CSV of `u_px, v_px, x_m, y_m`.
        detector: Your own (docs/detectors.md), instead of DETR.
        model_dir: Where downloaded models are kept.

    Raises:
        ValueError: A subclass from `analytics.errors`, which says what to mend.

    Example:
        >>> for frame in fformation.stream("rtsp://viewer@camera/stream"):
        ...     print(frame.time_s, [group.members for group in frame.groups])
    """
    settings, change = read_config(config), with_ground_points(ground_points)
    if fps is not None:
        settings = settings.replace(recording={"fps": fps})
    if isinstance(source, str | os.PathLike):
        planned = _plan_one(os.fspath(source), settings, change)
        settings, name, is_live = planned.settings, planned.name, bool(planned.address)
        pictures = _follow(planned) if is_live else _read(planned)
    else:
        settings, name, is_live = shorten_lags(change(settings)), "", True
        pictures = _take_arrays(source, settings.recording.fps)
    folder = None if model_dir is None else Path(model_dir)
    models = load_models(settings, name, folder, count_cores(), detector)
    return _analyse(pictures, lambda size: Pipeline(settings, models, size, is_live))


def _plan_one(text: str, settings: Settings, change: Callable[[Settings], Settings]) -> Source:
    plan = make_plan([text], settings, (), change)
    if plan.failures or len(plan.sources) != 1:
        count = f"{len(plan.sources)} cameras' files are in that folder: stream one at a time."
        raise InputError(" ".join(plan.failures) or count)
    return plan.sources[0]


def _analyse(
    pictures: Iterator[_Picture | Outage], start: Callable[[tuple[int, int]], Pipeline]
) -> Iterator[StreamFrame]:
    pipeline = None
    for picture in pictures:
        if isinstance(picture, Outage):
            yield from _describe(pipeline.flush() if pipeline else [])
            continue
        pipeline = pipeline or start(picture.size)
        taken = pipeline.camera.keyframes.take(picture.stamp, picture.to_rgb, picture.is_late)
        finished = pipeline.push(picture.stamp, taken)
        if finished and picture.camera:  # only a picture of people can be told to be frozen
            picture.camera.has_people = pipeline.has_people(finished[-1])
        yield from _describe(finished)
    yield from _describe(pipeline.flush() if pipeline else [])


def _read(source: Source) -> Iterator[_Picture]:
    size, settings = source.clips[0].facts.size, source.settings.recording
    with closing(read_recording(source.clips, settings, size, None, log.warning)) as frames:
        for frame, place in frames:
            yield _Picture(place.stamp, size, frame.to_rgb)


def _follow(source: Source) -> Iterator[_Picture | Outage]:
    assert source.address is not None
    settings, reason = source.settings, None
    aspect = settings.recording.pixel_aspect
    with closing(LiveCamera(source.address, settings.live, pixel_aspect=aspect)) as camera:
        while True:
            for read in camera.read(timeout_s=0.2):
                if not isinstance(read, Outage):
                    reason = None
                    yield _Picture(
                        read.stamp, read.frame.size, read.frame.to_rgb, read.is_late, camera
                    )
                elif reason != read.reason:
                    reason = read.reason
                    log.warning("The camera is down: %s. Still trying.", reason)
                    yield read


def _take_arrays(pictures: Pictures, fps: float | None) -> Iterator[_Picture]:
    shape, first_s, last_s, step_s = None, None, -math.inf, math.inf
    for number, given in enumerate(pictures):
        if isinstance(given, tuple):
            time_s, image = float(given[0]), np.asarray(given[1])
        elif fps:
            time_s, image = number / fps, np.asarray(given)
        else:
            raise InputError("arrays need times: give fps, or pairs of (seconds, array).")
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise InputError(
                f"picture {number} is {image.dtype} of shape {image.shape}: give RGB as uint8, "
                "(height, width, 3)."
            )
        if image.shape != (shape := shape or image.shape):
            raise InputError(
                f"picture {number} has the shape {image.shape}, and the first {shape}."
            )
        if not last_s < time_s < math.inf:
            raise InputError(
                f"the time of picture {number}, {time_s}, is not after the one before."
            )
        first_s = time_s if first_s is None else first_s
        is_gap = time_s - last_s > max(LONGEST_STEP_S, LONGEST_STEP_FRAMES * step_s)
        step_s, last_s = time_s - last_s, time_s
        stamp = Stamp(number, time_s - first_s, after_gap=is_gap)
        # A copy, since the caller may fill the same array again.
        yield _Picture(stamp, (shape[1], shape[0]), image.copy)


def _describe(results: list[FrameResult]) -> Iterator[StreamFrame]:
    """Through the table's rows, so that every value is what a run would store."""
    rows = iter(to_tables("", results)["people"].to_pylist() if results else [])
    for result in results:
        own = [next(rows) for _ in result.people["person_id"]]
        people = [_to_person(row) for row in own if not row["lifeless"]]
        stamp = result.stamp
        yield StreamFrame(
            stamp.frame,
            stamp.time_s or 0.0,
            stamp.timestamp,
            stamp.after_gap,
            people,
            [*result.groups],
        )


def _to_person(row: dict) -> TrackedPerson:
    row["box"] = tuple(row[name] for name in BOX_COLUMNS)
    return TrackedPerson(**{field.name: row[field.name] for field in fields(TrackedPerson)})
