import csv
import io

import cv2
import numpy as np
import pytest

from analytics.fitting import gestures
from fformation.gestures.classifier import Classifier
from fformation.model_files import load_model
from tests.fformation.hands import draw_shape, photograph

SIGNS = {"one": "=1", "two": "två", "open": "open hand"}


def save(path, sign, seed, **moves):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = photograph(draw_shape(sign, seed, **moves)[::2, ::2])
    path.write_bytes(cv2.imencode(path.suffix.lower(), picture[..., ::-1])[1])


def ignore(done, total):
    pass


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signs")
    for sign, name in SIGNS.items():
        for seed in range(6):
            save(folder / name / f"{seed}.{'JPG' if seed % 2 else 'png'}", sign, seed)
    (folder / "två" / ".DS_Store").write_text("hidden")
    (folder / "två" / "phone.heic").write_text("another format")
    return folder


@pytest.fixture(scope="module")
def model(cli, folder):
    done = cli("gesture", "train", folder, "--out", folder / "model.npz")
    assert "18 pictures of 3 signs, 1 left out" in done.stdout and "100.0%" in done.stdout
    assert "phone.heic" in done.stderr and "DS_Store" not in done.stderr
    return folder / "model.npz"


def test_names_new_pictures_however_they_are_turned(cli, model, tmp_path):
    for number, sign in enumerate(SIGNS, 1):
        save(tmp_path / "new" / f"{number}.png", sign, 50, turn_deg=100 * number, scale=1.3)
    (tmp_path / "new" / "4.png").touch()
    done = cli("gesture", "classify", model, tmp_path, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["sign"] for row in rows] == ["'=1", "två", "open hand", ""]
    assert "4.png" in done.stderr


def test_a_model_is_not_overwritten(cli, folder, model):
    assert "already exists" in cli("gesture", "train", folder, "--out", model, ok=False).stderr


def test_folders_with_too_little_are_refused(folder, model, tmp_path):
    with pytest.raises(ValueError, match="subfolder"):
        gestures.train(folder / "två", 22, ignore)
    with pytest.raises(ValueError, match="no usable picture"):
        gestures.classify(load_model(Classifier, model, ""), [tmp_path], ignore)
    for sign in "one", "two":
        save(tmp_path / sign / "0.png", sign, 0)
    with pytest.raises(ValueError, match="has 1 usable pictures"):
        gestures.train(tmp_path, 22, ignore)


def test_other_files_are_not_taken_for_a_model(model, tmp_path):
    with np.load(model) as arrays:
        np.savez(tmp_path / "pickled.npz", **{**arrays, "names": np.array([{}], object)})
        np.savez(tmp_path / "later.npz", **{**arrays, "format": "gestures 2"})
    (tmp_path / "cut.npz").write_bytes(model.read_bytes()[:5000])
    (tmp_path / "empty.npz").touch()
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="not a model"):
            load_model(Classifier, path, "fformation gesture train")
