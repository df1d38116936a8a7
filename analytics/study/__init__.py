"""What `fformation.open` and `fformation.run` return: every question, output and correction."""

from analytics.study.correcting import CorrectionMethods
from analytics.study.outputs import OutputMethods
from analytics.study.questions import QuestionMethods

__all__ = ["Study"]


class Study(QuestionMethods, OutputMethods, CorrectionMethods):
    """One or more runs as they stand when it is opened, seen through filters.

    Answers are Arrow tables, whose `to_pandas()` gives a DataFrame. Columns end in their units:
    `_s` is seconds and `_m` metres. If a run is unfinished, damaged or mostly unplaced, the first
    answer logs a warning, and `notes()` gives the same sentences.

    Args:
        runs: A run's folder, or several.
        **filters: The command line's, as keywords (docs/queries.md): `source`, `start`, `end`,
            `tz`, `hours`, `weekdays`, `calibration`, `person`, `zone`, `posture`, `kind`, `size`,
            `min_duration`, `bridge`, `names`, `config`, `sum_sources` and `corrections`. Times are
            seconds, or text such as "15m" or "2030-05-17T09:00". `narrow` changes them.
            `names=False` leaves out the names that are kept in the run.

    Example:
        >>> study = fformation.open("RUN", names="names.csv", min_duration=5)
        >>> study.pairs().to_pandas()
        >>> study.narrow(zone="bar", start="10m").plot_timeline()
    """
