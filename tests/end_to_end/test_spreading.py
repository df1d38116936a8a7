"""A recording's stretches, looked at by other workers and put back in order."""

import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import psutil
import pytest

from analytics.running import recorder, spreading, stretches
from analytics.running.cluster import run_on_cluster
from analytics.running.jobs import Job
from analytics.running.recording import analyse_recording
from analytics.sources.plan import make_plan
from analytics.store.run import Run
from analytics.store.schema import SCHEMAS
from benchmarks.servers import start_cluster, wait_for
from tests import party
from trackers.detectors.base import Detector
from trackers.tracking import Tracker, TrackingSettings
from trackers.tracking.cutouts import make_cutouts

# Eight stretches, which begin between the video's own keyframes.
SETTINGS = party.SETTINGS.replace(detector={"stretch_s": 2.25}, recording={"join": "all"})
STAMP = ["frame", "time_s", "timestamp", "file", "file_frame", "after_gap"]


class Kill(BaseException):
    """Nothing catches it, so nothing is committed after it."""


class EagerPool:
    """Does each stretch when it is asked for. `fails` says which go wrong."""

    def __init__(self, fails=lambda number: False):
        self.fails, self.sizes = fails, []

    def count_ahead(self):
        return 2

    def submit(self, viewer, pieces):
        future, sent = Future(), pickle.dumps(stretches.look_ahead(viewer, pieces))
        self.sizes.append(len(sent))
        if self.fails(len(self.sizes)):
            future.set_exception(RuntimeError("it died"))
        else:
            future.set_result(pickle.loads(sent))
        return future

    def close(self):
        pass


def film(path, numbers=range(party.FRAMES), **options):
    """Those of the party's frames, at their own times, with B-frames."""
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", party.FPS, {"preset": "veryfast", "g": "10"})
        stream.codec_context.width, stream.codec_context.height = party.SIZE
        for number in numbers:
            picture = av.VideoFrame.from_ndarray(party.list_pictures()[number], format="rgb24")
            picture.pts, picture.time_base = number - numbers[0], Fraction(1, party.FPS)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def plan(video, out, settings=SETTINGS, detector=None):
    [source] = make_plan([str(video)], settings).sources
    return Job(source, out, detector=detector or party.Oracle())


def analyse(video, out, pool=None, on_frame=lambda time_s: None, stop=None, **options):
    job = plan(video, out, **options)
    analyse_recording(job, stop or threading.Event(), lambda status: None, on_frame, pool)
    return Run(out)


def assert_same_tables(run, other):
    for name in SCHEMAS:
        assert run.read(name).equals(other.read(name)), name


def assert_same_stamps(run, other):
    stamps = (each.read("frames").select(STAMP).to_pandas() for each in (run, other))
    pd.testing.assert_frame_equal(*stamps, rtol=0, atol=1e-4)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("party") / "party.mp4")


@pytest.fixture(scope="module")
def spread(video):
    pool = EagerPool()
    run = analyse(video, video.parent / "spread", pool)
    assert len(pool.sizes) == 7
    assert max(pool.sizes) < party.list_pictures()[0].nbytes  # so no picture is among it
    return run


def test_eight_stretches_give_the_conversation_of_one(video, spread, tmp_path):
    whole = analyse(video, tmp_path, settings=party.SETTINGS)
    [(start_s, end_s, members)] = party.list_episodes(whole.path)
    assert end_s - start_s > 8
    near = [pytest.approx(time_s, abs=1) for time_s in (start_s, end_s)]
    assert party.list_episodes(spread.path) == [(*near, members)]
    assert_same_stamps(spread, whole)


def make_archive(folder):
    """Short files, one that repeats the end of the last, and one after a gap."""
    for first, end in (0, 6), (6, 12), (12, 48), (36, 66), (90, 108):
        start = datetime(2026, 3, 1, 9) + timedelta(seconds=first / party.FPS)
        film(folder / f"hall_{start:%Y%m%d_%H%M%S}.mp4", range(first, end))
    return folder


