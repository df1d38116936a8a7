"""Floors on real pictures that the shipped models never saw."""

import pytest

from benchmarks import anatomy
from benchmarks import orientation_network as benchmark
from fformation.orientation.hog import HogFeatures
from fformation.orientation.network import NetworkFeatures


@pytest.fixture(scope="module")
def network():
    return NetworkFeatures(threads=1)


@pytest.fixture(scope="module")
def campus(data):
    return benchmark.read_campus(data, every=16)


def body_error(extractor, shots):
    return benchmark.compute_errors(benchmark.predict(extractor, shots, "body"), shots).mean()


def test_bodies(network, campus):
    assert body_error(network, campus) < 12.5


@pytest.mark.parametrize(
    ("change", "most_deg"),
    [
        (benchmark.make_grey, 18),
        (benchmark.make_small, 22),
        (benchmark.make_waist_up, 22),
        (benchmark.hide_legs, 22),
    ],
)
def test_bodies_in_poor_views(network, campus, change, most_deg):
    assert body_error(network, benchmark.alter(campus, change)) < most_deg


def test_bodies_by_hog(campus):
    assert body_error(HogFeatures(), campus) < 55


def test_small_heads(network, data):
    assert benchmark.score_pointing(network, data, side=16) < 15


def test_anatomy_of_small_walkers(network, data):
    scores = anatomy.score(network, list(anatomy.read_pets(data, every=40)))
    assert scores["posture_right"] > 0.95 and scores["found"] > 0.95
    assert scores["false_presence"] < 0.05
    assert scores["corrected_iou"] > scores["moved_iou"] + 0.07


def test_anatomy_in_rendered_rooms(network):
    scores = anatomy.score(network, list(anatomy.render_venues(range(1))))
    assert scores["posture_right"] > 0.94 and scores["found"] > 0.97
    assert scores["head_miss"] < 0.05 and scores["size_scatter"] < 0.05
    assert scores["size_ratio"] == pytest.approx(1, abs=0.03)
    assert 0.85 < scores["covered"] < 1
    assert scores["body_error"] < 10 and scores["head_error"] < 14
