"""People over time: how many there were, and who was in a group of which size when."""

import matplotlib.dates
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch

from analytics.durations import DAY_S
from analytics.errors import QueryError
from analytics.outputs.charts.occupancy import measure_occupancy
from analytics.outputs.plots.figure import FAINT, Plot, start_plot
from analytics.queries import Study, compute_coverage
from analytics.queries.episodes import chains, episodes
from analytics.queries.groups import member_spans
from analytics.queries.presence import sightings

MOST_PEOPLE = 40  # whose names stay readable on a page
# From size 2, and from cold to warm. The report's draw.js has the same.
SIZE_COLOURS = ("#1f3a7a", "#2a7fae", "#2fa38c", "#d98f1f", "#c2432b")
IN_GROUP, UNOBSERVED = "#44596d", "#efe4dd"
_UNITS = (("s", 1), ("min", 60), ("h", 3600), ("days", DAY_S))


def plot_timeline(study: Study) -> Plot:
    """On the clock if a time zone was given and the start is known, and else by offsets."""
    study.require_times("a timeline")
    study.require_one_source("a timeline")
    if not (coverage := compute_coverage(study).to_pylist()):
        raise QueryError("nothing was observed within the filters, so there is no timeline.")
    start_s, end_s = coverage[0]["start_s"], coverage[-1]["end_s"]
    people = study.fetch(f"""
        SELECT who, person, sum(end_s - start_s) AS seen_s FROM {sightings(study)}
        GROUP BY ALL ORDER BY seen_s DESC, who LIMIT {MOST_PEOPLE + 1}""")
    shown = people[:MOST_PEOPLE].sort_by("who")
    rows_in = 0.19 * max(len(shown), 2)
    with start_plot(study, 7.5, 2.4 + rows_in) as plot:
        counts, rows = plot.subplots(2, sharex=True, height_ratios=[1.2, rows_in])
        origin, per_s = _set_time_axis(rows, study, coverage[0], end_s)
        occupancy = measure_occupancy(study, end_s - start_s)[1].to_pandas()
        edges = np.r_[occupancy.start_s, (occupancy.start_s + occupancy.duration_s).iloc[-1:]]
        for column, colour in ("people", FAINT), ("people_in_groups", IN_GROUP):
            values = occupancy[column].fillna(0)
            counts.stairs(values, origin + edges * per_s, fill=True, color=colour)
        sizes = _draw_people(rows, study, shown["who"].to_pylist(), origin, per_s)
        gaps = [row for row in coverage if row["gap_before_s"]]
        for axes in counts, rows:
            spans = [(origin + r["start_s"] * per_s, -r["gap_before_s"] * per_s) for r in gaps]
            axes.broken_barh(spans, (0, 1), color=UNOBSERVED, transform=axes.get_xaxis_transform())
        rows.set_yticks(range(len(shown)), shown["person"].to_pylist())
        rows.set(xlim=origin + np.array([start_s, end_s + 1e-3]) * per_s)
        rows.set(ylim=(max(len(shown), 1) - 0.4, -0.6))
        rows.set_ylabel(f"The {MOST_PEOPLE} seen longest" if len(people) > MOST_PEOPLE else "")
        counts.set_ylabel("People")
        counts.locator_params("y", integer=True, nbins=4)
        keys = {"in groups": IN_GROUP, "others": FAINT}
        keys |= {f"group of {n}{'+' * (n > len(SIZE_COLOURS))}": SIZE_COLOURS[n - 2] for n in sizes}
        keys |= {"not observed": UNOBSERVED} if gaps else {}
        patches = [Patch(color=colour, label=label) for label, colour in keys.items()]
        plot.legend(
            handles=patches,
            loc="outside upper center",
            ncols=len(keys) if len(keys) < 7 else 4,
            fontsize=8,
        )
    return plot


def _set_time_axis(axes: Axes, study: Study, first: dict, end_s: float) -> tuple[float, float]:
    """Gives the axis's value at `time_s` 0, and its units in a second."""
    if study.time_zone and first["start_time"]:
        ticks = matplotlib.dates.AutoDateLocator(study.time_zone)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(
            matplotlib.dates.ConciseDateFormatter(ticks, study.time_zone)
        )
        axes.set_xlabel(f"Time ({study.time_zone.key})")
        return matplotlib.dates.date2num(first["start_time"]) - first["start_s"] / DAY_S, 1 / DAY_S
    name, unit_s = [unit for unit in _UNITS if unit[1] == 1 or end_s >= 4 * unit[1]][-1]
    axes.set_xlabel(f"Time from the start ({name})")
    return 0, 1 / unit_s


def _draw_people(
    axes: Axes, study: Study, whos: list[int], origin: float, per_s: float
) -> list[int]:
    """A thin line while each is seen, and a thick one while in a group. Gives the sizes drawn."""
    spans = study.fetch(f"""
        SELECT list_position({whos}, who) - 1 AS place, start_s, end_s, size FROM (
            SELECT who, start_s, end_s, 1 AS size FROM {sightings(study)}
            UNION ALL
            SELECT who, m.start_s, m.end_s, least(m.size, {len(SIZE_COLOURS) + 1})
            FROM {member_spans(study)} m JOIN {chains(study)} USING (piece)
            SEMI JOIN {episodes(study)} USING (chain)
        ) WHERE who IN {whos}""").to_pandas()
    for size, own in spans.groupby("size"):
        x = origin + own[["start_s", "end_s"]].to_numpy() * per_s
        lines = list(np.dstack([x, own[["place", "place"]].to_numpy()]))
        colour, width = (FAINT, 3) if size == 1 else (SIZE_COLOURS[size - 2], 9)
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=width, capstyle="butt"))
    return sorted(set(spans["size"].tolist()) - {1})
