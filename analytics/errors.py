"""Failures that users can mend. Their messages say how; any other exception is a bug."""

from fformation.errors import DataError
from trackers.errors import AlignmentError, CalibrationError, DetectorError, TooManyTracksError


class UserError(ValueError):
    """What was asked cannot be done as it was asked."""


class SettingsError(UserError):
    """A setting or an option is wrong."""


class InputError(UserError):
    """A video, a camera or a table cannot be read as what it should be."""


class RunError(UserError):
    """A run is missing, damaged, in use, or does not fit what is to be added to it."""


class QueryError(UserError):
    """A question or an output cannot be given for this run with these filters."""


class CorrectionError(UserError):
    """A correction cannot be read, or does not fit the run."""


# What is shown to users as one line of advice, without a traceback.
MENDABLE = (
    UserError,
    DataError,
    AlignmentError,
    CalibrationError,
    DetectorError,
    TooManyTracksError,
    OSError,
)
