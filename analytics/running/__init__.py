"""Analysing sources into a run: in this process, in several, or on a cluster."""

from collections.abc import Callable
from pathlib import Path
from threading import Event

from analytics.cores import count_cores
from analytics.errors import InputError
from analytics.running.jobs import Job
from analytics.running.planning import plan_run
from analytics.running.recording import analyse_recording
from analytics.settings import Settings
from analytics.store.run import Run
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
    stop: Event | None = None,
) -> Run:
    """Analyses a file, or a folder of one camera's files, carrying on where `out` left off.

    `on_frame` gets each frame's time. `threads` 0 is one for each core.
    """
    settings = (settings or Settings()).replace(recording={"join": "all"})
    plan = plan_run([str(video)], settings, out)
    if plan.failures:
        raise InputError(plan.failures[0])
    for source in plan.sources:  # one, unless the run already holds these files as several
        job = Job(source, out, duration_s, model_dir, threads or count_cores(), detector)
        analyse_recording(job, stop or Event(), lambda status: None, on_frame)
    return Run(out)
