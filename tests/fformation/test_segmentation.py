from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fformation import directions, segmentation
from fformation.legs import find_legs
from fformation.segmentation import segment
from fformation.solver import walks
from fformation.solver.sightings import Sighting


def compute_error(times, points, weights):
    terms = np.sqrt(weights)[:, None] * np.column_stack([np.ones(len(times)), times - times[0]])
    targets = np.sqrt(weights)[:, None] * points
    return ((terms @ np.linalg.lstsq(terms, targets)[0] - targets) ** 2).sum()


def compute_cost(track, penalty, edges):
    pieces = [[column[first:stop] for column in track] for first, stop in pairwise(edges)]
    return sum(compute_error(*piece) + penalty for piece in pieces)


def wander(seed, count):
    random = np.random.default_rng(seed)
    times = random.uniform(0.05, 1, count).cumsum()
    return times, random.normal(size=(count, 2)).cumsum(0), random.uniform(0.2, 2, count)


def follow(corners, fps, noise_m=0.0):
    """Straight between (time, x, y) corners."""
    corner_s, *places = np.transpose(corners)
    times = np.arange(0, corner_s[-1], 1 / fps)
    positions = np.column_stack([np.interp(times, corner_s, place) for place in places])
    return times, positions + np.random.default_rng(0).normal(0, noise_m, positions.shape)


def list_stops(times, positions):
    legs = find_legs(times, positions)
    assert [leg.first for leg in legs] == [0, *(leg.last + 1 for leg in legs[:-1])]
    assert legs[-1].last == len(times) - 1
    return np.array([times[[leg.first, leg.last]] for leg in legs if leg.kind == "stop"])


@given(st.integers(0, 10**6), st.integers(1, 9), st.sampled_from([0.01, 0.3, 2, 20]))
def test_equals_brute_force(seed, count, penalty):
    track = wander(seed, count)
    splits = [(0, *cuts, count) for n in range(count) for cuts in combinations(range(1, count), n)]
    cheapest = min(compute_cost(track, penalty, edges) for edges in splits)
    assert compute_cost(track, penalty, segment(*track, penalty)) == pytest.approx(cheapest)


@pytest.mark.parametrize("penalty", [1, 30])
def test_pruning_keeps_the_optimum(monkeypatch, penalty):
    monkeypatch.setattr(segmentation, "_BLOCK", 3)
    monkeypatch.setattr(segmentation, "MOST_PARTS", 45)
    track, best = wander(1, 90), [0.0]
    for end in range(1, 91):
        best.append(min(best[s] + compute_cost(track, penalty, (s, end)) for s in range(end)))
    assert compute_cost(track, penalty, segment(*track, penalty)) == pytest.approx(best[-1])


def test_pieces_longer_than_the_cap_are_joined():
    times, positions = follow([(0, 0, 0), (100, 0, 0), (130, 30, 0), (300, 30, 0)], 25, 0.05)
    edges = segment(times, positions, np.full(len(times), 1 / 25), 0.025)
    assert edges / 25 == pytest.approx([0, 100, 130, 300], abs=0.3)


VISIT = [(0, 0, 0), (5, 6, 0), (15, 6, 0), (19, 6, 4), (23, 2, 4), (26, 2, 4), (30, -3, 4)]


@pytest.mark.parametrize("fps, noise_m", [(3, 0), (3, 0.05), (7, 0.1), (25, 0.15), (120, 0.05)])
def test_stops_do_not_depend_on_the_frame_rate(fps, noise_m):
    assert list_stops(*follow(VISIT, fps, noise_m)) == pytest.approx(
        np.array([[5, 15], [23, 26]]), abs=0.7
    )


def test_far_origins_lose_no_precision():
    times, positions = follow(VISIT, 25, 0.05)
    far = list_stops(times + 1e9, positions + 5e6)
    assert far - 1e9 == pytest.approx(list_stops(times, positions), abs=1e-3)


@pytest.mark.parametrize(
    "corners, count",
    [
        ([(0, 0, 0), (10, 0, 0), (10.5, 0.4, 0), (11, 0, 0), (20, 0, 0)], 1),  # a shuffle
        ([(0, 0, 0), (10, 0, 0), (12, 2, 0), (14, 0, 0), (20, 0, 0)], 2),  # there and back
        ([(0, 0, 0), (60, 9, 0)], 0),  # a slow stroll
        ([(0, 0, 0), (3, 3, 0), (3.4, 3, 0), (6, 6, 0)], 0),  # a hesitation
    ],
)
def test_what_counts_as_a_stop(corners, count):
    assert len(list_stops(*follow(corners, 25, 0.02))) == count


def test_the_shortest_paths():
    assert find_legs(np.zeros(0), np.zeros((0, 2))) == []
    assert not len(list_stops(np.zeros(1), np.ones((1, 2))))


def test_headings_come_from_the_walk_that_a_moment_lies_in():
    def sight(time_s):
        turner = (min(time_s, 1.5), max(time_s - 1.5, 0))
        positions = np.array([turner, (5, 5), (np.nan, np.nan), (9 + 3 * (time_s > 1), 0)])
        ones = np.ones(4)
        return Sighting(time_s, np.arange(4), positions, 90 * ones, 1, ones, ones < 0, None)

    nearby = [sight(step / 3) for step in range(10)]
    for now, floor_deg in (nearby[3], 0), (nearby[6], 90):
        heading_deg, steadiness = walks.compute_headings(now, nearby)
        assert directions.compute_error(now.to_floor(heading_deg)[0], floor_deg) < 1
        assert steadiness == pytest.approx([1, 0, 0, 0])


def test_finds_the_three_mens_stops_within_a_second(data):
    import pandas as pd

    from benchmarks import stops

    truth = pd.read_csv(data / stops.CLIP / "world.csv")
    score = stops.score_stops(stops.list_stops(truth, stops.stop_by_segmentation), truth)
    assert score["Worst (s)"] <= 1 and score["Pieces"] == 3
    assert stops.score_headings(truth, truth, walks.compute_headings)["Error (degrees)"] < 15
