"""A floor that follows simulated cameras' rows as they are committed."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from analytics.running.live_floor import LiveFloor
from analytics.running.stored_cameras import open_cameras
from analytics.settings import Settings
from analytics.store.run import Run
from benchmarks.floor_scenes import SimulatedCamera, make_party, mount
from trackers.fusion.poses import Pose

PARTY = make_party(5, (10, 7), 400, seed=1)
WEST, EAST, SOUTH = mount(-2 + 3j, 5 + 4j), mount(12 + 5j, 4 + 3j), mount(4 - 3j, 4 + 4j)
NOON = datetime(2030, 5, 17, 12, tzinfo=UTC)
STEP_S = 5


class Site:
    def __init__(self, out, stack, *cameras):
        self.run, self.cameras, self.events = Run.create(out, ["sightings"]), cameras, []
        self.writers = [stack.enter_context(c.open_writer(out / "cameras", True)) for c in cameras]
        self.start()
        stack.callback(lambda: self.floor.close())

    def start(self):
        cameras = open_cameras([self.run.path / "cameras"])
        self.floor = LiveFloor(cameras, self.run.path, Settings(), self.hear)

    def hear(self, message):
        self.events += [message] if isinstance(message, dict) else []

    def go(self, from_s, to_s, down=(), back=(), polls=True):
        for start_s in range(from_s, to_s, STEP_S):
            for camera, writer in zip(self.cameras, self.writers, strict=True):
                if camera.name not in down:
                    after_gap = camera.name in back and start_s == from_s
                    camera.record(writer, PARTY, start_s, start_s + STEP_S, after_gap)
            if polls:
                self.floor.poll()

    def read(self, table):
        return self.run.read(table).to_pandas()


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def test_a_surveyed_floor_starts_at_once_and_outlives_an_outage_and_a_kill(tmp_path, stack):
    late = SimulatedCamera("b", EAST, 2, offset_s=2, started=NOON + timedelta(seconds=2), seed=1)
    site = Site(tmp_path, stack, SimulatedCamera("a", WEST, 2, started=NOON), late)
    site.go(0, 15)
    assert {event["event"] for event in site.events} == {"group_formed"}
    site.go(15, 30, down=["b"])
    assert site.floor._reader.state.reached_s > 24
    site.go(30, 40, back=["b"])
    site.floor.close()  # with no last commit, as in a kill
    site.go(40, 50, polls=False)
    site.writers[0].seal()
    site.start()
    site.go(50, 60)
    site.floor.poll(is_last=True)

    assert site.read("frames").frame.tolist() == list(range(2 * 62))
    people = site.read("people")
    assert people.groupby("frame").size().mode()[0] == 5 and people.person_id.nunique() <= 7
    assert {event["source"] for event in site.events} == {"floor"}
    formed, ended = (
        sorted(event["group_id"] for event in site.events if event["event"] == kind)
        for kind in ("group_formed", "group_ended")
    )
    assert formed == ended and set(formed) <= set(site.read("groups").group_id)


def test_uncalibrated_cameras_wait_to_be_aligned_and_one_that_is_moved_rejoins(tmp_path, stack):
    moving = SimulatedCamera("b", EAST, 2, Pose(100, 1.1), offset_s=0.6, started=NOON, seed=1)
    site = Site(tmp_path, stack, SimulatedCamera("a", WEST, 2, Pose(), started=NOON), moving)
    site.go(0, 5)
    assert not site.run.sources()
    site.go(5, 60)
    view = site.run.sources()[0].floor.cameras[1].views[1].view
    assert view.camera.position == pytest.approx(EAST.position, abs=0.4)
    assert view.pose.offset_s == pytest.approx(0.6, abs=0.15)

    moving.camera, moving.own = SOUTH, Pose(-30)
    moving.calibrate()
    site.go(60, 65)
    assert "'b' is not on the floor" in site.run.find_shortfalls()["floor"][0]
    site.go(65, 150)
    site.floor.poll(is_last=True)
    [info] = site.run.sources()
    assert info.floor.cameras[1].views[2].view.camera.position == pytest.approx(
        SOUTH.position, abs=0.4
    )
    assert not info.inherited_shortfalls
    seen_s = site.read("sightings").query("camera == 'b'").time_s
    assert seen_s.min() < 2 and seen_s.max() > 149
