"""Where the detector looks, with one that finds white bars if they are large enough to see."""

import cv2
import numpy as np
import pytest

from trackers.boxes import Detections, compute_iou
from trackers.detectors.base import Detector
from trackers.detectors.search import Search


class Bars(Detector):
    def __init__(self):
        self.looks = 0

    def detect(self, image):
        self.looks += 1
        stats = cv2.connectedComponentsWithStats((image[..., 0] > 180).astype(np.uint8))[2]
        boxes = stats[1:, :4].astype(float)
        boxes = boxes[boxes[:, 3] >= 25]
        return Detections(boxes, np.full(len(boxes), 0.9))


def draw(size, boxes, seed=0):
    image = np.random.default_rng(seed).integers(97, 104, (*size[::-1], 3), np.uint8)
    for left, top, width, height in boxes:
        image[top : top + height, left : left + width] = 255
    return image


def start(changes_only=True):
    detector = Bars()
    return detector, Search(detector, detector.trusted_score, changes_only)


def assert_found_once(found, boxes):
    assert len(found) == len(boxes)
    assert (compute_iou(np.array(boxes, float), found.boxes).max(1) > 0.7).all()


def test_a_still_noisy_picture_costs_nothing_and_someone_who_enters_is_found_at_once():
    detector, search = start()
    assert len(search.look(0, draw((640, 480), []))) == 0
    assert all(search.look(time_s, draw((640, 480), [], time_s)) is None for time_s in range(1, 20))
    assert detector.looks == 1
    assert_found_once(search.look(600, draw((640, 480), [(0, 200, 30, 90)])), [(0, 200, 30, 90)])


def test_every_keyframe_is_looked_at_if_asked():
    detector, search = start(changes_only=False)
    for time_s in range(3):
        assert_found_once(search.look(time_s, draw((640, 480), [(9, 9, 30, 90)])), [(9, 9, 30, 90)])
    assert detector.looks == 3


def test_a_slow_change_adds_up_until_it_shows():
    _, search = start()
    image = np.full((480, 640, 3), 100, np.uint8)
    looks = []
    for step in range(50):
        image[100:200, 100:140] = 100 + 2 * step
        looks.append(search.look(step, image.copy()))
    assert_found_once([found for found in looks if found is not None][-1], [(100, 100, 40, 100)])


@pytest.mark.parametrize(("size", "height"), [((1920, 1080), 42), ((3840, 2160), 50)])
def test_small_people_in_a_large_picture_are_found_once_and_followed(size, height):
    _, search = start()
    for step in range(3):
        boxes = [
            (size[0] // 2 - 8 + 9 * step, size[1] // 2 - 20, 18, height),  # where tiles meet
            (40 + 9 * step, 60, 18, height),
            (size[0] - 400, size[1] - 700, 200, 600),
        ]
        assert_found_once(search.look(step / 2, draw(size, boxes)), boxes)


def test_someone_small_who_comes_later_is_found_by_their_movement():
    _, search = start()
    search.look(0, draw((1920, 1080), []))
    for step in range(2):
        boxes = [(300 + 20 * step, 200, 18, 42)]
        found = search.look(60 + step / 2, draw((1920, 1080), boxes))
    assert_found_once(found, boxes)


def test_a_shrunken_views_guesses_at_specks_are_not_reported():
    class Guesser(Bars):
        def detect(self, image):
            found = super().detect(image)
            guesses = np.array([(20.0 * i, 50, 8, 20) for i in range(40)])
            guesses = guesses[: 0 if len(found) else None]
            scores = np.full(len(found) + len(guesses), 0.9)
            return Detections(np.vstack([found.boxes, guesses]), scores)

    boxes = [(1900, 1000, 18, 50)]
    found = Search(Guesser(), 0.6, True).look(0, draw((3840, 2160), boxes))
    assert_found_once(found[found.boxes[:, 3] >= 28], boxes)
