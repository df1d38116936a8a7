"""Detections on keyframes in; everyone's id and box in every frame out (docs/tracking.md)."""

from trackers.tracking.settings import TrackingSettings
from trackers.tracking.tracker import Tracker, TrackerState

__all__ = ["Tracker", "TrackerState", "TrackingSettings"]
