"""What a file's name and folders say: when it began, its place in an order, and hints of whose."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path, PurePath

from analytics.settings.spelling import compile_pattern

# Year first, as 20300517 or 2030-05-17. Other orders are ambiguous.
_DATE = r"(?<!\d)(?P<Y>20\d\d)[-_./Y]?(?P<m>0[1-9]|1[0-2])[-_./M]?(?P<d>[0-3]\d)D?"
_HOUR = r"(?P<H>[01]\d|2[0-3])"
_CLOCK = _HOUR + r"[-_.:hH]?(?P<M>[0-5]\d)[-_.:mM]?(?P<S>[0-5]\d)"
_BEFORE_CLOCK = r"(?:[-_. T]|[ _]at[ _]|--|__| - )?"
_AFTER_CLOCK = r"(?:[.,]\d{1,6}|\d{3}(?!\d))?(?:\s?(?P<half>[AP]M)\b)?"
_OFFSET = r"(?P<sign>[+-])(?P<hours>0\d|1[0-4])[-:]?(?P<minutes>00|30|45)(?!\d)"
_ZONE = rf"(?:(?:[ _]?(?:UTC|GMT))?{_OFFSET}|\+(?P<whole>\d\d)(?!\d)|(?P<utc>Z(?![A-Za-z])))?"
_IN_NAME = [
    re.compile(_DATE + _BEFORE_CLOCK + _CLOCK + _AFTER_CLOCK + _ZONE),
    # 20300517_0001 is more often a counter than a minute past midnight.
    re.compile(rf"{_DATE}(?:{_BEFORE_CLOCK}(?=\d\d[-.:h])|T){_HOUR}[-.:h]?(?P<M>[0-5]\d)(?!\d)"),
]
# The date is in a folder, and the name has the clock, or what the folders leave of it.
_IN_FOLDERS = [
    re.compile(rf"{_DATE}(?!\d{{3}}).*/[^/]*?(?<![A-Za-z\d]){_CLOCK}(?P<end>)(?!\d)[^/]*$"),
    re.compile(
        rf"{_DATE}(?:[-_ T]?|(?:/[^/]+)*/){_HOUR}H?(?:/[^/]+)*"
        r"/(?P<M>[0-5]\d)(?:[-_.mM](?P<S>[0-5]\d)(?:[sS]|(?!\d))|(?![-_.]?\d))(?P<end>)[^/]*$"
    ),
]
# Clocks that keep UTC: those that say so, a Pixel phone's, and Frigate's DATE/HH/CAMERA/MM.SS.
_KEEPS_UTC = re.compile(
    r"(?<![A-Za-z])(UTC|GMT)(?![A-Za-z])[^/]*$|/PXL_[^/]*$|-\d\d/\d\d/[^/]+/\d\d\.\d\d$"
)
_COUNTER_AFTER_CLOCK = re.compile(rf"{_DATE}{_BEFORE_CLOCK}{_CLOCK}(?!{_OFFSET})-\d{{4}}(?!\d)")
_DATED_FOLDER = re.compile(_DATE + r"(?:[-_. T]?\d\d[HMS]?){0,3}(?!\d)")
_CARD_FOLDER = re.compile(r"/DCIM/\d{3}\w{5}$|/\d{3}(GOPRO|MEDIA)$")  # one of several, when full
_GOPRO = re.compile(r"G(?:OPR|[HXLP](?P<chapter>\d\d))(?P<take>\d{4})", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(?P<before>.*?)(?P<number>\d+)(?P<after>\D*)")
_CAMERA = re.compile(r"(?<![a-z])(?:c|ch|cam|camera|channel|view)[-_ ]?(\d+)(?![a-z\d])", re.I)
_WORD = re.compile(r"[^\W_]+")
_CODE = re.compile(r"\d+|(?=.*\d)[\dA-F]{4,}|[\dA-F]{6,}", re.I)  # an end, a counter or a size
_SEPARATORS = "-_. ()[]"
_CUT = "\0"  # stands where a time was
_PRECISION_S = {"S": 1, "s": 1, "M": 60, "H": 3600, "d": 86_400}


@dataclass(frozen=True)
class Name:
    folder: Path  # without the folders that divide it by day, by hour or by size
    label: str  # the file's name without its time, or its last number, or codes after these
    words: frozenset[str]  # all that is left of it, codes too
    time: datetime | None = None  # with a zone only if the name gives one
    precision_s: int = 1
    is_guess: bool = False  # its time was pieced together from folders, and may be a counter
    number: tuple[int, int] | None = None  # of the take, and of the chapter within it
    is_chapter: bool = False  # numbered as only a camera numbers files

    @property
    def camera(self) -> int | None:
        """As in cam1 or ch02."""
        return int(found[1]) if (found := _CAMERA.search(self.label)) else None

    def follows(self, earlier: "Name") -> bool:
        """Whether, for all that the names say, this file starts where that one ends."""
        if self.number is None or earlier.number is None:
            return True
        return self.number == (earlier.number[0], earlier.number[1] + 1)


def read_names(paths: Iterable[Path], pattern: str | None = None) -> dict[Path, Name]:
    """Where -0123 follows one file's time, -0400 after its neighbour's is no offset from UTC."""
    paths = list(paths)
    counted = {path.parent for path in paths if _COUNTER_AFTER_CLOCK.search(path.stem)}
    return {path: read_name(path, pattern, path.parent not in counted) for path in paths}


def read_name(path: Path, pattern: str | None = None, may_be_west: bool = True) -> Name:
    try:
        timed = _read_pattern(path, pattern) if pattern else _read_usual(path, may_be_west)
    except ValueError:  # there is no such day
        timed = None
    return timed or read_without_time(path)


def read_without_time(path: Path) -> Name:
    folder, stem = _split_folders(path.parent.as_posix())[0], path.stem
    name = Name(folder, stem, list_words(stem))
    if found := _GOPRO.fullmatch(stem):
        number = int(found["take"]), int(found["chapter"] or 0)
        return replace(name, label="", number=number, is_chapter=True)
    found = _LAST_NUMBER.fullmatch(stem)
    if found and not any(c.end() == found.end("number") for c in _CAMERA.finditer(stem)):
        label = (found["before"].strip(_SEPARATORS) + found["after"]).strip(_SEPARATORS)
        return replace(name, label=label, number=(0, int(found["number"])))
    return name


def list_words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))


def sort_naturally(text: str) -> list[str | int]:
    """A sort key that puts part2 before part10."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", text.casefold()))]


