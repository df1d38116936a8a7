import pickle

import cv2
import numpy as np
import pytest

from tests.trackers.floor_people import SIZE, View, make_tracks, measure_distance_error, walk_about
from trackers.camera import CameraSettings, CameraWatch, FloorLocator

NOBODY = np.zeros((0, 4))


def paint_room(seed):
    random = np.random.default_rng(seed)
    picture = np.full((SIZE[1], SIZE[0], 3), 120, np.uint8)
    for _ in range(400):
        shape = random.uniform((0, 0), SIZE) + random.normal(0, 25, (3, 2))
        cv2.fillPoly(picture, [shape.astype(np.int32)], random.uniform(30, 220, 3).tolist())
    return picture


ROOM, OTHER_ROOM = paint_room(0), paint_room(1)


def find_motion(right=0.0, down=0.0, turn_deg=0.0, zoom=1.0):
    motion = cv2.getRotationMatrix2D(np.divide(SIZE, 2), turn_deg, zoom)
    motion[:, 2] += right, down
    return motion


def move(*args, **named):
    return cv2.warpAffine(ROOM, find_motion(*args, **named), SIZE, borderMode=cv2.BORDER_REFLECT)


def watch(change, boxes=NOBODY, seconds=14):
    """The moves found when the picture changes at 3 s. A caption stays put throughout."""
    watcher, moves = CameraWatch(), []
    for time_s in range(seconds):
        picture = (ROOM if time_s < 3 else change(time_s)).copy()
        cv2.putText(
            picture, "CAMERA 2  LOBBY", (40, 80), cv2.FONT_HERSHEY_SIMPLEX, 2, (255,) * 3, 4
        )
        if watcher.update(time_s, picture, boxes):
            moves.append(watcher.state.move)
    return moves


@pytest.mark.parametrize(
    "picture", [move(down=95), move(right=250), move(turn_deg=12), move(zoom=1.3), OTHER_ROOM]
)
def test_a_move_is_reported_once_with_its_time(picture):
    assert watch(lambda _: picture) == [(2, 3)]


def wobble(time_s):
    return 30 * np.sin(time_s), 20 * np.sin(1.7 * time_s), 2 * np.sin(0.6 * time_s)


@pytest.mark.parametrize(
    "stray", [wobble, lambda time_s: (0, 18 * (time_s > 2), 0)], ids=["hand", "nudge"]
)
def test_slight_drift_is_followed(stray):
    view, place = View(), np.array([1.0, 8.0])
    settings = CameraSettings(field_of_view_deg=60, height_m=4, tilt_deg=25)
    locator, located, box = FloorLocator(settings, SIZE, hold=True), [], view.box(place)
    for time_s in range(9):
        right, down, turn_deg = stray(time_s)
        centre = find_motion(right, down, turn_deg) @ [*box[:2] + box[2:] / 2, 1]
        seen = np.append(centre - box[2:] / 2, box[2:])
        locator.look(time_s, move(right, down, turn_deg), seen[None])
        located += locator.push(make_tracks(time_s, [seen]))
    assert [at.calibration_id for at in located] == [1] * 9
    assert np.abs([at.positions[0] - place for at in located]).max() < 0.12
    assert located[-1].tracks.drift is not None and located[0].tracks.drift is None
    assert locator.problem is None


@pytest.mark.parametrize("seconds", [8, 20])
def test_a_panning_camera_leaves_people_unplaced_and_says_why(seconds):
    settings = CameraSettings(field_of_view_deg=60, height_m=4, tilt_deg=25)
    locator, located = FloorLocator(settings, SIZE, hold=True), []
    for time_s in range(seconds):
        locator.look(time_s, move(right=30 * time_s), NOBODY)
        located += locator.push(make_tracks(time_s, [View().box((0, 8))]))
    located += locator.flush()
    assert [at.calibration_id for at in located[:8]] == [1] * 3 + [None] * 5
    assert "The camera moved" in locator.problem


def test_a_camera_that_pans_from_its_first_frame_places_nobody_by_another_view():
    settings = CameraSettings(field_of_view_deg=60, height_m=4, tilt_deg=25)
    locator, located = FloorLocator(settings, SIZE, hold=True), []
    for time_s, picture in enumerate([ROOM, move(right=200), OTHER_ROOM, OTHER_ROOM]):
        locator.look(time_s, picture, NOBODY)
        located += locator.push(make_tracks(time_s, [View().box((0, 8))]))
    located += locator.flush()
    assert [at.calibration_id for at in located] == [1, None, None, None]
    assert located[0].tracks.drift is None
    assert "The camera moved" in locator.problem


