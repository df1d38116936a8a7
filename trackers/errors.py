"""Failures that users can mend."""


class CalibrationError(ValueError):
    """Ground points or a lens describe no camera that could be."""


class DetectorError(ValueError):
    """A detector cannot be fetched, loaded or understood."""


class AlignmentError(ValueError):
    """Cameras cannot be put on one floor without guessing."""


class TooManyTracksError(ValueError):
    """More tracks than can be compared with each other."""
