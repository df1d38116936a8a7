"""Fusing live cameras as their rows are committed, with one stream of events."""

import logging
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from analytics.running.events.groups import Event, GroupEvents
from analytics.running.floor_layout import describe_alignment, gather_furniture, list_cameras
from analytics.running.floor_reader import FloorReader
from analytics.running.floor_recorder import FloorRecorder
from analytics.running.fuse import describe_floor, find_floor
from analytics.running.jobs import Report, Reporter, remove_old_rows
from analytics.running.realignment import place_by_people, place_known
from analytics.running.recorder import COMMIT_EVERY_S
from analytics.running.stored_cameras import StoredCamera
from analytics.settings import Settings
from analytics.sources.backoff import Backoff
from analytics.sources.cameras import shorten_lags
from analytics.store.floor_info import PlacedView
from analytics.store.run import Run
from analytics.store.writer import SourceWriter

log = logging.getLogger(__name__)

POLL_S = 0.25
LIVE_LAG_S = 1.0  # of fusion: enough to outvote a passing false box
PATIENCE_S = 5.0  # for a camera whose rows are behind the others', before it counts as down
# Of footage, for which the floor waits for all cameras to be placed. Their rows wait on disk.
START_S = 120.0
RECENT_S = 360.0  # of each camera that is compared when it is placed, or checked
FIRST_RATE_S = 2.0  # of footage, from which the floor's frame rate is taken
# Between attempts to place a camera, at first and at most; and between checks once all are placed.
RETRY_S, LONGEST_RETRY_S, RECHECK_S = 5.0, 60.0, 600.0


