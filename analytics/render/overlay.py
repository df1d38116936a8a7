"""Draws over the recording's picture."""

import cv2
import numpy as np

from analytics.render import pen
from analytics.render.marks import Marks, PersonMark, draw_body_arrow, draw_group
from fformation.directions import to_vectors
from trackers.camera.model import Camera

BODY_ARROW_M, HEAD_ARROW_M = 0.55, 0.45
# Without a camera model, arrows lie on a floor that is assumed to be this foreshortened.
ASSUMED_SLOPE = 0.35
BLUR_MARGIN = 0.25  # of a box's height: as far as someone walks between two keyframes
BLUR_CELLS = 10  # along a person's height, which leaves a head about one cell


def draw_overlay(
    picture: np.ndarray, marks: Marks, camera: Camera | None, zoom: np.ndarray
) -> None:
    """`zoom` takes the run's pixels, across and down, to this picture's."""

    def on_floor(points: np.ndarray) -> np.ndarray:
        assert camera
        return camera.to_pixels(np.c_[points, np.zeros(len(points))]) * zoom

    for group in marks.groups if camera else []:
        draw_group(picture, on_floor, group)
    for person in sorted(marks.people, key=lambda person: person.box[1] + person.box[3]):
        box = person.box * np.tile(zoom, 2)
        _draw_box(picture, box, person)
        if camera and np.isfinite(person.position).all():
            draw_body_arrow(
                picture, on_floor, person.position, person.body_deg, BODY_ARROW_M, person.colour
            )
            start, tip = camera.to_pixels(_locate_gaze(person, camera)) * zoom
            pen.draw_arrow(picture, start, tip)
        else:
            _draw_view_arrows(picture, box, person)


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
    pen.draw_line(picture, corners, person.colour)
    place = np.maximum(corners[0], (0, 18))
    pen.write(picture, person.label, place, anchor=(0, 1), ground=person.colour)


def _locate_gaze(person: PersonMark, camera: Camera) -> np.ndarray:
    """The ends (2, 3) of the head's arrow, which starts where the body's axis leaves the box."""
    heights_m = np.linspace(0.6, 2.1, 31)
    axis = camera.to_pixels(np.c_[np.tile(person.position, (len(heights_m), 1)), heights_m])
    inside = ((axis >= person.box[:2]) & (axis <= person.box[:2] + person.box[2:])).all(1)
    eyes_m = heights_m[inside].max() - 0.1 if inside.any() else 1.55
    gaze = np.outer([0.12, 0.12 + HEAD_ARROW_M], to_vectors(np.array(person.head_deg)))
    return np.c_[person.position + gaze, [eyes_m, eyes_m]]


def _draw_view_arrows(picture: np.ndarray, box: np.ndarray, person: PersonMark) -> None:
    left, top, width, height = box
    pixels_per_m = height / 1.7

    def flatten(points: np.ndarray) -> np.ndarray:
        """From metres towards the camera and to the right, as view angles count them."""
        return points[..., ::-1] * (1, ASSUMED_SLOPE) * pixels_per_m

    feet, eyes = (np.array([left + width / 2, top + share * height]) for share in (0.98, 0.07))
    draw_body_arrow(
        picture,
        lambda points: feet + flatten(points),
        np.zeros(2),
        person.body_view_deg,
        BODY_ARROW_M,
        person.colour,
    )
    gaze = flatten(HEAD_ARROW_M * to_vectors(np.array(person.head_view_deg)))
    pen.draw_arrow(picture, eyes, eyes + gaze)
