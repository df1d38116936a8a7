"""A live camera as a stream of frames and outages, which never falls far behind."""

import time
from collections import deque
from dataclasses import dataclass
from datetime import timedelta
from queue import Empty
from statistics import median_high

import av

from analytics.errors import InputError
from analytics.media.frames import Frame, Size, get_time, measure
from analytics.settings.sources import LiveSettings
from analytics.sources.address import Address
from analytics.sources.clock import LiveClock, SystemClock
from analytics.sources.connection import (
    LONGEST_SILENCE_S,
    Arrival,
    Connection,
    Disconnection,
    Session,
)
from analytics.sources.picture_check import PictureCheck
from analytics.store.rows import Stamp

# By how long a frame has waited: fewer keyframes, then no analysis, then not even decoding.
HURRY_S = 0.25
SKIP_S = 0.8
DROP_S = 2.5
LONGEST_SKIP_S = 5.0  # tracks cannot bridge more, so it is a gap
LONGEST_KEYFRAME_WAIT_S = 120.0  # cameras that save bandwidth send one in a minute
MISSED_FRAMES = 2.5  # a slow camera is down after this many of its intervals: one lost, and jitter


@dataclass(frozen=True)
class LiveFrame:
    stamp: Stamp
    frame: Frame
    arrived: float  # time.monotonic()
    clock_change_s: float = 0.0  # by how much the system clock was set since the frame before

    @property
    def is_late(self) -> bool:
        return time.monotonic() - self.arrived > HURRY_S


@dataclass(frozen=True)
class Outage:
    reason: str


class LiveCamera:
    """`last` and `size` carry on from an earlier run of it."""

    def __init__(
        self,
        address: Address,
        settings: LiveSettings,
        *,
        pixel_aspect: float | None = None,
        last: Stamp | None = None,
        size: Size | None = None,
        is_proven: bool = False,
    ) -> None:
        self.skipped = self.reconnects = 0
        self.has_people = False  # for the caller to keep up to date
        self._address, self._settings = address, settings
        self._pixel_aspect, self._size, self._last = pixel_aspect, size, last
        self._number = last.frame if last else -1
        self._clock = LiveClock(last.time_s or 0.0) if last else LiveClock()
        self._system_clock: SystemClock | None = None
        self._picture_check = PictureCheck(settings.frozen_s)
        self._observed_s = self._clock.last_s
        self._is_gap = last is not None
        self._session: Session | None = None
        self._intervals_s: deque[float] = deque(maxlen=5)  # between this session's last pictures
        self._due = 0.0  # when the next picture must have arrived
        self._needs_keyframe = self._session_has_pictures = False
        self._connection = Connection(address, settings, is_proven)

    def close(self) -> None:
        self._connection.close()

    def read(self, timeout_s: float) -> list[LiveFrame | Outage]:
        """What the next packet brings, if one comes in time. An outage may be told many times."""
        try:
            entry = self._connection.inbox.get(timeout=timeout_s)
        except Empty:
            return self._check_watchdog(time.monotonic())
        if isinstance(entry, Disconnection):
            if entry.is_mistake:
                raise InputError(f"cannot use the camera {self._address}: {entry.reason}.")
            self._session = None
            return [self._go_down(entry.reason)]
        if entry.session.abandoned.is_set():
            return []
        if entry.session is not self._session:
            self._session, self._session_has_pictures = entry.session, False
            self._due = entry.at + LONGEST_KEYFRAME_WAIT_S
            self._intervals_s.clear()
        found = [self._take(picture, entry) for picture in self._decode(entry)]
        return [*filter(None, found), *self._check_watchdog(entry.at)]

    @property
    def _patience_s(self) -> float:
        """How long the next picture may take."""
        usual_s = MISSED_FRAMES * median_high(self._intervals_s or [LONGEST_SILENCE_S])
        return max(self._settings.timeout_s, min(usual_s, LONGEST_SILENCE_S))

    def _decode(self, arrival: Arrival) -> list[av.VideoFrame]:
        is_stale = time.monotonic() - arrival.at > DROP_S
        self._needs_keyframe = is_stale or (self._needs_keyframe and not arrival.packet.is_keyframe)
        if self._needs_keyframe:
            self._due = max(self._due, arrival.at + self._patience_s)
            self._number += self._number >= 0
            self.skipped += 1
            return []
        try:
            return arrival.session.decoder.decode(arrival.packet)
        except av.FFmpegError:
            return []

    def _take(self, picture: av.VideoFrame, arrival: Arrival) -> LiveFrame | Outage | None:
        clock = self._system_clock or SystemClock(arrival.at, self._last)
        longest_step_s = max(LONGEST_SKIP_S, self._patience_s)
        time_s = self._tell_time(picture, arrival, clock)
        self._due = arrival.at + self._patience_s
        self._number += 1
        if self._number and time.monotonic() - arrival.at > SKIP_S:
            self.skipped += 1
            return None
        if problem := self._picture_check.check(picture, time_s, self.has_people):
            return self._go_down(problem)
        aspect = self._pixel_aspect or float(arrival.session.decoder.sample_aspect_ratio or 1)
        self._size = self._size or measure(picture, aspect, self._address)
        # A change is a gap, so that nothing begins by one clock and ends by another.
        change_s = clock.follow()
        is_gap = self._is_gap or change_s != 0 or time_s - self._observed_s > longest_step_s
        self._is_gap, self._observed_s = False, time_s
        timestamp = clock.epoch + timedelta(seconds=time_s)
        stamp = Stamp(self._number, time_s, timestamp, after_gap=is_gap and self._number > 0)
        frame = Frame(self._number, time_s, picture, self._size)
        return LiveFrame(stamp, frame, arrival.at, change_s)

    def _tell_time(self, picture: av.VideoFrame, arrival: Arrival, clock: SystemClock) -> float:
        if not self._session_has_pictures:
            self.reconnects += self._system_clock is not None
            self._clock.reconnect()
        before_s = self._clock.last_s
        own_s = get_time(picture) if arrival.session.is_timed else None
        time_s = self._clock.tell(own_s, arrival.at - clock.zero)
        if self._session_has_pictures:
            self._intervals_s.append(time_s - before_s)
        self._system_clock, self._session_has_pictures = clock, True
        return time_s

    def _check_watchdog(self, now: float) -> list[LiveFrame | Outage]:
        if self._session is None or now < self._due:
            return []
        self._session = None
        self._connection.reconnect()
        return [self._go_down("it sends no pictures")]

    def _go_down(self, reason: str) -> Outage:
        self._is_gap = True
        return Outage(reason)
