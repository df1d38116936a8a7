"""People at tables: overlapped, half seen, faintly detected and still; and rare frames."""

import numpy as np
import pytest

from tests.trackers.staging import BLUE, GREEN, Figure, all_ids, detect, ids_of, paint, track
from trackers.boxes import HEAD, Detections


def see(*people, score=0.9, seated=0.95, present=0.95):
    """Each is a box followed by its head's u, v and size."""
    rows = np.reshape(people, (-1, 7)).astype(float)
    chances = np.tile([seated, 0.1, present], (len(rows), 1))
    scores = np.broadcast_to(score, len(rows))
    return Detections(rows[:, :4], scores, np.hstack([rows[:, 4:], chances]))


FRONT = [200, 100, 90, 150, 240, 118, 30]


@pytest.mark.parametrize(
    "other",
    [
        [255, 100, 35, 45, 274, 114, 26],
        [205, 96, 92, 150, 275, 112, 28],
        [215, 180, 60, 70, 245, 198, 32],
    ],
    ids=["over the shoulder", "in nearly the same box", "in front"],
)
def test_a_neighbour_within_someones_box_is_told_by_their_head(other):
    frames = track((k / 2, see(FRONT, other, score=[0.95, 0.9])) for k in range(8))
    assert all(tracks.ids.tolist() == [1, 2] for tracks in frames)
    assert frames[-1].cues[:, HEAD] == pytest.approx(np.array([FRONT, other])[:, 4:])


def test_a_second_box_with_the_same_head_is_nobody_however_little_they_overlap():
    with_an_arm = [150, 102, 115, 60, 241, 119, 30]
    assert all_ids(track((k / 2, see(FRONT, with_an_arm)) for k in range(8))) == {1}


