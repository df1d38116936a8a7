"""Which files are one camera's, and that footage counts once, from one run to the next."""

import shutil
from contextlib import closing
from threading import Event

import cv2
import pytest

from analytics.cli.dry_run import print_plan
from analytics.outputs.render.recording import PictureReader
from analytics.running.jobs import Job
from analytics.running.planning import plan_run
from analytics.running.recording import analyse_recording
from analytics.settings import Settings
from analytics.sources import views
from analytics.sources.plan import make_plan
from analytics.sources.recording import read_recording
from analytics.store.run import Run
from tests.analytics.footage import SIZE, Nobody, draw, record, remux

DOOR = "door_20300517_09{}.mp4"


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


def plan(*given, known=(), sources=None, **recording):
    settings = Settings(sources=sources or {}).replace(recording=recording)
    return make_plan(list(map(str, given)), settings, known)


def list_files(planned):
    return {source.name: [clip.path.name for clip in source.clips] for source in planned.sources}


@pytest.fixture
def run(tmp_path):
    """Analyses into one run, and gives the number of frames that each source then has."""

    def analyse(*given, **options):
        settings = Settings(sources=options.pop("sources", {})).replace(recording=options)
        planned = plan_run(list(map(str, given)), settings, analyse.out.path)
        assert not planned.failures
        for source in planned.sources:
            job = Job(source, analyse.out.path, detector=Nobody())
            analyse_recording(job, Event(), lambda status: None)
        return analyse.out.read("frames").to_pandas().groupby("source").size().to_dict()

    analyse.out = Run(tmp_path / "run")
    return analyse


def list_stamps(planned):
    [source] = planned.sources
    read = read_recording(source.clips, source.settings.recording, SIZE, None, print)
    return [place.stamp for _, place in read]


@pytest.mark.parametrize(
    "names",
    [
        ("P01", "P02"),
        ("VID_20300517_090000", "VID_20300517_100000"),
        ("GX010001", "GX010002"),
        ("20300517_090000", "20300517_090004"),
    ],
)
@pytest.mark.parametrize(
    ("second", "reason"),
    [
        ({"room": 2}, "the backgrounds differ"),
        ({"room": 2, "size": (96, 128)}, "the pictures are 128x96 and 96x128"),
        ({"size": (96, 128)}, "the pictures are 128x96 and 96x128"),
        ({"room": None, "size": (96, 128)}, "the pictures are 128x96 and 96x128"),
        ({}, None),
        ({"size": (170, 96)}, None),
        ({"size": (256, 192)}, None),
        ({"room": None}, None),
    ],
)
def test_pictures_decide_whether_files_named_alike_are_one_cameras(
    site, capsys, names, second, reason
):
    record(site / f"{names[0]}.mp4")
    record(site / f"{names[1]}.mp4", at=4, **second)
    planned = plan(site)
    assert [len(source.clips) for source in planned.sources] == ([1, 1] if reason else [2])
    print_plan(planned, Run(site / "run"), None)
    expected = f"Apart from {names[0]}.mp4: {reason}." if reason else "Joined (1): the"
    assert expected in capsys.readouterr().out


def test_a_file_that_opens_on_something_else_is_judged_by_the_rest(site, monkeypatch):
    record(site / "take1.mp4")
    monkeypatch.setattr(
        "tests.analytics.footage.draw", lambda r, s, size: draw(1 if s > 4 else 2, s)
    )
    record(site / "take2.mp4", at=4)
    assert len(plan(site).sources) == 1


def test_rooms_that_alternate_are_two_cameras_with_gaps(site):
    for number in range(1, 5):
        record(site / f"P0{number}.mp4", room=number % 2, at=4 * number)
    found = [[(c.path.stem, c.follows) for c in source.clips] for source in plan(site).sources]
    assert found == [[("P01", True), ("P03", False)], [("P02", True), ("P04", False)]]


def test_files_that_are_joined_by_order_are_not_stretched(site):
    record(site / "a.mp4")
    record(site / "b.mp4", room=2, size=(96, 128))
    planned = plan(site, join="all")
    assert list_files(planned) == {"a": ["a.mp4"]}
    assert "b.mp4 is 96x128" in planned.failures[0]


def test_an_archive_is_planned_from_first_frames_alone(site, monkeypatch):
    for index in range(20):
        name = f"{index:03}_20300517_09{index // 2:02}00_room{index % 2}.mp4"
        record(site / name, room=index % 2, at=index, seconds=2)
    sampled = []
    monkeypatch.setattr(views, "sample_thumbnails", lambda path, _: sampled.append(path) or [])
    assert [len(source.clips) for source in plan(site).sources] == [10, 10]
    assert len(sampled) <= 4


