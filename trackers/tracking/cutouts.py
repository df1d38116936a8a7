"""What the tracker needs of a picture, so that the picture can stay where it was decoded."""

from dataclasses import dataclass

import numpy as np

from trackers.boxes import Detections, compute_iou
from trackers.tracking.screening import screen
from trackers.tracking.signatures import cut_thumbnails

SAME_PLACE_IOU = 0.8  # more alike than this, two boxes differ by a detector's jitter
LEFT_IOU = 0.2  # a place that nobody overlaps this much has been left
PLACES_PER_BOX = 4  # the latest are kept, or a crowd would gather them without end


@dataclass(frozen=True)
class Cutouts:
    """Thumbnails of each box that may be a person, and of the places where people are.

    A place is an earlier box that stays put, so that its thumbnails can be compared.
    """

    shape: tuple[int, ...]  # of the picture
    boxes: np.ndarray  # the places first
    places: int
    thumbnails: np.ndarray

    def holds(self, box: np.ndarray) -> bool:
        return bool((self.boxes == box).all(1).any())

    def find_place(self, box: np.ndarray) -> np.ndarray:
        return self.boxes[compute_iou(box[None], self.boxes[: self.places]).argmax()]


Picture = np.ndarray | Cutouts


def make_cutouts(
    image: np.ndarray, detections: Detections, trusted_score: float, before: Cutouts | None
) -> Cutouts:
    """`before` is of the keyframe before."""
    boxes = screen(detections, trusted_score, (image.shape[1], image.shape[0])).boxes
    places = before.boxes[: before.places] if before else boxes[:0]
    overlaps = compute_iou(places, boxes)
    is_new = overlaps.max(0, initial=0) < SAME_PLACE_IOU
    places = np.concatenate([places[overlaps.max(1, initial=0) > LEFT_IOU], boxes[is_new]])
    places = places[-PLACES_PER_BOX * len(boxes) :]
    cut = np.concatenate([places, boxes[~is_new]])
    return Cutouts(image.shape, cut, len(places), cut_thumbnails(image, cut))


def take_thumbnails(picture: Picture, boxes: np.ndarray) -> np.ndarray:
    if isinstance(picture, Cutouts):
        return picture.thumbnails[compute_iou(boxes, picture.boxes).argmax(1)]
    return cut_thumbnails(picture, boxes)
