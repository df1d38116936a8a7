"""Recordings through `run`: resuming, many files, many sources, and bad input."""

import math
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import duckdb
import numpy as np
import pandas as pd
import psutil
import pytest

from analytics.running import recorder, run_video
from analytics.running.jobs import Job
from analytics.running.recording import analyse_recording
from analytics.sources.plan import make_plan
from analytics.store.run import Run
from analytics.store.schema import SCHEMAS
from analytics.store.status import read_status
from benchmarks.servers import film, start_cluster, wait_for
from tests import party


class Kill(BaseException):
    """Nothing catches it, so nothing is committed after it."""


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("party") / "party.mp4", party.list_pictures(), party.FPS)


@pytest.fixture(scope="module")
def whole(video):
    return analyse(video, video.parent / "whole")


@pytest.fixture(scope="module")
def config(video):
    return party.write_config(video.parent)


def analyse(video, out, settings=party.SETTINGS, **options):
    return run_video(video, out, settings, detector=party.Oracle(), threads=1, **options)


def cut(folder, *names, at):
    folder.mkdir(exist_ok=True)
    for name, pictures in zip(names, np.split(np.array(party.list_pictures()), at), strict=True):
        film(folder / name, pictures, party.FPS)
    return folder


def list_frames(run):
    return pd.read_parquet(run.path / "frames").frame.tolist()


def assert_same_conversation(run, whole):
    assert list_frames(run) == list(range(party.FRAMES))
    [(start_s, end_s, members)] = party.list_episodes(whole.path)
    assert end_s - start_s > 8
    near = [pytest.approx(time_s, abs=1) for time_s in (start_s, end_s)]
    assert party.list_episodes(run.path) == [(*near, members)]


