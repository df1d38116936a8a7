"""Turns tracks into a row for every person and frame, once the lag has passed."""

from bisect import bisect_left, bisect_right

import numpy as np

from trackers.boxes import Tracks
from trackers.tracking import motion, occlusion
from trackers.tracking.track import Track

LOOKAHEAD_S = 1.0  # later sightings hardly move a smoothed box


def release_rows(
    tracks: list[Track], first_frame: int, times: np.ndarray, margin_s: float
) -> list[Tracks]:
    """The frames at `times`. Drops the sightings that they use up.

    A track has rows from `margin_s` before it is first seen until as long after it is last seen.
    """
    shape = len(times), len(tracks)
    boxes, confidence = np.full((*shape, 4), np.nan), np.zeros(shape)
    detection_rows = np.full(shape, -1)
    for column, track in enumerate(tracks):
        boxes[:, column], confidence[:, column] = _trace(track, times, margin_s)
        used = bisect_left(track.sightings, first_frame + len(times), key=lambda s: s.frame)
        for sighting in track.sightings[:used]:
            if sighting.frame >= first_frame:
                detection_rows[sighting.frame - first_frame, column] = sighting.row
        del track.sightings[: min(used, len(track.sightings) - 1)]
        if np.isfinite(boxes[-1, column, 0]):
            track.released = float(times[-1]), boxes[-1, column].copy()
    ids = np.array([track.id for track in tracks], np.int64)
    lifeless_ids = tuple(track.id for track in tracks if track.lifeless)
    frames = []
    for frame, time_s in enumerate(times.tolist()):
        here = np.isfinite(boxes[frame, :, 0])
        rows, present = detection_rows[frame, here], boxes[frame, here]
        frames.append(
            Tracks(
                time_s=time_s,
                ids=ids[here],
                boxes=present,
                confidence=confidence[frame, here],
                observed=rows >= 0,
                detection_rows=rows[rows >= 0],
                visibility=occlusion.compute_visibility(present),
                lifeless_ids=lifeless_ids,
            )
        )
    return frames


def _trace(track: Track, times: np.ndarray, margin_s: float) -> tuple[np.ndarray, np.ndarray]:
    """A track's box (NaN where absent) and confidence at each time."""
    needed = bisect_right(track.sightings, times[-1] + LOOKAHEAD_S, key=lambda s: s.time_s) + 1
    sightings = track.sightings[:needed]
    seen_s = np.array([sighting.time_s for sighting in sightings])
    means = motion.smooth(seen_s, [sighting.estimate for sighting in sightings])
    knots = list(zip(seen_s, motion.to_boxes(means), strict=True))
    if sightings[-1] is track.last:
        coasted_s = track.absence.coasted_s or max(times[-1] - seen_s[-1], 0)
        knots.append((seen_s[-1] + coasted_s, track.compute_box(coasted_s)))
    # Starting from the latest row keeps the path free of jumps when later sightings revise it.
    first = seen_s[0] - margin_s, motion.to_boxes(motion.extrapolate(means[0], -margin_s))
    start = track.released or first
    knots = [start, *(knot for knot in knots if knot[0] > start[0])]
    knot_s, knot_boxes = map(np.array, zip(*knots, strict=True))
    boxes = np.stack([np.interp(times, knot_s, side) for side in knot_boxes.T], axis=1)
    end_s = track.last.time_s + margin_s if track.absence.lost else np.inf
    boxes[(times < track.born_s - margin_s) | (times > end_s)] = np.nan
    return boxes, np.interp(times, seen_s, [sighting.confidence for sighting in sightings])
