"""Smooth lines, shapes and text on an RGB picture. Shapes with unknown points are left out."""

from collections.abc import Sequence

import cv2
import numpy as np

Colour = tuple[int, int, int]
Place = Sequence[float] | np.ndarray

WHITE: Colour = (255, 255, 255)
INK: Colour = (34, 38, 46)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FRACTION_BITS = 4  # OpenCV takes points as integers, here in sixteenths of a pixel
_FARTHEST_PX = 20_000  # farther ones would overflow them


def draw_line(
    picture: np.ndarray, points: Sequence[Place] | np.ndarray, colour: Colour, width: int = 1
) -> None:
    if (fixed := _to_fixed_point(points)) is not None:
        cv2.polylines(picture, [fixed], False, colour, width, cv2.LINE_AA, _FRACTION_BITS)


def fill_shape(picture: np.ndarray, points: np.ndarray, colour: Colour, opacity: float = 1) -> None:
    if (fixed := _to_fixed_point(points)) is None:
        return
    corner = np.maximum(np.floor(points.min(0)).astype(int) - 1, 0)
    right, bottom = np.maximum(points.max(0).astype(int) + 3, 0)
    region = picture[corner[1] : bottom, corner[0] : right]
    if region.size:
        painted, outline = region.copy(), fixed - (corner << _FRACTION_BITS).astype(np.int32)
        cv2.fillPoly(painted, [outline], colour, cv2.LINE_AA, _FRACTION_BITS)
        region[:] = cv2.addWeighted(painted, opacity, region, 1 - opacity, 0)


def draw_thin_arrow(picture: np.ndarray, start: Place, tip: Place) -> None:
    """White with a dark edge, so that it shows on any background."""
    reach = np.subtract(tip, start)
    back = reach * min(0.35, 7 / (np.hypot(*reach) + 1e-9))
    across = np.array([-back[1], back[0]]) * 0.6
    strokes = [start, tip, tip - back + across, tip, tip - back - across]
    draw_line(picture, strokes, INK, 3)
    draw_line(picture, strokes, WHITE)


def draw_broad_arrow(picture: np.ndarray, start: Place, tip: Place, colour: Colour) -> None:
    reach = np.subtract(tip, start)
    back = reach * min(0.45, 15 / (np.hypot(*reach) + 1e-9))
    across = np.array([-back[1], back[0]])
    spine = np.array([start, tip - back, tip - back])
    widths = np.outer([0.18, 0.18, 0.55], across)
    outline = np.vstack([spine + widths, tip, (spine - widths)[::-1], spine[0] + widths[0]])
    fill_shape(picture, outline, colour)
    draw_line(picture, outline, INK)


def write(
    picture: np.ndarray,
    text: str,
    place: Place,
    colour: Colour = INK,
    anchor: tuple[float, float] = (0, 0.5),
    ground: Colour | None = None,
    scale: float = 0.45,
) -> int:
    """Gives the text's width. `anchor` is its point at `place`, as shares of its size."""
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    if _to_fixed_point([place]) is not None:
        size = np.array([width + 6, height + 6])
        left, top = np.rint(place - size * anchor).astype(int).tolist()
        if ground:
            cv2.rectangle(picture, (left, top, *size.tolist()), ground, cv2.FILLED)
        cv2.putText(
            picture, text, (left + 3, top + height + 2), _FONT, scale, colour, 1, cv2.LINE_AA
        )
    return width + 6


def choose_ink(ground: Colour) -> Colour:
    """The colour in which text shows best on it."""
    return INK if np.dot(ground, (0.3, 0.6, 0.1)) > 128 else WHITE


def _to_fixed_point(points: Sequence[Place] | np.ndarray) -> np.ndarray | None:
    exact = np.asarray(points, float)
    if not (abs(exact) < _FARTHEST_PX).all():
        return None
    return np.rint(exact * 2**_FRACTION_BITS).astype(np.int32)
