"""Times queries on a generated camera-day: `python -m benchmarks.queries FOLDER`.

Twenty people are in view at 25 frames a second. They regroup every minute or so, and each track
breaks after ten minutes on average. Runs are generated once, kept in FOLDER, and reused.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from analytics.queries import QUERIES, Study
from analytics.store.info import SourceInfo
from analytics.store.run import Run
from analytics.store.schema import SCHEMAS
from analytics.store.writer import SourceWriter

PEOPLE, FPS, PART_S = 20, 25, 600
STARTED = datetime(2030, 5, 17, tzinfo=UTC)
SPOTS = np.array([(x, y) for x in (2.0, 6.0, 10.0) for y in (2.0, 6.0)])
ZONES = {"west": [(0, 0), (4, 0), (4, 8), (0, 8)], "east": [(8, 0), (12, 0), (12, 8), (8, 8)]}


class Crowd:
    """Who is at which spot (-1 for none), under which track and group ids, second by second."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.spots = self.random.integers(-1, len(SPOTS), PEOPLE)
        self.person_ids = np.arange(PEOPLE)
        self.group_ids = np.arange(len(SPOTS))

    def step(self) -> np.ndarray:
        moving = self.random.random(PEOPLE) < 1 / 60
        self.spots[moving] = self.random.integers(-1, len(SPOTS), moving.sum())
        broken = self.random.random(PEOPLE) < 1 / 600
        self.person_ids[broken] = self.person_ids.max() + 1 + np.arange(broken.sum())
        sizes = np.bincount(self.spots + 1, minlength=len(SPOTS) + 1)[1:]
        self.group_ids[sizes < 2] = self.group_ids.max() + 1 + np.arange((sizes < 2).sum())
        grouped = (self.spots >= 0) & (sizes[self.spots] >= 2)
        return np.stack(
            [self.person_ids, self.spots, np.where(grouped, self.group_ids[self.spots], -1)]
        )


def make_rows(name: str, frames: np.ndarray, **columns: np.ndarray | pa.Array) -> pa.Table:
    micros = int(STARTED.timestamp() * 1e6) + frames * (10**6 // FPS)
    columns |= {"frame": frames, "time_s": frames / FPS, "timestamp": micros}
    columns["source"] = pa.repeat("camera", len(frames))
    arrays = [
        pa.array(columns[f.name]).cast(f.type)
        if f.name in columns
        else pa.nulls(len(frames), f.type)
        for f in SCHEMAS[name]
    ]
    return pa.table(arrays, SCHEMAS[name])


def make_part(crowd: Crowd, first_frame: int) -> dict[str, pa.Table]:
    """Positions and angles carry noise in every frame, and so compress like real ones."""
    seconds = np.stack([crowd.step() for _ in range(PART_S)], axis=1)
    person_id, spot, group_id = np.repeat(seconds, FPS, axis=1).reshape(3, -1)
    frames = first_frame + np.arange(PART_S * FPS)
    frame, count = np.repeat(frames, PEOPLE), len(person_id)
    angle = person_id * 2.4
    ring = (
        np.where(spot >= 0, 0.7, 2 + person_id % 3)[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    )
    x, y = (np.where(spot[:, None] >= 0, SPOTS[spot], (6, 4)) + ring).T
    x, y = crowd.random.normal((x, y), 0.05)
    body, head = crowd.random.normal(np.degrees(angle) + 180, 25, (2, count)) % 360
    group_ids = pa.array(group_id, mask=group_id < 0)
    people = make_rows(
        "people", frame, person_id=person_id, x_m=x, y_m=y, body_deg=body, head_deg=head,
        left=x * 50, top=y * 50, group_id=group_ids, lifeless=frame < 0,
    )  # fmt: skip
    order = np.lexsort((person_id, group_id, frame))
    order = order[group_id[order] >= 0]
    starts = np.flatnonzero(
        np.diff(frame[order], prepend=-1) | np.diff(group_id[order], prepend=-1)
    )
    offsets, first = np.r_[starts, len(order)], order[starts]
    centre_x, centre_y = crowd.random.normal(SPOTS[spot[first]].T, 0.03)
    groups = make_rows(
        "groups", frame[first], group_id=group_id[first], kind=pa.repeat("formation", len(first)),
        size=np.diff(offsets), members=pa.ListArray.from_arrays(offsets, person_id[order]),
        x_m=centre_x, y_m=centre_y,
    )  # fmt: skip
    seen = make_rows(
        "frames",
        frames,
        n_people=0 * frames + PEOPLE,
        calibration_id=0 * frames,
        after_gap=frames < 0,
    )
    return {"people": people, "groups": groups, "frames": seen}


def generate(path: Path, hours: int) -> None:
    if path.exists():
        if not any(source.finished for source in Run.open(path).sources()):
            raise ValueError(f"{path} is unfinished: delete it and start again.")
        return
    info = SourceInfo(name="camera", started=STARTED, zones=ZONES)
    crowd = Crowd()
    with SourceWriter(Run.create(path), info) as writer:
        for start_s in range(0, hours * 3600, PART_S):
            writer.commit(make_part(crowd, start_s * FPS))
            writer.seal()
        writer.update_info(finished=True)


def measure(label: str, *arguments: object) -> None:
    """Runs one command as a user would, with Python's start-up included. Needs Linux."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "analytics", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed.")
    wall_s, cpu_s = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    memory_mb, load = usage.ru_maxrss / 1000, os.getloadavg()[0]
    print(f"{label:<26}{wall_s:8.2f}{cpu_s:8.2f}{memory_mb:8.0f}{load:8.1f}", flush=True)


def measure_call(label: str, question: str, run: Path, **filters: str) -> None:
    """The same question from Python, with the libraries loaded but nothing of the run cached."""
    start, cpu_start = time.perf_counter(), time.process_time()
    QUERIES[question](Study(run, **filters))
    wall_s, cpu_s = time.perf_counter() - start, time.process_time() - cpu_start
    print(f"{label:<26}{wall_s:8.2f}{cpu_s:8.2f}{'':8}{os.getloadavg()[0]:8.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hours", type=int, nargs="+", default=[6, 24])
    arguments = parser.parse_args()
    for hours in arguments.hours:
        run = arguments.folder / f"{hours}h"
        # In a process of its own: commands would inherit its peak of memory.
        with multiprocessing.Pool(1) as pool:
            pool.apply(generate, (run, hours))
        print(f"{hours} h, {hours * 3600 * FPS * PEOPLE:,} rows".ljust(26), end="")
        print("  wall s   CPU s      MB    load")
        start, end = f"{hours // 2}h", f"{hours // 2 + 1}h"
        Run.open(run).snapshot()  # Arrow loads further libraries on first use
        hour = "--from", start, "--to", end
        for question in "episodes", "pairs":
            measure(question, "query", run, question, "--format", "csv")
            measure(f"{question}, one hour", "query", run, question, "--format", "csv", *hour)
            measure_call("  from Python", question, run, start=start, end=end)
        with tempfile.TemporaryDirectory() as scratch:
            page = Path(scratch, "report.html")
            measure("report", "report", run, "--out", page)
            print(f"The report has {page.stat().st_size / 1e6:.1f} MB.\n")


if __name__ == "__main__":
    main()
