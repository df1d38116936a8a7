"""Following a live camera until told to stop."""

import logging
import threading
import time
from collections import deque
from contextlib import closing
from datetime import UTC, datetime

from analytics.errors import InputError
from analytics.pipeline.models import Models
from analytics.running.events.groups import Event, GroupEvents
from analytics.running.jobs import (
    REPORT_EVERY_S,
    Job,
    Report,
    Reporter,
    leave_cores_to_the_networks,
)
from analytics.running.recorder import Recorder
from analytics.sources.camera import LiveCamera, LiveFrame, Outage
from analytics.sources.cameras import is_camera_of
from analytics.store.rows import Stamp
from analytics.store.status import Status
from analytics.store.writer import SourceWriter

log = logging.getLogger(__name__)

RECENT_S = 5.0  # over which the status gives frame rate and delay
LATE_S = 3.0  # beyond `live.lag_s`: frames that wait this long are no longer even decoded
SKIP_WARNING_EVERY_S = 60.0  # so as not to flood a service's log
LEAST_PATIENCE_S = 10.0  # with a camera that is down at the start, however short the duration


def follow_camera(job: Job, stop: threading.Event, report: Report) -> Status:
    """`job.duration_s` is time on the clock, from the first picture."""
    models = job.load_models()
    with leave_cores_to_the_networks(), job.open_writer() as writer:
        follower = _CameraLoop(job, models, writer, report)
        with follower.reporter.noting_failure(), closing(follower.camera):
            follower.follow(stop)
            writer.seal()
        follower.reporter.send(state="stopped", problem=None, fps=0.0, delay_s=None)
        return follower.reporter.status