def start(*arguments):
    command = [sys.executable, "-m", "analytics", "run", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")


def test_a_run_is_resumed_after_kills(video, whole, tmp_path, monkeypatch):
    def analyse_until(kill_s):
        seen = []

        def kill(time_s):
            seen.append(time_s)
            if time_s >= kill_s:
                raise Kill

        with suppress(Kill):
            analyse_recording(job, threading.Event(), lambda status: None, kill)
        return seen

    monkeypatch.setattr(recorder, "COMMIT_EVERY_S", 0.05)
    [source] = make_plan([str(video)], party.SETTINGS).sources
    job = Job(source, tmp_path / "run", detector=party.Oracle())
    for kill_s in 1.3, 6.7, 15.1:
        analyse_until(kill_s)
    assert analyse_until(math.inf)[0] > 6
    assert_same_conversation(Run(job.out), whole)


def test_a_stop_or_a_duration_shows_its_rows_and_the_conversation_goes_on(video, whole, tmp_path):
    assert list_frames(analyse(video, tmp_path, duration_s=6)) == list(range(6 * party.FPS))
    stop = threading.Event()
    run = analyse(video, tmp_path, stop=stop, on_frame=lambda time_s: time_s >= 10 and stop.set())
    assert list_frames(run) == list(range(10 * party.FPS + 1))
    assert_same_conversation(analyse(video, tmp_path), whole)


def test_a_conversation_carries_across_files(whole, tmp_path):
    folder = cut(tmp_path / "hall", "GX010007.MP4", "GX020007.MP4", "GX030007.MP4", at=[40, 65])
    run = analyse(folder, tmp_path / "run")
    assert_same_conversation(run, whole)
    assert run.read("frames").to_pandas().groupby("file").file_frame.max().tolist() == [39, 24, 42]


def test_new_files_are_added_even_after_a_move_and_no_group_spans_a_gap(tmp_path):
    early, late = "20300517_090000.mp4", "20300517_090100.mp4"
    folder = cut(tmp_path / "hall", early, late, at=[54])
    (folder / late).rename(tmp_path / late)
    analyse(folder, tmp_path / "run")
    (tmp_path / late).rename(folder / late)
    run = analyse(folder.rename(tmp_path / "moved"), tmp_path / "run")
    frames = run.read("frames").to_pandas()
    assert frames.frame.tolist() == list(range(party.FRAMES))
    assert frames[frames.after_gap].time_s.tolist() == [60]
    before, after = party.list_episodes(run.path)
    assert before[1] < 10 and after[0] >= 60 and not set(before[2]) & set(after[2])


def test_a_finished_recording_is_skipped_and_other_settings_or_files_are_refused(
    video, whole, tmp_path
):
    analyse(video, whole.path, on_frame=pytest.fail)
    with pytest.raises(ValueError, match=r"'party'.*grouping\.lag_s was 3"):
        analyse(video, whole.path, party.SETTINGS.replace(grouping={"lag_s": 4}))
    copy = shutil.copy(video, tmp_path / "a.mp4")
    analyse(copy, tmp_path / "run", duration_s=0.5)
    film(copy, party.list_pictures()[50:56], party.FPS)
    with pytest.raises(ValueError, match="not the file"):
        analyse(copy, tmp_path / "run")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_leaves_whole_files_and_a_run_that_resumes(video, whole, tmp_path, monkeypatch):
    import resource

    monkeypatch.setattr(recorder, "COMMIT_EVERY_S", 0.05)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(time_s):
        if time_s >= 11:
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))

    try:
        with pytest.raises(OSError):
            analyse(video, tmp_path, on_frame=fill_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    for name in SCHEMAS:
        pd.read_parquet(tmp_path / name)
    assert_same_conversation(analyse(video, tmp_path), whole)


def test_an_empty_room_gives_empty_tables_and_says_why_there_are_no_metres(cli, tmp_path):
    video = film(tmp_path / "empty.mp4", np.full((12, 64, 64, 3), 90, np.uint8), 6)
    (tmp_path / "boxes.txt").write_text("9999,-1,1,1,9,9,0.9\n")
    done = cli("run", video, "--detections", tmp_path / "boxes.txt", "--out", tmp_path / "run")
    assert "no metres" in done.stderr and not done.stdout
    counts = {
        name: duckdb.sql(f"FROM '{tmp_path}/run/{name}/**/*.parquet'").shape[0] for name in SCHEMAS
    }
    assert counts == {"frames": 12, "people": 0, "groups": 0, "detections": 0}


def test_bad_input_gets_one_message_and_changes_nothing(cli, video, tmp_path):
    (tmp_path / "notes.txt").write_text("Minutes of the meeting.\n" * 500)
    for source, out, message in [
        (tmp_path / "notes.txt", tmp_path / "run", "not a video"),
        (video, tmp_path, "not a run"),
    ]:
        [line] = cli("run", source, "--out", out, ok=False).stderr.splitlines()
        assert message in line
    with pytest.raises(ValueError, match="no file"):
        analyse(tmp_path / "missing.mp4", tmp_path / "run")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_dry_run_lists_the_plan_and_writes_nothing(cli, tmp_path):
    folder = cut(tmp_path / "hall", "a_20300517_090000.mp4", "a_20300517_090100.mp4", at=[54])
    (folder / "a.THM").touch()
    text = cli("run", folder, "--out", tmp_path / "run", "--dry-run", "--time-zone", "UTC").stdout
    for expected in "a: 2 files", "2030-05-17 09:01:00+00:00", "gap of 51 s", "a.THM", "of disk":
        assert expected in text
    assert not (tmp_path / "run").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_keeps_every_frame_taken_in(config, tmp_path):
    video = film(tmp_path / "long.mp4", party.list_pictures() * 4, party.FPS)
    process = start(video, "--config", config, "--out", tmp_path / "run")
    assert "in view" in next(line for line in process.stderr if "long:" in line)
    process.send_signal(signal.SIGINT)
    assert "again to resume" in process.communicate()[1]
    assert process.returncode == 130
    run = Run(tmp_path / "run")
    assert list_frames(run) == list(range(read_status(run.source_folder(1)).frames))


@pytest.fixture(scope="module")
def many(cli, video, config):
    """Two files of one name and a broken one, analysed on this machine."""
    folder = video.parent / "many"
    for name, keyframe_every in ("east", 6), ("west", 7):  # a mere copy would count once
        (folder / name).mkdir(parents=True)
        film(
            folder / name / video.name, party.list_pictures(), party.FPS, "libx264", keyframe_every
        )
    (folder / "broken.mp4").write_text("no video")
    out = video.parent / "many-run"
    return folder, Run(out), cli("run", folder, "--config", config, "--out", out, ok=False)


def test_sources_stay_apart_and_a_broken_one_stops_nothing(many):
    _, run, done = many
    assert "Failed:" in done.stderr.splitlines()[-1] and "broken.mp4" in done.stderr
    people = run.read("people").to_pandas().groupby("source").person_id.unique()
    assert list(people.index) == ["east/party", "west/party"]
    assert len(people.iloc[0]) == 2 and not set(people.iloc[0]) & set(people.iloc[1])
    assert len(party.list_episodes(run.path)) == 2


def test_a_cluster_gives_the_same_tables_though_a_worker_is_killed(many, config, tmp_path):
    folder, local, _ = many
    run = Run(tmp_path / "run")
    with start_cluster(2, tmp_path) as cluster:
        options = "--config", config, "--out", run.path, "--cluster", cluster.scheduler_address
        process = start(folder / "east", folder / "west", *options)
        wait_for(lambda: read_status(run.source_folder(1)) or process.poll())
        [task] = [task for key, task in cluster.scheduler.tasks.items() if key.endswith("-0")]
        psutil.Process(cluster.workers[task.processing_on.name].pid).kill()
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    for name in SCHEMAS:
        assert run.read(name).equals(local.read(name)), name
