"""Every query against scripted scenes, to one frame."""

from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest

from analytics import queries
from analytics.queries import QUERIES, Study, geometry, run_sql, ticks
from tests.analytics.scripted import (
    LONGEST_FRAME_S,
    POSTER,
    Gathering,
    write_names,
    write_party,
    write_run,
)


@pytest.fixture(scope="module")
def party(tmp_path_factory):
    return write_party(tmp_path_factory.mktemp("runs") / "party")


@pytest.fixture(scope="module")
def study(party):
    return Study(party)


def check(table, columns, expected, within=LONGEST_FRAME_S):
    rows = [tuple(row.values()) for row in table.select(columns.split()).to_pylist()]
    assert rows == [pytest.approx(row, abs=within) for row in expected]


def test_episodes_follow_a_split_and_a_merge_and_end_at_an_outage(study):
    episodes = queries.compute_episodes(study)
    check(
        episodes,
        "group_id start_s end_s duration_s size max_size shape x_m zone",
        [
            (1, 2, 40, 38, 2, 4, "face to face", 0, "bar"),
            (2, 20, 30, 10, 2, 2, "L", 5, "O'Brien's"),
            (1, 50, 55, 5, 2, 2, "side by side", 0, "bar"),
            (3, 57, 60, 3, 2, 2, "face to face", 0, "bar"),
        ],
    )
    first = episodes.to_pylist()[0]
    assert first["members"] == ["track 1", "track 2", "track 3", "track 4"]
    assert (first["start_time"] - datetime(2030, 5, 17, 9, 0, 2, tzinfo=UTC)).total_seconds() < 0.1


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"kind": "walking"}, [(60, 65)]),
        ({"kind": "all", "person": 5}, [(60, 65)]),
        ({"size": "4+"}, [(14, 20), (30, 40)]),
        ({"size": 3}, [(10, 14)]),
        ({"zone": "O'Brien's"}, [(20, 30)]),
        ({"min_duration": 4}, [(2, 40), (20, 30), (50, 55)]),
        ({"bridge": "1m"}, [(2, 40), (20, 30), (50, 60)]),
        ({"bridge": 1.5, "start": 45}, [(50, 55), (57, 60)]),
        ({"bridge": 3, "min_duration": 9, "start": 45}, [(50, 60)]),
        ({"start": 25, "end": "0:00:52"}, [(25, 40), (25, 30), (50, 52)]),
        ({"start": "2030-05-17T11:00:54", "tz": "Europe/Paris"}, [(54, 55), (57, 60)]),
        ({"end": "2030-05-17T05:00:05-04:00"}, [(2, 5)]),
        ({"start": "1h"}, []),
    ],
)
def test_filters_on_episodes(study, filters, expected):
    check(queries.compute_episodes(study.narrow(**filters)), "start_s end_s", expected)


@pytest.mark.parametrize("at_once", [1, 7])
def test_frames_may_be_read_in_batches(tmp_path, monkeypatch, at_once):
    times = [0, 1, 3, 4, 5, 6, 7, 20, 22, 23, 24, 25, 26, 40, 50, 51]
    run = write_run(tmp_path, times, {1: (0, 60)}, [], outage_s=5)
    monkeypatch.setattr(ticks, "_TICKS_AT_ONCE", at_once)
    expected = [(1, 8, 6), (20, 27, 6), (40, 40, 1), (50, 52, 2)]
    check(queries.compute_coverage(Study(run, start=1)), "start_s end_s frames", expected, 0)


def test_a_large_group_is_a_circle(study):
    assert set(queries.compute_episodes(study.narrow(size=4))["shape"].to_pylist()) == {"circle"}


def test_memberships(study):
    check(
        queries.compute_memberships(study.narrow(person=3)),
        "episode person joined_s left_s",
        [(1, "track 3", 10, 20), (2, "track 3", 20, 30), (1, "track 3", 30, 40)],
    )


