"""Floors on real pictures that the shipped models never saw."""

import pytest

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
    assert body_error(network, campus) < 14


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
