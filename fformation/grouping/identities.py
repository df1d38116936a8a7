"""Gives groups ids that last while members come and go."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from fformation.people import Group

SAME_PLACE_M = 0.6  # about the radius of a pair's shared space


@dataclass
class Identities:
    next_id: int = 1
    recent: dict[int, tuple[float, Group]] = field(default_factory=dict)  # when each was last seen

    def assign(self, groups: list[Group], time_s: float, since_s: float) -> list[Group]:
        """Each group takes the id of the one seen since `since_s` that it best continues."""
        self.recent = {key: seen for key, seen in self.recent.items() if seen[0] >= since_s}
        ids: dict[int, int] = {}
        taken: set[int] = set()
        for index, old_id in self._rank_continuations(groups):
            if index not in ids and old_id not in taken:
                ids[index] = old_id
                taken.add(old_id)
        for index, group in enumerate(groups):
            if index not in ids:
                ids[index] = self.next_id
                self.next_id += 1
            self.recent[ids[index]] = time_s, replace(group, id=ids[index])
        return [self.recent[key][1] for key in sorted(ids.values())]

    def _rank_continuations(self, groups: list[Group]) -> list[tuple[int, int]]:
        """Most members in common first; then the more recent, then the older id."""
        former = defaultdict(list)
        for _, old in self.recent.values():
            for member in old.members:
                former[member].append(old.id)
        ranked = []
        for index, group in enumerate(groups):
            shared = Counter(old_id for member in group.members for old_id in former[member])
            for old_id, count in shared.items():
                seen_s, old = self.recent[old_id]
                # One member who stays put carries a pair through a change of the other's track.
                stayed = math.dist(old.centre, group.centre) < SAME_PLACE_M
                if old.kind == group.kind and (count > 1 or stayed):
                    ranked.append((-count, -seen_s, old_id, index))
        return [(index, old_id) for _, _, old_id, index in sorted(ranked)]
