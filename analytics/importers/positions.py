"""Reads a user's table of positions and angles."""

import itertools
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from analytics.errors import InputError
from analytics.importers.tables import Column, Table, read_table
from analytics.importers.units import Units
from fformation.grouping.recording import Recording, Rows

logger = logging.getLogger(__name__)

FRAME = Column("frame", "integer", required=False)
TIME = Column("time_s", "time", required=False, aliases=("time", "timestamp", "t"))
PERSON = Column("person", "text", aliases=("person_id", "id", "tag", "tag_id", "track_id", "name"))
COLUMNS = [
    FRAME,
    TIME,
    PERSON,
    Column("x_m", allow_blank=True, aliases=("x",)),
    Column("y_m", allow_blank=True, aliases=("y",)),
    Column("body_deg", required=False, allow_blank=True, aliases=("body",)),
    Column("head_deg", required=False, allow_blank=True, aliases=("head",)),
    Column("body_confidence", required=False, allow_blank=True),
    Column("head_confidence", required=False, allow_blank=True),
]
UNIX_TIMES_S = 1e9, 4e9  # 2001 to 2096


@dataclass(frozen=True)
class Positions:
    path: Path
    recording: Recording  # on the file's own clock
    person_names: dict[int, str]  # where the file's ids are text

    @property
    def started(self) -> datetime | None:
        first_s = self.recording.time_s[0]
        is_unix = UNIX_TIMES_S[0] < first_s < UNIX_TIMES_S[1]
        return datetime.fromtimestamp(first_s, UTC) if is_unix else None


def read_positions(
    path: Path,
    headings: Mapping[str, str] | None = None,
    units: Units | None = None,
    fps: float | None = None,
) -> Positions:
    """`fps` times a table that has frame numbers only."""
    table, units = read_table(path, COLUMNS, headings), units or Units()
    if not len(table):
        raise InputError(f"{path} has a header but no rows.")
    ids, names = number_people(table["person"])
    points = np.column_stack([table["x_m"], table["y_m"]])
    if not np.isfinite(points).all(axis=1).any():
        raise InputError(f"{path} has no row with both x_m and y_m.")
    angles = [name for name in ("body_deg", "head_deg") if name in table]
    rows = Rows.complete(
        ids,
        units.to_metres(points),
        **{name: units.to_degrees(table[name], name) for name in angles},
        body_confidence=table.columns.get("body_confidence"),
        head_confidence=table.columns.get("head_confidence"),
    )
    time_s = _find_times(table, units, fps)
    recording = Recording.from_rows(rows, table.columns.get("frame"), time_s, table.locate)
    units.check(recording)
    if not angles:
        logger.info("No angles (--column body_deg=HEADING names one): going by position alone.")
    if time_s is None:
        logger.info("No times (see --fps): each frame is judged alone, and nobody is walking.")
    return Positions(path, recording, names)


def number_people(labels: np.ndarray) -> tuple[np.ndarray, dict[int, str]]:
    """Integer ids are kept. Any others are numbered from 1, and returned as each number's name."""
    names = sorted(set(labels))
    whole = [int(n.partition(".")[0]) for n in names if re.fullmatch(r"-?\d{1,18}(\.0*)?", n)]
    keep = len(set(whole)) == len(names)
    numbers = dict(zip(names, whole if keep else itertools.count(1), strict=False))
    ids = np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
    return ids, {} if keep else {number: name for name, number in numbers.items()}


def _find_times(table: Table, units: Units, fps: float | None) -> np.ndarray | None:
    if fps is None:
        return units.to_seconds(table["time_s"]) if "time_s" in table else None
    if "time_s" in table or "frame" not in table:
        raise InputError("--fps is for a table that has frame numbers and no times.")
    if not 0 < fps <= 1000:
        raise InputError(f"--fps must be above 0 and at most 1000, not {fps:g}.")
    return table["frame"] / fps
