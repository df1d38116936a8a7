import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fformation.grouping import Decider, Group, Grouper, GroupingSettings, find_groups
from fformation.grouping.lasting import keep_lasting
from fformation.grouping.spaces import Partition
from tests.fformation.crowds import circle, make_people, members, play, share

NAN = np.nan
# Rate, noise and lag: slow labels, tags, a recording and a live camera.
CONDITIONS = [(0.2, 0, 10), (2, 0, 10), (7, 1, 10), (25, 1, 0.8)]
TOGETHER = {
    "face to face": circle(2, 0.5),
    "face to face, 1.5 m apart": circle(2, 0.75),
    "in an L": {1: (0.7, 0, 180), 2: (0, 0.7, 270)},
    "three": circle(3, 0.8),
    "eight": circle(8, 1.1),
    "one without angles": {**circle(4), 1: (0.7, 0, NAN)},
    "two without angles": {1: (0, 0, NAN), 2: (0.8, 0, NAN)},
}
APART = {
    "queue": ({person: (0.7 * person, 0, 0) for person in range(6)}, []),
    "tight queue of two": ({1: (0, 0, 0), 2: (0.5, 0, 0)}, []),
    "back to back": ({1: (0, 0, 180), 2: (0.5, 0, 0)}, []),
    "across a room": (circle(2, 1.5), []),
    "behind a circle": ({**circle(4), 9: (1.5, 0.1, 180)}, [(1, 2, 3, 4)]),
    "turned from a circle": ({**circle(4), 9: (0.85, 0.85, 45)}, [(1, 2, 3, 4)]),
    "two circles": (circle(3, 0.55) | circle(3, 0.55, 1.7, 0, 4), [(1, 2, 3), (4, 5, 6)]),
}
CASES = {name: (poses, [tuple(sorted(poses))]) for name, poses in TOGETHER.items()} | APART


def duration_for(rate_hz):
    return max(8, 5 / rate_hz)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("rate_hz", "noise", "lag_s"), CONDITIONS)
def test_who_stands_together(name, rate_hz, noise, lag_s):
    poses, expected = CASES[name]
    found = play(lambda _: poses, duration_for(rate_hz), rate_hz, noise, lag_s)
    assert share(found, expected, lag_s) >= (0.9 if noise else 1)
    assert all(group.kind == "formation" for groups in found.values() for group in groups)


@pytest.mark.parametrize("name", CASES)
def test_a_snapshot_is_judged_at_once(name):
    poses, expected = CASES[name]
    [groups] = Grouper(GroupingSettings()).push(make_people(NAN, poses))
    assert members(groups) == expected


@pytest.mark.parametrize(
    ("confidence", "shift_m", "is_remembered"), [(0.6, 0, True), (0.6, 3, False), (0.95, 0, False)]
)
def test_snapshots_share_evidence_only_if_angles_are_poor_and_people_stay(
    confidence, shift_m, is_remembered
):
    grouper = Grouper(GroupingSettings())
    for _ in range(4):
        grouper.push(make_people(NAN, circle(2, 0.6), confidence))
    turned = make_people(NAN, {1: (shift_m + 0.6, 0, 0), 2: (shift_m - 0.6, 0, 0)}, confidence)
    [groups], [alone] = grouper.push(turned), Grouper(GroupingSettings()).push(turned)
    assert ([g.confidence for g in groups] != [g.confidence for g in alone]) == is_remembered


def test_a_doubtful_pair_that_has_settled_does_not_flicker():
    def changes(gap_m):
        found = play(lambda t: circle(2, (gap_m + 0.2 * np.sin(t / 3)) / 2), 80, 1)
        return np.count_nonzero(np.diff([bool(groups) for t, groups in found.items() if t > 15]))

    assert max(map(changes, np.arange(2, 3, 0.1))) <= 1


@pytest.mark.parametrize("speed", [0.6, 1.4])
@pytest.mark.parametrize(("rate_hz", "noise", "lag_s"), CONDITIONS[1:])
def test_a_passer_by_does_not_join(speed, rate_hz, noise, lag_s):
    def script(time_s):
        return {**circle(2, 0.6), 9: (speed * (time_s - 5), 0.6, 0)}

    assert share(play(script, 10, rate_hz, noise, lag_s), [(1, 2)], lag_s) >= (0.95 if noise else 1)


@pytest.mark.parametrize(("rate_hz", "noise", "lag_s"), CONDITIONS)
def test_walking_abreast_is_a_walking_group(rate_hz, noise, lag_s):
    def script(t):
        return {1: (1.2 * t, 0, 20), 2: (1.2 * t, 0.7, -20), 3: (7 - 1.2 * t, -0.7, 180)}

    found = play(script, duration_for(rate_hz), rate_hz, noise, lag_s)
    assert share(found, [(1, 2)], lag_s) >= 0.9
    for time_s, groups in found.items():
        assert all(group.kind == "walking" for group in groups)
        assert all(abs(group.centre[0] - 1.2 * time_s) < 0.3 for group in groups)


