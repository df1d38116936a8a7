"""Who is with whom: formations and walking groups (docs/grouping.md)."""

from fformation.grouping.arrays import Moment, find_groups
from fformation.grouping.grouper import Grouper, GrouperState
from fformation.grouping.settings import GroupingSettings
from fformation.people import Group, People

__all__ = [
    "Group",
    "Grouper",
    "GrouperState",
    "GroupingSettings",
    "Moment",
    "People",
    "find_groups",
]
