from dataclasses import replace

import numpy as np
import pytest

from analytics.scenes.furniture import Furnishing, Solid
from analytics.scenes.looks import invent_look
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.scene import FURNITURE, Scene
from analytics.scenes.script import Actor
from analytics.scenes.venues import KINDS, stage_venue
from fformation.features import HEAD_M

LEVEL = Pinhole(height_m=1.0, tilt_deg=0, field_of_view_deg=40, distance_m=6, size=(320, 240))
WIDE = Pinhole(3, 35, 105, 3.5, size=(320, 180), fisheye=0.6, roll_deg=3)


def test_a_wide_lens_bends_lines_and_its_rays_lead_back():
    line = np.linspace((-3, 2, 2), (3, 2, 2), 7)
    seen = WIDE.project(line)
    assert WIDE.position + WIDE.to_rays(seen[:, :2]) * seen[:, 2:] == pytest.approx(line)
    assert seen[[0, -1], 1].mean() - seen[3, 1] > 3
    edges = replace(WIDE, roll_deg=0).to_rays(np.array([[0.0, 90], [320, 90]]))
    edges /= np.linalg.norm(edges, axis=1, keepdims=True)
    assert np.degrees(np.arccos(edges[0] @ edges[1])) == pytest.approx(105)


def test_a_counter_hides_the_legs_behind_it_and_not_those_before_it():
    counter = Furnishing(
        "cabinet", [Solid(np.array([0, 0, 0.5]), np.array([4, 0.1, 1]), np.zeros(3))]
    )
    actors = [Actor(invent_look(2, 1.7), at, 270) for at in [(-1, 0.5), (1, -0.5)]]
    shot = Scene(LEVEL, actors, 1, furniture=[counter]).shoot(0)
    truth = shot.truth
    assert truth.feet_seen.tolist() == [False, True]
    assert truth.head_seen.all()
    assert truth.visible_boxes[:, 3] / truth.boxes[:, 3] == pytest.approx([0.41, 1], abs=0.04)
    for person, box in zip(truth.ids, truth.visible_boxes, strict=True):
        rows = np.nonzero(shot.owners == person)[0]
        assert (rows.min(), np.ptp(rows)) == pytest.approx(box[[1, 3]], abs=3)
    assert shot.owners[150, 160] == FURNITURE


def test_heads_have_their_height_and_size():
    adult, child = (Actor(invent_look(2, tall), (x, 0), 0) for x, tall in [(-1, 1.75), (0, 1.2)])
    rolling = Actor(invent_look(2, 1.75), (1, 0), 0, seat="wheelchair")
    truth = Scene(LEVEL, [adult, child, rolling], 1).truth(0)
    assert truth.seated.tolist() == [False, False, True]
    assert truth.head_positions[:, 2] == pytest.approx([1.64, 1.11, 1.23], abs=0.02)
    sizes_m = truth.heads[:, 2] * LEVEL.distance_m / LEVEL.focal_px
    assert sizes_m == pytest.approx(HEAD_M * np.array([1, 0.86, 1]), rel=0.04)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_room_has_what_it_should(kind):
    scene = stage_venue(kind, 1, WIDE)
    truth = scene.truth(20)
    assert len(truth.ids) >= 5
    assert bool(truth.groups) == (kind not in ("queue", "audience"))
    assert bool(scene.tables) == (kind not in ("queue", "audience"))
    assert (truth.seated.mean() > 0.3) == (kind != "queue")
    if kind == "visit":
        seated = set(truth.ids[truth.seated])
        assert any(0 < len(seated & set(group)) < len(group) for group in truth.groups)
