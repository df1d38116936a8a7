"""The Python interface to grouping: arrays in, groups out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fformation.errors import DataError
from fformation.grouping.decider import Decider
from fformation.grouping.recording import Recording, Rows
from fformation.grouping.settings import GroupingSettings
from fformation.people import Group


@dataclass(frozen=True)
class Moment:
    frame: int
    time_s: float | None
    groups: list[Group]


def find_groups(
    positions: ArrayLike,
    body_deg: ArrayLike | None = None,
    head_deg: ArrayLike | None = None,
    *,
    ids: ArrayLike | None = None,
    frames: ArrayLike | None = None,
    time_s: ArrayLike | None = None,
    body_confidence: ArrayLike | None = None,
    head_confidence: ArrayLike | None = None,
    seated: ArrayLike | None = None,
    tables: Iterable[ArrayLike] = (),
    settings: GroupingSettings | None = None,
) -> list[Moment]:
    """The groups at each moment, from one row per person and moment, in any order.

    `positions` (n, 2) are metres on the floor; an angle faces (cos, sin); NaN is unknown. `ids` are
    integers, by default the row numbers. Without `frames` and `time_s` all rows are one moment.
    `seated` is true, false or a probability. Each of `tables` is the (x, y) corners of a top.

    >>> [moment] = find_groups([(0, 0), (1.2, 0), (5, 5)], body_deg=[0, 180, 90])
    >>> [group.members for group in moment.groups]
    [(0, 1)]
    """
    points = np.asarray(positions, float)
    if not points.size:
        return []
    if points.ndim != 2 or points.shape[1] != 2 or np.isinf(points).any():
        raise DataError(f"positions must be finite or NaN, of shape (n, 2); got {points.shape}.")
    if ids is None and (frames is not None or time_s is not None):
        raise DataError("With frames or time_s, ids must say whose each row is.")

    def check(name: str, values: ArrayLike | None) -> np.ndarray | None:
        return None if values is None else _check_column(name, values, len(points))

    given_ids = check("ids", ids)
    rows = Rows.complete(
        np.arange(len(points)) if given_ids is None else given_ids,
        points,
        body_deg=check("body_deg", body_deg),
        head_deg=check("head_deg", head_deg),
        body_confidence=check("body_confidence", body_confidence),
        head_confidence=check("head_confidence", head_confidence),
        seated=check("seated", seated),
    )
    recording = Recording.from_rows(
        rows, check("frames", frames), check("time_s", time_s), "row {}".format
    )
    decider = Decider(settings or GroupingSettings())
    decider.set_tables(tables)
    found = [decision.groups for decision in recording.decide(decider)]
    return [
        Moment(int(frame), None if time_s is None else float(at_s), groups)
        for frame, at_s, groups in zip(recording.frames, recording.time_s, found, strict=True)
    ]


def _check_column(name: str, values: ArrayLike, count: int) -> np.ndarray:
    try:
        column = np.asarray(values, float)
    except (TypeError, ValueError):
        raise DataError(f"{name} must be numbers.") from None
    if column.shape != (count,):
        raise DataError(f"{name} must have shape ({count},), like positions, not {column.shape}.")
    if np.isinf(column).any() or (name in ("ids", "frames", "time_s") and np.isnan(column).any()):
        raise DataError(f"{name} has a value that is missing or infinite.")
    if name not in ("ids", "frames"):
        return column
    if (column % 1).any():
        raise DataError(f"{name} must be whole numbers.")
    return np.asarray(values).astype(np.int64)
