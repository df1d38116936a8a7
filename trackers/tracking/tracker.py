"""The tracking stage."""

from bisect import bisect_right
from dataclasses import dataclass, field

import numpy as np

from trackers.boxes import Detections, Tracks
from trackers.tracking import association, coasting, mending, motion, occlusion
from trackers.tracking.appearance import RECENT_S, Appearance, AppearanceState, Looks
from trackers.tracking.cutouts import Picture
from trackers.tracking.liveness import Liveness
from trackers.tracking.rows import release_rows
from trackers.tracking.screening import Candidates, find_newcomers, screen
from trackers.tracking.settings import TrackingSettings
from trackers.tracking.track import Absence, Observation, Track
from trackers.tracking.untangling import untangle

# A track counts once it has lasted and has this much proof: two trusted boxes, or more faint ones.
CONFIRM_S, ENOUGH_PROOF = 0.3, 2.0
SPARSE_S = 2.0  # with keyframes this far apart a walker is seen once, so one trusted box must do
SETTLE_S = 2.0  # how long a new track is watched before it is given an id
REVIEW_S = 1.0  # how often tracks are checked for swaps and for signs of life
LONGEST_MARGIN_S = 0.2  # of rows before someone is first seen, and after they are last
MOST_REMEMBERED = 100  # lost people


@dataclass
class TrackerState:
    tracks: list[Track] = field(default_factory=list)  # in order of birth
    held_s: list[float] = field(default_factory=list)  # the times of the frames held back
    frames: int = 0  # pushed so far
    ids: int = 0  # given so far
    births: int = 0  # tracks begun so far
    keyframe_s: float = -np.inf
    step_s: float = 0.0  # between the last two keyframes
    reviewed_s: float = -np.inf
    picture_size: tuple[int, int] | None = None
    appearance: AppearanceState = field(default_factory=AppearanceState)  # emptied by a flush


