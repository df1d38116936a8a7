"""Groups in a stream of frames."""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from fformation.grouping.affinity import Affinity
from fformation.grouping.decider import Decider, GrouperState
from fformation.grouping.settings import GroupingSettings
from fformation.people import Group, People


class Grouper:
    """Finds formations and walking groups in frames of any rate.

    Times must not fall. A frame whose time is NaN is a snapshot, judged at once.
    """

    def __init__(
        self,
        settings: GroupingSettings,
        state: GrouperState | None = None,
        *,
        affinity: Affinity | None = None,
    ) -> None:
        self._decider = Decider(settings, state, affinity=affinity)
        self.settings = settings
        self.state = self._decider.state

    def set_tables(self, tables: Iterable[ArrayLike]) -> None:
        """The room's tables from now on, each as the corners (k, 2) of its top, in metres."""
        self._decider.set_tables(tables)

    def push(self, people: People) -> list[list[Group]]:
        """The groups of each earlier frame that is now decided, oldest first."""
        return [decision.groups for decision in self._decider.push(people)]

    def drain(self) -> list[list[Group]]:
        """The groups of all frames still held. They may carry on into later frames."""
        return [decision.groups for decision in self._decider.drain()]

    def flush(self) -> list[list[Group]]:
        """The groups of all frames still held. No group carries on past this."""
        return [decision.groups for decision in self._decider.flush()]
