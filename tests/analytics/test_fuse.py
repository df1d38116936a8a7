"""Fusing simulated cameras, whose true places, clocks and people are known."""

import hashlib
import shutil
import threading
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from analytics.errors import RunError, SettingsError
from analytics.outputs.report import write_report
from analytics.queries import Study, compute_episodes
from analytics.queries.notes import list_notes
from analytics.running import fuse as fusing
from analytics.running.fuse import fuse_runs
from analytics.running.regroup import regroup_run
from analytics.running.stored_cameras import open_cameras
from analytics.settings import Settings
from analytics.store.run import Run
from benchmarks.floor_scenes import Crowd, SimulatedCamera, make_party, mount
from trackers.errors import AlignmentError
from trackers.fusion.poses import Pose, to_complex

DURATION_S, FPS = 70, 2
PARTY = make_party(5, (10, 7), 400, seed=1)
WEST, EAST, SOUTH = mount(-2 + 3j, 5 + 4j), mount(12 + 5j, 4 + 3j), mount(4 - 3j, 4 + 4j)
NOON = datetime(2030, 5, 17, 12, tzinfo=UTC)


def film(folder, *cameras, crowd=PARTY, duration_s=DURATION_S):
    return [
        replace(deepcopy(camera), seed=seed).film(crowd, folder / f"run{seed}", duration_s)
        for seed, camera in enumerate(cameras)
    ]


def align(paths):
    cameras = fusing.align_all(open_cameras(paths), paths[0])
    return [{k: placed.view for k, placed in camera.views.items()} for camera in cameras]


def stand(*places, duration_s=DURATION_S):
    times_s = np.array([0.0, duration_s])
    return Crowd(
        [times_s] * len(places),
        [np.full(2, p, complex) for p in places],
        [np.ones(2, complex)] * len(places),
    )


def join(*crowds):
    return Crowd(*([knots for c in crowds for knots in vars(c)[name]] for name in vars(crowds[0])))


def match_truth(run, crowd=PARTY):
    """The people table, with each row's nearest true person and how far off that is."""
    people = run.read("people").to_pandas()
    places, _ = crowd.find(people.time_s.to_numpy())
    apart_m = np.abs(to_complex(people[["x_m", "y_m"]].to_numpy())[:, None] - places)
    return people.assign(truth=apart_m.argmin(1), miss_m=apart_m.min(1))


def hash_files(paths):
    files = sorted(file for path in paths for file in path.rglob("*") if file.is_file())
    return {
        file: (hashlib.sha256(file.read_bytes()).digest(), file.stat().st_mtime_ns)
        for file in files
    }


@pytest.fixture(scope="module")
def hall(tmp_path_factory):
    """Three cameras of one name, on floors, clocks and rates of their own. One is mirrored."""
    folder = tmp_path_factory.mktemp("hall")
    paths = film(
        folder,
        SimulatedCamera("video", WEST, FPS, Pose(), offset_s=6, started=NOON),
        SimulatedCamera("video", EAST, 3, Pose(140, 1.15, (3, -8))),
        SimulatedCamera("south", SOUTH, 5, Pose(-60, 0.9, mirrored=True), offset_s=11.3),
    )
    before = hash_files(paths)
    run = fuse_runs(paths, folder / "fused", Settings())
    assert hash_files(paths) == before
    return paths, run


def test_cameras_are_placed_on_the_first_ones_floor_from_the_earliest_start(hall):
    [info] = hall[1].sources()
    for camera, true in zip(info.floor.cameras, (WEST, EAST, SOUTH), strict=True):
        assert camera.views[1].view.camera.position == pytest.approx(true.position, abs=0.2)
    frames = hall[1].read("frames").to_pandas()
    assert frames.frame.tolist() == list(range(len(frames)))
    assert frames.time_s.tolist() == (frames.frame / FPS).tolist()
    assert frames.time_s.iloc[-1] == pytest.approx(11.3 + DURATION_S, abs=1 / FPS)
    assert frames.timestamp[0] == NOON - timedelta(seconds=6)


def test_everyone_has_one_id_and_a_better_angle_than_any_camera_gives(hall):
    people = match_truth(hall[1])
    assert people.miss_m.quantile(0.95) < 0.25
    assert len(people) > 0.95 * 5 * people.frame.nunique()
    assert (
        people.groupby("truth").person_id.agg(lambda ids: ids.value_counts(True).max()).min() > 0.9
    )
    _, facings = PARTY.find(people.time_s.to_numpy())
    turns = facings[np.arange(len(people)), people.truth] / np.exp(1j * np.radians(people.body_deg))
    assert np.nanmedian(np.abs(np.degrees(np.angle(turns)))) < 8  # each camera's is 10 at best


