"""The tables of docs/speed.md: python -m benchmarks.speed DATA WORK. Needs a quiet Linux machine.

Times are of the whole process, with the models already downloaded.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from analytics.importers.detections import StoredDetections
from analytics.pipeline.models import Models, load_extractor
from analytics.running.jobs import leave_cores_to_the_networks
from analytics.running.recorder import Recorder
from analytics.settings import Settings
from analytics.store.guard import MARKER
from analytics.store.info import SourceInfo
from analytics.store.rows import Stamp
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from benchmarks import speed_scenes
from benchmarks.clip_runs import read_moments
from benchmarks.stage_times import start_stopwatches
from benchmarks.tables import Row, format_table
from benchmarks.track_scores import score_tracks
from trackers.boxes import Detections
from trackers.detectors.detr import load_detr

CONFIGS = Path(__file__).parents[1] / "configs"
PRESETS = ["fast", "default"]
PETS, CAMPUS, SHOP, CAFE = "pets09_s2l1", "epfl_campus4_c0", "mot16_09", "cafe_f"
OURS: list[object] = [sys.executable, "-m", "analytics"]
PEER = sys.executable, Path(__file__).with_name("speed_peer.py")


@dataclass(frozen=True)
class Timed:
    run: Run
    wall_s: float
    cpu_s: float
    peak_mb: float
    stages_s: dict[str, float]

    @property
    def video_s(self) -> float:
        return pc.max(self.run.read("frames")["time_s"]).as_py()


def start_run(module: list[object], video: Path, out: Path, *options: object) -> subprocess.Popen:
    if (out / MARKER).exists():
        shutil.rmtree(out)
    command = [sys.executable, "-m", *module, "run", video, "--out", out, *options]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # as `run` sets it before any import
    return subprocess.Popen(
        list(map(str, command)), env=environment, stderr=subprocess.PIPE, encoding="utf-8"
    )


def time_run(video: Path, out: Path, *options: object) -> Timed:
    stages, start = out.with_suffix(".json"), time.perf_counter()
    process = start_run(["benchmarks.stage_times", stages], video, out, *options)
    # Linux counts a parent's memory in the peak that `wait4` gives, but not in this one.
    peak_kb, status = 0, Path(f"/proc/{process.pid}/status")
    while (ended := os.wait4(process.pid, os.WNOHANG))[0] == 0:
        peak_kb = max(peak_kb, int(status.read_text().partition("VmHWM:")[2].split("kB")[0] or 0))
        time.sleep(0.1)
    wall_s, (_, failed, usage) = time.perf_counter() - start, ended
    if failed:
        sys.exit(process.stderr.read())
    cpu_s = usage.ru_utime + usage.ru_stime
    return Timed(Run(out), wall_s, cpu_s, peak_kb / 1000, json.loads(stages.read_text()))


def time_command(*command: object) -> float:
    start = time.perf_counter()
    ended = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8")
    if ended.returncode:
        sys.exit(ended.stderr)
    return time.perf_counter() - start


def time_fformation(command: list[object], video: Path, out: Path) -> float:
    if (out / MARKER).exists():
        shutil.rmtree(out)
    return time_command(*command, "run", video, "--out", out)


def list_videos(data: Path, work: Path) -> dict[str, Path]:
    cafe = work / "cafe.mp4"
    if not cafe.exists():
        speed_scenes.film_to_and_fro(data / "rooms" / CAFE / "video.mp4", cafe)
    return {name: data / "video" / name / "video.mp4" for name in (PETS, SHOP)} | {CAFE: cafe}


def measure_peers(
    data: Path, work: Path, earlier: Path | None, peer: Path | None
) -> Iterator[list[Row]]:
    """Ratios say how many times as fast this code is."""
    load_detr()
    rows = []
    for name, video in list_videos(data, work).items():
        ours_s = time_fformation(OURS, video, work / name)
        others = {"Decoding alone": time_command(*PEER, video)}
        if peer:
            others["The peer"] = time_command(*PEER, video, peer)
        if earlier:
            others["Earlier code"] = time_fformation([earlier], video, work / f"{name}-earlier")
        rows.append(
            {"Seconds": name, "This code": f"{ours_s:.1f}"}
            | {other: f"{s:.1f} ({s / ours_s:.2f}×)" for other, s in others.items()}
        )
    yield rows


def measure_stages(data: Path, work: Path) -> Iterator[list[Row]]:
    videos = list_videos(data, work)
    yield [describe(name, time_run(video, work / name)) for name, video in videos.items()]


def measure_presets(data: Path, work: Path, presets: list[str] = PRESETS) -> Iterator[list[Row]]:
    load_detr()
    rows = []
    for preset in presets:
        row: Row = {"Preset": preset}
        rows.append(row)
        for name in PETS, SHOP:
            clip, config = data / "video" / name, CONFIGS / f"{preset}.toml"
            timed = time_run(clip / "video.mp4", work / f"{name}-{preset}", "--config", config)
            tracks = (moment.tracks for moment in read_moments(timed.run))
            scores = score_tracks(clip / "gt.txt", enumerate(tracks))
            row[f"{name}, s"] = f"{timed.wall_s:.1f}"
            row |= {f"{name}, {score}": f"{scores[score]:.1f}" for score in ("HOTA", "IDF1")}
    yield rows


def describe(name: str, timed: Timed) -> Row:
    return {
        "Seconds": name,
        "video": f"{timed.video_s:.1f}",
        "whole run": f"{timed.wall_s:.1f}",
        "CPU": f"{timed.cpu_s:.1f}",
        **{stage: f"{seconds:.1f}" for stage, seconds in timed.stages_s.items()},
        "peak MB": f"{timed.peak_mb:.0f}",
    }


def measure_long(data: Path, work: Path) -> Iterator[list[Row]]:
    speed_scenes.join_videos([data / "video" / CAMPUS / "video.mp4"] * 10, work / "long.mp4")
    yield [describe("campus4, ten times over", time_run(work / "long.mp4", work / "long"))]


def measure_empty(data: Path, work: Path) -> Iterator[list[Row]]:
    video = work / "empty.mp4"
    if not video.exists():
        speed_scenes.film_late_entry(video)
    decoding_s, ours_s = time_command(*PEER, video), time_fformation(OURS, video, work / "empty")
    first_s = pc.min(Run(work / "empty").read("people")["time_s"]).as_py()
    yield [
        {
            "Seconds": "an empty hour at 1080p",
            "This code": f"{ours_s:.1f}",
            "Decoding alone": f"{decoding_s:.1f} ({decoding_s / ours_s:.2f}×)",
            "First row after the entry": f"{first_s - speed_scenes.find_entry_s():.2f}",
        }
    ]


def measure_crowd(data: Path, work: Path) -> Iterator[list[Row]]:
    """Everything after the networks, for twenty people at 25 frames a second."""
    scene, fps, settings = speed_scenes.stage_crowd(), 25, Settings()
    keyframes = {round(time_s * fps): scene.shoot(time_s) for time_s in scene.times(2)}
    found = {
        frame: Detections(shot.truth.boxes, np.full(len(shot.truth.ids), 0.9))
        for frame, shot in keyframes.items()
    }
    models = Models(StoredDetections(found, 0.6, "", False), load_extractor(settings.orientation))
    shutil.rmtree(work / "crowd", ignore_errors=True)
    run, times, seconds = Run.create(work / "crowd"), scene.times(fps), start_stopwatches()
    with leave_cores_to_the_networks(), SourceWriter(run, SourceInfo(name="crowd")) as writer:
        recorder = Recorder(writer, settings, models, scene.camera.size)
        start = time.perf_counter()
        for frame, time_s in enumerate(times):
            stamp, shot = Stamp(frame, time_s), keyframes.get(frame)
            taken = recorder.pipeline.camera.keyframes.take(stamp, lambda shot=shot: shot.picture)
            recorder.push(stamp, taken)
            if frame % (4 * fps) == 0:  # as often as a live camera commits
                recorder.commit()
        recorder.flush()
        recorder.commit()
    seconds["all"] = time.perf_counter() - start - seconds["features"]
    names = ["tracking", "floor", "solver and groups", "writing", "all"]
    yield [
        {"ms a frame": f"{len(run.read('people')) / len(times):.0f} people"}
        | {name: f"{1000 * seconds[name] / len(times):.2f}" for name in names}
    ]


def measure_start(data: Path, work: Path) -> Iterator[list[Row]]:
    helps_s = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "analytics", "--help"], capture_output=True)
        helps_s.append(time.perf_counter() - start)
    start, run = time.perf_counter(), Run(work / "start")
    process = start_run(["analytics"], data / "video" / PETS / "video.mp4", run.path)
    next(line for line in process.stderr if "in view" in line)
    counted_s = time.perf_counter() - start
    process.terminate()
    process.wait()
    yield [
        {
            "`--help`, s": f"{np.median(helps_s):.2f}",
            "First count of people, s": f"{counted_s:.1f}",
        }
    ]


def main() -> None:
    parts = {
        "peers": lambda data, work: measure_peers(data, work, arguments.earlier, arguments.peer),
        "stages": measure_stages,
        "presets": lambda data, work: measure_presets(data, work, arguments.preset or PRESETS),
        "long": measure_long,
        "empty": measure_empty,
        "start": measure_start,
        "crowd": measure_crowd,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data folder (docs/data.md)")
    parser.add_argument("work", type=Path, help="a folder for videos and runs")
    parser.add_argument("--only", choices=parts, action="append", help="may be repeated")
    parser.add_argument("--preset", choices=PRESETS, action="append", help="may be repeated")
    parser.add_argument("--earlier", type=Path, help="another version's `fformation` command")
    parser.add_argument("--peer", type=Path, help="yolo11n-pose.onnx (docs/speed.md)")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for part in arguments.only or parts:
        for table in parts[part](arguments.data, arguments.work):
            print(format_table(table), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
