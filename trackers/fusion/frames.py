"""When the floor's frames and ticks are."""

import math
from dataclasses import dataclass

MOST_TICKS_PER_S = 5.0  # people are followed at this rate at most, and read at every frame


@dataclass(frozen=True)
class FrameGrid:
    """Frame k of the floor is at `start_s + k / fps` on the shared clock."""

    start_s: float
    fps: float
    stride: int = 1  # only every so many frames have rows

    @property
    def frames_per_tick(self) -> int:
        return self.stride * math.ceil(self.fps / self.stride / MOST_TICKS_PER_S - 0.01)

    @property
    def step_s(self) -> float:
        return self.frames_per_tick / self.fps

    def to_time_s(self, tick: int) -> float:
        return self.start_s + tick * self.step_s

    def to_tick(self, time_s: float) -> int:
        """The last one by this time."""
        return math.floor((time_s - self.start_s) / self.step_s + 1e-6)
