"""Making, listing and undoing corrections, and scoring against a coding, as methods."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from analytics import queries
from analytics.annotations import Correction, Corrections
from analytics.annotations.describe import tabulate
from analytics.checking.agreement import Agreement
from analytics.checking.codings import score_coding
from analytics.errors import CorrectionError
from analytics.importers.codings import read_coding
from analytics.queries.episode_edits import plan_correction


class CorrectionMethods(queries.Study):
    def correct(
        self,
        action: str,
        tracks: int | Sequence[int] = (),
        *,
        episode: int | None = None,
        from_s: float | None = None,
        to_s: float | None = None,
        kind: str = "",
        note: str = "",
    ) -> list[Correction]:
        """Stores a correction beside the run, and honours it from now on (docs/corrections.md).

        Args:
            action: "split_track", "join_tracks", "swap_tracks", "drop_track", "drop_time",
                "add_episode", "remove_episode", "split_episode", "trim_episode", "add_member" or
                "remove_member".
            tracks: The `person_id`s that it is about.
            episode: A number from this study's `episodes()`.
            from_s: The `time_s` from which it holds, or at which to split. None is the start.
            to_s: The `time_s` before which it ends. None is the end.
            kind: Of an added episode: "formation", the default, or "walking".
            note: Why, for whoever reads the list.

        Returns:
            What was stored, with the numbers that `undo` takes. An edit of an episode may take
            several lines.

        Raises:
            CorrectionError: It names no track or episode, or would put someone in two places.

        Example:
            >>> study.correct("swap_tracks", [3, 5], from_s=83.2)
            >>> study.correct("remove_episode", episode=4, note="a queue")
        """
        corrections = self._open_corrections()
        planned = plan_correction(self, action, tracks, episode, from_s, to_s, kind, note)
        try:
            return corrections.add(*planned)
        finally:
            self.reread_corrections()

    def corrections(self) -> pa.Table:
        """The run's corrections.

        Returns:
            A row for each line of its corrections.csv, with its `number`, the `new_id` of a track
            or group that it made, and why it is `refused`, if it is.
        """
        return tabulate(self._open_corrections().list())

    def undo(self, *numbers: int) -> None:
        """Removes corrections.

        Args:
            *numbers: As `corrections()` lists them. Without any, the last one goes.

        Example:
            >>> study.undo(*study.corrections()["number"].to_pylist())
        """
        self._open_corrections().undo(*numbers)
        self.reread_corrections()

    def evaluate(
        self, coding: Path | str, *, only: Sequence[str] = (), offset_s: float = 0
    ) -> Agreement:
        """Scores the groups against your own coding of intervals (docs/checking.md).

        Args:
            coding: An ELAN file, a BORIS export, or a table of start, end and members.
            only: The tiers or behaviours that mean being together, if it has others.
            offset_s: The run's `time_s` at which the coding's clock reads 0.

        Returns:
            Kappa, F1, timing errors and each figure's bias, by name and with 95% intervals.

        Example:
            >>> study.narrow(end="10m").evaluate("coding.eaf")["kappa"].value
        """
        read = read_coding(Path(coding), only, time_zone=self.filters.tz)
        return score_coding(self, read, offset_s)

    def _open_corrections(self) -> Corrections:
        if len(self.runs) > 1:
            raise CorrectionError("corrections belong to one run: open that run alone.")
        return Corrections(*self.runs.values())
