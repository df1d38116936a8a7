"""Fixed-camera video in; people, their orientations and their conversational groups out.

    study = fformation.run("hall.mp4", out="RUN")   # analyse, or carry on
    study = fformation.open("RUN")                  # ask questions of a run
    study.episodes().to_pandas()
    for frame in fformation.stream("hall.mp4"): ... # frame by frame, storing nothing

Without video, `find_groups` takes a table of positions as arrays, and `Grouper` takes `People`
frame by frame. docs/python.md has the rest.

This file hands on names from `analytics`. Nothing beneath it knows of video files or Parquet.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analytics.api.runs import open as open
    from analytics.api.runs import run
    from analytics.api.streams import StreamFrame, TrackedPerson, stream
    from analytics.study import Study
    from fformation.grouping import Group, Grouper, GroupingSettings, Moment, People, find_groups

    __version__: str

_HOMES = {
    "analytics.api.runs": ["open", "run"],
    "analytics.api.streams": ["StreamFrame", "TrackedPerson", "stream"],
    "analytics.study": ["Study"],
    "fformation.grouping": [
        "Group",
        "Grouper",
        "GroupingSettings",
        "Moment",
        "People",
        "find_groups",
    ],
}
# Without `open`, so that `from fformation import *` does not hide Python's own.
__all__ = [
    "Group",
    "Grouper",
    "GroupingSettings",
    "Moment",
    "People",
    "StreamFrame",
    "Study",
    "TrackedPerson",
    "find_groups",
    "run",
    "stream",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, since the networks and SciPy are slow to load."""
    if name == "__version__":
        return import_module("importlib.metadata").version("fformation")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(home), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "open", "__version__"]
