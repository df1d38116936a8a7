"""Figures for notebooks and papers, drawn by Matplotlib (docs/plots.md)."""

from analytics.outputs.plots.figure import save_figure
from analytics.outputs.plots.floor import plot_floor, plot_still
from analytics.outputs.plots.network import plot_network
from analytics.outputs.plots.timeline import plot_timeline

__all__ = ["plot_floor", "plot_network", "plot_still", "plot_timeline", "save_figure"]
