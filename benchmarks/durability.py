"""Kills, cut files and a long day (docs/durability.md).

    python -m benchmarks.durability kills VIDEO [OPTION...]   20 kills, each followed by a resume
    python -m benchmarks.durability cuts VIDEO [OPTION...]    three files, cut in mid-conversation
    python -m benchmarks.durability day RUN                   24 hours of a run's boxes, replayed

The options go to `fformation run`.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
import numpy as np
import pandas as pd
import psutil

from analytics.importers.detections import StoredDetections, read_stored_detections
from analytics.media.video import read_video
from analytics.pipeline.models import Models, load_extractor
from analytics.queries import Study, compute_episodes
from analytics.running.events.groups import GroupEvents
from analytics.running.jobs import leave_cores_to_the_networks
from analytics.running.recorder import COMMIT_EVERY_S, Recorder
from analytics.settings import Settings
from analytics.sources.plan import make_plan
from analytics.store.info import SourceInfo
from analytics.store.rows import Stamp
from analytics.store.run import Run
from analytics.store.schema import SCHEMAS
from analytics.store.status import read_status
from analytics.store.writer import SourceWriter
from fformation.features import Features
from trackers.boxes import Detections


def start(source: Path, out: Path, options: list[str]) -> subprocess.Popen:
    command = [sys.executable, "-m", "analytics", "run", source, "--out", out, *options]
    return subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL)


def analyse(source: Path, out: Path, options: list[str]) -> Run:
    assert start(source, out, options).wait() == 0
    return Run(out)


def compare(run: Run, whole: Run) -> None:
    frames = pd.read_parquet(run.path / "frames").frame.tolist()
    print("Every frame exactly once:", frames == list(range(len(whole.read("frames")))))
    print(
        "Repeated people:",
        pd.read_parquet(run.path / "people").duplicated(["frame", "person_id"]).sum(),
    )
    for label, each in ("uninterrupted", whole), ("this run", run):
        for episode in compute_episodes(Study(each.path)).to_pylist():
            print("{:>14}: {start_s:.2f} to {end_s:.2f} s, {person_ids}".format(label, **episode))


def measure_kills(arguments: argparse.Namespace, work: Path) -> None:
    """Each kill comes a random while after the run has reached a random moment of the video."""
    whole = arguments.whole or analyse(arguments.input, work / "whole", arguments.options).path
    end_s = Run(whole).read("frames")["time_s"][-1].as_py()
    run, chance = Run(work / "run"), random.Random(0)
    for moment_s in sorted(chance.uniform(0, 0.9 * end_s) for _ in range(arguments.kills)):
        began, process = datetime.now(UTC), start(arguments.input, run.path, arguments.options)
        while process.poll() is None:
            status = read_status(run.source_folder(1))
            if status and status.updated > began and (status.time_s or 0) >= moment_s:
                break
            time.sleep(0.05)
        time.sleep(chance.uniform(0, 1))
        was_running = process.poll() is None
        process.kill()
        process.wait()
        for name in SCHEMAS:
            pd.read_parquet(run.path / name)
        print(f"{'Killed' if was_running else 'Had finished'} after {moment_s:.1f} s", flush=True)
    compare(analyse(arguments.input, run.path, arguments.options), Run(whole))


def measure_cuts(arguments: argparse.Namespace, work: Path) -> None:
    whole = arguments.whole or analyse(arguments.input, work / "whole", arguments.options).path
    longest = max(compute_episodes(Study(whole)).to_pylist(), key=lambda e: e["duration_s"])
    cuts_s = np.linspace(longest["start_s"], longest["end_s"], 4)[1:3]
    (work / "hall").mkdir()
    with av.open(arguments.input) as source:
        original = source.streams.video[0]
        pictures = list(source.decode(original))
        at = np.searchsorted([picture.time for picture in pictures], cuts_s)
        for number, part in enumerate(np.split(np.arange(len(pictures)), at), 1):
            with av.open(work / "hall" / f"part{number}.mp4", "w") as output:
                lossless = {"qp": "0", "preset": "ultrafast"}
                stream = output.add_stream("libx264", original.average_rate, lossless)
                encoder, decoder = stream.codec_context, original.codec_context
                encoder.width, encoder.height = decoder.width, decoder.height
                first_pts = pictures[part[0]].pts
                for index in part:
                    pictures[index].pts -= first_pts
                    output.mux(stream.encode(pictures[index]))
                output.mux(stream.encode())
    print("Cut at {:.1f} and {:.1f} s".format(*cuts_s))
    compare(analyse(work / "hall", work / "run", arguments.options), Run(whole))


class Loop(StoredDetections):
    """The clip's keyframes, round and round."""

    def get(self, frame: int) -> Detections | None:
        return self.by_frame[frame % len(self.by_frame)]


