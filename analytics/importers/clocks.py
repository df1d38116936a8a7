"""A table's times as seconds: their unit, and dates on a local clock."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.durations import DAY_S
from analytics.errors import InputError
from analytics.importers.cells import DATE, Cells
from analytics.importers.steps import Steps
from analytics.importers.tables import Table
from analytics.importers.units import SECONDS, Units

UNIX_TIMES_S = 1e9, 4e9  # 2001 to 2096
# Day numbers for those years, and the number of 1 January 1970, in spreadsheets and in MATLAB.
DAY_ZEROS = 25569, 719529
USUAL_STEPS_S = 1 / 2000, 20.0  # from the fastest motion capture, to too slow to follow anyone


def to_seconds(
    table: Table, ids: np.ndarray, units: Units, note: Callable[[str], None]
) -> tuple[np.ndarray, bool]:
    """The table's times, and whether their unit was only assumed.

    Dates become Unix time. With no zone they count from their first midnight instead.
    """
    values, form = table["time_s"], table.time_forms["time_s"]
    if form == "clock" and "date" in table:
        days = Cells("date", pa.chunked_array([table["date"]], pa.string()), table.locate)
        days.refuse(pc.invert(days.match(DATE)), "is not a date like 2030-05-17")
        values, form = values + days.to_seconds(False)[0] // DAY_S * DAY_S, "local date"
    elif form == "clock" and values[0] > DAY_S / 2:
        values = _pass_midnight(values)
    steps = Steps.between(ids, values, np.zeros((len(ids), 2))).seconds
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else None
    is_local = form == "local date"
    unit = "s" if form != "number" else units.time or _choose_unit(table, step, note)
    seconds = values * SECONDS[unit]
    if unit == "day":
        # A day number's eight or so decimals are a millisecond.
        zero = next((z for z in DAY_ZEROS if is_unix_time(seconds[0] - z * DAY_S)), 0)
        seconds, is_local = ((values - zero) * DAY_S).round(3), zero > 0
    if is_local and units.time_zone:
        return localise(seconds, ids, units.time_zone, table.locate), False
    if is_local:
        note(f"The dates in {table.path.name} name no zone: give --time-zone to keep clock times.")
        return (seconds - seconds.min() // DAY_S * DAY_S).round(6), False
    return seconds, form == "number" and units.time is None and not is_unix_time(seconds[0])


def is_unix_time(seconds: float) -> bool:
    return UNIX_TIMES_S[0] < seconds < UNIX_TIMES_S[1]


def localise(
    seconds: np.ndarray, ids: np.ndarray, zone: str, locate: Callable[[int], str]
) -> np.ndarray:
    """Unix time, from a wall clock's. The hour that autumn repeats is told by each id's order."""
    import pandas as pd  # slow to import, and most tables have no dates

    wall, epoch = pd.to_datetime(np.round(seconds * 1e6), unit="us"), pd.Timestamp(0, tz="UTC")
    summer, winter = (
        (wall.tz_localize(zone, np.full(len(wall), is_first), "NaT") - epoch).total_seconds()
        for is_first in (True, False)
    )
    for row in np.flatnonzero(summer.isna())[:1]:
        raise InputError(f"{locate(row)}: clocks in {zone} skip {wall[row]}; check --time-zone.")
    first, second = np.minimum(summer, winter).to_numpy(), np.maximum(summer, winter).to_numpy()
    twice = pd.Series(np.where(first < second, seconds, np.nan))
    went_back = (twice < twice.groupby(ids).cummax() - (second - first) / 2).groupby(ids).cummax()
    return np.where(went_back, second, first)


def _pass_midnight(seconds: np.ndarray) -> np.ndarray:
    """Times of day that begin late and skip half a day went on through the night."""
    times = np.unique(seconds)
    skips = times[1:][np.diff(times) > DAY_S / 2]
    return seconds + DAY_S * (seconds < skips[0]) if len(skips) else seconds


def _choose_unit(table: Table, step: float | None, note: Callable[[str], None]) -> str:
    """The unit that the file states, else that in which the times are a date, else seconds."""
    stated, first = table.units.get("time_s", "s"), float(table["time_s"][0])

    def fits(unit: str) -> bool:
        return step is None or USUAL_STEPS_S[0] <= step * SECONDS[unit] < USUAL_STEPS_S[1]

    if fits(stated) and first * SECONDS[stated] < UNIX_TIMES_S[1]:
        return stated
    dated = [unit for unit in ("ms", "us", "ns") if is_unix_time(first * SECONDS[unit])]
    dated += ["day" for zero in DAY_ZEROS if is_unix_time((first - zero) * DAY_S)]
    if dated and fits(dated[0]):
        note(f"The times in {table.path.name} fit only as dates, with --time-unit {dated[0]}.")
        return dated[0]
    if fits(stated):
        return stated
    assert step is not None
    speed = "slow" if step * SECONDS[stated] > 1 else "fast"
    likely = " or ".join(unit for unit in SECONDS if fits(unit)) or "ms"
    raise InputError(
        f"The times rise in steps of {step:g}, which is too {speed} for people if the unit is "
        f"{stated}; give --time-unit {likely}, or --time-unit {stated} if it is."
    )
