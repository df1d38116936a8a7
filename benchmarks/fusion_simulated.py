"""Fusion on simulated cameras: groups in a real crowd, and the cost of a day."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy.optimize import linear_sum_assignment

from analytics.fitting.evaluate import score_groups
from analytics.running.fuse import fuse_runs
from analytics.running.regroup import regroup_run
from analytics.settings import Settings
from analytics.store.run import Run
from benchmarks.floor_scenes import Crowd, SimulatedCamera, make_party, mount
from fformation.grouping import Grouper, GroupingSettings, People
from trackers.camera import Camera
from trackers.camera.settings import Intrinsics
from trackers.fusion.poses import Pose, to_complex, to_pairs

SALSA_FPS, SALSA_STEP_S = 1, 3  # the set is labelled every 3 s
DAY_FPS = 2  # rows a second: the rate of keyframes
HALL_M = 24, 12
Tables = Iterator[tuple[str, pd.DataFrame, int]]


def read_camera(path: Path) -> Camera:
    """From OpenCV's convention."""
    known = json.loads(path.read_bytes())
    lens = Intrinsics(camera_matrix=known["camera_matrix"], distortion=known["distortion"])
    rotation = np.array(known["rotation"])
    position = -rotation.T @ known["translation"]
    return Camera(
        lens=lens.to_lens(tuple(known["size"])), position=position.tolist(), axes=rotation.tolist()
    )


def measure_salsa(data: Path, runs: Path) -> Tables:
    """Bodies' angles alone, in the truth too. Between its labels, people move in straight lines."""
    folder = data / "groups" / "salsa_poster"
    people, groups = pd.read_csv(folder / "people.csv"), pd.read_csv(folder / "groups.csv")
    steps = {frame: step for step, frame in enumerate(np.unique(people.frame))}
    ids, paths = zip(*people.groupby("person"), strict=True)
    crowd = Crowd(
        [SALSA_STEP_S * own.frame.map(steps).to_numpy(float) for own in paths],
        [to_complex(own[["x_m", "y_m"]].to_numpy()) for own in paths],
        [np.exp(1j * np.radians(own.body_deg.to_numpy())) for own in paths],
    )
    frames = [SALSA_FPS * SALSA_STEP_S * steps[f] for f in pd.read_csv(folder / "frames.csv").frame]
    truth: dict[int, list[set]] = {}
    for (frame, _), members in groups.groupby(["frame", "group"]).person:
        own = truth.setdefault(SALSA_FPS * SALSA_STEP_S * steps[frame], [])
        own += [{ids.index(member) for member in members}] * (len(members) > 1)

    found, duration_s = (
        {"True positions": _group_truth(crowd, frames[-1] + 1)},
        frames[-1] / SALSA_FPS + 1,
    )
    shutil.rmtree(work := runs / "salsa", ignore_errors=True)
    cameras = sorted((data / "floors" / "salsa").glob("c?"))
    for seed, camera in enumerate(cameras):
        simulated = SimulatedCamera(
            camera.name, read_camera(camera / "camera.json"), SALSA_FPS, seed=seed
        )
        alone = regroup_run(
            simulated.film(crowd, work / camera.name, duration_s),
            work / f"{camera.name}_alone",
            Settings(),
        )
        found[f"Camera {camera.name}"] = _list_groups(alone, crowd, frames)
    fused = fuse_runs([work / camera.name for camera in cameras], work / "fused", Settings())
    found["Fused"] = _list_groups(fused, crowd, frames)
    scores = {name: score_groups(truth, each, frames) for name, each in found.items()}
    table = {
        name: {"Exact": s["exact"].f1, "Two thirds": s["two_thirds"].f1}
        for name, s in scores.items()
    }
    yield "Group F1 on salsa_poster, through its four calibrations", pd.DataFrame(table).T, 3


