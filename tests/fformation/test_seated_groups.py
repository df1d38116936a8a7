"""Cafés, offices, queues and audiences. A pose is (x_m, y_m, facing in degrees)."""

from dataclasses import replace

import numpy as np
import pytest

from fformation.errors import DataError
from fformation.grouping import Decider, Grouper, GroupingSettings, find_groups
from fformation.grouping.certainty import estimate_confidence
from fformation.grouping.furniture import measure_distances
from tests.fformation.crowds import circle, make_people, members


def top(x, y, length_m, width_m):
    return np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * [length_m / 2, width_m / 2] + [x, y]


def number(*poses):
    return dict(enumerate(poses))


# Poses, who stands, tables, and the groups.
ROOMS = {
    "back to back, nearer than across a table": (
        number((-2, 0, 0), (-0.35, 0, 180), (0.35, 0, 0), (2, 0, 180)),
        [],
        [top(-1.2, 0, 1, 0.8), top(1.2, 0, 1, 0.8)],
        [(0, 1), (2, 3)],
    ),
    "six at a long table": (
        number(*((x, -0.7 * side, 90 * side) for x in (-0.7, 0, 0.7) for side in (1, -1))),
        [],
        [top(0, 0, 2.1, 0.9)],
        [(0, 1, 2, 3, 4, 5)],
    ),
    "facing desks": (
        number(*((x, -1.05 * side, 90 * side) for x in (-1.5, 0, 1.5) for side in (1, -1))),
        [],
        [top(0, 0, 4.5, 1.5)],
        [],
    ),
    "a visitor at a desk": (
        number((-1.5, 0, 90), (0, 0, 90), (1.5, 0, -10), (2.3, -0.5, 150)),
        [3],
        [top(0, 0.65, 4.5, 0.75)],
        [(2, 3)],
    ),
    "an audience": (
        number(*((1.0 * row, 0.6 * seat, 0) for row in range(3) for seat in range(4))),
        [],
        [],
        [],
    ),
    "a queue": (
        number(*((0.7 * place, 0.1 * (-1) ** place, 0) for place in range(6))),
        range(6),
        [],
        [],
    ),
}


# Only their sitting tells people at desks from a roomy standing group.
@pytest.mark.parametrize(
    ("name", "known"),
    [(name, known) for name in ROOMS for known in ("tables and postures", "postures")]
    + [(name, "neither") for name in ROOMS if "desk" not in name],
)
def test_a_four_second_clip_with_a_cameras_errors(name, known):
    poses, standing, tables, expected = ROOMS[name]
    rng, grouper, found = np.random.default_rng(0), Grouper(GroupingSettings()), []
    grouper.set_tables(tables if "tables" in known else [])
    seated = np.where(np.isin(list(poses), standing), 0.1, 0.9) if "postures" in known else None
    lasting = rng.normal(0, [0.05, 0.1, 10], (len(poses), 3))
    for frame in range(12):
        seen = list(poses.values()) + lasting + rng.normal(0, [0.02, 0.05, 10], lasting.shape)
        found += grouper.push(replace(make_people(frame / 3, number(*seen), 0.9), seated=seated))
    assert [members(groups) for groups in found + grouper.flush()] == [expected] * 12


def test_tables_tell_two_couples_from_a_party_of_four():
    places, facing = [(x, y) for x in (-0.5, 0.5) for y in (-0.6, 0.6)], [90, 270] * 2

    def find(tables):
        return members(find_groups(places, facing, seated=[True] * 4, tables=tables)[0].groups)

    assert find([top(0, 0, 1.8, 0.7)]) == [(0, 1, 2, 3)]
    assert find([top(x, 0, 0.55, 0.7) for x in (-0.55, 0.55)]) == [(0, 1), (2, 3)]


@pytest.mark.parametrize(("columns", "expected"), [(1, [(0, 1)]), (3, [])])
def test_a_row_of_others_tells_facing_desks_from_a_pair_across_a_table(columns, expected):
    places = [(1.45 * column, y) for column in range(columns) for y in (0, 1.6)]
    facing = [90, 270] * columns
    [moment] = find_groups(places, facing, facing, seated=[True] * len(places))
    assert members(moment.groups) == expected


@pytest.mark.parametrize("tables", [[(0, 0), (1, 1)], [[(0, 0), (np.nan, 1), (1, 1)]], [[]]])
def test_what_is_no_table_is_refused(tables):
    with pytest.raises(DataError, match="corners"):
        find_groups([(0, 0)], tables=tables)


def test_the_distance_to_a_table_is_zero_on_it():
    ell = np.array([0, 2, 2 + 1j, 1 + 1j, 1 + 2j, 2j])
    distances = measure_distances(np.array([0.5 + 1.5j, 1.5 + 1.7j, 5 + 5j]), [ell, ell[::-1]])
    np.testing.assert_allclose(distances.T, [[0, 0.5, 5]] * 2)


def test_readiness_and_the_bounds_only_ever_add_company():
    poses = {}
    for row, apart_m in enumerate(np.arange(1.2, 3.1, 0.1)):
        poses |= circle(2, apart_m / 2, y=9 * row, first_id=2 * row)
    people = make_people(np.nan, poses | {99: (np.nan, np.nan, 0)})
    decisions = [Decider(GroupingSettings(readiness=r)).push(people)[0] for r in (-2.1, 0, 2.1)]
    few, usual, many = (set(members(decision.groups)) for decision in decisions)
    assert few < usual < many
    for labels, expected in (decisions[1].strict, few), (decisions[1].loose, many):
        assert {(i, i + 1) for i in people.ids[:-1:2] if labels[i] == labels[i + 1]} == expected
        assert np.isnan(labels[-1])


@pytest.mark.parametrize(("spread_deg", "step_deg"), [(25, 1), (60, 1), (40, 90)])
def test_an_angles_worth_is_read_from_its_jitter_and_coarseness(spread_deg, step_deg):
    rng = np.random.default_rng(0)
    ids = np.tile(np.arange(20), 200)
    true_deg = rng.uniform(0, 360, 20)[ids]
    read_deg = step_deg * np.round(rng.normal(true_deg, spread_deg) / step_deg)
    worth = np.cos(np.radians(read_deg - true_deg)).mean()
    found = estimate_confidence(ids, np.zeros((len(ids), 2)), read_deg, 1.0, 0.95)
    assert worth - 0.1 < found < worth + 0.03


@pytest.mark.parametrize("tables", [[], [top(0.55, 0, 0.7, 0.7)]])
def test_two_who_sit_close_are_together_though_no_angle_is_known(tables):
    rows = {"ids": [1, 2] * 5, "time_s": np.repeat(np.arange(5), 2), "seated": [True] * 10}
    moments = find_groups([(0, 0), (1.1, 0)] * 5, tables=tables, **rows)
    assert [members(moment.groups) for moment in moments] == [[(1, 2)]] * 5
