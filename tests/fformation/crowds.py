"""Scripted people for the grouping tests. A pose is (x_m, y_m, facing in degrees)."""

import numpy as np

from fformation.grouping import Grouper, GroupingSettings, People


def circle(size, radius=0.7, x=0.0, y=0.0, first_id=1):
    bearings = 2 * np.pi * np.arange(size) / size
    return {
        first_id + place: (x + radius * np.cos(b), y + radius * np.sin(b), np.degrees(b) + 180)
        for place, b in enumerate(bearings)
    }


def make_people(time_s, poses, confidence=0.95):
    rows = np.array(list(poses.values()), float).reshape(-1, 3)
    sure = np.full(len(rows), confidence)
    return People(
        time_s, np.array(list(poses), int), rows[:, :2], rows[:, 2], rows[:, 2], sure, sure
    )


def play(script, duration_s, rate_hz=5, noise=0.0, lag_s=10.0):
    """The groups at each time. `noise` is a multiple of 0.1 m and 17 degrees."""
    rng = np.random.default_rng(0)
    grouper, found = Grouper(GroupingSettings(lag_s=lag_s)), []
    times = (np.arange(round(duration_s * rate_hz)) / rate_hz).tolist()
    for time_s in times:
        poses = {
            person: pose + noise * rng.normal(0, [0.1, 0.1, 17])
            for person, pose in script(time_s).items()
        }
        found += grouper.push(make_people(time_s, poses, 0.9 if noise else 0.95))
    return dict(zip(times, found + grouper.flush(), strict=True))


def members(groups):
    return sorted(group.members for group in groups)


def share(found, expected, lag_s=10):
    """With a short lag, the first second goes to confirming a group."""
    from_s = 1 if lag_s <= 1 else 0
    return np.mean([members(groups) == expected for t, groups in found.items() if t >= from_s])
