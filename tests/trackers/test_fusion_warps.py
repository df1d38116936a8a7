from dataclasses import replace

import numpy as np

from trackers.fusion.sightings import Sightings
from trackers.fusion.warps import Warp


def test_a_bent_floor_is_straightened_where_people_were_shared_and_nowhere_else():
    true = np.random.default_rng(0).uniform([0, 0, 1.5], [12, 6, 1.9], (2000, 3))
    bent = true + true[:, :1] ** 2 * [0.003, -0.002, 0.001]
    sightings = Sightings(points=bent, covariance=np.tile(0.01 * np.eye(3), (len(true), 1, 1)))
    warp, before = Warp(), Warp().correct(sightings, error_m=0.2)
    for _ in range(6):
        corrected = warp.correct(sightings, error_m=0.2)
        # The floor is half way between this camera and one that is right.
        warp = warp.learn(corrected, (corrected.points + true) / 2, step_s=0.5)
    misses_m = [np.linalg.norm(each.points - true, axis=1).mean() for each in (before, corrected)]
    assert misses_m[1] < misses_m[0] / 3
    assert (corrected.covariance[:, 0, 0] < before.covariance[:, 0, 0] / 2).all()
    far = warp.correct(replace(sightings, points=bent + 40), error_m=0.2)
    assert np.allclose(far.points, bent + 40)
    assert np.allclose(far.covariance, before.covariance)
