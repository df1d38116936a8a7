"""Whether adding sources up may count the same people twice."""

from itertools import combinations

import numpy as np

from analytics.queries.study import Study
from analytics.queries.ticks import stretches
from analytics.store.source_rows import SourceRows

MOST_NAMED = 6  # a line's worth


def list_overlaps(study: Study) -> list[str]:
    """A sentence on the cameras in a sum that are not known to show other times or places."""
    cameras = [s for s in study.sources if s.info.picture_size or s.info.floor]
    if not study.filters.sum_sources or len(cameras) < 2:
        return []
    rows = study.db.sql(f"""
        SELECT src, min(epoch_s + start_s), max(epoch_s + end_s)
        FROM {stretches(study)} GROUP BY src""")
    spans = {src: (start, end) for src, start, end in rows.fetchall()}
    cameras = [source for source in cameras if source.src in spans]
    areas = {source.src: _find_area(source) for source in cameras}
    doubtful = {
        source.src: repr(source.info.name) + (f" of {source.run}" if len(study.runs) > 1 else "")
        for pair in combinations(cameras, 2)
        if all(_may_meet(*(known[one.src] for one in pair)) for known in (spans, areas))
        for source in pair
    }
    if not doubtful:
        return []
    names = list(doubtful.values())
    named = ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED} more" * (
        len(names) > MOST_NAMED
    )
    return [
        f"{named} may overlap. Whoever two cameras see at once is counted twice in this sum, and "
        "so are their groups. `fformation fuse` makes one floor, where everyone counts once."
    ]


def _find_area(source: SourceRows) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The corners of where people were, if its coordinates are the user's own."""
    if {known["method"] for known in source.info.calibrations} != {"ground_points"}:
        return None, None
    ends = source.fetch(
        f"SELECT min(x_m), min(y_m), max(x_m), max(y_m) FROM {source.stored('people')}"
    )
    corners = np.array(list(ends.to_pylist()[0].values()), float)
    return corners[:2], corners[2:]


def _may_meet(one: tuple, other: tuple) -> bool:
    """Each has a start and an end, which are None if unknown."""
    if one[0] is None or other[0] is None:
        return True
    return bool(np.all(np.less(one[0], other[1]) & np.less(other[0], one[1])))
