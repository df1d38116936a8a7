import numpy as np
import pytest

from analytics.scenes.portrait import render_portrait
from fformation import directions
from fformation.orientation import multilinear
from fformation.orientation.multilinear import SHIFTS, ThreeModeSvd, blend, cut_patches, recut


@pytest.fixture(scope="module")
def patches():
    pictures = [render_portrait(seed).picture for seed in range(12)]
    return np.concatenate([cut_patches(p, np.array([[0.0, 0, *p.shape[1::-1]]])) for p in pictures])


def test_equals_the_literal_three_mode_svd(patches, monkeypatch):
    monkeypatch.setattr(multilinear, "RANK", 5)
    monkeypatch.setattr(multilinear, "DAMPING", 0)
    tensor = np.stack(list(recut(patches, 8)), axis=1).astype(float)
    unfolded = [np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], -1) for mode in range(3)]
    direction, shift, pixel = (np.linalg.svd(each, full_matrices=False)[0] for each in unfolded)
    direction = direction[:, :5]
    core = np.einsum("ijk,il,jm,kn->lmn", tensor, direction, shift, pixel, optimize=True)
    bases = np.einsum("lmn,jm,kn->jlk", core, shift, pixel, optimize=True)
    literal = np.einsum("k,jkl->jl", tensor[3, len(SHIFTS) // 2], np.linalg.pinv(bases))

    model = ThreeModeSvd.fit(patches, np.zeros(12), side=8)
    # The two differ by the order, sign and scale of their components.
    change = direction.T @ model.coefficients
    assert direction @ change == pytest.approx(model.coefficients, abs=1e-4)
    assert literal @ change == pytest.approx(model.project(patches[3:4])[0], abs=1e-3)


def test_an_example_is_recognised_whatever_the_shift_and_light(patches):
    view_deg = np.arange(12) * 30.0
    model = ThreeModeSvd.fit(patches, view_deg)
    for move in (0, 0), (10, -7), (-4, 9):
        found, _ = model.estimate(0.6 * np.roll(patches, move, (1, 2)))
        assert directions.compute_error(found, view_deg).mean() < 5
    assert model.estimate(patches[:0])[0].shape == (0,)
    assert np.isfinite(model.estimate(0 * patches[:1])).all()


@pytest.mark.parametrize(
    "target, weights", [((1, 1), (0.5, 0.25, 0.25)), ((2, -3), (0.5, 0.5, 0)), ((9, 0), (0, 1, 0))]
)
def test_blending_stays_between_the_examples(target, weights):
    view_deg = np.array([350.0, 10, 90])
    facing = blend(np.array(target), np.array([[0.0, 0], [4, 0], [0, 4]]), view_deg)
    assert facing == pytest.approx(weights @ directions.to_vectors(view_deg))


def test_blank_pictures_are_refused(patches):
    with pytest.raises(ValueError, match="blank"):
        ThreeModeSvd.fit(0 * patches + 114, np.zeros(12))


def test_beats_pca_on_people_not_trained_on(data):
    from benchmarks.head_direction import Heads, compare

    heads = Heads(data)
    train, test = heads.choose("person < 12 and series == 1"), heads.choose("person >= 12")
    errors = {name: e.mean() for name, e in compare(heads, train[::3], test[::2], 12).items()}
    assert errors["3-mode SVD"] < min(10, errors["PCA"], errors["PCA, shifted, 3 nearest"])
