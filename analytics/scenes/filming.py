"""Saves a scene as a video file."""

from collections.abc import Callable
from pathlib import Path

from analytics.media.video import VideoWriter
from analytics.scenes.scene import Scene


def film_scene(
    scene: Scene,
    path: Path,
    fps: float,
    on_progress: Callable[[float, float], None] = lambda done, total: None,
) -> None:
    with VideoWriter(path, scene.camera.size, fps, crf=20) as writer:
        for time_s in scene.times(fps):
            writer.write(scene.shoot(time_s).picture, time_s)
            on_progress(time_s, scene.duration_s)
