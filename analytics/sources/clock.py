"""A live camera's two times: `time_s`, which only rises, and the system clock's `timestamp`."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from analytics.store.rows import Stamp

LEAST_STEP_S = 0.001  # for frames that arrive together
JUMP_S = 2.0  # a stream's timestamps that outrun the arrivals by more have been reset
# A camera's clock gains or loses seconds a day. Beyond this it is eased back, at this rate.
TOLERATED_DRIFT_S = 0.5
EASING = 0.001
# Time services slew the system clock by less than this, and a change costs a gap in the tables.
LEAST_CHANGE_S = 2.0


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


class SystemClock:
    """Ties `time_s` to the system clock, from the first arrival on. `last` is an earlier run's."""

    def __init__(self, arrived: float, last: Stamp | None) -> None:
        self.zero = arrived  # time.monotonic() where time_s is 0
        self.epoch = now = _to_system_time(arrived)  # and the timestamp there
        if last and last.timestamp:
            last_s, pause_s = last.time_s or 0.0, (now - last.timestamp).total_seconds()
            self.zero -= last_s + max(pause_s, LEAST_STEP_S)
            self.epoch = last.timestamp - timedelta(seconds=last_s)

    def follow(self) -> float:
        """By how many seconds the system clock has been set since the last call, if it has."""
        epoch = _to_system_time(self.zero)
        change_s = (epoch - self.epoch).total_seconds()
        if abs(change_s) < LEAST_CHANGE_S:
            return 0.0
        self.epoch = epoch
        return change_s


def _to_system_time(monotonic_s: float) -> datetime:
    # The middle one of three, as the process may be held up between its looks at the two clocks.
    readings = [
        datetime.now(UTC) - timedelta(seconds=time.monotonic() - monotonic_s) for _ in range(3)
    ]
    return sorted(readings)[1]
