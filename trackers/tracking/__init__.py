"""Detections on keyframes in; everyone's id and box in every frame out (docs/tracking.md).

Constants with no other reason were chosen for HOTA on the clips of benchmarks.tracking, one set for
all. Each trades tracks that break against tracks that swap people.
"""

from trackers.tracking.settings import TrackingSettings
from trackers.tracking.tracker import Tracker, TrackerState

__all__ = ["Tracker", "TrackerState", "TrackingSettings"]
