"""Checks each ONNX layout against its makers' own export and decoding, with random weights.

    python -m benchmarks.detector_layouts WORK

Run it in an environment of its own, with the project, torch, torchvision, ultralytics,
transformers, timm, rfdetr, onnxscript and onnxslim.
"""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from trackers.boxes import Detections, compute_iou
from trackers.detectors.onnx_file import OnnxDetector

os.environ["YOLO_OFFLINE"] = "true"
SIDE = 320
COMPARED = 10
# A name, the exported file, the picture, and the people that the makers' code finds in it.
Case = tuple[str, Path, np.ndarray, Detections]


def make_picture(width: int, height: int) -> np.ndarray:
    coarse = np.random.default_rng(0).integers(0, 255, (9, 12, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def from_corners(corners: np.ndarray, scores: np.ndarray) -> Detections:
    corners = np.asarray(corners, float)
    return Detections(
        np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]), np.array(scores)
    )


@torch.no_grad()
def enliven(model: torch.nn.Module, classes: int, person: int) -> None:
    """Fresh networks give one answer everywhere, and find nobody."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear) and layer.bias is not None:
            if not layer.weight.any():
                layer.weight.normal_(0, 0.01)
            if len(layer.bias) == classes:
                layer.bias.fill_(-6)
                layer.bias[person] = 0


def list_ultralytics(work: Path) -> Iterator[Case]:
    from ultralytics import RTDETR, YOLO

    picture = make_picture(480, 360)
    for name, options in [
        ("yolov8n", {}),
        ("yolo11n", {}),
        ("yolo11n", {"nms": True}),
        ("yolov10n", {}),
        ("yolo26n", {}),
        ("rtdetr-l", {}),
    ]:
        family = RTDETR if "rtdetr" in name else YOLO
        model = family(f"{name}.yaml")
        enliven(model.model, 80, 0)
        with torch.no_grad():
            square = torch.from_numpy(cv2.resize(picture, (SIDE, SIDE))).permute(2, 0, 1) / 255
            model.model.train()(torch.stack([square, square.flip(1)]))
        model.model.eval()
        path = Path(model.export(format="onnx", imgsz=SIDE, simplify=False, **options))
        path = path.replace(work / f"{name}{''.join(options)}.onnx")
        reader = family(path) if family is RTDETR else family(path, task="detect")
        boxes = reader.predict(picture[..., ::-1].copy(), imgsz=SIDE, classes=[0], conf=0.1)[
            0
        ].boxes
        label = f"Ultralytics {name}" + (" with NMS" if options else "")
        yield label, path, picture, from_corners(boxes.xyxy, boxes.conf)


def list_transformers(work: Path) -> Iterator[Case]:
    import transformers as hf

    picture, size = make_picture(480, 360), {"height": SIDE, "width": SIDE}
    for name, model in [
        ("RT-DETR", hf.RTDetrForObjectDetection(hf.RTDetrConfig(num_labels=80))),
        ("D-FINE", hf.DFineForObjectDetection(hf.DFineConfig(num_labels=80))),
        ("DETR", hf.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")),
    ]:
        processor, person = hf.RTDetrImageProcessor(size=size), 0
        if name == "DETR":
            processor, person = hf.DetrImageProcessor(size=size), 1
            model.class_labels_classifier.bias.data[person] += 9
        else:
            enliven(model, 80, person)
        pixels = processor(picture, return_tensors="pt")["pixel_values"]
        with torch.no_grad():
            if name != "DETR":
                model.train()(torch.cat([pixels, pixels.flip(2)]))
            outputs = model.eval()(pixels)
        (found,) = processor.post_process_object_detection(outputs, 0.1, [picture.shape[:2]])
        path = work / f"{name}.onnx"
        torch.onnx.export(_LogitsAndBoxes(model).eval(), (pixels,), path, dynamo=False)
        people = found["labels"] == person
        theirs = from_corners(found["boxes"][people], found["scores"][people])
        yield f"Transformers {name}", path, picture, theirs


class _LogitsAndBoxes(torch.nn.Module):
    """The two outputs of the hub's ONNX exports, in their order."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        outputs = self.model(pixel_values)
        return outputs.logits, outputs.pred_boxes


def list_rf_detr(work: Path) -> Iterator[Case]:
    from rfdetr import RFDETRNano

    model = RFDETRNano(pretrain_weights=None, device="cpu")
    enliven(model.model.model, 91, 1)
    # Its own size: with random weights, the rounding of a resize changes which slots it picks.
    picture = make_picture(384, 384)
    found = model.predict(picture, threshold=0.1)
    found = found[found.class_id == 1]
    model.export(output_dir=str(work / "rf-detr"))
    path = next((work / "rf-detr").glob("*.onnx"))
    yield "RF-DETR nano", path, picture, from_corners(found.xyxy, found.confidence)


def compare(path: Path, picture: np.ndarray, theirs: Detections) -> str:
    """How near our boxes come to their best ones. Both are clipped to the picture."""

    def clip(found: Detections) -> Detections:
        corners = np.hstack([found.boxes[:, :2], found.boxes[:, :2] + found.boxes[:, 2:]])
        clipped = from_corners(corners.clip(0, np.tile(picture.shape[1::-1], 2)), found.confidence)
        return replace(found, boxes=clipped.boxes)[clipped.boxes[:, 2:].min(1) > 4]

    ours, theirs = clip(OnnxDetector(path).detect(picture)), clip(theirs)
    theirs = theirs[np.argsort(-theirs.confidence)[:COMPARED]]
    overlap = compute_iou(theirs.boxes, ours.boxes)
    score_gap = abs(theirs.confidence - ours.confidence[overlap.argmax(1)])
    return f"{len(theirs)} | {np.median(overlap.max(1)):.3f} | {np.median(score_gap):.3f}"


def main(work: Path, *only: str) -> None:
    work.mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    torch.manual_seed(0)
    rows = [
        f"| {name} | {compare(*case)} |"
        for makers in (list_ultralytics, list_transformers, list_rf_detr)
        if not only or makers.__name__.removeprefix("list_") in only
        for name, *case in makers(work)
    ]
    print(
        "| Export | Boxes | Median IoU | Median gap in score |\n|---|---|---|---|", *rows, sep="\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
