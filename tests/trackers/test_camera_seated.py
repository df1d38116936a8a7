"""Placing and calibrating from the network's heads and postures, and the check of units."""

from dataclasses import replace

import numpy as np
import pytest

from tests.trackers.floor_people import (
    SIZE,
    View,
    make_seen,
    make_tracks,
    measure_distance_error,
    run_through,
)
from trackers.camera import CameraSettings, FloorLocator, Lens, measure_person_height
from trackers.camera.lines import compute_sag_misfit, join_edges
from trackers.errors import CalibrationError

VIEW = View(70, 25, 3.0)
PLACE = np.array([1.0, 5.5])
SEATED = {"height": 1.31, "seated": True}


def place(seen, view=VIEW):
    settings = CameraSettings(
        field_of_view_deg=view.field_of_view, height_m=view.height, tilt_deg=view.tilt
    )
    frames = [(make_seen(step / 3, [one]), None) for step, one in enumerate(seen)]
    return run_through(FloorLocator(settings, SIZE, hold=True), frames)


def seat_people(view, seconds=4, **how):
    spots = view.find_places(np.random.default_rng(0), 9, reach=4)
    seen = [view.see(spot, **how) for spot in spots]
    return [(make_seen(time_s, seen), spots) for time_s in np.arange(0, seconds, 0.5)]


@pytest.mark.parametrize(
    "how",
    [
        {**SEATED, "hidden_below": 0.75},
        {**SEATED, "hidden_below": 1.0},
        SEATED,
        {"hidden_below": 1.1},
        {"height": 1.15, "head_m": 0.21},
        {"height": 1.2, "head_m": 0.21, "hidden_below": 0.7},
    ],
    ids=["at a table", "head and shoulders", "on a chair", "at a bar", "child", "child at a table"],
)
@pytest.mark.parametrize("view", [VIEW, View(100, 50, 4.5), View(60, 12, 2.1)])
def test_someone_first_seen_so_is_placed_and_has_their_posture(view, how):
    last = place([view.see(PLACE, **how)] * 6, view)[-1]
    miss = np.linalg.norm(last.positions[0] - PLACE)
    assert miss < (0.5 if "head_m" in how else 0.3)
    assert miss < 2 * last.error_m[0] < 1.5
    assert last.seated[0] == ("seated" in how)


def test_a_raised_hand_moves_nobody():
    box, cues = VIEW.see(PLACE, **SEATED, hidden_below=0.75)
    raised = box + box[3] * np.array([0, -0.6, 0, 0.6])
    assert place([(raised, cues)] * 6)[-1].positions[0] == pytest.approx(PLACE, abs=0.25)


@pytest.mark.parametrize("how", [SEATED, {}], ids=["wheelchair", "walker"])
def test_someone_who_crosses_the_room_keeps_their_posture(how):
    path = np.linspace((-2, 5), (2, 6), 14)
    located = place([VIEW.see(at, **how) for at in path])
    assert np.abs([at.positions[0] for at in located] - path).max() < 0.3
    assert {at.seated[0] for at in located} == {bool(how)}


def test_a_posture_follows_a_sitting_down_but_no_slip_of_the_network():
    standing, seated = VIEW.see(PLACE), VIEW.see(PLACE, **SEATED, hidden_below=0.75)
    slip = seated[0], seated[1] * [1, 1, 1, 0.02, 1, 1]
    located = place([standing] * 9 + [seated] * 12 + [slip] + [seated] * 4)
    postures = [at.seated[0] for at in located]
    assert postures[:9] == [0] * 9 and postures[14:] == [1] * 12
    assert located[-1].positions[0] == pytest.approx(PLACE, abs=0.2)


def test_the_error_lies_along_the_line_of_sight():
    last = place([VIEW.see(PLACE, **SEATED, hidden_below=0.75)] * 3)[-1]
    variances, axes = np.linalg.eigh(last.covariance[0])
    assert variances[1] == pytest.approx(last.error_m[0] ** 2) and variances[1] > 3 * variances[0]
    assert abs(axes[:, 1] @ PLACE) == pytest.approx(np.linalg.norm(PLACE), rel=0.01)


