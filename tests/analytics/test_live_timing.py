"""Live runs on a made-up clock: keyframes, slow cameras, still rooms and a corrected clock."""

import threading
from collections import deque
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from queue import Empty
from types import SimpleNamespace

import av
import numpy as np
import pytest

from analytics.errors import InputError
from analytics.running import camera as following
from analytics.running.jobs import Job
from analytics.settings import Settings
from analytics.settings.sources import LiveSettings
from analytics.sources import camera, clock
from analytics.sources.connection import Arrival, Disconnection, Session
from analytics.sources.plan import make_plan
from analytics.store.run import Run
from tests import party
from trackers.boxes import Detections
from trackers.detectors.base import Detector

NOON = datetime(2030, 5, 17, 12, tzinfo=UTC)


class Nobody(Detector):
    checksum = "nobody"

    def detect(self, image):
        return Detections.empty()


class World:
    """The clocks and the connection. Time passes only while the camera waits for a packet."""

    def __init__(self, monkeypatch, out):
        self.now_s, self.clock_error_s, self.run = 1000.0, 0.0, Run(out)
        self.script, self.inbox = deque(), self
        for module in camera, clock, following:
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now_s))
        monkeypatch.setattr(clock, "datetime", self)
        monkeypatch.setattr(camera, "Connection", lambda *_: self)

    def now(self, _=None):
        return NOON + timedelta(seconds=self.now_s - 1000 + self.clock_error_s)

    def get(self, timeout):
        if not self.script or self.script[0][0] > self.now_s + timeout:
            self.now_s += timeout
            raise Empty
        at, entry = self.script.popleft()
        self.now_s = max(self.now_s, at)
        return entry() or self.get(0) if callable(entry) else entry

    def close(self):
        self.script.clear()

    reconnect = close

    def send(self, pictures, fps, keyframe_every=10, skip=0, is_timed=True, crf=28):
        """As H.264, from now on. The first `skip` packets were sent before we connected."""
        encoder = av.CodecContext.create("libx264", "w")
        encoder.height, encoder.width = pictures[0].shape[:2]
        encoder.pix_fmt, encoder.time_base = "yuv420p", 1 / Fraction(fps)
        encoder.options = {"tune": "zerolatency", "preset": "veryfast", "crf": str(crf)}
        encoder.gop_size = keyframe_every
        session = Session(av.CodecContext.create("h264", "r"), is_timed, threading.Event())
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = index
            [packet] = encoder.encode(frame)
            if not is_timed:
                packet.time_base = Fraction(1, 25)
            if index >= skip:
                at = self.now_s + float((index - skip) / fps)
                self.script.append((at, Arrival(session, packet, at)))

    def add(self, after_s, entry):
        """A loss, or something to call."""
        entries = [*self.script, (self.now_s + after_s, entry)]
        self.script = deque(sorted(entries, key=lambda timed: timed[0]))

    def follow(self, duration_s, detector=None, settings=None):
        """Gives the frames and the events."""
        settings = settings or Settings()
        [source] = make_plan(["rtsp://camera/live"], settings, self.run.sources()).sources
        job = Job(source, self.run.path, duration_s, detector=detector or Nobody())
        self.reports = reports = []
        following.follow_camera(job, threading.Event(), reports.append)
        return self.run.read("frames").to_pandas(), [r for r in reports if isinstance(r, dict)]


@pytest.fixture
def world(monkeypatch, tmp_path):
    return World(monkeypatch, tmp_path / "run")


def make_room(frames):
    room = np.random.default_rng(0).integers(60, 200, (6, 8, 3), np.uint8)
    return [room.repeat(8, 0).repeat(8, 1)] * frames


def list_kinds(events):
    return [event["event"] for event in events]


@pytest.mark.parametrize("keyframe_s", [12, 60])
def test_a_short_run_waits_for_the_first_keyframe(world, keyframe_s):
    world.send(make_room(2 * keyframe_s + 20), 2, keyframe_every=2 * keyframe_s, skip=1)
    frames, events = world.follow(6)
    assert frames.time_s.max() == pytest.approx(6, abs=0.5) and list_kinds(events) == ["camera_up"]


def test_a_short_run_gives_up_on_a_camera_that_is_down(world):
    for second in range(0, 60, 3):
        world.add(second, Disconnection("connection refused"))
    with pytest.raises(InputError, match="connection refused"):
        world.follow(6)
    assert world.now_s - 1000 == 12


