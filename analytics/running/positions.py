"""Makes a run from positions that came without pictures."""

import itertools
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import numpy as np

from analytics.importers.positions import Positions
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.run import Run
from analytics.store.writer import FRAMES_PER_COMMIT, SourceWriter
from fformation.grouping import Decider, GroupingSettings
from fformation.grouping.affinity import compute_checksum


def write_groups(positions: Positions, out: Path, settings: GroupingSettings) -> Iterator[int]:
    """Writes the run, yielding the number of frames in each batch. What was yielded is kept."""
    Run.check_unused(out)
    first_s = float(positions.recording.time_s[0])
    info = SourceInfo(
        name=positions.path.stem,
        files=[str(positions.path.resolve())],
        started=positions.started,
        first_time_s=None if np.isnan(first_s) else first_s,
        settings={
            "grouping": settings.model_dump(),
            "recording": {"time_zone": positions.time_zone},
        },
        models={"affinity": compute_checksum()},
        person_names=positions.person_names,
        notes=positions.notes,
    )
    results = _list_results(positions, Decider(settings))
    with SourceWriter(Run.create(out), info) as writer:
        while batch := list(itertools.islice(results, FRAMES_PER_COMMIT)):
            writer.commit(to_tables(info.name, batch))
            yield len(batch)
        writer.update_info(finished=True)


def _list_results(positions: Positions, decider: Decider) -> Iterator[FrameResult]:
    recording, started, file = positions.recording, positions.started, str(positions.path.resolve())
    times = (recording.time_s - recording.time_s[0]).round(6).tolist()
    after_gap = recording.find_outages().tolist()
    for index, decision in enumerate(recording.decide(decider)):
        frame, time_s = int(recording.frames[index]), times[index]
        timestamp = started + timedelta(seconds=time_s) if started else None
        stamp = Stamp(
            frame, None if np.isnan(time_s) else time_s, timestamp, file, frame, after_gap[index]
        )
        people = vars(recording.get_rows(index)) | decision.columns
        people["person_id"] = people.pop("ids")
        people["x_m"], people["y_m"] = people.pop("positions").T
        yield FrameResult(stamp, people, decision.groups)
