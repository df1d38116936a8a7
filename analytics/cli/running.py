"""What `fformation run` does around the analysis: signals, progress, events and the summary."""

import logging
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from analytics.cli.progress import RunProgress, format_duration
from analytics.errors import SettingsError
from analytics.running.boxes import run_box_files
from analytics.running.supervisor import run_jobs
from analytics.running.work import Work
from analytics.settings import Settings
from analytics.store.arrow import put_off_pandas
from analytics.store.info import SWUNG, SourceInfo
from analytics.store.run import Run
from analytics.store.status import Status

log = logging.getLogger(__name__)

MOST_NOTES = 12  # so that a source's summary fits one screen


class _Stop(threading.Event):
    signal_number = 0


class _RecentLog(logging.Handler):
    """What is still on the screen, which the summary need not say again."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: deque[str] = deque(maxlen=MOST_NOTES)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())


def carry_out(work: Work, parallel: int | None, cluster: str | None) -> int:
    """Gives the exit status."""
    put_off_pandas()
    out, plan, jobs, began = work.out, work.plan, work.jobs, time.monotonic()
    for failure in plan.failures:
        log.warning("Left out: %s", failure)
    if plan.skipped:
        log.info("Skipping %d other files; --dry-run lists them.", len(plan.skipped))
    lengths = {
        job.source.name: min(job.source.duration_s, job.duration_s or float("inf"))
        for job in jobs
        if job.source.clips
    }
    with (
        _stop_on_signals() as stop,
        _watch_log() as said,
        RunProgress(lengths) as progress,
        work.reporting(stop, progress.update) as report,
    ):
        if cluster is None:
            ends = run_jobs(jobs, stop, report, parallel)
        else:
            try:
                from analytics.running.cluster import run_on_cluster
            except ModuleNotFoundError:
                raise SettingsError(
                    "--cluster needs the extra: install 'fformation[cluster]'."
                ) from None
            ends = run_on_cluster(jobs, cluster, stop, report)
    failed = [end for end in ends if end.state == "failed"]
    if len(jobs) == len(failed) == 1 and not plan.failures:
        raise SettingsError(failed[0].problem)
    stored = {info.name: info for info in Run(jobs[0].out).sources()}
    lines = [
        line
        for end in ends
        if end.source in stored
        for line in _sum_up(end, stored[end.source], said)
    ]
    lines.append(f"Took {format_duration(time.monotonic() - began)}. The tables are in {out}.")
    is_cut_short = any(end.state == "stopped" and end.source in lengths for end in ends)
    if is_cut_short and stop.is_set():
        lines.append("Run the same command again to resume.")
    lines += [f"Failed: {problem}" for problem in plan.failures]
    lines += [f"Failed: {end.source}: {end.problem}" for end in failed]
    print("\n".join(lines), file=sys.stderr)
    if failed or plan.failures:
        return 1
    # A camera has no end but being stopped.
    return 128 + stop.signal_number if is_cut_short and stop.is_set() else 0


def carry_out_boxes(
    files: Sequence[str],
    out: Path,
    settings: Settings,
    size: tuple[int, int] | None,
    duration_s: float | None,
) -> int:
    """As `carry_out`, for files of boxes."""
    with _stop_on_signals() as stop, _watch_log() as said:
        for end in run_box_files(files, out, settings, size, duration_s, stop):
            [info] = (info for info in Run(out).sources() if info.name == end.source)
            print("\n".join(_sum_up(end, info, said)), file=sys.stderr)
            if stop.is_set():
                print("Run the same command again to resume.", file=sys.stderr)
                return 128 + stop.signal_number
    print(f"The tables are in {out}.", file=sys.stderr)
    return 0


def _sum_up(end: Status, info: SourceInfo, said: Sequence[str]) -> list[str]:
    head = f"{end.source}: {end.state}"
    if end.time_s is not None:
        head += f" at {format_duration(end.time_s)}, after {end.frames:,} frames"
    if info.is_live and end.frames:
        head += f" ({end.skipped:,} skipped, {end.reconnects} reconnects)"
    if end.state == "failed" or not info.settings:
        return [f"{head}."]
    notes = [info.calibrations[-1]["summary"]] if info.calibrations else []
    if info.calibration_problem:
        notes.append(info.calibration_problem)
    elif not notes:
        notes.append(
            "There are no metres, and so no groups: the camera calibrates itself from people, and "
            "too few were seen. --ground-points gives metres without them."
        )
    notes = [note for note in notes if not any(line.endswith(note) for line in said)]
    notes += [SWUNG] * info.has_swung + info.notes[:MOST_NOTES]
    if len(info.notes) > MOST_NOTES:
        notes.append(f"{len(info.notes) - MOST_NOTES} more notes are in its source.json.")
    return [f"{head}.", *(f"  {note}" for note in notes)]


@contextmanager
def _watch_log() -> Iterator[Sequence[str]]:
    logging.getLogger().addHandler(recent := _RecentLog())
    try:
        yield recent.lines
    finally:
        logging.getLogger().removeHandler(recent)


@contextmanager
def _stop_on_signals() -> Iterator[_Stop]:
    """The first Ctrl-C or SIGTERM asks for a stop between two frames. A second Ctrl-C insists."""
    stop = _Stop()

    def handle(number: int, _: object) -> None:
        if stop.signal_number and number == signal.SIGINT:
            raise KeyboardInterrupt
        stop.signal_number = number
        # From another thread, as this one may be holding the event's lock.
        threading.Thread(target=stop.set).start()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
