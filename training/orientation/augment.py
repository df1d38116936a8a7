"""Draws training crops: boxes as loose as a detector's or a tracker's, with things in the way."""

from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np

from fformation.orientation import crops
from trackers.boxes import compute_iou
from training.orientation.samples import Sample
from training.orientation.spoil import Spoiler, blend

# How often each source is drawn, in shares of a batch, for bodies and for heads.
SHARES = {
    "pku_reid": (7, 4),
    "viper": (11, 5),
    "pointing04": (0, 12),
    "stanford40": (21, 27),
    "cafe_overhead": (3, 1),
    "epfl_terrace1_c0": (6, 3),
    "epfl_terrace1_c1": (6, 3),
    "mot16_09": (4, 2),
    "rendered": (35, 43),
    "rendered_empty": (10, 0),
    "empty": (3, 0),
}
CLUTTER_SHARE = 0.04
# Boxes that the person has moved in since they were found. More of them correct boxes better, but
# teach the network to read whoever stands out, not whoever is in the middle.
STALE_SHARE = 0.25
# Deviations of the centre in widths and heights, and of the logarithms of width and height.
FOUND_NOISE, STALE_NOISE = (0.05, 0.02, 0.08, 0.05), (0.28, 0.08, 0.18, 0.11)


class Crops(NamedTuple):
    """Places are shares of the crop. NaN is unknown."""

    pictures: np.ndarray
    degrees: np.ndarray
    flags: np.ndarray  # present, seated, feet seen
    places: np.ndarray  # head u, v and log size; floor u and v; box left, top, right and bottom


