"""Turns tracks into a row for every person and frame, once the lag has passed."""

from bisect import bisect_left, bisect_right

import numpy as np

from trackers.boxes import HEAD_U, HEAD_V, PRESENT, Tracks
from trackers.tracking import motion, occlusion
from trackers.tracking.track import Track

LOOKAHEAD_S = 1.0  # later sightings hardly move a smoothed box
HEAD_PLACE = [HEAD_U, HEAD_V]


def release_rows(
    tracks: list[Track], first_frame: int, times: np.ndarray, margin_s: float
) -> list[Tracks]:
    """The frames at `times`. Drops the sightings that they use up.

    A track has rows from `margin_s` before it is first seen until as long after it is last seen.
    """
    shape = len(times), len(tracks)
    traces, confidence = np.full((*shape, 4 + PRESENT + 1), np.nan), np.zeros(shape)
    detection_rows = np.full(shape, -1)
    for column, track in enumerate(tracks):
        traces[:, column], confidence[:, column] = _trace(track, times, margin_s)
        used = bisect_left(track.sightings, first_frame + len(times), key=lambda s: s.frame)
        for sighting in track.sightings[:used]:
            if sighting.frame >= first_frame:
                detection_rows[sighting.frame - first_frame, column] = sighting.row
        del track.sightings[: min(used, len(track.sightings) - 1)]
        if np.isfinite(traces[-1, column, 0]):
            track.released = float(times[-1]), traces[-1, column].copy()
    boxes, cues = traces[..., :4], traces[..., 4:]
    cues[..., HEAD_PLACE] += _find_tops(boxes)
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
                visibility=occlusion.compute_visibility(present) if len(present) else np.ones(0),
                lifeless_ids=lifeless_ids,
                cues=cues[frame, here],
            )
        )
    return frames


def _trace(track: Track, times: np.ndarray, margin_s: float) -> tuple[np.ndarray, np.ndarray]:
    """A track's box and cues (NaN where absent), and its confidence, at each time.

    Heads are measured from the top of the box here, so that they glide along with it.
    """
    needed = bisect_right(track.sightings, times[-1] + LOOKAHEAD_S, key=lambda s: s.time_s) + 1
    sightings = track.sightings[:needed]
    seen_s = np.array([sighting.time_s for sighting in sightings])
    means = motion.smooth(seen_s, [sighting.estimate for sighting in sightings])
    boxes, cues = motion.to_boxes(means), np.array([sighting.cues for sighting in sightings])
    cues[:, HEAD_PLACE] -= _find_tops(boxes)
    knots = list(zip(seen_s, np.hstack([boxes, cues]), strict=True))
    if sightings[-1] is track.last:
        coasted_s = track.absence.coasted_s or max(times[-1] - seen_s[-1], 0)
        knots.append((seen_s[-1] + coasted_s, np.append(track.compute_box(coasted_s), cues[-1])))
    # Starting from the latest row keeps the path free of jumps when later sightings revise it.
    first = np.append(motion.to_boxes(motion.extrapolate(means[0], -margin_s)), cues[0])
    start = track.released or (seen_s[0] - margin_s, first)
    knots = [start, *(knot for knot in knots if knot[0] > start[0])]
    knot_s, values = map(np.array, zip(*knots, strict=True))
    trace = np.stack([np.interp(times, knot_s, column) for column in values.T], axis=1)
    end_s = track.last.time_s + margin_s if track.absence.lost else np.inf
    trace[(times < track.born_s - margin_s) | (times > end_s)] = np.nan
    return trace, np.interp(times, seen_s, [sighting.confidence for sighting in sightings])


def _find_tops(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., :2] + boxes[..., 2:] * [0.5, 0]
