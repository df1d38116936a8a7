import cv2
import numpy as np
import pytest

from analytics.fitting import refit
from analytics.fitting.head_model import MOST_LABELS, train_head_model
from analytics.scenes.mingle import mingle
from analytics.scenes.pinhole import Pinhole
from fformation import directions
from fformation.orientation.head_model import MultilinearHeads
from fformation.orientation.network import NetworkFeatures
from fformation.orientation.sums import MODELS, fit_regressor

HEADER = "file,left,top,width,height,head_view_deg"


@pytest.fixture(scope="module")
def scene():
    camera = Pinhole.overlooking(tilt_deg=25, field_of_view_deg=50, span_m=7)
    return mingle(5, camera, people=5, duration_s=48, head_turn_deg=(45, 70))


@pytest.fixture(scope="module")
def labels(scene, tmp_path_factory):
    """The scene's first 32 seconds."""
    path, lines = tmp_path_factory.mktemp("heads") / "labels.csv", [HEADER]
    for second in range(32):
        shot = scene.shoot(second)
        cv2.imwrite(str(path.with_name(f"{second}.jpg")), shot.picture[..., ::-1])
        rows = np.column_stack([shot.truth.boxes, shot.truth.head_view_deg])[shot.visibility > 0.8]
        lines += [f"{second}.jpg," + ",".join(map(str, row)) for row in rows]
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def network():
    return NetworkFeatures(threads=1)


@pytest.fixture(scope="module")
def extractor(cli, labels, network):
    out = labels.with_name("heads.npz")
    assert "held-out rows" in cli("train", labels, "--method", "svd", "--out", out).stdout
    return MultilinearHeads(out, network)


def test_reads_the_heads_later_in_its_scene(extractor, scene, network):
    errors = []
    for second in range(33, 48, 2):
        shot = scene.shoot(second)
        features = extractor.extract(shot.picture, shot.truth.boxes)
        found = directions.decode(features.head @ fit_regressor(extractor.head_sums).T)
        read = (shot.visibility > 0.8) & (features.head[:, -1] > 0.5)
        errors += list(directions.compute_error(found, shot.truth.head_view_deg)[read])
    assert len(errors) > 15 and np.median(errors) < 25
    assert np.array_equal(features.body, network.extract(shot.picture, shot.truth.boxes).body)
    assert extractor.checksum != network.checksum
    assert extractor.extract(shot.picture, np.zeros((0, 4))).head.shape == (0, 9)


def test_what_looks_like_no_example_has_no_direction(extractor, scene):
    shot, regressor = scene.shoot(0), directions.TO_FACING @ fit_regressor(extractor.head_sums)
    noise = np.random.default_rng(0).integers(0, 255, shot.picture.shape, np.uint8)
    known, strange = (
        np.linalg.norm(extractor.extract(image, shot.truth.boxes).head @ regressor.T, axis=1)
        for image in (shot.picture, noise)
    )
    assert known.mean() > 0.5 and strange.max() < 0.25


def test_unusable_labels_are_refused_before_any_picture_is_read(tmp_path, network):
    for header, count, message in [
        ("file,body_view_deg", 20, "no column head_view_deg"),
        ("file,head_view_deg", MOST_LABELS + 1, "at most"),
    ]:
        (path := tmp_path / "labels.csv").write_text(header + "\na.jpg,90" * count)
        with pytest.raises(ValueError, match=message):
            train_head_model(refit.read_labels(path, False), [], network, False, tmp_path / "m.npz")


def test_a_file_of_sums_is_not_a_head_model(network):
    with pytest.raises(ValueError, match="--method svd"):
        MultilinearHeads(MODELS / "network_sums.npz", network)