class Augmenter(Spoiler):
    def __init__(
        self, samples: list[Sample], seed: int, framing: crops.Framing = crops.PERSON
    ) -> None:
        super().__init__(samples, np.random.default_rng(seed))
        self._framing = framing
        self._pools = {
            "body": [sample for sample in samples if sample.box is not None],
            "head": [sample for sample in samples if np.isfinite(sample.head_deg)],
        }
        self._chances = {part: compute_chances(pool, part) for part, pool in self._pools.items()}
        outlined = [each for each in self._pools["body"] if each.mask is not None]
        self._bystanders = [each for each in outlined if not each.source.startswith("rendered")]

    def draw(self, part: str, count: int) -> Crops:
        make = self._make_body if part == "body" else self._make_head
        rows = self.random.choice(len(self._pools[part]), count, p=self._chances[part])
        made = [make(self._pools[part][row]) for row in rows]
        pictures, degrees, flags, places = map(np.array, zip(*made, strict=True))
        mirrored = self.random.random(count) < 0.5
        pictures[mirrored], degrees[mirrored] = (
            pictures[mirrored, :, ::-1],
            -degrees[mirrored] % 360,
        )
        places[np.ix_(mirrored, [0, 3, 5, 7])] = 1 - places[np.ix_(mirrored, [0, 3, 7, 5])]
        return Crops(pictures, degrees, flags.astype(np.float32), places.astype(np.float32))

    def draw_directed(self, part: str, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The pictures and angles of those among so many crops whose angle is known."""
        drawn = self.draw(part, count)
        known = np.isfinite(drawn.degrees)
        return drawn.pictures[known], drawn.degrees[known]

    def _make_body(self, sample: Sample) -> tuple:
        size, box = self._framing.size, sample.box.copy()
        if self.happens(CLUTTER_SHARE):
            return self.degrade(self.make_clutter(size)), np.nan, [0, np.nan, np.nan], [np.nan] * 9
        flags = [sample.present, sample.seated, sample.feet_seen]
        is_cut = sample.present and box[3] > 1.3 * box[2] and self.happens(0.24)
        if is_cut:
            box[3] = max(box[3] * self.random.uniform(0.25, 0.85), 0.8 * box[2])
            flags[2] = 0
        given = box
        if self.happens(0.35 if is_cut else 0.1):  # some detectors guess at what is hidden
            given = sample.box if sample.whole_box is None else sample.whole_box
        window = self._framing.frame(self._loosen(given, sample)[None])[0]
        to_crop = self._aim(window, size, roll_deg=5)
        picture, mask = self._stage(sample, to_crop, size)
        corners = move(to_crop, box[:2] + box[2:] * [[0, 0.5], [0.5, 0], [1, 0.5], [0.5, 1]])
        if sample.present and not sample.source.startswith("rendered"):
            off_centre = abs(corners[1::2, 0].mean() / size[0] - 0.5)
            if mask is not None and self.happens(0.3):
                behind = self._add_bystander(picture, off_centre, (-0.15, 0.03))
                picture = blend(picture, behind, mask)
            if self.happens(0.3):
                drop = (-0.03, 0.1) if self.happens(0.6) else (0.1, 0.5)
                picture = self._add_bystander(picture, off_centre, drop)
        if is_cut:
            is_edge = self.happens(0.35)
            self._hide_below(picture, corners[3], is_edge)
            if not is_edge and box[3] < 0.6 * sample.box[3]:
                flags[1] = np.nan  # or else every pasted table would have someone standing at it
        elif self.happens(0.06):
            self._hide_side(picture)
        edges = corners[range(4), [0, 1, 0, 1]] / np.tile(size, 2)
        floor = move(to_crop, sample.floor_point) / size
        places = [*locate_head(sample, to_crop, size), *floor, *edges]
        return (
            self.degrade(picture),
            sample.body_deg,
            flags,
            places if sample.present else [np.nan] * 9,
        )

    def _make_head(self, sample: Sample) -> tuple:
        spread = 0.18 if self.happens(0.15) else 0.06
        side = crops.HEAD_WINDOW * sample.head[2] * np.exp(self.random.normal(0, 0.08 + spread))
        centre = sample.head[:2] + side * self.random.normal(0, spread, 2)
        to_crop = self._aim(np.array([*(centre - side / 2), side, side]), crops.HEAD_SIZE, 9)
        picture, _ = self._stage(sample, to_crop, crops.HEAD_SIZE)
        if self.happens(0.05):
            self._hide_side(picture)
        places = np.full(9, np.nan)
        if sample.box is not None:
            places[:3] = locate_head(sample, to_crop, crops.HEAD_SIZE)
        return self.degrade(picture), sample.head_deg, [np.nan] * 3, places

    def _loosen(self, box: np.ndarray, sample: Sample) -> np.ndarray:
        """A box nearby that is still this person's rather than a neighbour's."""
        noise = self.random.normal(0, STALE_NOISE if self.happens(STALE_SHARE) else FOUND_NOISE)
        extent = box[2:] * np.exp(noise[2:])
        loose = np.concatenate([box[:2] + box[2:] * (0.5 + noise[:2]) - extent / 2, extent])
        own, *others = compute_iou(loose[None], np.vstack([box, sample.others]))[0]
        rival = max(others, default=0)
        return loose if (own > max(rival, 0.2) if sample.present else rival < 0.15) else box

    def _aim(self, window: np.ndarray, size: tuple[int, int], roll_deg: float) -> np.ndarray:
        """The affine map from the picture to a crop of about this window."""
        scale = size / window[2:] * np.exp([self.random.normal(0, 0.05), 0])
        to_crop = cv2.getRotationMatrix2D((0, 0), self.random.normal(0, roll_deg), 1)
        to_crop *= scale[:, None]
        to_crop[:, 2] = np.divide(size, 2) - to_crop[:, :2] @ (window[:2] + window[2:] / 2)
        return to_crop

    def _stage(
        self, sample: Sample, to_crop: np.ndarray, size: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The person, often before another background: in PKU-Reid it gives the angle away."""
        is_rendered = sample.source.startswith("rendered")
        image = sample.image
        if sample.mouth is not None and self.happens(0.15):
            image = self._put_on_mask(sample)
        is_grey = self.happens(0.35)
        picture = (
            np.full((*size[::-1], 3), crops.OUTSIDE[0], np.uint8)
            if is_grey
            else self.make_clutter(size)
        )
        picture = warp(image, to_crop, size, picture)
        mask = None if sample.mask is None else warp(sample.mask, to_crop, size)
        if mask is not None and self.happens(
            0.7 if is_rendered else 0.15 if sample.seated == 1 else 0.4
        ):
            picture = blend(picture, self.make_clutter(size), mask)
        if self.happens(0.6 if is_rendered else 0.15):
            picture = self.dapple(picture)
        return picture, mask

    def _put_on_mask(self, sample: Sample) -> np.ndarray:
        width = 0.2 + 0.08 * np.nan_to_num(np.cos(np.radians(sample.head_deg)))
        axes = 2 * sample.head[2] * np.array([width, 0.2])
        colour = (self.pick([25, 225]) + self.random.normal(0, 10, 3)).tolist()
        shape = sample.mouth.tolist(), axes.tolist(), 0
        return cv2.ellipse(sample.image.copy(), shape, colour, cv2.FILLED, cv2.LINE_AA)

    def _add_bystander(
        self, picture: np.ndarray, off_centre: float, drop: tuple[float, float]
    ) -> np.ndarray:
        """Further from the middle than the person who is meant."""
        other, size = self.pick(self._bystanders), self._framing.size
        to_crop = self._aim(self._framing.frame(other.box[None])[0], size, roll_deg=2)
        aside = (off_centre + self.random.uniform(0.12, 0.4)) * self.pick([-1, 1])
        to_crop[:, 2] += np.array([aside, self.random.uniform(*drop)]) * size
        return blend(warp(other.image, to_crop, size), picture, warp(other.mask, to_crop, size))

    def _hide_below(self, picture: np.ndarray, point: np.ndarray, is_edge: bool) -> None:
        """Behind a table, or beyond the picture's edge."""
        height, width = picture.shape[:2]
        slope = 0 if is_edge else self.random.normal(0, 0.2)
        hidden = np.arange(height)[:, None] > point[1] + slope * (np.arange(width) - point[0])
        cover = (
            np.full_like(picture, crops.OUTSIDE[0])
            if is_edge
            else self.make_clutter((width, height))
        )
        if not is_edge and self.happens(0.4):  # a bare table, which may end inside the crop
            cover[:] = self.random.uniform(30, 220) + self.random.normal(0, 20, 3).clip(-30, 30)
            hidden &= abs(np.arange(width) - point[0]) < width * self.random.uniform(0.25, 0.7)
        cv2.copyTo(cover, hidden.view(np.uint8), picture)

    def _hide_side(self, picture: np.ndarray) -> None:
        columns = int(picture.shape[1] * self.random.uniform(0.15, 0.42))
        hidden = picture[:, :columns] if self.happens(0.5) else picture[:, -columns:]
        hidden[:] = crops.OUTSIDE if self.happens(0.5) else self.make_clutter(hidden.shape[1::-1])


def move(to_crop: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ to_crop[:, :2].T + to_crop[:, 2]


def warp(
    image: np.ndarray, to_crop: np.ndarray, size: tuple[int, int], onto: np.ndarray | None = None
) -> np.ndarray:
    # OpenCV counts from the centre of the first pixel, and boxes from its corner.
    centred = to_crop.copy()
    centred[:, 2] += to_crop[:, :2].sum(1) / 2 - 0.5
    border = cv2.BORDER_CONSTANT if onto is None else cv2.BORDER_TRANSPARENT
    return cv2.warpAffine(image, centred, size, onto, borderMode=border)


def locate_head(sample: Sample, to_crop: np.ndarray, size: tuple[int, int]) -> list[float]:
    if sample.head is None:
        return [np.nan] * 3
    # This set's pictures are stretched, and the teacher's heads in it are too small.
    side = np.nan if sample.source == "cafe_overhead" else sample.head[2]
    return [
        *move(to_crop, sample.head[:2]) / size,
        np.log(side * np.hypot(*to_crop[1, :2]) / size[1]),
    ]


def compute_chances(pool: list[Sample], part: str) -> np.ndarray:
    """Sources by their shares; within one, rare directions and postures more often."""
    sources = np.array([sample.source for sample in pool])
    degrees = np.array([getattr(sample, f"{part}_deg") for sample in pool])
    sectors = np.nan_to_num(np.round(abs((degrees + 180) % 360 - 180) / 30), nan=1)
    kinds = list(zip(sources, sectors, [sample.seated == 1 for sample in pool], strict=True))
    counts = Counter(kinds)
    chances = np.array([counts[kind] for kind in kinds]) ** -0.5
    for source in set(sources):
        rows = sources == source
        chances[rows] *= SHARES[source][part == "head"] / chances[rows].sum()
    return chances / chances.sum()
