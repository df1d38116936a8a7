"""One frame's groups at many values of `readiness`, for fitting that setting."""

import math
from collections.abc import Sequence

import numpy as np

from fformation.grouping.affinity import Affinity, load_shipped
from fformation.grouping.decider import fit_to_frame
from fformation.grouping.odds import steady_odds, weigh_ticks
from fformation.grouping.snapshots import STEP_S, give_time
from fformation.grouping.spaces import find_partition
from fformation.grouping.timeline import HORIZON_S, Timeline
from fformation.people import Group, People

READINESS = np.arange(-24, 25) / 8  # the setting's whole range
BEFORE_S, AFTER_S = HORIZON_S, 10.0  # the frames around one that bear on it
SNAPSHOTS_BEFORE = int(BEFORE_S / STEP_S)  # the same, without times
LEAD_STEP_S = 5.0  # about as fast as steadied odds change


def sweep_readiness(
    frames: Sequence[People],
    chosen: People,
    tables: Sequence[np.ndarray] = (),
    affinity: Affinity | None = None,
) -> list[list[Group]]:
    """The groups of `chosen`, which is among `frames`, at each of READINESS. Ids are not given."""
    if math.isnan(chosen.time_s):
        timed: list[People] = []
        for frame in frames[: [frame is chosen for frame in frames].index(True) + 1]:
            chosen = give_time(frame, timed[-1] if timed else None)
            timed = [*timed, chosen] if chosen.time_s else [chosen]
        frames = timed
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
    # What was found before is held on to, so a few earlier ticks lead up to the chosen one.
    rows = range(row, -1, -max(round(LEAD_STEP_S / around[row].step_s), 1))[::-1]
    lead = [around[row] for row in rows]
    steadied = [odds for row in rows for odds in steady_odds(around, slice(row, row + 1))]

    def find_groups(readiness: float) -> list[Group]:
        found = find_partition(lead, 0, steadied[0], None, readiness)
        for row in range(1, len(lead)):
            found = find_partition(lead, row, steadied[row], found, readiness)
        return fit_to_frame(found.groups, chosen)

    return [find_groups(readiness) for readiness in READINESS.tolist()]
