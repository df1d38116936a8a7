"""Step 4: writes the files that ship. `python -m training.orientation.export WORK FOLDER`"""

import hashlib
import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from torch import Tensor, nn

from fformation.features import LabelledSums
from fformation.orientation import crops
from fformation.orientation.network import Branch
from fformation.orientation.sums import save_sums
from training.orientation.augment import Augmenter
from training.orientation.labels import load_labelled
from training.orientation.model import BINS, PARTS, Network

SEED = 1
CROPS = 12_800


class Shipped(nn.Module):
    """The network with centred features of about unit variance, and the constant appended."""

    def __init__(self, network: Network, features: dict[str, Tensor]) -> None:
        super().__init__()
        self.network = network
        self.means = {part: rows.mean(0) for part, rows in features.items()}
        # One scale for the probabilities and one for the rest, so weak units stay weak.
        self.scales = {
            part: torch.cat(
                [
                    block.var(0).mean().rsqrt().expand(block.shape[1])
                    for block in rows.tensor_split([BINS], 1)
                ]
            )
            for part, rows in features.items()
        }

    def finish(self, features: Tensor, part: str) -> Tensor:
        scaled = (features - self.means[part]) * self.scales[part]
        return torch.cat([scaled, torch.ones_like(scaled[:, :1])], 1)

    def forward(self, bodies: Tensor, heads: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        _, body, head_place = self.network(bodies, "body")
        _, head, _ = self.network(heads, "head")
        return self.finish(body, "body"), head_place, self.finish(head, "head")


class Examples(CalibrationDataReader):
    """Degraded crops, from which each activation's range is taken."""

    def __init__(self, augmenter: Augmenter) -> None:
        self._batches = (
            {"bodies": augmenter.draw("body", 8)[0], "heads": augmenter.draw("head", 8)[0]}
            for _ in range(40)
        )

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._batches, None)


def write_onnx(shipped: Shipped, path: Path) -> None:
    inputs, outputs = ["bodies", "heads"], ["body", "head_place", "head"]
    sizes = crops.BODY_SIZE, crops.HEAD_SIZE
    examples = tuple(torch.zeros(2, height, width, 3, dtype=torch.uint8) for width, height in sizes)
    torch.onnx.export(
        shipped,
        examples,
        path,
        input_names=inputs,
        output_names=outputs,
        dynamic_axes={name: {0: f"n_{name}"} for name in inputs + outputs},
        opset_version=17,
        dynamo=False,
    )


def quantise(exact: Path, rounded: Path, augmenter: Augmenter) -> None:
    """The trunk in 8 bits. Its weights get 7, which no processor's arithmetic saturates."""
    trunk = [
        node.name
        for node in onnx.load(exact).graph.node
        if "/stem" in node.name or "/blocks" in node.name or is_pooling(node)
    ]
    quantize_static(
        exact,
        rounded,
        Examples(augmenter),
        nodes_to_quantize=trunk,
        per_channel=True,
        reduce_range=True,
        activation_type=QuantType.QUInt8,
        extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.1},
    )


def is_pooling(node: onnx.NodeProto) -> bool:
    return "/trunk" in node.name and node.op_type in ("MaxPool", "Relu")


def compute_sums(content: bytes, augmenter: Augmenter, part: str) -> LabelledSums:
    """From degraded crops, so that the sums know how often features mislead."""
    pictures, degrees, _ = augmenter.draw(part, CROPS)
    source = {"body": "bodies", "head": "heads"}[part]
    (features,) = Branch(onnx.load_from_string(content), source, [part], None).run(pictures)
    return LabelledSums.from_samples(features, degrees)


@torch.no_grad()
def main(work: Path, folder: Path) -> None:
    network = Network().eval()
    network.load_state_dict(torch.load(work / "network.pt"))
    augmenter = Augmenter(load_labelled(work)[0], SEED)
    features = {
        part: network(torch.from_numpy(augmenter.draw(part, 1024)[0]), part)[1] for part in PARTS
    }
    write_onnx(Shipped(network, features).eval(), work / "exact.onnx")
    folder.mkdir(parents=True, exist_ok=True)
    quantise(work / "exact.onnx", folder / "network.onnx", augmenter)
    content = (folder / "network.onnx").read_bytes()
    sums = [compute_sums(content, augmenter, part) for part in PARTS]
    save_sums(folder / "network_sums.npz", hashlib.sha256(content).hexdigest(), *sums)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
