"""ResNet-18 up to its third stage, with convolutions shared between bodies and heads."""

from math import log
from typing import NamedTuple

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

PRETRAINED = "timm/resnet18.a1_in1k"
PARTS = ("body", "head")
BINS = 16
HIDDEN = 80
WIDTH = 256


class SharedConv(nn.Module):
    """One convolution for both parts. Their statistics differ, so each has its own batch norm."""

    def __init__(self, weights: dict[str, Tensor], conv: str, norm: str, stride: int = 1) -> None:
        super().__init__()
        self.weight, self.stride = nn.Parameter(weights[f"{conv}.weight"]), stride
        self.norms = nn.ModuleDict({part: nn.BatchNorm2d(len(self.weight)) for part in PARTS})
        for layer in self.norms.values():
            layer.load_state_dict({name: weights[f"{norm}.{name}"] for name in layer.state_dict()})
        self.padding = self.weight.shape[-1] // 2

    def forward(self, maps: Tensor, part: str) -> Tensor:
        maps = functional.conv2d(maps, self.weight, None, self.stride, self.padding)
        return self.norms[part](maps)


class Block(nn.Module):
    def __init__(self, weights: dict[str, Tensor], name: str) -> None:
        super().__init__()
        self.shortcut = None
        if f"{name}.downsample.0.weight" in weights:
            self.shortcut = SharedConv(weights, f"{name}.downsample.0", f"{name}.downsample.1", 2)
        self.first = SharedConv(weights, f"{name}.conv1", f"{name}.bn1", 2 if self.shortcut else 1)
        self.second = SharedConv(weights, f"{name}.conv2", f"{name}.bn2")

    def forward(self, maps: Tensor, part: str) -> Tensor:
        change = self.second(self.first(maps, part).relu_(), part)
        return change.add_(self.shortcut(maps, part) if self.shortcut else maps).relu_()


class Trunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        self.stem = SharedConv(weights, "conv1", "bn1", 2)
        self.blocks = nn.ModuleList(
            Block(weights, f"layer{stage}.{index}") for stage in (1, 2, 3) for index in (0, 1)
        )
        # The earliest layers stay as real photographs made them.
        self.stem.requires_grad_(False)
        self.blocks[0].requires_grad_(False)

    def forward(self, crops: Tensor, part: str) -> Tensor:
        """`crops` are RGB uint8, (n, height, width, 3)."""
        self.stem.eval()
        self.blocks[0].eval()
        with torch.autocast("cuda", torch.bfloat16, enabled=crops.is_cuda):
            maps = self.stem((crops.permute(0, 3, 1, 2).float() - 114) / 58, part)
            maps = functional.max_pool2d(maps, 3, 2, 1).relu_()
            for block in self.blocks:
                maps = block(maps, part)
        return maps.float()


class Readout(nn.Module):
    """Direction logits, and the features that the solver's linear regressors get."""

    def __init__(self) -> None:
        super().__init__()
        self.attention = nn.Conv2d(WIDTH, 1, 1)
        self.hidden = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(WIDTH, HIDDEN), nn.BatchNorm1d(HIDDEN), nn.Softplus()
        )
        self.logits = nn.Linear(HIDDEN, BINS)

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        attention = self.attention(maps).flatten(2).softmax(2)
        hidden = self.hidden((maps.flatten(2) * attention).sum(2))
        logits = self.logits(hidden)
        # With the probabilities among them, a linear regressor can keep two peaks apart.
        return logits, torch.cat([logits.softmax(1), hidden], 1)


class Locator(nn.Module):
    """Each place is a weighted vote of all cells, which also say how far off it will be."""

    def __init__(self, rows: int, columns: int, axes: str) -> None:
        """`axes` has a letter for each place: x, y, or s for the logarithm of a size."""
        super().__init__()
        self.votes = nn.Sequential(
            nn.Conv2d(WIDTH, 96, 1), nn.ReLU(), nn.Conv2d(96, 3 * len(axes), 1)
        )
        nn.init.zeros_(self.votes[2].weight)
        y, x = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
        starts = {"x": (x + 0.5) / columns, "y": (y + 0.5) / rows, "s": 0 * x + log(1.7 / rows)}
        self.register_buffer("cells", torch.stack([starts[axis] for axis in axes]).flatten(1))

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        weights, offsets, log_errors = self.votes(maps).flatten(2).chunk(3, 1)
        weights = weights.softmax(2)
        places = (weights * (self.cells + 0.3 * offsets)).sum(2)
        return places, (weights.detach() * log_errors).sum(2) - 2.5


class Judge(nn.Module):
    """The log odds of someone being there, being seated, and showing their feet."""

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(WIDTH, 32, 1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(32 * rows * columns, 3),
        )

    def forward(self, maps: Tensor) -> Tensor:
        return self.layers(maps)


class Outputs(NamedTuple):
    logits: Tensor
    features: Tensor
    places: Tensor  # as in `Crops`; a head has only its own three
    log_errors: Tensor  # of each place's mean absolute error
    flags: Tensor  # a head has none


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.readouts = nn.ModuleDict({part: Readout() for part in PARTS})
        self.locators = nn.ModuleDict(
            {"body": Locator(7, 4, "xysxyxyxy"), "head": Locator(3, 3, "xys")}
        )
        self.judge = Judge(7, 4)

    def forward(self, crops: Tensor, part: str) -> Outputs:
        maps = self.trunk(crops, part)
        flags = self.judge(maps) if part == "body" else maps[:, :0, 0, 0]
        return Outputs(*self.readouts[part](maps), *self.locators[part](maps), flags)
