"""Each layout is recognised and decoded. benchmarks.detector_layouts checks real exports."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from trackers.detectors.onnx_file import load_onnx_detector
from trackers.detectors.runtime import choose_provider
from trackers.errors import DetectorError

SIDE = 320
PICTURE = np.zeros((320, 640, 3), np.uint8)
BOX = [100, 80, 40, 120]
# That box as corners in the network's input, where the picture is letterboxed or stretched.
BOXED, STRETCHED = [50, 120, 70, 180], [50, 80, 70, 200]
BOXED_CENTRE, SHARES = [60, 150, 20, 60], np.array([60, 140, 20, 120]) / SIDE


def fill(shape, rows, blank=0.0):
    array = np.full(shape, blank, np.float32)
    for array_row, row in zip(array, rows, strict=False):
        array_row[: len(row)] = row
    return array


def make_detr_logits():
    logits = fill((100, 92), [[-20, np.log(9)], [-20, -20, 9]], -20)
    logits[:, -1] = 0
    return logits


# Each holds a person who scores 0.9, and something else.
EXPORTS = {
    "ultralytics": [
        fill((2100, 84), [[*BOXED_CENTRE, s] for s in (0.9, 0.8)] + [[9] * 4 + [0, 1]]).T
    ],
    "ultralytics-end-to-end": [fill((300, 6), [[*BOXED, 0.9, 0], [0, 0, 9, 9, 0.9, 2]])],
    "ultralytics-rt-detr": [fill((300, 6), [[*SHARES, 0.9, 0], [0.5] * 4 + [0.9, 2]])],
    "ultralytics-rt-detr-scores": [fill((300, 84), [[*SHARES, 0.9], [0.5] * 4 + [0, 0.9]])],
    "yolov5": [
        fill((6300, 85), [[*BOXED_CENTRE, 0.96, s] for s in (0.9375, 0.8)] + [[9] * 4 + [1, 0, 1]])
    ],
    "deformable-detr": [fill((300, 91), [[-9, np.log(9)], [9]], -9), fill((300, 4), [SHARES])],
    "detr": [make_detr_logits(), fill((100, 4), [SHARES])],
    "rt-detr": [fill((300, 80), [[np.log(9)], [-9, 9]], -9), fill((300, 4), [SHARES])],
    "rf-detr": [fill((300, 4), [SHARES]), fill((300, 91), [[-9, np.log(9)], [9]], -9)],
    "rt-detr-deployed": [np.float32([0, 2]), np.float32([STRETCHED] * 2), np.float32([0.9, 0.9])],
}


def write_model(path, outputs, **metadata):
    names = [f"output{number}" for number in range(len(outputs))]
    graph = helper.make_graph(
        [
            helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array[None]))
            for name, array in zip(names, outputs, strict=True)
        ],
        "detector",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, SIDE, SIDE])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, metadata)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return str(path)


@pytest.mark.parametrize("layout", EXPORTS)
def test_the_person_comes_out_in_the_pictures_pixels(tmp_path, layout):
    path = write_model(tmp_path / "a.onnx", EXPORTS[layout], description=layout)
    found = load_onnx_detector(path, None, None, tmp_path).detect(PICTURE)
    assert found.boxes == pytest.approx(np.array([BOX]), abs=0.01)
    assert found.confidence == pytest.approx([0.9], abs=0.001)


def tile(row, count, first=None):
    """As real models answer: every row has a box, and most score nothing."""
    return np.float32([first or row, *[row] * (count - 1)])


SLOTS = tile([0.5, 0.5, 0.1, 0.1], 100, list(SHARES))
SIGMOID = np.log(9)


@pytest.mark.parametrize(
    ("outputs", "metadata"),
    [
        ([tile([-5, 5], 100, [SIGMOID, 0]), SLOTS], {}),
        ([tile([-5], 100, [SIGMOID]), SLOTS], {}),
        ([tile([9, 9, 5, 5, 0.001, 0.5], 6300, [*BOXED_CENTRE, 0.9, 0.5])], {}),
        ([np.hstack([SLOTS, tile([0.001] * 80, 100, [0.9] + [0.001] * 79)])], {}),
        (
            [np.hstack([SLOTS, tile([0.001, 0.001], 100, [0.001, 0.9])])],
            {"head": "RTDETRDecoder", "names": "{0: 'chair', 1: 'Person'}"},
        ),
        (
            [tile([9, 9, 5, 5, 0.9, 0.001], 2100, [*BOXED_CENTRE, 0.001, 0.9]).T],
            {"names": "{0: 'head', 1: 'pedestrian'}"},
        ),
        ([fill((300, 57), [[*BOXED, 0.9, 0, 60.5]])], {"task": "pose", "head": "Pose26"}),
    ],
    ids=["DETR", "RT-DETR", "YOLOv5", "older RT-DETR", "two classes", "named classes", "pose"],
)
def test_fine_tuned_and_older_models_are_read(tmp_path, outputs, metadata):
    path = write_model(tmp_path / "a.onnx", outputs, **metadata)
    found = load_onnx_detector(path, None, None, tmp_path).detect(PICTURE)
    assert found.boxes == pytest.approx(np.array([BOX]), abs=0.01)
    assert found.confidence == pytest.approx([0.9], abs=0.001)


@pytest.mark.parametrize(
    ("outputs", "metadata", "advice"),
    [
        ([tile([0.5, 0.5, 1, 1] + [0.001] * 81, 2100)], {}, "layout"),
        ([tile([9, 9, 20, 20] + [0.001] * 80, 2100)], {}, "layout"),
        ([tile([9, 9, 20, 20] + [0.001] * 81, 6300).T], {}, "layout"),
        ([tile([0.1, 0.1, 0.2, 0.2] + [0.001] * 80, 2100).T], {}, "layout"),
        ([tile([9, 9, 20, 20], 2100), tile([0.001] * 80, 2100)], {}, "layout"),
        ([tile([0.001] * 80, 100), SLOTS], {}, "layout"),
        ([tile([0.1, 0.1, 0.2, 0.2, 0.5, 0], 300)], {}, "layout"),
        ([tile([0, 9, 9, 20, 20, 0, 0.5], 100)], {}, "layout"),
        ([np.float32([0.9]), np.float32([STRETCHED]), np.float32([3])], {}, "layout"),
        (EXPORTS["ultralytics"], {"task": "obb"}, "layout"),
        ([tile([-5, -5, 5], 100), SLOTS], {}, "person_class"),
        (EXPORTS["ultralytics"], {"names": "{0: 'car', 1: 'bus'}"}, "person_class"),
    ],
    ids=str.split(
        "YOLOX turned-YOLOv8 turned-YOLOv5 shares YOLO-NAS chances corner-shares YOLOv7-NMS "
        "scores-first tilted-boxes three-classes no-people"
    ),
)
def test_what_could_be_misread_is_refused(tmp_path, outputs, metadata, advice):
    path = write_model(tmp_path / "a.onnx", outputs, **metadata)
    with pytest.raises(DetectorError, match=f"set detector.{advice}"):
        load_onnx_detector(path, None, None, tmp_path)


def test_the_class_for_nothing_is_never_people(tmp_path):
    path = write_model(tmp_path / "a.onnx", [tile([-5, 5], 100), SLOTS])
    with pytest.raises(DetectorError, match="person class 1"):
        load_onnx_detector(path, "detr", 1, tmp_path)


def test_a_mac_takes_the_cpu_unless_told_otherwise(monkeypatch):
    names = ["CoreMLExecutionProvider", "AzureExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: names)
    assert (choose_provider(None), choose_provider("coreml")) == ("cpu", "coreml")
    with pytest.raises(DetectorError, match="no cuda"):
        choose_provider("cuda")
    names.append("CUDAExecutionProvider")
    assert (choose_provider(None), choose_provider("cpu")) == ("cuda", "cpu")


def test_a_hub_name_is_found_in_the_model_folder(tmp_path):
    write_model(tmp_path / "maker/model/onnx/model.onnx", EXPORTS["rt-detr"])
    assert len(load_onnx_detector("maker/model", None, None, tmp_path).detect(PICTURE)) == 1


def test_unusable_files_are_refused_with_the_reason(tmp_path):
    (tmp_path / "text.onnx").write_text("not a model")
    for name, person_class, reason in [
        (str(tmp_path / "missing.onnx"), None, "no detector file"),
        (str(tmp_path / "text.onnx"), None, "not an ONNX detector"),
        (write_model(tmp_path / "classifier.onnx", [np.zeros(9, "f4")]), None, "no known layout"),
        (write_model(tmp_path / "a.onnx", EXPORTS["rt-detr"]), 80, "person class 80"),
    ]:
        with pytest.raises((ValueError, OSError), match=reason):
            load_onnx_detector(name, None, person_class, tmp_path)