def make_cut_off(folder):
    path = film(folder / "cut.mp4", movflags="+faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return path


def make_damaged(folder):
    data = bytearray((path := film(folder / "damaged.mp4")).read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    path.write_bytes(data)
    return path


def make_uncuttable(folder):
    for number in range(3):
        film(folder / f"part{number}.ts", range(30 * number, 30 * number + 30))
    return folder


class Nobody(Detector):
    def detect(self, image):
        return party.Detections.empty()


@pytest.mark.parametrize(
    "make",
    [
        make_archive,
        make_cut_off,
        make_damaged,
        make_uncuttable,
        lambda folder: film(folder / "pause.mkv", [*range(20), *range(70, 108)]),
    ],
)
def test_frames_have_the_numbers_and_times_that_reading_in_order_gives(make, tmp_path, monkeypatch):
    monkeypatch.setattr(stretches, "LONGEST_PIECE_S", 3)
    given, pool = make(tmp_path / "video"), EagerPool()
    whole = analyse(given, tmp_path / "whole", detector=Nobody())
    spread = analyse(given, tmp_path / "spread", pool, detector=Nobody())
    assert len(pool.sizes) > 1
    assert_same_stamps(spread, whole)
    assert bool(spread.sources()[0].notes) == bool(whole.sources()[0].notes)


def test_the_stretch_of_a_worker_that_fails_is_done_here(video, spread, tmp_path, caplog):
    assert_same_tables(analyse(video, tmp_path, EagerPool(lambda number: number in (2, 3))), spread)
    assert caplog.text.count("A worker failed (it died)") == 1


def test_kills_change_no_number(video, spread, tmp_path, monkeypatch):
    def kill(time_s):
        if time_s >= kill_s:
            raise Kill

    monkeypatch.setattr(recorder, "COMMIT_EVERY_S", 0)
    for kill_s in 4.5, 12.3:  # noqa: B007
        with suppress(Kill):
            analyse(video, tmp_path, EagerPool(), kill)
    pool = EagerPool()
    assert_same_tables(analyse(video, tmp_path, pool), spread)
    assert len(pool.sizes) == 2


def test_a_stop_does_not_wait_for_a_worker_and_few_stretches_are_asked_for(video, tmp_path):
    pool, stop, asked = EagerPool(), threading.Event(), []
    pool.submit = lambda viewer, pieces: asked.append(pieces) or Future()
    run = analyse(video, tmp_path, pool, lambda time_s: time_s >= 2 and stop.set(), stop)
    assert run.read("frames")["frame"].to_pylist() == list(range(13))
    assert len(asked) == 2 and not run.sources()[0].finished


def test_a_cluster_gives_the_same_tables_though_a_worker_is_killed(video, spread, tmp_path):
    def find_task():
        tasks = list(cluster.scheduler.tasks.values())
        if any(task.prefix.name == "look_ahead" for task in tasks):
            return next(task for task in tasks if task.key.endswith("-0"))
        assert not running.done(), running.result()
        return None

    with (
        start_cluster(2, tmp_path) as cluster,
        ThreadPoolExecutor(1) as thread,
    ):
        job, stop = plan(video, tmp_path / "run"), threading.Event()
        running = thread.submit(run_on_cluster, [job], cluster.scheduler_address, stop, repr)
        psutil.Process(cluster.workers[wait_for(find_task).processing_on.name].pid).kill()
        [end] = running.result()
    assert end.state == "finished"
    assert_same_tables(Run(job.out), spread)


def test_local_workers_need_no_main_guard_and_end_with_their_parent(tmp_path):
    (tmp_path / "script.py").write_text(f"""
import os, time
from {spreading.__name__} import LocalPool
pool = LocalPool(cores=1, stretches=2)
print(pool._executor.submit(os.getpid).result(), flush=True)
time.sleep(600)
""")
    command = [sys.executable, tmp_path / "script.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as script:
        worker = psutil.Process(int(script.stdout.readline()))
        script.kill()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_a_poster_is_told_from_someone_who_stirs_by_cutouts_alone():

    random = np.random.default_rng(0)
    image = np.kron(random.integers(0, 256, (30, 40, 3)), np.ones((8, 8, 1))).astype(np.uint8)
    boxes = np.array([[40.0, 60, 40, 110], [200, 60, 40, 110]])
    tracker, cutouts = Tracker(TrackingSettings(), 0.6), None
    for time_s in np.arange(0, 12, 0.5):
        image[70:100, 205:235] = random.integers(0, 256)
        found = party.Detections(boxes + random.normal(0, 0.7, (2, 4)), np.full(2, 0.9))
        cutouts = make_cutouts(image, found, 0.6, cutouts)
        tracker.push(time_s, found, cutouts)
    last = tracker.flush()[-1]
    assert last.lifeless[last.boxes[:, 0].argsort()].tolist() == [True, False]
