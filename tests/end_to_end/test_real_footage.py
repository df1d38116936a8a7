"""Floors on real clips, through `run` with default settings. The benchmarks give the figures."""

import pytest

import fformation
from analytics.store.run import Run
from benchmarks import rooms, tracking
from benchmarks.clip_runs import read_moments
from benchmarks.clip_scores import score_conversation, score_orientation
from benchmarks.track_scores import score_tracks


@pytest.fixture(scope="module")
def run_clip(cli, data, tmp_path_factory):
    def run(name, *options):
        clip, out = data / "video" / name, tmp_path_factory.mktemp(name)
        done = cli("run", clip / "video.mp4", "--out", out, *options)
        return clip, Run(out), done.stderr

    return run


@pytest.fixture(scope="module")
def campus(run_clip):
    return run_clip(tracking.CONVERSATION)


def test_the_conversation_is_found_with_no_calibration(campus):
    clip, run, summary = campus
    conversation, orientation = score_conversation(run), score_orientation(clip, run)
    assert conversation.trio_found >= 0.95 and conversation.group_ids == 1
    assert conversation.false_alarm <= 0.02
    assert orientation.view_error <= 11 and orientation.covered >= 0.95
    assert "1.75 m" in summary and summary.count(run.sources()[0].calibrations[-1]["summary"]) == 1
    assert tracking.count_trio_ids(clip, read_moments(run)) == [1, 1, 1]


def test_its_boxes_serve_a_run_with_ground_points(campus, run_clip):
    clip, first, _ = campus
    options = "--detections", first.path, "--ground-points", clip / "ground_points.csv"
    _, run, _ = run_clip(clip.name, *options)
    assert run.read("detections").equals(first.read("detections"))
    assert score_orientation(clip, run).floor_error <= 12
    assert score_conversation(run).trio_found >= 0.95


def test_walkers_who_cross_keep_their_ids(run_clip):
    clip, run, _ = run_clip("pets09_s2l1")
    scores = score_tracks(clip / "gt.txt", enumerate(at.tracks for at in read_moments(run)))
    assert scores["HOTA"] >= 65 and scores["IDF1"] >= 83


def test_small_people_in_a_crowd_are_found(run_clip):
    clip, run, _ = run_clip(tracking.CROWD)
    assert (tracking.match_labels(clip, read_moments(run)).found > 0).mean() >= 0.7


def test_people_in_cafes_are_found_and_grouped(data, tmp_path):
    counts, tables = [], 0
    for name in rooms.CAFES:
        fformation.run(data / "rooms" / name / "video.mp4", out=tmp_path / name)
        run = Run.open(tmp_path / name)
        counts.append(rooms.count_cafe(data / "rooms" / name, run))
        tables += len(run.sources()[0].tables)
    scores = rooms.to_scores(rooms.add_up(counts))
    assert scores["found"] >= 0.93 and scores["extra"] <= 0.05
    assert scores["posture right"] >= 0.9
    assert scores["pair F1"] >= 0.88 and scores["exact F1"] >= 0.72
    assert tables >= 8


def test_the_man_who_sits_in_a_dark_corner_is_kept(data, tmp_path):
    fformation.run(data / "floors" / "ufes" / "c0" / "video.mp4", out=tmp_path / "run")
    assert rooms.follow_man_at_desk(Run.open(tmp_path / "run")) >= 0.8
