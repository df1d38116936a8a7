"""Live cameras, with the real detector, against MediaMTX on 127.0.0.1 (docs/live.md).

python -m benchmarks.live load DATA --cameras 4 8 --seconds 60   delay, skipped frames, memory
python -m benchmarks.live match DATA     campus4 in real time against the same file
python -m benchmarks.live outages DATA   stopping, freezing and restarting the server
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil

from analytics.media.video import read_video
from analytics.queries import Study, compute_episodes
from analytics.store.run import Run
from analytics.store.status import STATUS_FILE, Status, read_status
from benchmarks.servers import PASSWORD, USER, MediaMtx, Publisher, film, has_password, wait_for

CLIPS = ["epfl_campus4_c0", "epfl_terrace1_c0", "epfl_terrace1_c1"]
FPS = 25
LEAD_IN_S = 15  # of campus4's end, shown while the run starts


class LiveRun:
    """`fformation run` on some paths of a server, with each event's time of arrival."""

    def __init__(
        self,
        server: MediaMtx,
        paths: list[str],
        out: Path,
        *options: object,
        program: Path | None = None,
    ) -> None:
        self.run, self._log = Run(out), out.with_suffix(".log")
        command = [program] if program else [sys.executable, "-m", "analytics"]
        command += ["run", "--out", out, *options, *(server.url(path, USER) for path in paths)]
        environment = os.environ | {"FFORMATION_CAMERA_PASSWORD": PASSWORD}
        if program:  # or it would import this version
            environment.pop("PYTHONPATH", None)
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
            )
        self.events: list[tuple[float, dict]] = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def list_statuses(self) -> list[Status]:
        folders = (path.parent for path in sorted(self.run.path.rglob(STATUS_FILE)))
        return [status for folder in folders if (status := read_status(folder))]

    def list_processes(self) -> list[psutil.Process]:
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()
        self._reader.join()
        files = [self._log, *(path for path in self.run.path.rglob("*") if path.is_file())]
        leaks = [path for path in files if has_password(path.read_bytes().decode("latin-1"))]
        print(f"Exit status {self.process.returncode}; the password is in {len(leaks)} files.")

    def _read(self) -> None:
        for line in self.process.stdout or []:
            self.events.append((time.time(), json.loads(line)))


def prepare(data: Path, clip: str, folder: Path, lead_in_s: int = 0) -> Path:
    path = folder / f"{clip}-{lead_in_s}.mp4"
    if not path.exists():
        images = [frame.to_rgb() for frame in read_video(data / "video" / clip / "video.mp4")]
        film(path, images[len(images) - lead_in_s * FPS :] + images, FPS)
    return path


def measure_load(arguments: argparse.Namespace, server: MediaMtx, work: Path) -> None:
    for cameras in arguments.cameras:
        print(f"\n{cameras} cameras")
        _measure_cameras(cameras, arguments, server, work / f"run-{cameras}")


def _measure_cameras(
    cameras: int, arguments: argparse.Namespace, server: MediaMtx, out: Path
) -> None:
    paths = [f"camera{number}" for number in range(cameras)]
    videos = [prepare(arguments.data, CLIPS[i % 3], arguments.cache) for i in range(len(paths))]
    samples = []
    with ExitStack() as stack:
        for path, video in zip(paths, videos, strict=True):
            stack.enter_context(Publisher(server, path, video))
        live = LiveRun(server, paths, out, *arguments.options, program=arguments.earlier)
        stack.callback(live.stop)
        wait_for(lambda: sum(bool(s.delay_s) for s in live.list_statuses()) == len(paths), 180)
        processes, began = live.list_processes(), time.monotonic()
        busy_s = -sum(sum(process.cpu_times()[:2]) for process in processes)
        while time.monotonic() - began < arguments.seconds:
            time.sleep(2)
            statuses = live.list_statuses()
            samples.append(
                [
                    max(status.delay_s or 0 for status in statuses),
                    sum(map(measure_megabytes, processes)),
                    sum(status.skipped for status in statuses),
                    sum(status.frames for status in statuses),
                ]
            )
        busy_s += sum(sum(process.cpu_times()[:2]) for process in processes)
        cores = busy_s / (time.monotonic() - began)
        sizes = sorted(round(measure_megabytes(process)) for process in processes)
    print("sixth  delay_s: median  worst   MB in all: median  peak   so far: skipped  analysed")
    for number, part in enumerate(np.array_split(np.array(samples), 6), 1):
        delay_s, megabytes, skipped, frames = part.T
        print(
            f"{number:5}  {np.median(delay_s):15.2f}  {delay_s.max():5.2f}  "
            f"{np.median(megabytes):18.0f}  {megabytes.max():4.0f}  {skipped[-1]:16.0f}  "
            f"{frames[-1]:8.0f}"
        )
    print(f"{cores:.2f} cores, load average {os.getloadavg()[0]:.1f}. MB of each process: {sizes}")


