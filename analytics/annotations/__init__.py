"""What a person adds to a run: corrections and names (docs/corrections.md)."""

from analytics.annotations.correction import ACTIONS, Correction
from analytics.annotations.corrections import Corrections

__all__ = ["ACTIONS", "Correction", "Corrections"]
