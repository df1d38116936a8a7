"""Two ways to put a ResNet's layers into a graph: over the whole picture, or only where it changed.

Each layer is given the name of its result, by which 8-bit layers look up its range of values.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from trackers.detectors.base import IMAGENET_MEAN, IMAGENET_SPREAD
from trackers.detectors.graph import RUNTIME_DOMAIN, Graph
from trackers.detectors.sparse_inputs import PADDING_GREY, STRIDES

Ranges = Mapping[str, tuple[float, float]]  # each result's least and greatest value

_POOL = {"kernel_shape": [3, 3], "strides": [2, 2]}


class DenseLayers:
    """In float32, with operators that every accelerator has. `image` is RGB, (1, h, w, 3)."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._add = graph, graph.add
        self.results: dict[str, str] = {}

    def start(self, weight: np.ndarray, bias: np.ndarray, name: str) -> str:
        x = self._add("Cast", self._graph.take("image", np.uint8, 1, None, None, 3), to=1)
        x = self._add("Div", self._add("Sub", x, IMAGENET_MEAN), IMAGENET_SPREAD)
        x = self.convolve(self._add("Transpose", x, perm=[0, 3, 1, 2]), weight, bias, name, 2)
        return self._add("MaxPool", x, pads=[1] * 4, **_POOL)

    def convolve(
        self,
        x: str,
        weight: np.ndarray,
        bias: np.ndarray,
        name: str,
        stride: int = 1,
        relu: bool = True,
    ) -> str:
        x = self._add(
            "Conv", x, weight, bias, strides=[stride] * 2, pads=[weight.shape[3] // 2] * 4
        )
        self.results[name] = self._add("Relu", x) if relu else x
        return self.results[name]

    def join(self, x: str, y: str, name: str) -> str:
        self.results[name] = self._add("Relu", self._add("Add", x, y))
        return self.results[name]

    def finish(self, x: str) -> str:
        """With the channels last."""
        return self._add("Transpose", x, perm=[0, 2, 3, 1])


@dataclass(frozen=True)
class Rounded:
    """Some pixels of a map, (1, pixels, 1, channels). The real values are step × (value − zero)."""

    value: str
    step: np.ndarray
    zero: np.ndarray
    stride: int


class SparseLayers:
    """In 8 bits, for only the pixels that `make_sparse_inputs` names.

    A 3×3 layer takes the pixels around those from its `memory_*`: its input map as it was last
    time, as rows, and then a row of zeros. Each comes out updated as `new_memory_*`.
    """

    def __init__(self, graph: Graph, ranges: Ranges) -> None:
        self._graph, self._add, self._ranges = graph, graph.add, ranges

    def start(self, weight: np.ndarray, bias: np.ndarray, name: str) -> Rounded:
        image = self._graph.take("patches", np.uint8, None, None, None, 4)
        spread, grey = IMAGENET_SPREAD.mean(), np.array(PADDING_GREY, np.uint8)
        weight = weight * (spread / IMAGENET_SPREAD)[:, None, None]
        bias = bias + weight.sum((2, 3)) @ ((PADDING_GREY - IMAGENET_MEAN) / spread)
        x = self._multiply(
            Rounded(image, np.array(1 / spread, np.float32), grey, STRIDES[0]),
            np.pad(weight, [(0, 0), (0, 1), (0, 0), (0, 0)]),
            bias,
            name,
            strides=[2, 2],
        )
        pooled = self._add("NhwcMaxPool", x.value, domain=RUNTIME_DOMAIN, **_POOL)
        rows = self._add("Reshape", pooled, np.array([-1, len(weight)], np.int64))
        return replace(x, value=self._add("Gather", rows, self._take("in_patches", 1)))

    def convolve(
        self,
        x: Rounded,
        weight: np.ndarray,
        bias: np.ndarray,
        name: str,
        stride: int = 1,
        relu: bool = True,  # needs no operator: such a result's range starts at zero
    ) -> Rounded:
        value, after = x.value, x.stride * stride
        if weight.shape[3] == 3:
            shape = f"pixels_{x.stride}", weight.shape[1]
            memory = self._graph.take(f"memory_{name}", np.uint8, *shape)
            own = self._add("Unsqueeze", self._take(f"own_{x.stride}", 1), np.array([3], np.int64))
            updated = self._add("ScatterND", memory, own, value)
            memory = self._graph.give(f"new_{memory}", updated, np.uint8)
            around = self._take(f"around_{x.stride}_{after}", 9)
            value = self._add("Gather", memory, around)
            weight = weight.reshape(*weight.shape[:2], 1, 9)
        elif stride > 1:
            value = self._add(
                "Gather", value, self._graph.take(f"kept_{after}", np.int64, None), axis=1
            )
        return self._multiply(replace(x, value=value, stride=after), weight, bias, name)

    def join(self, x: Rounded, y: Rounded, name: str) -> Rounded:
        scale = self._find_scale(name)
        terms = x.value, x.step, x.zero, y.value, y.step, y.zero
        return Rounded(
            self._add("QLinearAdd", *terms, *scale, domain=RUNTIME_DOMAIN), *scale, x.stride
        )

    def finish(self, x: Rounded) -> str:
        return self._add("DequantizeLinear", x.value, x.step, x.zero)

    def _multiply(
        self, x: Rounded, weight: np.ndarray, bias: np.ndarray, name: str, **layout: list[int]
    ) -> Rounded:
        whole, steps = self._graph.round(weight)
        scale = self._find_scale(name)
        value = self._add(
            "QLinearConv",
            *(x.value, x.step, x.zero),
            *(whole, steps, np.zeros(len(steps), np.int8)),
            *scale,
            np.round(bias / (steps * x.step)).astype(np.int32),
            domain=RUNTIME_DOMAIN,
            channels_last=1,
            **layout,
        )
        return Rounded(value, *scale, x.stride)

    def _find_scale(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        least, greatest = self._ranges[name]
        step = (greatest - least) / 255
        return np.array(step, np.float32), np.array(round(-least / step), np.uint8)

    def _take(self, name: str, width: int) -> str:
        return self._graph.take(name, np.int64, 1, None, width)
