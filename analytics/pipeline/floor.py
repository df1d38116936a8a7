"""What each floor does: people in, the same people with their groups out. It needs no pictures."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from analytics.store.rows import FrameResult
from fformation.grouping import Decider, Decision, GrouperState, GroupingSettings
from fformation.people import People


@dataclass
class FloorState:
    grouper: GrouperState = field(default_factory=GrouperState)
    ungrouped: deque[FrameResult] = field(default_factory=deque)
    calibration_id: int | None = None


class FloorStages:
    """Gives each frame back once, in order, after the grouping's lag."""

    def __init__(self, settings: GroupingSettings, state: FloorState | None = None) -> None:
        self.state = state or FloorState()
        self.grouper = Decider(settings, self.state.grouper)

    def push(self, frame: FrameResult) -> list[FrameResult]:
        state = self.state
        # With another calibration, positions jump, which cannot be within one group.
        is_break = frame.stamp.after_gap or frame.calibration_id != state.calibration_id
        finished = self.flush() if is_break else []
        state.calibration_id = frame.calibration_id
        state.ungrouped.append(frame)
        if frame.tables is not None:
            self.grouper.set_tables(frame.tables)
        return finished + self._attach(self.grouper.push(to_people(frame)))

    def drain(self) -> list[FrameResult]:
        """Every frame still held. Groups carry on if more frames come."""
        return self._attach(self.grouper.drain())

    def flush(self) -> list[FrameResult]:
        """Every frame still held. All groups end."""
        return self._attach(self.grouper.flush())

    def group_all(self, frames: Iterable[FrameResult]) -> Iterator[FrameResult]:
        for frame in frames:
            yield from self.push(frame)
        yield from self.flush()

    def _attach(self, decisions: list[Decision]) -> list[FrameResult]:
        frames = [self.state.ungrouped.popleft() for _ in decisions]
        return [
            replace(frame, people={**frame.people, **decision.columns}, groups=decision.groups)
            for frame, decision in zip(frames, decisions, strict=True)
        ]


def to_people(frame: FrameResult) -> People:
    columns, time_s = frame.people, frame.stamp.time_s
    positions = np.column_stack([columns["x_m"], columns["y_m"]])
    if "lifeless" in columns:
        # With no place on the floor, a poster joins no group.
        positions[columns["lifeless"]] = np.nan
    return People(
        np.nan if time_s is None else time_s,
        columns["person_id"],
        positions,
        columns["body_deg"],
        columns["head_deg"],
        columns["body_confidence"],
        columns["head_confidence"],
        seated=columns.get("seated"),
        position_covariance=frame.covariance,
    )
