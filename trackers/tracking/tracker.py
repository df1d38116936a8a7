"""The tracking stage."""

from bisect import bisect_right
from dataclasses import dataclass, field

import numpy as np

from trackers.boxes import Detections, Tracks, compute_iou
from trackers.tracking import association, motion, occlusion
from trackers.tracking.rows import MARGIN_S, release_rows
from trackers.tracking.screening import Candidates, screen
from trackers.tracking.settings import TrackingSettings
from trackers.tracking.track import Sighting, Track

CONFIRM_S = 0.3
MISSING_S = 1.5
HIDDEN_SHARE = 0.5
DOUBT_S = 1.0
NEWCOMER_IOU = 0.5


@dataclass
class TrackerState:
    tracks: list[Track] = field(default_factory=list)
    held_s: list[float] = field(default_factory=list)  # the times of the frames held back
    frames: int = 0  # pushed so far
    keyframe_s: float = 0.0
    serials: int = 0
    ids: int = 0
    picture_size: tuple[int, int] | None = None


class Tracker:
    """Follows people from keyframe to keyframe, and gives every frame its rows after a lag."""

    def __init__(
        self, settings: TrackingSettings, trusted_score: float, state: TrackerState | None = None
    ) -> None:
        self.settings = settings
        self.trusted_score = trusted_score
        self.state = state or TrackerState()

    def push(
        self,
        time_s: float,
        detections: Detections | None,
        image: np.ndarray | None = None,
        camera: object | None = None,
    ) -> list[Tracks]:
        state = self.state
        if image is not None:
            state.picture_size = image.shape[1], image.shape[0]
        if detections is not None:
            self._follow(time_s, screen(detections, self.trusted_score, state.picture_size))
            state.keyframe_s = time_s
        state.held_s.append(time_s)
        state.frames += 1
        if time_s - state.held_s[0] < self.settings.lag_s:
            return []
        return self._release(bisect_right(state.held_s, time_s - 0.75 * self.settings.lag_s))

    def flush(self) -> list[Tracks]:
        frames = self._release(len(self.state.held_s)) if self.state.held_s else []
        self.state.tracks.clear()
        return frames

    def _follow(self, time_s: float, found: Candidates) -> None:
        state = self.state
        step_s = time_s - state.keyframe_s
        tracks = [track for track in state.tracks if not track.lost]
        pairs = []
        if tracks and len(found):
            means = np.array(
                [motion.extrapolate(t.last.estimate.mean, t.coasted_s + step_s) for t in tracks]
            )
            covariances = np.array(
                [
                    motion.predict(
                        t.last.estimate, min(time_s - t.last.time_s, max(DOUBT_S, step_s))
                    ).covariance
                    for t in tracks
                ]
            )
            noise = association.compute_edge_noise(
                occlusion.compute_edge_cover(motion.to_boxes(means))
            )
            evidence = association.weigh_boxes(means, covariances, noise, found.boxes)
            pairs = association.assign(evidence + np.minimum(found.strength, 0))
        for row, column in pairs:
            track, box = tracks[row], found.boxes[column]
            estimate = motion.update(
                motion.predict(track.last.estimate, time_s - track.last.time_s), box, noise[row]
            )
            track.add(
                Sighting(
                    state.frames,
                    time_s,
                    found.rows[column],
                    found.confidence[column],
                    box,
                    noise[row],
                    estimate,
                )
            )
            track.times_trusted += found.strength[column] >= 0
            track.confirmed |= track.times_trusted >= 3 and time_s - track.born_s >= CONFIRM_S
        taken = [column for _, column in pairs]
        for column in np.flatnonzero(found.strength >= 0):
            box = found.boxes[column]
            if not (compute_iou(box[None], found.boxes[taken]) > NEWCOMER_IOU).any():
                taken.append(column)
                state.serials += 1
                sighting = Sighting(
                    state.frames,
                    time_s,
                    found.rows[column],
                    found.confidence[column],
                    box,
                    motion.EDGE_NOISE,
                    motion.start(box),
                )
                state.tracks.append(Track(state.serials, [sighting], time_s))
        for track in tracks:
            if track.last.frame < state.frames:
                places = np.array([track.compute_box(track.coasted_s + s) for s in (step_s, 0)])
                ahead, here = (
                    occlusion.compute_hidden_share(places, found.boxes[taken]) > HIDDEN_SHARE
                )
                track.coasted_s += step_s * (ahead or not here)
                track.exposed_s += step_s * (not ahead and not here)
                unseen_s = time_s - track.last.time_s
                track.lost = track.exposed_s > MISSING_S or unseen_s > max(
                    MISSING_S, self.settings.max_hidden_s * track.confirmed
                )

    def _release(self, count: int) -> list[Tracks]:
        state = self.state
        times = np.array(state.held_s[:count])
        due = [t for t in state.tracks if t.confirmed and t.born_s - MARGIN_S <= times[-1]]
        for track in due:
            if track.id is None:
                state.ids = track.id = state.ids + 1
        frames = release_rows(due, state.frames - len(state.held_s), times)
        del state.held_s[:count]
        state.tracks = [
            t
            for t in state.tracks
            if not t.lost or (t.confirmed and t.last.time_s + MARGIN_S > times[-1])
        ]
        return frames