def test_a_box_that_flickers_between_head_and_whole_body_keeps_its_id():
    head_alone = [220, 100, 40, 45, 241, 118, 30]
    frames = track((k / 2, see(FRONT if k // 5 % 2 else head_alone)) for k in range(40))
    assert all(tracks.ids.tolist() == [1] and tracks.observed[0] for tracks in frames)


@pytest.mark.parametrize(("seated", "rows"), [(0.95, 1), (0.05, 0)])
def test_someone_seated_whom_the_detector_misses_for_seconds_stays(seated, rows):
    frames = track(
        ((k / 2, see(FRONT, seated=seated) if k < 10 else see()) for k in range(18)), lag_s=1
    )
    assert len(frames[-1]) == rows


@pytest.mark.parametrize(
    ("fidgets", "present", "ids"), [(True, 0.9, {1}), (False, 0.9, set()), (True, 0.1, set())]
)
def test_a_faint_box_is_a_person_only_if_it_stirs_and_the_network_agrees(fidgets, present, ids):
    figure = Figure([(0, 300, 200), (10, 300, 200)], fidgets=fidgets)
    found = see([*figure.box(0), 300, 90, 18], score=0.45, present=present)
    frames = track((k / 2, found, paint([figure], k / 2)) for k in range(20))
    assert all_ids(frames) == ids
    assert len(frames[0]) == len(ids)


@pytest.mark.parametrize(
    ("other", "seated", "present", "count"),
    [
        ([255, 100, 35, 45, 274, 114, 26], 0.95, 0.99, 2),
        ([255, 100, 35, 45, 274, 114, 26], 0.95, 0.9, 1),
        ([255, 100, 35, 45, 274, 114, 26], 0.05, 0.99, 1),
        ([222, 100, 40, 45, 241, 118, 30], 0.95, 0.99, 1),
        ([555, 100, 35, 45, 574, 114, 26], 0.95, 0.99, 1),
    ],
    ids=["a neighbour", "a vague head", "standing", "the same head", "far from anyone"],
)
def test_a_very_faint_box_is_someone_who_sits_half_hidden(other, seated, present, count):
    found = see(FRONT, other, score=[0.95, 0.06], seated=seated, present=present)
    assert len(all_ids(track((k / 2, found) for k in range(8)))) == count


def test_a_faint_box_that_only_the_network_believes_in_must_show_life():
    figure = Figure([(0, 300, 200), (20, 300, 200)])
    found = see([*figure.box(0), 300, 90, 18], score=0.45, present=0.99)
    frames = track((k / 2, found, paint([figure], 0)) for k in range(40))
    assert frames[-1].lifeless.tolist() == [True]


@pytest.mark.parametrize(("seated", "lifeless"), [(0.95, False), (0.05, True)])
def test_ten_minutes_without_a_stir_make_a_poster_of_nobody_seated(seated, lifeless):
    figure = Figure([(0, 300, 200), (600, 300, 200)])
    found, picture = see([*figure.box(0), 300, 90, 18], seated=seated), paint([figure], 0)
    frames = track((1.5 * k, found, picture) for k in range(400))
    assert all(t.ids.tolist() == [1] and t.lifeless[0] == lifeless for t in frames[10:])


@pytest.mark.parametrize("step_s", [1, 4, 10])
@pytest.mark.parametrize("pictures", [True, False])
def test_with_rare_frames_standers_keep_their_ids_and_a_walker_is_counted(step_s, pictures):
    end_s, random = 8 * step_s, np.random.default_rng(0)
    standers = [
        Figure([(0, x, 200), (end_s, x + 6, 200)], shirt, fidgets=True)
        for x, shirt in [(280, BLUE), (325, GREEN), (370, BLUE)]
    ]
    walker = Figure([(3 * step_s - 2, 100, 340), (3 * step_s + 2, 400, 340)])
    everyone = [*standers, walker]
    frames = track(
        (t, detect(everyone, t, random), paint(everyone, t) if pictures else None)
        for t in np.arange(0.0, end_s, step_s).tolist()
    )
    assert [ids_of(figure, frames) for figure in standers] == [{1}, {2}, {3}]
    assert None not in ids_of(walker, frames)
    assert not any(tracks.lifeless.any() for tracks in frames)


def test_from_above_a_walker_whose_box_keeps_changing_shape_is_followed_by_their_head():
    sizes = [(100, 70), (95, 150), (140, 80), (90, 140)] * 2
    walker = [[100 + 50 * k, 500 - 60 * k, *size] for k, size in enumerate(sizes)]
    frames = track(
        (k / 2, see([*box, box[0] + 30, box[1] + 20, 36], seated=0.1))
        for k, box in enumerate(walker)
    )
    assert [tracks.ids.tolist() for tracks in frames] == [[1]] * len(sizes)


def test_one_behind_the_other_they_keep_their_ids_when_each_is_missed_in_turn():
    back, front = [165, 148, 150, 220, 200, 170, 44], [158, 182, 140, 238, 170, 204, 50]
    leaning = [160, 170, 145, 232, 192, 180, 46]
    seen = [[back, front]] * 10 + [[front], [leaning]] + [[back, front]] * 4
    frames = track((k / 2, see(*people)) for k, people in enumerate(seen))
    assert frames[11].observed.tolist() == [True, False]
    assert frames[-1].cues[:, HEAD] == pytest.approx(np.array([back, front])[:, 4:], abs=4)


def test_a_wheelchair_user_who_stops_short_keeps_their_id():
    rolling = [
        [27, 369, 254, 164, 64, 400, 73],
        [133, 391, 207, 141, 170, 418, 73],
        [247, 403, 179, 130, 287, 438, 73],
        [374, 424, 139, 108, 411, 458, 74],
        *[[456, 436, 102, 98, 501, 472, 76]] * 8,
    ]
    assert all_ids(track((k / 2, see(row)) for k, row in enumerate(rolling))) == {1}


def test_someone_who_is_missed_does_not_step_to_a_second_box_of_their_neighbour():
    other, again = [300, 100, 90, 150, 330, 118, 30], [290, 100, 130, 230, 331, 118, 30]
    seen = [see(FRONT, other, seated=0.4)] * 8 + [see(other, again, score=[0.95, 0.7], seated=0.4)]
    frames = track((k / 2, found) for k, found in enumerate(seen + seen[:8]))
    assert all_ids(frames) == {1, 2} and not frames[8].observed[0]
