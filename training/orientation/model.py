"""ResNet-18 up to its third stage, with convolutions shared between bodies and heads."""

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
        # The earliest layers are general enough, and the dearest to train.
        self.stem.requires_grad_(False)
        self.blocks[0].requires_grad_(False)

    def forward(self, crops: Tensor, part: str) -> Tensor:
        """`crops` are RGB uint8, (n, height, width, 3)."""
        self.stem.eval()
        self.blocks[0].eval()
        maps = self.stem((crops.permute(0, 3, 1, 2).float() - 114) / 58, part)
        maps = functional.max_pool2d(maps, 3, 2, 1).relu_()
        for block in self.blocks:
            maps = block(maps, part)
        return maps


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


class HeadFinder(nn.Module):
    """The head's centre and side as shares of the body crop: a weighted vote of all cells."""

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.votes = nn.Conv2d(WIDTH, 4, 1)
        nn.init.zeros_(self.votes.weight)
        y, x = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
        cells = torch.stack([(x + 0.5) / columns, (y + 0.5) / rows, torch.full(x.shape, -1.3)])
        self.register_buffer("cells", cells.flatten(1))

    def forward(self, maps: Tensor) -> Tensor:
        votes = self.votes(maps).flatten(2)
        place = ((self.cells + 0.2 * votes[:, 1:]) * votes[:, :1].softmax(2)).sum(2)
        return torch.cat([place[:, :2], place[:, 2:].exp()], 1)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.readouts = nn.ModuleDict({part: Readout() for part in PARTS})
        self.head_finder = HeadFinder(rows=7, columns=3)

    def forward(self, crops: Tensor, part: str) -> tuple[Tensor, Tensor, Tensor | None]:
        """Logits, features and, for bodies, the head's place."""
        maps = self.trunk(crops, part)
        return *self.readouts[part](maps), self.head_finder(maps) if part == "body" else None
