"""What each term of the solver is worth, on real video and on rendered scenes.

    python -m benchmarks.ablation DATA WORK

Each video is detected once, into WORK. Every variant then solves the same tracks and features.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from analytics.models import load_models
from analytics.pipeline import Pipeline
from analytics.running import run_video
from analytics.scenes.filming import film_scene
from analytics.scenes.mingle import mingle
from analytics.scenes.pinhole import Pinhole
from analytics.settings import Settings
from analytics.store.rows import Stamp
from analytics.store.schema import BOX_COLUMNS
from analytics.video import read_video
from fformation import directions
from fformation.features import FeatureExtractor
from fformation.solver.coupled import CoupledSolver, Solved
from fformation.solver.sightings import Sighting
from trackers.boxes import compute_iou

TERMS = ("manifold", "coupling", "walking", "formation")
FPS = 6
RENDERED = {
    "level": (9101, 12, {}),
    "steep": (9102, 50, {}),
    "turned heads": (9103, 25, {"head_turn_deg": (45, 70)}),
    "seated": (9104, 30, {"seated_share": 0.5}),
}


@dataclass(frozen=True)
class Replay:
    """What the solver was given, and the truth of every row that shows a labelled person."""

    extractor: FeatureExtractor
    sightings: list[Sighting]
    truth: pd.DataFrame  # frame, row, body_deg, head_deg; angles are relative to the camera


def list_videos(data: Path, work: Path) -> Iterator[tuple[str, Path, pd.DataFrame]]:
    clip = data / "video" / "epfl_campus4_c0"
    yield "campus4", clip / "video.mp4", pd.read_csv(clip / "labels.csv")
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


def record(video: Path, labels: pd.DataFrame, run: Path, features: str) -> Replay:
    if not run.exists():
        run_video(video, run)
    settings = Settings().replace(detector={"detections": run}, orientation={"features": features})
    models = load_models(settings, video.stem)
    pipeline = Pipeline(settings, models, next(read_video(video)).size)
    sightings, solve = [], pipeline.solver.push
    pipeline.solver.push = lambda sighting: sightings.append(sighting) or solve(sighting)
    results = []
    for frame in read_video(video):
        results += pipeline.push(Stamp(frame.index, frame.time_s), frame.to_rgb)
    results += pipeline.flush()

    matched = []
    for frame, real in labels.groupby("frame"):
        boxes = np.column_stack([results[frame].people[name] for name in BOX_COLUMNS])
        overlap = compute_iou(real[list(BOX_COLUMNS)].to_numpy(), boxes)
        labelled, rows = linear_sum_assignment(overlap, maximize=True)
        matched.append(real.iloc[labelled].assign(row=rows)[overlap[labelled, rows] >= 0.3])
    return Replay(models.extractor, sightings, pd.concat(matched))


def solve(replay: Replay, settings: Settings) -> pd.DataFrame:
    """The truth, with each row's errors and confidence."""
    solver = CoupledSolver(settings.orientation, settings.grouping, replay.extractor)
    frames: list[Solved] = [done for sighting in replay.sightings for done in solver.push(sighting)]
    frames += solver.flush()
    truth = replay.truth
    body, head, confidence = np.array(
        [
            (
                frames[f].body_view_deg[r],
                frames[f].head_view_deg[r],
                frames[f].people.body_confidence[r],
            )
            for f, r in zip(truth.frame, truth.row, strict=True)
        ]
    ).T
    return truth.assign(
        body_error=directions.compute_error(body, truth.body_deg),
        head_error=directions.compute_error(head, truth.head_deg),
        copy_error=directions.compute_error(body, truth.head_deg),
        confidence=confidence,
    )


def main(data: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    steps = ["no adaptation", *(f"+ {term}" for term in TERMS)]
    errors, full = {}, {}
    for name, video, labels in list_videos(data, work):
        for features in "network", "hog":
            replay = record(video, labels, work / name, features)
            for count, step in enumerate(steps):
                unused = dict.fromkeys(TERMS[count:], 0)
                rows = solve(replay, Settings().replace(orientation=unused))
                errors.setdefault((features, name), {})[step] = rows.body_error.mean()
            if features == "network":
                full[name] = rows
    print("Mean body error, degrees")
    print(pd.DataFrame(errors).T.sort_index(level=0, sort_remaining=False).round(1).to_string())
    rows = pd.concat(full, names=["scene"])
    print("\nThe full solver: head error, and that of copying the body's angle")
    print(rows.groupby("scene")[["head_error", "copy_error"]].mean().dropna().round(1))
    print("\nBody confidence against the mean cosine of the error")
    rows["cosine"] = np.cos(np.radians(rows.body_error))
    bands = rows.groupby(pd.cut(rows.confidence, [0, 0.5, 0.8, 0.9, 1]), observed=True)
    print(bands[["confidence", "cosine", "body_error"]].mean().assign(rows=bands.size()).round(2))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