@pytest.mark.parametrize(
    "copy",
    [
        "door_20300517_090000 (1).mp4",
        "Copy of door_20300517_090000.mp4",
        "../backup/door_20300517_090000.mp4",
        "door_20300517_090000.mkv",
        "the best bit.mp4",
    ],
)
def test_a_copy_counts_once_whether_it_is_there_at_first_or_comes_later(site, run, copy):
    first = record(site / DOOR.format("0000"))
    record(site / DOOR.format("0004"), at=4)
    assert run(site) == {"door": 8}
    (site / copy).parent.mkdir(exist_ok=True)
    (remux if copy.endswith("mkv") else shutil.copy)(first, site / copy)
    planned = plan(site.parent)
    assert [len(source.clips) for source in planned.sources] == [2]
    assert sum("a copy of" in reason for _, reason in planned.skipped) == 1
    assert run(site.parent) == run(site / copy) == run(site, join="none") == {"door": 8}


@pytest.mark.parametrize(
    ("original", "name", "version"),
    [
        (DOOR.format("0000"), "door_20300517_090000 (1).mp4", {"crf": 28, "seconds": 12}),
        (DOOR.format("0000"), DOOR.format("0004"), {"at": 4}),
        (DOOR.format("0000"), "sub_20300517_090000.mp4", {"size": SIZE, "seconds": 12}),
        ("hall.mp4", "hall_small.mp4", {"size": SIZE, "seconds": 12}),
    ],
)
def test_an_excerpt_or_another_coding_counts_once(site, original, name, version):
    record(site / original, seconds=12, size=(256, 192))
    record(site / name, **{"size": (256, 192)} | version)
    planned = plan(site)
    assert list(list_files(planned).values()) == [[original]]
    assert planned.skipped == [(site / name, f"the same footage as {site / original}")]


def test_equal_files_are_kept_where_names_or_the_user_set_them_apart(site):
    first = record(site / "cam1.mp4")
    for name in "cam2.mp4", "left.mp4", DOOR.format("0000"), DOOR.format("0004"):
        shutil.copy(first, site / name)
    assert len(plan(first, site / "cam2.mp4", site / "left.mp4").sources) == 3
    assert "same pictures as cam1" in plan(first, site / "cam2.mp4").sources[1].notes[-1]
    assert list_files(plan(site)) == {"door": [DOOR.format("0000"), DOOR.format("0004")]}


def test_of_two_copies_the_one_in_a_series_is_kept(site):
    paths = [record(site / f"take{n}.mp4", at=4 * n) for n in (1, 2, 3)]
    shutil.copy(paths[1], site / "b.mp4")
    assert list_files(plan(site)) == {"take": [path.name for path in paths]}


def test_ground_points_are_not_shared_with_another_view(site):
    points = [[10, 90, -1, 0], [118, 90, 1, 0], [90, 40, 1, 3], [38, 40, -1, 3]]
    settings = Settings().replace(camera={"ground_points": points})
    record(site / "monday.mp4")
    record(site / "friday.mp4", at=4)
    assert len(make_plan([str(site)], settings).sources) == 2
    record(site / "other.mp4", room=2)
    with pytest.raises(ValueError, match="friday and other show different"):
        make_plan([str(site)], settings)


@pytest.mark.parametrize(
    ("writer", "timecode", "options", "hour"),
    [
        (b"Lavf", None, {}, 9),
        (b"Lavf", "11:00:00:00", {}, 9),
        (b"Lavf", "09:00:10:00", {}, None),
        (b"Acme", None, {"time_zone": "Europe/Paris"}, None),
        (b"Acme", None, {"container_time": "utc"}, 9),
        (b"Acme", None, {"container_time": "local", "time_zone": "Europe/Paris"}, 7),
    ],
)
def test_a_creation_time_on_an_unknown_clock_gives_no_timestamps(
    site, writer, timecode, options, hour
):
    tags = {"creation_time": "2030-05-17T09:00:00Z"} | ({"timecode": timecode} if timecode else {})
    path = record(site / "a.mp4", tags=tags)
    path.write_bytes(path.read_bytes().replace(b"Lavf", writer))
    planned = plan(path, **options)
    timestamp = list_stamps(planned)[0].timestamp
    assert (timestamp and timestamp.hour) == hour
    assert ("--container-time" in planned.sources[0].notes[0]) == (hour is None)


