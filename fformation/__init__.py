"""People in, orientations and groups out: features, the coupled solver and grouping.

`find_groups` takes a whole table as arrays; `Grouper` takes `People` frame by frame.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fformation.grouping import Group, Grouper, GroupingSettings, Moment, People, find_groups

__all__ = ["Group", "Grouper", "GroupingSettings", "Moment", "People", "find_groups"]


def __getattr__(name: str) -> Any:
    """Imports on first use, since SciPy is slow to load."""
    if name in __all__:
        return getattr(import_module("fformation.grouping"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
