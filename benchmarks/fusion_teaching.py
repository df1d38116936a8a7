"""What a camera with a poor picture gains from another's angles, on frames it was not taught on."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from analytics.importers.ground_points import read_ground_points
from analytics.pipeline.camera import describe_locator
from analytics.pipeline.single import Pipeline
from analytics.running.fuse import fuse_runs
from analytics.running.teacher import Teacher
from analytics.settings import Settings
from analytics.store.info import SourceInfo
from analytics.store.rows import to_tables
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from benchmarks.ablation import TERMS, Replay, record, solve

# The frames are dealt into two halves in blocks this long. Each half is scored after teaching on
# the other, less a margin.
BLOCK_S, MARGIN_S = 10.0, 1.0
FPS = 25


@dataclass(frozen=True)
class Pupil:
    name: str
    settings: Settings
    replay: Replay

    def write(self, out: Path) -> Path:
        """Its run, with no teaching."""
        pipeline = Pipeline(self.settings, self.replay.models, self.replay.size)
        frames = pipeline.solve(self.replay.placed) + pipeline.flush()
        shutil.rmtree(out, ignore_errors=True)
        with SourceWriter(Run.create(out), self.info) as writer:
            writer.commit(to_tables(self.name, frames))
            writer.update_info(
                **describe_locator(pipeline.camera.locator),
                doubt=pipeline.camera.solver.measure_doubt(),
                finished=True,
            )
        return out

    @property
    def info(self) -> SourceInfo:
        trusted_score = self.replay.models.detector.trusted_score
        return SourceInfo(
            name=self.name, picture_size=self.replay.size, trusted_score=trusted_score
        )

    def score_taught(self, fused: Path, settings: Settings) -> float:
        errors = []
        for half in 0, 1:
            pipeline = Pipeline(settings, self.replay.models, self.replay.size)
            teacher = Teacher(fused, self.info, pipeline.camera.solver)
            for frame in self.replay.placed:
                time_s = frame.stamp.time_s
                is_clear = all(_deal(time_s + step) != half for step in (-MARGIN_S, MARGIN_S))
                if frame.keyframe and is_clear:
                    teacher.push(time_s, frame.keyframe)
            rows = solve(self.replay, settings, pipeline)
            errors += [*rows.body_error[_deal(rows.frame / FPS) == half]]
        return float(np.nanmean(errors))


def _deal(time_s):
    return time_s // BLOCK_S % 2


def enrol(clip: Path, runs: Path, is_poor: bool) -> Pupil:
    settings = Settings().replace(
        camera={"ground_points": read_ground_points(clip / "ground_points.csv")}
    )
    labels = pd.read_csv(clip / "labels.csv").assign(head_deg=np.nan)
    replay = record(clip / "video.mp4", labels, runs / clip.name, "network", is_poor, settings)
    return Pupil(clip.name, settings, replay)


def measure_teaching(data: Path, runs: Path) -> Iterator[tuple[str, pd.DataFrame, int]]:
    clips = [data / "video" / f"epfl_campus4_{name}" for name in ("c0", "c2")]
    poor, good = ([enrol(clip, runs, is_poor) for clip in clips] for is_poor in (True, False))
    errors, fused = {}, runs / "teacher"
    for own, pupil in enumerate(poor):
        unadapted = Settings().replace(orientation=dict.fromkeys(TERMS, 0))
        errors[pupil.name] = {
            "No adaptation": solve(pupil.replay, unadapted).body_error.mean(),
            "Adapted alone": solve(pupil.replay, Settings()).body_error.mean(),
        }
        for way, others in ("Taught by a good picture", good), ("By a poor one", poor):
            paths = pupil.write(runs / "pupil"), others[1 - own].write(runs / "other")
            shutil.rmtree(fused, ignore_errors=True)
            fuse_runs(paths, fused, Settings())
            errors[pupil.name][way] = pupil.score_taught(fused, Settings())
    yield "Mean body error on a poor picture, degrees", pd.DataFrame(errors).T, 1
