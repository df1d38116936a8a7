"""How each family of exported detector wants its picture, and how it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from trackers.boxes import Detections
from trackers.detectors.base import LEAST_SCORE, suppress_repeats
from trackers.detectors.settings import LayoutName

NMS_IOU = 0.7
Outputs = Sequence[np.ndarray]


@dataclass(frozen=True)
class Layout:
    # From outputs without their batch axis, the person's class and the input's width and height,
    # to boxes in the input's pixels.
    decode: Callable[[Outputs, int, np.ndarray], Detections]
    person_class: int = 0
    letterbox: bool = False  # keeps the picture's shape, rather than stretching it
    imagenet_colours: bool = False
    trusted_score: float = 0.5


def _decode_ultralytics(outputs: Outputs, person: int, _: np.ndarray) -> Detections:
    """(4 + classes, anchors): centre and size in pixels, then scores. Repeats are left to us."""
    found = Detections(_from_centres(outputs[0][:4].T), outputs[0][4 + person])
    found = found[found.confidence >= LEAST_SCORE]
    return found[suppress_repeats(found, NMS_IOU)]


def _decode_end_to_end(outputs: Outputs, person: int, _: np.ndarray) -> Detections:
    """(boxes, 6): two corners in pixels, score and class."""
    rows = outputs[0][outputs[0][:, 5] == person]
    return Detections(_from_corners(rows[:, :4]), rows[:, 4])


def _decode_ultralytics_slots(outputs: Outputs, person: int, size: np.ndarray) -> Detections:
    """(slots, 6): centre and size as shares of the picture, score and class."""
    rows = outputs[0][outputs[0][:, 5] == person]
    return Detections(_from_centres(rows[:, :4] * np.tile(size, 2)), rows[:, 4])


def _decode_labelled(outputs: Outputs, person: int, _: np.ndarray) -> Detections:
    """Labels, corners and scores, from a graph that was told the picture's size."""
    labels, corners, scores = outputs
    return Detections(_from_corners(corners), scores)[labels == person]


def _decode_slots(to_scores: Callable[[np.ndarray], np.ndarray], boxes_first: bool) -> Callable:
    """Logits (slots, classes), and boxes (slots, 4) as centre and size in shares of the picture."""

    def decode(outputs: Outputs, person: int, size: np.ndarray) -> Detections:
        logits, boxes = outputs[1::-1] if boxes_first else outputs[:2]
        return Detections(_from_centres(boxes * np.tile(size, 2)), to_scores(logits)[:, person])

    return decode


def _from_centres(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])


def _from_corners(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])


LAYOUTS: dict[LayoutName, Layout] = {
    "ultralytics": Layout(_decode_ultralytics, letterbox=True),
    "ultralytics-end-to-end": Layout(_decode_end_to_end, letterbox=True),
    "ultralytics-rt-detr": Layout(_decode_ultralytics_slots),
    "detr": Layout(
        _decode_slots(lambda logits: softmax(logits, axis=1), boxes_first=False),
        person_class=1,
        imagenet_colours=True,
        trusted_score=0.97,
    ),
    "rt-detr": Layout(_decode_slots(expit, boxes_first=False)),
    "rt-detr-deployed": Layout(_decode_labelled),
    "rf-detr": Layout(
        _decode_slots(expit, boxes_first=True), person_class=1, imagenet_colours=True
    ),
}


def recognise_layout(shapes: Sequence[tuple[int, ...]], description: str) -> LayoutName | None:
    """From the outputs' shapes without their batch axis, and what the file says of itself."""
    match shapes:
        case [(_,), (_, 4), (_,)]:
            return "rt-detr-deployed"
        case [(100, 92), (100, 4), *_]:
            return "detr"
        case [(slots, _), (boxes, 4), *_] if slots == boxes:
            return "rt-detr"
        case [(boxes, 4), (slots, _), *_] if slots == boxes:
            return "rf-detr"
        case [(_, 6)] if "rtdetr" in description.lower().replace("-", ""):
            return "ultralytics-rt-detr"
        case [(rows, anchors), *_] if 4 < rows < anchors:
            return "ultralytics"
        case [(_, columns), *_] if columns >= 6:
            return "ultralytics-end-to-end"
    return None
