"""The second half of a floor of several cameras: fused people in, groups and sightings out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

from analytics.pipeline.floor import FloorStages, FloorState
from analytics.store.rows import FrameResult, Stamp
from analytics.store.schema import BOX_COLUMNS
from fformation.grouping import GroupingSettings
from trackers.fusion.results import Appearances, Fused

# What the other cameras make of a sighting's angles, relative to its own camera.
LABEL_COLUMNS = "others_body_view_deg", "others_body_confidence"


@dataclass
class FusedState:
    floor: FloorState = field(default_factory=FloorState)
    unwritten: Appearances = field(default_factory=Appearances)


class FusedPipeline:
    """Frames come out once and in order, after the grouping's lag."""

    def __init__(
        self, grouping: GroupingSettings, state: FusedState, fps: float, started: datetime | None
    ) -> None:
        self.state, self._fps, self._started = state, fps, started
        self.floor = FloorStages(grouping, state.floor)

    def push(self, batches: Iterable[Fused]) -> list[FrameResult]:
        finished = []
        for fused in batches:
            self.state.unwritten = Appearances.join([self.state.unwritten, fused.appearances])
            for frame in self._list_frames(fused):
                finished += self.floor.push(frame)
        return finished

    def take_sightings(self, frames: pa.Table, names: Sequence[str]) -> pa.Table:
        """The rows of `sightings` for these rows of `frames`, which are the next to be written."""
        numbers, held = frames["frame"].to_numpy(), self.state.unwritten
        count = np.searchsorted(held.frame, numbers[-1], "right")
        rows, self.state.unwritten = held[:count], held[count:]
        when = frames.select(["source", "frame", "time_s", "timestamp"])
        when = when.take(np.searchsorted(numbers, rows.frame))
        reals = *rows.boxes.T, rows.others_view_deg, rows.others_confidence
        columns = {
            "person_id": rows.ids,
            "camera": pa.array(names).take(rows.camera),
            "camera_frame": rows.camera_frame,
            "camera_person_id": rows.camera_ids,
        } | {
            name: pa.array(values.astype(np.float32), from_pandas=True)
            for name, values in zip((*BOX_COLUMNS, *LABEL_COLUMNS), reals, strict=True)
        }
        return pa.table(dict(zip(when.column_names, when.columns, strict=True)) | columns)

    def _list_frames(self, fused: Fused) -> Iterator[FrameResult]:
        frames, people = fused.frames, fused.people
        error_m = people.error_m.astype(np.float32)  # as `regroup` will read it
        columns = {
            "person_id": people.ids,
            "confidence": np.where(people.confidence > 0, people.confidence, np.nan),
            "observed": people.observed,
            "lifeless": np.zeros(len(people), bool),
            "x_m": people.positions[:, 0],
            "y_m": people.positions[:, 1],
            "position_error_m": error_m,
            "seated": np.where(np.isnan(people.seated), np.nan, people.seated >= 0.5),
            "body_deg": people.angles_deg[:, 0],
            "head_deg": people.angles_deg[:, 1],
            "body_confidence": people.angle_confidence[:, 0],
            "head_confidence": people.angle_confidence[:, 1],
        }
        covariance = error_m[:, None, None] ** 2 * np.eye(2)
        ends = np.searchsorted(people.frame, frames.frame, "right").tolist()
        for number, after_gap, own in zip(
            frames.frame.tolist(),
            frames.after_gap.tolist(),
            map(slice, [0, *ends], ends),
            strict=True,
        ):
            time_s = round(number / self._fps, 6)
            timestamp = self._started and self._started + timedelta(seconds=time_s)
            yield FrameResult(
                Stamp(number, time_s, timestamp, after_gap=after_gap),
                {name: values[own] for name, values in columns.items()},
                covariance=covariance[own],
            )