@pytest.mark.parametrize("rows_at_once", [40_000, 37])
def test_pairs(study, monkeypatch, rows_at_once):
    monkeypatch.setattr(geometry, "_PAIR_ROWS_AT_ONCE", rows_at_once)
    answer = queries.compute_pairs(study.narrow()).sort_by("person_b").sort_by("person_a")
    check(
        answer,
        "person_a person_b together_s meetings facing_s",
        [
            ("track 1", "track 2", 46, 3, 20),
            ("track 1", "track 3", 20, 2, 20),
            ("track 1", "track 4", 16, 2, 0),
            ("track 2", "track 3", 20, 2, 4),
            ("track 2", "track 4", 16, 2, 16),
            ("track 3", "track 4", 26, 1, 10),  # one meeting through a split and a merge
        ],
        within=1.5 * LONGEST_FRAME_S,
    )
    side, diagonal = np.sqrt(0.5), np.sqrt(0.75)
    distances = [(26 + 4 * diagonal + 16 * side) / 46, (4 * diagonal + 16) / 20, side]
    assert answer["mean_distance_m"].to_pylist()[:3] == pytest.approx(distances, abs=0.002)


def test_people_are_neither_alone_nor_in_company_during_an_outage(study):
    check(
        queries.compute_people(study),
        "person seen_s in_group_s alone_s other_group_s partners",
        [
            ("track 1", 70, 46, 24, 0, 3),
            ("track 2", 70, 46, 24, 0, 3),
            ("track 3", 55, 30, 20, 5, 3),
            ("track 4", 30, 26, 4, 0, 3),
            ("track 5", 30, 0, 25, 5, 0),
            ("track 6", 5, 0, 5, 0, 0),
        ],
        within=1.5 * LONGEST_FRAME_S,
    )


def test_timeline(study):
    check(
        queries.compute_timeline(study, every=10)[:8],
        "start_s observed_s people people_in_groups groups episodes_started",
        [
            (0, 10, 2.5, 1.6, 0.8, 1),
            (10, 10, 4, 3.6, 1, 0),
            (20, 10, 4, 4, 2, 1),
            (30, 10, 4, 4, 1, 0),
            (40, 0.05, 4, 4, 1, 0),  # the last frame before the outage reaches just past 40 s
            (50, 10, 4, 1.6, 0.8, 2),
            (60, 10, 4, 0, 0, 0),
            (70, 10, 3.5, 0, 0, 0),
        ],
    )
    unobserved = queries.compute_timeline(study, every=5)[9:10]
    check(unobserved, "start_s observed_s people people_alone", [(45, 0, None, None)])


def test_zones(study):
    check(
        queries.compute_zones(study),
        "zone person_minutes group_minutes episodes tracks",
        [("bar", 128 / 60, 46 / 60, 3, 4), ("O'Brien's", 20 / 60, 10 / 60, 1, 2)],
        within=4 * LONGEST_FRAME_S / 60,
    )


def test_coverage_and_totals(study):
    check(
        queries.compute_coverage(study), "start_s end_s gap_before_s", [(0, 40, None), (50, 80, 10)]
    )
    check(
        queries.compute_totals(study),
        "observed_minutes person_minutes in_group_minutes group_minutes in_group_share episodes",
        [(70 / 60, 260 / 60, 148 / 60, 56 / 60, 148 / 260, 4)],
        within=4 * LONGEST_FRAME_S / 60,
    )


def test_network(tmp_path):
    """Two triangles, joined by a brief meeting of 3 and 4. Person 7 meets nobody."""
    groups = [
        Gathering(1, (1, 2, 3), 0, 20),
        Gathering(2, (4, 5, 6), 0, 20),
        Gathering(3, (3, 4), 20, 22),
    ]
    run = write_run(tmp_path, np.arange(30), dict.fromkeys(range(1, 8), (0, 30)), groups)
    ends, hubs = (2, 40, 0), (3, 42, 6 / 15)
    expected = [
        (*ends, 1),
        (*ends, 1),
        (*hubs, 1),
        (*hubs, 2),
        (*ends, 2),
        (*ends, 2),
        (0, 0, 0, None),
    ]
    columns = "degree strength_s betweenness community"
    check(queries.compute_network(Study(run)), columns, expected, within=1e-6)
    check(queries.compute_network(Study(run, person=3)), columns, expected[2:3], within=1e-6)


def test_names_merge_tracks_and_roles_are_shared(study, tmp_path):
    rows = {1: "Ana,host", 2: ",guest", 4: "Bo,guest", 5: "Bo,"}
    named = study.narrow(
        names=write_names(tmp_path / "n.csv", rows, "person_id,name,role"), kind="all"
    )
    people = queries.compute_people(named.narrow(person="guest"))
    check(people, "person role partners", [("Bo", "guest", 3), ("track 2", "guest", 3)])
    assert people["person_ids"].to_pylist() == [[4, 5], [2]]
    of_bo = queries.compute_pairs(named.narrow(person=5))
    check(of_bo[:1], "person_a person_b together_s meetings", [("Bo", "track 3", 31, 2)])
    assert queries.compute_episodes(named)["members"].to_pylist()[1] == ["Bo", "track 3"]


