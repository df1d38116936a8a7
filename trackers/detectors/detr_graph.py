"""DETR with a ResNet-50 (Carion et al. 2020), described as two ONNX graphs from its weights.

The backbone turns an `image` (1, 4, h, w), normalised and with a blank fourth plane, into `cells`
(1, 256, rows, columns), one per 32 pixels. The transformer turns `cells` and their `positions`,
both (rows × columns, 256), into `scores` (100, classes) and `boxes` (100, 4): centre and size as
shares of the picture.

The transformer can be given only the cells that changed, with their `rows`. For the others it uses
the keys and values of last time: each of `MEMORIES` is an input, and comes out updated.
"""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import TensorProto, helper

from trackers.detectors.graph import Graph

WIDTH, HEADS, LAYERS = 256, 8, 6
BLOCKS_PER_STAGE = (3, 4, 6, 3)
IMAGE = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 4, "height", "width"])
MEMORIES = [f"memory_{index}" for index in range(4 * LAYERS)]


def build_backbone(weights: Mapping[str, np.ndarray], graph: Graph) -> onnx.ModelProto:
    graph.add("Identity", _Network(weights, graph).backbone("image"), output="cells")
    return graph.to_model([IMAGE], ["cells"])


def build_transformer(weights: Mapping[str, np.ndarray], graph: Graph) -> onnx.ModelProto:
    network = _Network(weights, graph)
    network.predict(network.decode(network.encode("cells")))
    inputs = [
        helper.make_tensor_value_info("rows", TensorProto.INT64, [None, 1]),
        *(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, WIDTH])
            for name in ("cells", "positions", *MEMORIES)
        ),
    ]
    return graph.to_model(inputs, ["scores", "boxes", *(f"new_{name}" for name in MEMORIES)])


class _Network:
    def __init__(self, weights: Mapping[str, np.ndarray], graph: Graph) -> None:
        self._weights, self._graph, self._add = weights, graph, graph.add
        self._memories = iter(MEMORIES)

    def backbone(self, image: str) -> str:
        mark = self._graph.mark_activation
        x = self._convolve(mark(image, "image"), "conv1", "bn1", stride=2)
        x = self._add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        x = mark(x, "conv1")
        for stage, blocks in enumerate(BLOCKS_PER_STAGE, 1):
            for block in range(blocks):
                x = self._bottleneck(
                    x, f"layer{stage}.{block}", 2 if stage > 1 and not block else 1
                )
        x = self._graph.convolve(x, *self._get("model.input_projection"))
        return mark(x, "projection")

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
        self._add("Softmax", self._project(x, "class_labels_classifier"), output="scores")
        for index in range(2):
            x = self._add("Relu", self._project(x, f"bbox_predictor.layers.{index}"))
        self._add("Sigmoid", self._project(x, "bbox_predictor.layers.2"), output="boxes")

    def _bottleneck(self, x: str, name: str, stride: int) -> str:
        y = self._convolve(x, f"{name}.conv1", f"{name}.bn1")
        y = self._convolve(y, f"{name}.conv2", f"{name}.bn2", stride)
        y = self._convolve(y, f"{name}.conv3", f"{name}.bn3", relu=False)
        if name.endswith(".0"):
            x = self._convolve(
                x, f"{name}.downsample.0", f"{name}.downsample.1", stride, relu=False
            )
        return self._graph.mark_activation(self._add("Relu", self._add("Add", x, y)), name)

    def _convolve(self, x: str, name: str, norm: str, stride: int = 1, relu: bool = True) -> str:
        """A convolution with its batch normalisation folded in."""
        prefix = "model.backbone.conv_encoder.model"
        gain, bias = self._get(f"{prefix}.{norm}")
        gain = gain / np.sqrt(self._weights[f"{prefix}.{norm}.running_var"] + 1e-5)
        bias = bias - gain * self._weights[f"{prefix}.{norm}.running_mean"]
        weight = self._weights[f"{prefix}.{name}.weight"] * gain[:, None, None, None]
        # The quick 8-bit kernels need channels in fours.
        weight = np.pad(weight, [(0, 0), (0, -weight.shape[1] % 4), (0, 0), (0, 0)])
        x = self._graph.convolve(x, weight, bias, stride)
        return self._graph.mark_activation(self._add("Relu", x) if relu else x, name)

    def _attend(
        self, x: str, query: str, key: str, value: str, name: str, to_cells: bool = False
    ) -> str:
        def split(source: str, role: str, order: list[int], gain: float = 1) -> str:
            weight, bias = self._get(f"{name}.{role}_proj")
            rows = self._graph.project(source, weight * gain, bias * gain, rough=role == "v")
            if to_cells and role != "q":
                memory = next(self._memories)
                rows = self._add("ScatterND", memory, "rows", rows, output=f"new_{memory}")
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
        return self._graph.project(x, *self._get(name), rough=rough)

    def _normalise(self, x: str, name: str) -> str:
        return self._add("LayerNormalization", x, *self._get(name))

    def _get(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
