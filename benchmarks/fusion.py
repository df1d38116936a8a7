"""Accuracy and cost of fusing cameras: `python -m benchmarks.fusion DATA FOLDER`.

Single cameras' runs are kept in FOLDER and reused. Fused ones are made afresh.
"""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from analytics.importers.ground_points import read_ground_points
from analytics.media.video import VideoWriter, read_video
from analytics.running.boxes import run_boxes
from analytics.running.fuse import describe_floor, fuse_runs, record_floor
from analytics.running.stored_cameras import open_cameras
from analytics.settings import Settings
from analytics.store.run import Run
from analytics.store.schema import BOX_COLUMNS
from benchmarks.clip_runs import analyse, match_boxes
from benchmarks.clip_scores import LOOSE_IOU, score_conversation, score_orientation
from benchmarks.command import print_parts
from benchmarks.fusion_crowds import ROOMS
from benchmarks.fusion_simulated import measure_day, measure_salsa
from benchmarks.fusion_teaching import measure_teaching
from benchmarks.track_scores import score_ids, score_tracks
from fformation.directions import compute_error
from trackers.boxes import Tracks
from trackers.fusion.poses import to_complex

PLACE = ["x_m", "y_m"]
MATCH_M = 0.5
LATE_FRAMES = 180
Tables = Iterator[tuple[str, pd.DataFrame, int]]


def fuse(runs: Sequence[Run], out: Path) -> Run:
    shutil.rmtree(out, ignore_errors=True)
    return fuse_runs([run.path for run in runs], out, Settings())


def analyse_surveyed(clip: Path, runs: Path, name: str) -> Run:
    """With its ground points, and the boxes of its run without them."""
    plain = analyse(clip / "video.mp4", runs / name)
    options = "--ground-points", clip / "ground_points.csv", "--detections", plain.path
    return analyse(clip / "video.mp4", runs / f"{name}_surveyed", *options)


def fuse_room(room: Path, runs: Path) -> Run:
    cameras = []
    for camera in sorted(room.glob("c?")):
        points = read_ground_points(camera / "ground_points.csv")
        settings = Settings().replace(recording={"fps": 4}, camera={"ground_points": points})
        cameras.append(Run(runs / f"{room.name}_{camera.name}"))
        run_boxes(camera / "det.txt", cameras[-1].path, settings, (1920, 1024))
    return fuse(cameras, runs / room.name)


def score_floor(truth_file: Path, run: Run) -> dict[str, float]:
    """Rows more than MATCH_M outside the truth's bounds are left out."""
    truth, found = pd.read_csv(truth_file), run.read("people").to_pandas()
    low, high = truth[PLACE].min() - MATCH_M, truth[PLACE].max() + MATCH_M
    found = found[((found[PLACE] >= low) & (found[PLACE] <= high)).all(axis=1)]
    pairs = [(real, found[found.frame == frame]) for frame, real in truth.groupby("frame")]
    return score_ids(
        [real.person.to_numpy() for real, _ in pairs],
        [seen.person_id.to_numpy() for _, seen in pairs],
        [(1 - cdist(real[PLACE], seen[PLACE]) / (2 * MATCH_M)).clip(0) for real, seen in pairs],
    )


def measure_rooms(data: Path, runs: Path) -> Tables:
    rooms = {name: data / "floors" / name for name in ("cmc1", "cmc2")}
    scores = {
        n: score_floor(room / "world.csv", fuse_room(room, runs)) for n, room in rooms.items()
    }
    yield (
        "On the floor, from four cameras' boxes",
        pd.DataFrame(scores).T[["MOTA", "IDF1", "HOTA"]],
        1,
    )


def measure_crowds(data: Path, runs: Path) -> Tables:
    """Constants were chosen on other seeds than this."""
    scores = {}
    for name, make in ROOMS.items():
        folder = runs / make.__name__.removeprefix("make_")
        cameras = [Run(path) for path in make(data, seed=0).film(folder)]
        scores[name] = score_floor(folder / "world.csv", fuse(cameras, folder / "fused"))
    yield "On the floor, from simulated boxes", pd.DataFrame(scores).T[["MOTA", "IDF1", "HOTA"]], 1


def list_sightings(fused: Run, camera: Run) -> pd.DataFrame:
    """The camera's own rows, with `fused_frame` and `fused_id`."""
    [info] = fused.sources()
    name = next(
        c.name for c in info.floor.cameras if c.find_run(fused.path) == camera.path.resolve()
    )
    own = fused.read("sightings").to_pandas().query("camera == @name", local_dict={"name": name})
    names = {"frame": "fused_frame", "person_id": "fused_id"}
    names |= {"camera_frame": "frame", "camera_person_id": "person_id"}
    return camera.read("people").to_pandas().merge(own[list(names)].rename(columns=names))


def measure_terrace(data: Path, runs: Path) -> Tables:
    names = "epfl_terrace1_c0", "epfl_terrace1_c1"
    cameras = [analyse_surveyed(data / "video" / name, runs, name) for name in names]
    floors, scores = list(_fuse_at_each_phase(cameras, runs / "terrace")), {}
    for name, camera in zip(names, cameras, strict=True):
        ways = [(camera.read("people").to_pandas(), "person_id")]
        ways += [(list_sightings(floor, camera), "fused_id") for floor in floors]
        truth = data / "video" / name / "gt.txt"
        own, *fused = (score_tracks(truth, _to_tracks(*rows))["IDF1"] for rows in ways)
        scores[name] = {"Own ids": own, "Fused ids": fused[0], "At the worst phase": min(fused)}
    yield "IDF1 in each view", pd.DataFrame(scores).T, 1


