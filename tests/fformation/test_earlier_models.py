"""What users fitted with version 0.1.0's network still works with today's."""

import hashlib
import tarfile
from pathlib import Path

import numpy as np
import pytest

from analytics.scenes.portrait import render_portrait
from fformation import directions
from fformation.model_files import save_model
from fformation.orientation.head_model import MultilinearHeads, fit_head_model
from fformation.orientation.multilinear import PATCH_PX
from fformation.orientation.network import NetworkFeatures
from fformation.orientation.sums import fit_regressor, load_sums
from fformation.solver.adaptation import AdaptationState
from fformation.solver.settings import OrientationSettings
from fformation.solver.sums import SceneSums

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def network():
    return NetworkFeatures(threads=1)


@pytest.fixture(scope="module")
def people(network):
    """Body features and true angles."""
    portraits = [render_portrait(seed, size_px=96) for seed in range(40)]
    rows = [network.extract(each.picture, each.box[None]).body[0] for each in portraits]
    return np.array(rows), np.array([each.body_view_deg for each in portraits])


def compute_error(rows, regressor, truth):
    return directions.compute_error(directions.decode(rows @ regressor.T), truth).mean()


def test_its_sums_still_follow_the_users_labels(network, people):
    rows, degrees = people
    labels = degrees + 28 * np.sin(np.radians(2 * degrees))
    own = load_sums(FIXTURES / "sums-0.1.0.npz", network)[0]
    before, after = (
        compute_error(rows, fit_regressor(sums), labels) for sums in (network.body_sums, own)
    )
    assert after < 0.75 * before


def test_its_adaptation_still_starts_a_run(network, people, tmp_path):
    path = tmp_path / "adaptation.npz"
    with tarfile.open(FIXTURES / "format-1.tar.xz") as runs:
        path.write_bytes(runs.extractfile("finished/sources/000001/adaptation.npz").read())
    state = AdaptationState.start(OrientationSettings(start_from=path), network)
    assert state.sums.walkers.weight > 0
    # Left as they were, the sums would have today's regressor read other angles from the walkers.
    to_facing = directions.TO_FACING @ fit_regressor(network.body_sums)
    agreement = np.trace(directions.TO_FACING @ state.sums.walker_targets.total @ to_facing.T)
    assert agreement / state.sums.walkers.weight > 0.7
    assert compute_error(people[0], state.regressors.body, people[1]) < 12


def test_so_does_one_that_was_made_with_a_head_model(network, tmp_path):
    patches = np.random.default_rng(0).uniform(0, 255, (4, PATCH_PX, PATCH_PX)).astype("f4")
    model = tmp_path / "heads.npz"
    with model.open("wb") as file:
        save_model(fit_head_model(patches, np.arange(4) * 30.0, np.arange(4) % 2), file)
    earlier = str(np.load(FIXTURES / "sums-0.1.0.npz")["checksum"])
    sums = SceneSums.empty(len(network.body_sums.gram), directions.COUNT + 1)
    sums.head.total += 1
    with (tmp_path / "adaptation.npz").open("wb") as file:
        sums.save(file, hashlib.sha256(earlier.encode() + model.read_bytes()).hexdigest())
    loaded = SceneSums.load(tmp_path / "adaptation.npz", MultilinearHeads(model, network))
    assert (loaded.head.total == 1).all()