def _read_usual(path: Path, may_be_west: bool) -> Name | None:
    text = _without_suffix(path)
    name_at = text.rfind("/") + 1
    in_name = (spelling.search(text, name_at) for spelling in _IN_NAME)
    dates = list(_DATED_FOLDER.finditer(text, 0, name_at))
    in_folders = (spelling.match(text, d.start()) for d in dates[-1:] for spelling in _IN_FOLDERS)
    found = next(filter(None, in_name), None)
    is_guess = found is None
    if not (found := found or next(filter(None, in_folders), None)):
        return None
    fields = found.groupdict()
    year, month, day, hour, minute, second = (int(fields.get(field) or 0) for field in "YmdHMS")
    if half := fields.get("half"):
        hour = hour % 12 + 12 * (half == "PM")
    zone = _read_offset(fields) if may_be_west or fields.get("sign") != "-" else None
    zone = zone or (UTC if _KEEPS_UTC.search(text) else None)
    time = datetime(year, month, day, hour, minute, second, tzinfo=zone)
    span = (max(found.start("H"), name_at), found.end("end")) if is_guess else found.span()
    return replace(_read_rest(text, [span], time, 1 if fields.get("S") else 60), is_guess=is_guess)


def _read_offset(fields: dict[str, str]) -> tzinfo | None:
    if fields.get("sign"):
        offset = timedelta(hours=int(fields["hours"]), minutes=int(fields["minutes"]))
        return timezone(-offset if fields["sign"] == "-" else offset)
    if fields.get("whole"):
        return timezone(timedelta(hours=int(fields["whole"])))
    return UTC if fields.get("utc") else None


def _read_pattern(path: Path, pattern: str) -> Name | None:
    text = path.as_posix()
    start = len(text) - len("/".join(path.parts[-1 - pattern.count("/") :]))
    if not (found := compile_pattern(pattern).search(text, start)):
        return None
    fields = found.groupdict()
    if "s" in fields:
        time = datetime.fromtimestamp(int(fields["s"]), UTC)
    else:
        time = datetime.strptime(" ".join(fields.values()), " ".join(f"%{f}" for f in fields))
    precision_s = min(_PRECISION_S[field] for field in fields if field in _PRECISION_S)
    spans = sorted(map(found.span, fields))
    return _read_rest(_without_suffix(path), spans, time, precision_s)


def _read_rest(text: str, spans: list[tuple[int, int]], time: datetime, precision_s: int) -> Name:
    """The name of a file whose path is `text`, with its time at `spans`."""
    for start, end in reversed(spans):
        text = text[:start] + _CUT + text[end:]
    text = re.sub(f"{_CUT}[-_.: A-Za-z]?(?={_CUT})", "", text)
    folders, _, stem = text.rpartition("/")
    folder, codes = _split_folders(folders, f"{time:%H}")
    before, _, after = stem.partition(_CUT)
    kept = [re.sub(r"^\d{3,}", "", w) for w in _WORD.findall(after) if not _CODE.fullmatch(w)]
    label = "_".join(filter(None, [before.strip(_SEPARATORS), *kept]))
    return Name(folder, label, list_words(stem) | codes, time, precision_s)


def _split_folders(text: str, hour: str = "") -> tuple[Path, frozenset[str]]:
    """The path without its dates, and without the numbers below a date, which are given apart."""
    kept, codes, is_dated = [], set(), False
    for part in _DATED_FOLDER.sub(_CUT, _CARD_FOLDER.sub("", text)).split("/"):
        is_dated |= _CUT in part
        if is_dated and (_CUT in part or part.isdigit()):
            words = _WORD.findall(part)
            codes |= {word for word in words if _CODE.fullmatch(word) and word != hour}
            part = "_".join(word for word in words if not _CODE.fullmatch(word))
        kept.append(part)
    return Path("/".join(kept) or "/"), frozenset(codes)


def _without_suffix(path: PurePath) -> str:
    return path.as_posix().removesuffix(path.suffix)
