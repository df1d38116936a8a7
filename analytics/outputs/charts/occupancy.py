"""How many people were there over time, and how many of them in groups."""

import pyarrow as pa

from analytics.durations import DAY_S
from analytics.queries import Study, compute_timeline

MOST_INTERVALS = 400  # two or three pixels each
_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, DAY_S)


def measure_occupancy(study: Study, span_s: float) -> tuple[int, pa.Table]:
    """The shortest round interval that suits a chart of this span, and the timeline in it."""
    step_s = next((step for step in _STEPS_S if span_s / step <= MOST_INTERVALS), 7 * DAY_S)
    return step_s, compute_timeline(study, step_s)
