"""Recorders' names and folders: which camera each file is, and when it starts."""

from datetime import datetime
from pathlib import Path

import pytest

from analytics.settings import Settings
from analytics.sources.names import read_name
from analytics.sources.plan import make_plan
from tests.analytics.footage import record

# Each file lasts 4 s: its path, its source, and its start on 2030-05-17 in UTC. Paris is at +02.
CARDS = {
    "Frigate": """
        2030-05-17/09/hall/59.52.mp4 hall 09:59:52    2030-05-17/09/door/59.52.mp4 door 09:59:52
        2030-05-17/09/hall/59.56.mp4 hall 09:59:56    2030-05-17/09/door/59.56.mp4 door 09:59:56
        2030-05-17/10/hall/00.00.mp4 hall 10:00:00    2030-05-17/10/door/00.00.mp4 door 10:00:00""",
    "sizes in hexadecimal": """
        Mp4Record/2030-05-17/RecM02_DST20300517_090000_090004_6732828_98A366.mp4 RecM02_DST 07:00:00
        Mp4Record/2030-05-17/RecM02_DST20300517_090004_090008_6732828_2821E4.mp4 RecM02_DST 07:00:04
        Mp4Record/2030-05-17/RecM02_DST20300517_100008_100012_6D28808_ABCDEF.mp4 RecM02_DST 08:00:08
        """,
    "a room's number last": """
        20300517_090000_room101.mp4 room101 07:00:00    20300517_090000_room102.mp4 room102 07:00:00
        20300517_090004_room101.mp4 room101 07:00:04    20300517_090004_room102.mp4 room102 07:00:04
        """,
    "a bare number last, out of step": """
        20300517_090000_1.mp4 site_1 07:00:00    20300517_090004_2.mp4 site_2 07:00:04
        20300517_090010_1.mp4 site_1 07:00:10    20300517_090014_2.mp4 site_2 07:00:14""",
    "an offset": """
        door_2030-05-17T09-00-00-0400.mp4 door 13:00:00
        door_2030-05-17T09-00-04-0400.mp4 door 13:00:04""",
    "a counter like an offset": """
        door_20300517-090000-0399.mp4 door 07:00:00    door_20300517-090004-0400.mp4 door 07:00:04
        """,
    "a counter first": """
        0001_20300517090000.mp4 site 07:00:00    0002_20300517093000.mp4 site 07:30:00""",
    "Pixel": "PXL_20300517_070000123.mp4 PXL 07:00:00",
    "minutes in an hour's folder": """
        2030_05_17_17/16.mp4 site 15:16:00    2030_05_17_17/17.mp4 site 15:17:00
        2030_05_17_18/16.mp4 site 16:16:00""",
    "minutes and seconds": """
        2030051709/59M56S_1905235196.mp4 site 07:59:56
        2030051710/00M00S_1905235200.mp4 site 08:00:00
        """,
    "letters for fields": """
        2030Y05M17D09H/59M56S60.mp4 site 07:59:56    2030Y05M17D10H/00M00S60.mp4 site 08:00:00""",
    "a folder for each field": """
        yard/2030/05/17/09/59.mp4 yard 07:59:00    yard/2030/05/17/10/00.mp4 yard 08:00:00""",
    "kinds of event": """
        gate/2030-05-17/001/dav/09/09.59.56-10.00.00[R][0@0][0].mp4 dav 07:59:56
        gate/2030-05-17/001/dav/10/10.00.00-10.00.04[M][0@0][0].mp4 dav 08:00:00""",
    "a full folder": """
        DCIM/100MEDIA/DJI_20300517090000_0999_D.mp4 DJI_D 07:00:00
        DCIM/101MEDIA/DJI_20300517090004_0001_D.mp4 DJI_D 07:00:04""",
    "front and rear": """
        2030_0517_090000_001F.mp4 site 07:00:00    2030_0517_090004_003F.mp4 site 07:00:04
        2030_0517_090000_002R.mp4 R 07:00:00    2030_0517_090004_004R.mp4 R 07:00:04""",
}


