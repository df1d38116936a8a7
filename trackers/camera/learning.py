"""When a camera that calibrates itself tries a fit, and which fits it takes."""

import copy
import logging
from concurrent.futures import Executor, Future
from dataclasses import dataclass

import numpy as np

from trackers.camera.calibration import find_problem
from trackers.camera.estimate import CameraFit, Knowns, estimate_camera
from trackers.camera.evidence import Evidence

log = logging.getLogger(__name__)

GOOD_ERROR = 0.08  # a fit with this distance error is taken without waiting for more,
GOOD_PEOPLE = 8  # given enough people for their average height to be usual
POOR_ERROR = 0.10  # a calibration worse than this may be replaced,
MUCH_BETTER = 0.7  # by one with at most this share of its error, as a change ends all groups
# A fit takes about a second, so each waits for twice the samples of the last, within these limits.
FIRST_FIT_SAMPLES, MOST_SAMPLES_BETWEEN_FITS = 400, 20_000


@dataclass
class LearningState:
    """Of one view."""

    knowns: Knowns
    evidence: Evidence
    problem: str | None = None  # why no fit would do
    waiting_since_s: float | None = None  # for a calibration, from the first person
    next_fit_samples: int = FIRST_FIT_SAMPLES


class Learner:
    """`error_now` is that of the calibration in use, or None. With a `fitter`, fits run there."""

    def __init__(self, state: LearningState, patience_s: float, fitter: Executor | None) -> None:
        self.state, self._patience_s, self._fitter = state, patience_s, fitter
        self._fitting: tuple[Future[CameraFit], bool] | None = None  # and whether it must decide

    def advance(self, time_s: float, error_now: float | None) -> CameraFit | None:
        """A fit to use from now on, if one is due and will do."""
        state = self.state
        if self._fitting:
            fit, must_decide = self._fitting
            if not fit.done():
                return None
            self._fitting = None
            return self._judge(fit.result(), must_decide, error_now)
        if state.waiting_since_s is None:
            return None
        is_undecided = error_now is None and state.problem is None
        is_overdue = is_undecided and time_s - state.waiting_since_s >= self._patience_s
        if not (is_overdue or state.evidence.total >= state.next_fit_samples):
            return None
        return self._fit(is_overdue or not is_undecided, error_now, self._fitter)

    def decide(self) -> CameraFit | None:
        """The best first calibration that there is, as no more will be seen."""
        self._fitting = None
        return self._fit(must_decide=True, error_now=None, fitter=None)

    def _fit(
        self, must_decide: bool, error_now: float | None, fitter: Executor | None
    ) -> CameraFit | None:
        state, total = self.state, self.state.evidence.total
        if not len(state.evidence.samples):
            state.waiting_since_s = None  # nobody usable came, so wait afresh for the next person
            return None
        state.next_fit_samples = total + int(np.clip(total, 20, MOST_SAMPLES_BETWEEN_FITS))
        if fitter is None:
            return self._judge(
                estimate_camera(state.evidence, state.knowns), must_decide, error_now
            )
        evidence = copy.deepcopy(state.evidence)
        self._fitting = fitter.submit(estimate_camera, evidence, state.knowns), must_decide
        return None

    def _judge(
        self, fit: CameraFit, must_decide: bool, error_now: float | None
    ) -> CameraFit | None:
        if not (must_decide or (fit.distance_error <= GOOD_ERROR and fit.people >= GOOD_PEOPLE)):
            return None
        if problem := find_problem(fit, self.state.knowns):
            if error_now is None and self.state.problem is None:
                self.state.problem = problem
                log.warning("%s", problem)
            return None
        return fit if error_now is None or fit.distance_error <= MUCH_BETTER * error_now else None
