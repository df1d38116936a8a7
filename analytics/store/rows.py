"""Per-frame results as rows of the tables, and back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.store.schema import BOX_COLUMNS, SCHEMAS
from fformation import directions
from fformation.people import Group
from trackers.boxes import Detections

_NO_BOXES = Detections.empty()
_POSTURES = np.array(["standing", "seated", None])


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
    same ones in every frame. NaN and columns left out become null. `posture` is given as
    `seated`, the chance of it.
    """

    stamp: Stamp
    people: Mapping[str, np.ndarray]
    groups: Sequence[Group] = field(default_factory=list)
    detections: Detections | None = None  # None where the detector did not run
    calibration_id: int | None = None
    drift: np.ndarray | None = None  # as in `Tracks`
    # For the floor, and in no table:
    covariance: np.ndarray | None = None  # (n, 2, 2) of the positions, in square metres
    tables: list[np.ndarray] | None = None  # their outlines in metres, whenever they change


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
            "drift": None if result.drift is None else result.drift.tolist(),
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
    if (seated := columns.pop("seated", None)) is not None:
        columns["posture"] = _POSTURES[np.where(np.isnan(seated), 2, seated >= 0.5)]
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


def read_stamp(row: Mapping[str, Any]) -> Stamp:
    """Of a row of `frames`."""
    return Stamp(**{column.name: row[column.name] for column in fields(Stamp)})


def from_tables(frames: pa.Table, people: pa.Table, id_offset: int = 0) -> Iterator[FrameResult]:
    """Stored frames as their camera gave them: with their people, and no groups or boxes."""
    columns = {
        column.name: people[column.name].to_numpy()
        for column in people.schema
        if pa.types.is_floating(column.type) and column.name != "time_s"
    }
    columns["person_id"] = people["person_id"].to_numpy() - id_offset
    columns["seated"] = pc.equal(people["posture"], "seated").cast(pa.float32()).to_numpy()
    for name in "observed", "lifeless":
        columns[name] = people[name].fill_null(False).to_numpy()
    return (
        FrameResult(
            read_stamp(row),
            {name: values[own] for name, values in columns.items()},
            detections=_NO_BOXES if row["detected"] else None,
            calibration_id=row["calibration_id"],
            drift=row["drift"] and np.array(row["drift"]),
        )
        for row, own in zip(frames.to_pylist(), _slice_by_frame(people, frames), strict=True)
    )


def _slice_by_frame(rows: pa.Table, frames: pa.Table) -> list[slice]:
    numbers, wanted = rows["frame"].to_numpy(), frames["frame"].to_numpy()
    return list(map(slice, *(numbers.searchsorted(wanted, side) for side in ("left", "right"))))