@pytest.mark.parametrize("is_timed", [True, False])
@pytest.mark.parametrize("interval_s", [1, 4, 10])
def test_a_slow_camera_is_timed_rightly_and_is_down_only_when_it_stops(world, interval_s, is_timed):
    world.send(make_room(6), Fraction(1, interval_s), is_timed=is_timed)
    frames, events = world.follow(9 * interval_s)
    assert frames.time_s.tolist() == pytest.approx(interval_s * np.arange(6))
    assert not frames.after_gap.any() and list_kinds(events) == ["camera_up", "camera_down"]


def test_a_slow_reader_skips_frames_instead_of_falling_behind(world):
    world.send(make_room(60), 6, keyframe_every=6)
    slow = camera.LiveCamera(None, LiveSettings())
    [first] = slow.read(0)
    world.now_s += 3.5
    later = next(frame for _ in range(60) for frame in slow.read(1))
    assert 2.5 < later.stamp.time_s < 3.5
    assert later.stamp.frame - first.stamp.frame - 1 == slow.skipped > 12


def test_a_still_empty_room_is_observed(world):
    world.send(make_room(200), 2)
    frames, events = world.follow(90)
    assert list_kinds(events) == ["camera_up"]
    assert len(frames) == 181 and not frames.n_people.any() and not frames.after_gap.any()


def test_a_room_that_people_have_just_left_is_not_frozen_but_a_picture_of_them_is(world):
    class UntilEmpty(party.Oracle):
        def detect(self, image):
            return super().detect(image) if image.std() > 5 else Detections.empty()

    talk = party.list_pictures()[30:48]
    empty = [np.full_like(talk[0], 120)] * 36
    world.send([*talk, *empty, *talk, *talk[-1:] * 36], party.FPS, crf=0)
    frames, events = world.follow(17, UntilEmpty(), party.SETTINGS)
    [down] = [event for event in events if event["event"] == "camera_down"]
    assert "frozen" in down["reason"] and not frames.after_gap.any()
    assert frames.time_s.max() == pytest.approx(15, abs=0.7)


def test_a_conversation_before_the_camera_has_calibrated_itself_is_found(world):
    world.send(party.list_pictures(), party.FPS)
    settings = Settings().replace(camera={"field_of_view_deg": 55, "tilt_deg": 22})
    _, events = world.follow(party.DURATION_S - 0.5, party.Oracle(), settings)
    assert world.run.read("people")["x_m"].null_count == 0
    [(start_s, end_s, people)] = party.list_episodes(world.run.path)
    assert start_s < 5 and end_s > 12 and len(people) == 2
    assert next(e for e in events if e["event"] == "group_formed")["since_s"] < 5
    assert not any(getattr(report, "is_late", False) for report in world.reports)


@pytest.mark.parametrize("by_s", [3600, -3600, 5])
def test_timestamps_follow_a_clock_that_is_set_during_a_run(world, by_s):
    world.send(make_room(20), 2)
    world.add(2.2, lambda: setattr(world, "clock_error_s", by_s))
    frames, events = world.follow(5)
    assert frames.time_s.tolist() == pytest.approx(np.arange(11) / 2)
    shifts_s = (frames.timestamp - NOON).dt.total_seconds() - frames.time_s
    assert shifts_s.tolist() == pytest.approx([0] * 5 + [by_s] * 6)
    assert frames.frame[frames.after_gap].tolist() == [5]
    assert [(e["frame"], e["by_s"]) for e in events if e["event"] == "clock_changed"] == [(5, by_s)]
    assert f"{by_s:+} s before frame 5" in world.run.sources()[0].notes[0]


@pytest.mark.parametrize("by_s", [0, 3600, -3600])
def test_timestamps_follow_a_clock_that_is_set_between_runs(world, by_s):
    for change_s in 0, by_s, 0:
        world.now_s += 60
        world.clock_error_s += change_s
        began = world.now()
        world.send(make_room(8), 2)
        frames, _ = world.follow(2)
        assert abs(frames.timestamp.iloc[-5] - began) < timedelta(seconds=0.01)
    assert (frames.time_s.diff().dropna() > 0).all()
    assert frames.time_s.diff()[frames.after_gap].iloc[-1] == pytest.approx(60, abs=0.01)
    [info] = world.run.sources()
    # A clock that was put forward cannot be told from a longer pause.
    assert len(info.notes) == (by_s < 0) and info.started == NOON + timedelta(seconds=60)