def test_people_who_wander_apart_are_no_longer_a_formation():
    def script(time_s):
        return circle(3, 0.6 + 0.35 * max(time_s - 8, 0))

    found = play(script, 12, 6)
    assert members(found[6]) == [(1, 2, 3)]
    assert not any(groups for time_s, groups in found.items() if time_s > 9.5)


@pytest.mark.parametrize(("lasts_s", "is_group"), [(0.5, False), (1.4, False), (3, True)])
def test_a_moment_of_company_is_no_group(lasts_s, is_group):
    found = play(lambda t: circle(2) if 2 <= t < 2 + lasts_s else {1: circle(2)[1]}, 7, 12)
    assert any(found.values()) == is_group


@pytest.mark.parametrize("rate_hz", [1, 10])
@pytest.mark.parametrize(("pose", "lasts_s"), [((0.6, 0, 0), 2), ((1.3, 0, 180), 3)])
def test_a_group_survives_a_turn_away_or_a_step_back(pose, lasts_s, rate_hz):
    def script(time_s):
        return circle(3, 0.6) | ({1: pose} if 6 <= time_s < 6 + lasts_s else {})

    assert share(play(script, 15, rate_hz), [(1, 2, 3)]) == 1


@pytest.mark.parametrize("noise", [0, 1])
def test_an_arrival_and_a_parting_are_timed_within_a_second(noise):
    def script(time_s):
        away_m = max(5 - time_s, time_s - 15, 0)
        return circle(3, 0.6) | {1: (0.6 + away_m, 0, 180 if time_s < 15 else 0)}

    found = play(script, 20, 6, noise)
    inside = [time_s for time_s, groups in found.items() if members(groups) == [(1, 2, 3)]]
    assert abs(inside[0] - 5) <= 1 and abs(inside[-1] - 15) <= 1
    assert len(inside) == round(6 * (inside[-1] - inside[0])) + 1


@pytest.mark.parametrize("pair_m", [0.8, 1.0, 1.3])
@pytest.mark.parametrize("aside_m", [0, 0.3])
def test_a_newcomer_joins_two_who_go_on_facing_each_other(pair_m, aside_m):
    def script(time_s):
        return circle(2, pair_m / 2) | {3: (aside_m, pair_m + 0.1 + 0.7 * max(8 - time_s, 0), 265)}

    found = play(script, 14, 6, noise=0.5)
    assert all(members(groups) == [(1, 2, 3)] for t, groups in found.items() if t >= 9)
    assert all(members(groups) == [(1, 2)] for t, groups in found.items() if t <= 6)


@pytest.mark.parametrize("step_s", [4, 10])
def test_a_slow_camera_sees_one_group_throughout(step_s):
    found = play(lambda _: circle(3), 16 * step_s, 1 / step_s, noise=1)
    assert [[(g.id, g.members) for g in groups] for groups in found.values()] == [
        [(1, (1, 2, 3))]
    ] * 16


def test_a_blink_of_the_clustering_does_not_break_a_group():
    pair, bounds = [Group(0, "formation", (1, 2), (0, 0), 1)], np.zeros((2, 2))
    ticks = [
        Partition(tick / 3, 1 / 3, pair if tick in (0, 3) else [], bounds) for tick in range(9)
    ]
    assert keep_lasting(ticks, 1, pair, 10) == pair
    assert keep_lasting(ticks, 4, pair, 10) == []


def test_formations_lie_between_the_strict_and_the_loose_reading():
    rng, decider, decisions = np.random.default_rng(0), Decider(GroupingSettings()), []
    poses = rng.uniform(0, [4, 4, 360], (14, 3))
    for frame in range(60):
        poses += rng.normal(0, [0.1, 0.1, 20], poses.shape)
        decisions += decider.push(make_people(frame / 3, dict(enumerate(poses))))
    totals = np.zeros(3)
    for decision in decisions + decider.flush():
        found = -1 - np.arange(14)
        for group in decision.groups:
            if group.kind == "formation":
                found[list(group.members)] = group.id
        together = np.array([x == x[:, None] for x in (decision.strict, found, decision.loose)])
        assert (together[:-1] <= together[1:]).all()
        totals += together.sum(axis=(1, 2))
    assert totals[0] < totals[1] < totals[2]


def test_a_group_carries_on_after_draining():
    grouper, found = Grouper(GroupingSettings()), []
    for frame in range(20):
        found += grouper.push(make_people(frame / 2, circle(3)))
        if frame in (9, 11, 19):
            found += grouper.drain()
            assert len(found) == frame + 1
    assert [[group.id for group in groups] for groups in found] == [[1]] * 20


def test_the_centre_is_where_bodies_point():
    [group] = play(lambda _: {1: (5.5, 2, 180), 2: (5, 2.5, 270)}, 2)[1.0]
    np.testing.assert_allclose(group.centre, (5, 2), atol=0.06)


def test_a_clear_formation_is_surer_than_one_without_angles():
    [clear], [vague] = (
        play(lambda _, n=n: TOGETHER[n], 4)[2.0] for n in ("three", "two without angles")
    )
    assert 0.5 < vague.confidence < clear.confidence <= 1


