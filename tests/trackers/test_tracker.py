import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.store.state import dump_state, load_state
from benchmarks.tracking import make_passers_by
from tests.trackers.staging import (
    BLUE,
    FPS,
    GREEN,
    TRUSTED,
    Figure,
    all_ids,
    film,
    ids_of,
    paint,
    track,
)
from trackers.boxes import Detections
from trackers.tracking import Tracker, TrackingSettings, motion

LAGS = pytest.mark.parametrize("lag_s", [1, 20])
WALKER = Figure([(1, 50, 250), (7, 590, 250)])
PARTNER = Figure([(0, 300, 260), (40, 300, 260)], BLUE, height=130, fidgets=True)
TURNING_BACK = [
    Figure([(0, 50, 250), (4, 320, 250), (8, 50, 250)]),
    Figure([(0, 590, 252), (4, 320, 252), (8, 590, 252)], BLUE),
]


def boxed(*boxes, score=0.9):
    return Detections(np.array(boxes, float).reshape(-1, 4), np.broadcast_to(score, len(boxes)))


@pytest.mark.parametrize("lag_s", [0, 1, 20])
def test_every_frame_comes_out_once_in_order_within_the_lag(lag_s):
    tracker, times, released = Tracker(TrackingSettings(lag_s=lag_s), TRUSTED), [], []
    for frame in film([WALKER], 25, pictures=False):
        times.append(frame[0])
        released += tracker.push(*frame)
        assert len(released) >= np.searchsorted(times, times[-1] - lag_s)
    assert [tracks.time_s for tracks in released + tracker.flush()] == times


@LAGS
def test_a_walker_has_accurate_rows_from_the_first_sighting_and_none_after_the_last(lag_s):
    frames = track(film([WALKER], 12), lag_s=lag_s)
    assert ids_of(WALKER, frames, least_iou=0.8) == {1}
    assert not any(len(tracks) for tracks in frames if not 0.7 < tracks.time_s < 7.6)


def test_observed_rows_point_at_their_raw_detections():
    junk, left, right = [0, 0, 0, 0], [50, 50, 40, 120], [300, 50, 40, 120]
    raw = [boxed(junk, left, right), None, boxed(right, junk, junk, left), None] * 4
    frames = track((index / 6, found) for index, found in enumerate(raw))
    for tracks, found in zip(frames, raw, strict=True):
        assert tracks.observed.tolist() == [found is not None] * 2
        if found is not None:
            np.testing.assert_allclose(found.boxes[tracks.detection_rows], tracks.boxes)


@LAGS
@pytest.mark.parametrize("pictures", [True, False])
@pytest.mark.parametrize("exit_x", [200, 400])
def test_someone_hidden_behind_a_partner_for_20_s_keeps_id_and_place(lag_s, pictures, exit_x):
    path = [(0, 100, 245), (4, 300, 245), (24, 300, 245), (26, exit_x, 245), (30, exit_x, 245)]
    hider = Figure(path)
    frames = track(film([PARTNER, hider], 30, pictures), lag_s=lag_s)
    assert len(all_ids(frames)) == 2
    assert {len(tracks) for tracks in frames} == {2}
    (person,) = ids_of(hider, frames, end_s=3) | ids_of(hider, frames, start_s=26)
    for tracks in frames[6 * FPS : 23 * FPS]:
        row = tracks.ids.tolist().index(person)
        assert abs(tracks.boxes[row] - hider.box(tracks.time_s)).max() < 0.2 * hider.height
        assert not tracks.observed[row]
        assert tracks.visibility[row] < 0.5


@LAGS
def test_a_passer_by_does_not_take_the_id_of_someone_they_cover(lag_s):
    stander = Figure([(0, 320, 245), (12, 320, 245)], GREEN)
    passer = Figure([(0, 100, 255), (12, 540, 255)])
    frames = track(film([stander, passer], 12), lag_s=lag_s)
    assert (ids_of(stander, frames), ids_of(passer, frames)) == ({1}, {2})


