"""Runs of whole clips with default settings, kept in a folder and read back frame by frame."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from analytics.pipeline.camera import CUE_COLUMNS
from analytics.store.run import Run
from analytics.store.schema import BOX_COLUMNS
from trackers.boxes import Tracks, compute_iou
from trackers.tracking.occlusion import compute_visibility


class Moment(NamedTuple):
    tracks: Tracks
    positions: np.ndarray
    groups: list[dict]  # rows of the groups table


def call(*arguments: object) -> None:
    command = [sys.executable, "-m", "analytics", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def analyse(video: Path, out: Path, *options: object) -> Run:
    """The run in `out`, made now unless it is there and finished."""
    if not out.exists() or not all(source.finished for source in Run.open(out).sources()):
        call("run", video, "--out", out, *options)
    return Run.open(out)


def read_moments(run: Run) -> list[Moment]:
    people = run.read("people").to_pandas().groupby("frame")
    by_frame = {frame: rows for frame, rows in people}  # noqa: C416
    groups: dict[int, list[dict]] = {}
    for group in run.read("groups").to_pylist():
        groups.setdefault(group["frame"], []).append(group)
    moments, nobody = [], people.head(0)
    for frame in run.read("frames").select(["frame", "time_s"]).to_pylist():
        rows = by_frame.get(frame["frame"], nobody)
        boxes, observed = rows[list(BOX_COLUMNS)].to_numpy(float), rows.observed.to_numpy()
        tracks = Tracks(
            time_s=frame["time_s"],
            ids=rows.person_id.to_numpy(),
            boxes=boxes,
            confidence=rows.confidence.to_numpy(),
            observed=observed,
            detection_rows=np.arange(observed.sum()),
            visibility=compute_visibility(boxes),
            lifeless_ids=tuple(rows.person_id[rows.lifeless]),
            cues=rows[list(CUE_COLUMNS)].assign(present=1.0).to_numpy(float),
        )
        positions = rows[["x_m", "y_m"]].to_numpy(float)
        moments.append(Moment(tracks, positions, groups.get(frame["frame"], [])))
    return moments


def match_boxes(true: np.ndarray, found: np.ndarray, least_iou: float) -> tuple[np.ndarray, ...]:
    """The rows of `true`, and of `found`, that are paired one to one."""
    overlap = compute_iou(true, found)
    rows, columns = linear_sum_assignment(overlap * (overlap >= least_iou), maximize=True)
    good = overlap[rows, columns] >= least_iou
    return rows[good], columns[good]


def relabel_groups(moment: Moment, true_ids: dict[int, int]) -> list[set[int]]:
    """The groups found, under the true ids. Whoever has none matches nobody."""
    return [{true_ids.get(i, -i) for i in group["members"]} for group in moment.groups]