def test_drift_counts_from_none_in_the_first_view():
    watcher = CameraWatch()
    for time_s, picture in enumerate([ROOM, move(right=40)]):
        watcher.update(time_s, picture, NOBODY)
    assert [watcher.pop_drift(t)[2] for t in (0, 0.5, 1)] == pytest.approx([0, -20, -40], abs=2)


@pytest.mark.parametrize(("far_s", "has_swung"), [(0, False), (1, False), (9, True)])
def test_a_swing_is_followed_beyond_the_first_view_and_noted(far_s, has_swung):
    watcher, wide = CameraWatch(), np.hstack([ROOM, OTHER_ROOM, ROOM[::-1]])
    lefts = [0] + [220 * min(second + 1, far_s - second) for second in range(far_s)] + [0]
    for time_s, left in enumerate(lefts):
        assert not watcher.update(time_s, wide[:, left : left + SIZE[0]], NOBODY)
        assert watcher.state.drift[2] == pytest.approx(left, abs=20)
    assert watcher.state.has_swung == has_swung


def test_slow_drift_adds_up_to_a_move():
    assert len(watch(lambda time_s: move(down=4 * (time_s - 3)), seconds=28)) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda _: ROOM // 4,
        lambda _: np.hstack([ROOM[:, :480] // 3, ROOM[:, 480:]]),
        lambda time_s: ROOM * (time_s > 11),
        lambda time_s: move(down=15 * (time_s % 3 - 1), right=3),
        lambda time_s: OTHER_ROOM if time_s < 6 else ROOM,
    ],
    ids=["dusk", "shadow", "black", "shake", "something passes"],
)
def test_other_changes_are_no_move(change):
    assert watch(change) == []


def test_noise_at_night_or_at_the_start_is_no_move():
    def snow(seed):
        return cv2.resize(
            np.random.default_rng(seed).integers(0, 60, (135, 240, 3), np.uint8), SIZE
        )

    assert watch(lambda time_s: snow(time_s) if time_s < 20 else ROOM, seconds=22) == []
    watcher = CameraWatch()
    assert not any(watcher.update(t, snow(t) if t < 3 else ROOM, NOBODY) for t in range(12))


def test_a_crowd_that_shifts_together_is_no_move():
    crowd = np.hstack([move(down=95)[:, :780], ROOM[:, 780:]])
    assert watch(lambda _: crowd, boxes=np.array([[0, 0, 780, 540]])) == []
    assert watch(lambda _: crowd) != []


def test_the_state_is_far_smaller_than_a_picture():
    watcher = CameraWatch()
    watcher.update(0, ROOM, NOBODY)
    assert len(pickle.dumps(watcher.state)) < 30_000


@pytest.mark.parametrize("hold", [True, False])
def test_a_bump_never_gives_wrong_metres_and_keeps_the_users_scale(hold, caplog):
    before, after, scale = View(70, 25, 4), View(70, 33, 4), 1.2
    points = before.ground_points(8) * [1, 1, scale, scale]
    locator = FloorLocator(CameraSettings(ground_points=points.tolist()), SIZE, hold)
    frames = walk_about(before, 9.5) + walk_about(after, 24, start_s=9.6)
    bumped, located = move(down=-95), []
    for tracks, _ in frames:
        locator.look(tracks.time_s, ROOM if tracks.time_s < 9.5 else bumped, NOBODY)
        located += locator.push(tracks)
    located += locator.flush()

    assert [at.tracks for at in located] == [tracks for tracks, _ in frames]
    assert {at.calibration_id for at in located if at.tracks.time_s <= 9} == {1}
    assert 1 not in {at.calibration_id for at in located if at.tracks.time_s > 9.5}
    scaled = [(tracks, truth * scale) for tracks, truth in frames[-15:]]
    assert measure_distance_error(scaled, located[-15:]) < 0.08
    assert locator.calibrations[-1].after_move
    assert "camera moved at about 9 s" in caplog.text


def test_ground_points_hold_again_when_the_first_view_comes_back():
    view = View()
    locator = FloorLocator(
        CameraSettings(ground_points=view.ground_points(8).tolist()), SIZE, False
    )
    given, located = locator.camera, []
    for time_s in range(22):
        locator.look(time_s, OTHER_ROOM if 3 <= time_s < 12 else ROOM, NOBODY)
        located += locator.push(make_tracks(time_s, [view.box((0, 8))]))
    assert [at.calibration_id for at in located] == [1] * 3 + [2] * 9 + [3] * 10
    assert [known.after_move for known in locator.calibrations] == [False, True, False]
    assert locator.camera == given
