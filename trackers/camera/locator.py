"""The stage that puts tracked people on the floor, calibrating the camera if nobody has."""

import copy
import logging
from collections import deque
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace

import numpy as np

from trackers.boxes import Tracks
from trackers.camera.builds import Builds
from trackers.camera.calibration import (
    Calibration,
    calibrate_from_estimate,
    calibrate_from_settings,
    find_problem,
)
from trackers.camera.estimate import Estimate, Knowns, estimate_camera
from trackers.camera.evidence import Evidence
from trackers.camera.lines import find_lines
from trackers.camera.model import Camera
from trackers.camera.placement import Placer
from trackers.camera.settings import CameraSettings
from trackers.camera.watch import LONGEST_DOUBT_S, CameraWatch, WatchState

log = logging.getLogger(__name__)

LONGEST_HOLD_S = 120.0
LONGEST_LIVE_WAIT_S = 15.0
GOOD_ERROR = 0.08  # a recording stops holding at this distance error,
GOOD_PEOPLE = 8  # given enough people for their average height to be usual
POOR_ERROR = 0.10  # a calibration worse than this may be replaced,
MUCH_BETTER = 0.7  # by one with at most this share of its error
FIRST_FIT_SAMPLES = 400
MOST_SAMPLES_BETWEEN_FITS = 20_000
LOOK_EVERY_S = 20.0


@dataclass(frozen=True)
class Located:
    """Tracks on the floor. A floor angle is `bearing_deg + handedness * view_deg`."""

    tracks: Tracks
    positions: np.ndarray  # (n, 2) metres; NaN without a calibration
    bearing_deg: np.ndarray  # (n,): from each person to the camera
    handedness: int
    calibration_id: int | None


@dataclass(frozen=True)
class Move:
    """A move of the camera that the tracks, which lag behind the pictures, have yet to reach."""

    last_in_place_s: float
    still_from_s: float
    is_back: bool  # to the view that the run began with
    evidence: Evidence  # for the view after it


@dataclass
class LocatorState:
    knowns: Knowns
    evidence: Evidence
    calibrations: list[Calibration] = field(default_factory=list)
    placer: Placer | None = None  # None while no calibration holds
    problem: str | None = None
    watch: WatchState = field(default_factory=WatchState)
    unchecked: deque[Tracks] = field(default_factory=deque)  # waiting for the watch
    held: deque[Tracks] = field(default_factory=deque)  # waiting for a calibration or a keyframe
    waiting_since_s: float | None = None
    next_fit_samples: int = FIRST_FIT_SAMPLES
    looked_s: float = -np.inf
    moves: deque[Move] = field(default_factory=deque)
    still_from_s: float = -np.inf
    has_moved: bool = False


