"""Reads a table of other detectors' boxes, and checks that they are boxes of people."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from analytics.errors import InputError, SettingsError
from analytics.importers.sheets import Sheet, find_numbers
from analytics.importers.tables import (
    Column,
    Table,
    find_places,
    name_columns,
    open_sheet,
    read_sheet,
    simplify,
)
from trackers.boxes import Detections


def _optional(name: str, aliases: str) -> Column:
    return Column(name, required=False, allow_blank=True, aliases=tuple(aliases.split()))


COLUMNS = [
    Column("frame", "integer", aliases=("frame_number", "frame_id", "frame_index", "frame_idx")),
    _optional("left", "bb_left bbox_left x_min x1 bbox_x x"),
    _optional("top", "bb_top bbox_top y_min y1 bbox_y y"),
    _optional("width", "bb_width bbox_width bbox_w w"),
    _optional("height", "bb_height bbox_height bbox_h h"),
    _optional("right", "x_max x2"),
    _optional("bottom", "y_max y2"),
    _optional("x_centre", "x_center centre_x center_x xc cx"),
    _optional("y_centre", "y_center centre_y center_y yc cy"),
    _optional("score", "confidence conf probability"),
    Column("class", "text", False, True, ("class_id", "cls", "category_id")),
    Column("class_name", "text", False, True, ("label", "name", "category")),
    Column("id", "text", False, True),  # ignored, but `order` may name it
]
BOX_SUFFIXES = ".txt", ".csv", ".tsv", ".parquet", ".gz"
CORNERS = "left", "top", "right", "bottom"
SIZES = "left", "top", "width", "height"
CENTRES = "x_centre", "y_centre", "width", "height"
MOT_ORDER = "frame", "id", *SIZES, "score"
MOT_FIRST_PIXEL = 1  # as in MATLAB
PERSON_CLASSES = "person", "pedestrian", "people", "human", "0", "1"  # 0 in YOLO, 1 in MOT and COCO
MOST_CLASSES = 100  # COCO numbers up to 91
USUAL_SHAPE = 0.15, 1.0  # a person's width over height, from a side view to one from above
WIDEST_SHAPE = 1.5  # of the median box; in MOT17 and CMC it is under 0.6
MOST_OUTSIDE = 0.1  # the share of boxes wholly outside the picture; detectors give none


@dataclass(frozen=True)
class BoxFormat:
    """What the user says of a file of boxes."""

    picture_size: tuple[int, int] | None = None
    person_class: int | str | None = None
    headings: Mapping[str, str] | None = None
    order: Sequence[str] | None = None


def parse_picture_size(text: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r"\s*([1-9]\d{1,4})\s*[xX×]\s*([1-9]\d{1,4})\s*", text)):
        raise SettingsError(
            f"Write --picture-size as WIDTHxHEIGHT, such as 1920x1080, not {text!r}."
        )
    return int(size[1]), int(size[2])


def read_boxes(path: Path, given: BoxFormat, note: Callable[[str], None]) -> dict[int, Detections]:
    """The people of each frame that has any, in order of frame. Frames and pixels count from 0.

    Scores outside [0, 1], as older detectors give, are replaced by their rank among all scores.
    """
    sheet, is_named = _open(path, given)
    table = read_sheet(sheet, COLUMNS, given.headings)
    if not len(table):
        return {}
    frames = _count_from_zero(table, note)
    rows = _find_people(table, given.person_class, note)
    boxes = _to_pixels(sheet, table, rows, is_named, given.picture_size, note)
    scores = table["score"][rows] if "score" in table else np.ones(len(rows))
    kept = _find_possible(path, boxes, scores, given.picture_size, note)
    kept = kept[np.argsort(frames[rows[kept]], kind="stable")]
    everything = Detections(boxes[kept], _to_unit_range(scores[kept]))
    numbers, starts = np.unique(frames[rows[kept]], return_index=True)
    return {
        frame: everything[np.arange(*span)]
        for frame, span in zip(numbers.tolist(), pairwise([*starts, len(kept)]), strict=True)
    }


def _open(path: Path, given: BoxFormat) -> tuple[Sheet, bool]:
    """Also whether the columns have names. If not, they are in MOTChallenge's order."""
    sheet = open_sheet(path, COLUMNS, given.headings, given.order)
    places = find_places(sheet.header, COLUMNS, given.headings)
    if _choose_layout(places):
        # A header over MOTChallenge lines often names only the first seven columns.
        return replace(sheet, has_header=not _is_in_mot_order(sheet)), True
    numbers = find_numbers(path) if sheet.separator else sheet
    if given.order or given.headings or not sheet.separator or (sheet.header and not numbers.width):
        raise InputError(
            f"{path} holds no boxes: it needs lines of {', '.join(MOT_ORDER)}, or a header that "
            f"names frame and {', '.join(SIZES)} or {', '.join(CORNERS)}."
        )
    return name_columns(numbers, [*MOT_ORDER, *["class"] * _has_classes(numbers)]), False


