"""Reads a user's table of positions and angles, and writes its groups as a run."""

import itertools
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from analytics.tabular import Column, Table, read_table
from analytics.units import Units
from fformation.grouping import Grouper, GroupingSettings
from fformation.grouping.affinity import compute_checksum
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
FRAMES_PER_COMMIT = 2000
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
        raise ValueError(f"{path} has a header but no rows.")
    ids, names = number_people(table["person"])
    points = np.column_stack([table["x_m"], table["y_m"]])
    if not np.isfinite(points).all(axis=1).any():
        raise ValueError(f"{path} has no row with both x_m and y_m.")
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
        raise ValueError("--fps is for a table that has frame numbers and no times.")
    if not 0 < fps <= 1000:
        raise ValueError(f"--fps must be above 0 and at most 1000, not {fps:g}.")
    return table["frame"] / fps


def check_unused(out: Path) -> None:
    Run.check_usable(out)
    if Run(out).sources():
        raise ValueError(f"{out} already holds a run: choose a new folder, or delete that one.")


def write_groups(positions: Positions, out: Path, settings: GroupingSettings) -> Iterator[int]:
    """Writes the run, yielding the number of frames in each batch. What was yielded is kept."""
    check_unused(out)
    first_s = float(positions.recording.time_s[0])
    info = SourceInfo(
        name=positions.path.stem,
        files=[str(positions.path.resolve())],
        started=positions.started,
        first_time_s=None if np.isnan(first_s) else first_s,
        settings={"grouping": settings.model_dump()},
        models={"affinity": compute_checksum()},
        person_names=positions.person_names,
    )
    results = _list_results(positions, Grouper(settings))
    with SourceWriter(Run.create(out), info) as writer:
        while batch := list(itertools.islice(results, FRAMES_PER_COMMIT)):
            writer.commit(to_tables(info.name, batch))
            yield len(batch)
        writer.update_info(finished=True)


def _list_results(positions: Positions, grouper: Grouper) -> Iterator[FrameResult]:
    recording, started, file = positions.recording, positions.started, str(positions.path.resolve())
    times = (recording.time_s - recording.time_s[0]).round(6).tolist()
    after_gap = recording.find_outages().tolist()
    for index, groups in enumerate(recording.find_groups(grouper)):
        frame, time_s = int(recording.frames[index]), times[index]
        timestamp = started + timedelta(seconds=time_s) if started else None
        stamp = Stamp(
            frame, None if np.isnan(time_s) else time_s, timestamp, file, frame, after_gap[index]
        )
        people = vars(recording.get_rows(index)).copy()
        people["person_id"] = people.pop("ids")
        people["x_m"], people["y_m"] = people.pop("positions").T
        yield FrameResult(stamp, people, groups)
