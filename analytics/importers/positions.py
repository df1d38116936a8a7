"""Reads a user's table of positions and angles."""

import itertools
import logging
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np

from analytics.errors import InputError
from analytics.importers import clocks, plausibility
from analytics.importers.position_layouts import read_rows
from analytics.importers.steps import Steps
from analytics.importers.tables import Table
from analytics.importers.units import METRES, Units
from fformation.grouping.recording import Recording, Rows

logger = logging.getLogger(__name__)

ANGLES = "body_deg", "head_deg"
SEATED = {"seated": 1.0, "sitting": 1.0, "standing": 0.0, "walking": 0.0}
UNKNOWN_POSTURES = "", "na", "unknown"

Note = Callable[[str], None]


@dataclass(frozen=True)
class Positions:
    path: Path
    recording: Recording  # on the file's own clock
    person_names: dict[int, str]  # where the file's ids are text
    notes: list[str]  # what was assumed, and what was left out
    time_zone: str | None = None

    @property
    def started(self) -> datetime | None:
        first_s = self.recording.time_s[0]
        return datetime.fromtimestamp(first_s, UTC) if clocks.is_unix_time(first_s) else None


def read_positions(
    path: Path,
    headings: Mapping[str, str] | None = None,
    units: Units | None = None,
    fps: float | None = None,
    order: Sequence[str] | None = None,
) -> Positions:
    """`fps` times a table that has frame numbers only; `order` names columns from the left."""
    notes: list[str] = []
    note, units = notes.append, units or Units()
    table, export = read_rows(path, headings, order, note)
    if not len(table):
        raise InputError(f"{path} has a header but no rows.")
    unit = units.length or _find_length_unit(table)
    moments = table.columns.get("time_s", table.columns.get("frame", np.zeros(len(table))))
    points = np.column_stack([table[name] for name in ("x_m", "y_m", "z_m") if name in table])
    ids, names = _identify(table, moments, points[:, :2] * METRES[unit], note)
    time_s, is_assumed = _find_times(table, ids, units, fps, export.fps, note)
    points = _drop_missing_fixes(table, ids, moments, points, METRES[unit], note)
    angles = {name: _to_degrees(table, name, units.angle) for name in ANGLES if name in table}
    points = _turn_upright(table, points * METRES[unit], units.up, export.is_motive, note)
    rows = Rows.complete(
        ids,
        points[:, :2],
        **angles,
        body_confidence=table.columns.get("body_confidence"),
        head_confidence=table.columns.get("head_confidence"),
        seated=_read_postures(table),
    )
    recording = Recording.from_rows(rows, table.columns.get("frame"), time_s, table.locate)
    plausibility.check_scale(
        recording, points[:, 2:], None if units.length else unit, is_assumed, note
    )
    if repeats := (Steps.between(ids, moments, points[:, :2]).seconds == 0).sum():
        note(f"Left out {repeats:,} rows of {path.name} that repeat a person and moment.")
    for text in notes:
        logger.warning("%s", text)
    if not angles:
        logger.info("No angles (--column body_deg=HEADING names one): going by position alone.")
    if time_s is None:
        logger.info("No times (see --fps): each frame is judged alone, and nobody is walking.")
    return Positions(path, recording, names, notes, units.time_zone)


def number_people(labels: np.ndarray) -> tuple[np.ndarray, dict[int, str]]:
    """Integer ids are kept. Any others are numbered from 1, and returned as each number's name."""
    names = sorted(set(labels))
    whole = [int(fold_name(name)) for name in names if re.fullmatch(r"-?\d{1,18}", fold_name(name))]
    keep = len(set(whole)) == len(names)
    numbers = dict(zip(names, whole if keep else itertools.count(1), strict=False))
    ids = np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
    return ids, {} if keep else {number: name for name, number in numbers.items()}


def fold_name(name: str) -> str:
    """The same for spellings that differ in case or spaces, and for 7, 007 and 7.0."""
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    # numpy writes ids as 7.000000e+00.
    if re.fullmatch(r"-?\d{1,18}([.,]\d*(e\+\d\d)?)?", name):
        number = Decimal(name.replace(",", "."))
        return str(int(number)) if number == int(number) else name
    return name


