"""Positions as other tools write them: read rightly, or refused with the cause and the option."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from analytics.errors import InputError
from analytics.importers.positions import read_positions
from analytics.importers.units import Units

PAIR = [[2, 2], [3, 2]]


@pytest.fixture
def read(tmp_path):
    def write_and_read(rows, fps=None, order=None, **units):
        path = tmp_path / "people.txt"
        if isinstance(rows, pd.DataFrame):
            rows.to_csv(path, index=False)
        else:
            path.write_text("\n".join(rows), encoding="utf-8")
        return read_positions(path, None, Units(**units), fps, order)

    return write_and_read


def stand(places=PAIR, steps=40, step_s=0.5, jitter_m=0.0):
    noise = np.random.default_rng(0).normal(0, jitter_m, (steps, len(places), 2))
    rows = [
        (step * step_s, "ABCD"[person], *(place + noise[step, person]))
        for step in range(steps)
        for person, place in enumerate(places)
    ]
    return pd.DataFrame(rows, columns=["time", "id", "x", "y"])


def walk(step_s=0.5, steps=40):
    rows = stand(steps=steps, step_s=step_s)
    return rows.assign(y=rows.y + 1.3 * rows.time)


def spell(pattern):
    return [pattern.format(f=10 * f, i=i + 1, x=2 + i) for f in range(20) for i in range(2)]


def assert_is_the_pair(found, step_s, places=PAIR):
    for index in range(len(found.recording)):
        np.testing.assert_allclose(found.recording.get_rows(index).positions, places, atol=1e-9)
    np.testing.assert_allclose(np.diff(found.recording.time_s), step_s, atol=1e-3)


MOTIVE = [
    "Format Version,1.23,Capture Frame Rate,120,Export Frame Rate,10,Length Units,Millimeters",
    "",
    ",Type" + ",Rigid Body" * 7 + ",Rigid Body Marker" * 3 + ",Bone" * 6 + ",Marker" * 3,
    ",Name" + ",A" * 7 + ",A:Marker1" * 3 + ",B:Hip" * 3 + ",B:Head" * 3 + ",Unlabeled 7" * 3,
    ",ID" + ",1" * 19,
    "," + ",Rotation" * 4 + ",Position" * 15,
    "Frame,Time (Seconds),X,Y,Z,W" + ",X,Y,Z" * 5,
    *(f"{f},{f / 10},0,0,0,1,2000,1700,3000,1,1,1,2000,1000,4000,5,5,5,,," for f in range(20)),
]
LAYOUTS = {
    "ETH": (spell("{f}\t{i}.0\t{x}.0\t2.0"), np.nan),
    "numpy": (["A title,,,", *spell("{f:e},{i:e},{x:e},2")], np.nan),
    "person first": (spell("{i}  {f}  {x}  2"), np.nan),
    "PeTrack": (
        [
            "# a trial",
            "# framerate: 25 fps",
            "# z: can be 3d position or height of person",
            "# id frame x/cm y/cm z/cm",
            *spell("{i} {f} {x}00 200 176"),
            "# the end",
        ],
        0.4,
    ),
    "units in headings": (["Time [ms],Tag,X (mm),Y (mm)", *spell("{f}0,{i},{x}000,2000")], 0.1),
    "a row of units": (["t;id;x;y", "ms;;cm;cm", *spell("{f}0;{i};{x}00,0;200")], 0.1),
    "side by side": (["time,A_x,A_y,B_x,B_y", *(f"{t},2,2,3,2" for t in range(9))], 1),
    "numbered": (["time,x1,y1,x2,y2", *(f"{t},2,2,3,2" for t in range(9))], 1),
    "merged cells": ([",A,,B,", "time,x,y,x,y", *(f"{t},2,2,3,2" for t in range(9))], 1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_tools_layouts_give_the_same_pair(read, layout):
    lines, step_s = LAYOUTS[layout]
    assert_is_the_pair(read(lines), step_s)


def test_motion_capture_gives_one_person_for_each_body(read):
    found = read(MOTIVE)
    assert found.person_names == {1: "A", 2: "B"}
    assert_is_the_pair(found, 0.1, [[2, 3], [2, 4]])


def test_the_message_for_a_file_with_no_header_gives_the_option(read):
    lines = spell("{i} {f} {x} 2 1.7 0.5")
    with pytest.raises(InputError, match="--columns person,frame,x_m,y_m,z_m"):
        read(lines)
    assert_is_the_pair(read(lines, 25, ["person", "frame", "x_m", "y_m", "z_m"]), 0.4)
    assert_is_the_pair(read(spell("{f},a,{i},{x},2"), 25, ["frame", "-", "id", "x", "y"]), 0.4)


@pytest.mark.parametrize("height", [1.7, 0.0, -1.2])
def test_a_vertical_y_is_found(read, height):
    rows = walk()
    found = read(rows.assign(z=rows.y, y=height))
    np.testing.assert_allclose(found.recording.rows.positions, rows[["x", "y"]])
    assert "y is the height" in found.notes[0]
    assert not read(rows.assign(z=height)).notes


def test_an_axis_that_may_be_vertical_is_asked_about(read):
    rows = stand().assign(y=1.7, z=[0.9, 1.6] * 40)
    with pytest.raises(InputError, match="--up y"):
        read(rows)
    assert_is_the_pair(read(rows, up="y"), 0.5, [[2, 0.9], [3, 1.6]])
    assert_is_the_pair(read(rows, up="z"), 0.5, [[2, 1.7], [3, 1.7]])


@pytest.mark.parametrize(
    ("who", "during", "point", "jitter_m"),
    [
        ("CD", (5, 15), (0, 0), 0.03),
        ("CD", (0, 99), (0, 0), 0.0),
        ("C", (5, 15), (-1, -1), 0.0),
        ("C", (0, 5), (0, 0), 0.03),
        ("D", (15, 99), (9999, 9999), 0.0),
        ("CD", (5, 15), (7.5, 3.25), 0.03),
    ],
)
def test_a_point_that_means_no_fix_is_no_position(read, who, during, point, jitter_m):
    rows = stand([(5, 5), (6, 5), (12, 2), (2, 11)], jitter_m=jitter_m)
    lost = rows.id.isin(list(who)) & rows.time.between(*during)
    rows.loc[lost, ["x", "y"]] = point
    found = read(rows)
    assert np.isnan(found.recording.rows.positions[:, 0]).tolist() == lost.tolist()
    assert f"{lost.sum()} rows" in found.notes[0]


def test_people_may_stand_at_the_origin_and_walk_over_it(read):
    rows = stand([(0, 0), (1, 0)])
    assert not read(rows).notes
    rows.loc[rows.id == "B", "x"] = np.linspace(9, -9, 40).clip(1)
    assert not read(rows).notes
    assert not read(walk().assign(x=[0, 1] * 40, y=np.repeat(np.arange(-10, 30) / 2, 2))).notes


START = pd.Timestamp("2030-05-17 10:24")
CLOCKS = {
    "spreadsheet days": lambda t: (47620 + (10.4 * 3600 + t) / 86400).round(8),
    "MATLAB days": lambda t: 741580 + (10.4 * 3600 + t) / 86400,
    "ISO": lambda t: START + pd.to_timedelta(t, "s"),
    "day first": lambda t: (START + pd.to_timedelta(t, "s")).dt.strftime("%d.%m.%Y %H:%M:%S,%f"),
    "American": lambda t: (START + pd.to_timedelta(t, "s")).dt.strftime("%m/%d/%Y %I:%M:%S.%f %p"),
    "Unix ms": lambda t: (1905236640 + t) * 1000,
    "Unix ns": lambda t: ((1905236640 + t) * 1e9).astype(int),
    "an offset": lambda t: (START + pd.to_timedelta(t, "s")).astype(str) + "+02:00",
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_clock_times_are_kept(read, clock):
    rows = stand()
    found = read(rows.assign(time=CLOCKS[clock](rows.time)), time_zone="Europe/Paris")
    assert_is_the_pair(found, 0.5)
    assert found.started == datetime(2030, 5, 17, 8, 24, tzinfo=UTC)


def test_local_dates_ask_for_a_zone(read):
    rows = stand()
    found = read(rows.assign(time=CLOCKS["ISO"](rows.time)))
    assert_is_the_pair(found, 0.5)
    assert found.started is None and "--time-zone" in found.notes[0]


def test_times_of_day_pass_midnight_and_take_a_date_beside_them(read):
    rows = stand(step_s=1)
    moments = pd.Timestamp("2030-05-17 23:59:50") + pd.to_timedelta(rows.time, "s")
    assert_is_the_pair(read(rows.assign(time=moments.dt.time)), 1)
    found = read(rows.assign(time=moments.dt.time, date=moments.dt.date), time_zone="UTC")
    assert_is_the_pair(found, 1)
    assert found.started == datetime(2030, 5, 17, 23, 59, 50, tzinfo=UTC)


def test_the_hour_that_clocks_repeat_is_not_lost(read):
    rows = stand(step_s=1)
    moments = pd.Timestamp("2030-10-27 00:59:50Z") + pd.to_timedelta(rows.time, "s")
    wall = moments.dt.tz_convert("Europe/Paris").dt.tz_localize(None)
    assert_is_the_pair(read(rows.assign(time=wall), time_zone="Europe/Paris"), 1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (walk().eval("x = x / 0.3048").eval("y = y / 0.3048"), "walk at 4.3 m/s. Give --unit ft"),
        (stand([(2, 2), (5.5, 2)]).assign(z=5.7), "5.7 m tall.*--unit ft"),
        (stand().eval("x = x * 1000"), "cannot be metres.*mm"),
        (stand().eval("time = time / 86400"), "too fast.*--time-unit .*day"),
        (walk(0.01, 400).eval("time = time * 1000"), "cannot be seconds.*--time-unit ms"),
        (stand().assign(time="03/04/2030 10:00:00"), "line 2: .*day or the month first"),
        (stand().assign(posture="lying"), "line 2: posture 'lying'"),
    ],
)
def test_what_people_cannot_be_is_refused(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(rows)


def test_a_named_unit_is_trusted_unless_people_would_overlap(read):
    assert_is_the_pair(read(stand([(0, 1), (30, 1)]), length="m"), 0.5, [(0, 1), (30, 1)])
    with pytest.raises(InputError, match=r"0\.001 m apart"):
        read(stand(), length="mm")


@pytest.mark.parametrize("other", ["ana", "ANA", "Ana\N{NO-BREAK SPACE}"])
def test_spellings_of_a_name_are_one_person(read, other):
    rows = stand().replace({"A": "Ana"})
    rows.loc[(rows.id == "Ana") & (rows.time % 3 > 1), "id"] = other
    found = read(rows)
    assert found.person_names == {1: "Ana", 2: "B"}
    assert_is_the_pair(found, 0.5)


@pytest.mark.parametrize("delay_s", [0, 0.2])
def test_names_that_differ_in_case_are_two_people_if_in_two_places(read, delay_s):
    rows = stand().replace({"B": "a"})
    rows.loc[rows.id == "a", "time"] += delay_s
    assert read(rows).person_names == {1: "A", 2: "a"}


def test_rows_that_are_left_out_are_counted(read):
    rows = stand()
    rows.loc[:2, "x"] = np.nan
    notes = read(pd.concat([rows, rows[-5:]])).notes
    assert "3 rows" in notes[0] and "5 rows" in notes[1]


def test_no_real_set_is_refused_or_changed(data):
    paths = sorted(data.glob("groups/*/people*.csv*"))
    assert len(paths) > 10
    for path in paths:
        found = read_positions(path)
        assert not found.notes, path
        assert len(found.recording.rows.ids) == len(pd.read_csv(path)), path
