"""Telling an exported detector's layout and its class for people, or finding that one cannot.

Shapes alone mislead: (300, 6) is three layouts. So a layout must also fit the input's size, the
values that the model gives for a blank picture, and what the file says of itself.
"""

import re
from collections.abc import Mapping

import numpy as np

from trackers.detectors.layouts import Outputs
from trackers.detectors.settings import LayoutName

# A YOLO answers once for each cell of its grids: the usual ones, and P6's, P2's and tiny's.
_STRIDES = (8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32)
_YOLOV5_ANCHORS = 3  # in each cell
_LARGEST_SHARE = 2  # a box may overhang the picture
_NEARLY_ALL = 0.9
# By the number of classes: people alone, COCO's 80, and COCO's own numbering with its gaps.
_PERSON_CLASSES = {1: 0, 80: 0, 91: 1}
_PERSON_NAME = re.compile(r"(\d+): ['\"](?:person|people|pedestrian|human)s?['\"]", re.IGNORECASE)


def recognise_layout(
    blank: Outputs, size: np.ndarray, metadata: Mapping[str, str]
) -> LayoutName | None:
    """`blank` are the outputs for a blank picture of this size, without their batch axis."""
    if metadata.get("task", "detect") not in ("detect", "segment", "pose"):
        return None
    match [output.shape for output in blank]:
        case [(_,), (_, 4), (_,)]:
            return "rt-detr-deployed" if _are_whole(blank[0]) and _are_scores(blank[2]) else None
        case [(slots, _), (boxes, 4), *_] if slots == boxes:
            return _recognise_slots(blank[0], blank[1], boxes_first=False)
        case [(boxes, 4), (slots, _), *_] if slots == boxes:
            return _recognise_slots(blank[1], blank[0], boxes_first=True)
        case [(rows, columns), *_] if min(rows, columns) > 4:
            return _recognise_table(blank[0], size, metadata)
    return None


def find_person_class(classes: int | None, metadata: Mapping[str, str]) -> int | None:
    """`classes` is their number, where the outputs show it."""
    if names := metadata.get("names"):
        found = _PERSON_NAME.search(names)
        return int(found[1]) if found else None
    return 0 if classes is None else _PERSON_CLASSES.get(classes)


def _recognise_slots(logits: np.ndarray, boxes: np.ndarray, boxes_first: bool) -> LayoutName | None:
    if not _are_shares(boxes):
        return None
    classes = logits.shape[1]
    # Of a blank picture, a softmax says "nothing", its last class. Sigmoids say no to every class.
    says_nothing = classes > 1 and (logits[:, -1:] > logits[:, :-1]).all(1).mean() >= _NEARLY_ALL
    if logits.shape == (100, 92) or (says_nothing and np.median(logits[:, -1]) >= 0):
        return None if boxes_first else "detr"
    if np.median(logits) >= 0 or (says_nothing and classes not in _PERSON_CLASSES):
        return None
    if boxes_first:
        return "rf-detr"
    return "deformable-detr" if classes == 91 else "rt-detr"


def _recognise_table(
    table: np.ndarray, size: np.ndarray, metadata: Mapping[str, str]
) -> LayoutName | None:
    rows, columns = table.shape
    cells = {sum(int(np.ceil(size / s).prod()) for s in strides) for strides in _STRIDES}
    if columns in cells and columns > rows:
        return "ultralytics" if _are_pixels(table[:4]) else None
    if rows / _YOLOV5_ANCHORS in cells and columns > 5:
        return "yolov5" if _are_pixels(table[:, :4]) and _are_scores(table[:, 4:6]) else None
    if rows in cells or not _are_scores(table[:, 4]):
        return None  # YOLOX, YOLOv6 and a turned YOLOv8 look alike, and are read differently
    about = metadata.get("head") or metadata.get("description", "")
    boxes, has_classes = table[:, :4], columns > 5 and _are_whole(table[:, 5])
    could_be_corners = (boxes[:, 2:] >= boxes[:, :2]).all(1).mean() >= _NEARLY_ALL
    is_rt_detr = "rtdetr" in about.lower().replace("-", "")
    if is_rt_detr or not _are_pixels(boxes):
        if could_be_corners and not is_rt_detr:
            return None
        if columns == 6 and has_classes:
            return "ultralytics-rt-detr"
        return "ultralytics-rt-detr-scores" if _are_scores(table[:, 4:]) else None
    # Masks and joints follow in further columns, but only Ultralytics is known to put them there.
    is_known = "task" in metadata or (columns == 6 and could_be_corners)
    return "ultralytics-end-to-end" if has_classes and is_known else None


def _are_shares(boxes: np.ndarray) -> bool:
    return bool(abs(boxes).max(initial=0) <= _LARGEST_SHARE)


def _are_pixels(boxes: np.ndarray) -> bool:
    """Or padding, which is all that a graph with suppression gives for a blank picture."""
    return not (_are_shares(boxes) and boxes.any())


def _are_scores(values: np.ndarray) -> bool:
    # ONNX Runtime's sigmoid strays a little.
    return bool((abs(values - 0.5) <= 0.501).all())


def _are_whole(values: np.ndarray) -> bool:
    return bool((values == values.round()).all())
