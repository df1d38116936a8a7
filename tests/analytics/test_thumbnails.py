import base64
import re

import cv2
import numpy as np
import pytest

from analytics.media.video import VideoWriter
from analytics.outputs.thumbnails import write_thumbnails
from analytics.queries import Study, compute_people
from tests.analytics.scripted import write_run

RED, BLUE = (200, 30, 30), (30, 30, 200)


@pytest.fixture
def run(tmp_path):
    """Track 1 is red. Track 2 is blue, and comes later."""
    path = tmp_path / "video.mp4"
    with VideoWriter(path, (160, 120)) as video:
        for second in range(12):
            picture = np.zeros((120, 160, 3), np.uint8)
            picture[10:110, 50:90] = RED
            picture[10:110, 100:140] = BLUE if second >= 6 else 0
            video.write(picture, second)
    people, video = {1: (0, 12), 2: (6, 12)}, {"files": [str(path)], "picture_size": (160, 120)}
    return write_run(tmp_path / "run", range(12), people, [], **video)


def test_each_track_is_pictured_and_the_list_beside_it_names_them(run, tmp_path):
    sheet, names = write_thumbnails(Study(run), tmp_path / "sheet")
    pictures = re.findall(r'base64,([^"]+)" alt="Track (\d)', sheet.read_text(encoding="utf-8"))
    assert [track for _, track in pictures] == list("11112222")
    for text, track in pictures:
        crop = cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), cv2.IMREAD_COLOR)
        expected = RED if track == "1" else BLUE
        assert crop[12:-12, 12:-12, ::-1].mean((0, 1)) == pytest.approx(expected, abs=12)
    names.write_bytes(names.read_bytes().replace(b"2,,", b"2,Bo,"))
    write_thumbnails(Study(run), tmp_path / "sheet")  # keeps what was filled in
    assert compute_people(Study(run, names=names))["person"].to_pylist() == ["Bo", "track 1"]


def test_a_moved_recording_is_asked_for(run, tmp_path):
    (tmp_path / "video.mp4").rename(tmp_path / "moved.mp4")
    with pytest.raises(FileNotFoundError, match="--video"):
        write_thumbnails(Study(run), tmp_path / "sheet")
    assert not (tmp_path / "sheet").exists()
    assert write_thumbnails(Study(run), tmp_path / "sheet", tmp_path / "moved.mp4")[0].exists()
