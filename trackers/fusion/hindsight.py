"""The latest ticks, held back until it is clear which trails are people, and who they are."""

from dataclasses import dataclass, field, replace

import numpy as np

from trackers.fusion.columns import look_up
from trackers.fusion.identities import Links, Outlook, Roster
from trackers.fusion.trails import Fixes, Merge
from trackers.fusion.votes import Votes

# Log odds: against a new trail being anybody, which one camera makes up for in a second; and the
# most that its past or future counts for, so that one who left is outvoted within a few.
NEW_TRAIL_ODDS, SUREST_ODDS = -3.0, 6.0


@dataclass
class Held:
    """In order of tick, from `first_tick` on. `votes` has a row for each fix."""

    fixes: Fixes = field(default_factory=Fixes)
    votes: Votes = field(default_factory=Votes)
    links: Links = field(default_factory=Links)
    first_tick: int = 0
    past_odds: dict[int, float] = field(default_factory=dict)  # that each trail was somebody

    def settle(
        self,
        roster: Roster,
        due_tick: int,
        last_tick: int,
        camera_odds: np.ndarray,
        step_s: float,
        max_hidden_s: float,
    ) -> tuple[Fixes, Links]:
        """All that is held, under people's ids.

        What is after `due_tick` is held on to, and may come out differently next time.
        """
        fixes, links, ticks = self.fixes, self.links, range(self.first_tick, last_tick + 1)
        trails, columns = np.unique(fixes.trail, return_inverse=True)
        rows, due_tick = fixes.tick - ticks.start, max(due_tick, ticks.start - 1)
        if not len(fixes):
            self.links, self.first_tick = links[links.tick > due_tick], due_tick + 1
            return fixes, replace(links, owner=0 * links.owner)
        votes = np.zeros((len(ticks), len(trails)))
        np.add.at(votes, (rows, columns), self.votes.odds)
        past = [self.past_odds.get(trail, NEW_TRAIL_ODDS) for trail in trails.tolist()]
        before, after = _accumulate(votes, np.array(past)), _accumulate(votes[::-1], 0)[::-1]
        is_real = (before[:-1] + votes + after[1:])[rows, columns] > 0
        seen = fixes[is_real & self.votes.seen]
        outlook = Outlook(seen, links, ticks, trails, camera_odds, step_s)
        owners = roster.name(outlook, due_tick, max_hidden_s)

        is_held = fixes.tick > due_tick
        self.fixes, self.votes = fixes[is_held], self.votes[is_held]
        self.links, self.first_tick = links[links.tick > due_tick], due_tick + 1
        odds = before[self.first_tick - ticks.start]
        self.past_odds = dict(zip(trails.tolist(), odds.tolist(), strict=True))
        ids = owners[rows, columns] * is_real
        linked = look_up(links.owner, trails, np.arange(len(trails)), -1)
        return (
            replace(fixes, trail=ids)[ids > 0],
            replace(links, owner=owners[links.tick - ticks.start, linked] * (linked >= 0)),
        )

    def add(self, fixes: Fixes, votes: Votes, links: Links) -> None:
        self.fixes, self.votes = Fixes.join([self.fixes, fixes]), Votes.join([self.votes, votes])
        self.links = Links.join([self.links, links])

    def merge(self, merge: Merge) -> None:
        merge.apply(self.fixes.tick, self.fixes.trail)
        merge.apply(self.links.tick, self.links.owner)


def _accumulate(votes: np.ndarray, start: np.ndarray | float) -> np.ndarray:
    """The running sum before each tick, and after the last."""
    odds = np.empty((len(votes) + 1, votes.shape[1]))
    odds[0] = start
    for tick, vote in enumerate(votes):
        np.minimum(np.maximum(odds[tick] + vote, -SUREST_ODDS), SUREST_ODDS, out=odds[tick + 1])
    return odds
