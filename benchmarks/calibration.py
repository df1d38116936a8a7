"""How well the camera calibrates itself. benchmarks.tracking prints these rows.

The figure is the median error of the distance between people under 3 m apart: on real clips against
the same tracks placed by the clip's ground points, and on rendered ones against the exact truth.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist

from analytics.fitting.evaluate import score_groups
from analytics.importers.ground_points import read_ground_points
from analytics.scenes.filming import film_scene
from analytics.scenes.mingle import mingle
from analytics.scenes.pinhole import Pinhole
from analytics.store.run import Run
from benchmarks.clip_runs import Moment, analyse, match_boxes, read_moments, relabel_groups
from trackers.camera import CameraSettings, FloorLocator, Located

CLIPS = ["pets09_s2l1", "epfl_campus4_c0", "epfl_terrace1_c0", "epfl_terrace1_c1"]
VIEWS = [(40, 20), (70, 20), (100, 20), (70, 60)]  # field of view and tilt
SCENE_FPS = 6
NEAR_M = 3.0


def measure_error(frames: Iterable[tuple[np.ndarray, np.ndarray]]) -> float:
    """Takes each frame's (true, found) positions. A missing position counts as wholly wrong."""
    true, found = np.hstack([[pdist(a), pdist(b)] for a, b in frames])
    return float(np.median(np.nan_to_num(np.abs(found / true - 1)[true < NEAR_M], nan=1.0)))


def score_clip(
    frames: Sequence[Moment | Located], clip: Path, picture_size: tuple[int, int]
) -> float:
    settings = CameraSettings(ground_points=read_ground_points(clip / "ground_points.csv"))
    reference = FloorLocator(settings, picture_size, hold=False)
    placed = [true for at in frames for true in reference.push(at.tracks)] + reference.flush()
    return measure_error((a.positions, b.positions) for a, b in zip(placed, frames, strict=True))


def measure_clips(data: Path, runs: Path) -> Iterator[tuple[str, str]]:
    for name in CLIPS:
        clip = data / "video" / name
        run = analyse(clip / "video.mp4", runs / name)
        error = score_clip(read_moments(run), clip, run.sources()[0].picture_size)
        yield f"`{name}`, self-calibrated", describe(error, run)


def measure_scenes(data: Path, runs: Path) -> Iterator[tuple[str, str]]:
    for field_of_view, tilt in VIEWS:
        camera = Pinhole.overlooking(tilt, field_of_view, span_m=9)
        scene = mingle(field_of_view + tilt, camera, people=6, duration_s=32)
        video = runs / f"rendered_{field_of_view}_{tilt}.mp4"
        if not video.exists():
            film_scene(scene, video, SCENE_FPS)
        run = analyse(video, video.with_suffix(""))
        positions, true_groups, groups = [], {}, {}
        for frame, moment in enumerate(read_moments(run)):
            truth, tracks = scene.truth(moment.tracks.time_s), moment.tracks
            rows, columns = match_boxes(truth.boxes, tracks.boxes, 0.4)
            positions.append((truth.positions[rows], moment.positions[columns]))
            true_ids = dict(zip(tracks.ids[columns], truth.ids[rows], strict=True))
            groups[frame] = relabel_groups(moment, true_ids)
            true_groups[frame] = [set(group) for group in truth.groups]
        f1 = score_groups(true_groups, groups, groups)["two_thirds_pooled"].f1
        yield (
            f"Rendered, {field_of_view}° wide, tilted {tilt}°, self-calibrated",
            f"{describe(measure_error(positions), run)}, group F1 {f1:.2f}",
        )


def describe(error: float, run: Run) -> str:
    own = run.sources()[0].calibrations[-1]["distance_error"]
    return f"distance error {error:.1%} (its own estimate {own:.0%})"
