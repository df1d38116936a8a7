"""The process that runs the networks for several cameras."""

import gc
import multiprocessing
import sys
import threading
import time
from dataclasses import replace
from typing import get_type_hints

import numpy as np
import pytest

import fformation
from analytics.pipeline import models
from analytics.pipeline.models import LoadedNetworks, load_models
from analytics.running import networks, supervisor
from analytics.running.networks import NetworkServer, NetworkService
from analytics.settings import Settings
from benchmarks.servers import wait_for
from fformation.features import FeatureExtractor
from tests import party
from trackers.boxes import Detections
from trackers.detectors.base import Detector
from trackers.errors import DetectorError

IMAGE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
BOXES = np.array([[20.0, 10, 40, 100]])


class Counter(Detector):
    """A view's score is how often it was looked at. It waits, or fails, when asked to."""

    checksum = "counter"

    def __init__(self):
        self.views, self.may_go_on = 0, threading.Event()

    def detect(self, image):
        if image is None:
            raise DetectorError("that is no picture")
        self.may_go_on.wait()
        return Detections.empty()

    def watch(self):
        detector = self

        class View:
            looks = 0

            def __call__(self, image, changed):
                self.looks += 1
                return Detections(BOXES, np.array([self.looks]))

            def __del__(self):
                detector.views -= 1

        self.views += 1
        return View()


@pytest.fixture
def served(monkeypatch):
    """A server in this process: the service, the detectors that it loaded, and its heartbeats."""
    loaded, beats, is_over = [], [], threading.Event()

    def beat():
        beats.append(1)
        if is_over.is_set():
            sys.exit()

    def serve():
        with pytest.raises(SystemExit):
            NetworkServer(service).serve(beat)

    monkeypatch.setattr(models, "_load_detector", lambda *_: loaded.append(Counter()) or loaded[-1])
    monkeypatch.setattr(networks, "REPORT_EVERY_S", 0.01)
    service = NetworkService(threads=1, cores=2)
    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    yield service, loaded, beats
    is_over.set()
    for detector in loaded:
        detector.may_go_on.set()
    thread.join()


def load(service, **detector):
    return load_models(Settings().replace(detector=detector), "", networks=service)


def test_cameras_share_a_detector_but_not_what_it_remembers(served):
    service, loaded, _ = served
    first, second = load(service).detector, load(service, keyframes_per_s=1).detector
    assert len(loaded) == 1 and first.checksum == "counter"
    extractor = load(service).extractor
    assert all(hasattr(extractor, name) for name in get_type_hints(FeatureExtractor))
    del extractor
    views = [first.watch(), second.watch()]
    assert [views[i](IMAGE, None).confidence[0] for i in (0, 0, 1, 0)] == [1, 2, 1, 3]
    views[0] = first.watch()
    assert views[0](IMAGE, None).confidence[0] == 1 and loaded[0].views == 2
    del first, second, views
    gc.collect()
    wait_for(lambda: loaded[0].views == 0)


def test_one_cameras_error_or_hang_is_its_own(served, monkeypatch):
    service, loaded, beats = served
    first, second = load(service).detector, load(service).detector
    with pytest.raises(DetectorError, match="no picture"):
        first.detect(None)
    hung = threading.Thread(target=first.detect, args=[IMAGE], daemon=True)
    hung.start()
    assert len(second.watch()(IMAGE, None)) == 1

    def has_fallen_silent():
        count = len(beats)
        time.sleep(0.3)
        return len(beats) == count

    monkeypatch.setattr(networks, "LONGEST_CALL_S", 0.01)
    wait_for(has_fallen_silent)
    loaded[0].may_go_on.set()
    wait_for(lambda: not has_fallen_silent() and not hung.is_alive())


def test_nobody_else_may_call_the_networks(served):
    with pytest.raises(multiprocessing.AuthenticationError):
        load(replace(served[0], key=b"another"))
    assert load(served[0]).detector.checksum == "counter"


def test_cameras_carry_on_when_the_networks_crash_or_hang(monkeypatch, caplog):
    def load_extractor(networks):
        return load_models(Settings(), "", detector=party.Oracle(), networks=networks).extractor

    own = load_extractor(LoadedNetworks(1))
    before = set(multiprocessing.active_children())
    with supervisor.share_networks(cameras=64) as service:
        shared = load_extractor(service)
        assert shared.checksum == own.checksum
        for problem in "crashed", "hung":
            [process] = set(multiprocessing.active_children()) - before
            if problem == "hung":
                monkeypatch.setattr(supervisor, "NETWORKS_SILENCE_S", 0.2)  # under a heartbeat
                wait_for(lambda: "hung" in caplog.text)
                monkeypatch.undo()
            else:
                process.kill()
            found, expected = shared.extract(IMAGE, BOXES), own.extract(IMAGE, BOXES)
            assert np.array_equal(found.body, expected.body) and problem in caplog.text
    assert set(multiprocessing.active_children()) == before


def test_cameras_in_python_share_too_and_one_failure_stops_no_other(tmp_path, monkeypatch, caplog):
    def follow(job, stop, report):
        detectors.append(job.load_models().detector)
        if job.source.name.startswith("a"):
            raise DetectorError("it broke")
        wait_for(lambda: "failed: it broke" in caplog.text)
        stopped.append(stop.wait(0.2))

    detectors, stopped = [], []
    monkeypatch.setattr(models, "_load_detector", lambda *_: Counter())
    monkeypatch.setattr("analytics.api.runs.follow_camera", follow)
    with pytest.raises(DetectorError, match="it broke"):
        fformation.run(["rtsp://a/live", "rtsp://b/live"], out=tmp_path)
    assert detectors[0] is detectors[1] and stopped == [False]
