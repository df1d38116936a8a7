"""One recording in eight stretches: python -m benchmarks.spreading VIDEO [--times 4]

It prints the share of the processor time that cannot be spread, and then the episodes and the time
taken in one stretch, in eight on this machine's cores, and in eight on a Dask cluster of them.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from unittest.mock import patch

from analytics.cores import count_cores
from analytics.media.video import VideoFile
from analytics.pipeline.models import LoadedNetworks
from analytics.queries import Study, compute_episodes
from analytics.running.jobs import Job
from analytics.running.recording import analyse_recording
from analytics.running.stretches import Findings, Piece, Viewer, look_ahead, plan_stretches
from analytics.settings import Settings
from analytics.sources.plan import make_plan
from benchmarks.servers import start_cluster
from benchmarks.speed_scenes import join_videos

STRETCHES = 8


class FinishedPool:
    """Has done every stretch beforehand."""

    def __init__(self, job: Job) -> None:
        source, self.sent, self.costs_s = job.source, {}, []
        size, checksums = source.clips[0].facts.size, job.load_models().checksums
        viewer = Viewer(source.settings, size, [], None, None, checksums)
        look_ahead(viewer, [])  # loads the networks
        for pieces in plan_stretches(source.clips, source.settings, 0, 0):
            began = time.process_time()
            self.sent[pieces[0]] = pickle.dumps(look_ahead(viewer, pieces))
            self.costs_s.append(time.process_time() - began)

    def count_ahead(self) -> int:
        return 1

    def submit(self, viewer: Viewer, pieces: Sequence[Piece]) -> Future:
        future: Future = Future()
        future.set_result(self.receive(pieces))
        return future

    def receive(self, pieces: Sequence[Piece]) -> list[Findings]:
        return pickle.loads(self.sent[pieces[0]])

    def close(self) -> None:
        pass


def measure_share(video: Path, work: Path) -> None:
    """With stretches of the default length, as shorter ones would add picture work."""
    [source] = make_plan([str(video)], Settings()).sources
    networks = LoadedNetworks(threads=1)
    pool = FinishedPool(job := Job(source, work / "share", networks=networks))
    with patch.object(Viewer, "look", lambda _, pieces, models: iter(pool.receive(pieces))):
        began = time.process_time()
        analyse_recording(job, threading.Event(), lambda status: None, pool=pool)
        in_order_s = time.process_time() - began
    pictures_s, sent = sum(pool.costs_s), sum(map(len, pool.sent.values()))
    print(
        f"{source.duration_s:.0f} s of video: {pictures_s:.1f} s of picture work and "
        f"{in_order_s:.1f} s in order, which is {in_order_s / (in_order_s + pictures_s):.0%}. "
        f"Workers send {sent / source.duration_s / 1e3:.0f} kB for each second."
    )


def run(name: str, video: Path, stretch_s: float, work: Path, *options: str) -> None:
    (config := work / f"{name}.toml").write_text(f"detector.stretch_s = {stretch_s}")
    command = [sys.executable, "-m", "analytics", "run", video, "--config", config, *options]
    began = time.monotonic()
    subprocess.run([*command, "--out", work / name], check=True, capture_output=True)
    print(f"{name}: {time.monotonic() - began:.1f} s, load average {os.getloadavg()[0]:.1f}")
    for episode in compute_episodes(Study(work / name)).to_pylist():
        print("  {start_s:.1f} to {end_s:.1f} s: {person_ids}".format(**episode))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="an MP4")
    parser.add_argument("--times", type=int, default=1, help="how often it is played")
    parser.add_argument("--only", choices=["share", "one", "cores", "cluster"], nargs="+")
    arguments = parser.parse_args()
    parts = arguments.only or ["share", "one", "cores", "cluster"]
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        join_videos([arguments.video] * arguments.times, video := work / "video.mp4")
        duration_s = VideoFile(video).probe().duration_s or 0
        stretch_s = round(duration_s / STRETCHES + 0.5)
        if "share" in parts:
            measure_share(video, work)
        if "one" in parts:
            run("one", video, STRETCHES * stretch_s, work)
        if "cores" in parts:
            run("cores", video, stretch_s, work)
        if "cluster" in parts:
            with start_cluster(count_cores(), work) as cluster:
                run("cluster", video, stretch_s, work, "--cluster", cluster.scheduler_address)


if __name__ == "__main__":
    main()
