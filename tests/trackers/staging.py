"""Scenes for the tracker: coloured figures, and a detector that cannot see through them."""

from dataclasses import dataclass

import numpy as np

from trackers.boxes import Detections, compute_intersection, compute_iou
from trackers.tracking import Tracker, TrackingSettings

SIZE = 640, 360
FPS = 12
TRUSTED = 0.6
RED, BLUE, GREEN, GREY = (170, 40, 40), (40, 60, 170), (40, 140, 60), (60, 60, 60)


@dataclass
class Figure:
    path: list  # (time_s, x, y of the feet); absent before the first and after the last
    shirt: tuple = RED
    height: float = 120
    fidgets: bool = False

    def box(self, time_s):
        times, *place = np.transpose(self.path)
        if not times[0] <= time_s <= times[-1]:
            return None
        x, y = (np.interp(time_s, times, values) for values in place)
        return np.array([x - self.height / 6, y - self.height, self.height / 3, self.height])


def paint(figures, time_s):
    image = np.full((SIZE[1], SIZE[0], 3), 190, np.uint8)
    present = [(box, figure) for figure in figures if (box := figure.box(time_s)) is not None]
    for box, figure in sorted(present, key=lambda pair: pair[0][1] + pair[0][3]):
        left, top, right, bottom = np.r_[box[:2], box[:2] + box[2:]].clip(0).astype(int)
        waist = (top + bottom) // 2
        image[top:waist, left:right], image[waist:bottom, left:right] = figure.shirt, GREY
        if figure.fidgets:  # a hand, which moves every three seconds
            hand = top + 20 + 15 * (int(time_s / 3) % 2)
            image[hand : hand + 10, left + 10 : left + 22] = 220, 180, 150
    return image


def detect(figures, time_s, random):
    boxes = np.array([b for f in figures if (b := f.box(time_s)) is not None]).reshape(-1, 4)
    feet = boxes[:, 1] + boxes[:, 3]
    hidden = (compute_intersection(boxes, boxes) * (feet > feet[:, None])).sum(1)
    centres = boxes[:, 0] + boxes[:, 2] / 2
    boxes = boxes[(hidden < 0.6 * boxes[:, 2:].prod(1)) & (centres > 0) & (centres < SIZE[0])]
    return Detections(boxes + random.normal(0, 1, boxes.shape), np.full(len(boxes), 0.9))


def film(figures, seconds, pictures=True, stride=4):
    """The arguments of `Tracker.push` for each frame."""
    random = np.random.default_rng(0)
    for frame in range(round(seconds * FPS)):
        time_s = frame / FPS
        if frame % stride:
            yield time_s, None, None
        else:
            yield (
                time_s,
                detect(figures, time_s, random),
                paint(figures, time_s) if pictures else None,
            )


def track(frames, **settings):
    tracker = Tracker(TrackingSettings(**settings), TRUSTED)
    return [tracks for frame in frames for tracks in tracker.push(*frame)] + tracker.flush()


def ids_of(figure, frames, start_s=0.0, end_s=np.inf, least_iou=0.4):
    """The ids of the rows that fit the figure best, with None for a frame in which none fits."""
    found = set()
    for tracks in frames:
        if start_s <= tracks.time_s <= end_s and (box := figure.box(tracks.time_s)) is not None:
            overlap = compute_iou(box[None], tracks.boxes)[0]
            fits = overlap.max(initial=0) > least_iou
            found.add(int(tracks.ids[overlap.argmax()]) if fits else None)
    return found


def all_ids(frames):
    return {person for tracks in frames for person in tracks.ids.tolist()}
