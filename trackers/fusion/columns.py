"""Tables as dataclasses of arrays, so that minutes of rows are handled at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Columns:
    """Every field is an array with one row for each record."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: np.ndarray | slice | tuple) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


def column(kind: type = float, *shape: int) -> Any:
    """A field that has no rows unless it is given. `shape` is that of one row."""
    return field(default_factory=lambda: np.zeros((0, *shape), kind))


def pair_up(keys: np.ndarray, sorted_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) for which keys[i] equals sorted_keys[j], in order of i."""
    starts = np.searchsorted(sorted_keys, keys)
    counts = np.searchsorted(sorted_keys, keys, "right") - starts
    first = np.repeat(np.arange(len(keys)), counts)
    return first, np.arange(len(first)) + np.repeat(starts - counts.cumsum() + counts, counts)


def look_up(keys: np.ndarray, known: np.ndarray, values: np.ndarray, missing: float) -> np.ndarray:
    """The value of each key, where `known` lists the keys of `values` in any order."""
    if not len(known):
        return np.full(len(keys), missing, values.dtype)
    order = np.argsort(known, kind="stable")
    rows = order[np.searchsorted(known, keys, sorter=order).clip(max=len(known) - 1)]
    return np.where(known[rows] == keys, values[rows], missing)


def find_nearest(times: np.ndarray, sorted_times: np.ndarray) -> np.ndarray:
    return np.searchsorted((sorted_times[1:] + sorted_times[:-1]) / 2, times)


def sum_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The sum of the rows of `values` in each group, for groups numbered below `count`."""
    width = int(np.prod(values.shape[1:]))
    cells = (groups[:, None] * width + np.arange(width)).ravel()
    sums = np.bincount(cells, values.ravel(), count * width).astype(float, copy=False)
    return sums.reshape(count, *values.shape[1:])


def max_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The largest value in each group, and at least 0."""
    largest = np.zeros(count)
    np.maximum.at(largest, groups, values.astype(float, copy=False))
    return largest
