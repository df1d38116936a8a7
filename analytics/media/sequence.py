"""A folder of numbered pictures, as data sets and time-lapse cameras keep a video."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from analytics.errors import InputError

_NUMBERED = re.compile(r"(?!\.)(.*?)(\d+)(\D*)\.(?:jpe?g|png|bmp|tiff?|webp)", re.IGNORECASE)
_DATE = re.compile(r"\d{4}\D?\d\d\D?\d\d[\d\W_T]*")
# Where fewer of the steps between numbers are the same, they are no frame numbers with holes.
EVEN_SHARE = 0.75


def is_sequence(names: Iterable[str]) -> bool:
    """Whether a folder with files of these names may be a video."""
    return sum(bool(_NUMBERED.fullmatch(name)) for name in names) > 1


def list_sequence(folder: Path) -> list[tuple[int, Path]]:
    """The pictures in order, each with its distance from the first, in frames."""
    series = defaultdict(list)
    for path in folder.iterdir():
        if found := _NUMBERED.fullmatch(path.name):
            before, number, after = found.groups()
            series[_DATE.sub("", before), after].append((before, int(number), path))
    several = [sorted(pictures) for pictures in series.values() if len(pictures) > 1]
    if not several:
        raise InputError(f"{folder} holds no series of numbered pictures.")
    if len(several) > 1:
        first, second = (pictures[0][2].name for pictures in sorted(several)[:2])
        raise InputError(
            f"{folder} holds several series of pictures, such as {first} and {second}: give each "
            "a folder of its own."
        )
    [pictures] = several
    numbers = [number - pictures[0][1] for _, number, _ in pictures]
    steps, step = np.diff(numbers), math.gcd(*numbers)
    is_dated = _DATE.search(pictures[0][2].name) and not _DATE.search(pictures[0][0])
    if not is_dated and steps.min() > 0 and np.mean(steps == step) >= EVEN_SHARE:
        return [(n // step, path) for n, (_, _, path) in zip(numbers, pictures, strict=True)]
    return [(index, path) for index, (_, _, path) in enumerate(pictures)]
