"""One rising time for a camera, through timestamp resets, reconnects and restarts."""

from dataclasses import dataclass

LEAST_STEP_S = 0.001
JUMP_S = 2.0
# A camera's clock gains or loses seconds a day. Beyond this it is eased back, at this rate.
TOLERATED_DRIFT_S = 0.5
EASING = 0.001


@dataclass
class LiveClock:
    """Follows the stream's own timestamps, and the time of arrival where those cannot be right."""

    last_s: float = -LEAST_STEP_S
    _own_s: float | None = None
    _arrived_s: float = 0.0

    def reconnect(self) -> None:
        self._own_s = None

    def tell(self, own_s: float | None, arrived_s: float) -> float:
        """`arrived_s` counts from the source's very first frame."""
        waited_s = arrived_s - self._arrived_s
        if own_s is None or self._own_s is None:
            step_s = arrived_s - self.last_s
        elif 0 < (step_s := own_s - self._own_s) <= waited_s + JUMP_S:
            behind_s = arrived_s - self.last_s - step_s
            if abs(behind_s) > TOLERATED_DRIFT_S:
                step_s *= 1 + (EASING if behind_s > 0 else -EASING)
        else:
            step_s = waited_s
        self._own_s, self._arrived_s = own_s, arrived_s
        self.last_s += max(step_s, LEAST_STEP_S)
        return round(self.last_s, 6)
