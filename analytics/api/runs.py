"""Making a run, and opening one."""

import logging
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from analytics.api.options import Config, StrPath, read_config, with_ground_points
from analytics.cores import count_shared_threads
from analytics.errors import InputError, SettingsError
from analytics.pipeline.models import LoadedNetworks
from analytics.running.boxes import are_box_files, run_box_files
from analytics.running.camera import follow_camera
from analytics.running.jobs import Job
from analytics.running.recording import analyse_recording
from analytics.running.supervisor import register
from analytics.running.work import Work, plan_work
from analytics.study import Study
from trackers.detectors.base import Detector

log = logging.getLogger(__name__)


def run(
    source: StrPath | Sequence[StrPath] = (),
    out: StrPath | None = None,
    *,
    config: Config = None,
    ground_points: StrPath | None = None,
    duration_s: float | None = None,
    detector: Detector | None = None,
    model_dir: StrPath | None = None,
) -> Study:
    """Finds people, their orientations and their groups, and stores them as a run.

    It does what `fformation run` does, in this process. Called again, it carries on where it
    stopped, and skips what is finished.

    Args:
        source: A video, a folder of recordings, a camera's address, or several of them. With
            none, the `sources` of `config`.
        out: The run's folder: new, empty, or a run to add to.
        config: Settings (docs/settings.md), as a TOML file or as a dictionary of its tables.
        ground_points: A CSV of `u_px, v_px, x_m, y_m`. Without one the camera calibrates itself.
        duration_s: Stop after this many seconds of each source. Without it, a camera is followed
            until Ctrl-C.
        detector: Your own (docs/detectors.md), instead of DETR.
        model_dir: Where downloaded models are kept.

    Returns:
        The run, to ask questions of.

    Raises:
        ValueError: A subclass from `analytics.errors`, which says what to mend. If one of several
            files cannot be read, nothing is analysed.

    Example:
        >>> study = fformation.run("hall.mp4", out="RUN", config={"output": {"rows_per_s": 5}})
        >>> study.episodes().to_pandas()
    """
    if out is None:
        raise SettingsError('give the folder to write to, as in out="RUN".')
    if duration_s is not None and not duration_s > 0:
        raise SettingsError("duration_s must be a number of seconds above 0.")
    given = [source] if isinstance(source, str | os.PathLike) else source
    settings, names = read_config(config), [os.fspath(each) for each in given]
    change = with_ground_points(ground_points)
    if are_box_files(names):
        list(run_box_files(names, Path(out), change(settings), None, duration_s))
        return open(out)
    models = None if model_dir is None else Path(model_dir)
    work = plan_work(names, Path(out), settings, change, duration_s, models)
    if work.plan.failures:
        raise InputError(" ".join(work.plan.failures))
    _work_here(work, detector)
    return open(out)


def open(runs: StrPath | Sequence[StrPath], **filters: Any) -> Study:
    """Opens a run, or several, as they stand now. They may still be growing.

    Args:
        runs: A run's folder, or several.
        **filters: Those of the questions (docs/queries.md), such as `start=60`, `zone="bar"` or
            `names="names.csv"`.

    Returns:
        A `Study`, with each question, table, plot and export as a method.

    Example:
        >>> fformation.open("RUN", kind="formation").pairs().to_pandas()
    """
    paths = [runs] if isinstance(runs, str | os.PathLike) else runs
    return Study([Path(path) for path in paths], **filters)


def _work_here(work: Work, detector: Detector | None) -> None:
    """Without the supervisor, whose workers would import the caller's script again."""
    each = count_shared_threads(work.cameras + (work.cameras < len(work.jobs)))
    networks, stop = LoadedNetworks(each), threading.Event()
    jobs = [replace(job, threads=each, detector=detector, networks=networks) for job in work.jobs]
    cameras = [job for job in jobs if job.source.address]
    with ExitStack() as stack:
        report = stack.enter_context(work.reporting(stop))
        if len(jobs) > 1:
            register(jobs)
        threads = stack.enter_context(ThreadPoolExecutor(len(cameras) or 1))
        if cameras:
            stack.callback(stop.set)

        def follow(job: Job) -> None:
            try:
                follow_camera(job, stop, report)
            except Exception as error:
                if len(jobs) > 1:  # the others go on, and it is raised when they end
                    log.warning("%s failed: %s", job.source.name, error)
                raise

        followed = [threads.submit(follow, job) for job in cameras]
        for job in jobs:
            if not job.source.address:
                analyse_recording(job, stop, report)
        with suppress(KeyboardInterrupt):  # a camera has no end but being stopped
            wait(followed)
    for future in followed:
        future.result()
