from dataclasses import replace

import numpy as np
import pytest

from tests.trackers.floor_people import SIZE, View, make_tracks
from trackers.camera import CameraSettings, FloorLocator

VIEW = View(70, 25, 3.5)
PLACE = np.array([1.0, 6.5])


def place(boxes, view=VIEW, fps=3):
    """The positions of one person with these boxes, through the true camera."""
    settings = CameraSettings(
        field_of_view_deg=view.field_of_view, height_m=view.height, tilt_deg=view.tilt
    )
    locator = FloorLocator(settings, SIZE, hold=True)
    frames = [make_tracks(index / fps, [box]) for index, box in enumerate(boxes)]
    return np.array([locator.push(tracks)[0].positions[0] for tracks in frames])


def approach(height, view=VIEW):
    return [view.box(PLACE + np.array([-0.3 * step, 0]), height) for step in range(12, -1, -1)]


@pytest.mark.parametrize("view", [VIEW, View(100, 60, 4), View(90, 90, 6), View(60, 5, 1.7)])
def test_the_position_is_the_bodys_centre_anywhere_in_the_picture(view):
    spots = view.find_places(np.random.default_rng(0), 20, reach=7)
    misses = [np.linalg.norm(place([view.box(spot)] * 3, view)[-1] - spot) for spot in spots]
    assert np.median(misses) < 0.12
    assert max(misses) < 0.3


@pytest.mark.parametrize("height", [1.55, 1.95])
def test_someone_who_steps_behind_a_table_is_placed_by_their_own_height(height):
    hidden = [VIEW.box(PLACE, height, hidden_below=0.8)] * 30
    assert np.linalg.norm(place(approach(height) + hidden)[13:] - PLACE, axis=1).max() < 0.3


def test_someone_first_seen_behind_a_table_is_not_placed_far_behind_it():
    # Taking the box's lower edge for the feet would be 1.9 m out.
    assert place([VIEW.box(PLACE, hidden_below=0.8)] * 9)[-1] == pytest.approx(PLACE, abs=0.5)


def test_feet_below_the_picture():
    near = np.array([0.3, 2.6])
    assert VIEW.project([[*near, 0]])[0, 1] > SIZE[1] + 100
    assert place([VIEW.box(near)] * 6)[-1] == pytest.approx(near, abs=0.2)


@pytest.mark.parametrize("hidden_below", [0, 0.7])
def test_someone_who_sits_down_stays_where_they_are(hidden_below):
    seated = [VIEW.box(PLACE, 1.3, hidden_below, girth=1.25)] * 60
    assert place(approach(1.72) + seated)[-1] == pytest.approx(PLACE, abs=0.35)


def test_a_child_is_placed_by_their_feet():
    assert place([VIEW.box(PLACE, 1.15, girth=0.7)] * 15)[-1] == pytest.approx(PLACE, abs=0.25)


@pytest.mark.parametrize("fps", [3, 25])
def test_standing_people_are_steady_and_walkers_do_not_trail(fps):
    shaky = VIEW.box(PLACE) + np.random.default_rng(0).normal(0, 2, (10 * fps, 4))
    steps = np.diff(place(shaky, fps=fps)[fps:], axis=0)
    raw = np.diff([place([box])[0] for box in shaky[fps:]], axis=0)
    assert np.abs(steps).mean() < 0.5 * np.abs(raw).mean()

    path = np.array([-2, 5]) + np.arange(3 * fps)[:, None] / fps * [1, 0.9]
    assert np.linalg.norm(place([VIEW.box(p) for p in path], fps=fps) - path, axis=1).max() < 0.3


def test_frames_between_keyframes_come_out_in_order_and_on_the_way():
    settings = CameraSettings(field_of_view_deg=70, height_m=3.5, tilt_deg=25)
    locator, located, truth = FloorLocator(settings, SIZE, hold=False), [], []
    for frame in range(60):
        places = [(-2 + frame / 20, 6), (3, 8)][: 2 if 13 < frame < 45 else 1]
        tracks = make_tracks(frame / 25, [VIEW.box(at) for at in places])
        truth.append(np.array(places))
        located += locator.push(replace(tracks, observed=tracks.observed & (frame % 8 == 0)))
        assert len(located) > frame - 8
    located += locator.flush()
    assert [at.tracks.time_s for at in located] == [frame / 25 for frame in range(60)]
    for at, places in zip(located, truth, strict=True):
        assert at.positions == pytest.approx(places, abs=0.2)
    assert (np.diff([at.positions[0, 0] for at in located]) > 0).all()
