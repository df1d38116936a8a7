"""Following people between calls, with a detector and a network that find coloured bars."""

import cv2
import numpy as np
import pytest

from trackers.boxes import Detections, compute_iou
from trackers.detectors.base import Detector
from trackers.detectors.following import EVERYTHING_EVERY_S, KEPT_S, OPENING_S, Follower
from trackers.detectors.search import Search

STEP_S = 0.5
SEATED = 500, 300, 60, 90
WALL = np.full((480, 640, 3), 100, np.uint8)


def find_bars(image):
    boxes = cv2.connectedComponentsWithStats((image[..., 0] > 180).astype(np.uint8))[2][1:, :4]
    return boxes[boxes[:, 3] >= 40].astype(float)


class Bars(Detector):
    is_blind = False

    def __init__(self):
        self.called_s, self.time_s = [], 0.0

    def detect(self, image):
        self.called_s.append(self.time_s)
        boxes = find_bars(image)[: 0 if self.is_blind else None]
        return Detections(boxes, np.full(len(boxes), 0.9))

    def count_calls(self, after_s=OPENING_S):
        return sum(time_s > after_s for time_s in self.called_s)


def refit(image, boxes):
    bars = np.vstack([find_bars(image), [-9, -9, 1, 1]])
    overlaps = compute_iou(boxes, bars)
    return bars[overlaps.argmax(1)], (overlaps.max(1) > 0.3).astype(float)


def draw(boxes, time_s=0.0):
    """Everyone has a dark head, and a hand that comes and goes."""
    image = WALL.copy()
    for left, top, width, height in np.array(boxes, int).reshape(-1, 4):
        body = image[top : top + height, left : left + width]
        body[:] = 255
        body[: height // 4, :, 1:] = 30
        body[-15:-3, 10:22, 1] = 255 * (time_s % 1 == 0)
    return image


def watch(scene, seconds, change=lambda time_s, image, detector: None):
    """The detector, and the boxes that hold at each keyframe."""
    detector, found = Bars(), {}
    follower = Follower(Search(detector, 0.6, True), refit, 0.6, 1)
    for time_s in np.arange(0, seconds, STEP_S):
        detector.time_s, image = time_s, draw(scene(time_s), time_s)
        change(time_s, image, detector)
        looked = follower.look(time_s, image)
        found[time_s] = found[time_s - STEP_S] if looked is None else looked.boxes
    return detector, found


def assert_right(found, scene):
    for time_s, boxes in found.items():
        true = np.reshape(scene(time_s), (-1, 4))
        assert len(boxes) == len(true), time_s
        assert (compute_iou(true, boxes).max(1, initial=0) > 0.8).all(), time_s


def test_someone_who_fidgets_in_a_seat_costs_a_call_only_now_and_then():
    detector, found = watch(lambda _: [SEATED], 30)
    assert_right(found, lambda _: [SEATED])
    assert detector.count_calls() <= 30 / EVERYTHING_EVERY_S


def test_a_walker_has_a_box_at_every_keyframe_for_a_call_a_second():
    def scene(time_s):
        return [SEATED, (20 + abs(60 * time_s - 540), 100, 36, 100)]

    detector, found = watch(scene, 18)
    assert_right(found, scene)
    assert 10 <= detector.count_calls() <= 16


def test_a_walker_who_cannot_be_followed_is_detected_at_every_keyframe():
    def scene(time_s):
        return [(20 + abs(60 * time_s - 540), 100, 36, 100)]

    def disguise(time_s, image, _):
        left, top, width, height = map(int, scene(time_s)[0])
        pattern = np.random.default_rng(int(2 * time_s)).integers(0, 255, (10, 4, 2), np.uint8)
        coat = cv2.resize(pattern, (width, height), interpolation=cv2.INTER_NEAREST)
        image[top : top + height, left : left + width, 1:] = coat

    detector, found = watch(scene, 18, disguise)
    assert_right(found, scene)
    assert detector.count_calls() >= 25


@pytest.mark.parametrize("entry_s", [7.0, 7.5, 21.0])
def test_someone_who_enters_is_found_in_that_keyframe_and_gone_when_they_leave(entry_s):
    def scene(time_s):
        walker = 40 * (time_s - entry_s), 100, 36, 100
        return [SEATED, walker] if entry_s <= time_s < entry_s + 2.5 else [SEATED]

    assert_right(watch(scene, 26)[1], scene)


def test_someone_who_enters_just_after_the_lights_come_on_is_found_at_once():
    def scene(time_s):
        return [SEATED] * int(time_s >= 7)

    def switch(time_s, image, _):
        image //= 3 if time_s < 6 else 1

    assert_right(watch(scene, 10, switch)[1], scene)


def test_a_flickering_screen_is_not_looked_at_again_and_again():
    def flicker(time_s, image, _):
        image[40:70, 300:350] = 150 * (time_s % 1 == 0)

    detector, _ = watch(lambda _: [], 30, flicker)
    assert detector.count_calls() <= 6


@pytest.mark.parametrize(("leaves_s", "gone_s"), [(20, 20), (np.inf, KEPT_S + 15)])
def test_someone_whom_the_detector_drops_is_kept_while_they_stay_but_not_for_ever(leaves_s, gone_s):
    def blind(time_s, image, detector):
        image[:30, :30] = 150 * (time_s > KEPT_S + 5)
        detector.is_blind = time_s > 1

    _, found = watch(lambda time_s: [SEATED] * int(time_s < leaves_s), gone_s + 1, blind)
    assert len(found[min(leaves_s, KEPT_S) - 1]) == 1 and len(found[gone_s]) == 0
