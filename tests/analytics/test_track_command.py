import numpy as np
import pytest

from analytics.importers import mot
from analytics.importers.detections import read_stored_detections

LINES = [
    f"{frame},-1,{left + 2 * frame},50.5,40,120,0.9,-1,-1,-1"
    for frame in range(1, 21)
    for left in (100, 400)
]


def write(folder, text, name="det.txt"):
    path = folder / name
    path.write_bytes(text.encode())
    return path


def test_keyframe_detections_become_tracks_in_every_frame(cli, tmp_path):
    keyframes = [line for line in LINES if int(line.split(",")[0]) % 3 == 1]
    impossible = ["4,-1,nan,50,40,120,0.9", "4,-1,250,50,40,0,0.9"]
    out = tmp_path / "new" / "tracks.txt"
    cli("track", write(tmp_path, "\n".join(keyframes + impossible)), "--fps", 10, "--out", out)
    rows = np.loadtxt(out, delimiter=",")
    expected = np.loadtxt(LINES[:38], delimiter=",")
    assert rows[:, :2].tolist() == [[frame, i] for frame in range(1, 20) for i in (1, 2)]
    assert rows[:, 2:6] == pytest.approx(expected[:, 2:6], abs=1.5)


def test_bad_input_is_named_and_changes_nothing(cli, tmp_path):
    out = write(tmp_path, "earlier", "tracks.txt")
    broken = write(tmp_path, "\n".join([*LINES[:2], "3,-1,oops"]))
    assert "line 3" in cli("track", broken, "--fps", 10, "--out", out, ok=False).stderr
    assert out.read_text() == "earlier"
    good = write(tmp_path, LINES[0])
    assert "other than" in cli("track", good, "--fps", 10, "--out", good, ok=False).stderr
    assert good.read_text() == LINES[0]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n\r\n".join(LINES),
        "\n".join(LINES).replace(",", ";").replace(".", ","),
        "\n".join(LINES).replace(",", "\t"),
        "\n".join(LINES).replace(",", " "),
        "\n".join(["Hall camera, March", "", "frame,id,x,y,w,h,score", *LINES, ",,,,,,"]),
        "\n".join(LINES[20:] + LINES[:20]),
    ],
    ids=["windows", "semicolons", "tabs", "spaces", "title and heading", "unsorted"],
)
def test_files_as_people_save_them_read_the_same(tmp_path, text):
    found = mot.read_detections(write(tmp_path, text))
    assert list(found) == list(range(20))
    assert found[4].boxes.tolist() == [[109, 49.5, 40, 120], [409, 49.5, 40, 120]]


def test_scores_on_another_scale_keep_their_order(tmp_path):
    text = "\n".join(f"1,-1,0,0,10,30,{score}" for score in (40, -3, 7, 90))
    assert mot.read_detections(write(tmp_path, text))[0].confidence.tolist() == [0.75, 0.25, 0.5, 1]


def test_a_file_of_keyframes_tells_skipped_frames_from_empty_ones(tmp_path):
    text = "\n".join(f"{frame},-1,0,0,10,30,0.9" for frame in (1, 4, 7, 10, 40))
    stored = read_stored_detections(write(tmp_path, text), "video")
    assert [stored.get(frame) is None for frame in range(4)] == [False, True, True, False]
    in_gap = [found for frame in range(10, 39) if (found := stored.get(frame)) is not None]
    assert len(in_gap) >= 4
    assert not any(map(len, in_gap))
