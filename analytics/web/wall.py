"""The live wall: each source's state, its last stored frame, and the latest events."""

import json
import os
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from analytics.store.guard import EVENTS_FILE
from analytics.store.parts import read_part
from analytics.store.source_rows import SourceRows
from analytics.store.status import find_status
from analytics.web.workspace import Workspace

MOST_EVENTS = 30  # a screen's height
_TAIL_BYTES = 2**15  # holds that many events of ten members, three times over


def describe_wall(workspace: Workspace) -> dict:
    workspace.refresh()
    run, sources = workspace.run, []
    for each in run.list_with_cameras():
        for info in each.sources():
            # A floor's cameras have a run of their own, and their people are on the floor.
            rows = [s for s in workspace.study.sources if each == run and s.info.name == info.name]
            last = _read_last_frame(rows[0]) if rows else None
            status = find_status(each.source_folder(info.number), info).model_dump(mode="json")
            sources.append(
                status | {"is_live": info.is_live, "has_floor": bool(rows), "last": last}
            )
    return {"sources": sources, "events": _read_events(run.path / EVENTS_FILE)}


def _read_last_frame(source: SourceRows) -> dict | None:
    if not (frames := _read_last_rows(source, "frames")[-1:].to_pylist()):
        return None
    people, groups = (
        _read_last_rows(source, table).filter(pc.field("frame") == frames[0]["frame"]).to_pylist()
        for table in ("people", "groups")
    )
    kinds = {group["group_id"]: group["kind"] for group in groups}
    shown = "group_id", "posture", "x_m", "y_m", "body_deg", "head_deg"
    return {
        **{name: frames[0][name] for name in ("time_s", "timestamp", "calibration_id")},
        "people": [
            {"id": row["person_id"], "label": str(row["person_id"] - source.info.id_offset)}
            | {name: row[name] for name in shown}
            | {"kind": kinds.get(row["group_id"])}
            for row in people
            if not row["lifeless"]
        ],
    }


def _read_last_rows(source: SourceRows, table: str) -> pa.Table:
    is_sealed = not len(source.unsealed["frames"]) and source.files[table]
    return read_part(source.files[table][-1]) if is_sealed else source.unsealed[table]


def _read_events(path: Path) -> list[dict]:
    """The newest first. The first line read and the last may be half lines."""
    if not path.is_file() or path.is_symlink():
        return []
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        lines = file.read().splitlines()
    events = []
    for line in reversed(lines):
        with suppress(ValueError, TypeError):
            events.append(dict(json.loads(line)))
    return events[:MOST_EVENTS]
