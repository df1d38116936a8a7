"""Failures that users can mend."""


class DataError(ValueError):
    """Arrays, pictures or a model's file are not what the method needs."""
