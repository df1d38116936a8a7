"""Turning per-frame results into rows of the four tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pyarrow as pa

from analytics.store.schema import BOX_COLUMNS, SCHEMAS
from fformation import directions
from fformation.people import Group
from trackers.boxes import Detections


@dataclass(frozen=True)
class Stamp:
    """When a frame was, and where it came from."""

    frame: int
    time_s: float | None
    timestamp: datetime | None = None
    file: str | None = None
    file_frame: int | None = None
    after_gap: bool = False  # nothing was observed between the previous frame and this one


@dataclass(frozen=True)
class FrameResult:
    """One finished frame.

    `people` holds columns of the people table: `person_id` and any others but `group_id`, the
    same ones in every frame. NaN and columns left out become null.
    """

    stamp: Stamp
    people: Mapping[str, np.ndarray]
    groups: Sequence[Group] = field(default_factory=list)
    detections: Detections | None = None  # None where the detector did not run
    calibration_id: int | None = None


def to_tables(
    source: str, results: Sequence[FrameResult], id_offset: int = 0
) -> dict[str, pa.Table]:
    """Rows for `SourceWriter.commit`. `id_offset` is added to every person and group id."""
    if not results:
        return {}
    frames = _make_frames(source, results)
    when = frames.select(["source", "frame", "time_s", "timestamp"])
    people_counts = frames["n_people"].to_numpy()
    group_counts = [len(result.groups) for result in results]
    found = [result.detections or Detections.empty() for result in results]
    return {
        "frames": frames,
        "people": _assemble("people", when, people_counts, _list_people(results, id_offset)),
        "groups": _assemble("groups", when, group_counts, _list_groups(results, id_offset)),
        "detections": _assemble("detections", when, list(map(len, found)), _list_boxes(found)),
    }


def _make_frames(source: str, results: Sequence[FrameResult]) -> pa.Table:
    rows = [
        {
            **vars(result.stamp),
            "source": source,
            "n_people": len(result.people["person_id"]),
            "detected": result.detections is not None,
            "calibration_id": result.calibration_id,
        }
        for result in results
    ]
    return pa.Table.from_pylist(rows, SCHEMAS["frames"])


def _list_people(results: Sequence[FrameResult], id_offset: int) -> dict[str, np.ndarray | list]:
    columns = {
        name: np.concatenate([result.people[name] for result in results])
        for name in results[0].people
    }
    for name in [name for name in columns if name.endswith("_deg")]:
        # After rounding, which can reach 360.
        columns[name] = directions.wrap(columns[name].astype(np.float32))
    group_ids: list[int | None] = []
    for result in results:
        group_of = {m: group.id + id_offset for group in result.groups for m in group.members}
        group_ids += map(group_of.get, result.people["person_id"].tolist())
    person_ids = columns["person_id"].astype(np.int64) + id_offset
    return {**columns, "person_id": person_ids, "group_id": group_ids}


def _list_groups(results: Sequence[FrameResult], id_offset: int) -> dict[str, list]:
    groups = [group for result in results for group in result.groups]
    return {
        "group_id": [group.id + id_offset for group in groups],
        "kind": [group.kind for group in groups],
        "size": [len(group.members) for group in groups],
        "members": [[member + id_offset for member in group.members] for group in groups],
        "x_m": [group.centre[0] for group in groups],
        "y_m": [group.centre[1] for group in groups],
        "confidence": [group.confidence for group in groups],
    }


def _list_boxes(found: Sequence[Detections]) -> dict[str, np.ndarray]:
    boxes = np.concatenate([detections.boxes for detections in found])
    confidence = np.concatenate([detections.confidence for detections in found])
    return {**dict(zip(BOX_COLUMNS, boxes.T, strict=True)), "confidence": confidence}


def _assemble(
    name: str,
    when: pa.Table,
    rows_per_frame: np.ndarray | list[int],
    columns: Mapping[str, np.ndarray | list],
) -> pa.Table:
    rows = when.take(np.repeat(np.arange(len(when)), rows_per_frame))
    for column in list(SCHEMAS[name])[when.num_columns :]:
        if column.name in columns:
            values = pa.array(columns[column.name], column.type, from_pandas=True)
        else:
            values = pa.nulls(len(rows), column.type)
        rows = rows.append_column(column, values)
    return rows
