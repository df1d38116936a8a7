"""Step 3: fine-tunes the network. `python -m training.orientation.train WORK SECONDS [ROUND]`

It wants a GPU and many cores, which render the rooms and draw the crops. A round after the
first carries on from WORK/network.pt, with new rooms.
"""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from fformation import directions
from training.orientation.augment import Augmenter, Crops
from training.orientation.model import BINS, PARTS, Network
from training.orientation.render import gather

ROOMS = 1500
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCH = {"body": 384, "head": 224}
LEARNING_RATE, WEIGHT_DECAY = 1.5e-3, 0.05
LABEL_SHARPNESS = 16
BIN_DEG = np.arange(BINS) * 360 / BINS
# Of each place's error, as in `Crops`. A hidden floor is a guess, and must not drown the rest.
PLACE_WEIGHTS = {"body": Tensor([4, 7, 2, 0.5, 1, 2, 3, 2, 3]), "head": Tensor([3, 3, 4])}
FLAG_WEIGHTS = Tensor([1, 1, 0.3])


class Batches(IterableDataset):
    def __init__(self, augmenter: Augmenter) -> None:
        self.augmenter = augmenter

    def __iter__(self) -> Iterator[dict[str, Crops]]:
        self.augmenter.random = np.random.default_rng(get_worker_info().seed)
        while True:
            yield {part: self.augmenter.draw(part, BATCH[part]) for part in PARTS}


def average_known(losses: Tensor, truth: Tensor) -> Tensor:
    """Each column's mean over the rows where the truth is known."""
    known = truth.isfinite()
    return (losses * known).sum(0) / known.sum(0).clamp(min=1)


def compute_loss(network: Network, drawn: Crops, part: str) -> Tensor:
    pictures, degrees, flags, places = (each.to(DEVICE, non_blocking=True) for each in drawn)
    found = network(pictures, part)
    apart = degrees.float().nan_to_num()[:, None] - torch.arange(BINS, device=DEVICE) * 360 / BINS
    wanted = (LABEL_SHARPNESS * apart.deg2rad().cos()).softmax(1)
    loss = average_known(functional.cross_entropy(found.logits, wanted, reduction="none"), degrees)
    places = places[:, : found.places.shape[1]]
    misses = (found.places - places.nan_to_num()).abs()
    loss += average_known(misses, places) @ PLACE_WEIGHTS[part].to(DEVICE, non_blocking=True)
    # Laplace's likelihood teaches the errors, and leaves the places alone.
    surprise = found.log_errors + misses.detach() * (-found.log_errors).exp()
    loss += 0.03 * average_known(surprise, places).sum()
    if part == "head":
        return 0.7 * loss
    # Softened, since some labels are wrong and no look should count as proof.
    soft = 0.01 + 0.98 * flags.nan_to_num()
    wrong = functional.binary_cross_entropy_with_logits(found.flags, soft, reduction="none")
    return loss + average_known(wrong, flags) @ FLAG_WEIGHTS.to(DEVICE, non_blocking=True)


@torch.no_grad()
def validate(network: Network, drawn: Crops, part: str) -> str:
    """Mean errors: in degrees, of each place in hundredths of the crop, and of each flag in %."""
    found = network.eval()(torch.from_numpy(drawn.pictures).to(DEVICE), part)
    network.train()
    chances, places, flags = (
        e.cpu().numpy() for e in (found.logits.softmax(1), found.places, found.flags)
    )
    degrees = directions.to_degrees(chances @ directions.to_vectors(BIN_DEG))
    errors = np.c_[
        directions.compute_error(degrees, drawn.degrees),
        100 * abs(places - drawn.places[:, : places.shape[1]]),
        100 * abs((flags > 0) - drawn.flags[:, : flags.shape[1]]),
    ]
    return " ".join(f"{error:.1f}" for error in np.ma.masked_invalid(errors).mean(0).filled(np.nan))


def compute_learning_rate(done: float) -> float:
    """Warms up, holds, and falls to zero over the last 70% of the time."""
    return LEARNING_RATE * min(done / 0.03, 1, (1 - done) / 0.7)


def main(work: Path, seconds: float, seed: int = 0) -> None:
    """All of it, rendering too, takes `seconds`."""
    end_s = time.monotonic() + seconds
    torch.manual_seed(seed)
    cv2.setNumThreads(1)
    samples, held_out = gather(work, ROOMS, seed * ROOMS)
    checker = Augmenter(held_out, seed)
    checks = {part: checker.draw(part, 8 * BATCH[part]) for part in PARTS}
    augmenter = Augmenter(samples, seed)
    workers = max(len(os.sched_getaffinity(0)) - 1, 1)
    batches = iter(
        DataLoader(Batches(augmenter), None, num_workers=workers, pin_memory=DEVICE == "cuda")
    )
    network = Network().to(DEVICE, memory_format=torch.channels_last)
    if seed:
        network.load_state_dict(torch.load(work / "network.pt", DEVICE))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    start_s, step, reports = time.monotonic(), 0, 0
    print(f"{len(samples)} samples, {end_s - start_s:.0f} s left", flush=True)
    while reports < 5:
        done = min((time.monotonic() - start_s) / max(end_s - start_s, 1), 1)
        optimiser.param_groups[0]["lr"] = compute_learning_rate(done) * min(step / 50, 1)
        optimiser.zero_grad()
        sum(compute_loss(network, drawn, part) for part, drawn in next(batches).items()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()
        step += 1
        if int(5 * done) > reports:
            reports = int(5 * done)
            torch.save(network.state_dict(), work / "network.pt")
            for part in PARTS:
                print(f"step {step}, {part}: {validate(network, checks[part], part)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