def _choose_layout(names: Mapping[str, object]) -> tuple[str, ...] | None:
    return next((four for four in (CORNERS, CENTRES, SIZES) if set(four) <= names.keys()), None)


def _has_classes(sheet: Sheet) -> bool:
    """From MOT16 on the eighth column is a class. In MOT15 it and the ninth are a place, or -1."""
    if sheet.width < 8:
        return False
    eighth, *rest = (
        column.unique().to_pylist() for column in sheet.read(range(7, min(sheet.width, 9)), 0)[0]
    )
    are_whole = all(re.fullmatch(r"\s*(\d+([.,]0*)?)?\s*", value) for value in eighth)
    return are_whole and len(eighth) <= MOST_CLASSES and (sheet.width < 10 or len(rest[0]) == 1)


def _count_from_zero(table: Table, note: Callable[[str], None]) -> np.ndarray:
    frames = table["frame"]
    if (first := frames.min()) < 0:
        raise InputError(
            f"{table.locate(int(frames.argmin()))}: the frame is {first}, but frames count 1, 2, 3 "
            "and so on."
        )
    if first == 0:
        note(f"{table.path.name} has a frame 0, so its frames are taken to count from 0, not 1.")
    return frames - (first > 0)


def _find_people(table: Table, chosen: int | str | None, note: Callable[[str], None]) -> np.ndarray:
    """The rows of the class that is people."""
    names = ["class", "class_name"] if str(chosen).isdigit() else ["class_name", "class"]
    if (name := next((name for name in names if name in table), None)) is None:
        return np.arange(len(table))
    spelt, spelling = np.unique(table[name].astype(str), return_inverse=True)
    classes = np.array([simplify(re.sub(r"[.,]0*$", "", text)) for text in spelt])[spelling]
    counts = Counter(classes.tolist())
    if chosen is None and len(counts) == 1:
        return np.arange(len(table))
    options = PERSON_CLASSES if chosen is None else [simplify(str(chosen))]
    advice = "--person-class (detector.person_class) says which is people"
    if (person := next((option for option in options if option in counts), None)) is None:
        listed = ", ".join(repr(text[:20]) for text, _ in counts.most_common(10))
        raise InputError(f"{table.path} has boxes of the classes {listed}; {advice}.")
    if others := len(table) - counts[person]:
        note(f"Left out {others:,} boxes of {table.path.name} not of class {person}; {advice}.")
    return np.flatnonzero(classes == person)


