"""A live camera's clock, and the check for black and frozen pictures."""

import numpy as np
import pytest

from analytics.media.video import read_video
from analytics.sources.clock import LiveClock
from analytics.sources.picture_check import PictureCheck
from benchmarks.servers import film

NOISE = np.random.default_rng(0).integers(0, 255, (10, 48, 64, 3), np.uint8)


def test_the_live_clock_rises_through_resets_and_jumps_and_includes_outages():
    clock = LiveClock()
    times = [clock.tell(*pair) for pair in [(7, 0), (8, 1.2), (0, 2.2), (1, 3), (9000, 4)]]
    clock.reconnect()
    assert [*times, clock.tell(0, 60)] == pytest.approx([0, 1, 2, 3, 4, 60])


def test_the_live_clock_does_not_drift_with_the_camera():
    clock = LiveClock()
    for second in range(86_400):
        time_s = clock.tell(second * 1.0002, second)
    assert time_s == pytest.approx(second, abs=0.6)


@pytest.mark.parametrize(
    ("scene", "problem"), [("still", None), ("frozen", "frozen"), ("black", "black")]
)
def test_a_frozen_or_black_picture_is_told_from_a_still_scene(tmp_path, scene, problem):
    room = np.kron(NOISE[0, :12, :16] // 2 + 60, np.ones((10, 10, 1)))
    noise = np.random.default_rng(1).normal(0, 4, (60, *room.shape))
    pictures = {"still": room + noise, "frozen": room + noise[:1] + 0 * noise, "black": abs(noise)}
    path = film(tmp_path / "a.mp4", pictures[scene].clip(0, 255).astype(np.uint8), 10)
    check = PictureCheck(frozen_s=3)
    found = [check.check(frame.picture, frame.time_s, True) for frame in read_video(path)]
    assert set(found[40:]) == {problem and f"its picture is {problem}"}
