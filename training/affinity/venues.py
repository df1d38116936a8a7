"""The rendered rooms of analytics.scenes, as labelled positions without pictures."""

import numpy as np

from analytics.scenes.venues import stage_venue
from fformation.grouping.recording import Recording, Rows
from training.affinity.sets import LabelledSet


def record_venue(kind: str, seed: int, times: np.ndarray) -> LabelledSet:
    scene = stage_venue(kind, seed, duration_s=times[-1] + 1)
    poses = [actor.pose(time_s) for time_s in times for actor in scene.actors]
    count = len(scene.actors)
    rows = Rows.complete(
        np.tile(np.arange(1, count + 1), len(times)),
        np.array([pose.position for pose in poses], float).reshape(-1, 2),
        body_deg=np.array([pose.body_deg for pose in poses]),
        head_deg=np.array([pose.head_deg for pose in poses]),
        body_confidence=np.full(len(poses), 0.95),
        head_confidence=np.full(len(poses), 0.9),
        seated=np.array([pose.seated for pose in poses], float),
    )
    frames = np.arange(len(times))
    recording = Recording(frames, times, count * np.arange(len(times) + 1), rows)
    truth = {n: list(map(set, scene.find_groups(at_s).values())) for n, at_s in enumerate(times)}
    return LabelledSet(recording, truth, frames.tolist(), [top[:, :2] for top in scene.tables])
