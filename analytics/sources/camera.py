"""A live camera as a stream of frames and outages, which never falls far behind."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from queue import Empty

import av

from analytics.errors import InputError
from analytics.media.video import Frame, Size, get_time, measure
from analytics.settings.sources import LiveSettings
from analytics.sources.address import Address
from analytics.sources.blindness import Blindness
from analytics.sources.clock import LiveClock
from analytics.sources.connection import Arrival, Connection, Loss, Session
from analytics.store.rows import Stamp

# By how long a frame has waited: fewer keyframes, then no analysis, then not even decoding.
HURRY_S = 0.25
SKIP_S = 0.8
DROP_S = 2.5
LONGEST_SKIP_S = 5.0  # more than this is a gap
FIRST_PICTURE_S = 20.0  # some cameras send keyframes this seldom


@dataclass(frozen=True)
class Shot:
    stamp: Stamp
    frame: Frame
    arrived: float  # time.monotonic()

    @property
    def is_late(self) -> bool:
        return time.monotonic() - self.arrived > HURRY_S


@dataclass(frozen=True)
class Outage:
    reason: str


class Camera:
    """`last`, `started` and `size` carry on from an earlier run of it."""

    def __init__(
        self,
        address: Address,
        settings: LiveSettings,
        *,
        pixel_aspect: float | None = None,
        last: Stamp | None = None,
        started: datetime | None = None,
        size: Size | None = None,
        is_proven: bool = False,
    ) -> None:
        self.started = started and started.astimezone(UTC)
        self.skipped = self.reconnects = 0
        self.has_people = False  # for the caller to keep up to date
        self._address, self._settings = address, settings
        self._pixel_aspect, self._size = pixel_aspect, size
        self._number = last.frame if last else -1
        self._clock = LiveClock(last.time_s or 0.0) if last else LiveClock()
        self._blindness = Blindness(settings.frozen_s)
        self._observed_s = self._clock.last_s
        self._is_gap = last is not None
        self._session: Session | None = None
        self._zero: float | None = None  # time.monotonic() where time_s is 0; None until a picture
        self._due = 0.0  # when the next picture must have arrived
        self._needs_keyframe = self._has_had_pictures = False
        self._connection = Connection(address, settings, is_proven)

    def close(self) -> None:
        self._connection.close()

    def read(self, timeout_s: float) -> list[Shot | Outage]:
        """What the next packet brings, if one comes in time. An outage may be told many times."""
        try:
            entry = self._connection.inbox.get(timeout=timeout_s)
        except Empty:
            return self._check_watchdog(time.monotonic())
        if isinstance(entry, Loss):
            if entry.is_mistake:
                raise InputError(f"cannot use the camera {self._address}: {entry.reason}.")
            was_abandoned = self._session is not None and self._session.abandoned.is_set()
            self._session = None
            return [] if was_abandoned else [self._go_dark(entry.reason)]
        if entry.session.abandoned.is_set():
            return []
        if entry.session is not self._session:
            self._session, self._zero, self._due = entry.session, None, entry.at + FIRST_PICTURE_S
        found = [self._take(picture, entry) for picture in self._decode(entry)]
        return [*filter(None, found), *self._check_watchdog(entry.at)]

    def _decode(self, arrival: Arrival) -> list[av.VideoFrame]:
        is_stale = time.monotonic() - arrival.at > DROP_S
        self._needs_keyframe = is_stale or (self._needs_keyframe and not arrival.packet.is_keyframe)
        if self._needs_keyframe:
            self._due = max(self._due, arrival.at + self._settings.timeout_s)
            self._number += self._number >= 0
            self.skipped += 1
            return []
        try:
            return arrival.session.decoder.decode(arrival.packet)
        except av.FFmpegError:
            return []

    def _take(self, picture: av.VideoFrame, arrival: Arrival) -> Shot | Outage | None:
        self._due = arrival.at + self._settings.timeout_s
        if self._zero is None:
            self._zero = self._start_clock(arrival.at)
        time_s = self._clock.tell(get_time(picture), arrival.at - self._zero)
        self._number += 1
        if self._number and time.monotonic() - arrival.at > SKIP_S:
            self.skipped += 1
            return None
        if problem := self._blindness.check(picture, time_s, self.has_people):
            return self._go_dark(problem)
        aspect = self._pixel_aspect or arrival.session.pixel_aspect
        self._size = self._size or measure(picture, aspect, self._address)
        is_gap = self._is_gap or time_s - self._observed_s > LONGEST_SKIP_S
        self._is_gap, self._observed_s = False, time_s
        timestamp = self.started and self.started + timedelta(seconds=time_s)
        stamp = Stamp(self._number, time_s, timestamp, after_gap=is_gap and self._number > 0)
        return Shot(stamp, Frame(self._number, time_s, picture, self._size), arrival.at)

    def _start_clock(self, arrived: float) -> float:
        now = datetime.now(UTC) - timedelta(seconds=time.monotonic() - arrived)
        self.started = self.started or now
        self.reconnects += self._has_had_pictures
        self._has_had_pictures = True
        self._clock.reconnect()
        return arrived - (now - self.started).total_seconds()

    def _check_watchdog(self, now: float) -> list[Shot | Outage]:
        if self._session is None or self._session.abandoned.is_set() or now < self._due:
            return []
        self._session.abandoned.set()
        return [self._go_dark("it sends no pictures")]

    def _go_dark(self, reason: str) -> Outage:
        self._is_gap = True
        return Outage(reason)