class _CameraLoop:
    def __init__(self, job: Job, models: Models, writer: SourceWriter, report: Report) -> None:
        self._job, self._models, self._writer, self._report = job, models, writer, report
        self._settings, info = job.source.settings, writer.info
        self.reporter = Reporter(writer, report)
        self._recorder: Recorder | None = None
        self._is_up: bool | None = None
        self._problem: str | None = None
        self._frames = self._warned_skipped = 0
        self._warned_at = -SKIP_WARNING_EVERY_S
        self._first_at: float | None = None
        self._held_until = 0.0  # when frames last waited for a calibration
        self._down_at = 0.0  # when an outage was last told
        self._unfinished: deque[float] = deque()  # when each frame in the pipeline arrived
        self._recent: deque[tuple[float, float]] = deque()  # when frames were finished, how late
        self._counts: deque[tuple[float, int]] = deque(maxlen=round(RECENT_S / REPORT_EVERY_S) + 1)
        if (writer.find_last() or writer.read_state()) and info.picture_size:
            self._recorder = Recorder(writer, self._settings, models, info.picture_size)
            self._end_everything()
        assert job.source.address is not None
        # With the same salt, or copies of the run would together tell more of the address.
        salt = (info.address_digest or "").partition(":")[0]
        self._digest = job.source.address.compute_digest(salt)
        last = self._recorder.last if self._recorder else None
        self.camera = LiveCamera(
            job.source.address,
            self._settings.live,
            pixel_aspect=self._settings.recording.pixel_aspect,
            last=last,
            size=info.picture_size if last else None,
            is_proven=last is not None and is_camera_of(job.source.address, info),
        )

    def follow(self, stop: threading.Event) -> None:
        began = time.monotonic()
        while not stop.is_set() and not self._is_time_up(began):
            for item in self.camera.read(timeout_s=0.2):
                self._take(item) if isinstance(item, LiveFrame) else self._go_down(item)
            if self.reporter.is_due:
                self._send_status()
        self._end_everything()
        self._send_status()
        if self._recorder:
            self._recorder.close(is_over=True)
        if not self._frames and not stop.is_set():
            reason = self._problem or "it sends no pictures"
            raise InputError(f"nothing came from the camera {self._job.source.origin}: {reason}.")

    def _is_time_up(self, began: float) -> bool:
        if (duration_s := self._job.duration_s) is None:
            return False
        if self._first_at is None:
            # A camera that is waiting for its keyframe is not down, and is waited for.
            return self._down_at - began >= max(duration_s, LEAST_PATIENCE_S)
        return time.monotonic() - self._first_at >= duration_s

    def _take(self, latest: LiveFrame) -> None:
        if self._first_at is None:
            self._first_at = latest.arrived
            self._writer.update_info(
                started=self._writer.info.started or latest.stamp.timestamp,
                origin=self._job.source.origin,
                address_digest=self._digest,
            )
        if self._recorder is None:
            self._recorder = Recorder(self._writer, self._settings, self._models, latest.frame.size)
        if not self._is_up:
            self._is_up, self._problem = True, None
            log.info("The camera is up.")
            self._announce("camera_up", frame=latest.stamp.frame, time_s=latest.stamp.time_s)
        if latest.stamp.after_gap:
            self._end_everything()
        if latest.clock_change_s:
            self._note_clock_change(latest.stamp, latest.clock_change_s)
        self._frames += 1
        self._unfinished.append(latest.arrived)
        taken = self._recorder.pipeline.camera.keyframes.take(
            latest.stamp, latest.frame.to_rgb, latest.is_late
        )
        if self._recorder.pipeline.camera.locator.is_holding:
            self._held_until = latest.arrived
        results = self._recorder.push(latest.stamp, taken)
        now = time.monotonic()
        self._recent.extend(
            (now, now - self._count_from(self._unfinished.popleft())) for _ in results
        )
        if results:
            self.camera.has_people = self._recorder.pipeline.has_people(results[-1])
        events = self._watch_groups(self._recorder).push(results)
        # An event must not name an id that a kill could still take back.
        self._recorder.commit() if events else self._recorder.commit_if_due()
        for event in events:
            self._report(event)

    def _note_clock_change(self, stamp: Stamp, by_s: float) -> None:
        note = (
            f"The system clock jumped by {by_s:+.0f} s before frame {stamp.frame}. Timestamps "
            "follow it from there on; earlier ones are as the clock was then."
        )
        log.warning("%s", note)
        self._writer.update_info(notes=[*self._writer.info.notes, note])
        self._announce("clock_changed", frame=stamp.frame, time_s=stamp.time_s, by_s=round(by_s, 3))

    def _go_down(self, outage: Outage) -> None:
        if outage.reason != self._problem:
            log.warning("The camera is down: %s. Still trying.", outage.reason)
        self._problem, self._down_at = outage.reason, time.monotonic()
        if self._is_up is not False:
            self._is_up = False
            self._end_everything()
            self._announce("camera_down", reason=outage.reason)

    def _end_everything(self) -> None:
        if self._recorder is None:
            return
        groups = self._watch_groups(self._recorder)
        events = groups.push(self._recorder.flush()) + groups.end_all()
        self._unfinished.clear()
        self._recorder.commit()
        for event in events:
            self._report(event)

    def _watch_groups(self, recorder: Recorder) -> GroupEvents:
        info, settle_s = self._writer.info, self._settings.events.settle_s
        return GroupEvents(info.name, info.id_offset, settle_s, recorder.checkpoint.announced)

    def _announce(self, kind: str, **details: object) -> None:
        event: Event = {"event": kind, "source": self._writer.info.name}
        self._report(event | {"timestamp": datetime.now(UTC).isoformat(), **details})

    def _send_status(self) -> None:
        now, skipped = time.monotonic(), self.camera.skipped
        while self._recent and self._recent[0][0] < now - RECENT_S:
            self._recent.popleft()
        held = [now - self._count_from(self._unfinished[0])] if self._unfinished else []
        delay_s = max([delay_s for _, delay_s in self._recent] + held, default=None)
        stages = self._recorder.pipeline.camera if self._recorder else None
        self.reporter.send(
            state={None: "starting", True: "running", False: "down"}[self._is_up],
            problem=self._problem,
            time_s=stages and stages.state.last and stages.state.last.time_s,
            people=stages.people_in_view if stages and self._is_up else None,
            frames=self._frames,
            fps=self._measure_fps(now),
            delay_s=delay_s and round(delay_s, 2),
            is_late=(delay_s or 0) > self._settings.live.lag_s + LATE_S,
            skipped=skipped,
            reconnects=self.camera.reconnects,
        )
        if skipped > self._warned_skipped and now - self._warned_at >= SKIP_WARNING_EVERY_S:
            log.warning("This machine is too slow to keep up: %d frames skipped so far.", skipped)
            self._warned_skipped, self._warned_at = skipped, now
        if not self._is_up:
            self._writer.seal_if_due()

    def _count_from(self, arrived: float) -> float:
        """Waiting for a calibration is no delay of the machine's."""
        return max(arrived, self._held_until)

    def _measure_fps(self, now: float) -> float:
        self._counts.append((now, self._frames))
        (then, frames_then) = self._counts[0]
        return round((self._frames - frames_then) / (now - then), 1) if now > then else 0.0
