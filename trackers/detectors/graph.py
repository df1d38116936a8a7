"""A small builder of ONNX graphs, with optional 8-bit convolutions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Ranges = Mapping[str, tuple[float, float]]


class Graph:
    """Values are known by their names. Arrays passed as inputs become constants.

    With `ranges` (each named activation's least and greatest value) the graph is quantised, with
    weights in [-weight_limit, weight_limit].
    """

    def __init__(self, ranges: Ranges | None = None, weight_limit: int = 127) -> None:
        self._ranges = ranges
        self._weight_limit = weight_limit
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._steps: dict[str, np.ndarray] = {}
        self.activations: dict[str, str] = {}

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        output = attributes.pop("output", f"{operator}_{len(self._nodes)}")
        names = [self._name(value) for value in inputs]
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def mark_activation(self, value: str, name: str) -> str:
        """A place where a quantised graph rounds to 8 bits."""
        self.activations[name] = value
        if self._ranges is None:
            return value
        least, greatest = self._ranges[name]
        step = np.array((greatest - least) / 255, np.float32)
        zero = np.array(round(-least / float(step)), np.uint8)
        value = self.add(
            "DequantizeLinear", self.add("QuantizeLinear", value, step, zero), step, zero
        )
        self._steps[value] = step
        return value

    def convolve(self, value: str, weight: np.ndarray, bias: np.ndarray, stride: int = 1) -> str:
        layout = {"strides": [stride] * 2, "pads": [weight.shape[-1] // 2] * 4}
        if self._ranges is None:
            return self.add("Conv", value, weight, bias, **layout)
        whole, steps = self._round(weight)
        bias_steps = steps * self._steps[value]
        whole_bias = np.round(bias / bias_steps).astype(np.int32)
        return self.add(
            "Conv",
            value,
            self.add("DequantizeLinear", whole, steps, np.zeros(len(steps), np.int8), axis=0),
            self.add("DequantizeLinear", whole_bias, bias_steps, axis=0),
            **layout,
        )

    def project(self, value: str, weight: np.ndarray, bias: np.ndarray, rough: bool = False) -> str:
        """value · weightᵀ + bias. A `rough` product may be taken in 8 bits."""
        if self._ranges is None or not rough:
            return self.add("Add", self.add("MatMul", value, weight.T), bias)
        whole, steps = self._round(weight)
        zeros = np.zeros(len(steps), np.int8)
        return self.add(
            "DynamicQuantizeMatMul", value, whole.T, steps, zeros, bias, domain="com.microsoft"
        )

    def to_model(self, inputs: list[onnx.ValueInfoProto], outputs: list[str]) -> onnx.ModelProto:
        results = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in outputs]
        graph = helper.make_graph(self._nodes, "graph", inputs, results, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    def _round(self, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whole-number weights, and the step of each output channel."""
        rows = weight.reshape(len(weight), -1)
        # The floor keeps the bias of a dead channel within 32 bits.
        steps = np.maximum(np.abs(rows).max(1), 1e-3) / np.float32(self._weight_limit)
        return np.round(rows / steps[:, None]).astype(np.int8).reshape(weight.shape), steps

    def _name(self, value: str | np.ndarray) -> str:
        if isinstance(value, str):
            return value
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name
