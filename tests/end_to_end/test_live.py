"""Live cameras, against a real RTSP server."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import numpy as np
import psutil
import pytest
from typer.testing import CliRunner

from analytics.cli.main import app
from analytics.running.camera import follow_camera
from analytics.running.jobs import Job
from analytics.settings.sources import LiveSettings
from analytics.sources.address import Address
from analytics.sources.camera import LiveCamera, LiveFrame, Outage
from analytics.sources.plan import make_plan
from analytics.store.run import Run
from analytics.store.status import Status
from benchmarks.servers import (
    PASSWORD,
    USER,
    MediaMtx,
    Publisher,
    film,
    has_password,
    wait_for,
)
from tests import party
from tests.mock_cameras import make_certificate
from tests.programs import require

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture(autouse=True)
def _no_skipping(monkeypatch):
    """A busy machine would skip the frames that these tests look for."""
    for name in "SKIP_S", "DROP_S":
        monkeypatch.setattr(f"analytics.sources.camera.{name}", 60)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("live")


@pytest.fixture(scope="module")
def video(folder):
    """The two talk from beginning to end."""
    pictures = party.list_pictures()[4 * party.FPS : 13 * party.FPS]
    return film(folder / "talk.mp4", pictures, party.FPS)


@pytest.fixture(scope="module")
def server(folder):
    require("mediamtx")
    with MediaMtx(folder, make_certificate(folder / "camera", "camera", "IP:127.0.0.1")) as running:
        yield running


def connect(url, **settings):
    return closing(LiveCamera(Address.parse(url, ("rtsp", "rtsps")), LiveSettings(**settings)))


def read_until(camera, kind):
    return wait_for(lambda: [item for item in camera.read(0.1) if isinstance(item, kind)])[0]


@contextmanager
def follow(url, out, detector, **live):
    """Gives the list of what the camera's worker reports."""
    [source] = make_plan([url], party.SETTINGS.replace(live=live)).sources
    stop, reports = threading.Event(), []
    job = Job(source, out, detector=detector)
    thread = threading.Thread(target=follow_camera, args=(job, stop, reports.append))
    thread.start()
    try:
        yield reports
    finally:
        stop.set()
        thread.join()


def list_kinds(reports):
    return [report["event"] for report in reports if isinstance(report, dict)]


def assert_no_password(folder, *texts):
    files = [path for path in folder.rglob("*") if path.is_file()]
    contents = [f"{path} {path.read_bytes().decode('latin-1')}" for path in files]
    assert files and not any(map(has_password, [*contents, *texts]))


@pytest.mark.parametrize(("codec", "transport"), [("libx264", "udp"), ("libx265", "tcp")])
def test_both_codecs_and_transports_give_pictures(server, tmp_path, codec, transport):
    video = film(tmp_path / "a.mp4", party.list_pictures()[:6], party.FPS, codec)
    with Publisher(server, codec, video), connect(server.url(codec), transport=transport) as camera:
        first, second = read_until(camera, LiveFrame), read_until(camera, LiveFrame)
    assert first.stamp.time_s == 0 < second.stamp.time_s
    assert first.frame.to_rgb().shape == (240, 320, 3)


def test_rtsps_checks_the_certificate(server, video, folder):
    url = f"rtsps://{USER}:{PASSWORD}@127.0.0.1:{server.tls_port}/tls"
    with Publisher(server, "tls", video):
        with connect(url) as camera, pytest.raises(ValueError, match="ca_file"):
            read_until(camera, LiveFrame)
        for settings in {"ca_file": folder / "camera.crt"}, {"verify_certificate": False}:
            with connect(url, **settings) as camera:
                assert read_until(camera, LiveFrame)


@pytest.mark.parametrize(
    ("login", "message"), [(f"x:{PASSWORD}", "password"), (f"{USER}:{PASSWORD}", "path")]
)
def test_a_wrong_password_or_path_at_the_start_is_an_error(server, login, message):
    with connect(server.url("no", login)) as camera, pytest.raises(ValueError) as refusal:
        read_until(camera, LiveFrame)
    assert message in str(refusal.value) and not has_password(str(refusal.value))


