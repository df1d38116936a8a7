"""Step 4: writes the files that ship. `python -m training.orientation.export WORK FOLDER`"""

import hashlib
import io
import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from fformation.features import LabelledSums
from fformation.orientation import crops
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


def describe(network: Network, augmenter: Augmenter, part: str) -> tuple[Tensor, np.ndarray]:
    """Features and angles of degraded crops, so that the sums know how often features mislead."""
    features, angles = [], []
    for _ in range(CROPS // 64):
        pictures, degrees, _ = augmenter.draw(part, 64)
        features.append(network(torch.from_numpy(pictures), part)[1])
        angles.append(degrees)
    return torch.cat(features), np.concatenate(angles)


def to_onnx(shipped: Shipped) -> onnx.ModelProto:
    inputs, outputs = ["bodies", "heads"], ["body", "head_place", "head"]
    sizes = crops.BODY_SIZE, crops.HEAD_SIZE
    examples = tuple(torch.zeros(2, height, width, 3, dtype=torch.uint8) for width, height in sizes)
    file = io.BytesIO()
    torch.onnx.export(
        shipped,
        examples,
        file,
        input_names=inputs,
        output_names=outputs,
        dynamic_axes={name: {0: f"n_{name}"} for name in inputs + outputs},
        opset_version=17,
        dynamo=False,
        # Folding each part's batch norm into the convolutions would store them twice.
        do_constant_folding=False,
    )
    model = onnx.load_from_string(file.getvalue())
    store_as_float16(model.graph)
    return model


def store_as_float16(graph: onnx.GraphProto) -> None:
    for weights in graph.initializer:
        if len(weights.dims) == 4:
            name, halved = weights.name, numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(numpy_helper.from_array(halved, f"{name}.half"))
            cast = helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


@torch.no_grad()
def main(work: Path, folder: Path) -> None:
    network = Network().eval().to(memory_format=torch.channels_last)
    network.load_state_dict(torch.load(work / "network.pt"))
    augmenter = Augmenter(load_labelled(work)[0], SEED)
    features, angles = {}, {}
    for part in PARTS:
        features[part], angles[part] = describe(network, augmenter, part)
    shipped = Shipped(network, features).eval()
    content = to_onnx(shipped).SerializeToString()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "network.onnx").write_bytes(content)
    sums = [
        LabelledSums.from_samples(shipped.finish(features[part], part).numpy(), angles[part])
        for part in PARTS
    ]
    save_sums(folder / "network_sums.npz", hashlib.sha256(content).hexdigest(), *sums)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
