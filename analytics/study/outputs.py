"""The report, exports, videos and plots, as methods. Each imports what it needs when called."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from analytics import queries

if TYPE_CHECKING:
    from analytics.outputs.plots.figure import Plot

PathLike = Path | str


class OutputMethods(queries.Study):
    def report(
        self,
        out: PathLike,
        *,
        title: str | None = None,
        note: str | None = None,
        periods: Sequence[str] = (),
        floor_picture: bool = False,
        video: PathLike | None = None,
    ) -> Path:
        """Writes one HTML file with figures, charts and a replay, which works offline.

        Args:
            out: The file to write.
            title: By default, the run's name.
            note: A line to show under the title.
            periods: Periods to compare, each written "FROM..TO".
            floor_picture: Put a picture of the room, from the recording, behind the maps.
            video: The recording, or its files' folder, if it has moved.

        Returns:
            The file's path.

        Example:
            >>> study.report("open-day.html", title="Open day")
        """
        from analytics.outputs.report import write_report

        path, moved = Path(out), _to_path(video)
        write_report(
            self, path, title, note, periods=periods, floor_picture=floor_picture, video=moved
        )
        return path

    def export(
        self, out: PathLike, format: str = "csv", *, every: float | str | None = None
    ) -> list[Path]:
        """Writes the results for other tools (docs/exports.md).

        Args:
            out: The file to write; for "csv" and "totals", a folder.
            format: "csv", "totals", "graphml", "gexf", "sociopatterns", "elan" or "mot".
            every: The interval of "csv", "totals" and "sociopatterns", in seconds or as "15m".

        Returns:
            The paths of the files.

        Example:
            >>> study.export("contacts.gexf", "gexf")
        """
        from analytics.outputs.export import export

        return export(self, Path(out), format, every)

    def render(
        self,
        out: PathLike,
        *,
        episodes: bool = False,
        blur: bool = False,
        plan_only: bool = False,
        video: PathLike | None = None,
    ) -> list[Path]:
        """Writes the recording with people and groups drawn over it, beside a floor plan.

        Groups that the filters leave out are grey, as walking ones are unless `kind` is "all".

        Args:
            out: An .mp4 file, or with `episodes` a folder.
            episodes: Write a clip of each episode.
            blur: Blur everyone who was detected.
            plan_only: The floor plan alone, which needs no video.
            video: The recording, or its files' folder, if it has moved.

        Returns:
            The paths of the files.

        Example:
            >>> study.narrow(start="1m", end="2m").render("minute.mp4", blur=True)
        """
        from analytics.outputs.render.videos import write_videos

        moved = _to_path(video)
        return write_videos(
            self, Path(out), episodes=episodes, video=moved, plan_only=plan_only, blur=blur
        )

    def methods(self) -> str:
        """A paragraph for each source, for a paper's methods section.

        Returns:
            Text that gives the version, settings, calibration, coverage, filters, corrections and
            the result of the blind check.
        """
        from analytics.outputs.methods import describe_methods

        return "\n\n".join(describe_methods(part) for part in self.split())

    def plot_floor(
        self,
        out: PathLike | None = None,
        *,
        floor_picture: bool = False,
        video: PathLike | None = None,
    ) -> "Plot":
        """Where groups were, in seconds per square metre, over zones, tables and people's paths.

        Args:
            out: An .svg, .png or .pdf file to write as well.
            floor_picture: Put a picture of the room, from the recording, behind it.
            video: The recording, or its files' folder, if it has moved.

        Returns:
            A Matplotlib figure, which a notebook shows.

        Example:
            >>> study.plot_floor("floor.svg")
        """
        from analytics.outputs.plots import plot_floor

        return _save(plot_floor(self, floor_picture, _to_path(video)), out)

    def plot_timeline(self, out: PathLike | None = None) -> "Plot":
        """How many people there were over time, and when each was in a group of which size.

        Args:
            out: An .svg, .png or .pdf file to write as well.

        Returns:
            A Matplotlib figure, which a notebook shows. With `tz`, its axis is the clock.

        Example:
            >>> study.plot_timeline().axes[0].set_title("Open day")
        """
        from analytics.outputs.plots import plot_timeline

        return _save(plot_timeline(self), out)

    def plot_network(self, out: PathLike | None = None) -> "Plot":
        """Who was with whom. Thicker lines mean more time together, and colours are communities.

        Args:
            out: An .svg, .png or .pdf file to write as well.

        Returns:
            A Matplotlib figure, which a notebook shows.

        Example:
            >>> study.narrow(names="names.csv").plot_network("network.pdf")
        """
        from analytics.outputs.plots import plot_network

        return _save(plot_network(self), out)

    def plot_still(
        self,
        at: float | str | datetime,
        out: PathLike | None = None,
        *,
        blur: bool = False,
        plan_only: bool = False,
        video: PathLike | None = None,
    ) -> "Plot":
        """One moment, drawn as by `render`.

        Args:
            at: Seconds from the start, text such as "0:01:30", or a clock time.
            out: An .svg, .png or .pdf file to write as well.
            blur: Blur everyone who was detected.
            plan_only: The floor plan alone, which needs no video.
            video: The recording, or its files' folder, if it has moved.

        Returns:
            A Matplotlib figure, which a notebook shows.

        Example:
            >>> study.plot_still(83.2, "moment.png", blur=True)
        """
        from analytics.outputs.plots import plot_still

        still = plot_still(self, at, video=_to_path(video), plan_only=plan_only, blur=blur)
        return _save(still, out)


def _to_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def _save(plot: "Plot", out: PathLike | None) -> "Plot":
    from analytics.outputs.plots import save_figure

    if out is not None:
        save_figure(plot, Path(out))
    return plot
