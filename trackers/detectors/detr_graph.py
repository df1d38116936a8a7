"""DETR with a ResNet-50 (Carion et al. 2020), described as two ONNX graphs from its weights.

The backbone turns an `image` into `cells` of 256 numbers, one per 32 pixels. The transformer turns
`cells` and their `positions` into `scores` (100, classes) and `boxes` (100, 4): centre and size as
shares of the picture.

The transformer can be given only the cells that changed, with their `rows`. For the others it uses
the keys and values of last time: each `memory_*` is an input, and comes out as `new_memory_*`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trackers.detectors.graph import Graph
from trackers.detectors.layers import DenseLayers, SparseLayers

WIDTH, HEADS, LAYERS = 256, 8, 6
BLOCKS_PER_STAGE = (3, 4, 6, 3)

Weights = Mapping[str, np.ndarray]


def add_backbone(weights: Weights, graph: Graph, layers: DenseLayers | SparseLayers) -> None:
    def convolve(x: Any, name: str, norm: str, **options: Any) -> Any:
        return layers.convolve(x, *_fold(weights, name, norm), name, **options)

    x: Any = layers.start(*_fold(weights, "conv1", "bn1"), "conv1")
    for stage, blocks in enumerate(BLOCKS_PER_STAGE, 1):
        for block in range(blocks):
            name, stride = f"layer{stage}.{block}", 2 if stage > 1 and not block else 1
            y = convolve(x, f"{name}.conv1", f"{name}.bn1")
            y = convolve(y, f"{name}.conv2", f"{name}.bn2", stride=stride)
            y = convolve(y, f"{name}.conv3", f"{name}.bn3", relu=False)
            if not block:
                shortcut = f"{name}.downsample"
                x = convolve(x, f"{shortcut}.0", f"{shortcut}.1", stride=stride, relu=False)
            x = layers.join(x, y, name)
    x = layers.convolve(x, *_get(weights, "model.input_projection"), "projection", relu=False)
    graph.give("cells", graph.add("Reshape", layers.finish(x), np.array([-1, WIDTH], np.int64)))


def add_transformer(weights: Weights, graph: Graph) -> None:
    graph.take("rows", np.int64, None, 1)
    graph.take("positions", np.float32, None, WIDTH)
    network = _Transformer(weights, graph)
    network.predict(network.decode(network.encode(graph.take("cells", np.float32, None, WIDTH))))


def _fold(weights: Weights, name: str, norm: str) -> tuple[np.ndarray, np.ndarray]:
    """A convolution's weights and biases, with its batch normalisation folded in."""
    prefix = "model.backbone.conv_encoder.model"
    gain, bias = _get(weights, f"{prefix}.{norm}")
    gain = gain / np.sqrt(weights[f"{prefix}.{norm}.running_var"] + 1e-5)
    bias = bias - gain * weights[f"{prefix}.{norm}.running_mean"]
    return weights[f"{prefix}.{name}.weight"] * gain[:, None, None, None], bias


def _get(weights: Weights, name: str) -> tuple[np.ndarray, np.ndarray]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


class _Transformer:
    def __init__(self, weights: Weights, graph: Graph) -> None:
        self._weights, self._graph, self._add = weights, graph, graph.add

    def encode(self, x: str) -> str:
        for index in range(LAYERS):
            layer = f"model.encoder.layers.{index}"
            placed = self._add("Add", x, "positions")
            x = self._attend(x, placed, placed, x, f"{layer}.self_attn", to_cells=True)
            x = self._feed_forward(x, layer)
        return x

    def decode(self, cells: str) -> str:
        slots = self._add("Identity", self._weights["model.query_position_embeddings.weight"])
        placed_cells = self._add("Add", cells, "positions")
        x = self._add("Sub", slots, slots)
        for index in range(LAYERS):
            layer = f"model.decoder.layers.{index}"
            placed = self._add("Add", x, slots)
            x = self._attend(x, placed, placed, x, f"{layer}.self_attn")
            placed = self._add("Add", x, slots)
            x = self._attend(x, placed, placed_cells, cells, f"{layer}.encoder_attn", to_cells=True)
            x = self._feed_forward(x, layer)
        return self._normalise(x, "model.decoder.layernorm")

    def predict(self, x: str) -> None:
        self._graph.give(
            "scores", self._add("Softmax", self._project(x, "class_labels_classifier"))
        )
        for index in range(2):
            x = self._add("Relu", self._project(x, f"bbox_predictor.layers.{index}"))
        self._graph.give("boxes", self._add("Sigmoid", self._project(x, "bbox_predictor.layers.2")))

    def _attend(
        self, x: str, query: str, key: str, value: str, name: str, to_cells: bool = False
    ) -> str:
        def split(source: str, role: str, order: list[int], gain: float = 1) -> str:
            weight, bias = _get(self._weights, f"{name}.{role}_proj")
            rows = self._graph.project(source, weight * gain, bias * gain, rough=role == "v")
            if to_cells and role != "q":
                memory = self._graph.take(f"memory_{name}.{role}", np.float32, "pixels_32", WIDTH)
                updated = self._add("ScatterND", memory, "rows", rows)
                rows = self._graph.give(f"new_{memory}", updated)
            heads = self._add("Reshape", rows, np.array([-1, HEADS, WIDTH // HEADS], np.int64))
            return self._add("Transpose", heads, perm=order)

        queries = split(query, "q", [1, 0, 2], gain=(WIDTH // HEADS) ** -0.5)
        attention = self._add("Softmax", self._add("MatMul", queries, split(key, "k", [1, 2, 0])))
        heads = self._add("MatMul", attention, split(value, "v", [1, 0, 2]))
        heads = self._add("Transpose", heads, perm=[1, 0, 2])
        rows = self._add("Reshape", heads, np.array([-1, WIDTH], np.int64))
        change = self._project(rows, f"{name}.out_proj", rough=True)
        return self._normalise(self._add("Add", x, change), f"{name}_layer_norm")

    def _feed_forward(self, x: str, layer: str) -> str:
        hidden = self._add("Relu", self._project(x, f"{layer}.fc1", rough=True))
        change = self._project(hidden, f"{layer}.fc2", rough=True)
        return self._normalise(self._add("Add", x, change), f"{layer}.final_layer_norm")

    def _project(self, x: str, name: str, rough: bool = False) -> str:
        return self._graph.project(x, *_get(self._weights, name), rough=rough)

    def _normalise(self, x: str, name: str) -> str:
        return self._add("LayerNormalization", x, *_get(self._weights, name))
