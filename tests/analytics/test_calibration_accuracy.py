"""Self-calibration on real footage. benchmarks.tracking adds the detector and the tracker."""

import numpy as np
import pytest

from analytics.media.video import read_video
from benchmarks.calibration import score_clip
from tests.trackers.floor_people import make_tracks
from trackers.camera import CameraSettings, FloorLocator


@pytest.mark.parametrize(
    ("name", "fps", "field_of_view", "worst_error"),
    [("epfl_terrace1_c0", 25, 46, 0.15), ("epfl_terrace1_c1", 25, 48, 0.15)],
)
def test_labelled_boxes_and_one_picture_find_the_camera(
    data, name, fps, field_of_view, worst_error
):
    clip = data / "video" / name
    picture = next(read_video(clip / "video.mp4")).to_rgb()
    rows = np.loadtxt(clip / "gt.txt", delimiter=",")
    locator, located = FloorLocator(CameraSettings(), picture.shape[1::-1], hold=True), []
    locator.look(0, picture, np.zeros((0, 4)))
    for frame in range(1, 50 * fps, fps // 3):
        here = rows[rows[:, 0] == frame]
        located += locator.push(make_tracks(frame / fps, here[:, 2:6], here[:, 1].astype(int)))
    located += locator.flush()
    assert locator.camera.lens.field_of_view_deg == pytest.approx(field_of_view, abs=5)
    assert score_clip(located, clip, picture.shape[1::-1]) < worst_error
