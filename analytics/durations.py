"""Lengths of time, as users write them."""

import math
import re
from numbers import Real

from analytics.errors import SettingsError

DAY_S = 86_400
_UNITS_S = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": DAY_S}
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d\d?)?"


def parse_duration(value: float | str) -> float:
    """Seconds, from 90, "90s", "1.5m", "2h", "1d" or "0:01:30"."""
    if isinstance(value, Real):
        if 0 <= float(value) < math.inf:
            return float(value)
    elif found := re.fullmatch(rf"({_NUMBER}) ?(|s|m|min|h|d)", str(value).strip()):
        return float(found[1]) * _UNITS_S[found[2]]
    elif found := re.fullmatch(rf"(\d+):([0-5]\d):({_NUMBER})", str(value).strip()):
        return int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3])
    raise SettingsError(f"{value!r} is not a duration: write 90, 90s, 15m, 2h, 1d or 0:01:30.")