def test_the_longer_of_two_copies_carries_the_source_on(site, run):
    whole = record(site.parent / "later" / "hall.mkv", seconds=40).read_bytes()
    site.mkdir()
    (site / "hall.mkv").write_bytes(whole[: len(whole) // 2])
    assert run(site)["hall"] < 25
    assert run(site.parent) == {"hall": 40}


@pytest.mark.parametrize(("first", "then"), [("auto", "none"), ("none", "auto"), ("none", "all")])
def test_other_options_store_no_file_again(site, run, first, then):
    paths = [record(site / f"take{n}.mp4", at=4 * n) for n in (1, 2, 3)]
    before = run(site, join=first)
    assert sum(before.values()) == 12
    assert run(site, join=then) == run(*paths) == run(paths[1]) == before
    record(site / "take4.mp4", at=16)
    assert sum(run(site, join=then).values()) == 16


def test_a_pattern_that_the_run_remembers_stores_new_files_once(site, run):
    record(site / "17052030 090000 hall.mp4")
    assert run(site, name_pattern="%d%m%Y %H%M%S") == {"hall": 4}
    record(site / "17052030 090004 hall.mp4", at=4)
    assert run(site) == {"hall": 8}


def test_renamed_files_are_known_and_a_name_in_a_config_stores_none_again(site, run):
    paths = [record(site / f"take{n}.mp4", at=4 * n) for n in (1, 2)]
    run(site)
    for path, name in zip(paths, ["z.mp4", "a.mp4"], strict=True):
        path.rename(site / name)
    assert run(site) == run(site, join="all") == {"take": 8}
    planned = plan(known=run.out.sources(), sources={"hall": {"path": site}})
    assert not planned.sources and "as 'take'" in planned.failures[0]


@pytest.mark.parametrize(
    "names",
    [
        ["part1.mp4", "part2.mp4", "part3.mp4"],
        [DOOR.format(time) for time in ("0000", "0004", "0008")],
        [
            f"Rec_20300517_09000{n}_{code}.mp4"
            for n, code in [(0, "A1B2"), (4, "C3D4"), (8, "E5F6")]
        ],
    ],
)
@pytest.mark.parametrize("is_named", [False, True])
def test_retention_ends_no_source_and_moves_no_clock(site, run, names, is_named):
    options = {"start": "2031-01-01T00:00Z"} | (
        {"sources": {"a": {"path": site}}} if is_named else {}
    )
    given = [] if is_named else [site]
    paths = [record(site / name, at=4 * index) for index, name in enumerate(names[:2])]
    [source] = run(*given, **options)
    for path in paths:
        path.unlink()
    record(site / names[2], at=8)
    del options["start"]  # which the run remembers
    assert run(*given, **options) == {source: 12}
    frames = run.out.read("frames").to_pandas()
    assert frames.timestamp.dt.second.tolist() == list(range(12))
    assert not frames.after_gap.any()


def test_a_file_that_arrives_late_or_shows_another_room_is_a_source_of_its_own(site, run):
    record(site / DOOR.format("0000"))
    record(site / DOOR.format("0008"), at=8)
    run(site)
    record(site / DOOR.format("0004"), at=4)
    record(site / DOOR.format("0012"), at=12)
    record(site / DOOR.format("0100"), room=2)
    frames = run(site)
    assert frames["door"] == 12 and sorted(frames.values()) == [4, 4, 12]
    assert run(site) == frames


@pytest.mark.parametrize(("at", "seconds"), [(6, 16), (100, 20)])
def test_overlapping_files_count_repeats_once_and_lose_nothing_else(site, at, seconds):
    record(site / "a_20300517_090000_0001.mp4", seconds=10)
    record(site / "a_20300517_090006_0002.mp4", at=at, seconds=10, crf=26)
    stamps = list_stamps(plan(site, time_zone="UTC"))
    assert [stamp.time_s for stamp in stamps] == list(range(seconds))
    assert stamps[-1].timestamp.second == 15
    assert not any(stamp.after_gap for stamp in stamps)


@pytest.mark.parametrize(
    ("times", "gaps"),
    [
        ([0, 10, 20.4, 30, 40], []),
        ([0, 4, 8, 12, 60, 64], [60]),
        ([*(n / 5 for n in range(20)), 14, 24, 34, 34.2, 34.4], []),
        ([*(n / 5 for n in range(20)), 14, 14.2, 14.4], [14]),
        ([*(n / 5 for n in range(20)), 60, 120, 120.2], [60, 120]),
    ],
)
@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_slow_frames_are_not_gaps_and_pauses_are(site, times, gaps, suffix):
    stamps = list_stamps(plan(record(site / f"a.{suffix}", times=times)))
    assert [stamp.time_s for stamp in stamps] == pytest.approx(times)
    assert [stamp.time_s for stamp in stamps if stamp.after_gap] == gaps


def test_slow_files_follow_on(site):
    record(site / DOOR.format("0000"), times=[0, 10, 20])
    record(site / DOOR.format("0033"), at=30, times=[0, 10, 20])
    planned = plan(site)
    assert [(s.time_s, s.after_gap) for s in list_stamps(planned)] == [
        (time_s, False) for time_s in range(0, 60, 10)
    ]
    assert "gap of" not in " ".join(planned.sources[0].notes)


def test_a_folder_of_pictures_is_analysed_given_its_rate_and_may_grow(site, run):
    def save(numbers):
        for number in numbers:
            cv2.imwrite(str(site / f"{number:06}.jpg"), draw(1, number))

    site.mkdir()
    save(range(1, 5))
    assert "give --fps" in plan(site).failures[0]
    assert run(site, fps=2) == {"site": 4}
    save(range(5, 7))
    assert run(site, fps=2) == {"site": 6}
    assert run.out.read("frames")["time_s"].to_pylist() == [0, 0.5, 1, 1.5, 2, 2.5]
    [info] = run.out.sources()
    with closing(PictureReader(info, site.rename(site.parent / "moved"))) as pictures:
        assert abs(pictures.read(info.files[0], 4)[..., 0] - draw(1, 5).astype(int)).mean() < 3


@pytest.mark.parametrize("webcam", ["0", "/dev/video2"])
def test_a_webcam_gets_advice(webcam):
    assert "serve it over RTSP" in plan(webcam).failures[0]