class Tracker:
    """Follows people from keyframe to keyframe, and gives every frame its rows after a lag."""

    def __init__(
        self, settings: TrackingSettings, trusted_score: float, state: TrackerState | None = None
    ) -> None:
        self.settings = settings
        self.trusted_score = trusted_score
        self.state = state or TrackerState()
        self._appearance = Appearance(settings.signature, self.state.appearance)
        self._liveness = Liveness()
        self._floor: mending.Floor | None = None

    def push(
        self,
        time_s: float,
        detections: Detections | None,
        image: Picture | None = None,
        camera: mending.Floor | None = None,
    ) -> list[Tracks]:
        """Takes every frame, in order. `detections` is None where the detector did not run."""
        state = self.state
        self._floor = camera
        if image is not None:
            state.picture_size = image.shape[1], image.shape[0]
        if detections is not None:
            state.step_s, state.keyframe_s = time_s - state.keyframe_s, time_s
            seen = self._follow(screen(detections, self.trusted_score, state.picture_size), image)
            if image is not None and time_s - state.reviewed_s > REVIEW_S - state.step_s / 2:
                self._review(seen, image)
            self._settle(born_by_s=time_s - SETTLE_S)
        state.held_s.append(time_s)
        state.frames += 1
        if time_s - state.held_s[0] < self.settings.lag_s:
            return []
        # Batches share the cost of smoothing.
        return self._release(bisect_right(state.held_s, time_s - 0.75 * self.settings.lag_s))

    def drain(self) -> list[Tracks]:
        """Releases every frame held. Tracks carry on."""
        return self._release(len(self.state.held_s)) if self.state.held_s else []

    def flush(self) -> list[Tracks]:
        """Releases every frame held, and ends all tracks."""
        state = self.state
        # Newcomers get the benefit of the doubt, as does everyone in a still picture.
        least = 2 if any(len(track.sightings) > 1 or track.id for track in state.tracks) else 1
        for track in state.tracks:
            is_here = track.last.time_s == state.keyframe_s
            track.confirmed |= is_here and track.times_trusted >= max(least, len(track.sightings))
        frames = self.drain()
        self._keep([])
        return frames

    def _follow(self, found: Candidates, image: Picture | None) -> list[Track]:
        """Carries on and starts tracks, and returns those seen in this keyframe."""
        state = self.state
        time_s = state.keyframe_s
        tracks = [track for track in state.tracks if not track.absence.lost]
        looks = None if image is None else self._describe(image, found)
        seen = self._match(tracks, found, looks) if tracks and len(found) else {}
        for index in find_newcomers(found, list(seen), faint_too=image is not None):
            box = found.boxes[index]
            sighting = self._sight(found, index, box, motion.EDGE_NOISE)
            state.births += 1
            seen[index] = Track(state.births, [sighting], time_s, origin=box[:2] + box[2:] / 2)
            state.tracks.append(seen[index])
        rows, present = list(seen), list(seen.values())
        for track, proof in zip(present, found.proof[rows].tolist(), strict=True):
            self._weigh_proof(track, proof)
        if looks is not None and present:
            self._appearance.learn(present, looks[rows], time_s)
        if missed := [track for track in tracks if track.last.frame < state.frames]:
            max_hidden_s = self.settings.max_hidden_s
            coasting.coast(missed, present, time_s, state.step_s, max_hidden_s, state.picture_size)
        return present

    def _weigh_proof(self, track: Track, proof: float) -> None:
        """Chairs and coats get faint boxes for hours, so those count only with a sign of life."""
        state = self.state
        track.times_trusted += proof == 1
        track.times_plain += track.last.confidence >= self.trusted_score
        track.times_seen += 1
        track.proof += proof
        total = (
            track.proof if track.walked or (track.stirs and track.still) else track.times_trusted
        )
        lasted = state.keyframe_s - track.born_s >= CONFIRM_S
        is_sparse = SPARSE_S <= state.step_s < np.inf
        track.confirmed |= (lasted and total >= ENOUGH_PROOF) or (is_sparse and proof == 1)

    def _describe(self, image: Picture, found: Candidates) -> Looks | None:
        feet = found.boxes[:, 1] + found.boxes[:, 3]
        hides = (feet > feet[:, None]) & found.trusted
        cover = occlusion.compute_cover(found.boxes, found.boxes, hides)
        return self._appearance.describe(image, found.boxes, cover)

    def _match(
        self, tracks: list[Track], found: Candidates, looks: Looks | None
    ) -> dict[int, Track]:
        """Gives tracks their boxes, and returns the track of each candidate taken."""
        likeness = np.zeros((len(tracks), len(found)))
        if looks is not None:
            likeness = self._appearance.weigh(self._appearance.get_templates(tracks), looks)
        state = self.state
        matches = association.match(tracks, found, likeness, state.keyframe_s, state.step_s)
        for track, index, box, edge_noise in matches:
            track.add(self._sight(found, index, box, edge_noise))
        return {match.candidate: match.track for match in matches}

    def _sight(
        self, found: Candidates, index: int, box: np.ndarray, noise: np.ndarray
    ) -> Observation:
        frame, time_s = self.state.frames, self.state.keyframe_s
        row, confidence = int(found.rows[index]), float(found.confidence[index])
        return Observation(
            frame, time_s, row, confidence, box, noise, found.cues[index], motion.start(box)
        )

    def _review(self, seen: list[Track], image: Picture) -> None:
        state = self.state
        time_s = state.keyframe_s
        self._liveness.watch(seen, image, time_s, time_s - state.reviewed_s)
        state.reviewed_s = time_s
        about = [
            track
            for track in state.tracks
            if track.confirmed
            and not (track.absence.went_out or track.absence.replaced)
            and track.last.time_s > time_s - 2 * RECENT_S
        ]
        if len(about) > 1 and state.held_s:
            untangle(about, self._appearance, since_s=max(state.held_s[0], time_s - RECENT_S))

    def _settle(self, born_by_s: float) -> None:
        """Gives an id, an old one if it fits, to each confirmed track born by that time."""
        state = self.state
        while young := [track for track in state.tracks if track.confirmed and not track.id]:
            # A young track may itself be the one that a younger track carries on.
            limit_s = min(born_by_s, *(track.last.time_s for track in young))
            if not (due := [track for track in young if track.born_s <= limit_s]):
                return
            links = {link.young: link for link in self._find_links(young)}
            for track in due:
                if track in links:
                    self._join(*links[track])
                else:
                    state.ids = track.id = state.ids + 1

    def _find_links(self, young: list[Track]) -> list[mending.Link]:
        """Tracks not yet due take part too, so that their own past is not given to another."""
        old = [track for track in self.state.tracks if track.id and not track.absence.replaced]
        old = [track for track in old if track.last.time_s < young[-1].born_s]
        old = sorted(old, key=lambda track: track.last.time_s)[-MOST_REMEMBERED:]
        spans = np.array([(t.last.time_s, self._remember_until(t)) for t in old]).reshape(-1, 2)
        born_s = np.array([track.born_s for track in young])
        possible = (spans[:, :1] < born_s) & (born_s < spans[:, 1:])
        if not possible.any():
            return []
        likeness = self._appearance.weigh(*map(self._appearance.get_templates, (old, young)))
        likeness[~possible] = -np.inf
        return mending.find_links(old, young, likeness, self.settings.return_s, self._floor)

    def _remember_until(self, track: Track) -> float:
        hiding_s = coasting.compute_longest_hiding(track, self.settings.max_hidden_s)
        away_s = self.settings.return_s
        return track.last.time_s + (away_s if track.absence.went_out else max(away_s, hiding_s))

    def _join(self, old: Track, young: Track, continuous: bool) -> None:
        if continuous:
            old.take_over(young, young.born_s)
            self._appearance.merge(young, into=old)
            self.state.tracks.remove(young)
        else:
            young.id, old.absence = old.id, Absence(lost=True, replaced=True)
            self._appearance.merge(old, into=young)

    def _release(self, count: int) -> list[Tracks]:
        state = self.state
        times = np.array(state.held_s[:count])
        # People come and go, on average, half way between two keyframes.
        margin_s = min(state.step_s / 2, LONGEST_MARGIN_S)
        self._settle(born_by_s=times[-1] + margin_s)
        due = [
            track
            for track in state.tracks
            if track.id
            and track.born_s - margin_s <= times[-1]
            and not (track.absence.lost and track.last.time_s + margin_s < times[0])
        ]
        frames = release_rows(due, state.frames - len(state.held_s), times, margin_s)
        del state.held_s[:count]
        for track in state.tracks:
            if not track.confirmed:  # doubtful boxes could carry it on for ever
                track.forget(before_s=times[-1] - SETTLE_S)
        state.tracks.sort(key=lambda track: track.born_s)
        self._keep([track for track in state.tracks if self._is_needed(track, times[-1])])
        return frames

    def _is_needed(self, track: Track, released_s: float) -> bool:
        if not track.absence.lost:
            return True
        return track.confirmed and self._remember_until(track) + SETTLE_S > released_s

    def _keep(self, tracks: list[Track]) -> None:
        self.state.tracks = tracks
        self._appearance.keep(tracks)
        self._liveness.keep(tracks)
