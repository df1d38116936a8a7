"""The stage that puts tracked people on the floor, calibrating the camera if nobody has."""

import logging
from collections import deque
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

import numpy as np

from trackers.boxes import SEATED, Tracks
from trackers.camera import stature
from trackers.camera.background import Background
from trackers.camera.bodies import WIDTH_PER_HEIGHT
from trackers.camera.builds import Builds
from trackers.camera.calibration import (
    Calibration,
    calibrate_from_estimate,
    calibrate_from_settings,
)
from trackers.camera.drift import undo_boxes, undo_points, undo_tracks
from trackers.camera.estimate import CameraFit, Knowns
from trackers.camera.evidence import Evidence
from trackers.camera.learning import POOR_ERROR, Learner, LearningState
from trackers.camera.lines import LINES_EVERY_S, find_lines
from trackers.camera.located import Located
from trackers.camera.model import Camera
from trackers.camera.placement import Placed, Placer
from trackers.camera.postures import PostureLabels
from trackers.camera.settings import CameraSettings
from trackers.camera.table_boxes import TableBoxes
from trackers.camera.tables import Layout, TableTop, list_boxes
from trackers.camera.watch import LONGEST_DOUBT_S, CameraWatch, WatchState

log = logging.getLogger(__name__)

LONGEST_HOLD_S = 120.0  # of frames that wait for a calibration
LIVE_PATIENCE_S = 15.0  # after which a live camera makes do with a rough one
RECALLED_LOOKS = 60  # what an earlier run's tables count for, against new looks
MOVING = (
    "The camera moved by more than can be followed, so people have no positions, and no groups, "
    "while it moves. Mount it, or keep it on one view."
)


@dataclass(frozen=True)
class Move:
    """A move of the camera that the tracks, which lag behind the pictures, have yet to reach."""

    last_in_place_s: float
    still_from_s: float
    is_back: bool  # to the view that the run began with
    evidence: Evidence  # for the view after it


@dataclass
class LocatorState:
    learning: LearningState
    calibrations: list[Calibration] = field(default_factory=list)
    placer: Placer | None = None  # None while no calibration holds
    is_checked: bool = False  # the user's calibration gives people possible heights
    labels: PostureLabels = field(default_factory=PostureLabels)
    layout: Layout = field(default_factory=Layout)
    watch: WatchState = field(default_factory=WatchState)
    unchecked: deque[Tracks] = field(default_factory=deque)  # waiting for the watch
    held: deque[Tracks] = field(default_factory=deque)  # waiting for a calibration or a keyframe
    lines_found_s: float = -np.inf
    moves: deque[Move] = field(default_factory=deque)
    still_from_s: float = -np.inf
    has_moved: bool = False
    was_moving: bool = False  # for long enough to leave people unplaced