def test_two_runs_with_the_same_ids_stay_apart_until_named_and_summed(party, tmp_path):
    runs = [party, write_party(tmp_path / "party")]
    both = Study(runs, person=4)
    check(queries.compute_people(both), "seen_s", [(30,), (30,)])
    assert (
        len(set(queries.compute_people(both.narrow(sum_sources=True))["person"].to_pylist())) == 2
    )
    names = write_names(
        tmp_path / "n.csv", {f"{run},4": "Bo" for run in both.runs}, "run,track,name"
    )
    summed = both.narrow(names=names, person="Bo", sum_sources=True)
    check(
        queries.compute_people(summed), "source person seen_s partners", [(None, "Bo", 60, 6)], 0.2
    )
    counts = run_sql(both, "SELECT count(DISTINCT (run, person_id)) FROM people")
    assert counts[0].to_pylist() == [12]


def test_cameras_are_added_up_only_on_request(tmp_path):
    run = write_party(write_party(tmp_path, "east"), "west")
    check(queries.compute_totals(Study(run)), "source episodes", [("east", 4), ("west", 4)])
    check(queries.compute_totals(Study(run, source="west")), "source episodes", [("west", 4)])
    summed = Study(run, sum_sources=True, start=20, end=29.9)
    check(queries.compute_timeline(summed, 10), "source people groups", [(None, 8, 4)])


@pytest.fixture(scope="module")
def weekend(tmp_path_factory):
    """Saturday to Monday in Paris, a frame a minute. On Sunday at 3:00 the clocks go back.

    Two people are always there, and meet from 8:00 UTC for one, two and three hours.
    """
    started = datetime(2030, 10, 25, 22, tzinfo=UTC)
    starts = [(day * 24 + 10) * 3600 for day in range(3)]
    groups = [Gathering(day, (1, 2), s, s + (day + 1) * 3600) for day, s in enumerate(starts)]
    times = np.arange(73 * 60) * 60
    people = dict.fromkeys((1, 2), (0, np.inf))
    path = write_run(tmp_path_factory.mktemp("weekend"), times, people, groups, started=started)
    return Study(path, tz="Europe/Paris")


@pytest.mark.parametrize(
    ("filters", "hours_observed", "hours_in_group"),
    [
        ({"weekdays": "sun"}, 25, 2),
        ({"weekdays": "mon-sat"}, 48, 4),
        ({"hours": "9-10"}, 3, 2),
        ({"hours": "2-3,10:30-11"}, 5.5, 1.5),
        ({"hours": "23-1", "weekdays": "Sunday"}, 2, 0),
        ({"start": "2030-10-27", "end": "2030-10-27T09:30"}, 10.5, 0.5),
    ],
)
def test_clock_filters_across_a_change_of_daylight_saving_time(
    weekend, filters, hours_observed, hours_in_group
):
    totals = queries.compute_totals(weekend.narrow(**filters))
    check(totals, "observed_minutes group_minutes", [(60 * hours_observed, 60 * hours_in_group)])


def test_timelines_follow_the_local_clock(weekend):
    days = queries.compute_timeline(weekend, "1d")
    check(days, "observed_s in_group_minutes", [(86400, 120), (90000, 240), (86400, 360)])
    hours = [
        time.hour for time in queries.compute_timeline(weekend, "1h")["start_time"].to_pylist()
    ]
    assert hours[24:29] == [0, 1, 2, 2, 3]
    with pytest.raises(ValueError, match="twice or never"):
        queries.compute_totals(weekend.narrow(start="2030-10-27T02:30"))


def test_periods_are_compared_per_person_hour_with_the_spread_between_days(weekend):
    rates = [60 / 24, 120 / 25, 180 / 24]
    check(
        queries.compute_comparison(weekend, ["..2030-10-27", "2030-10-27.."]),
        "days person_hours in_group_minutes_per_hour in_group_daily_sd in_group_change",
        [
            (1, 48, rates[0], None, None),
            (2, 98, 300 / 49, np.std(rates[1:], ddof=1), 300 / 49 - 2.5),
        ],
        within=1e-5,
    )


