"""Turns tracks into a row for every person and frame, once the lag has passed."""

from bisect import bisect_left, bisect_right

import numpy as np

from trackers.boxes import Tracks
from trackers.tracking import motion, occlusion
from trackers.tracking.track import Track

LOOKAHEAD_S = 1.0  # later sightings hardly move a smoothed box
MARGIN_S = 0.17  # people arrive and leave, on average, half way between two keyframes


def release_rows(tracks: list[Track], first_frame: int, times: np.ndarray) -> list[Tracks]:
    """The frames at `times`. Drops the sightings that they use up."""
    shape = len(times), len(tracks)
    boxes, confidence = np.full((*shape, 4), np.nan), np.zeros(shape)
    detection_rows = np.full(shape, -1)
    for column, track in enumerate(tracks):
        boxes[:, column], confidence[:, column] = _trace(track, times)
        used = bisect_left(track.sightings, first_frame + len(times), key=lambda s: s.frame)
        for sighting in track.sightings[:used]:
            if sighting.frame >= first_frame:
                detection_rows[sighting.frame - first_frame, column] = sighting.row
        del track.sightings[: min(used, len(track.sightings) - 1)]
        if np.isfinite(boxes[-1, column, 0]):
            track.released = times[-1], boxes[-1, column].copy()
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


def _trace(track: Track, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A track's box (NaN where absent) and confidence at each time."""
    needed = bisect_right(track.sightings, times[-1] + LOOKAHEAD_S, key=lambda s: s.time_s) + 1
    sightings = track.sightings[:needed]
    seen_s = np.array([sighting.time_s for sighting in sightings])
    means = motion.smooth(seen_s, [sighting.estimate for sighting in sightings])
    knots = list(zip(seen_s, motion.to_boxes(means), strict=True))
    if track.released is None:
        knots.insert(
            0, (seen_s[0] - MARGIN_S, motion.to_boxes(motion.extrapolate(means[0], -MARGIN_S)))
        )
    if sightings[-1] is track.last:
        coasted_s = MARGIN_S if track.lost else max(track.coasted_s, MARGIN_S)
        knots.append((seen_s[-1] + coasted_s, track.compute_box(coasted_s)))
    if track.released is not None:
        knots = [track.released, *(knot for knot in knots if knot[0] > track.released[0])]
    knot_s, knot_boxes = map(np.array, zip(*knots, strict=True))
    boxes = np.stack([np.interp(times, knot_s, side) for side in knot_boxes.T], axis=1)
    boxes[times < track.born_s - MARGIN_S] = np.nan
    if track.lost:
        boxes[times > track.last.time_s + MARGIN_S] = np.nan
    return boxes, np.interp(times, seen_s, [sighting.confidence for sighting in sightings])
