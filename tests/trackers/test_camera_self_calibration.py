import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from analytics.store.state import dump_state, load_state
from tests.trackers.floor_people import (
    SIZE,
    View,
    make_tracks,
    measure_distance_error,
    run_through,
    walk_about,
)
from trackers.camera import CameraSettings, FloorLocator
from trackers.camera.evidence import CAPACITY, Evidence
from trackers.camera.locator import LONGEST_HOLD_S

VIEW = View(70, 25, 4)
PAIR = np.array([(-0.4, 7), (0.5, 7.5)])


def calibrate(frames, hold=True, **settings):
    locator = FloorLocator(CameraSettings(**settings), SIZE, hold)
    return locator, run_through(locator, frames)


def stand_still(seconds, **box):
    boxes = [VIEW.box(place, **box) for place in PAIR]
    return [(make_tracks(time_s, boxes), PAIR) for time_s in np.arange(0, seconds, 1 / 3)]


@pytest.mark.parametrize(
    ("view", "crowd"),
    [
        (View(40, 20, 5), {}),
        (View(100, 30, 3), {"reach": 7}),
        (View(60, 1, 1.6), {}),
        (View(90, 60, 4), {}),
        (View(110, 35, 3, fisheye=True), {"reach": 6}),
        (VIEW, {"children": 4}),
    ],
    ids=["narrow", "wide", "level", "steep", "barrel", "half children"],
)
def test_walking_people_calibrate_the_camera(view, crowd):
    frames = walk_about(view, seconds=16, **crowd)
    locator, located = calibrate(frames)
    assert measure_distance_error(frames, located) < 0.1
    assert locator.camera.lens.field_of_view_deg == pytest.approx(view.field_of_view, rel=0.2)
    assert [at.tracks for at in located] == [tracks for tracks, _ in frames]


def test_the_settings_fix_the_field_of_view_and_set_the_scale(caplog):
    with caplog.at_level(logging.INFO):
        locator, _ = calibrate(walk_about(VIEW, 6), field_of_view_deg=65, person_height_m=1.4)
    assert locator.camera.lens.field_of_view_deg == pytest.approx(65)
    assert locator.camera.height_m == pytest.approx(4 * 1.4 / 1.72, rel=0.08)
    (message,) = caplog.messages
    assert "1.40 m" in message
    assert "field of view is from the settings" in message


@pytest.mark.parametrize("case", ["whole", "no legs", "motionless"])
def test_two_people_standing_still_get_rough_metres_and_are_told_so(case):
    frames = stand_still(3, hidden_below=1.0 if case == "no legs" else 0)
    if case == "motionless":
        frames = [(replace(tracks, lifeless_ids=(1, 2)), truth) for tracks, truth in frames]
    locator, located = calibrate(frames)
    (calibration,) = locator.calibrations
    assert measure_distance_error(frames, located) < min(calibration.distance_error, 0.4)
    assert "mostly assumed" in calibration.summary
    assert "fformation calibrate" in calibration.summary


@pytest.mark.parametrize(
    "view", [View(80, 90, 7), View(180, 90, 3, fisheye=True), View(170, 40, 3, fisheye=True)]
)
def test_overhead_and_fisheye_views_get_advice_and_no_metres(view, caplog):
    locator, located = calibrate(walk_about(view, 15, reach=5))
    assert all(np.isnan(at.positions).all() and at.calibration_id is None for at in located)
    assert caplog.messages == [locator.problem]
    assert "fformation calibrate" in locator.problem


def test_an_empty_start_is_not_held_and_the_hold_is_bounded():
    locator = FloorLocator(CameraSettings(), SIZE, hold=True)
    assert all(len(locator.push(make_tracks(time_s, []))) == 1 for time_s in range(-500, 0))
    counts = [len(locator.push(tracks)) for tracks, _ in stand_still(LONGEST_HOLD_S + 2)]
    assert np.flatnonzero(counts)[0] / 3 == pytest.approx(LONGEST_HOLD_S, abs=0.5)
    assert sum(counts) == len(counts)


def test_live_tracks_wait_for_a_rough_calibration_and_a_poor_calibration_gives_way_to_a_good_one():
    walking = walk_about(VIEW, 25, start_s=20)
    walking = [(replace(tracks, ids=tracks.ids + 2), truth) for tracks, truth in walking]
    locator = FloorLocator(CameraSettings(), SIZE, hold=False)
    batches = [locator.push(tracks) for tracks, _ in stand_still(20) + walking]
    located = [at for batch in batches for at in batch]
    assert [len(batch) for batch in batches] == [0] * 45 + [46] + [1] * (len(batches) - 46)
    assert np.isfinite(located[0].positions).all()
    assert list(dict.fromkeys(at.calibration_id for at in located))[:2] == [1, 2]
    assert locator.calibrations[-1].distance_error < 0.15 < locator.calibrations[0].distance_error
    assert measure_distance_error(walking[-15:], located[-15:]) < 0.1


def test_resuming_from_saved_state_changes_nothing():
    frames = walk_about(VIEW, 12)
    _, expected = calibrate(frames, field_of_view_deg=70)
    locator, located = FloorLocator(CameraSettings(field_of_view_deg=70), SIZE, True), []
    for tracks, _ in frames:
        locator = FloorLocator(
            locator.settings, SIZE, True, load_state(dump_state(locator.state), type(locator.state))
        )
        located += locator.push(tracks)
    located += locator.flush()
    assert np.array_equal([at.positions for at in located], [at.positions for at in expected])


def test_memory_is_bounded_however_many_people_pass():
    evidence = Evidence(SIZE)
    settings = CameraSettings(field_of_view_deg=70, height_m=4, tilt_deg=25)
    locator, sizes = FloorLocator(settings, SIZE, hold=True), []
    boxes = [VIEW.box((x, 8)) for x in range(-4, 4)]
    for step in range(400):
        tracks = make_tracks(step * 2.0, boxes, ids=np.arange(8) + 8 * step + 1)
        evidence.add(tracks)
        locator.push(tracks)
        if step in (100, 399):
            sizes.append(len(dump_state(locator.state)))
    assert len(evidence.samples) <= CAPACITY < evidence.total
    assert sizes[1] < 1.05 * sizes[0]


def test_frames_are_taken_while_a_fit_waits_in_the_background_and_placed_after_it():
    frames, may_fit = walk_about(VIEW, 25), threading.Event()
    with ThreadPoolExecutor(1) as fitter:
        fitter.submit(may_fit.wait)
        locator = FloorLocator(CameraSettings(), SIZE, hold=False, fitter=fitter)
        early = [at for tracks, _ in frames[:-3] for at in locator.push(tracks)]
        assert locator.is_holding
        may_fit.set()
        fitter.submit(int).result()
        late = [at for tracks, _ in frames[-3:] for at in locator.push(tracks)]
    assert not early
    assert measure_distance_error(frames, late) < 0.15