def measure_megabytes(process: psutil.Process) -> float:
    """On Linux, what processes share is divided among them. Elsewhere it is left out."""
    memory = process.memory_full_info()
    return getattr(memory, "pss", memory.uss) / 1e6


def measure_match(arguments: argparse.Namespace, server: MediaMtx, work: Path) -> None:
    clip = arguments.data / "video" / CLIPS[0] / "video.mp4"
    with Publisher(
        server, "camera", prepare(arguments.data, CLIPS[0], arguments.cache, LEAD_IN_S)
    ) as camera:
        live = LiveRun(server, ["camera"], work / "run", *arguments.options)
        zero = camera.began + LEAD_IN_S
        time.sleep(zero + 80 - time.time())
        [status] = live.list_statuses()
        live.stop()
    from_file = arguments.file_run or work / "file"
    if not arguments.file_run:
        subprocess.run(
            [sys.executable, "-m", "analytics", "run", clip, "--out", from_file], check=True
        )
    for episode in compute_episodes(Study(from_file)).to_pylist():
        print("File: {start_s:.1f} to {end_s:.1f} s, up to {max_size} people".format(**episode))
    for episode in compute_episodes(Study(live.run.path)).to_pylist():
        start_s, end_s = (episode[key].timestamp() - zero for key in ("start_time", "end_time"))
        print(f"Live: {start_s:.1f} to {end_s:.1f} s, up to {episode['max_size']} people")
    for arrived, event in live.events:
        settled = datetime.fromisoformat(event["timestamp"]).timestamp()
        what = f"{event['event']} {event.get('kind', '')} {event.get('members', '')}"
        print(f"{settled - zero:6.1f} s  {what}: arrived {arrived - settled:.2f} s later")
    print(f"{status.skipped} frames skipped, load average {os.getloadavg()[0]:.1f}.")


def measure_outages(arguments: argparse.Namespace, server: MediaMtx, work: Path) -> None:
    def count_ups() -> int:
        return sum(event["event"] == "camera_up" for _, event in live.events)

    with Publisher(server, "camera", prepare(arguments.data, CLIPS[0], arguments.cache)):
        live = LiveRun(server, ["camera"], work / "run", *arguments.options)
        wait_for(count_ups)
        for away_s in 1, 8, 30:
            for how, go, come in (
                ("stopped", server.stop, server.start),
                ("frozen", server.freeze, server.thaw),
            ):
                time.sleep(4)
                go()
                time.sleep(away_s)
                come()
                back, [before] = time.monotonic(), live.list_statuses()
                wait_for(
                    lambda before=before: live.list_statuses()[0].frames > before.frames + FPS // 5
                )
                print(
                    f"{how} for {away_s} s: analysing again after {time.monotonic() - back:.1f} s"
                )
        live.stop()
    print(f"{sum(live.run.read('frames')['after_gap'].to_pylist())} gaps in the frames table.")


def main() -> None:
    measures = {"load": measure_load, "match": measure_match, "outages": measure_outages}
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other options go to `fformation run`.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("data", type=Path, help="The research data (docs/data.md).")
    parser.add_argument("--cameras", type=int, nargs="+", default=[1])
    parser.add_argument("--earlier", type=Path, help="Another version's command, for `load`.")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--file-run", type=Path, help="A finished run of campus4, for `match`.")
    parser.add_argument("--keep", type=Path, help="A folder to keep the clips and runs in.")
    arguments, arguments.options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.cache = arguments.keep or Path(scratch)
        arguments.cache.mkdir(parents=True, exist_ok=True)
        work = Path(tempfile.mkdtemp(dir=arguments.cache, prefix=f"{arguments.measure}-"))
        with MediaMtx(work) as server:
            measures[arguments.measure](arguments, server, work)


if __name__ == "__main__":
    main()
