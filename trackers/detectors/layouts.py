"""How each family of exported detector wants its picture, and how it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from trackers.boxes import Detections
from trackers.detectors.base import LEAST_SCORE, suppress_repeats
from trackers.detectors.settings import LayoutName

NMS_IOU = 0.7  # Ultralytics' own
Outputs = Sequence[np.ndarray]


@dataclass(frozen=True)
class OutputLayout:
    # From outputs without their batch axis, the person's class and the input's width and height,
    # to boxes in the input's pixels.
    decode: Callable[[Outputs, int, np.ndarray], Detections]
    count_classes: Callable[[Outputs], int | None] = lambda outputs: None
    letterbox: bool = False  # keeps the picture's shape, rather than stretching it
    imagenet_colours: bool = False
    trusted_score: float = 0.5


def _decode_ultralytics(outputs: Outputs, person: int, _: np.ndarray) -> Detections:
    """(4 + classes, anchors): centre and size in pixels, then scores. Repeats are left to us."""
    return _suppress(Detections(_from_centres(outputs[0][:4].T), outputs[0][4 + person]))


def _decode_yolov5(outputs: Outputs, person: int, _: np.ndarray) -> Detections:
    """(anchors, 5 + classes): centre and size in pixels, the chance of an object, then scores."""
    rows = outputs[0]
    # With one class, YOLOv5 does not train its score.
    scores = rows[:, 4] * (rows[:, 5 + person] if rows.shape[1] > 6 else 1)
    return _suppress(Detections(_from_centres(rows[:, :4]), scores))


def _suppress(found: Detections) -> Detections:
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


def _decode_scored_slots(outputs: Outputs, person: int, size: np.ndarray) -> Detections:
    """(slots, 4 + classes): centre and size as shares of the picture, then scores."""
    rows = outputs[0]
    return Detections(_from_centres(rows[:, :4] * np.tile(size, 2)), rows[:, 4 + person])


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


def _count(output: int, axis: int, others: int = 0) -> Callable[[Outputs], int]:
    """Classes lie along an axis of an output, beside so many other numbers."""
    return lambda outputs: outputs[output].shape[axis] - others


_decode_sigmoids = _decode_slots(expit, boxes_first=False)
LAYOUTS: dict[LayoutName, OutputLayout] = {
    "ultralytics": OutputLayout(_decode_ultralytics, _count(0, 0, 4), letterbox=True),
    "ultralytics-end-to-end": OutputLayout(_decode_end_to_end, letterbox=True),
    "ultralytics-rt-detr": OutputLayout(_decode_ultralytics_slots),
    "ultralytics-rt-detr-scores": OutputLayout(_decode_scored_slots, _count(0, 1, 4)),
    "yolov5": OutputLayout(_decode_yolov5, _count(0, 1, 5), letterbox=True),
    "detr": OutputLayout(
        _decode_slots(lambda logits: softmax(logits, axis=1), boxes_first=False),
        _count(0, 1, 1),
        imagenet_colours=True,
        trusted_score=0.97,  # as for the default detector
    ),
    "deformable-detr": OutputLayout(_decode_sigmoids, _count(0, 1), imagenet_colours=True),
    "rt-detr": OutputLayout(_decode_sigmoids, _count(0, 1)),
    "rt-detr-deployed": OutputLayout(_decode_labelled),
    "rf-detr": OutputLayout(
        _decode_slots(expit, boxes_first=True), _count(1, 1), imagenet_colours=True
    ),
}