def test_dead_video_beside_live_sound_is_an_outage(server, video):
    with (
        Publisher(server, "sound", video, with_sound=True) as publisher,
        connect(server.url("sound"), timeout_s=1) as camera,
    ):
        read_until(camera, LiveFrame)
        publisher.is_dead = True
        read_until(camera, Outage)
        publisher.is_dead = False
        assert read_until(camera, LiveFrame).stamp.after_gap


def test_outages_are_gaps_that_end_groups_and_the_camera_comes_back(video, tmp_path, caplog):
    def wait_for_count(kind, count):
        wait_for(lambda: list_kinds(reports).count(kind) >= count)

    require("mediamtx")
    run = Run(tmp_path / "run")
    with (
        MediaMtx(tmp_path) as server,
        Publisher(server, "hall", video),
        follow(server.url("hall"), run.path, party.Oracle(), timeout_s=2.5) as reports,
    ):
        wait_for_count("group_formed", 1)
        server.freeze()
        wait_for_count("camera_down", 1)
        server.thaw()
        wait_for_count("group_formed", 2)
        server.stop()
        wait_for_count("camera_down", 2)
        server.start()
        wait_for_count("camera_up", 3)
    cycle = ["camera_up", "group_formed", "group_ended", "camera_down"]
    assert list_kinds(reports)[:9] == [*cycle, *cycle, "camera_up"]
    assert [report for report in reports if isinstance(report, Status)][-1].reconnects == 2
    frames = run.read("frames").to_pandas()
    assert (np.diff(frames.frame) > 0).all() and (np.diff(frames.time_s) > 0).all()
    assert frames.time_s.diff()[frames.after_gap].iloc[0] > 2.5
    frames["stretch"] = frames.after_gap.cumsum()
    groups = run.read("groups").to_pandas().merge(frames[["frame", "stretch"]])
    assert set(groups.groupby("group_id").stretch.nunique()) == {1}
    assert_no_password(run.path, caplog.text, repr(reports))


def test_a_crashed_worker_is_restarted_and_a_killed_run_goes_on(server, video, tmp_path):
    def start():
        command = [sys.executable, "-m", "analytics", "run", "--config", config, "--out", run.path]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, env=os.environ | {"HALL": PASSWORD}, **pipes)

    def list_people():
        time.sleep(0.25)  # reading the run without a pause would starve the camera
        return set(run.read("people")["person_id"].to_pylist())

    def get_status():
        return CliRunner().invoke(app, ["status", str(run.path), "--format", "json"])

    run = Run.create(tmp_path / "run")
    source = f"sources.hall = {{url = '{server.url('hall', USER)}', live.password_env = 'HALL'}}"
    config = party.write_config(tmp_path, source)
    with Publisher(server, "hall", video):
        first = start()
        try:
            wait_for(list_people, 180)
            wait_for(lambda: json.loads(get_status().stdout)[0]["fps"] > 0)
            children = psutil.Process(first.pid).children(recursive=True)
            arguments = [" ".join(child.cmdline()) for child in children]
            [worker] = [child for child in children if child.net_connections("tcp")]
            worker.kill()
            known = list_people()
            wait_for(lambda: list_people() - known, 180)
        finally:
            first.kill()
        texts = first.communicate()
        wait_for(lambda: "dead" in get_status().stdout)
        assert get_status().exit_code == 2
        last = start()
        try:
            wait_for(lambda: json.loads(last.stdout.readline())["event"] == "camera_up")
        finally:
            last.terminate()
        texts += last.communicate()
    assert last.returncode == 0 and "restarting" in texts[1]
    frames, people = run.read("frames").to_pandas(), run.read("people").to_pandas()
    assert not run.snapshot()["frames"].unsealed
    assert (np.diff(frames.frame) > 0).all() and (np.diff(frames.time_s) > 0).all()
    frames["stretch"] = frames.after_gap.cumsum()
    assert frames.stretch.max() >= 2
    assert people.merge(frames, on="frame").groupby("person_id").stretch.nunique().max() == 1
    assert_no_password(run.path, *texts, *arguments)