def _identify(
    table: Table, moments: np.ndarray, positions: np.ndarray, note: Note
) -> tuple[np.ndarray, dict[int, str]]:
    """Spellings of one name are one person, unless they are in two places at once."""
    labels = table["person"].copy()
    spellings: dict[str, list[str]] = {}
    for label in dict.fromkeys(labels):
        spellings.setdefault(fold_name(label), []).append(label)
    if len(spellings) < sum(map(len, spellings.values())):
        folded = np.array(list(map(fold_name, labels)), object)
        steps = Steps.between(number_people(folded)[0], moments, positions)
        changes = labels[steps.before] != labels[steps.after]
        is_apart = steps.metres > np.where(steps.seconds == 0, 0, plausibility.JUMP_M / 2)
        for key, (first, *others) in spellings.items():
            if not others:
                continue
            own = changes & (folded[steps.before] == key)
            at_once = (is_apart & own & (steps.seconds == 0)).any()
            # Tags that report in turn are never there at once, but change places at every turn.
            if not at_once and is_apart[own].sum() <= max(2, own.sum() / 2):
                labels[folded == key] = first
                note(f"{', '.join(map(repr, [first, *others]))} are taken to be one person.")
    return number_people(labels)


def _find_length_unit(table: Table) -> str:
    stated = {table.units[name] for name in ("x_m", "y_m", "z_m") if name in table.units}
    if len(stated) > 1:
        raise InputError(f"{table.path} has positions in {' and '.join(sorted(stated))}; use one.")
    return stated.pop() if stated else "m"


def _find_times(
    table: Table,
    ids: np.ndarray,
    units: Units,
    fps: float | None,
    stated_fps: float | None,
    note: Note,
) -> tuple[np.ndarray | None, bool]:
    """Seconds, and whether their unit was only assumed."""
    if fps is not None and ("time_s" in table or "frame" not in table):
        raise InputError("--fps is for a table that has frame numbers and no times.")
    if "time_s" in table:
        return clocks.to_seconds(table, ids, units, note)
    fps = stated_fps if fps is None else fps
    if fps is None or "frame" not in table:
        return None, False
    if not 0 < fps <= 1000:
        raise InputError(f"--fps must be above 0 and at most 1000, not {fps:g}.")
    return table["frame"] / fps, False


def _drop_missing_fixes(
    table: Table,
    ids: np.ndarray,
    moments: np.ndarray,
    points: np.ndarray,
    metres: float,
    note: Note,
) -> np.ndarray:
    blank = np.isnan(points[:, :2]).any(axis=1)
    if blank.all():
        raise InputError(f"{table.path} has no row with both x_m and y_m.")
    if blank.any():
        note(f"{blank.sum():,} rows of {table.path.name} have no position, and are in no group.")
    missing = plausibility.find_missing_fixes(ids, moments, points, metres)
    if missing.any():
        x, y = points[missing][0, :2]
        note(
            f"Left out the positions in {missing.sum():,} rows of {table.path.name}: nobody can "
            f"have been at ({x:g}, {y:g}) then, so that is how its tracker says 'no fix'."
        )
    return np.where(missing[:, None], np.nan, points)


def _turn_upright(
    table: Table, points: np.ndarray, up: str | None, expect_y: bool, note: Note
) -> np.ndarray:
    """With the height, if there is one, in the last column."""
    if points.shape[1] == 2:
        if up == "y":
            raise InputError(f"--up y needs a column z_m, which {table.path} does not have.")
        return points
    if up is None and (up := plausibility.find_vertical(points, expect_y)) != "z":
        if up is None or any(name in table for name in ANGLES):
            raise InputError(
                f"In {table.path}, y stays as level as a height does. Give --up y if the floor is "
                "x and z (angles then turn from x towards z), or --up z if it is x and y."
            )
        note(f"In {table.path.name} y is the height, so the floor's y is the file's z (--up y).")
    return points[:, [0, 2, 1]] if up == "y" else points


def _to_degrees(table: Table, name: str, given: str | None) -> np.ndarray:
    values, unit = table[name], given or table.units.get(name, "deg")
    known = values[np.isfinite(values)]
    if not given and unit == "deg" and np.ptp(known) > 1 and np.abs(known).max() < 2 * np.pi + 0.01:
        raise InputError(
            f"{name} only runs from {known.min():g} to {known.max():g}, as radians would; "
            "give --angle-unit rad, or --angle-unit deg if it is degrees."
        )
    if unit == "compass":
        return 90 - values
    return np.degrees(values) if unit == "rad" else values


def _read_postures(table: Table) -> np.ndarray | None:
    if "posture" not in table:
        return None
    chances = SEATED | dict.fromkeys(UNKNOWN_POSTURES, np.nan)
    words, word = np.unique(table["posture"].astype(str), return_inverse=True)
    for index in [i for i, text in enumerate(words) if text.lower() not in chances][:1]:
        raise InputError(
            f"{table.locate(int(np.argmax(word == index)))}: posture {str(words[index])[:40]!r} is "
            "not standing, seated or empty."
        )
    return np.array([chances[text.lower()] for text in words])[word]
