import cv2
import numpy as np
import pytest

from analytics.scenes.portrait import render_portrait
from fformation import directions
from fformation.orientation import crops
from fformation.orientation.hog import BINS, HogFeatures, compute_hog
from fformation.orientation.network import BATCH, NetworkFeatures
from fformation.orientation.sums import MODELS, fit_regressor, load_sums, save_sums


@pytest.fixture(scope="module")
def network():
    return NetworkFeatures(threads=1)


@pytest.fixture(scope="module", params=["network", "hog"])
def extractor(request, network):
    return network if request.param == "network" else HogFeatures()


@pytest.fixture(scope="module")
def portraits():
    return [render_portrait(seed) for seed in range(40)]


def score(extractor, portraits, part, change=lambda picture: picture):
    features = [extractor.extract(change(each.picture), each.box[None]) for each in portraits]
    rows = np.concatenate([getattr(each, part) for each in features])
    return rows @ fit_regressor(getattr(extractor, f"{part}_sums")).T


def test_a_crop_is_exactly_its_window():
    image = np.random.default_rng(0).integers(0, 255, (90, 70, 3), np.uint8)
    [crop] = crops.cut(image, np.array([[10.0, 20, 40, 40]]), (40, 40))
    assert (crop == image[20:60, 10:50]).all()


def test_a_crop_is_grey_outside_the_picture():
    image = np.zeros((50, 50, 3), np.uint8)
    half_out, all_out = crops.cut(image, np.array([[-20.0, 0, 40, 40], [-90, 0, 40, 40]]), (40, 40))
    assert (half_out[:, :20] == crops.OUTSIDE).all()
    assert (half_out[:, 20:] == 0).all()
    assert (all_out == crops.OUTSIDE).all()


def test_fine_stripes_on_a_large_person_do_not_alias():
    image = np.zeros((1000, 1000, 3), np.uint8)
    image[:, ::3] = 240
    [crop] = crops.cut(image, np.array([[100.0, 100, 811, 811]]), (40, 40))
    assert abs(crop - 80.0).max() < 15


def test_hog_finds_the_direction_of_stripes():
    y, x = np.indices((40, 40))
    for direction in range(BINS):
        angle = direction * np.pi / BINS
        stripes = 128 + 100 * np.sin(0.4 * (x * np.cos(angle) + y * np.sin(angle)))
        [row] = compute_hog(np.repeat(stripes[None, ..., None], 3, axis=3).astype(np.uint8))
        assert row.reshape(-1, BINS, 4).sum((0, 2)).argmax() == direction


@pytest.mark.parametrize("count", [0, 1, BATCH + 1])
def test_features_fit_the_sums_and_do_not_depend_on_the_batch(extractor, portraits, count):
    picture, box = portraits[0].picture, portraits[0].box
    boxes = box + np.arange(count)[:, None]
    together, last = extractor.extract(picture, boxes), extractor.extract(picture, boxes[-1:])
    for part in "body", "head":
        rows = getattr(together, part)
        assert rows.shape == (count, len(getattr(extractor, f"{part}_sums").gram))
        assert (rows[:, -1] == 1).all()
        np.testing.assert_allclose(rows[-1:], getattr(last, part), atol=1e-3)


def test_odd_boxes_give_finite_features(extractor, portraits):
    boxes = np.array([[5.0, 5, 0, 0], [-500, -500, 9, 9], [-1e4, -1e4, 1e5, 1e5], [0, 9, 900, 1]])
    features = extractor.extract(portraits[0].picture, boxes)
    assert np.isfinite(features.body).all()
    assert np.isfinite(features.head).all()


@pytest.mark.parametrize(("part", "most_deg"), [("body", 12), ("head", 14)])
def test_the_network_reads_rendered_people(network, portraits, part, most_deg):
    truth = np.array([getattr(each, f"{part}_view_deg") for each in portraits])
    found = directions.decode(score(network, portraits, part))
    assert directions.compute_error(found, truth).mean() < most_deg


def test_anatomy_has_a_row_for_each_box_and_only_the_network_fills_it(
    extractor, network, portraits
):
    boxes = np.array([portraits[0].box, [5.0, 5, 0, 0], [-500, -500, 9, 9]])
    for count in 0, 3:
        for values in vars(extractor.extract(portraits[0].picture, boxes[:count]).anatomy).values():
            assert len(values) == count
            assert (np.isfinite(values) == (extractor is network)).all()


def test_the_network_finds_heads(network, portraits):
    for each in portraits:
        [window] = network.locate_heads(each.picture, each.box[None])
        miss_px = np.linalg.norm(window[:2] + window[2:] / 2 - each.head[:2])
        assert miss_px < 0.4 * each.head[2]


def test_the_facing_vector_shortens_as_the_picture_blurs(network, portraits):
    sharp = score(network, portraits, "body")
    blurred = score(network, portraits, "body", lambda image: cv2.GaussianBlur(image, (0, 0), 12))
    lengths = [np.linalg.norm(each @ directions.TO_FACING.T, axis=1) for each in (sharp, blurred)]
    assert lengths[0].mean() > 0.9
    assert lengths[1].mean() < 0.6


def test_the_network_and_its_sums_fit_in_8_mb():
    assert 0 < sum(path.stat().st_size for path in MODELS.iterdir()) < 8e6


def test_sums_come_back_as_saved(extractor, tmp_path):
    saved = extractor.body_sums, extractor.head_sums
    save_sums(tmp_path / "sums", extractor.checksum, *saved)
    for before, after in zip(saved, load_sums(tmp_path / "sums", extractor), strict=True):
        np.testing.assert_equal(vars(before), vars(after))


def test_sums_for_other_features_are_refused(network):
    with pytest.raises(ValueError, match="other features"):
        load_sums(MODELS / "hog_sums.npz", network)


def test_files_that_hold_no_sums_are_refused(network, tmp_path):
    whole = (MODELS / "network_sums.npz").read_bytes()
    damaged = whole[:300] + bytes(300) + whole[600:]
    for content in b"", b"text", whole[:5000], damaged, (MODELS / "hog.npz").read_bytes():
        (tmp_path / "sums.npz").write_bytes(content)
        with pytest.raises(ValueError, match="does not hold labelled sums"):
            load_sums(tmp_path / "sums.npz", network)
