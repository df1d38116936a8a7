"""Reading aligned cameras' rows, span by span, into the people of one floor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from analytics.running.stored_cameras import StoredCamera
from analytics.store.floor_info import FloorCamera
from trackers.fusion.footage import LONGEST_STEP_S
from trackers.fusion.fuser import Fuser, FuserState
from trackers.fusion.results import Fused
from trackers.fusion.settings import FloorSettings

SPAN_S = 60.0  # of footage in memory at a time


@dataclass
class ReaderState:
    fuser: FuserState
    read_to_s: list[float]  # for each camera, on its own clock

    @property
    def reached_s(self) -> float:
        return self.fuser.grid.to_time_s(self.fuser.next_tick)


class FloorReader:
    """Times are on the shared clock."""

    def __init__(
        self, cameras: Sequence[StoredCamera], settings: FloorSettings, state: ReaderState
    ) -> None:
        self.state, self._cameras, self._fuser = state, cameras, Fuser(settings, state.fuser)

    def place(self, placed: Sequence[FloorCamera]) -> None:
        for feed, camera in zip(self.state.fuser.feeds, placed, strict=True):
            feed.views = {number: one.view for number, one in camera.views.items()}

    def list_ends_s(self) -> list[float | None]:
        """The time of each camera's last frame. None for one that has no frames or no place."""
        return [
            float(feed.views[max(feed.views)].pose.to_floor_s(span_s[1]))
            if feed.views and (span_s := camera.span_s)
            else None
            for feed, camera in zip(self.state.fuser.feeds, self._cameras, strict=True)
        ]

    def list_late_cameras(self) -> list[str]:
        """Those with unread frames of times that the floor has passed."""
        has_begun = max(self.state.read_to_s) > -math.inf
        return [
            camera.name
            for camera, next_s in zip(self._cameras, self._list_next_s(), strict=True)
            if has_begun and next_s < self.state.reached_s - LONGEST_STEP_S
        ]

    def step(self, until_s: float) -> list[Fused]:
        """Fuses the next span, or the rest up to that time. A long outage takes one step."""
        reached_s, read_to_s = self.state.reached_s, self.state.read_to_s
        until_s = min(max(reached_s, min(self._list_next_s())) + SPAN_S, until_s)
        for number, camera in enumerate(self._cameras):
            poses = [view.pose for view in self.state.fuser.feeds[number].views.values()]
            if poses and (span_s := camera.span_s):
                # What it gives for times that are already written is of no use.
                from_s = min(float(pose.to_camera_s(reached_s - SPAN_S)) for pose in poses)
                from_s = max(from_s, read_to_s[number])
                to_s = max(float(pose.to_camera_s(until_s + LONGEST_STEP_S)) for pose in poses)
                to_s = min(to_s, math.nextafter(span_s[1], math.inf))
                if from_s < to_s:
                    self._fuser.push(number, camera.read(from_s, to_s))
                    read_to_s[number] = to_s
        return list(self._fuser.advance(until_s))

    def flush(self) -> list[Fused]:
        return list(self._fuser.flush())

    def _list_next_s(self) -> list[float]:
        """For each camera, a time before which it has no unread frames."""
        read = zip(self.state.fuser.feeds, self._cameras, self.state.read_to_s, strict=True)
        return [
            min((float(v.pose.to_floor_s(own_s)) for v in feed.views.values()), default=math.inf)
            for feed, camera, read_to_s in read
            for own_s in [camera.find_next_s(read_to_s)]
        ]
