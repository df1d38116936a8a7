import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import hyp2f1

from fformation.gestures.classifier import cross_validate
from fformation.gestures.krawtchouk import compute_features, compute_polynomials
from fformation.gestures.selection import select_features
from fformation.gestures.silhouette import find_silhouette
from tests.fformation.hands import FINGERS, draw_shape, photograph


@pytest.mark.parametrize("p", [0.3, 0.4, 0.5, 0.6, 0.7])
def test_the_polynomials_are_orthonormal_and_krawtchouks(p):
    rows = compute_polynomials(p, 30)
    assert rows @ rows.T == pytest.approx(np.eye(30), abs=1e-8)
    assert rows[0] ** 2 @ np.arange(30) == pytest.approx(29 * p)
    for order in range(1, 6):
        ratios = rows[order] / rows[0]
        assert ratios / ratios[0] == pytest.approx(hyp2f1(-order, -np.arange(30), -29, 1 / p))


@given(
    st.sampled_from(list(FINGERS)),
    st.floats(0, 360),
    st.floats(0.5, 1.3),
    st.tuples(st.floats(-30, 30), st.floats(-30, 30)),
)
def test_features_ignore_shift_scale_and_rotation(sign, turn_deg, scale, shift):
    upright = compute_features(draw_shape(sign))
    moved = compute_features(draw_shape(sign, 0, turn_deg, scale, shift))
    others = [compute_features(draw_shape(other)) for other in FINGERS if other != sign]
    assert upright.shape == (45,)
    assert np.linalg.norm(moved - upright) < 0.03 * np.linalg.norm(upright)
    assert np.linalg.norm(np.array(others) - upright, axis=1).min() > 0.1 * np.linalg.norm(upright)


@pytest.mark.parametrize(
    "skin, wall",
    [
        ((205, 150, 115), (225, 225, 230)),
        ((70, 45, 35), (225, 225, 230)),
        ((235, 195, 175), (20, 20, 20)),
        ((140, 95, 65), (40, 150, 70)),
        ((90, 90, 90), (230, 230, 230)),
    ],
)
def test_silhouettes_of_any_skin_on_any_wall(skin, wall):
    shape = draw_shape("open", scale=1.4, shift=(0, 60))
    found, true = find_silhouette(photograph(shape, skin, wall)), shape[::2, ::2]
    assert (found & true).sum() / (found | true).sum() > 0.9


@pytest.mark.parametrize(
    "picture",
    [
        np.full((90, 120, 3), 200, np.uint8),
        np.zeros((1, 1, 3), np.uint8),
        np.zeros((1, 900, 3), np.uint8),
        photograph(np.zeros((200, 200), bool)),
        cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 12, 3), np.uint8), (200, 200)),
    ],
)
def test_blank_and_cluttered_pictures_are_refused(picture):
    with pytest.raises(ValueError, match="no hand"):
        find_silhouette(picture)


def test_selection_passes_over_noise_and_copies():
    random, classes = np.random.default_rng(0), np.arange(400) % 4
    noise = random.normal(0, 0.2, (3, 400))
    first, second = classes % 2 + noise[0] / 2, classes // 2 + noise[1]
    features = np.column_stack([noise[2], first, first + noise[2] / 2, second, np.ones(400)])
    assert select_features(features, classes, 2).tolist() == [1, 3]


def test_accuracy_for_people_not_trained_on(data):
    from benchmarks.hand_signs import compute_hu, read_hands

    shapes, digits, folds = read_hands(data, every=3)
    features, hu = (np.array(list(map(f, shapes))) for f in (compute_features, compute_hu))
    half, whole = (cross_validate(features, digits, folds, count).mean() for count in (22, 45))
    assert half > 0.92 and half > whole - 0.02
    assert half > cross_validate(hu, digits, folds, 7).mean() + 0.1
