"""The contact network, with each connected part in a square of its own."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from analytics.outputs.charts.network import lay_out_network
from analytics.outputs.plots.figure import INK, SOFT, Plot, start_plot
from analytics.outputs.wording import format_duration
from analytics.queries import Study

# Okabe and Ito's, which colour-blind readers can tell apart. The report's network.js has the same.
COMMUNITY_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b5a800")
_WIDEST_TIE_PT = 5.0  # well under a node's width
_SIDES = [(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)]


def plot_network(study: Study) -> Plot:
    if not study.filters.sum_sources:
        study.require_one_source("without --sum, a network")
    network = lay_out_network(study)
    nodes, places = [node for part in network["parts"] for node in part], _pack(network["parts"])
    side_in = float(np.clip(1.3 * math.sqrt(len(nodes)), 4.5, 9))
    with start_plot(study, side_in + 1, side_in) as plot:
        axes = plot.subplots()
        axes.set_axis_off()
        axes.margins(0.14)
        longest_s = max((seconds for *_, seconds in network["edges"]), default=0)
        for a, b, seconds in network["edges"]:
            axes.plot(*np.c_[places[a], places[b]], **_style_tie(seconds / longest_s))
        strongest_s = max((node["strength_s"] for node in nodes), default=0)
        radii = [4 + 5 * math.sqrt(node["strength_s"] / strongest_s) for node in nodes]
        for node, radius in zip(nodes, radii, strict=True):
            colour = (*COMMUNITY_COLOURS, SOFT)[min(node["community"] - 1, len(COMMUNITY_COLOURS))]
            axes.plot(*places[node["id"]], "o", color=colour, ms=2 * radius, mec="white")
        left_out = [f"{network['hidden']:,} with shorter ties"] * bool(network["hidden"])
        left_out += [f"{network['alone']:,} without company"] * bool(network["alone"])
        axes.set_title(f"Not drawn: {', '.join(left_out)}" * bool(left_out), size=8, color=SOFT)
        if nodes:
            label = f"{format_duration(longest_s)} together; colours are communities"
            key = Line2D([], [], label=label, **_style_tie(1))
            plot.legend(handles=[key], loc="outside lower center", fontsize=8)
        else:
            axes.text(0.5, 0.5, "Nobody met.", ha="center", transform=axes.transAxes)
        _place_names(axes, [(n["name"], places[n["id"]]) for n in nodes], radii)
    return plot


def _style_tie(share: float) -> dict:
    return {"color": SOFT, "lw": 0.5 + _WIDEST_TIE_PT * share, "alpha": 0.25 + 0.5 * share}


def _pack(parts: list[list[dict]]) -> dict[int, np.ndarray]:
    """Rows of squares, whose areas follow the parts' sizes."""
    width = 1.25 * math.sqrt(sum(map(len, parts)))
    places: dict[int, np.ndarray] = {}
    left = top = height = 0.0
    for part in parts:
        side = math.sqrt(len(part))
        if left and left + side > width:
            left, top, height = 0, top - height, 0
        middle, reach = np.array([left + side / 2, top - side / 2]), side / 2 - 0.35
        places |= {node["id"]: middle + reach * np.array([node["x"], node["y"]]) for node in part}
        left, height = left + side, max(height, side)
    return places


def _place_names(axes: Axes, names: list[tuple[str, np.ndarray]], radii_pt: list[float]) -> None:
    """Each on the side of its dot where it covers least."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    to_px = axes.figure.dpi / 72
    taken = [
        Bbox([axes.transData.transform(at)] * 2).padded(radius * to_px)
        for (_, at), radius in zip(names, radii_pt, strict=True)
    ]
    ground = {"facecolor": "white", "alpha": 0.7, "lw": 0, "pad": 0.5}
    for (name, at), radius in zip(names, radii_pt, strict=True):
        text = axes.annotate(
            name.removeprefix("track "), tuple(at), (0, 0), textcoords="offset points"
        )
        text.set(ha="center", va="center", color=INK, bbox=ground, in_layout=False)
        box = text.get_window_extent()
        moves = np.array(_SIDES) * (np.array(box.size) / 2 + (radius + 2) * to_px)
        best = moves[np.argmin([box.translated(*move).count_overlaps(taken) for move in moves])]
        text.set_position(tuple(best / to_px))
        taken.append(box.translated(*best))