def _group_truth(crowd: Crowd, count: int) -> dict[int, list[set]]:
    places, facings = crowd.find(np.arange(count) / SALSA_FPS)
    grouper, found, ones = Grouper(GroupingSettings()), [], np.ones(places.shape[1])
    for frame in range(count):
        body_deg = np.degrees(np.angle(facings[frame])) % 360
        columns = (
            np.arange(len(ones)),
            to_pairs(places[frame]),
            body_deg,
            np.nan * ones,
            ones,
            0 * ones,
        )
        found += grouper.push(People(frame / SALSA_FPS, *columns))
    return dict(enumerate([set(g.members) for g in groups] for groups in found + grouper.flush()))


def _list_groups(run: Run, crowd: Crowd, frames: list[int]) -> dict[int, list[set]]:
    """Under the ids of the true people who are nearest. Whoever has none matches nobody."""
    people, found = run.read("people").to_pandas(), {}
    for frame, rows in people[people.frame.isin(frames)].groupby("frame"):
        [places], _ = crowd.find(np.array([frame / SALSA_FPS]))
        apart_m = np.abs(to_complex(rows[["x_m", "y_m"]].to_numpy())[:, None] - places).clip(
            max=1.5
        )
        names = -1 - np.arange(len(rows))
        own, true = linear_sum_assignment(apart_m**2)
        names[own] = np.where(apart_m[own, true] < 1.5, true, names[own])
        found[frame] = pd.Series(names).groupby(rows.group_id.to_numpy()).agg(set).tolist()
    return found


def film_hall(out: Path, hours: float) -> list[Path]:
    """Eight cameras that know nothing of each other, with clocks that differ and drift."""
    crowd, random = make_party(30, HALL_M, 3600 * hours + 200), np.random.default_rng(0)
    aims = [
        (x + 1j * y, aim + 6j) for y in (-1, 13) for x, aim in ((0, 5), (8, 10), (16, 14), (24, 19))
    ]
    paths = [out / f"c{number}" for number in range(len(aims))]
    for seed, (path, aim) in enumerate(zip(paths, aims, strict=True)):
        own = Pose(random.uniform(-180, 180), random.uniform(0.9, 1.1), (3, 4))
        clock = random.uniform(0, 100), random.normal(0, 1e-4)
        if not path.exists():
            camera = SimulatedCamera(path.name, mount(*aim), DAY_FPS, own, *clock, seed=seed)
            camera.film(crowd, path, 3600 * hours)
    return paths


def _watch(command: psutil.Popen) -> dict[str, float]:
    """Its processes together, looked at ten times a second."""
    began_s, cpu_s, peak = time.monotonic(), {}, 0
    while command.poll() is None:
        with suppress(psutil.Error):
            processes = [command, *command.children(recursive=True)]
            cpu_s |= {process.pid: sum(process.cpu_times()[:2]) for process in processes}
            peak = max(peak, sum(process.memory_info().rss for process in processes))
        time.sleep(0.1)
    assert command.returncode == 0
    return {
        "Seconds": time.monotonic() - began_s,
        "CPU seconds": sum(cpu_s.values()),
        "Of the busiest process": max(cpu_s.values()),
        "Peak MB": peak / 2**20,
    }


def measure_day(data: Path, runs: Path) -> Tables:
    """FFORMATION_HOURS lists the lengths. The command runs in a process of its own."""
    rows = {}
    for hours in map(float, os.environ.get("FFORMATION_HOURS", "2.4 24").split()):
        cameras, out = film_hall(runs / f"hall_{hours:g}", hours), runs / "hall_fused"
        shutil.rmtree(out, ignore_errors=True)
        command = [sys.executable, "-m", "analytics", "fuse", *cameras, "--out", out]
        figures = _watch(psutil.Popen(command))
        rows[f"{hours:g} h"] = figures | {"Ids": Run.open(out).sources()[0].last_person_id}
    yield "Fusing 8 cameras and 30 people", pd.DataFrame(rows).T, 0
