"""Analysing one recording into a run."""

from collections.abc import Callable
from contextlib import closing
from itertools import chain
from pathlib import Path

from analytics.models import load_models
from analytics.pipeline import Pipeline
from analytics.recorder import Recorder
from analytics.settings import Settings
from analytics.store.info import SourceInfo
from analytics.store.rows import Stamp
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from analytics.video import read_video
from trackers.detectors.base import Detector


def run_video(
    video: Path,
    out: Path,
    settings: Settings | None = None,
    *,
    duration_s: float | None = None,
    detector: Detector | None = None,
    model_dir: Path | None = None,
    threads: int = 0,
    on_frame: Callable[[float], None] = lambda time_s: None,
) -> Run:
    settings = settings or Settings()
    Run.check_usable(out)
    with closing(read_video(video)) as frames:
        first = next(frames)
        models = load_models(settings, video.stem, model_dir, threads, detector)
        pipeline = Pipeline(settings, models, first.size)
        run = Run.create(out)
        info = SourceInfo(
            name=video.stem,
            files=[str(video.resolve())],
            picture_size=first.size,
            settings=settings.model_dump(mode="json"),
            models=models.checksums,
            trusted_score=pipeline.trusted_score,
            zones=settings.camera.zones,
        )
        with SourceWriter(run, info, settings.output.seal_every_s) as writer:
            if writer.read_state():
                raise ValueError(f"{out} already holds {video.stem}.")
            recorder = Recorder(pipeline, writer, settings.output.rows_per_s)
            for frame in chain([first], frames):
                if duration_s is not None and frame.time_s >= duration_s:
                    break
                stamp = Stamp(frame.index, frame.time_s, None, info.files[0], frame.index)
                recorder.push(stamp, frame.to_rgb)
                on_frame(frame.time_s)
            recorder.finish()
            writer.update_info(finished=True)
    return run
