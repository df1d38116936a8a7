"""One frame's groups at many values of `readiness`, for fitting that setting."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fformation.grouping.affinity import Affinity, load_shipped
from fformation.grouping.decider import fit_to_frame
from fformation.grouping.odds import steady_odds, weigh_ticks
from fformation.grouping.spaces import find_partition
from fformation.grouping.timeline import HORIZON_S, Timeline
from fformation.people import Group, People

READINESS = np.arange(-24, 25) / 8  # the setting's whole range
BEFORE_S, AFTER_S = HORIZON_S, 10.0  # the frames around one that bear on it


def sweep_readiness(
    frames: Sequence[People],
    chosen: People,
    tables: Sequence[np.ndarray] = (),
    affinity: Affinity | None = None,
) -> list[list[Group]]:
    """The groups of `chosen`, which is among `frames`, at each of READINESS. Ids are not given."""
    if math.isnan(chosen.time_s):
        frames = [chosen := replace(chosen, time_s=0.0)]
    timeline, outlines = Timeline(), [corners @ [1, 1j] for corners in tables]
    for frame in frames:
        timeline.push(frame)
    timeline.close_tick()
    row = sum(tick.start_s <= chosen.time_s for tick in timeline.waiting) - 1
    around = [
        odds
        for ticks, batch in timeline.hand_on(math.inf)
        for odds in weigh_ticks(ticks, batch, outlines, affinity or load_shipped())
    ]
    [odds] = steady_odds(around, slice(row, row + 1))
    return [
        fit_to_frame(find_partition([around[row]], 0, odds, None, readiness).groups, chosen)
        for readiness in READINESS
    ]
