"""What all plots share: their look, their notes, and how they are saved."""

import io
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from analytics.errors import QueryError
from analytics.outputs.export.files import create
from analytics.queries import Study
from analytics.queries.notes import list_warnings, tell_notes

INK, SOFT, FAINT, TABLE = "#1c2733", "#5b6876", "#c5ced7", "#e2d3b8"
FORMATS = ("svg", "png", "pdf")
PRINT_DPI = 300  # what journals ask for
SCREEN_DPI = 110  # a notebook's column
# For names in scripts that Matplotlib's own font lacks, where the machine has one of these.
_WIDE_FONTS = ("Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")


class Plot(Figure):
    """A Matplotlib figure that a notebook shows without pyplot, which would keep it for ever."""

    save_dpi: float = PRINT_DPI

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png", dpi=SCREEN_DPI)
        return picture.getvalue()


@contextmanager
def start_plot(study: Study, width_in: float, height_in: float) -> Iterator[Plot]:
    """Whatever must be known of the run is written under it."""
    style: dict[Any, Any] = {
        "font.family": ["DejaVu Sans", *sorted(set(_WIDE_FONTS) & set(get_font_names()))],
        "font.size": 9,
        "text.parse_math": False,  # a name may hold dollar signs
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
    with matplotlib.rc_context(style):
        plot = Plot((width_in, height_in), layout="constrained")
        yield plot
        if warnings := " ".join(list_warnings(study)):
            text = textwrap.fill(warnings, int(17 * width_in), max_lines=6)
            plot.supxlabel(text, x=0.01, ha="left", size=7, color="#9a3b12")
    tell_notes(study)


def choose_format(path: Path) -> str:
    if (form := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise QueryError(f"--out must name an .svg, .png or .pdf file, not {path}.")
    return form


def save_figure(plot: Plot, path: Path) -> None:
    """Text in an SVG stays text, so that it can be edited."""
    form = choose_format(path)
    with matplotlib.rc_context({"svg.fonttype": "none"}), create(path) as file:
        plot.savefig(file, format=form, dpi=plot.save_dpi)
