"""The units that tables come in, and how headings spell them."""

from dataclasses import dataclass

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "day": 86400.0}

_LENGTHS = {
    "m": "metres meters",
    "cm": "centimetres centimeters",
    "mm": "millimetres millimeters",
    "ft": "feet",
    "in": "inches",
}
_TIMES = {
    "s": "sec secs seconds",
    "ms": "msec millis milliseconds",
    "us": "μs usec microseconds",
    "ns": "nsec nanoseconds",
    "min": "minutes",
    "h": "hours",
    "day": "days",
}
_ANGLES = {"deg": "degrees", "rad": "radians"}
# For each of our own units: the unit that each word for that quantity means.
SPELLINGS = {
    own: {word: unit for unit, words in units.items() for word in (unit, *words.split())}
    for own, units in (("m", _LENGTHS), ("s", _TIMES), ("deg", _ANGLES))
}


@dataclass(frozen=True)
class Units:
    """What the user says, which is trusted. None: what the file says, if the values bear it out."""

    length: str | None = None
    angle: str | None = None  # deg, rad, or compass: degrees clockwise from the y axis
    time: str | None = None
    up: str | None = None  # y or z: the vertical axis of a table with three
    time_zone: str | None = None  # of dates that name none
