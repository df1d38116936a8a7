"""How well the person network reads heads, posture, presence and boxes that it has not seen."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from analytics.media.video import read_video
from analytics.scenes.venues import KINDS, SCORING_SEEDS, stage_venue
from fformation import directions
from fformation.features import Anatomy
from fformation.orientation.network import NetworkFeatures
from fformation.orientation.sums import fit_regressor
from trackers.boxes import compute_intersection, compute_iou
from trackers.detectors.base import Detector
from trackers.detectors.detr import load_detr
from training.orientation import clips

LEAST_SEEN = 0.25
# A picture, the boxes of everyone in it, and truth for some of them, indexed by the box's row.
Labelled = tuple[np.ndarray, np.ndarray, pd.DataFrame]


def render_venues(seeds: range = SCORING_SEEDS[:5]) -> Iterator[Labelled]:
    for kind in KINDS:
        for seed in seeds:
            shot = stage_venue(kind, seed).shoot(10)
            truth = shot.truth
            rows = pd.DataFrame(truth.heads, columns=["head_u", "head_v", "head_px"]).assign(
                seated=truth.seated,
                feet_seen=truth.feet_seen,
                body_deg=truth.body_view_deg,
                head_deg=truth.head_view_deg,
            )
            seen = truth.head_seen & (truth.visibility > LEAST_SEEN)
            yield shot.picture, np.nan_to_num(truth.visible_boxes), rows[seen]


def read_cafes(data: Path, detector: Detector) -> Iterator[Labelled]:
    """The detector's boxes, each with the labelled head that is at its top, if there is one."""
    for folder in sorted((data / "rooms").glob("cafe_*")):
        by_frame = dict(list(pd.read_csv(folder / "scene.csv").groupby("frame")))
        for frame in read_video(folder / "video.mp4"):
            if (truth := by_frame.get(frame.index)) is None:
                continue
            found = detector.detect(image := frame.to_rgb())
            boxes = found.boxes
            u, v, size = truth[["head_u", "head_v", "head_px"]].to_numpy(float).T[..., None]
            is_trusted = found.confidence > detector.trusted_score
            down = abs(v - boxes[:, 1] - size / 2) / size
            across = abs(u - boxes[:, 0] - boxes[:, 2] / 2) / (boxes[:, 2] / 2 + size / 4)
            fits = np.where(
                (down < 1.2) & (across < 1) & is_trusted,
                3 - down - across,
                0,
            )
            rows, columns = linear_sum_assignment(fits, maximize=True)
            kept = (fits[rows, columns] > 0) & (truth.sure.to_numpy()[rows] == 1)
            truth = truth.assign(seated=truth.posture == "seated")
            yield image, boxes, truth.iloc[rows[kept]].set_axis(columns[kept])


def read_pets(data: Path, every: int = 10) -> Iterator[Labelled]:
    folder = data / "video" / "pets09_s2l1"
    by_frame = dict(list(clips.read_tracks(folder).groupby("frame")))
    for frame in read_video(folder / "video.mp4"):
        if frame.index % every == 0:
            boxes = by_frame[frame.index][clips.BOX].to_numpy(float)
            yield frame.to_rgb(), boxes, pd.DataFrame({"seated": [False] * len(boxes)})


def compare(network: NetworkFeatures, labelled: Labelled, rng: np.random.Generator) -> pd.DataFrame:
    """A row for each person, with what can be told from the truth that there is."""
    image, everyone, truth = labelled
    boxes = everyone[truth.index]
    features = network.extract(image, boxes)
    found = features.anatomy
    rows = {"posture_right": (found.seated > 0.5) == truth.seated, "found": found.presence > 0.5}
    if "head_px" in truth:
        misses = found.heads - truth[["head_u", "head_v", "head_px"]].to_numpy()
        rows["head_miss"] = np.hypot(*misses[:, :2].T) / truth.head_px
        rows["size_ratio"] = found.heads[:, 2] / truth.head_px
    if "feet_seen" in truth:
        rows["feet_right"] = (found.feet_seen > 0.5) == truth.feet_seen
        rows["covered"] = (abs(misses) < 2 * found.head_errors).mean(1)
        for part in "body", "head":
            scores = getattr(features, part) @ fit_regressor(getattr(network, f"{part}_sums")).T
            degrees = directions.decode(scores)
            rows[f"{part}_error"] = directions.compute_error(degrees, truth[f"{part}_deg"])
    moved = boxes + np.tile(boxes[:, 2:], 2) * rng.uniform(-1, 1, boxes.shape) * [
        0.35,
        0.1,
        0.2,
        0.1,
    ]
    corrected = network.look_at_bodies(image, moved)[1].boxes
    rows["moved_iou"], rows["corrected_iou"] = (
        compute_iou(each, boxes).diagonal() for each in (moved, corrected)
    )
    return pd.DataFrame({name: np.asarray(values, float) for name, values in rows.items()})


def look_elsewhere(
    network: NetworkFeatures, labelled: Labelled, rng: np.random.Generator
) -> Anatomy:
    """The same boxes at random places that are clear of everyone."""
    image, boxes, truth = labelled
    sides = np.tile(boxes[truth.index, 2:], (5, 1))
    others = np.c_[rng.random(sides.shape) * (image.shape[1::-1] - sides), sides]
    return network.look_at_bodies(image, others[compute_intersection(others, boxes).sum(1) == 0])[1]


def score(network: NetworkFeatures, pictures: list[Labelled]) -> dict[str, float]:
    rng = np.random.default_rng(0)
    people = pd.concat([compare(network, each, rng) for each in pictures])
    empty = np.concatenate([look_elsewhere(network, each, rng).presence for each in pictures])
    scores = {"people": len(people), **people.mean(), "false_presence": (empty > 0.5).mean()}
    if "head_miss" in people:
        ratio = people.size_ratio.median()
        scores |= {"head_miss": people.head_miss.median(), "size_ratio": ratio}
        scores["size_scatter"] = abs(people.size_ratio / ratio - 1).median()
    return scores


def measure(data: Path) -> Iterator[tuple[str, pd.DataFrame, int]]:
    network = NetworkFeatures(threads=1)
    sets = {
        "Rendered rooms": render_venues(),
        "Cafés": read_cafes(data, load_detr()),
        "PETS": read_pets(data),
    }
    scores = {name: score(network, list(pictures)) for name, pictures in sets.items()}
    yield "Heads, posture, presence and boxes", pd.DataFrame(scores), 2
