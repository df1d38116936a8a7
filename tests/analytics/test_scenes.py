from dataclasses import replace

import numpy as np
import pytest

from analytics.scenes.figure import BodyPose, pose_figure
from analytics.scenes.looks import invent_look
from analytics.scenes.mingle import mingle
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.portrait import render_portrait
from analytics.scenes.raster import draw_figure
from analytics.scenes.reception import stage_reception
from analytics.scenes.scene import Scene
from analytics.scenes.script import Actor, Circle
from fformation.directions import compute_error, to_degrees
from trackers.camera.lens import Lens
from trackers.camera.model import Camera

LEVEL = Pinhole(height_m=1.0, tilt_deg=0, field_of_view_deg=40, distance_m=6, size=(320, 240))


def stand(position, facing_deg=0.0, height_m=1.7):
    return Actor(invent_look(2, height_m), position, facing_deg)


def test_a_seed_fixes_the_pixels():
    assert np.array_equal(render_portrait(5).picture, render_portrait(5).picture)
    first, again, other = (mingle(seed, LEVEL, people=2).shoot(9).picture for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("seed", range(8))
def test_a_portraits_box_is_tight_and_holds_the_head(seed):
    portrait = render_portrait(seed)
    left, top, width, height = portrait.box
    rows, columns = np.nonzero(portrait.opacity > 60)
    assert max(width, height) == pytest.approx(128)
    assert rows.min() == pytest.approx(top, abs=2)
    if not portrait.seated:
        drawn = columns.min(), columns.max() + 1, rows.max() + 1
        assert drawn == pytest.approx((left, left + width, top + height), abs=2)
    u, v = portrait.head[:2].astype(int)
    assert portrait.opacity[v, u] == 255


@pytest.mark.parametrize(("floor_deg", "view_deg"), [(270, 0), (0, 90), (90, 180), (180, 270)])
def test_view_angles_count_from_facing_the_camera(floor_deg, view_deg):
    truth = Scene(LEVEL, [stand((0, 0), floor_deg)], 1).truth(0)
    assert compute_error(truth.body_view_deg, view_deg) < 1e-6


@pytest.mark.parametrize(("head_deg", "side"), [(0, 1), (180, -1)])
def test_the_face_is_drawn_on_the_side_that_the_head_turns_to(head_deg, side):
    close = replace(LEVEL, size=(960, 720))
    sprite = draw_figure(
        pose_figure(invent_look(11), BodyPose(body_deg=270, head_deg=head_deg)), close
    )
    head = sprite.pixels[: len(sprite.pixels) // 9]
    skin, everything = np.nonzero(head[..., 0] > 110)[1], np.nonzero(head[..., 3])[1]
    assert side * (skin.mean() - everything.mean()) > 3


def test_figures_have_their_height_and_no_holes():
    scene = Scene(LEVEL, [stand((-0.8, 0), 270, 1.2), stand((0.8, 0), 270, 1.8)], 1)
    heights_m = scene.truth(0).boxes[:, 3] * LEVEL.distance_m / LEVEL.focal_px
    assert heights_m == pytest.approx([1.2, 1.8], rel=0.04)
    pixels = draw_figure(pose_figure(invent_look(2), BodyPose(body_deg=270)), LEVEL).pixels
    height, width = pixels.shape[:2]
    chest = pixels[height // 4 : height * 2 // 5, width * 2 // 5 : width * 3 // 5]
    assert (chest[..., 3] == 255).all()


def test_the_nearer_person_hides_the_farther_and_nobody_shows_from_behind_the_camera():
    behind, front, out = stand((0.1, 1), 270), stand((0, -1), 270), stand((0, -8))
    shot = Scene(LEVEL, [behind, front, out], 1).shoot(0)
    assert shot.truth.ids.tolist() == [1, 2]
    assert shot.visibility[0] < 0.4
    assert shot.visibility[1] == 1


def test_a_script_walks_joins_and_leaves():
    chat = Circle((0, 0))
    host = stand((-0.65, 0)).join(chat, 180, until_s=20)
    guest = stand((2, 3)).wait(1).join(chat, 0, until_s=8).walk((2, 0)).turn_head(5, 60)
    scene = Scene(LEVEL, [host, guest], 12)
    assert [scene.truth(time_s).groups for time_s in (2, 6, 9)] == [[], [(1, 2)], []]
    before, after = scene.truth(2.5), scene.truth(2.6)
    heading_deg = to_degrees(after.positions - before.positions)
    assert compute_error(heading_deg, before.body_deg)[1] < 1
    talking = scene.truth(6)
    assert talking.positions[1] == pytest.approx((0.65, 0))
    assert (talking.body_deg[1], talking.head_deg[1]) == pytest.approx((180, 240))


@pytest.mark.parametrize(("tilt_deg", "view_deg"), [(0, 60), (20, 40), (30, 100), (70, 70)])
def test_a_party_suits_any_camera(tilt_deg, view_deg):
    pinhole = Pinhole.overlooking(tilt_deg, view_deg)
    scene = mingle(3, pinhole, head_turn_deg=(45, 70))
    truth = scene.truth(14)
    assert len(truth.ids) == 6
    assert truth.groups
    turned_deg = compute_error(truth.head_deg, truth.body_deg)
    assert 45 <= np.median(turned_deg) <= 70
    for group in truth.groups:
        rows = np.array(group) - 1
        inward_deg = to_degrees(truth.positions[rows].mean(0) - truth.positions[rows])
        assert compute_error(inward_deg, truth.body_deg[rows]).max() < 15
    lens = Lens.from_field_of_view(pinhole.size, view_deg)
    camera, points = Camera.from_mounting(lens, pinhole.height_m, tilt_deg), scene.ground_points()
    assert len(points) >= 6
    assert camera.to_floor(points[:, :2]) + pinhole.position[:2] == pytest.approx(points[:, 2:])


def test_a_party_that_cannot_fit_is_refused():
    with pytest.raises(ValueError, match="do not fit"):
        mingle(0, Pinhole.overlooking(20, 60, span_m=3), people=12)


def test_nobody_at_the_reception_walks_through_anyone():
    scene = stage_reception()
    paths = np.array([actor.follow(np.array(scene.times(10)))[:2] for actor in scene.actors])
    first, second = np.triu_indices(len(paths), 1)
    assert np.linalg.norm(paths[first] - paths[second], axis=1).min() > 0.6
