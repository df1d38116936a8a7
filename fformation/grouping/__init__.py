"""Who is with whom: formations and walking groups (docs/grouping.md)."""

from fformation.grouping.arrays import Moment, find_groups
from fformation.grouping.decider import Decider, Decision, GrouperState
from fformation.grouping.grouper import Grouper
from fformation.grouping.settings import GroupingSettings
from fformation.people import Group, People

__all__ = [
    "Decider",
    "Decision",
    "Group",
    "Grouper",
    "GrouperState",
    "GroupingSettings",
    "Moment",
    "People",
    "find_groups",
]