def plan_card(folder, card, **recording):
    """Gives what is expected, and what is planned."""
    words = card.split()
    rows = list(zip(words[::3], words[1::3], words[2::3], strict=True))
    cameras = sorted({camera for _, camera, _ in rows})
    for index, (path, camera, _) in enumerate(rows):
        record(folder / path, room=1 + cameras.index(camera), at=4 * index)
    settings = Settings().replace(recording={"time_zone": "Europe/Paris", **recording})
    plan = make_plan([str(folder)], settings)
    assert not plan.failures
    return sorted(rows), sorted(
        (clip.path.relative_to(folder).as_posix(), source.name, f"{clip.start:%H:%M:%S}")
        for source in plan.sources
        for clip in source.clips
        if f"{clip.start:%F%z}" == "2030-05-17+0000"
    )


@pytest.mark.parametrize("maker", CARDS)
def test_a_recorders_card_gives_its_cameras_and_their_starts(tmp_path, maker):
    expected, planned = plan_card(tmp_path / "site", CARDS[maker])
    assert planned == expected


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("%d.%m.%Y/%H/*/%M.%S", "17.05.2030/09/{}/00.0{}.mp4"),
        ("%d%m%y_*_%H%M%S", "170530_{}_09000{}.mp4"),
    ],
)
def test_what_a_star_in_a_pattern_stands_for_still_tells_cameras_apart(tmp_path, pattern, path):
    card = " ".join(
        f"{path.format(camera, second)} {camera} 07:00:0{second}"
        for camera in ("hall", "door")
        for second in (0, 4)
    )
    expected, planned = plan_card(tmp_path / "site", card, name_pattern=pattern)
    assert planned == expected


@pytest.mark.parametrize(
    ("path", "time"),
    [
        ("a_2030-05-17T09:00:00+05:30.mkv", "2030-05-17T09:00+05:30"),
        ("a_20300517T090000.250Z_b.mkv", "2030-05-17T09:00Z"),
        ("a_20300517T090000+02.mkv", "2030-05-17T09:00+02:00"),
        ("GMT20300517-090000_Recording.mp4", "2030-05-17T09:00Z"),
        ("2030-05-17 09.00.00 UTC.mp4", "2030-05-17T09:00Z"),
        ("Video 2030-05-17 at 09.00.00 PM.mov", "2030-05-17T21:00"),
        ("hall_2030-05-17_09-30.mp4", "2030-05-17T09:30"),
        ("20300517/cam01/093000.mp4", "2030-05-17T09:30"),
        ("20300517_090000-090004.mp4", "2030-05-17T09:00"),
        ("20300517_0001.mp4", None),
        ("20300231_090000.mp4", None),
        ("2030-05-17/01.mp4", None),
        ("2030-05-17/12/part1.mp4", None),
        ("2030-05-17/12/1234-video.mp4", None),
        ("20300517_090000/cam1.mp4", None),
        ("2030-05-17/GX010101.MP4", None),
    ],
)
def test_a_time_is_read_only_where_there_is_one(path, time):
    assert read_name(Path("/site", path)).time == (time and datetime.fromisoformat(time))


def test_counters_in_a_dated_folder_are_no_times(tmp_path):
    for number in 1, 2, 3:
        record(tmp_path / "2030-05-17" / f"00000{number}.mp4", at=4 * number)
    [source] = make_plan([str(tmp_path)], Settings()).sources
    assert [(clip.start, clip.follows) for clip in source.clips] == [(None, True)] * 3


def test_the_hour_that_occurs_twice_is_kept_twice(tmp_path):
    times = ["015000", "021000", "023000", "025000", "021005", "023005", "025005", "031005"]
    for index, time in enumerate(times):
        record(tmp_path / f"20301027_{time}.mp4", at=index, times=[0, 400, 800, 1199])
    settings = Settings().replace(recording={"time_zone": "Europe/Paris"})
    [source] = make_plan([str(tmp_path)], settings).sources
    assert [clip.path.stem[-6:] for clip in source.clips] == times
    assert [f"{clip.start:%H%M}" for clip in source.clips][3:5] == ["0050", "0110"]
