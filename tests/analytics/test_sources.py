from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pytest

from analytics.settings import Settings, load_settings
from analytics.sources.plan import make_plan
from analytics.sources.prefetch import read_ahead
from analytics.sources.recording import read_recording
from tests.analytics.footage import record


@pytest.fixture
def plan_of(tmp_path):
    """Plans a folder `site` that holds another 10 s of one room under each name."""

    def plan(*names, one_by_one=False, created=(), **recording):
        paths = [tmp_path / "site" / name for name in names]
        for index, (path, time) in enumerate(zip_longest(paths, created)):
            record(path, at=10 * index, seconds=10, tags={"creation_time": time or ""})
        named = paths if one_by_one else [tmp_path / "site"]
        return make_plan(list(map(str, named)), Settings().replace(recording=recording))

    return plan


def list_files(plan):
    return {source.name: [clip.path.name for clip in source.clips] for source in plan.sources}


def list_stamps(plan):
    [source] = plan.sources
    frames = read_recording(source.clips, source.settings.recording, (64, 48), None, print)
    stamps = [place.stamp for _, place in frames]
    assert [stamp.frame for stamp in stamps] == list(range(len(stamps)))
    assert (np.diff([stamp.time_s for stamp in stamps]) > 0).all()
    return [stamp for stamp in stamps if stamp.file_frame == 0]


def test_gopro_chapters_are_in_order_without_their_proxies(plan_of):
    plan = plan_of("GX010002.MP4", "GX020001.MP4", "GX010001.MP4", "GL010001.LRV", "GX010001.THM")
    assert list_files(plan) == {"site": ["GX010001.MP4", "GX020001.MP4", "GX010002.MP4"]}
    assert [path.suffix for path, _ in plan.skipped] == [".LRV", ".THM"]
    assert [stamp.after_gap for stamp in list_stamps(plan)] == [False, False, True]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["part10.mp4", "part9.mp4"], {"part": ["part9.mp4", "part10.mp4"]}),
        (["cam1.mp4", "cam2.mp4"], {"cam1": ["cam1.mp4"], "cam2": ["cam2.mp4"]}),
        (["a/video.mp4", "b/video.mp4"], {"a/video": ["video.mp4"], "b/video": ["video.mp4"]}),
        (["hall.mp4", "hall.mov"], {"hall.mov": ["hall.mov"], "hall.mp4": ["hall.mp4"]}),
        (
            ["ch1_20300517090010.mp4", "ch2_20300517090000.mp4", "ch1_20300517090000.mp4"],
            {
                "ch1": ["ch1_20300517090000.mp4", "ch1_20300517090010.mp4"],
                "ch2": ["ch2_20300517090000.mp4"],
            },
        ),
        (
            ["door/2030-05-18/2030-05-18_00-00-05.mp4", "door/2030-05-17/2030-05-17_23-59-55.mp4"],
            {"door": ["2030-05-17_23-59-55.mp4", "2030-05-18_00-00-05.mp4"]},
        ),
    ],
)
def test_names_tell_which_files_are_one_cameras(plan_of, names, expected):
    assert list_files(plan_of(*names)) == expected


def test_numbered_files_named_one_by_one_stay_apart_unless_joined(plan_of):
    assert len(plan_of("t1.mp4", "t2.mp4", one_by_one=True).sources) == 2
    assert len(plan_of("t1.mp4", "t2.mp4", one_by_one=True, join="all").sources) == 1
    assert len(plan_of("t1.mp4", "t2.mp4", join="none").sources) == 2


def test_a_name_pattern_gives_starts_gaps_and_overlaps(plan_of):
    names = [f"17052030 09{time}.mp4" for time in ("0000", "0011", "0100", "0104")]
    plan = plan_of(*names, name_pattern="%d%m%Y %H%M%S", time_zone="Europe/Paris")
    stamps = list_stamps(plan)
    assert [(s.time_s, s.after_gap) for s in stamps] == [(0, 0), (10, 0), (60, 1), (70, 0)]
    assert stamps[0].timestamp == datetime(2030, 5, 17, 7, tzinfo=UTC)
    assert stamps[3].timestamp == datetime(2030, 5, 17, 7, 1, 4, tzinfo=UTC)
    notes = " ".join(plan.sources[0].notes)
    assert all(text in notes for text in ("Europe/Paris", "gap of 39 s", "by 6 s"))


def test_names_without_a_zone_give_gaps_but_no_timestamps(plan_of):
    stamps = list_stamps(plan_of("20300517_090000.mp4", "20300517_090100.mp4"))
    assert [(stamp.time_s, stamp.timestamp) for stamp in stamps] == [(0, None), (60, None)]


def test_chapters_that_all_bear_one_time_follow_each_other(plan_of):
    same = ["2030-05-17T09:00:00Z"] * 2
    plan = plan_of(
        "GX010001.MP4", "GX020001.MP4", created=same, container_time="local", time_zone="Asia/Tokyo"
    )
    assert [str(s.timestamp.time()) for s in list_stamps(plan)] == ["00:00:00", "00:00:10"]
    assert "overlap" in plan.sources[0].notes[0]


def test_a_given_start_wins_and_needs_its_zone(plan_of):
    plan = plan_of("a.mp4", created=["2030-01-01T00:00:00Z"], start="2031-05-17T09:00+02:00")
    assert list_stamps(plan)[0].timestamp == datetime(2031, 5, 17, 7, tzinfo=UTC)
    with pytest.raises(ValueError, match="time-zone"):
        plan_of("a.mp4", start="2031-05-17T09:00")


def test_a_broken_file_is_a_failure_and_a_gap(plan_of, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "p2.mp4").write_text("no video")
    plan = plan_of("p1.mp4", "p3.mp4")
    assert "p2.mp4" in plan.failures[0]
    assert [stamp.after_gap for stamp in list_stamps(plan)] == [False, True]


def test_reading_ahead_is_bounded_and_passes_errors_on():
    taken = []

    def count():
        for number in range(100):
            taken.append(number)
            yield number
        raise OSError("disk")

    numbers = read_ahead(count(), 3)
    assert next(numbers) == 0
    numbers.close()
    assert len(taken) <= 6
    with pytest.raises(OSError, match="disk"):
        list(read_ahead(count(), 3))


def test_the_example_config_names_cameras_with_their_own_settings(monkeypatch):
    monkeypatch.setenv("LOBBY_PASSWORD", "x")
    settings = load_settings(Path(__file__).parents[2] / "configs" / "cameras.toml")
    lobby, canteen = make_plan(["lobby", "canteen"], settings).sources
    assert lobby.settings.camera.ground_points and not canteen.settings.camera.ground_points
    assert (lobby.settings.live.transport, canteen.settings.live.transport) == ("tcp", "udp")
    assert settings.of_source("archive").recording.time_zone == "Europe/Paris"
