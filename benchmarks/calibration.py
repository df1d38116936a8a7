"""How well the camera calibrates itself: `python -m benchmarks.calibration DATA [--cache FOLDER]`.

The real detector and tracker run with default settings. The figure is the median error of the
distance between people under 3 m apart: on real clips against the same tracks placed by the clip's
ground points, and on rendered ones against the exact truth.
"""

import argparse
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist

from analytics.ground_points import read_ground_points
from analytics.mot import read_detections
from analytics.scenes.mingle import mingle
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.scene import Scene
from analytics.video import read_video
from trackers.boxes import Detections, compute_iou
from trackers.camera import CameraSettings, FloorLocator, Located
from trackers.detectors.detr import load_detr
from trackers.tracking import Tracker, TrackingSettings

CLIPS = ["pets09_s2l1", "epfl_campus4_c0", "epfl_terrace1_c0", "epfl_terrace1_c1"]
# Field of view and tilt.
VIEWS = [(40, 20), (70, 20), (100, 20), (40, 40), (100, 45), (70, 60), (70, 3)]
KEYFRAMES_PER_S = 3
TRUSTED_SCORE = 0.97
NEAR_M = 3.0

Keyframe = tuple[float, np.ndarray]
get_detector = cache(load_detr)


def read_keyframes(video: Path) -> Iterator[tuple[int, Keyframe]]:
    last_slot = None
    for frame in read_video(video):
        slot = int(frame.time_s * KEYFRAMES_PER_S + 1e-6)
        if slot != last_slot:
            yield frame.index, (frame.time_s, frame.to_rgb())
        last_slot = slot


def stage_scene(field_of_view_deg: int, tilt_deg: int) -> Scene:
    camera = Pinhole.overlooking(tilt_deg, field_of_view_deg, span_m=9)
    return mingle(field_of_view_deg + tilt_deg, camera, people=6, duration_s=42)


def film(scene: Scene) -> Iterator[tuple[int, Keyframe]]:
    for index, time_s in enumerate(scene.times(KEYFRAMES_PER_S)):
        yield index, (time_s, scene.shoot(time_s).picture)


def detect(
    keyframes: Iterable[tuple[int, Keyframe]], saved: Path | None
) -> Iterator[tuple[Keyframe, Detections]]:
    """Runs the detector, unless its boxes were saved by an earlier call."""
    if saved and saved.exists():
        known = read_detections(saved)
        yield from ((keyframe, known.get(i, Detections.empty())) for i, keyframe in keyframes)
        return
    rows = []
    for index, keyframe in keyframes:
        found = get_detector().detect(keyframe[1])
        rows += [[index + 1, -1, *row] for row in np.column_stack([found.boxes, found.confidence])]
        yield keyframe, found
    if saved:
        np.savetxt(saved, rows, fmt="%.7g", delimiter=",")


def locate(
    detected: Iterable[tuple[Keyframe, Detections]],
) -> tuple[FloorLocator, list[Located]]:
    tracker, locator, located = Tracker(TrackingSettings(), TRUSTED_SCORE), None, []
    for (time_s, image), found in detected:
        locator = locator or FloorLocator(CameraSettings(), image.shape[1::-1], hold=True)
        locator.look(time_s, image, found.boxes[found.confidence > TRUSTED_SCORE])
        for tracks in tracker.push(time_s, found, image, locator.camera):
            located += locator.push(tracks)
    assert locator
    for tracks in tracker.flush():
        located += locator.push(tracks)
    return locator, located + locator.flush()


def measure_error(frames: Iterable[tuple[np.ndarray, np.ndarray]]) -> float:
    """Takes each frame's (true, found) positions. A missing position counts as wholly wrong."""
    true, found = np.hstack([[pdist(a), pdist(b)] for a, b in frames])
    return float(np.median(np.nan_to_num(np.abs(found / true - 1)[true < NEAR_M], nan=1.0)))


def score_clip(located: list[Located], clip: Path, picture_size: tuple[int, int]) -> float:
    settings = CameraSettings(ground_points=read_ground_points(clip / "ground_points.csv"))
    reference = FloorLocator(settings, picture_size, hold=False)
    return measure_error((reference.push(at.tracks)[0].positions, at.positions) for at in located)


def score_scene(located: list[Located], scene: Scene) -> float:
    frames = []
    for at in located:
        truth = scene.truth(at.tracks.time_s)
        if len(at.tracks):
            overlap = compute_iou(truth.boxes, at.tracks.boxes)
            is_found = overlap.max(1) > 0.5
            frames.append((truth.positions[is_found], at.positions[overlap.argmax(1)[is_found]]))
    return measure_error(frames)


def report(name: str, error: float, locator: FloorLocator) -> None:
    last = locator.calibrations[-1]
    camera = last.camera
    print(
        f"| {name} | {error:.1%} | {last.distance_error:.0%} | {camera.lens.field_of_view_deg:.0f}°"
        f" | {camera.tilt_deg:.0f}° | {camera.height_m:.1f} m | {len(locator.calibrations)} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data folder (docs/data.md)")
    parser.add_argument("--cache", type=Path, help="a folder that keeps detections between calls")
    arguments = parser.parse_args()
    if arguments.cache:
        arguments.cache.mkdir(parents=True, exist_ok=True)

    def find_saved(name: str) -> Path | None:
        return arguments.cache and arguments.cache / f"{name}.txt"

    print("| View | Error | Its own estimate | Field of view | Tilt | Height | Calibrations |")
    print("|---" * 7 + "|")
    for name in CLIPS:
        clip = arguments.data / "video" / name
        locator, located = locate(detect(read_keyframes(clip / "video.mp4"), find_saved(name)))
        report(
            name, score_clip(located, clip, locator.calibrations[0].camera.picture_size), locator
        )
    for field_of_view, tilt in VIEWS:
        scene = stage_scene(field_of_view, tilt)
        locator, located = locate(detect(film(scene), find_saved(f"scene_{field_of_view}_{tilt}")))
        name = f"rendered: {field_of_view}° wide, tilted {tilt}°, {scene.camera.height_m:.1f} m up"
        report(name, score_scene(located, scene), locator)


if __name__ == "__main__":
    main()