class RememberedFeatures:
    """Runs the network only the first time round."""

    def __init__(self) -> None:
        self._network, self._known = load_extractor(Settings().orientation, 1), {}
        self.body_sums, self.head_sums = self._network.body_sums, self._network.head_sums
        self.checksum, self.conversions = self._network.checksum, self._network.conversions

    def extract(self, image: np.ndarray, boxes: np.ndarray) -> Features:
        if boxes.tobytes() not in self._known:
            self._known[boxes.tobytes()] = self._network.extract(image, boxes)
        found = self._known[boxes.tobytes()]
        return found[np.arange(len(boxes))]


def measure_day(arguments: argparse.Namespace, work: Path) -> None:
    """The live pipeline, events, journal and sealing, timed by the video and not the clock."""
    [filmed] = Run.open(arguments.input).sources()
    stored = read_stored_detections(arguments.input, filmed.name)
    images, boxes, latest = [], {}, Detections.empty()
    for frame in read_video(Path(filmed.files[0])):
        latest = stored.by_frame.get(frame.index, latest)
        if frame.index in stored.by_frame and frame.time_s >= len(images) / arguments.fps:
            boxes[len(images)] = latest
            images.append(frame.to_rgb())
    count = len(images)
    models = Models(Loop(boxes, stored.trusted_score, "", True), RememberedFeatures())
    settings = make_plan(["rtsp://simulated/"], Settings()).sources[0].settings
    run, started, process = Run.create(work / "run"), datetime.now(UTC), psutil.Process()
    per_hour, per_seal = round(3600 * arguments.fps), round(600 * arguments.fps)
    per_commit = round(arguments.commit_every_s * arguments.fps)
    print("hour     MB  ms a frame  worst delay_s  state kB  events")
    with (
        leave_cores_to_the_networks(),
        SourceWriter(run, SourceInfo(name="day", is_live=True), 1e9) as writer,
    ):
        recorder = Recorder(writer, settings, models, filmed.picture_size)
        groups = GroupEvents("day", 0, settings.events.settle_s, recorder.checkpoint.announced)
        for hour in range(arguments.hours):
            began, delay_s, events, megabytes = time.process_time(), 0.0, 0, []
            for number in range(hour * per_hour, (hour + 1) * per_hour):
                time_s = number / arguments.fps
                stamp = Stamp(number, time_s, started + timedelta(seconds=time_s))
                taken = recorder.pipeline.camera.keyframes.take(
                    stamp, lambda n=number: images[n % count]
                )
                results = recorder.push(stamp, taken)
                delay_s = max([delay_s, *(time_s - result.stamp.time_s for result in results)])
                events += len(groups.push(results))
                if (number + 1) % per_commit == 0:
                    recorder.commit()
                    megabytes.append(process.memory_info().rss / 1e6)
                if (number + 1) % per_seal == 0:
                    writer.seal()
            frame_ms = 1000 * (time.process_time() - began) / per_hour
            print(
                f"{hour + 1:4}  {np.median(megabytes):5.1f}  {frame_ms:10.2f}  {delay_s:13.1f}  "
                f"{len(writer.read_state() or b'') / 1000:8.0f}  {events:6}",
                flush=True,
            )
    files = [path for path in run.path.rglob("*") if path.is_file()]
    print(f"{len(files)} files, {sum(path.stat().st_size for path in files) / 1e6:.0f} MB")


def main() -> None:
    measures = {"kills": measure_kills, "cuts": measure_cuts, "day": measure_day}
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("input", type=Path)
    parser.add_argument("--whole", type=Path, help="An uninterrupted run of the video, if any.")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--day-fps", dest="fps", type=float, default=1)
    parser.add_argument("--commit-every-s", type=float, default=15 * COMMIT_EVERY_S)
    arguments, arguments.options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as work:
        measures[arguments.measure](arguments, Path(work))


if __name__ == "__main__":
    main()
