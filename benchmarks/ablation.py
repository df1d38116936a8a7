"""What each term of the solver is worth, on real video and on rendered scenes.

Each video is detected once. Every variant then solves the same tracks and features.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from analytics.media.video import read_video
from analytics.pipeline.camera import PlacedFrame
from analytics.pipeline.models import Models, load_models
from analytics.pipeline.single import Pipeline
from analytics.scenes.filming import film_scene
from analytics.scenes.mingle import mingle
from analytics.scenes.pinhole import Pinhole
from analytics.settings import Settings
from analytics.store.rows import Stamp
from analytics.store.schema import BOX_COLUMNS
from benchmarks.clip_runs import analyse, match_boxes
from benchmarks.clip_scores import LOOSE_IOU
from fformation import directions
from fformation.orientation.sums import fit_regressor
from fformation.solver.sightings import Sighting

TERMS = ("manifold", "coupling", "walking", "formation")
FPS = 6
RENDERED = {
    "level": (9101, 12, {}),
    "steep": (9102, 50, {}),
    "turned_heads": (9103, 25, {"head_turn_deg": (45, 70)}),
    "seated": (9104, 30, {"seated_share": 0.5}),
}


@dataclass(frozen=True)
class Replay:
    """What the solver was given, and the truth of every row that shows a labelled person."""

    models: Models
    size: tuple[int, int]
    placed: list[PlacedFrame]
    sightings: list[Sighting]
    truth: pd.DataFrame  # frame, row, body_deg, head_deg; angles are relative to the camera


def list_videos(data: Path, work: Path) -> Iterator[tuple[str, Path, pd.DataFrame]]:
    clip = data / "video" / "epfl_campus4_c0"
    yield clip.name, clip / "video.mp4", pd.read_csv(clip / "labels.csv")
    for name, (seed, tilt_deg, options) in RENDERED.items():
        video, labels = work / f"{name}.mp4", work / f"{name}.csv"
        if not labels.exists():
            camera = Pinhole.overlooking(tilt_deg=tilt_deg, field_of_view_deg=60)
            scene = mingle(seed, camera, duration_s=64, **options)
            film_scene(scene, video, FPS)
            rows = [
                (frame, *row)
                for frame, truth in enumerate(map(scene.truth, scene.times(FPS)))
                for row in np.column_stack([truth.boxes, truth.body_view_deg, truth.head_view_deg])
            ]
            pd.DataFrame(rows, columns=["frame", *BOX_COLUMNS, "body_deg", "head_deg"]).to_csv(
                labels
            )
        yield name, video, pd.read_csv(labels)


def spoil(image: np.ndarray, seed: int) -> np.ndarray:
    """As a poor camera sees at night: grey, dim, noisy, and with a third of the resolution."""
    small = cv2.resize(image, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    grey = 0.5 * cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    grey = (grey + np.random.default_rng(seed).normal(10, 3, grey.shape)).clip(0, 255)
    return cv2.cvtColor(cv2.resize(grey.astype(np.uint8), image.shape[1::-1]), cv2.COLOR_GRAY2RGB)


def record(
    video: Path,
    labels: pd.DataFrame,
    run: Path,
    features: str,
    is_poor: bool,
    settings: Settings | None = None,
) -> Replay:
    """With `is_poor` only the features see the spoiled picture, so the tracks stay the same."""
    analyse(video, run)
    settings = (settings or Settings()).replace(
        detector={"detections": run}, orientation={"features": features}
    )
    models = load_models(settings, video.stem)
    size = next(read_video(video)).size
    pipeline, placed, sightings = Pipeline(settings, models, size), [], []
    camera = pipeline.camera
    orient, solve = camera.orient, camera.solver.push
    camera.orient = lambda frame: placed.append(frame) or orient(frame)
    camera.solver.push = lambda sighting: sightings.append(sighting) or solve(sighting)
    results = []
    for frame in read_video(video):
        stamp = Stamp(frame.index, frame.time_s)
        show = (lambda f=frame: spoil(f.to_rgb(), f.index)) if is_poor else frame.to_rgb
        taken = camera.keyframes.take(stamp, show)
        results += pipeline.push(stamp, taken and (taken[0], frame.to_rgb()))
    results += pipeline.flush()

    matched = []
    for frame, real in labels.groupby("frame"):
        boxes = np.column_stack([results[frame].people[name] for name in BOX_COLUMNS])
        labelled, rows = match_boxes(real[list(BOX_COLUMNS)].to_numpy(), boxes, LOOSE_IOU)
        matched.append(real.iloc[labelled].assign(row=rows))
    return Replay(models, size, placed, sightings, pd.concat(matched))


def solve(replay: Replay, settings: Settings, pipeline: Pipeline | None = None) -> pd.DataFrame:
    """The truth, with each row's errors and confidence."""
    pipeline = pipeline or Pipeline(settings, replay.models, replay.size)
    frames = pipeline.solve(replay.placed) + pipeline.flush()
    truth, columns = replay.truth, ("body_view_deg", "head_view_deg", "body_confidence")
    body, head, confidence = np.array(
        [
            [frames[f].people[column][r] for column in columns]
            for f, r in zip(truth.frame, truth.row, strict=True)
        ]
    ).T
    return truth.assign(
        body_error=directions.compute_error(body, truth.body_deg),
        head_error=directions.compute_error(head, truth.head_deg),
        copy_error=directions.compute_error(body, truth.head_deg),
        confidence=confidence,
    )


def score_crops(replay: Replay) -> float:
    """The labelled regressor on each keyframe's crop alone."""
    regressor, errors = fit_regressor(replay.models.extractor.body_sums), []
    for true in replay.truth.itertuples():
        seen, features = replay.sightings[true.frame].seen, replay.sightings[true.frame].features
        if seen[true.row]:
            found = directions.decode(regressor @ features.body[seen[: true.row].sum()])
            errors.append(directions.compute_error(found, true.body_deg))
    return float(np.mean(errors))


def measure(data: Path, runs: Path) -> Iterator[tuple[str, pd.DataFrame, int]]:
    steps = ["no adaptation", *(f"+ {term}" for term in TERMS)]
    videos, full = list(list_videos(data, runs)), {}
    for features, is_poor in ("network", False), ("network", True), ("hog", False):
        errors = {}
        for name, video, labels in videos:
            replay = record(video, labels, runs / name, features, is_poor)
            errors[name] = {"single crops": score_crops(replay)}
            for count, step in enumerate(steps):
                unused = dict.fromkeys(TERMS[count:], 0)
                rows = solve(replay, Settings().replace(orientation=unused))
                errors[name][step] = rows.body_error.mean()
            full.setdefault(name, rows)
        title, table = (
            f"Mean body error: {features}{', poor picture' * is_poor}",
            pd.DataFrame(errors),
        )
        yield title, table.assign(mean=table.mean(axis=1)).T, 1
    rows = pd.concat(full, names=["scene"])
    heads = rows.groupby("scene")[["head_error", "copy_error"]].mean().dropna()
    yield "Head error, and that of copying the body's angle", heads, 1
    rows["cosine"] = np.cos(np.radians(rows.body_error))
    bands = rows.groupby(pd.cut(rows.confidence, [0, 0.5, 0.8, 0.9, 1]), observed=True)
    table = bands[["confidence", "cosine", "body_error"]].mean()
    yield "Body confidence against the error", table.assign(share=bands.size() / len(rows)), 2