class FloorLocator:
    """Tracks wait for the first calibration: with `hold` for a good one, and else only briefly.

    A fit takes about a second. With a `fitter` it runs there, and `push` returns meanwhile.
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
        self._patience_s, self._fitter = LONGEST_HOLD_S if hold else LIVE_PATIENCE_S, fitter
        knowns = Knowns(
            settings.person_height_m,
            settings.intrinsics.to_lens(picture_size) if settings.intrinsics else None,
            settings.field_of_view_deg,
            settings.height_m,
            settings.tilt_deg,
        )
        self.state = state or LocatorState(LearningState(knowns, Evidence(picture_size)))
        self._learner = Learner(self.state.learning, self._patience_s, fitter)
        if state is None and (given := calibrate_from_settings(settings, picture_size)):
            self._adopt(given)

    @property
    def calibrations(self) -> list[Calibration]:
        return self.state.calibrations

    @property
    def tables(self) -> list[TableTop]:
        return self.state.layout.tables

    @property
    def camera(self) -> Camera | None:
        return self.state.placer.camera if self.state.placer else None

    @property
    def problem(self) -> str | None:
        """Why some who were seen have no metres, and what to do about it."""
        return MOVING if self.state.was_moving else self.state.learning.problem

    @property
    def is_holding(self) -> bool:
        """Whether frames are waiting for a calibration."""
        return self.state.placer is None and bool(self.state.held)

    def recall(self, calibrations: list[Calibration], current_id: int | None) -> None:
        """Carries on with an earlier run's calibrations. With no current one, it finds its own."""
        state = self.state
        state.calibrations = [known for known in calibrations if known.id != current_id]
        state.placer, state.has_moved = None, current_id is None
        for known in calibrations:
            if known.id == current_id:
                self._adopt(known)

    def look(
        self,
        time_s: float,
        image: np.ndarray | Background,
        boxes: np.ndarray,
        tables: np.ndarray | None = None,
    ) -> None:
        """Takes each keyframe with its people's and tables' boxes, before that moment's tracks.

        It watches for a moved camera, and notes straight edges while they could help.
        """
        state, watch = self.state, CameraWatch(self.state.watch)
        if isinstance(image, Background):
            long_side_px = max(state.learning.evidence.picture_size)
            corners = image.corners and replace(image.corners, time_s=time_s)
            has_moved = corners and watch.compare(corners, long_side_px, boxes)
        else:
            has_moved = watch.update(time_s, image, boxes)
        if has_moved:
            self.restart(*state.watch.move, is_back=state.watch.is_home)
        if state.watch.doubted_s < np.inf:
            return
        evidence = state.moves[-1].evidence if state.moves else state.learning.evidence
        if tables is not None:
            steadied = undo_boxes(state.watch.drift, tables[:, :4])
            evidence.tables.add(np.column_stack([steadied, tables[:, 4]]))
        is_due = state.watch.cleared_s == time_s and time_s - state.lines_found_s >= LINES_EVERY_S
        if is_due and (state.moves or self._is_learning()):
            lines = image.lines if isinstance(image, Background) else find_lines(image, boxes)
            if lines is None:
                return
            lines = undo_points(state.watch.drift, lines)
            # A blank picture, as when a camera starts, is worth another look soon.
            state.lines_found_s = time_s if len(lines) else time_s - LINES_EVERY_S + 2
            evidence.lines = max(evidence.lines, lines, key=_measure_length)

    def recall_tables(self, tables: list[TableTop], calibration_id: int | None) -> None:
        """Takes the tables that an earlier locator found with that calibration as in this view."""
        rows = [(*box, 1.0) for box in list_boxes(tables, calibration_id)]
        self.state.learning.evidence.tables = TableBoxes(
            np.reshape(rows, (-1, 5)), RECALLED_LOOKS if rows else 0
        )

    def push(self, tracks: Tracks) -> list[Located]:
        """Raises CalibrationError if the user's calibration turns out not to be in metres."""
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
            return self._decide() + [self._pass_moving(tracks) for tracks in rest]
        return [located for tracks in rest for located in self._take(tracks)] + self._decide()

    def restart(
        self, at_time_s: float, still_from_s: float | None = None, is_back: bool = False
    ) -> None:
        """The camera moved after `at_time_s`, and was at rest again by `still_from_s`.

        Tracks up to the first time keep the old calibration, however late they arrive, and those
        between the two get no metres. `look` calls this by itself.
        """
        evidence = Evidence(self.state.learning.evidence.picture_size)
        self.state.moves.append(Move(at_time_s, still_from_s or at_time_s, is_back, evidence))
        self.state.lines_found_s = -np.inf

    def _take(self, tracks: Tracks) -> list[Located]:
        state, now = self.state, tracks.time_s
        released = []
        while state.moves and now > state.moves[0].last_in_place_s:
            released += self._decide()
            self._start_again(state.moves.popleft())
        if (drift := CameraWatch(state.watch).pop_drift(now)) is not None:
            tracks = replace(tracks, drift=drift)
        if now < state.still_from_s:
            return [*released, self._pass_moving(tracks)]
        learning = state.learning
        if learning.waiting_since_s is None and len(tracks):
            learning.waiting_since_s = now
        if self._is_learning():
            learning.evidence.add(undo_tracks(tracks))
            error_now = self.calibrations[-1].distance_error if state.placer else None
            self._adopt_fit(self._learner.advance(now, error_now))
        elif self._is_unchecked():
            known = learning.evidence.total
            learning.evidence.add(undo_tracks(tracks))
            if learning.evidence.total > known:
                state.is_checked = stature.check_units(self.calibrations[-1], learning.evidence)
        state.held.append(tracks)
        since_s = learning.waiting_since_s
        if state.placer is None and since_s is not None and now - since_s < LONGEST_HOLD_S:
            return released
        return released + self._release()

    def _decide(self) -> list[Located]:
        if self.is_holding:
            self._adopt_fit(self._learner.decide())
        elif self._is_unchecked():
            stature.check_units(self.calibrations[-1], self.state.learning.evidence, is_final=True)
        return self._release(everything=True)

    def _start_again(self, move: Move) -> None:
        state = self.state
        knowns = replace(state.learning.knowns, height_m=None, tilt_deg=None)
        if state.placer:
            log.warning(
                "The camera moved at about %.0f s, so its calibration no longer holds. Masks stay "
                "where they were in the picture.",
                move.last_in_place_s,
            )
            lens = state.placer.camera.lens
            knowns = replace(knowns, earlier_field_of_view_deg=lens.field_of_view_deg)
            if self.calibrations[-1].method != "people":
                knowns = replace(knowns, person_height_m=state.placer.builds.height_m)
        state.learning = LearningState(knowns, move.evidence)
        self._learner = Learner(state.learning, self._patience_s, self._fitter)
        state.placer, state.still_from_s, state.has_moved = None, move.still_from_s, True
        if move.is_back and self.calibrations and self.calibrations[0].method != "people":
            given = self.calibrations[0]
            changes = {"id": len(self.calibrations) + 1}
            summary = f"The first view is back. {given.summary}"
            self._adopt(given.model_copy(update=changes | {"summary": summary}))

    def _is_learning(self) -> bool:
        if self.state.placer is None:
            return True
        current = self.calibrations[-1]
        return current.method == "people" and (current.distance_error or 0) > POOR_ERROR

    def _is_unchecked(self) -> bool:
        is_given = self.state.placer is not None and self.calibrations[-1].method != "people"
        return is_given and not self.state.is_checked

    def _adopt_fit(self, fit: CameraFit | None) -> None:
        if fit:
            number, knowns = len(self.calibrations) + 1, self.state.learning.knowns
            self._adopt(
                calibrate_from_estimate(number, fit, knowns, self.state.has_moved and number > 1)
            )

    def _adopt(self, calibration: Calibration) -> None:
        state = self.state
        state.calibrations.append(calibration)
        usual = [state.learning.knowns.person_height_m, WIDTH_PER_HEIGHT, calibration.head_m]
        state.placer = Placer(calibration.camera, Builds(np.array(usual)))
        state.learning.problem = None
        log.info("Calibration %d: %s", calibration.id, calibration.summary)

    def _release(self, everything: bool = False) -> list[Located]:
        """Frames between keyframes wait for the next, since placing each one would be slow."""
        held, placer = self.state.held, self.state.placer
        frames = list(held)
        held.clear()
        if placer is None:
            return [self._pass(tracks) for tracks in frames]
        released: list[Located] = []
        for tracks in frames:
            held.append(tracks)
            if placer.is_due(tracks) or (everything and tracks is frames[-1]):
                released += map(self._locate, held, placer.place([*map(undo_tracks, held)]))
                held.clear()
        return released

    def _locate(self, tracks: Tracks, placed: Placed) -> Located:
        state, calibration = self.state, self.calibrations[-1]
        camera, (positions, error_m, seated) = calibration.camera, placed
        boxes = state.learning.evidence.tables
        return Located(
            tracks,
            positions,
            error_m,
            camera.compute_bearing(positions),
            camera.handedness,
            calibration.id,
            state.labels.update(tracks, seated),
            state.layout.update(tracks.time_s, calibration, boxes, self.settings),
        )

    def _pass(self, tracks: Tracks) -> Located:
        """Without metres. The network may still know who is seated."""
        places, errors, bearings = (np.full((len(tracks), *to), np.nan) for to in [(2,), (), ()])
        seated = self.state.labels.update(tracks, tracks.get_cues()[:, SEATED])
        return Located(tracks, places, errors, bearings, 1, None, seated)

    def _pass_moving(self, tracks: Tracks) -> Located:
        self.state.was_moving |= len(tracks) > 0
        return self._pass(tracks)


def _measure_length(lines: np.ndarray) -> float:
    return float(np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1).sum())
