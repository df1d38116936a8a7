import numpy as np
import pytest

from analytics.pipeline.keyframes import Keyframes
from analytics.pipeline.models import Models
from analytics.store.rows import Stamp
from fformation.orientation.hog import HogFeatures
from trackers.boxes import Detections
from trackers.detectors.base import Detector
from trackers.detectors.settings import DetectorSettings

PICTURE = np.zeros((480, 640, 3), np.uint8)
APART, OVERLAPPING = [[0, 0, 40, 120], [300, 0, 40, 120]], [[0, 0, 40, 120], [25, 9, 40, 120]]
AT_A_TABLE = [[0, 0, 70, 90], [45, 9, 70, 90]]


class Fixed(Detector):
    def __init__(self, boxes, step):
        self.boxes, self.step = np.array(boxes, float) - [step, 0, 0, 0], step

    def detect(self, image):
        self.boxes = self.boxes + np.array([self.step, 0, 0, 0])
        return Detections(self.boxes, np.full(len(self.boxes), 0.9))


def start(boxes, masks=(), step=10, **settings):
    settings = DetectorSettings(changes_only=False, **settings)
    return Keyframes(settings, Models(Fixed(boxes, step), HogFeatures()), masks)


@pytest.mark.parametrize(
    ("boxes", "fps", "settings", "hurry", "count"),
    [
        (APART, 25, {}, False, 20),
        (APART, 7, {}, False, 20),
        (APART, 1, {}, False, 10),
        (OVERLAPPING, 25, {}, False, 40),
        (OVERLAPPING, 25, {"quicken": False}, False, 20),
        (OVERLAPPING, 25, {"step": 0}, False, 40),  # who stands may step aside
        (AT_A_TABLE, 25, {"step": 0}, False, 26),  # quickly at first
        (OVERLAPPING, 25, {}, True, 10),
    ],
)
def test_only_keyframes_are_converted_and_their_rate_follows_the_scene(
    boxes, fps, settings, hurry, count
):
    keyframes, converted = start(boxes, **settings), []
    taken = [
        keyframes.take(Stamp(frame, frame / fps), lambda: converted.append(1) or PICTURE, hurry)
        for frame in range(10 * fps)
    ]
    assert len(converted) == sum(each is not None for each in taken) == count


def test_masked_boxes_are_stored_but_neither_tracked_nor_described():
    mask = [(280, 0), (360, 0), (360, 140), (280, 140)]
    keyframe, _ = start(APART, [mask]).take(Stamp(0, 0.0), lambda: PICTURE)
    assert (len(keyframe.raw), len(keyframe.features.body)) == (2, 1)
    assert keyframe.detections.boxes.tolist() == APART[:1]


def test_too_many_people_are_refused():
    boxes = [(6 * (i % 100), 20 * (i // 100), 5, 19) for i in range(1001)]
    with pytest.raises(ValueError, match="the limit is 1000"):
        start(boxes).take(Stamp(0, 0.0), lambda: PICTURE)
