"""Restarting workers, and counting the cores for them."""

import os
import threading
from multiprocessing import Pipe
from types import SimpleNamespace

import pytest

from analytics.cores import count_cores
from analytics.running import supervisor
from analytics.running.jobs import Job
from analytics.running.workers import Done
from analytics.settings import Settings
from analytics.sources.plan import make_plan
from analytics.store.status import Status


@pytest.fixture
def supervise(monkeypatch, tmp_path):
    """Each source's workers say what its scripts hold, in turn. Gives when they were started."""
    clock, stop = SimpleNamespace(now_s=0.0), threading.Event()

    def wait(pipes=(), timeout=None):
        ready = [pipe for pipe in pipes if pipe.poll()]
        clock.now_s += not ready
        if clock.now_s > 5000:
            raise TimeoutError
        return ready

    monkeypatch.setattr(supervisor, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    monkeypatch.setattr(supervisor, "wait", wait)
    monkeypatch.setattr(stop, "wait", lambda _: wait())

    def run(sources, *scripts):
        starts = {source.name: [] for source in sources}

        class Worker:
            def __init__(self, among_cameras):
                self.pipe, self.theirs = Pipe()
                self.receive, self.close = self.pipe.recv, self.pipe.close

            def send(self, job):
                name = job.source.name
                for message in scripts[list(starts).index(name)][len(starts[name])]:
                    self.theirs.send(message)
                starts[name].append(clock.now_s)

        monkeypatch.setattr(supervisor, "Worker", Worker)
        jobs = [Job(source, tmp_path / "run") for source in sources]
        ends = supervisor._Supervisor(jobs, stop, lambda _: None, None).run()
        return list(starts.values()), ends

    return run


CAMERAS = make_plan(["rtsp://a/live", "rtsp://b/live"], Settings()).sources
RECORDING = SimpleNamespace(name="file", address=None, duration_s=1)
RUNNING = Status(source="", state="running", frames=1)
STOPPED, FAILED = (Done(Status(source="", state=state)) for state in ("stopped", "failed"))


def test_a_worker_that_hangs_is_restarted_and_a_slow_start_gets_longer(supervise):
    [starts], [end] = supervise(CAMERAS[:1], [[], [], [RUNNING], [STOPPED]])
    assert starts == pytest.approx([0, 120, 360, 480], abs=10) and end.state == "stopped"


def test_a_recording_that_never_starts_is_tried_three_times(supervise):
    [starts], [end] = supervise([RECORDING], [[], [], []])
    assert len(starts) == 3 and (end.state, end.problem) == ("failed", "its worker hung.")


def test_a_camera_that_fails_among_others_is_not_logged_into_for_minutes(supervise):
    failing = [[RUNNING, FAILED], [FAILED], [STOPPED]]
    (starts, _), _ = supervise(CAMERAS, failing, [[], [], [], [STOPPED]])
    assert starts == pytest.approx([0, 120, 480], abs=10)


V1 = "4:cpu,cpuacct:/docker/abc\n3:cpuset:/\n0::/"
PERIOD = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("cgroup", "files", "cores"),
    [
        (None, {}, 32),
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, 32),
        ("0::/", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/", {"cpu.max": "4800000 100000\n"}, 32),
        ("0::/pod/box", {"pod/box/cpu.max": "max 100000", "pod/cpu.max": "300000 100000"}, 3),
        (V1, {"cpu/cpu.cfs_quota_us": "200000\n", **PERIOD}, 2),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", **PERIOD}, 32),
    ],
)
def test_the_cores_keep_to_the_affinity_and_the_quota(tmp_path, monkeypatch, cgroup, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(32), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": cgroup} if cgroup else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert count_cores(tmp_path) == cores