@LAGS
@pytest.mark.parametrize("stride", [1, 4, 6])
def test_an_about_turn_keeps_the_id(lag_s, stride):
    turner = Figure([(0, 100, 250), (4, 440, 250), (8, 100, 250)])
    frames = track(film([turner], 8, pictures=False, stride=stride), lag_s=lag_s)
    assert all_ids(frames) == {1}


def test_looks_tell_apart_two_who_meet_and_turn_back():
    first, second = TURNING_BACK
    frames = track(film([first, second], 8))
    assert ids_of(first, frames, end_s=3) == ids_of(first, frames, start_s=5) == {1}
    assert ids_of(second, frames, end_s=3) == ids_of(second, frames, start_s=5) == {2}


@LAGS
def test_someone_who_leaves_behind_a_person_at_the_edge_leaves_no_ghost(lag_s):
    doorman = Figure([(0, 622, 262), (20, 622, 262)], BLUE, height=135)
    leaver = Figure([(0, 300, 245), (5, 700, 245)])
    frames = track(film([doorman, leaver], 20), lag_s=lag_s)
    assert {len(tracks) for tracks in frames[7 * FPS :]} == {1}


@LAGS
def test_a_walk_behind_a_pillar_is_mended(lag_s):
    frames = [
        (time_s, found if found is None or not 3 < time_s < 5.5 else Detections.empty(), image)
        for time_s, found, image in film([WALKER], 8)
    ]
    assert ids_of(WALKER, track(frames, lag_s=lag_s)) == ({1} if lag_s > 5 else {1, None})


