import shutil

import cv2
import numpy as np
import pytest

from analytics.fitting import refit
from analytics.scenes.portrait import render_portrait
from fformation import directions
from fformation.orientation.hog import HogFeatures
from fformation.orientation.network import NetworkFeatures
from fformation.orientation.sums import fit_regressor, load_sums

HEADER = "file,body_view_deg,left,top,width,height"


@pytest.fixture(scope="module")
def network():
    return NetworkFeatures(threads=1)


@pytest.fixture(scope="module")
def portraits():
    return [render_portrait(seed, size_px=96) for seed in range(100, 160)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, portraits):
    folder = tmp_path_factory.mktemp("crops")
    for index, each in enumerate(portraits):
        (folder / f"ü{index}.png").write_bytes(cv2.imencode(".png", each.picture[..., ::-1])[1])
    return folder


def write_labels(path, portraits, relabel=lambda degrees: degrees):
    rows = [
        ",".join(map(str, [f"ü{index}.png", relabel(each.body_view_deg), *each.box]))
        for index, each in enumerate(portraits)
    ]
    path.write_text("\n".join([HEADER, *rows]), encoding="utf-8")
    return path


def fit(labels, images, extractor, part="body", heads_only=False):
    table = refit.read_labels(labels, heads_only)
    features = refit.describe(refit.read_pictures(table, images), extractor, heads_only)
    return refit.refit(table, part, features, getattr(extractor, f"{part}_sums"))


def test_trained_sums_follow_the_labels_on_new_pictures(cli, folder, portraits, network, tmp_path):
    def exaggerate(degrees):
        return degrees + 28 * np.sin(np.radians(2 * degrees))

    labels = write_labels(folder / "labels.csv", portraits[:40], exaggerate)
    done = cli("train", labels, "--out", tmp_path / "new" / "sums.npz")
    assert "Body: 40 labels" in done.stdout
    body, head = load_sums(tmp_path / "new" / "sums.npz", network)
    assert (head.gram == network.head_sums.gram).all()
    new = portraits[40:]
    rows = np.concatenate([network.extract(each.picture, each.box[None]).body for each in new])
    truth = exaggerate(np.array([each.body_view_deg for each in new]))
    before, after = (
        directions.compute_error(directions.decode(rows @ fit_regressor(sums).T), truth).mean()
        for sums in (network.body_sums, body)
    )
    assert after < 0.75 * before


def test_an_existing_file_is_kept(cli, tmp_path):
    (tmp_path / "sums.npz").write_text("mine")
    done = cli("train", tmp_path / "labels.csv", "--out", tmp_path / "sums.npz", ok=False)
    assert "already exists" in done.stderr
    assert (tmp_path / "sums.npz").read_text() == "mine"


def test_a_zip_file_gives_the_same_sums_as_a_folder(folder, portraits, tmp_path):
    labels = write_labels(tmp_path / "labels.csv", portraits)
    shutil.make_archive(tmp_path / "crops", "zip", folder)
    first, second = (fit(labels, each, HogFeatures()) for each in (folder, tmp_path / "crops.zip"))
    assert first.label_count == 60
    assert first.error_before_deg == second.error_before_deg
    assert (first.sums.targets == second.sums.targets).all()


def test_pictures_of_heads_alone(portraits, network, tmp_path):
    rows = ["file,head_view_deg"]
    for index, each in enumerate(portraits[:20]):
        side = round(1.58 * each.head[2])
        head = cv2.getRectSubPix(each.picture[..., ::-1], (side, side), each.head[:2].tolist())
        (tmp_path / f"{index}.png").write_bytes(cv2.imencode(".png", head)[1])
        rows.append(f"{index}.png,{each.head_view_deg if index else ''}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    result = fit(tmp_path / "labels.csv", tmp_path, network, "head", heads_only=True)
    assert result.label_count == 19
    assert result.error_after_deg < 20


@pytest.mark.parametrize(
    ("relabel", "cause"),
    [
        (lambda degrees: -degrees, "'0 - angle'"),
        (lambda degrees: (degrees - 90) % 360, r"'90 \+ angle'"),
        (np.radians, "radians"),
        (lambda degrees: degrees // 45, "classes"),
        (lambda degrees: degrees + 400, "beyond 360"),
        (lambda degrees: "", "no angles"),
    ],
)
def test_angles_of_another_kind_are_refused(folder, portraits, network, tmp_path, relabel, cause):
    with pytest.raises(ValueError, match=cause):
        fit(write_labels(tmp_path / "labels.csv", portraits[:20], relabel), folder, network)


@pytest.mark.parametrize(
    ("header", "row", "count", "cause"),
    [
        ("file,body_view_deg", "ü0.png,90", 9, "at least 10"),
        ("file,body_view_deg", "gone.png,90", 10, "line 2: there is no .*gone.png"),
        ("file,body_view_deg", "bad.csv,90", 10, "not a picture"),
        ("file,body_view_deg,left,top", "ü0.png,90,1,1", 10, "add the column width"),
        (HEADER, "ü0.png,90,0.1,0.1,0.5,0.8", 10, "in pixels"),
        (HEADER, "ü0.png,90,900,0,50,90", 10, "next to nothing"),
    ],
)
def test_bad_rows_are_named(folder, network, header, row, count, cause):
    (folder / "bad.csv").write_text("\n".join([header, *[row] * count]), encoding="utf-8")
    with pytest.raises((ValueError, OSError), match=cause):
        fit(folder / "bad.csv", folder, network)