def test_sightings_lead_to_each_cameras_own_rows(hall):
    paths, run = hall
    sightings = run.read("sightings").to_pandas()
    assert not sightings.duplicated(["frame", "person_id", "camera"]).any()
    assert len(sightings.merge(run.read("people").to_pandas(), on=["frame", "person_id"])) == len(
        sightings
    )
    clocks = {"run0/video": (FPS, 6), "run1/video": (3, 0), "south": (5, 11.3)}
    assert set(sightings.camera) == clocks.keys()
    for path, (name, (fps, offset_s)) in zip(paths, clocks.items(), strict=True):
        own, rows = sightings[sightings.camera == name], Run(path).read("people").to_pandas()
        assert (own.time_s - own.camera_frame / fps - offset_s).abs().max() < 0.5 / fps + 0.1
        found = own.merge(
            rows, left_on=["camera_frame", "camera_person_id"], right_on=["frame", "person_id"]
        )
        assert len(found) == len(own) and (found.left_x == found.left_y).all()


def test_a_fused_run_is_a_run(hall, tmp_path):
    run = hall[1]
    assert len(compute_episodes(Study(run.path))) > 0
    assert list_notes(Study(run.path)) == []
    again = regroup_run(run.path, tmp_path / "again", Settings())
    assert again.read("people")["group_id"].equals(run.read("people")["group_id"])
    assert again.read("sightings").equals(run.read("sightings"))
    write_report(Study(run.path), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Cameras and blind spots" in page and "run1/video" in page


def test_a_sum_over_cameras_says_that_it_may_count_twice(hall, tmp_path):
    [note] = list_notes(Study(hall[0], sum_sources=True))
    assert "counted twice" in note and "'south' of run2" in note
    assert list_notes(Study(hall[0])) == []
    far = [SimulatedCamera("a", WEST, FPS), SimulatedCamera("b", mount(38 + 3j, 45 + 4j), FPS)]
    apart = film(tmp_path, *far, crowd=stand(4 + 4j, 44 + 4j), duration_s=5)
    assert list_notes(Study(apart, sum_sources=True)) == []


def test_a_stopped_fusion_carries_on_to_the_same_rows(hall, tmp_path, monkeypatch):
    paths, whole = hall
    cameras, stop = open_cameras(paths), threading.Event()
    info = fusing.describe_floor(cameras, whole.sources()[0].floor.cameras, Settings())
    steps = []

    def stop_at_second_step(*progress):
        steps.append(progress)
        if len(steps) == 2:
            stop.set()

    monkeypatch.setattr("analytics.running.floor_reader.SPAN_S", 38.0)
    fusing.record_floor(cameras, tmp_path / "whole", info, Settings())
    whole, out = Run(tmp_path / "whole"), tmp_path / "stopped"
    fusing.record_floor(cameras, out, info, Settings(), stop_at_second_step, stop)
    assert 0 < len(Run(out).read("frames")) < len(whole.read("frames"))
    resumed = fuse_runs(paths, out, Settings())
    for table in "people", "groups", "frames", "sightings":
        pd.testing.assert_frame_equal(*(run.read(table).to_pandas() for run in (resumed, whole)))
    with pytest.raises(RunError, match="already holds a run"):
        fuse_runs(paths, out, Settings())


def test_a_second_process_fuses_to_the_same_rows(hall, tmp_path, monkeypatch):
    paths, whole = hall
    monkeypatch.setattr(fusing, "LONG_S", 0)
    monkeypatch.setattr(fusing, "count_cores", lambda: 2)
    run = fuse_runs(paths, tmp_path, Settings())
    for table in "people", "groups", "frames", "sightings":
        assert run.read(table).equals(whole.read(table))


def test_a_camera_that_was_moved_after_a_first_part_was_fused_joins_again(tmp_path):
    fixed, moving = (
        SimulatedCamera("a", WEST, FPS, Pose()),
        SimulatedCamera("b", EAST, FPS, Pose(9)),
    )
    paths, out = [tmp_path / "a", tmp_path / "b"], tmp_path / "fused"
    with fixed.open_writer(paths[0]) as first, moving.open_writer(paths[1]) as second:
        fixed.record(first, PARTY, 0, 70)
        moving.record(second, PARTY, 0, 70)
        cameras = open_cameras(paths)
        info = fusing.describe_floor(cameras, fusing.align_all(cameras, out), Settings())
        fusing.record_floor(cameras, out, info, Settings(), waits_for_all=True)
        moving.camera = SOUTH
        moving.calibrate()
        fixed.record(first, PARTY, 70, 160)
        moving.record(second, PARTY, 70, 160)
    run = fuse_runs(paths, out, Settings())
    assert run.read("sightings").to_pandas().query("camera == 'b'").time_s.max() > 159
    assert match_truth(run).miss_m.quantile(0.95) < 0.35


def test_ground_points_are_used_if_shared_and_overruled_by_the_tracks_if_not(tmp_path):
    stranger = SimulatedCamera("own", SOUTH, FPS, Pose(90, 1, (2, 0)))
    stranger.calibrate()
    stranger.calibrations[0] = stranger.calibrations[0].model_copy(
        update={"method": "ground_points"}
    )
    unsurveyed = SimulatedCamera("none", mount(10 - 1j, 4 + 4j), FPS, Pose(30))
    cameras = (
        unsurveyed,
        SimulatedCamera("a", WEST, FPS),
        SimulatedCamera("b", EAST, FPS, offset_s=9),
        stranger,
    )
    views = [own[1] for own in align(film(tmp_path, *cameras))]
    assert views[2].camera == EAST and views[2].pose.offset_s == pytest.approx(9, abs=0.1)
    for view, camera in zip(views, cameras, strict=True):
        assert view.camera.position == pytest.approx(camera.camera.position, abs=0.2)


def test_ground_points_find_the_clock_where_no_track_lasts(tmp_path):
    paths = film(
        tmp_path, SimulatedCamera("a", WEST, FPS), SimulatedCamera("b", EAST, 3, offset_s=9)
    )
    for path in paths:
        [part] = Run(path).snapshot()["people"].files[1:]
        rows = pd.read_parquet(part)
        rows.assign(person_id=rows.index + 1).to_parquet(part)
    view = align(paths)[1][1]
    assert view.camera == EAST and view.pose.offset_s == pytest.approx(9, abs=0.25)


def test_ground_points_that_are_a_little_out_are_kept_and_split_nobody(tmp_path):
    askew = SimulatedCamera("askew", EAST, FPS, Pose(shift_m=(0, 0.45)))
    askew.calibrate()
    askew.calibrations[0] = askew.calibrations[0].model_copy(update={"method": "ground_points"})
    cameras = SimulatedCamera("a", WEST, FPS), askew, SimulatedCamera("b", SOUTH, FPS)
    run = fuse_runs(film(tmp_path, *cameras, duration_s=150), tmp_path / "fused", Settings())
    assert run.sources()[0].floor.cameras[1].views[1].is_surveyed
    people = match_truth(run).query("time_s > 90")
    assert people.groupby("frame").size().max() == 5


def test_an_empty_floor_before_the_first_calibration_was_watched(tmp_path):
    paths = film(tmp_path, SimulatedCamera("a", WEST, FPS), SimulatedCamera("b", EAST, FPS))
    for path in paths:
        [frames], [people] = (Run(path).snapshot()[name].files[1:] for name in ("frames", "people"))
        pd.read_parquet(people).query("frame >= 10").to_parquet(people)
        rows = pd.read_parquet(frames).astype({"calibration_id": "Int32"})
        rows.loc[:9, ["calibration_id", "n_people"]] = None, 0
        rows.to_parquet(frames)
    frames = fuse_runs(paths, tmp_path / "fused", Settings()).read("frames").to_pandas()
    assert frames.frame.tolist() == list(range(DURATION_S * FPS)) and frames.n_people[0] == 0


def test_a_chain_of_overlaps_joins_cameras_that_share_nobody(tmp_path):
    mounts = [mount(x - 2j, x + 4j, tilt_deg=38) for x in (4, 19, 11.5)]
    cameras = [SimulatedCamera(f"c{k}", m, FPS, Pose(50 * k)) for k, m in enumerate(mounts)]
    paths = film(tmp_path, *cameras, crowd=make_party(10, (24, 7), 300), duration_s=240)
    with pytest.raises(AlignmentError, match="'c1' shares no people with 'c0'"):
        align(paths[:2])
    assert align(paths)[1][1].camera.position == pytest.approx(mounts[1].position, abs=0.4)


def test_a_clock_that_is_far_out_and_drifts_is_found(tmp_path):
    crowd = make_party(4, (10, 7), 2600, seed=2)
    first = SimulatedCamera("a", WEST, 1.5, Pose()).film(crowd, tmp_path / "a", 2500)
    late = SimulatedCamera("b", EAST, 1.5, Pose(20), offset_s=1700, drift=0.0015, seed=1)
    pose = align([first, late.film(crowd, tmp_path / "b", 750)])[1][1].pose
    assert pose.to_floor_s([0, 750]) == pytest.approx([1700, 1700 + 750 * 1.0015], abs=0.15)


def test_a_camera_that_is_down_and_then_moved_is_placed_again(tmp_path):
    moving = SimulatedCamera("moving", EAST, FPS, Pose(100), seed=1)
    with moving.open_writer(tmp_path / "moving") as writer:
        moving.record(writer, PARTY, 0, 70)
        moving.camera, moving.own = SOUTH, Pose(-20, 1.1)
        moving.calibrate()
        moving.record(writer, PARTY, 90, 160, after_gap=True)
    paths = [
        *film(tmp_path, SimulatedCamera("a", WEST, FPS, Pose()), duration_s=160),
        tmp_path / "moving",
    ]
    run = fuse_runs(paths, tmp_path / "fused", Settings())
    [info] = run.sources()
    assert info.floor.cameras[1].views[2].view.camera.position == pytest.approx(
        SOUTH.position, abs=0.2
    )
    assert match_truth(run).miss_m.quantile(0.95) < 0.35
    seen_s = run.read("sightings").to_pandas().query("camera == 'moving'").time_s
    assert not seen_s.between(70, 89.5).any() and seen_s.max() > 159
    assert not run.read("frames")["after_gap"].to_numpy().any()
    assert "not analysed to its end" in info.inherited_shortfalls[0]


def test_cameras_that_share_nobody_are_refused_by_name(tmp_path):
    here = SimulatedCamera("here", WEST, FPS).film(PARTY, tmp_path / "here", DURATION_S)
    other_party = make_party(5, (10, 7), DURATION_S, seed=5)
    there = SimulatedCamera("there", EAST, FPS).film(other_party, tmp_path / "there", DURATION_S)
    with pytest.raises(AlignmentError, match=r"'there' shares no people with 'here'.* winding"):
        fuse_runs([here, there], tmp_path / "fused", Settings())
    empty = SimulatedCamera("empty", EAST, FPS).film(stand(50j), tmp_path / "empty", 5)
    with pytest.raises(RunError, match="'empty' shows nobody"):
        fuse_runs([here, empty], tmp_path / "fused", Settings())
    with pytest.raises(SettingsError, match="these runs hold 1"):
        fuse_runs([here], tmp_path / "fused", Settings())
    with pytest.raises((RunError, SettingsError), match="in a run that it is made from"):
        fuse_runs([here, there], here / "fused", Settings())
    assert not (tmp_path / "fused").exists() and not (here / "fused").exists()


def test_a_walk_round_a_circle_is_ambiguous_until_ground_points_and_clocks_settle_it(tmp_path):
    times_s = np.arange(0, 80, 0.1)
    circling = Crowd(
        [times_s], [4 + 3.5j + 2 * np.exp(0.5j * times_s)], [np.ones(len(times_s), complex)]
    )
    cameras = [SimulatedCamera("a", WEST, 4, Pose()), SimulatedCamera("b", EAST, 4, Pose(70), 5)]
    with pytest.raises(AlignmentError, match="how 'b' lies to 'a' is ambiguous"):
        align(film(tmp_path / "free", *cameras, crowd=circling))
    known = [replace(c, own=None, started=NOON + timedelta(seconds=c.offset_s)) for c in cameras]
    assert align(film(tmp_path / "known", *known, crowd=circling))[1][
        1
    ].pose.offset_s == pytest.approx(5, abs=0.1)


def test_people_who_never_walk_confirm_ground_points_and_clocks(tmp_path):
    sitters = stand(3 + 3j, 4 + 4.5j, 6 + 2j)
    cameras = [SimulatedCamera("a", WEST, FPS), SimulatedCamera("b", EAST, FPS)]
    with pytest.raises(AlignmentError, match="--start"):
        align(film(tmp_path / "untimed", *cameras, crowd=sitters))
    timed = film(tmp_path / "timed", *(replace(c, started=NOON) for c in cameras), crowd=sitters)
    assert align(timed)[1][1].camera == EAST


def test_a_false_box_is_outvoted_but_not_someone_whom_the_others_cannot_see(tmp_path):
    ghost, cornered = stand(3.7 + 3.7j), stand(1.2 + 8j)
    seen_by = {WEST: PARTY, EAST: join(PARTY, ghost, cornered), SOUTH: PARTY}
    seen_by[mount(10 - 1j, 4 + 4j, tilt_deg=40)] = PARTY
    paths = [
        SimulatedCamera(f"c{k}", camera, FPS, seed=k).film(crowd, tmp_path / f"c{k}", DURATION_S)
        for k, (camera, crowd) in enumerate(seen_by.items())
    ]
    people = match_truth(fuse_runs(paths, tmp_path / "fused", Settings()), seen_by[EAST])
    shares = people[people.miss_m < 0.6].truth.value_counts() / (DURATION_S * FPS)
    assert shares.get(5, 0) < 0.1 and shares[6] > 0.8


def test_tracks_that_swapped_people_in_one_view_are_split(tmp_path):
    paths = film(
        tmp_path, *(SimulatedCamera(f"c{k}", m, FPS) for k, m in enumerate((WEST, EAST, SOUTH)))
    )
    [part] = Run(paths[0]).snapshot()["people"].files[1:]
    rows = pd.read_parquet(part)
    one, other = rows.person_id.value_counts().index[:2]
    rows.loc[rows.time_s > 35, "person_id"] = rows.person_id.replace({one: other, other: one})
    rows.to_parquet(part)
    run = fuse_runs(paths, tmp_path / "fused", Settings())
    ids = run.read("sightings").to_pandas().query("camera == 'c0' and camera_person_id == @one")
    before, after = (set(ids.person_id[ids.time_s.between(*span)]) for span in ((25, 34), (37, 46)))
    assert len(before) == len(after) == 1 and before != after
    assert (
        match_truth(run).groupby("person_id").truth.agg(lambda t: t.value_counts(True).max()).min()
        > 0.9
    )


def test_runs_that_are_moved_together_still_find_each_other(hall, tmp_path):
    moved = shutil.copytree(hall[1].path.parent, tmp_path / "moved")
    [info] = Run(moved / "fused").sources()
    assert info.floor.cameras[0].find_run(moved / "fused") == (moved / "run0").resolve()


def test_someone_hidden_from_every_camera_stays_but_not_one_who_left_a_plain_view(tmp_path):
    def absent_between(place, from_s, to_s):
        times_s = np.array([0, from_s, from_s + 0.01, to_s - 0.01, to_s, DURATION_S])
        return Crowd(
            [times_s], [place * np.array([1, 1, np.nan, np.nan, 1, 1])], [np.ones(6, complex)]
        )

    def stepping_in(place):
        times_s = np.array([0, 18, 20, 40, 42, DURATION_S])
        return Crowd(
            [times_s], [place + 1j * np.array([1.5, 1.5, 0, 0, 1.5, 1.5])], [np.ones(6, complex)]
        )

    crowd = join(
        stand(5 + 4j), absent_between(5 + 2j, 20, 40), stepping_in(4.4 + 4j), stepping_in(5.6 + 4j)
    )
    level = mount(-2 + 4j, 5 + 4j, 2, 10), mount(12 + 4j, 5 + 4j, 2, 10)
    cameras = [SimulatedCamera(f"c{k}", each, FPS, started=NOON) for k, each in enumerate(level)]
    run = fuse_runs(film(tmp_path, *cameras, crowd=crowd), tmp_path / "fused", Settings())
    people = run.read("people").to_pandas()
    hidden, gone = (people[np.hypot(people.x_m - 5, people.y_m - y_m) < 0.3] for y_m in (4, 2))
    meanwhile = hidden[hidden.time_s.between(22, 38)]
    assert len(meanwhile) == 16 * FPS + 1 and not meanwhile.observed.any()
    assert hidden.person_id.nunique() == 1 and meanwhile.body_deg.notna().all()
    assert not gone.time_s.between(23, 37).any()