class FloorLocator:
    """With `hold`, tracks wait for the first calibration; without, they pass with no metres.

    A fit takes about a second. With a `fitter` it runs there, and frames keep passing meanwhile.
    """

    def __init__(
        self,
        settings: CameraSettings,
        picture_size: tuple[int, int],
        hold: bool,
        state: LocatorState | None = None,
        fitter: Executor | None = None,
    ) -> None:
        self.settings = settings = settings.scale_to(picture_size)
        self.hold, self._fitter = hold, fitter
        self._fitting: tuple[Future[Estimate], bool] | None = None  # and whether it must decide
        knowns = Knowns(
            settings.person_height_m,
            settings.intrinsics.to_lens(picture_size) if settings.intrinsics else None,
            settings.field_of_view_deg,
            settings.height_m,
            settings.tilt_deg,
        )
        self.state = state or LocatorState(knowns, Evidence(picture_size))
        if state is None and (given := calibrate_from_settings(settings, picture_size)):
            self._adopt(given)

    @property
    def calibrations(self) -> list[Calibration]:
        return self.state.calibrations

    @property
    def camera(self) -> Camera | None:
        return self.state.placer.camera if self.state.placer else None

    @property
    def problem(self) -> str | None:
        """Why there are no metres although people were seen, and what to do about it."""
        return self.state.problem

    def recall(self, calibrations: list[Calibration], current_id: int | None) -> None:
        """Carries on with an earlier run's calibrations. With no current one, it finds its own."""
        state = self.state
        state.calibrations = [known for known in calibrations if known.id != current_id]
        state.placer, state.has_moved = None, current_id is None
        for known in calibrations:
            if known.id == current_id:
                self._adopt(known)

    def look(self, time_s: float, image: np.ndarray, boxes: np.ndarray) -> None:
        """Takes each keyframe and its people's boxes, before the tracks of that moment arrive.

        It watches for a moved camera, and notes straight edges while they could help.
        """
        state = self.state
        if CameraWatch(state.watch).update(time_s, image, boxes):
            self.restart(*state.watch.move, is_back=state.watch.is_home)
        is_due = state.watch.cleared_s == time_s and time_s - state.looked_s >= LOOK_EVERY_S
        if is_due and (state.moves or self._is_learning()):
            lines = find_lines(image, boxes)
            # A blank picture, as when a camera starts, is worth another look soon.
            state.looked_s = time_s if len(lines) else time_s - LOOK_EVERY_S + 2
            evidence = state.moves[-1].evidence if state.moves else state.evidence
            evidence.lines = max(evidence.lines, lines, key=_measure_length)

    def push(self, tracks: Tracks) -> list[Located]:
        unchecked = self.state.unchecked
        unchecked.append(tracks)
        until_s = max(self.state.watch.cleared_s, tracks.time_s - 2 * LONGEST_DOUBT_S)
        released = []
        while unchecked and unchecked[0].time_s <= until_s:
            released += self._take(unchecked.popleft())
        return released

    def flush(self) -> list[Located]:
        state = self.state
        rest, state.unchecked = state.unchecked, deque()
        # The camera may just have moved, and we will not learn more.
        if state.watch.doubted_s < np.inf:
            return self._decide() + [_without_metres(tracks) for tracks in rest]
        return [located for tracks in rest for located in self._take(tracks)] + self._decide()

    def restart(
        self, at_time_s: float, still_from_s: float | None = None, is_back: bool = False
    ) -> None:
        """The camera moved after `at_time_s`, and was at rest again by `still_from_s`.

        Tracks up to the first time keep the old calibration, however late they arrive, and those
        between the two get no metres. `look` calls this by itself.
        """
        evidence = Evidence(self.state.evidence.picture_size)
        self.state.moves.append(Move(at_time_s, still_from_s or at_time_s, is_back, evidence))
        self.state.looked_s = -np.inf

    def _take(self, tracks: Tracks) -> list[Located]:
        state = self.state
        released = []
        while state.moves and tracks.time_s > state.moves[0].last_in_place_s:
            released += self._decide()
            self._start_again(state.moves.popleft())
        if tracks.time_s < state.still_from_s:
            return [*released, _without_metres(tracks)]
        if state.waiting_since_s is None and len(tracks):
            state.waiting_since_s = tracks.time_s
        if self._is_learning():
            state.evidence.add(tracks)
            self._learn(tracks.time_s)
        state.held.append(tracks)
        is_waiting = state.placer is None and state.problem is None and self.hold
        if is_waiting and state.waiting_since_s is not None:
            return released
        return released + self._release()

    def _decide(self) -> list[Located]:
        if self.state.held and self.state.placer is None:
            self._fitting = None
            self._fit(must_decide=True)
        return self._release(everything=True)

    def _start_again(self, move: Move) -> None:
        state = self.state
        state.knowns = replace(state.knowns, height_m=None, tilt_deg=None)
        if state.placer:
            log.warning(
                "The camera moved at about %.0f s, so its calibration no longer holds. Masks stay "
                "where they were in the picture.",
                move.last_in_place_s,
            )
            state.knowns = replace(
                state.knowns, earlier_field_of_view_deg=state.placer.camera.lens.field_of_view_deg
            )
            if self.calibrations[-1].method != "people":
                height_m = state.placer.builds.height_m
                state.knowns = replace(state.knowns, person_height_m=height_m)
        state.evidence, state.still_from_s, self._fitting = move.evidence, move.still_from_s, None
        state.placer = state.problem = state.waiting_since_s = None
        state.next_fit_samples, state.has_moved = FIRST_FIT_SAMPLES, True
        if move.is_back and self.calibrations and self.calibrations[0].method != "people":
            given = self.calibrations[0]
            summary = f"The first view is back. {given.summary}"
            self._adopt(
                given.model_copy(update={"id": len(self.calibrations) + 1, "summary": summary})
            )

    def _is_learning(self) -> bool:
        if self.state.placer is None:
            return True
        current = self.calibrations[-1]
        return current.method == "people" and (current.distance_error or 0) > POOR_ERROR

    def _learn(self, time_s: float) -> None:
        state = self.state
        if self._fitting:
            estimate, must_decide = self._fitting
            if estimate.done():
                self._fitting = None
                self._judge(estimate.result(), must_decide)
            return
        if state.waiting_since_s is None:
            return
        patience_s = LONGEST_HOLD_S if self.hold else LONGEST_LIVE_WAIT_S
        is_undecided = state.placer is None and state.problem is None
        is_overdue = is_undecided and time_s - state.waiting_since_s >= patience_s
        if is_overdue or state.evidence.total >= state.next_fit_samples:
            self._fit(must_decide=is_overdue or not is_undecided, fitter=self._fitter)

    def _fit(self, must_decide: bool, fitter: Executor | None = None) -> None:
        state = self.state
        total = state.evidence.total
        if not len(state.evidence.samples):
            state.waiting_since_s = None  # nobody usable came, so wait afresh for the next person
            return
        state.next_fit_samples = total + int(np.clip(total, 20, MOST_SAMPLES_BETWEEN_FITS))
        if fitter:
            evidence = copy.deepcopy(state.evidence)
            self._fitting = fitter.submit(estimate_camera, evidence, state.knowns), must_decide
        else:
            self._judge(estimate_camera(state.evidence, state.knowns), must_decide)

    def _judge(self, estimate: Estimate, must_decide: bool) -> None:
        state = self.state
        is_good = estimate.distance_error <= GOOD_ERROR and estimate.people >= GOOD_PEOPLE
        if not (must_decide or is_good):
            return
        if problem := find_problem(estimate, state.knowns):
            if state.placer is None and state.problem is None:
                state.problem = problem
                log.warning("%s", problem)
            return
        error_now = self.calibrations[-1].distance_error if state.placer else None
        if error_now is None or estimate.distance_error <= MUCH_BETTER * error_now:
            number = len(self.calibrations) + 1
            after_move = state.has_moved and number > 1
            self._adopt(calibrate_from_estimate(number, estimate, state.knowns, after_move))

    def _adopt(self, calibration: Calibration) -> None:
        state = self.state
        state.calibrations.append(calibration)
        builds = Builds(state.knowns.person_height_m)
        state.placer, state.problem = Placer(calibration.camera, builds), None
        log.info("Calibration %d: %s", calibration.id, calibration.summary)

    def _release(self, everything: bool = False) -> list[Located]:
        """Frames between keyframes wait for the next, since placing each one would be slow."""
        held, placer = self.state.held, self.state.placer
        frames = list(held)
        held.clear()
        if placer is None:
            return [_without_metres(tracks) for tracks in frames]
        released: list[Located] = []
        for tracks in frames:
            held.append(tracks)
            if placer.is_due(tracks) or (everything and tracks is frames[-1]):
                released += map(self._locate, held, placer.place(list(held)))
                held.clear()
        return released

    def _locate(self, tracks: Tracks, positions: np.ndarray) -> Located:
        calibration = self.calibrations[-1]
        bearing_deg = calibration.camera.compute_bearing(positions)
        return Located(
            tracks, positions, bearing_deg, calibration.camera.handedness, calibration.id
        )


def _without_metres(tracks: Tracks) -> Located:
    return Located(tracks, np.full((len(tracks), 2), np.nan), np.full(len(tracks), np.nan), 1, None)


def _measure_length(lines: np.ndarray) -> float:
    return float(np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1).sum())
