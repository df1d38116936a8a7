"""Writes the ONNX files that the default detector runs."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from trackers.detectors.detr_graph import add_backbone, add_transformer
from trackers.detectors.graph import Graph
from trackers.detectors.layers import DenseLayers, SparseLayers

RANGES = Path(__file__).with_name("detr_ranges.json")
PROBE_SIDE = 64


def write_graphs(folder: Path, weights_file: Path, weight_limit: int | None) -> None:
    """In 8 bits with a `weight_limit`, and in float32 without."""
    weights, ranges = load_file(weights_file), json.loads(RANGES.read_bytes())
    backbone, transformer = Graph(weight_limit), Graph(weight_limit)
    layers = SparseLayers(backbone, ranges) if weight_limit else DenseLayers(backbone)
    add_backbone(weights, backbone, layers)
    add_transformer(weights, transformer)
    folder.mkdir(exist_ok=True)
    (folder / "backbone.onnx").write_bytes(backbone.to_bytes())
    (folder / "transformer.onnx").write_bytes(transformer.to_bytes())


def write_probe(path: Path) -> None:
    """Multiplies square `rows` by the largest 8-bit weights."""
    graph, shape = Graph(), (PROBE_SIDE, PROBE_SIDE)
    rows = graph.take("rows", np.uint8, *shape)
    graph.give("totals", graph.add("MatMulInteger", rows, np.full(shape, 127, np.int8)), np.int32)
    path.write_bytes(graph.to_bytes())