def _to_pixels(
    sheet: Sheet,
    table: Table,
    rows: np.ndarray,
    is_named: bool,
    picture_size: tuple[int, int] | None,
    note: Callable[[str], None],
) -> np.ndarray:
    """(left, top, width, height)"""
    if (layout := _choose_layout(table.columns)) is None:
        raise InputError(f"{table.path} has no row with a whole box.")
    boxes = np.column_stack([table[name][rows] for name in layout])
    known = boxes[np.isfinite(boxes).all(axis=1)]
    if not len(known):
        return boxes
    if are_fractions := 0 < np.abs(known).max() < 2:  # nobody is under two pixels tall
        if not (is_named and picture_size):
            raise InputError(
                f"The boxes of {table.path} are fractions of the picture. Give --picture-size if "
                "there is no video, and a header that says what the columns are: "
                f"{','.join(SIZES)}, {','.join(CENTRES)} or {','.join(CORNERS)}."
            )
        boxes *= np.tile(picture_size, 2)
    elif layout == SIZES and _are_corners(known):
        note(f"The sizes in {table.path.name} fit people only as right and bottom edges: read so.")
        layout = CORNERS
    if layout == CORNERS:
        boxes[:, 2:] -= boxes[:, :2]
    elif layout == CENTRES:
        boxes[:, :2] -= boxes[:, 2:] / 2
    elif not are_fractions and _is_in_mot_order(sheet):
        boxes[:, :2] -= MOT_FIRST_PIXEL
    sized = boxes[(boxes[:, 2:] > 0).all(axis=1)]
    if not is_named and len(sized) and np.median(sized[:, 2] / sized[:, 3]) > WIDEST_SHAPE:
        raise InputError(
            f"Read as {', '.join(MOT_ORDER)}, most boxes of {table.path} are far wider than tall, "
            "unlike people. Add a header that names its columns."
        )
    return boxes


def _is_in_mot_order(sheet: Sheet) -> bool:
    places = find_places(sheet.header, COLUMNS)
    return all(places.get(name) == [MOT_ORDER.index(name)] for name in ("frame", *SIZES))


def _are_corners(boxes: np.ndarray) -> bool:
    """Whether the supposed sizes are far corners. Only near the top left can they be either."""
    sizes = boxes[:, 2:] - boxes[:, :2]
    fits = (sizes > 0).all(axis=1) & (boxes[:, 2:] > 0).all(axis=1)
    if fits.mean() < 0.99:  # a few boxes of no size do not settle it
        return False
    as_given, as_corners = boxes[fits, 2:], sizes[fits]
    # A person's width does not grow pixel for pixel with their distance from the left edge.
    follows_left = as_corners[:, 0].std() < as_given[:, 0].std() / 2
    return bool(follows_left or _share_like_people(as_corners) > _share_like_people(as_given) + 0.5)


def _share_like_people(sizes: np.ndarray) -> float:
    shapes = sizes[:, 0] / sizes[:, 1]
    return float(((shapes > USUAL_SHAPE[0]) & (shapes < USUAL_SHAPE[1])).mean())


def _find_possible(
    path: Path,
    boxes: np.ndarray,
    scores: np.ndarray,
    picture_size: tuple[int, int] | None,
    note: Callable[[str], None],
) -> np.ndarray:
    whole = np.isfinite(boxes).all(axis=1) & np.isfinite(scores) & (boxes[:, 2:] >= 1).all(axis=1)
    if not whole.any():
        raise InputError(f"No box in {path} has a score and a size of at least a pixel.")
    if not whole.all():
        note(f"Left out {(~whole).sum():,} boxes of {path.name} that lack a size or a value.")
    near, far = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    outside = whole & ((far <= 0) | (near >= (picture_size or np.inf))).any(axis=1)
    if picture_size and outside.sum() > MOST_OUTSIDE * whole.sum():
        (width, height), (right, bottom) = picture_size, far[whole].max(axis=0)
        raise InputError(
            f"{outside.sum():,} of the {whole.sum():,} boxes in {path} lie outside the {width}x"
            f"{height} picture, reaching {right:.0f}x{bottom:.0f}: they fit another picture size."
        )
    if outside.any():
        note(f"Left out {outside.sum():,} boxes of {path.name} that lie outside the picture.")
    return np.flatnonzero(whole & ~outside)


def _to_unit_range(scores: np.ndarray) -> np.ndarray:
    if not len(scores) or (scores.min() >= 0 and 0 < scores.max() <= 1):
        return scores
    return np.searchsorted(np.sort(scores), scores, "right") / len(scores)