class LiveFloor:
    """Call `poll` a few times a second, and `close` once the cameras have stopped."""

    def __init__(
        self, cameras: Sequence[StoredCamera], out: Path, settings: Settings, report: Report
    ) -> None:
        lag_s = min(settings.floor.lag_s, LIVE_LAG_S)
        self._settings = shorten_lags(settings).replace(floor={"lag_s": lag_s})
        self._cameras, self._out, self._report = cameras, out, report
        self._info = find_floor(cameras, out)
        floor = self._info and self._info.floor
        self._placed = floor.cameras if floor else list_cameras(cameras, [], out)
        self._retry, self._align_at_s = Backoff(RETRY_S, LONGEST_RETRY_S), 0.0
        self._unplaced: list[str] = []
        self._recorder: FloorRecorder | None = None
        self._moved_at = self._committed_at = time.monotonic()
        self._is_ended = True

    def follow(self, stop: threading.Event) -> None:
        try:
            while not stop.wait(POLL_S):
                self.poll()
            self.poll(is_last=True)
        finally:
            self.close()

    def poll(self, is_last: bool = False) -> None:
        for camera in self._cameras:
            camera.refresh()
        self._align(is_last)
        if not (recorder := self._recorder or self._begin(is_last)):
            return
        ends_s = [end_s for end_s in self._reader.list_ends_s() if end_s is not None]
        until_s = max(min(ends_s), max(ends_s) - PATIENCE_S * (not is_last))
        while self._reader.state.reached_s <= until_s:
            self._moved_at, self._is_ended = time.monotonic(), False
            results = recorder.push(self._reader.step(until_s))
            self._publish(recorder, self._watch(recorder).push(results))
        is_silent = time.monotonic() - self._moved_at > 2 * PATIENCE_S
        if not self._is_ended and (is_last or is_silent):
            self._end_everything(recorder)
        if self._reporter.is_due:
            self._reporter.send(
                state="down" if self._is_ended else "running",
                time_s=self._reader.state.reached_s - recorder.floor.grid.start_s,
                people=None if self._is_ended else self._reader.state.fuser.people_in_view,
            )
            self._writer.seal_if_due()

    def close(self) -> None:
        if self._recorder:
            self._reporter.send(state="stopped")
            self._writer.__exit__()

    def _align(self, is_last: bool) -> None:
        before = [dict(camera.views) for camera in self._placed]
        place_known(self._cameras, self._placed)
        if self._list_unplaced() != self._unplaced:
            self._retry.reset()
            self._align_at_s = 0.0
        if (seen_s := self._measure_seen_s()) >= self._align_at_s or (is_last and self._unplaced):
            place_by_people(self._cameras, self._placed, RECENT_S)
            is_settled = sum(not view.through for view in self._list_latest_views()) <= 1
            wait_s = (
                RECHECK_S if is_settled and not self._list_unplaced() else self._retry.lengthen()
            )
            self._align_at_s = seen_s + wait_s
        unplaced, self._unplaced = self._unplaced, self._list_unplaced()
        is_new = unplaced != self._unplaced or before != [camera.views for camera in self._placed]
        if self._recorder and is_new:
            self._record_alignment(self._recorder)

    def _list_latest_views(self) -> list[PlacedView]:
        return [camera.views[max(camera.views)] for camera in self._placed if camera.views]

    def _list_unplaced(self) -> list[str]:
        return [
            camera.name
            for stored, camera in zip(self._cameras, self._placed, strict=True)
            if max((known["id"] for known in stored.info.calibrations), default=0)
            not in camera.views
        ]

    def _measure_seen_s(self) -> float:
        """The longest that any camera has run."""
        return max((s[1] - s[0] for camera in self._cameras if (s := camera.span_s)), default=0)

    def _begin(self, is_last: bool) -> FloorRecorder | None:
        if self._info is None:
            spans = (c.span_s for c, p in zip(self._cameras, self._placed, strict=True) if p.views)
            first_s = next(filter(None, spans), None)
            is_waiting = self._unplaced and self._measure_seen_s() < START_S and not is_last
            if is_waiting or not first_s or first_s[1] - first_s[0] < FIRST_RATE_S:
                return None
            Run.check_unused(self._out)
            info = describe_floor(self._cameras, self._placed, self._settings)
            self._info = info.model_copy(update={"is_live": True, "notes": []})
        output = self._settings.output
        self._writer = SourceWriter(
            Run.create(self._out, ["sightings"]),
            self._info,
            output.seal_every_s,
            lambda writer: remove_old_rows(writer, output.keep_days),
        ).__enter__()
        self._reporter = Reporter(self._writer, self._report)
        self._recorder = FloorRecorder(self._writer, self._settings.grouping)
        state = self._recorder.checkpoint.reader
        self._reader = FloorReader(self._cameras, self._settings.floor, state)
        self._is_ended = not self._recorder.checkpoint.announced.seats
        self._record_alignment(self._recorder)
        return self._recorder

    def _record_alignment(self, recorder: FloorRecorder) -> None:
        floor, info = recorder.floor.model_copy(update={"cameras": self._placed}), self._writer.info
        furniture, notes = (
            gather_furniture(self._cameras, self._placed),
            describe_alignment(self._cameras, floor),
        )
        lacks = [
            f"'{name}' is not on the floor, so those whom only it sees are missing. It joins once "
            "it has metres and shares walkers with a camera that is."
            for name in self._unplaced
        ]
        for line in [line for line in lacks if line not in info.inherited_shortfalls]:
            log.warning("%s", line)
        for line in (
            notes if len(notes) != len(info.notes) or lacks != info.inherited_shortfalls else ()
        ):
            log.info("%s", line)
        self._writer.update_info(
            floor=floor,
            notes=notes,
            inherited_shortfalls=lacks,
            tables=furniture["tables"],
            zones=furniture["zones"] | self._settings.camera.zones,
        )
        self._reader.place(self._placed)
        recorder.set_tables()

    def _end_everything(self, recorder: FloorRecorder) -> None:
        groups, self._is_ended = self._watch(recorder), True
        results = recorder.push(self._reader.flush()) + recorder.flush()
        self._publish(recorder, groups.push(results) + groups.end_all(), must_commit=True)

    def _watch(self, recorder: FloorRecorder) -> GroupEvents:
        info, settle_s = self._writer.info, self._settings.events.settle_s
        return GroupEvents(info.name, info.id_offset, settle_s, recorder.checkpoint.announced)

    def _publish(
        self, recorder: FloorRecorder, events: list[Event], must_commit: bool = False
    ) -> None:
        """An event must not name an id that a kill could still take back."""
        if events or must_commit or time.monotonic() - self._committed_at >= COMMIT_EVERY_S:
            recorder.commit(camera.info.doubt for camera in self._cameras)
            self._committed_at = time.monotonic()
        for event in events:
            self._report(event)
