"""The tracking stage."""

from bisect import bisect_right
from dataclasses import dataclass, field

import numpy as np

from trackers.boxes import Detections, Tracks, compute_intersection, compute_iou
from trackers.tracking import association, mending, motion, occlusion
from trackers.tracking.appearance import Appearance, Looks
from trackers.tracking.liveness import Liveness
from trackers.tracking.rows import MARGIN_S, release_rows
from trackers.tracking.screening import Candidates, screen
from trackers.tracking.settings import TrackingSettings
from trackers.tracking.track import Sighting, Track
from trackers.tracking.untangling import untangle

MISSING_S = 1.0  # from plain view, before someone is lost
UNCONFIRMED_S = 0.5
HIDDEN_SHARE = 0.7
NEWCOMER_IOU = 0.5
NEWCOMER_INSIDE = 0.9
SETTLE_S = 2.0  # how long a new track is watched before it is given an id
BORDER = 0.25  # body heights
STANDING = 0.2
PASSING_S = 1.5
BRIEF_S = 1.5
HIDDEN_PER_SEEN = 10.0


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
        self._appearance = Appearance(settings.signature)
        self._liveness = Liveness()
        self._floor: mending.Floor | None = None

    def push(
        self,
        time_s: float,
        detections: Detections | None,
        image: np.ndarray | None = None,
        camera: mending.Floor | None = None,
    ) -> list[Tracks]:
        """Takes every frame. `detections` is None where the detector did not run."""
        state = self.state
        self._floor = camera
        if image is not None:
            state.picture_size = image.shape[1], image.shape[0]
        if detections is not None:
            self._follow(time_s, screen(detections, self.trusted_score, state.picture_size), image)
            if image is not None and int(time_s) != int(state.keyframe_s):
                known = [
                    t
                    for t in state.tracks
                    if t.confirmed
                    and not t.succeeded
                    and not t.went_out
                    and t.last.time_s > time_s - 10
                ]
                untangle(known, self._appearance, state.held_s[0] if state.held_s else time_s)
            self._settle(born_by_s=time_s - SETTLE_S)
            state.keyframe_s = time_s
        state.held_s.append(time_s)
        state.frames += 1
        if time_s - state.held_s[0] < self.settings.lag_s:
            return []
        # Batches share the cost of smoothing.
        return self._release(bisect_right(state.held_s, time_s - 0.75 * self.settings.lag_s))

    def flush(self) -> list[Tracks]:
        """Releases every frame held, and ends all tracks."""
        frames = self._release(len(self.state.held_s)) if self.state.held_s else []
        self._keep([])
        return frames

    def _follow(self, time_s: float, found: Candidates, image: np.ndarray | None) -> None:
        step_s = time_s - self.state.keyframe_s
        tracks = [track for track in self.state.tracks if not track.lost]
        looks = None if image is None else self._describe(image, found)
        seen: dict[int, Track] = {}  # by candidate
        if tracks and len(found):
            likeness = self._appearance.weigh([track.serial for track in tracks], looks)
            for track, index, box, noise in association.match(
                tracks, found, likeness, time_s, step_s
            ):
                track.add(self._sight(time_s, found, index, box, noise))
                track.times_trusted += bool(found.strength[index] >= 0)
                seen[index] = track
        self._start_tracks(time_s, found, seen)
        taken = list(seen)
        if looks is not None and seen:
            serials = [track.serial for track in seen.values()]
            self._appearance.learn(serials, Looks(looks.parts[taken], looks.weights[taken]), time_s)
        if image is not None:
            self._liveness.watch(list(seen.values()), image, time_s, step_s)
        standing = [index for index, track in seen.items() if track.speed < STANDING]
        for track in tracks:
            if track.last.frame < self.state.frames:
                passing = track.speed < STANDING or time_s - track.last.time_s < PASSING_S
                self._coast(track, found.boxes[taken if passing else standing], time_s, step_s)

    def _describe(self, image: np.ndarray, found: Candidates) -> Looks | None:
        feet = found.boxes[:, 1] + found.boxes[:, 3]
        hides = (feet > feet[:, None]) & (found.strength >= 0)
        cover = occlusion.compute_cover(found.boxes, found.boxes, hides)
        return self._appearance.describe(image, found.boxes, cover)

    def _sight(
        self, time_s: float, found: Candidates, index: int, box: np.ndarray, noise: np.ndarray
    ) -> Sighting:
        row, confidence = int(found.rows[index]), float(found.confidence[index])
        return Sighting(self.state.frames, time_s, row, confidence, box, noise, motion.start(box))

    def _start_tracks(self, time_s: float, found: Candidates, seen: dict[int, Track]) -> None:
        for index in np.flatnonzero(found.strength >= 0).tolist():
            if index in seen:
                continue
            box, taken = found.boxes[index], found.boxes[list(seen)]
            inside = compute_intersection(box[None], taken) / box[2:].prod()
            if ((compute_iou(box[None], taken) > NEWCOMER_IOU) | (inside > NEWCOMER_INSIDE)).any():
                continue
            self.state.serials += 1
            sighting = self._sight(time_s, found, index, box, motion.EDGE_NOISE)
            seen[index] = Track(self.state.serials, [sighting], time_s, box[:2] + box[2:] / 2)
            self.state.tracks.append(seen[index])

    def _coast(self, track: Track, seen: np.ndarray, time_s: float, step_s: float) -> None:
        """Someone unseen moves on, but not out of hiding: there they would have been seen."""
        places = np.array([track.compute_box(track.coasted_s + s) for s in (step_s, 0)])
        hidden_ahead, hidden_here = occlusion.compute_hidden_share(places, seen) > HIDDEN_SHARE
        if hidden_ahead or not hidden_here:
            track.coasted_s += step_s
        if not hidden_ahead and not hidden_here:
            track.exposed_s += step_s
        unseen_s = time_s - track.last.time_s
        if not track.confirmed:
            track.lost = unseen_s > UNCONFIRMED_S
            return
        known_s = track.last.time_s - track.born_s
        longest_s = max(MISSING_S, min(self.settings.max_hidden_s, HIDDEN_PER_SEEN * known_s))
        track.lost = (
            track.exposed_s > MISSING_S or unseen_s > longest_s or self._is_outside(places[0])
        )
        track.went_out = track.lost and (
            self._is_outside(places[0]) or self._is_at_side(track.last.box)
        )

    def _remember_until(self, track: Track) -> float:
        settings = self.settings
        return track.last.time_s + (settings.return_s if track.went_out else settings.max_hidden_s)

    def _is_outside(self, box: np.ndarray) -> bool:
        centre = box[:2] + box[2:] / 2
        return bool((centre < 0).any() or (centre > (self.state.picture_size or np.inf)).any())

    def _is_at_side(self, box: np.ndarray) -> bool:
        width, _ = self.state.picture_size or (np.inf, np.inf)
        return min(box[0], width - box[0] - box[2]) < BORDER * box[3]

    def _settle(self, born_by_s: float) -> None:
        """Gives an id, an old one if it fits, to each confirmed track born by that time."""
        tracks = self.state.tracks
        young = [track for track in tracks if not track.id and track.confirmed]
        if not young or young[0].born_s > born_by_s:
            return
        old = [t for t in tracks if t.id and not t.succeeded and t.last.time_s < young[-1].born_s]
        old = [t for t in old if not t.lost or young[0].born_s < self._remember_until(t)]
        links = []
        if old:
            templates = self._appearance.get_templates([track.serial for track in young])
            likeness = self._appearance.weigh([track.serial for track in old], templates)
            links = mending.find_links(old, young, likeness, self.settings.return_s, self._floor)
        if link := next((link for link in links if link.young is young[0]), None):
            self._join(link)
        else:
            self.state.ids = young[0].id = self.state.ids + 1
        self._settle(born_by_s)

    def _join(self, link: mending.Link) -> None:
        old, young = link.old, link.young
        if young.born_s - old.last.time_s < BRIEF_S or (link.continuous and not old.went_out):
            old.absorb(young)
            self._appearance.merge(young.serial, into=old.serial)
            self.state.tracks.remove(young)
        else:
            young.id, old.succeeded, old.lost = old.id, True, True
            self._appearance.merge(old.serial, into=young.serial)

    def _release(self, count: int) -> list[Tracks]:
        state = self.state
        times = np.array(state.held_s[:count])
        self._settle(born_by_s=times[-1] + MARGIN_S)
        due = [t for t in state.tracks if t.id and t.born_s - MARGIN_S <= times[-1]]
        due = [t for t in due if not t.lost or t.last.time_s + MARGIN_S >= times[0]]
        frames = release_rows(due, state.frames - len(state.held_s), times)
        del state.held_s[:count]
        self._keep(
            [
                t
                for t in state.tracks
                if not t.lost or (t.confirmed and self._remember_until(t) + SETTLE_S > times[-1])
            ]
        )
        return frames

    def _keep(self, tracks: list[Track]) -> None:
        self.state.tracks = tracks
        serials = [track.serial for track in tracks]
        self._appearance.keep(serials)
        self._liveness.keep(serials)
