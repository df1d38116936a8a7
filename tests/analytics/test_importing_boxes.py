"""Boxes as other tools write them: read rightly, or refused with the cause and the option."""

import logging

import numpy as np
import pytest
from typer.testing import CliRunner

from analytics.cli.main import app
from analytics.errors import InputError
from analytics.importers.boxes import BoxFormat, read_boxes

SIZE = 400, 300
TRIO = [[298, 85, 25, 90], [251, 86, 26, 88], [200, 84, 26, 92]]


def spell(pattern, boxes=TRIO, scale=(1, 1)):
    """In `pattern`, capitals count from 1, and u and v are the centre."""
    lines = []
    for f in range(20):
        for i, (x, y, w, h) in enumerate((np.array(boxes) / np.tile(scale, 2)).tolist()):
            parts = {"r": x + w, "b": y + h, "u": x + w / 2, "v": y + h / 2, "X": x + 1, "Y": y + 1}
            lines.append(pattern.format(f=f, F=f + 1, i=i, x=x, y=y, w=w, h=h, **parts))
    return lines


@pytest.fixture
def read(tmp_path):
    def write_and_read(lines, **given):
        (tmp_path / "det.txt").write_text("\n".join(lines))
        notes = []
        return read_boxes(tmp_path / "det.txt", BoxFormat(**given), notes.append), " ".join(notes)

    return write_and_read


MOT = "{F},{i},{X},{Y},{w},{h},0.9"
CAR = [[20, 120, 60, 100]]
LAYOUTS = {
    "MOT": (spell(MOT), ""),
    "MOT15 with places": (spell(MOT + ",{i},{x},0"), ""),
    "MOT with a header": (["frame,id,bb_left,bb_top,bb_width,bb_height,conf", *spell(MOT)], ""),
    "MOT with an odd header": (["Bild,Nr,a,b,c,d,e", *spell(MOT)], ""),
    "MOT from pandas": (["0,1,2,3,4,5,6", *spell(MOT)], ""),
    "frames from 0": (spell(MOT.replace("F", "f")), "count from 0"),
    "corners": (["frame,id,x1,y1,x2,y2,conf", *spell("{F},{i},{x},{y},{r},{b},0.9")], ""),
    "corners with no header": (spell("{F},{i},{x},{y},{r},{b},0.9"), "right and bottom edges"),
    "centres": (["Frame;xc;yc;w;h", *spell("{F};{u};{v};{w};{h}")], ""),
    "fractions": (["frame x_center y_center w h", *spell("{F} {u} {v} {w} {h}", scale=SIZE)], ""),
    "supervision": (
        [
            "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame_number",
            *spell("{x},{y},{r},{b},3,0.9,,person,{f}"),
            *spell("{x},{y},{r},{b},0,0.9,,car,{f}", CAR),
        ],
        "Left out 20 boxes",
    ),
    "MOT's classes": (spell(MOT + ",1,1.0") + spell(MOT + ",2,1.0", CAR), "Left out 20 boxes"),
    "YOLO's classes": (spell(MOT + ",0,-1,-1") + spell(MOT + ",1,-1,-1", CAR), "Left out 20 boxes"),
    "no size": ([*spell(MOT), "3,1,5,5,0,9,0.9", "3,1,nan,5,5,9,0.9"], "Left out 2 boxes"),
    "outside": ([*spell(MOT), "3,1,500,5,5,9,0.9"], "outside the picture"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_tools_layouts_give_the_same_trio(read, layout):
    lines, note = LAYOUTS[layout]
    found, notes = read(lines, picture_size=SIZE)
    assert list(found) == list(range(20))
    for detections in found.values():
        np.testing.assert_allclose(detections.boxes, TRIO)
    assert note in notes and bool(note) == bool(notes)


def test_the_user_may_name_columns_and_the_class(read):
    lines = spell("7 {F} {x} {y} {r} {b}") + spell("0 {F} {x} {y} {r} {b}", CAR)
    found, _ = read(lines, order=["class", "frame", "x1", "y1", "x2", "y2"], person_class=7)
    assert found[0].boxes.tolist() == TRIO


def test_true_sizes_near_the_top_left_are_not_taken_for_corners(read):
    lines = [f"{f + 1},-1,{11 + f},31,50,140,0.9" for f in range(20)]
    assert read(lines)[0][0].boxes.tolist() == [[10, 30, 50, 140]]


@pytest.mark.parametrize(
    ("lines", "size", "message"),
    [
        (spell("{F},{i},{x},{y},{w},{h},0.9", scale=SIZE), SIZE, "fractions.*header"),
        (LAYOUTS["fractions"][0], None, "fractions.*--picture-size"),
        (spell(MOT), (200, 150), "outside the 200x150 picture, reaching 323x176"),
        (spell("{F},{i},{Y},{X},{h},{w},0.9"), None, "wider than tall"),
        (spell(MOT + ",5,1") + spell(MOT + ",6,1"), None, "classes '5', '6'; --person-class"),
        (spell("{F},{x},{y},{w},{h}"), None, "5 columns, too few"),
        (["Minutes of the meeting."], None, "holds no boxes"),
    ],
)
def test_what_people_cannot_be_is_refused(read, lines, size, message):
    with pytest.raises(InputError, match=message):
        read(lines, picture_size=size)


def track(folder, lines):
    (folder / "det.txt").write_text("\n".join(lines))
    arguments = ["track", str(folder / "det.txt"), "--fps=10", f"--out={folder / 'tracks.txt'}"]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    return np.loadtxt(folder / "tracks.txt", delimiter=",")


def test_tracks_count_pixels_from_one_and_unused_boxes_are_counted(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    rows = track(tmp_path, [*LAYOUTS["corners"][0], "5,9,10,10,30,70,0.01"])
    assert sorted(rows[rows[:, 0] == 10, 2:6].tolist()) == sorted(
        [x + 1, y + 1, w, h] for x, y, w, h in TRIO
    )
    assert "1 boxes are in no track" in caplog.text


def test_a_crowd_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="1500 people; the limit is 1000"):
        track(tmp_path, [f"1,-1,{20 * (n % 50)},{40 * (n // 50)},10,30,0.9" for n in range(1500)])


def test_no_real_file_is_refused_or_changed(data):
    paths = sorted([*data.glob("mot/*/det.txt"), *data.glob("floors/*/*/det.txt")])
    assert len(paths) > 10
    for path in paths:
        notes = []
        size = (1920, 1080) if "mot" in path.parts[-3] else (1920, 1024)
        found = read_boxes(path, BoxFormat(size), notes.append)
        assert not notes and sum(map(len, found.values())) == len(path.read_text().splitlines())
