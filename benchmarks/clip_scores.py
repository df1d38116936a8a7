"""Scores a run of epfl_campus4_c0: its body angles, and its conversation."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from analytics.store.run import Run
from analytics.store.schema import BOX_COLUMNS
from benchmarks.clip_runs import match_boxes
from fformation.directions import compute_error

LOOSE_IOU = 0.3  # for true boxes that were made from points, not drawn
# Model-labelled frames.
TRIO, QUIET = range(840, 1031), [*range(640), *range(1141, 1999)]


class Orientation(NamedTuple):
    view_error: float
    floor_error: float  # means something only for a run with the clip's ground points
    covered: float  # the share of the labels that have an angle


class Conversation(NamedTuple):
    trio_found: float
    group_ids: int
    false_alarm: float


def score_orientation(clip: Path, run: Run) -> Orientation:
    truth = pd.read_csv(clip / "labels.csv").merge(
        pd.read_csv(clip / "world.csv"), on=["frame", "person"]
    )
    people = run.read("people").to_pandas().dropna(subset=["body_view_deg", "body_deg"])
    errors = []
    for frame, real in truth.groupby("frame"):
        seen = people[people.frame == frame]
        rows, columns = match_boxes(
            *(t[list(BOX_COLUMNS)].to_numpy() for t in (real, seen)), LOOSE_IOU
        )
        found = seen[["body_view_deg", "body_deg"]].to_numpy()[columns]
        errors += [*compute_error(found, real[["body_deg", "body_world_deg"]].to_numpy()[rows])]
    return Orientation(*np.mean(errors, axis=0).tolist(), len(errors) / len(truth))


def score_conversation(run: Run) -> Conversation:
    formations = run.read("groups").to_pandas().query("kind == 'formation'")
    sizes = formations.groupby("frame")["size"].agg(list)
    return Conversation(
        float(np.mean([sizes.get(frame) == [3] for frame in TRIO])),
        formations[formations.frame.isin(TRIO)].group_id.nunique(),
        float(np.isin(QUIET, sizes.index).mean()),
    )
