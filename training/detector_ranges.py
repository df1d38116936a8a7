"""Measure the activation ranges that the 8-bit detector ships with.

    python -m training.detector_ranges DATA

The scenes are varied, and leave out the clips that measure accuracy on the unseen.
"""

import json
import sys
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file

from analytics.media.video import read_video
from trackers.detectors import detr
from trackers.detectors.detr_build import RANGES
from trackers.detectors.detr_graph import add_backbone
from trackers.detectors.download import fetch
from trackers.detectors.graph import Graph
from trackers.detectors.layers import DenseLayers
from trackers.detectors.runtime import open_session

CLIPS = ("epfl_terrace1_c0", "epfl_terrace1_c1", "mot16_09", "tud_campus")
SIZE = (640, 480)
# Clipping the rarest values leaves finer steps for all the others.
KEPT_PERCENT = 99.999


def list_scenes(data: Path) -> Iterator[np.ndarray]:
    for clip in CLIPS:
        for frame in islice(read_video(data / "video" / clip / "video.mp4"), 60, 461, 400):
            yield cv2.resize(frame.to_rgb(), SIZE)
    for crops in "stanford40", "cafe_overhead":
        with zipfile.ZipFile(data / "crops" / crops / "images.zip") as archive:
            names = np.random.default_rng(0).choice(archive.namelist(), (3, 3, 5), replace=False)
            for sheet in names:
                rows = [np.hstack([_read_tile(archive, name) for name in row]) for row in sheet]
                yield np.vstack(rows)


def _read_tile(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(archive.read(name), np.uint8), cv2.IMREAD_COLOR_RGB)
    return cv2.resize(image, (SIZE[0] // 5, SIZE[1] // 3))


def measure_ranges(data: Path) -> dict[str, list[float]]:
    graph = Graph()
    weights = fetch(detr.REPOSITORY, "model.safetensors", detr.CACHE, detr.CHECKSUM)
    layers = DenseLayers(graph)
    add_backbone(load_file(weights), graph, layers)
    outputs = [graph.give(name, graph.add("Identity", x)) for name, x in layers.results.items()]
    session = open_session(graph.to_bytes())
    extremes = [
        [
            np.percentile(values, [100 - KEPT_PERCENT, KEPT_PERCENT])
            for values in session.run(outputs, {"image": image[None]})
        ]
        for image in list_scenes(data)
    ]
    least, greatest = np.min(extremes, axis=0)[:, 0], np.max(extremes, axis=0)[:, 1]
    return {
        name: [round(min(float(low), 0), 4), round(float(high), 4)]
        for name, low, high in zip(outputs, least, greatest, strict=True)
    }


if __name__ == "__main__":
    ranges = measure_ranges(Path(sys.argv[1]))
    lines = [f"{json.dumps(name)}: {json.dumps(pair)}" for name, pair in ranges.items()]
    RANGES.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
