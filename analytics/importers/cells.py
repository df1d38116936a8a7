"""A column's text as numbers or times, in the spellings that people and spreadsheets use."""

import re
import unicodedata
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.errors import InputError

NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"
CLOCK = r"^(?:(?P<h>\d+):)?(?P<m>\d+):(?P<s>[0-5]?\d(?:[.,]\d+)?)$"
DATE = r"^\d+[-/.]\w+[-/.]\d+|[A-Za-z]{3}.*\d{4}"
ZONED = r":\d\d(\.\d+)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)$"

# How a time was written. A clock is [h:]m:s. A local date has no zone, and is read as if in UTC.
TimeForm = Literal["number", "clock", "date", "local date"]


@dataclass(frozen=True)
class Cells:
    """One column, null where it is blank."""

    name: str
    text: pa.ChunkedArray
    locate: Callable[[int], str]

    def refuse(self, wrong: pa.ChunkedArray | np.ndarray, cause: str) -> None:
        """Raises for the first cell that is marked wrong, if there is one."""
        marks = pa.array(wrong) if isinstance(wrong, np.ndarray) else wrong
        if (row := pc.index(marks, True).as_py()) >= 0:
            value = f" {text[:40]!r}" if (text := self.text[row].as_py()) else ""
            raise InputError(f"{self.locate(row)}: {self.name}{value} {cause}.")

    def match(self, pattern: str) -> pa.ChunkedArray:
        return pc.match_substring_regex(self.text, pattern)

    def has(self, pattern: str) -> bool:
        return pc.any(self.match(pattern)).as_py() is True

    def proves_decimal_comma(self) -> bool:
        with_comma = replace(self, text=self.text.filter(self.match(r"^[^.]*,\d+$")))
        return pc.all(with_comma.match(THOUSANDS)).as_py() is False

    def to_text(self) -> np.ndarray:
        """One Python string for each distinct value, since ids repeat millions of times."""
        text = self.text.fill_null("")
        distinct = text.unique()
        # macOS stores an accent apart from its letter.
        values = [unicodedata.normalize("NFC", value) for value in distinct.to_pylist()]
        return np.array(values, object)[pc.index_in(text, distinct).to_numpy()]

    def to_numbers(self, decimal_comma: bool) -> np.ndarray:
        try:
            values = self.text.cast(pa.float64()).to_numpy().copy()
        except pa.ArrowInvalid:
            plain = self._respell_numbers(decimal_comma)
            self.refuse(pc.invert(pc.match_substring_regex(plain, NUMBER)), "is not a number")
            values = plain.cast(pa.float64()).to_numpy().copy()
        self.refuse(np.isinf(values), "is not a finite number")
        self._refuse_thousands(values)
        return values

    def to_integers(self, decimal_comma: bool) -> np.ndarray:
        if pc.all(self.match(r"^-?\d{1,18}$")).as_py():
            return self.text.cast(pa.int64()).to_numpy().copy()
        values = self.to_numbers(decimal_comma)
        inexact = (values != np.round(values)) | (np.abs(values) > 2**53)
        self.refuse(inexact, "is not a whole number of at most 15 digits")
        return values.astype(np.int64)

    def to_seconds(self, decimal_comma: bool) -> tuple[np.ndarray, TimeForm]:
        first = replace(self, text=self.text.drop_null()[:1])
        if first.has(DATE):
            return self._read_dates()
        is_clock = self.match(CLOCK).fill_null(False)
        seconds = replace(self, text=pc.if_else(is_clock, None, self.text)).to_numbers(
            decimal_comma
        )
        if pc.any(is_clock).as_py():
            parts = pc.extract_regex(
                pc.replace_substring(self.text, ",", ".").filter(is_clock), CLOCK
            )
            h, m, s = (pc.utf8_lpad(part, 1, "0").cast(pa.float64()) for part in parts.flatten())
            seconds[is_clock.to_numpy()] = 3600 * h.to_numpy() + 60 * m.to_numpy() + s.to_numpy()
        return seconds, "clock" if pc.any(is_clock).as_py() else "number"

    def _refuse_thousands(self, values: np.ndarray) -> None:
        """950 beside 1.200, and nothing to show that the mark is a decimal one."""
        is_large = np.abs(values) >= 100
        if is_large.any() and not (values[is_large] % 1).any():
            marked = self.match(r"^-?[1-9]\d?[.,]\d{3}$")
            if pc.all(pc.or_(marked, self.match(r"^-?\d{1,3}$"))).as_py():
                self.refuse(marked, "may be thousands or a decimal; save without thousands marks")

    def _respell_numbers(self, decimal_comma: bool) -> pa.ChunkedArray:
        text = pc.replace_substring(pc.utf8_normalize(self.text, "NFKC"), "\N{MINUS SIGN}", "-")
        text = pc.replace_substring_regex(text, r"(\d)[ '’](\d{3})", r"\1\2")
        cells = replace(self, text=text)
        for thousands, decimal in (",", "."), (".", ","):
            grouped = rf"^[-+]?\d{{1,3}}([{thousands}]\d{{3}})+"
            is_grouped = cells.match(rf"{grouped}([{decimal}]\d+)?$|^[^{thousands}]*$")
            if cells.has(rf"{grouped}[{decimal}]") and pc.all(is_grouped).as_py():
                return pc.replace_substring(pc.replace_substring(text, thousands, ""), ",", ".")
        commas = cells.match(r"\d,\d")
        if not decimal_comma:
            self.refuse(commas, "may be thousands or a decimal; remove the comma")
        if cells.has(r"\."):
            self.refuse(commas, "has a comma, but the column also uses points")
        return pc.replace_substring(text, ",", ".")

    def _read_dates(self) -> tuple[np.ndarray, TimeForm]:
        import pandas as pd  # slow to import, and most tables have no dates

        cells = replace(self, text=pc.replace_substring_regex(self.text, r"(:\d\d),", r"\1."))
        if is_zoned := cells.has(ZONED):
            self.refuse(pc.invert(cells.match(ZONED)), "has no zone, though other times have one")
        # Rows differ in whether they have a fraction, so it is read apart from the format.
        fraction = pc.extract_regex(cells.text, r":\d\d:\d\d(?P<fraction>\.\d+)").flatten()[0]
        whole = pc.replace_substring_regex(cells.text, r"(:\d\d:\d\d)\.\d+", r"\1").to_pandas()
        epoch = pd.Timestamp(0, tz="UTC").as_unit("s")  # nanoseconds would overflow by 2263
        readings = [
            (pd.to_datetime(whole, format=spelling, utc=True, errors="coerce") - epoch)
            .dt.total_seconds()
            .to_numpy()
            for spelling in _list_date_formats(whole.dropna().iloc[0])
        ] or [np.full(len(whole), np.nan)]
        readings.sort(key=lambda seconds: np.isnan(seconds).sum())
        unread = np.isnan(readings[0]) & self.text.is_valid().to_numpy()
        self.refuse(unread, "is neither seconds nor a date like 2030-05-17 14:05:00.5")
        if np.isnan(readings[-1]).sum() == np.isnan(readings[0]).sum():
            self.refuse(
                np.abs(readings[0] - readings[-1]) > 0,
                "may have the day or the month first; write dates as 2030-05-17",
            )
        seconds = readings[0] + fraction.cast(pa.float64()).fill_null(0).to_numpy()
        return seconds, "date" if is_zoned else "local date"


def _list_date_formats(example: str) -> list[str]:
    from pandas.tseries.api import guess_datetime_format

    if re.match(r"\d{4}-", example):
        return ["ISO8601"]
    # Nobody writes the day second after a year, or the month first with points.
    orders = [False] if example[:4].isdigit() else [True] if "." in example[:3] else [False, True]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the other order
        guesses = [guess_datetime_format(example, dayfirst=order) for order in orders]
    return [guess for guess in guesses if guess]
