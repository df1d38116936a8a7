"""What recorders' file names say: which camera, in what order, and when."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePath

from analytics.settings.spelling import compile_pattern

# Year first, as 20300517_090000 or 2030-05-17T09-00-00. Other orders are ambiguous.
_USUAL_TIME = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_. T]?(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(Z\b)?"
)
_GOPRO = re.compile(r"G(?:OPR|[HXLP](?P<chapter>\d\d))(?P<take>\d{4})", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(?P<before>.*?)(?P<number>\d+)(?P<after>\D*)")
_CAMERA_WORD = re.compile(r"(?:^|[^a-z])(?:c|ch|cam|camera|channel|view)[-_ ]?$", re.IGNORECASE)
_SEPARATORS = "-_. ()[]"


@dataclass(frozen=True)
class Name:
    """Files with the same `series` are one camera's. It is None for a file that stands alone."""

    series: str | None
    time: datetime | None = None  # with a zone only if the name gives one
    number: tuple[int, int] | None = None  # of the take, and of the chapter within it
    is_sure: bool = False  # only a recorder names files like this

    def follows(self, earlier: "Name") -> bool:
        """Whether, for all that the names say, this file starts where that one ends."""
        if self.number is None or earlier.number is None:
            return True
        return self.number == (earlier.number[0], earlier.number[1] + 1)


def read_name(path: PurePath, pattern: str | None = None) -> Name:
    if pattern is not None:
        return _read_pattern(path, pattern)
    if found := _GOPRO.fullmatch(path.stem):
        return Name("", number=(int(found["take"]), int(found["chapter"] or 0)), is_sure=True)
    if found := _USUAL_TIME.search(path.stem):
        *numbers, is_utc = found.groups()
        try:
            time = datetime.strptime("-".join(numbers), "%Y-%m-%d-%H-%M-%S")
        except ValueError:
            return Name(None)
        time = time.replace(tzinfo=UTC if is_utc else None)
        return Name(_remove(path.stem, *found.span()), time, is_sure=True)
    found = _LAST_NUMBER.fullmatch(path.stem)
    if found and not _CAMERA_WORD.search(found["before"]):
        series = (found["before"].strip(_SEPARATORS) + found["after"]).strip(_SEPARATORS)
        return Name(series, number=(0, int(found["number"])))
    return Name(None)


def sort_naturally(text: str) -> list[str | int]:
    """A sort key that puts part2 before part10."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", text.casefold()))]


def _read_pattern(path: PurePath, pattern: str) -> Name:
    text = "/".join(path.parts[-1 - pattern.count("/") :])
    found = compile_pattern(pattern).search(text)
    if found is None:
        return Name(None)
    fields = found.groupdict()
    try:
        if "s" in fields:
            time = datetime.fromtimestamp(int(fields["s"]), UTC)
        else:
            time = datetime.strptime(" ".join(fields.values()), " ".join(f"%{f}" for f in fields))
    except ValueError:
        return Name(None)
    start, end = min(map(found.start, fields)), max(map(found.end, fields))
    return Name(_remove(text.removesuffix(path.suffix), start, end), time, is_sure=True)


def _remove(stem: str, start: int, end: int) -> str:
    """What is left of a name without its time. An end time or a counter often follows that."""
    before, after = stem[:start].strip(_SEPARATORS + "/"), stem[end:]
    after = re.sub(r"\d{3,}|(?<![A-Za-z\d])\d+", "", after).strip(_SEPARATORS)
    return "_".join(filter(None, [before, after]))
