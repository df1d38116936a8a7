"""Converts a table's units, and refuses values that cannot be in the default ones."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from analytics.errors import InputError
from fformation.grouping.recording import Recording

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
FRAMES_CHECKED = 200
CLOSEST_USUAL_M = 0.2
FURTHEST_MEETING_M = 15.0
FASTEST_M_S = 12.0
SLOWEST_STEP_S = 20.0


@dataclass(frozen=True)
class Units:
    """None is metres, degrees or seconds, if the values bear that out. A named unit is trusted."""

    length: str | None = None
    angle: str | None = None  # deg, rad, or compass: degrees clockwise from the y axis
    time: str | None = None

    def to_metres(self, values: np.ndarray) -> np.ndarray:
        return values * METRES[self.length or "m"]

    def to_seconds(self, values: np.ndarray) -> np.ndarray:
        return values * SECONDS[self.time or "s"]

    def to_degrees(self, values: np.ndarray, name: str) -> np.ndarray:
        known = values[np.isfinite(values)]
        if self.angle is None and np.ptp(known) > 1 and np.abs(known).max() < 2 * np.pi + 0.01:
            raise InputError(
                f"{name} only runs from {known.min():g} to {known.max():g}, as radians would; "
                "give --angle-unit rad, or --angle-unit deg if it is degrees."
            )
        if self.angle == "compass":
            return 90 - values
        return np.degrees(values) if self.angle == "rad" else values

    def check(self, recording: Recording) -> None:
        step_s = np.median(np.diff(recording.time_s)) if len(recording) > 1 else 0
        if self.time is None and step_s >= SLOWEST_STEP_S:
            raise InputError(
                f"The times rise in steps of {step_s:g}, which is slow for seconds; "
                "give --time-unit ms (or us, ns), or --time-unit s if they are seconds."
            )
        if self.length is None and (doubt := _doubt_metres(recording)):
            raise InputError(
                f"The positions cannot be metres: {doubt}. Give --unit cm (or mm, ft, in), or "
                "--unit m if they are. Pixels and latitudes must first be mapped to the floor."
            )


def _doubt_metres(recording: Recording) -> str | None:
    sample = np.unique(np.linspace(0, len(recording) - 1, FRAMES_CHECKED).astype(int))
    spacing = np.concatenate([_measure_spacing(recording.get_rows(i).positions) for i in sample])
    if len(spacing) and (usual := np.median(spacing)) < CLOSEST_USUAL_M:
        return f"a person's nearest neighbour is usually {usual:.2g} away"
    if len(spacing) and (closest := np.quantile(spacing, 0.02)) > FURTHEST_MEETING_M:
        return f"people hardly come nearer to each other than {closest:.0f}"
    speeds = np.concatenate([_measure_speeds(recording, index) for index in sample])
    if len(speeds) and (fast := np.quantile(speeds, 0.75)) > FASTEST_M_S:
        return f"people often move {fast:.0f} in a second"
    return None


def _measure_spacing(positions: np.ndarray) -> np.ndarray:
    # Unique, since tags without a fix often all report the origin.
    points = np.unique(positions[np.isfinite(positions).all(axis=1)], axis=0)
    return KDTree(points).query(points, 2)[0][:, 1] if len(points) > 1 else np.zeros(0)


def _measure_speeds(recording: Recording, index: int) -> np.ndarray:
    """Over at least a second, so that jitter does not count."""
    later = int(np.searchsorted(recording.time_s, recording.time_s[index] + 1))
    if np.isnan(recording.time_s[index]) or later in (index, len(recording)):
        return np.zeros(0)
    first, second = recording.get_rows(index), recording.get_rows(later)
    _, rows, later_rows = np.intersect1d(first.ids, second.ids, return_indices=True)
    moves = np.linalg.norm(second.positions[later_rows] - first.positions[rows], axis=1)
    return moves[np.isfinite(moves)] / (recording.time_s[later] - recording.time_s[index])
