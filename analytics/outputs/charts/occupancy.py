"""How many people were there over time, and how many of them in groups."""

import pyarrow as pa

from analytics.durations import DAY_S
from analytics.queries import Study, compute_timeline

MOST_INTERVALS = 400  # two or three pixels each
_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, DAY_S)


def choose_interval(span_s: float, most: int = MOST_INTERVALS) -> int:
    """The shortest round one of which this span has no more than `most`."""
    return next((step for step in _STEPS_S if span_s / step <= most), 7 * DAY_S)


def measure_occupancy(study: Study, span_s: float) -> tuple[int, pa.Table]:
    """The interval that suits a chart of this span, and the timeline in it."""
    step_s = choose_interval(span_s)
    return step_s, compute_timeline(study, step_s)