def _fuse_at_each_phase(runs: Sequence[Run], out: Path) -> Iterator[Run]:
    """As `fuse` does, and then with the ticks on each of the frames between."""
    yield (first := fuse(runs, out))
    cameras, floor = open_cameras([run.path for run in runs]), first.sources()[0].floor
    for phase in range(1, floor.grid.frames_per_tick):
        info = describe_floor(cameras, floor.cameras, Settings())
        info.floor.grid = replace(floor.grid, start_s=floor.grid.start_s - phase / floor.grid.fps)
        shutil.rmtree(path := out.with_name(f"{out.name}_{phase}"), ignore_errors=True)
        record_floor(cameras, path, info, Settings())
        yield Run(path)


def _to_tracks(people: pd.DataFrame, ids: str) -> Iterator[tuple[int, Tracks]]:
    for frame, rows in people.groupby("frame"):
        boxes, ones = rows[list(BOX_COLUMNS)].to_numpy(float), np.ones(len(rows))
        yield frame, Tracks(np.nan, rows[ids].to_numpy(), boxes, ones, ones > 0, ones, ones)


def measure_campus(data: Path, runs: Path) -> Tables:
    clips = [data / "video" / f"epfl_campus4_{name}" for name in ("c0", "c2")]
    if not (late := runs / "late.mp4").exists():
        with VideoWriter(late, (360, 288), crf=14) as writer:
            for frame in read_video(clips[1] / "video.mp4"):
                if frame.index >= LATE_FRAMES:
                    writer.write(frame.to_rgb(), (frame.index - LATE_FRAMES) / 25)
    cameras = analyse(clips[0] / "video.mp4", runs / clips[0].name), analyse(late, runs / "late")
    fused = fuse(cameras, runs / "campus")
    rows = list_sightings(fused, cameras[1])
    figures = {"offset error, frames": (rows.fused_frame - rows.frame).median() - LATE_FRAMES}
    people = fused.read("people").to_pandas().query("840 <= frame <= 1030 and group_id.notna()")
    figures |= {"people in it": people.person_id.nunique(), **score_conversation(fused)._asdict()}
    yield "No calibration, and one camera late", pd.DataFrame({"campus4": figures}).T, 2

    cameras = [analyse_surveyed(clip, runs, clip.name) for clip in clips]
    errors = {
        c.name: score_orientation(c, run).floor_error for c, run in zip(clips, cameras, strict=True)
    }
    errors["fused"] = score_fused_angles(
        clips[0], fuse(cameras, runs / "campus_surveyed"), cameras[0]
    )
    yield "Mean body error on the floor, degrees", pd.DataFrame({"campus4": errors}).T, 1


def score_fused_angles(clip: Path, fused: Run, camera: Run) -> float:
    """Of the fused people whom that camera shows in the labelled boxes."""
    truth = pd.read_csv(clip / "labels.csv").merge(
        pd.read_csv(clip / "world.csv"), on=["frame", "person"]
    )
    names = {"frame": "fused_frame", "person_id": "fused_id", "body_deg": "body_deg_fused"}
    angles = fused.read("people").to_pandas()[list(names)].rename(columns=names)
    shown, errors = list_sightings(fused, camera).merge(angles), []
    for frame, real in truth.groupby("frame"):
        seen = shown[shown.frame == frame].dropna(subset="body_deg_fused")
        rows, columns = match_boxes(
            *(t[list(BOX_COLUMNS)].to_numpy() for t in (real, seen)), LOOSE_IOU
        )
        errors += [
            *compute_error(
                seen.body_deg_fused.to_numpy()[columns], real.body_world_deg.to_numpy()[rows]
            )
        ]
    return float(np.mean(errors))


def measure_ufes(data: Path, runs: Path) -> Tables:
    """Each camera's ground points, placed through its own calibration and its pose on the floor.

    That floor is the first camera's, so it is first turned and shifted, or also scaled, to fit.
    """
    clips = sorted((data / "floors" / "ufes").glob("c?"))
    cameras = [analyse(clip / "video.mp4", runs / f"ufes_{clip.name}") for clip in clips]
    [info] = fuse(cameras, runs / "ufes").sources()
    found, true = [], []
    for clip, camera in zip(clips, info.floor.cameras, strict=True):
        points = np.array(read_ground_points(clip / "ground_points.csv"))
        found += [*to_complex(camera.views[max(camera.views)].view.camera.to_floor(points[:, :2]))]
        true += [*to_complex(points[:, 2:])]
    found, true = (np.array(points) - np.mean(points) for points in (found, true))
    found = max(found, found.conj(), key=lambda points: abs(np.vdot(points, true)))
    turn = np.vdot(found, true) / np.vdot(found, found)
    misses = {
        "As scaled by itself": abs(turn / abs(turn) * found - true),
        "Scaled to fit": abs(turn * found - true),
    }
    table = pd.DataFrame(misses).describe(percentiles=[0.5, 0.9]).T[["mean", "50%", "90%"]]
    yield "UFES, aligned by itself: metres from its ground points", table, 2


if __name__ == "__main__":
    parts = (
        measure_rooms,
        measure_crowds,
        measure_terrace,
        measure_campus,
        measure_ufes,
        measure_salsa,
        measure_teaching,
        measure_day,
    )
    print_parts(__doc__, {part.__name__.removeprefix("measure_"): part for part in parts})
