"""How soon a new run can be queried: python -m benchmarks.first_rows DATA WORK.

Times are from the start of the command. Seconds on the clock need a quiet machine.
"""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from analytics.store.guard import MARKER
from analytics.store.run import Run
from analytics.store.status import read_status
from benchmarks.command import print_parts
from benchmarks.live import CLIPS, LiveRun, prepare
from benchmarks.servers import MediaMtx, Publisher, wait_for
from benchmarks.speed import list_videos, start_run
from benchmarks.tables import Row
from trackers.detectors.detr import load_detr

CAMERA = CLIPS[1]
FILLING_S = 8  # until people are in its view


def wait_for_people(name: str, process: subprocess.Popen, run: Run) -> Row:
    """Call it as soon as the process has been started."""
    began, parent, cpu_s = time.perf_counter(), psutil.Process(process.pid), {}

    def has_people() -> bool:
        time.sleep(0.05)  # so as to take little from the run
        with suppress(psutil.NoSuchProcess):
            for each in parent, *parent.children(recursive=True):
                cpu_s[each.pid] = sum(each.cpu_times()[:2])
        return (run.path / MARKER).exists() and len(run.read("people")) > 0

    wait_for(has_people, 300)
    waited_s, status = time.perf_counter() - began, read_status(run.source_folder(1))
    return {
        "Source": name,
        "First rows of `people`, s": f"{waited_s:.1f}",
        "CPU, s": f"{sum(cpu_s.values()):.1f}",
        "Video analysed at the last report, s": f"{(status and status.time_s) or 0:.0f}",
    }


def measure_recordings(data: Path, work: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    rows = []
    for name, video in list_videos(data, work).items():
        with start_run(["analytics"], video, work / "first") as process:
            rows.append(wait_for_people(name, process, Run(work / "first")))
            process.kill()
    yield "Recordings", pd.DataFrame(rows).set_index("Source")


def measure_camera(data: Path, work: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    rows, points = [], data / "video" / CAMERA / "ground_points.csv"
    for name, options in ("Live, with ground points", ["--ground-points", points]), ("Live", []):
        with (
            tempfile.TemporaryDirectory() as folder,
            MediaMtx(Path(folder)) as server,
            Publisher(server, "camera", prepare(data, CAMERA, work)),
        ):
            time.sleep(FILLING_S)
            live = LiveRun(server, ["camera"], Path(folder, "run"), *options)
            rows.append(wait_for_people(name, live.process, live.run))
            live.stop()
    yield "A camera", pd.DataFrame(rows).set_index("Source")


if __name__ == "__main__":
    load_detr()
    print_parts(__doc__, {"recordings": measure_recordings, "camera": measure_camera})
