"""A small builder of ONNX graphs."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

RUNTIME_DOMAIN = "com.microsoft"  # ONNX Runtime's own operators


class Graph:
    """Values are known by their names. Arrays passed as inputs become constants.

    With a `weight_limit`, weights that may be rounded become whole numbers of at most that size.
    """

    def __init__(self, weight_limit: int | None = None) -> None:
        self._weight_limit = weight_limit
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: dict[str, onnx.ValueInfoProto] = {}
        self._outputs: list[onnx.ValueInfoProto] = []

    def take(self, name: str, dtype: type, *shape: int | str | None) -> str:
        """An input of the graph."""
        self._inputs[name] = helper.make_tensor_value_info(name, _to_element(dtype), shape)
        return name

    def give(self, name: str, value: str, dtype: type = np.float32) -> str:
        """Makes the latest value an output, which has this name from now on."""
        assert self._nodes[-1].output == [value]
        self._nodes[-1].output[0] = name
        self._outputs.append(helper.make_tensor_value_info(name, _to_element(dtype), None))
        return name

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        output = f"{operator}_{len(self._nodes)}"
        names = [self._name(value) for value in inputs]
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def project(self, value: str, weight: np.ndarray, bias: np.ndarray, rough: bool = False) -> str:
        """value · weightᵀ + bias. A `rough` product may be taken in 8 bits."""
        if self._weight_limit is None or not rough:
            return self.add("Add", self.add("MatMul", value, weight.T), bias)
        whole, steps = self.round(weight)
        zeros = np.zeros(len(steps), np.int8)
        return self.add(
            "DynamicQuantizeMatMul", value, whole.T, steps, zeros, bias, domain=RUNTIME_DOMAIN
        )

    def round(self, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whole-number weights, and the step of each output channel."""
        rows = weight.reshape(len(weight), -1)
        # The floor keeps the bias of a dead channel within 32 bits.
        steps = np.maximum(np.abs(rows).max(1), 1e-3) / np.float32(self._weight_limit)
        return np.round(rows / steps[:, None]).astype(np.int8).reshape(weight.shape), steps

    def to_bytes(self) -> bytes:
        inputs = list(self._inputs.values())
        graph = helper.make_graph(self._nodes, "graph", inputs, self._outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString()

    def _name(self, value: str | np.ndarray) -> str:
        if isinstance(value, str):
            return value
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name


def _to_element(dtype: type) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
