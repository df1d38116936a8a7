"""Step 3: fine-tunes the network. `python -m training.orientation.train WORK`"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fformation import directions
from fformation.orientation import crops
from training.orientation.augment import Augmenter
from training.orientation.labels import load_labelled
from training.orientation.model import BINS, PARTS, Network
from training.orientation.samples import Sample

SEED = 0
STEPS = 4_000
BATCH = {"body": 48, "head": 32}
LEARNING_RATE = 2e-3
LABEL_SHARPNESS = 16
BIN_DEG = np.arange(BINS) * 360 / BINS


def compute_loss(network: Network, augmenter: Augmenter, part: str) -> Tensor:
    pictures, degrees, true_place = augmenter.draw(part, BATCH[part])
    logits, _, place = network(torch.from_numpy(pictures), part)
    closeness = torch.tensor(np.cos(np.radians(degrees[:, None] - BIN_DEG)), dtype=torch.float32)
    loss = functional.cross_entropy(logits, (LABEL_SHARPNESS * closeness).softmax(1))
    if place is None:
        return 0.7 * loss
    known = np.isfinite(true_place[:, 0])
    place, truth = place[known], torch.tensor(true_place[known], dtype=torch.float32)
    aspect = crops.BODY_SIZE[0] / crops.BODY_SIZE[1]
    miss_in_heads = (place - truth) * torch.tensor([aspect, 1, 0.5]) / truth[:, 2:]
    return loss + 3 * functional.smooth_l1_loss(miss_in_heads, 0 * miss_in_heads, beta=0.05)


@torch.no_grad()
def validate(network: Network, held_out: list[Sample], part: str) -> dict[str, float]:
    """Mean error in degrees for each source."""
    errors: dict[str, list[float]] = {}
    known = [sample for sample in held_out if np.isfinite(getattr(sample, f"{part}_deg"))]
    for start in range(0, len(known), 64):
        batch = known[start : start + 64]
        pictures = np.concatenate([cut_plainly(sample, part) for sample in batch])
        chances = network(torch.from_numpy(pictures), part)[0].softmax(1).numpy()
        found = directions.to_degrees(chances @ directions.to_vectors(BIN_DEG))
        for sample, degrees in zip(batch, found, strict=True):
            error = directions.compute_error(degrees, getattr(sample, f"{part}_deg"))
            errors.setdefault(sample.source, []).append(error)
    return {source: round(float(np.mean(values)), 1) for source, values in errors.items()}


def cut_plainly(sample: Sample, part: str) -> np.ndarray:
    if part == "head":
        return crops.cut(sample.image, sample.head_box[None], crops.HEAD_SIZE)
    return crops.cut(sample.image, crops.frame_bodies(sample.box[None]), crops.BODY_SIZE)


def compute_learning_rate(step: int) -> float:
    """Warms up, holds, and falls to zero over the last 60% of the steps."""
    return LEARNING_RATE * min(step / 100, 1, (1 - step / STEPS) / 0.6)


def main(work: Path) -> None:
    torch.manual_seed(SEED)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    training, held_out = load_labelled(work)
    augmenter = Augmenter(training, SEED)
    network = Network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    for step in range(1, STEPS + 1):
        optimiser.param_groups[0]["lr"] = compute_learning_rate(step)
        optimiser.zero_grad()
        for part in PARTS:
            compute_loss(network, augmenter, part).backward()
        optimiser.step()
        if step % 500 == 0 or step == STEPS:
            network.eval()
            for part in PARTS:
                errors = validate(network, held_out, part)
                print(f"step {step}, {time.process_time():.0f} s, {part}: {errors}", flush=True)
            network.train()
            torch.save(network.state_dict(), work / "network.pt")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
