"""Waiting longer after each failure."""

from dataclasses import dataclass


@dataclass
class Backoff:
    first_s: float
    longest_s: float
    factor: float = 2
    _last_s: float = 0.0

    def lengthen(self) -> float:
        """The next wait."""
        self._last_s = min(self.factor * self._last_s or self.first_s, self.longest_s)
        return self._last_s

    def reset(self) -> None:
        self._last_s = 0.0


def make_login_backoff() -> Backoff:
    """At most four logins in half an hour: cameras lock a user out after five to seven."""
    return Backoff(first_s=120, longest_s=1800, factor=3)
