"""Step 4: writes the files that ship. `python -m training.orientation.export WORK FOLDER`"""

import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from torch import Tensor, nn

from fformation.features import LabelledSums
from fformation.orientation.network import FILES, Branch, compute_checksum
from fformation.orientation.sums import save_sums
from training.orientation.augment import Augmenter
from training.orientation.model import BINS, PARTS, Network
from training.orientation.render import gather

SEED = 1
CROPS, ROOMS = 16_000, 150
DEVIATION = 1.25  # over the mean absolute error, in a normal distribution


class Shipped(nn.Module):
    """One part's network, with centred features of about unit variance, and then a constant."""

    def __init__(self, network: Network, part: str, features: Tensor) -> None:
        super().__init__()
        self.network, self.part, self.mean = network, part, features.mean(0)
        # One scale for the probabilities and one for the rest, so weak units stay weak.
        blocks = features.tensor_split([BINS], 1)
        self.scale = torch.cat([b.var(0).mean().rsqrt().expand(b.shape[1]) for b in blocks])

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        found = self.network(crops, self.part)
        scaled = (found.features - self.mean) * self.scale
        features = torch.cat([scaled, torch.ones_like(scaled[:, :1])], 1)
        outputs = features, found.places, DEVIATION * found.log_errors.exp()
        return (*outputs, found.flags.sigmoid()) if self.part == "body" else outputs


class Examples(CalibrationDataReader):
    """Degraded crops, from which each activation's range is taken."""

    def __init__(self, pictures: np.ndarray) -> None:
        self._batches = ({"crops": batch} for batch in np.array_split(pictures, 64))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._batches, None)


def write_onnx(shipped: Shipped, example: Tensor, path: Path) -> None:
    outputs = ["features", "places", "errors", "flags"][: len(shipped(example))]
    torch.onnx.export(
        shipped,
        (example,),
        path,
        input_names=["crops"],
        output_names=outputs,
        dynamic_axes={name: {0: "count"} for name in ["crops", *outputs]},
        opset_version=17,
        dynamo=False,
    )


def quantise(exact: Path, rounded: Path, pictures: np.ndarray) -> None:
    """The trunk in 8 bits. Its weights get 7, which no processor's arithmetic saturates."""
    trunk = [
        node.name
        for node in onnx.load(exact).graph.node
        if "/stem" in node.name or "/blocks" in node.name or is_pooling(node)
    ]
    quantize_static(
        exact,
        rounded,
        Examples(pictures),
        nodes_to_quantize=trunk,
        per_channel=True,
        reduce_range=True,
        activation_type=QuantType.QUInt8,
    )


def is_pooling(node: onnx.NodeProto) -> bool:
    return "/trunk" in node.name and node.op_type in ("MaxPool", "Relu")


@torch.no_grad()
def main(work: Path, folder: Path) -> None:
    network = Network().eval()
    network.load_state_dict(torch.load(work / "network.pt", "cpu"))
    augmenter, sums = Augmenter(gather(work, ROOMS)[0], SEED), []
    folder.mkdir(parents=True, exist_ok=True)
    for part, name in zip(PARTS, FILES, strict=True):
        # Degraded crops, so that the sums know how often features mislead.
        pictures, degrees = augmenter.draw_directed(part, CROPS)
        some = torch.from_numpy(pictures[:512])
        write_onnx(Shipped(network, part, network(some, part)[1]).eval(), some[:2], work / name)
        quantise(work / name, folder / name, pictures[:512])
        sums.append(
            LabelledSums.from_samples(Branch(folder / name, None).run(pictures)[0], degrees)
        )
    save_sums(folder / "network_sums.npz", compute_checksum(folder), *sums)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
