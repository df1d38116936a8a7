"""Draws over the recording's picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import cv2
import numpy as np

from analytics.outputs.render import pen
from analytics.outputs.render.colours import ALONE
from analytics.outputs.render.marks import Marks, PersonMark, draw_group
from fformation.directions import to_vectors
from trackers.camera.drift import apply_to_points
from trackers.camera.model import Camera

BODY_ARROW_M, HEAD_ARROW_M = 0.5, 0.4  # short of reaching a neighbour
# Marks of the seated lie at a table's height: on the hidden floor they would cover the next table.
SEATED_MARKS_M = 0.75
SHORTEST_ARROW = 0.14  # of the box's height
# Without a camera model, arrows lie on a floor that is assumed to be this foreshortened.
ASSUMED_SLOPE = 0.35
BLUR_MARGIN = 0.25  # of a box's height: as far as someone walks between two keyframes
BLUR_CELLS = 10  # along a person's height, which leaves a head about one cell


@dataclass(frozen=True)
class FrameCamera:
    """A camera as it was in one frame: a hand-held one has drifted from its calibrated view."""

    calibrated: Camera
    drift: Sequence[float] | None  # as in `frames`

    @classmethod
    def of(cls, camera: Camera | None, drift: Sequence[float] | None) -> Self | None:
        return None if camera is None else cls(camera, drift)

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        pixels = self.calibrated.to_pixels(points)
        return apply_to_points(np.array(self.drift), pixels) if self.drift else pixels


def draw_overlay(
    picture: np.ndarray, marks: Marks, camera: FrameCamera | None, zoom: np.ndarray
) -> None:
    """`zoom` takes the run's pixels, across and down, to this picture's."""

    def project(height_m: float, points: np.ndarray) -> np.ndarray:
        assert camera
        return camera.to_pixels(np.c_[points, np.full(len(points), height_m)]) * zoom

    for group in marks.groups if camera else []:
        draw_group(picture, partial(project, SEATED_MARKS_M * group.seated), group)
    for person in sorted(marks.people, key=lambda person: person.box[1] + person.box[3]):
        _draw_box(picture, person.box * np.tile(zoom, 2), person)
        body, head = find_arrows(person, camera) * zoom
        pen.draw_broad_arrow(picture, body[0], body[1], person.colour)
        pen.draw_thin_arrow(picture, head[0], head[1])


def find_arrows(person: PersonMark, camera: FrameCamera | None) -> np.ndarray:
    """The pixels of both ends of the body's arrow and of the head's. NaN where unknown."""
    if camera and np.isfinite(person.position).all():
        return _project_arrows(person, camera)
    return _guess_arrows(person)


def blur_people(picture: np.ndarray, boxes: np.ndarray) -> None:
    """Replaces each box and its surroundings with a few averaged cells."""
    boxes = boxes[np.isfinite(boxes).all(1)]
    # Large boxes go last, so that a small one never leaves finer detail on a near face.
    for left, top, width, height in boxes[boxes[:, 3].argsort()]:
        margin = BLUR_MARGIN * height
        x = np.clip([left - margin, left + width + margin + 1], 0, None).astype(int)
        y = np.clip([top - margin / 2, top + height + margin / 4 + 1], 0, None).astype(int)
        region = picture[y[0] : y[1], x[0] : x[1]]
        if region.size:
            # Someone seen from the waist up has a wide box and a large face.
            cell_px = max(height / BLUR_CELLS, width / 4, 4)
            cells = np.ceil(np.divide(region.shape[1::-1], cell_px)).astype(int).tolist()
            coarse = cv2.resize(region, cells, interpolation=cv2.INTER_AREA)
            region[:] = cv2.resize(coarse, region.shape[1::-1])


def _draw_box(picture: np.ndarray, box: np.ndarray, person: PersonMark) -> None:
    corners = np.rint(box[:2] + box[2:] * [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    pen.draw_line(picture, corners, person.colour, 1 if person.colour == ALONE else 2)
    place = np.maximum(corners[0], (0, 18))
    pen.write(picture, person.label, place, pen.choose_ink(person.colour), (0, 1), person.colour)


def _project_arrows(person: PersonMark, camera: FrameCamera) -> np.ndarray:
    body, head = np.c_[to_vectors(np.array([person.body_deg, person.head_deg])), [0, 0]]
    feet = np.r_[person.position, 0]
    # The eyes are a little below where the body's axis leaves the box.
    spine = feet + np.outer(np.linspace(0.6, 2.1, 31), [0, 0, 1])
    offsets = camera.to_pixels(spine) - person.box[:2]
    inside = spine[((offsets >= 0) & (offsets <= person.box[2:])).all(1)]
    eyes = (inside[-1] if len(inside) else spine[22]) - (0, 0, 0.1)
    # A low camera shortens arrows that point towards it or away, so those reach farther.
    reach = camera.to_pixels(feet + np.outer([0, BODY_ARROW_M], body))
    shown = np.linalg.norm(reach[1] - reach[0]) / person.box[3]
    body_m = BODY_ARROW_M * np.clip(SHORTEST_ARROW / (shown + 1e-9), 1, 3)
    gaze = eyes + np.outer([0.12, 0.12 + HEAD_ARROW_M], head)
    base = np.r_[person.position, SEATED_MARKS_M * person.seated]
    return camera.to_pixels(np.array([[base, base + body_m * body], gaze]))


def _guess_arrows(person: PersonMark) -> np.ndarray:
    """The same from the view angles alone, which count from image down towards image right."""
    left, top, width, height = person.box
    starts = np.array([(left + width / 2, top + share * height) for share in (0.98, 0.07)])
    down, right = to_vectors(np.array([person.body_view_deg, person.head_view_deg])).T
    reach_m = np.c_[right, down * ASSUMED_SLOPE] * [[BODY_ARROW_M], [HEAD_ARROW_M]]
    return np.stack([starts, starts + reach_m * height / 1.7], axis=1)