def test_the_id_outlasts_changes_of_members_and_a_dropout():
    def script(time_s):
        present = [(1, 2), (1, 2, 3), (), (1, 2, 3), (2, 3, 4), (3, 4)][int(time_s // 3)]
        return {person: circle(4)[person] for person in present}

    found = play(script, 18, 3)
    assert [members(found[t]) for t in (1, 4, 7, 16)] == [[(1, 2)], [(1, 2, 3)], [], [(3, 4)]]
    assert {group.id for groups in found.values() for group in groups} == {1}


def test_meeting_again_later_is_a_new_group():
    found = play(lambda time_s: {} if 3 < time_s < 12 else circle(2), 15, 3)
    assert [found[time_s][0].id for time_s in (1, 14)] == [1, 2]


def test_flush_ends_groups_and_never_reuses_ids():
    grouper, ids = Grouper(GroupingSettings()), []
    for start_s in 0, 3:
        assert not any(grouper.push(make_people(start_s + t, circle(3))) for t in (0, 1, 2))
        ids += [group.id for groups in grouper.flush() for group in groups]
    assert ids == [1, 1, 1, 2, 2, 2]


def test_people_without_a_position_are_left_out():
    assert share(play(lambda _: {**circle(2), 3: (NAN, NAN, 0)}, 2), [(1, 2)]) == 1
    assert share(play(lambda _: {3: (NAN, NAN, NAN)}, 2), []) == 1


@pytest.mark.parametrize("lag_s", [0, 1, 8])
def test_frames_come_out_within_the_lag(lag_s):
    grouper, released = Grouper(GroupingSettings(lag_s=lag_s)), 0
    for frame in range(120):
        released += len(grouper.push(make_people(frame / 10, circle(2))))
        assert frame + 1 - released <= 10 * max(lag_s, 0.4)
    assert released + len(grouper.flush()) == 120


def test_a_saved_state_resumes_exactly_and_does_not_grow():
    rng = np.random.default_rng(1)
    straight, resumed, sizes = Grouper(GroupingSettings()), Grouper(GroupingSettings()), []
    for frame in range(300):
        poses = circle(3, rng.uniform(0.6, 0.7), first_id=3 * (frame // 10))
        people = make_people(frame / 2, poses)
        assert straight.push(people) == resumed.push(people)
        sizes.append(len(saved := pickle.dumps(resumed.state)))
        resumed = Grouper(GroupingSettings(), pickle.loads(saved))
    assert max(sizes[200:]) < 1.05 * max(sizes[:100])


def test_arrays_of_one_moment_or_of_many_in_any_order():
    [moment] = find_groups([(0, 0), (1.2, 0), (5, 5)], body_deg=[0, 180, 90])
    assert (moment.time_s, members(moment.groups)) == (None, [(0, 1)])
    time_s = np.repeat(np.arange(10.0), 2)[::-1]
    walkers = np.column_stack([time_s, np.tile([0, 0.7], 10)])
    moments = find_groups(walkers, ids=np.tile([7, 9], 10), time_s=time_s)
    assert [moment.time_s for moment in moments] == list(range(10))
    assert {(g.kind, g.members) for m in moments for g in m.groups} == {("walking", (7, 9))}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"body_deg": [0]}, "must have shape"),
        ({"time_s": [0, 0]}, "ids must say"),
        ({"ids": [1, 1.5]}, "whole numbers"),
        ({"ids": [1, 1]}, "already has other values"),
    ],
)
def test_unusable_arrays_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        find_groups([(0, 0), (1, 0)], **arguments)


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.sampled_from([1, -1]))
def test_turning_shifting_mirroring_and_reordering_change_nothing(seed, mirror):
    rng = np.random.default_rng(seed)
    # On a grid, so that many distances tie.
    places = 0.7 * np.column_stack(np.divmod(rng.permutation(36)[:20], 6))
    velocities = rng.normal(size=(20, 2)) * (rng.random((20, 1)) < 0.3)
    facing, turn_deg, new_ids = rng.uniform(0, 360, 20), rng.uniform(0, 360), rng.permutation(20)

    def script(time_s):
        return dict(enumerate(np.column_stack([places + time_s * velocities, facing]))) | circle(
            3, x=-2, first_id=17
        )

    def move(x, y, degrees):
        point = complex(x, mirror * y) * np.exp(1j * np.radians(turn_deg)) + (5e5 + 4e6j)
        return point.real, point.imag, mirror * degrees + turn_deg

    def moved_script(time_s):
        poses = script(time_s)
        return {new_ids[person]: move(*poses[person]) for person in rng.permutation(20)}

    found, moved = play(script, 3, 2), play(moved_script, 3, 2)
    assert any(found.values())
    for groups, moved_groups in zip(found.values(), moved.values(), strict=True):
        renamed = [replace(g, members=tuple(sorted(new_ids[list(g.members)]))) for g in groups]
        assert members(renamed) == members(moved_groups)
        everyone = [person for group in groups for person in group.members]
        assert len(everyone) == len(set(everyone))
