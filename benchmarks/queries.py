"""Times queries on a generated camera-day: `python -m benchmarks.queries FOLDER`.

Twenty people are in view at 25 frames a second. They regroup every minute or so, and each track
breaks after ten minutes on average. Runs are generated once, kept in FOLDER, and reused.

`--corrections 1000` also times `episodes` with that many, of every kind. `--fps 1 --hours 24 120
--only stops` shows how memory grows with a run, and `--sources 30` with a report's sources.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

import numpy as np
import pyarrow as pa

from analytics.annotations import ACTIONS, Correction, Corrections
from analytics.errors import CorrectionError
from analytics.queries import QUERIES, Study
from analytics.store.info import SourceInfo
from analytics.store.run import Run
from analytics.store.schema import SCHEMAS
from analytics.store.writer import SourceWriter

PEOPLE, PART_S = 20, 600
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


def make_rows(
    name: str, fps: int, frames: np.ndarray, **columns: np.ndarray | pa.Array
) -> pa.Table:
    micros = int(STARTED.timestamp() * 1e6) + frames * (10**6 // fps)
    columns |= {"frame": frames, "time_s": frames / fps, "timestamp": micros}
    columns["source"] = pa.repeat("camera", len(frames))
    arrays = [
        pa.array(columns[f.name]).cast(f.type)
        if f.name in columns
        else pa.nulls(len(frames), f.type)
        for f in SCHEMAS[name]
    ]
    return pa.table(arrays, SCHEMAS[name])


def make_part(
    crowd: Crowd, first_frame: int, fps: int, length_s: int = PART_S
) -> dict[str, pa.Table]:
    """Positions and angles carry noise in every frame, and so compress like real ones."""
    seconds = np.stack([crowd.step() for _ in range(length_s)], axis=1)
    person_id, spot, group_id = np.repeat(seconds, fps, axis=1).reshape(3, -1)
    frames = first_frame + np.arange(length_s * fps)
    frame, count = np.repeat(frames, PEOPLE), len(person_id)
    angle = person_id * 2.4
    ring = (
        np.where(spot >= 0, 0.7, 2 + person_id % 3)[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    )
    x, y = (np.where(spot[:, None] >= 0, SPOTS[spot], (6, 4)) + ring).T
    x, y = crowd.random.normal((x, y), 0.05)
    body, head = crowd.random.normal(np.degrees(angle) + 180, 25, (2, count)) % 360
    group_ids = pa.array(group_id, mask=group_id < 0)
    label = np.where(group_id < 0, len(SPOTS) + np.arange(count) % PEOPLE, spot)
    people = make_rows(
        "people", fps, frame, person_id=person_id, x_m=x, y_m=y, body_deg=body, head_deg=head,
        left=x * 50, top=y * 50, group_id=group_ids, lifeless=frame < 0,
        strict_group=label, loose_group=label, posture=pa.repeat("standing", count),
    )  # fmt: skip
    order = np.lexsort((person_id, group_id, frame))
    order = order[group_id[order] >= 0]
    starts = np.flatnonzero(
        np.diff(frame[order], prepend=-1) | np.diff(group_id[order], prepend=-1)
    )
    offsets, first = np.r_[starts, len(order)], order[starts]
    centre_x, centre_y = crowd.random.normal(SPOTS[spot[first]].T, 0.03)
    groups = make_rows(
        "groups", fps, frame[first], group_id=group_id[first],
        kind=pa.repeat("formation", len(first)),
        size=np.diff(offsets), members=pa.ListArray.from_arrays(offsets, person_id[order]),
        x_m=centre_x, y_m=centre_y,
    )  # fmt: skip
    seen = make_rows(
        "frames",
        fps,
        frames,
        n_people=0 * frames + PEOPLE,
        calibration_id=0 * frames,
        after_gap=frames < 0,
    )
    return {"people": people, "groups": groups, "frames": seen}


def generate(path: Path, hours: int, fps: int) -> None:
    if path.exists():
        if not any(source.finished for source in Run.open(path).sources()):
            raise ValueError(f"{path} is unfinished: delete it and start again.")
        return
    info = SourceInfo(name="camera", started=STARTED, zones=ZONES)
    crowd = Crowd()
    with SourceWriter(Run.create(path), info) as writer:
        for start_s in range(0, hours * 3600, PART_S):
            writer.commit(make_part(crowd, start_s * fps, fps))
            writer.seal()
        writer.update_info(finished=True)


def generate_sources(path: Path, count: int) -> None:
    """Each is 16 s long."""
    part = make_part(Crowd(), 0, 5, 16)
    for name in [] if path.exists() else (f"camera {number}" for number in range(count)):
        with SourceWriter(Run.create(path), SourceInfo(name=name, finished=True)) as writer:
            writer.commit(
                {n: t.set_column(0, "source", pa.repeat(name, len(t))) for n, t in part.items()}
            )


def invent_corrections(run: Path, count: int) -> list[Correction]:
    """Every action in turn, spread evenly over the run."""
    lives = Study(run).sources[0].find_lifetimes("people")
    groups = QUERIES["episodes"](Study(run, min_duration=30)).to_pylist()
    end_s, used, made = max(last for _, last in lives.values()), set(), []
    for action, at_s in zip(cycle(ACTIONS), np.linspace(60, end_s - 600, count).round()):
        here = [i for i, (first, last) in lives.items() if first < at_s - 1 and at_s + 30 < last]
        a, b = sorted(here, key=used.__contains__)[:2]
        group = next(g for g in groups if g["end_s"] > at_s + 20)
        inside_s = max(at_s, group["start_s"] + 5)
        later = min((i for i in lives if lives[i][0] > lives[a][1] and i not in used), default=b)
        about: tuple = {
            "split_track": ([a], None, at_s),
            "join_tracks": ([a, later],),
            "swap_tracks": ([a, b], None, at_s),
            "drop_track": ([a], None, at_s, at_s + 10),
            "drop_time": ([], None, at_s, at_s + 5),
            "add_episode": ([a, b], None, at_s, at_s + 30),
            "remove_episode": ([], group["group_id"], inside_s, inside_s + 60),
            "split_episode": ([], group["group_id"], inside_s, inside_s + 60),
            "add_member": ([a], group["group_id"], at_s, inside_s + 10),
            "remove_member": ([a], None, at_s, at_s + 30),
        }[action]
        made.append(Correction(action, *about))
        used |= set(made[-1].tracks) if "track" in action else set()
    return made


def correct(run: Path, count: int) -> None:
    corrections = Corrections(run)
    if not corrections.path.exists():
        invented, start = invent_corrections(run, count), time.process_time()
        with suppress(CorrectionError):
            corrections.add(*invented)
        print(f"Making {len(corrections.list())} took {time.process_time() - start:.0f} CPU s.")


def apart(work: Callable[..., None], *arguments: object) -> None:
    """In a process of its own, since commands would inherit its peak of memory."""
    with multiprocessing.Pool(1) as pool:
        pool.apply(work, arguments)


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
    QUERIES[question](Study(run, corrections=False, **filters))
    wall_s, cpu_s = time.perf_counter() - start, time.process_time() - cpu_start
    print(f"{label:<26}{wall_s:8.2f}{cpu_s:8.2f}{'':8}{os.getloadavg()[0]:8.1f}", flush=True)


def measure_report(run: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "report.html")
        measure("report", "report", run, "--out", page, "--no-corrections")
        print(f"The report has {page.stat().st_size / 1e6:.1f} MB.\n")


def measure_run(run: Path, hours: int, only: list[str] | None) -> None:
    start, end = f"{hours // 2}h", f"{hours // 2 + 1}h"
    Run.open(run).snapshot()  # Arrow loads further libraries on first use
    for question in only or ("episodes", "pairs", "report"):
        command = "query", run, question, "--format", "csv", "--no-corrections"
        if question == "report":
            measure_report(run)
            continue
        measure(question, *command)
        if not only:
            measure(f"{question}, one hour", *command, "--from", start, "--to", end)
            measure_call("  from Python", question, run, start=start, end=end)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hours", type=int, nargs="+", default=[6, 24])
    parser.add_argument("--fps", type=int, default=25)
    parser.add_argument("--only", nargs="+", choices=[*QUERIES, "report"])
    parser.add_argument("--corrections", type=int)
    parser.add_argument("--sources", type=int)
    arguments = parser.parse_args()
    print(f"{'':26}  wall s   CPU s      MB    load")
    if count := arguments.sources:
        apart(generate_sources, run := arguments.folder / f"{count}-sources", count)
        measure_report(run)
        return
    for hours in arguments.hours:
        run = arguments.folder / f"{hours}h-{arguments.fps}fps"
        apart(generate, run, hours, arguments.fps)
        print(f"{hours} h, {hours * 3600 * arguments.fps * PEOPLE:,} rows")
        measure_run(run, hours, arguments.only)
        if arguments.corrections:
            apart(correct, run, arguments.corrections)
            measure("episodes, corrected", "query", run, "episodes", "--format", "csv")


if __name__ == "__main__":
    main()