def test_runs_are_compared_without_periods(tmp_path):
    people = dict.fromkeys((1, 2), (0, 60))
    runs = [
        write_run(tmp_path / name, np.arange(60), people, [Gathering(1, (1, 2), 0, end)], name=name)
        for name, end in (("old", 15), ("new", 45))
    ]
    expected = [("old", 15, None), ("new", 45, 30)]
    columns = "period in_group_minutes_per_hour in_group_change"
    check(queries.compute_comparison(Study(runs)), columns, expected, within=1e-5)


def test_time_before_calibration_is_not_solitude_and_zones_keep_to_one_calibration(tmp_path):
    run = write_party(tmp_path, calibration_at=lambda t: None if t < 10 else int(t > 45))
    check(queries.compute_people(Study(run, person=1)), "unplaced_s alone_s", [(10, 22)], 0.15)
    check(queries.compute_episodes(Study(run, zone="bar")), "start_s end_s", [(10, 40)])
    moved = Study(run, zone="bar", calibration=1)
    check(queries.compute_episodes(moved), "start_s end_s", [(50, 55), (57, 60)])


def test_a_poster_is_nobody(tmp_path):
    study = Study(write_run(tmp_path, range(9), {1: (0, 9), POSTER: (0, 9)}, []))
    check(queries.compute_people(study), "person seen_s", [("track 1", 9)])
    assert len(run_sql(study, "FROM people")) == 18


def test_positions_without_times_give_frames_and_no_durations(tmp_path):
    people = dict.fromkeys((1, 2), (0, 6))
    untimed = Study(
        write_run(tmp_path, range(6), people, [Gathering(1, (1, 2), 1, 4)], timed=False)
    )
    check(queries.compute_episodes(untimed), "first_frame last_frame duration_s", [(1, 3, None)])
    check(queries.compute_pairs(untimed), "meetings together_s mean_distance_m", [(1, None, 1)])
    with pytest.raises(ValueError, match="needs times"):
        queries.compute_timeline(untimed)


@pytest.mark.parametrize("seed", range(3))
def test_flickering_groups_agree_with_a_count_frame_by_frame(tmp_path, seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(0.05, 0.3, 401))
    times -= times[0]
    edges = np.r_[0, np.sort(random.choice(times[1:-1], 80, replace=False)), times[-1]]
    groups = []
    for start, end in pairwise(edges):
        labels = random.integers(0, 3, 5)
        members = [tuple(np.flatnonzero(labels == label).tolist()) for label in range(3)]
        groups += [Gathering(n, m, start, end) for n, m in enumerate(members) if len(m) > 1]
    study = Study(write_run(tmp_path, times, dict.fromkeys(range(5), (0, times[-1])), groups))
    together = np.zeros((5, 5, len(times) - 1), bool)
    for group in groups:
        during = np.flatnonzero((times >= group.start) & (times < group.end))
        together[np.ix_(group.members, group.members, during)] = True
    answer = queries.compute_pairs(study).to_pylist()
    assert len(answer) == 10
    for row in answer:
        frames = together[int(row["person_a"][-1]), int(row["person_b"][-1])]
        assert row["together_s"] == pytest.approx(frames @ np.diff(times), abs=1e-5)
        assert row["meetings"] == np.sum(np.diff(np.r_[0, frames]) == 1)
    in_group = together.diagonal().T @ np.diff(times)
    assert queries.compute_people(study)["in_group_s"].to_pylist() == pytest.approx(in_group)


def test_every_query_is_a_view_and_the_stored_tables_keep_their_names(study):
    for name in QUERIES.keys() - {"compare", "people"}:
        assert run_sql(study, f"FROM {name}").to_pylist() == QUERIES[name](study).to_pylist()
    joined = """
        SELECT max(seen_s), count(*) FROM people_summary JOIN tracks USING (person)
        JOIN people USING (person_id) WHERE person_id = 6"""
    seen_s, rows = run_sql(study, joined).to_pylist()[0].values()
    assert seen_s == pytest.approx(5, abs=0.1)
    assert rows > 50
    limited = run_sql(study.narrow(start=20, end=30), "SELECT min(time_s), max(time_s) FROM groups")
    assert list(limited.to_pylist()[0].values()) == pytest.approx([20, 30], abs=0.1)