@pytest.mark.parametrize("view", [VIEW, View(65, 40, 3.6)])
def test_four_seconds_of_seated_heads_calibrate_a_camera(view):
    frames = seat_people(view, **SEATED, hidden_below=0.9)
    locator = FloorLocator(CameraSettings(), SIZE, hold=True)
    located = run_through(locator, frames)
    assert locator.camera.height_m == pytest.approx(view.height, rel=0.08)
    # With no straight edges the field of view is a guess, and the camera knows it.
    assert measure_distance_error(frames, located) < min(
        0.2, locator.calibrations[0].distance_error
    )


def test_from_boxes_alone_a_room_of_still_half_people_is_seated():
    frames = seat_people(VIEW, **SEATED, hidden_below=0.6)
    settings = CameraSettings(field_of_view_deg=70, height_m=3, tilt_deg=25)
    bare = [(replace(tracks, cues=None), spots) for tracks, spots in frames]
    last = run_through(FloorLocator(settings, SIZE, hold=True), bare)[-1]
    assert np.mean(last.seated == 1) > 0.6
    assert np.median(np.linalg.norm(last.positions - frames[0][1], axis=1)) < 0.4


@pytest.mark.parametrize("bend", [0.0, -0.15, -0.3])
def test_long_edges_show_the_distortion_whichever_way_they_run(bend):
    random, lens = np.random.default_rng(0), Lens.from_field_of_view(SIZE, 110, bend)
    ends = lens.to_rays(random.uniform((0, 0), SIZE, (2, 30, 1, 2)))
    points = lens.to_pixels(ends[0] + np.linspace(0, 1, 4)[:, None] * (ends[1] - ends[0]))
    lines = np.stack([points[:, :-1], points[:, 1:]], axis=2).reshape(-1, 2, 2)
    edges = join_edges(lines + random.normal(0, 0.3, lines.shape), SIZE[0])
    bends = np.linspace(-0.4, 0.1, 21)
    costs = [
        (compute_sag_misfit(Lens.from_field_of_view(SIZE, 90, b), edges) ** 2).sum() for b in bends
    ]
    assert bends[np.argmin(costs)] == pytest.approx(bend, abs=0.03)


PEOPLE = {"standing": {}, "seated": {**SEATED, "hidden_below": 0.9}}


@pytest.mark.parametrize("how", PEOPLE.values(), ids=PEOPLE)
@pytest.mark.parametrize(
    ("per_metre", "words"), [(1 / 0.3048, "feet"), (10, "decimetres"), (0.3048, "m tall")]
)
def test_ground_points_in_other_units_are_refused(how, per_metre, words):
    points = VIEW.ground_points(4) * [1, 1, per_metre, per_metre]
    settings = CameraSettings(ground_points=points.tolist(), field_of_view_deg=70)
    with pytest.raises(CalibrationError, match=words):
        FloorLocator(settings, SIZE, hold=True).push(seat_people(VIEW, **how)[0][0])


def test_a_small_figure_on_a_screen_does_not_condemn_the_calibration():
    path = np.linspace((-2, 5), (2, 6), 20)
    located = place([VIEW.see(at, height=0.5, head_m=0.07) for at in path])
    assert len(located) == len(path)


def test_a_height_in_feet_is_refused_even_for_one_person_in_a_short_clip():
    settings = CameraSettings(field_of_view_deg=70, height_m=3 / 0.3048, tilt_deg=25)
    with pytest.raises(CalibrationError, match=r"5\.\d m tall.*feet"):
        run_through(FloorLocator(settings, SIZE, True), [(make_tracks(0, [VIEW.box(PLACE)]), None)])


@pytest.mark.parametrize(
    ("how", "height_m"), [({}, 1.72), (PEOPLE["seated"], 1.75), ({"height": 1.05}, 1.05)]
)
def test_the_implied_height_is_right_and_children_are_no_fault(how, height_m):
    settings = CameraSettings(field_of_view_deg=70, height_m=3, tilt_deg=25)
    locator, frames = FloorLocator(settings, SIZE, hold=True), seat_people(VIEW, 1, **how)
    assert len(run_through(locator, frames)) == 2
    tracks = frames[0][0]
    measured = measure_person_height(locator.camera, tracks.boxes, tracks.cues)
    assert measured == pytest.approx(height_m, abs=0.08)
    assert np.isnan(measure_person_height(locator.camera, np.zeros((0, 4))))