@pytest.mark.parametrize("signature", ["stripes", "histogram", "dct", "pca"])
def test_a_signature_gives_someone_who_returns_their_id_and_a_stranger_another(signature):
    def pace(y, start_s, end_s):
        return [(t, 100 + 400 * (t // 5 % 2), y) for t in range(start_s, end_s + 1, 5)]

    others = [Figure(pace(125, 0, 50), GREEN, 110), Figure(pace(355, 0, 50), (200, 200, 40), 110)]
    leaver = Figure([*pace(240, 0, 25), (27, 660, 240)], height=110)
    back = Figure([(42, -20, 240), (48, 400, 240)], height=110)
    stranger = Figure([(36, 660, 240), (41, 300, 240)], BLUE, 110)
    frames = track(film([*others, leaver, back, stranger], 48), signature=signature, return_s=30)
    assert ids_of(back, frames, start_s=43) == ids_of(leaver, frames, end_s=25) == {3}
    assert ids_of(stranger, frames, 37, 40) == {4}
    assert {len(tracks) for tracks in frames[28 * FPS : 35 * FPS]} == {2}


def test_the_floor_rules_out_a_link_that_nobody_could_walk():
    class FarAway:
        def to_floor(self, pixels):
            return pixels / 5

    frames = [frame for frame in film([WALKER], 7) if not 3 < frame[0] < 3.1]
    frames = [
        (time_s, Detections.empty() if found and 3 < time_s < 5.5 else found, image)
        for time_s, found, image in frames
    ]
    assert all_ids(track(frames)) == {1}
    assert all_ids(track((*frame, FarAway()) for frame in frames)) == {1, 2}


@pytest.mark.parametrize("screen", [[[290, 190, 60, 150]], []], ids=["person", "table"])
def test_a_box_of_the_upper_body_is_completed(screen):
    whole, upper = [300, 130, 40, 120], [300, 130, 40, 65]
    frames = track((k / 3, boxed(whole if k < 6 else upper, *screen)) for k in range(90))
    assert len(all_ids(frames)) == 1 + len(screen)
    np.testing.assert_allclose(frames[-1].boxes[0], whole, atol=3)


def test_someone_who_sits_down_is_not_completed():
    standing, seated = np.array([300, 130, 40, 120]), np.array([295, 170, 50, 80])
    steps = np.clip(np.arange(30) - 10, 0, 3) / 3
    frames = track((k / 3, boxed(standing + s * (seated - standing))) for k, s in enumerate(steps))
    assert all_ids(frames) == {1}
    np.testing.assert_allclose(frames[-1].boxes[0], seated, atol=3)


def test_repeated_merged_doubtful_and_fleeting_boxes_make_no_tracks():
    pair = [[100, 100, 40, 120], [145, 100, 40, 120]]
    repeat, merged, torso = [102, 101, 40, 118], [100, 100, 85, 120], [146, 101, 38, 50]
    reflection, slip = [400, 100, 40, 120], [500, 100, 40, 120]
    scores = [0.95, 0.95, 0.9, 0.9, 0.9, 0.4]
    frames = track(
        (
            k / 3,
            boxed(slip)
            if k == 5
            else boxed(*pair, repeat, merged, torso, reflection, score=scores),
        )
        for k in range(20)
    )
    assert all_ids(frames) == {1, 2}
    np.testing.assert_allclose(frames[-1].boxes, pair, atol=1)


def test_doubtful_boxes_carry_a_track_on():
    frames = track(
        (k / 3, boxed([50, 50, 40, 120], score=0.9 if k < 4 else 0.3)) for k in range(60)
    )
    assert all(tracks.observed.tolist() == [True] for tracks in frames)


@LAGS
def test_a_poster_is_marked_through_changing_light_and_passers_by_but_people_are_not(lag_s):
    poster = Figure([(0, 450, 200), (40, 450, 200)], GREEN)
    walker = Figure([(10, 630, 250), (16, 100, 250), (40, 100, 250)])
    frames = track(
        (
            (time_s, found, image if image is None else (image * (1 - time_s / 100)).astype("u1"))
            for time_s, found, image in film([poster, PARTNER, walker], 40)
        ),
        lag_s=lag_s,
    )
    (poster_id,) = ids_of(poster, frames)
    assert all(t.ids[t.lifeless].tolist() == [poster_id] for t in frames[6 * FPS :])
    assert len(frames[-1]) == 3


def test_someone_still_for_an_hour_from_the_first_frame_stays_tracked():
    sitter = Figure([(0, 300, 200), (3600, 300, 200)], fidgets=True)
    poses = [paint([sitter], 0), paint([sitter], 3)]
    found = boxed(sitter.box(0))  # the same each time, as when a still picture is not detected anew
    frames = track((float(t), found, poses[(t + 8) // 10 % 2]) for t in range(0, 3600, 2))
    assert all(tracks.ids.tolist() == [1] and not tracks.lifeless[0] for tracks in frames)


@LAGS
def test_keyframes_may_come_at_any_rate(lag_s):
    keyframes = set(np.cumsum([12, 1, 2, 9, 3, 14, 1, 1, 8, 12, 6, 2, 12]).tolist())
    frames = [
        frame if index in keyframes else (frame[0], None)
        for index, frame in enumerate(film([WALKER, PARTNER], 7, stride=1))
    ]
    frames = track(frames, lag_s=lag_s)
    assert len(all_ids(frames)) == 2
    assert {len(tracks) for tracks in frames[2 * FPS :]} == {2}


@pytest.mark.parametrize("stop", [30, 47, 58])
def test_a_resumed_tracker_carries_on_exactly(stop):
    frames = list(film(TURNING_BACK, 8))
    settings = TrackingSettings(lag_s=2)
    first = Tracker(settings, TRUSTED)
    resumed = [tracks for frame in frames[:stop] for tracks in first.push(*frame)]
    second = Tracker(settings, TRUSTED, load_state(dump_state(first.state), type(first.state)))
    resumed += [
        tracks for frame in frames[stop:] for tracks in second.push(*frame)
    ] + second.flush()
    for ours, theirs in zip(resumed, track(frames, lag_s=2), strict=True):
        assert ours.ids.tolist() == theirs.ids.tolist()
        np.testing.assert_array_equal(ours.boxes, theirs.boxes)


@pytest.mark.parametrize("signature", ["stripes", "histogram", "dct"])
def test_no_signature_outlasts_a_flush_and_those_like_pictures_are_never_saved(signature):
    tracker = Tracker(TrackingSettings(signature=signature), TRUSTED)
    for frame in film([WALKER, PARTNER], 4):
        tracker.push(*frame)
    assert len(tracker.state.appearance.memories) == (0 if signature == "dct" else 2)
    tracker.flush()
    assert not tracker.state.appearance.memories
    assert not tracker.state.appearance.blank.parts.any()


def test_a_drain_releases_every_frame_and_tracks_carry_on():
    tracker, frames = Tracker(TrackingSettings(), TRUSTED), list(film([WALKER], 7))
    early = [t for frame in frames[:40] for t in tracker.push(*frame)] + tracker.drain()
    late = [t for frame in frames[40:] for t in tracker.push(*frame)] + tracker.flush()
    assert len(early) == 40
    assert ids_of(WALKER, early + late) == {1}


def test_a_flush_ends_all_tracks_and_ids_are_not_reused():
    tracker = Tracker(TrackingSettings(), TRUSTED)
    assert tracker.flush() == []
    for person in 1, 2:
        tracker.push(person / 10, boxed([50, 50, 40, 120]))
        assert all_ids(tracker.flush()) == {person}


def test_impossible_boxes_never_reach_the_filter(monkeypatch):
    good = [50, 50, 40, 120]
    bad = [
        [200, 50, 40, 0],
        [200, 50, -40, 120],
        [np.nan, 50, 40, 120],
        [200, 50, 40, np.inf],
        [-300, 50, 40, 120],
        [700, 50, 40, 120],
        [200, 400, 40, 120],
        [0, 0, 1e200, 1e200],
    ]
    measured, start = [], motion.start
    monkeypatch.setattr(motion, "start", lambda box: measured.append(box.tolist()) or start(box))
    found = boxed(*bad, good, [400, 50, 40, 120], score=[0.9] * 9 + [np.nan])
    frames = track((k / 3, found, paint([], 0)) for k in range(6))
    assert measured == [good] * 6
    assert all(tracks.detection_rows.tolist() == [len(bad)] for tracks in frames)


side = st.one_of(st.sampled_from([1.0, 40.0, 60.0, 120.0]), st.floats(-50, 700), st.floats())
keyframe = st.tuples(
    st.floats(0.01, 3), st.lists(st.tuples(*[side] * 4), max_size=5), st.integers(1, 4)
)


@pytest.mark.filterwarnings("error")
@given(st.lists(keyframe, max_size=12), st.sampled_from([0, 1, 20]))
def test_any_boxes_give_valid_rows(keyframes, lag_s):
    image, time_s, frames = paint([WALKER, PARTNER], 3), 0.0, []
    for step_s, boxes, repeats in keyframes:
        for _ in range(repeats):
            frames.append((time_s := time_s + step_s, boxed(*boxes), image))
    for tracks in track(frames, lag_s=lag_s):
        assert len(set(tracks.ids)) == len(tracks)
        assert np.isfinite(tracks.boxes).all()
        assert (tracks.boxes[:, 2:] > 0).all()
        assert len(set(tracks.detection_rows)) == tracks.observed.sum()


def test_the_state_does_not_grow_with_short_tracks_or_a_lasting_doubtful_box():
    tracker, sizes = Tracker(TrackingSettings(lag_s=1), TRUSTED), []
    for k in range(360):
        brief = make_passers_by(k, 3).boxes
        scores = [0.4 if k else 0.9] + [0.9] * 3
        tracker.push(k / 2, boxed([5000, 50, 40, 120], *brief, score=scores))
        if k in (120, 357):
            sizes.append(len(dump_state(tracker.state)))
    assert tracker.state.ids > 350
    assert sizes[1] < 1.05 * sizes[0]
