"""The default detector against its makers' own output, and how it is fetched."""

from itertools import islice

import huggingface_hub
import numpy as np
import pytest

from analytics.importers import mot
from analytics.media.video import read_video
from trackers.boxes import compute_iou
from trackers.detectors import detr
from trackers.detectors.search import Search


@pytest.fixture(scope="module")
def pets(data):
    """Five pictures, half a second apart, with the people that the reference is sure of."""
    clip = data / "video" / "pets09_s2l1"
    reference = mot.read_detections(clip / "detr_every_frame.txt")
    for found in reference.values():
        found.boxes[:, :2] += 1  # this file counts pixels from 0
    return [
        (frame.to_rgb(), reference[frame.index][reference[frame.index].confidence > 0.99])
        for frame in islice(read_video(clip / "video.mp4"), 130, 150, 4)
    ]


def compare(reference, found):
    overlap = compute_iou(reference.boxes, found.boxes)
    return overlap.max(1), abs(reference.confidence - found.confidence[overlap.argmax(1)])


def test_float32_gives_the_makers_boxes(pets):
    image, reference = pets[0]
    overlap, score_gap = compare(reference, detr.load_detr(int8=False).detect(image))
    assert len(overlap) >= 3 and overlap.min() > 0.97 and score_gap.max() < 0.005


def test_8_bits_on_changed_cells_alone_stay_close_to_them(pets):
    search = Search(detr.load_detr(int8=True), detr.Detr.trusted_score, changes_only=True)
    overlap, score_gap = np.hstack(
        [compare(true, search.look(step / 2, image)) for step, (image, true) in enumerate(pets)]
    )
    assert overlap.mean() > 0.85 and overlap.min() > 0.6 and np.median(score_gap) < 0.01


def test_a_failed_download_says_what_to_fetch_and_where_to_put_it(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(
        OSError, match=rf"detr-resnet-50/resolve/{detr.REVISION}/model\.safetensors.*--model-dir"
    ):
        detr.load_detr(tmp_path)


def test_other_weights_are_refused(tmp_path):
    (tmp_path / detr.REPOSITORY).mkdir(parents=True)
    (tmp_path / detr.REPOSITORY / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(ValueError, match="damaged"):
        detr.load_detr(tmp_path)


def test_once_built_it_needs_no_network(monkeypatch):
    detr.load_detr()
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", pytest.fail)
    assert not (detr.load_detr().detect(np.zeros((64, 64, 3), np.uint8)).confidence > 0.97).any()
