"""Makes a training picture look like what a detector hands over from a poor camera."""

import cv2
import numpy as np

from fformation.orientation import crops
from training.orientation.samples import Sample

# How often each source is drawn, in shares of a batch, for bodies and for heads.
SHARES = {
    "pku_reid": (12, 8),
    "viper": (17, 9),
    "pointing04": (0, 14),
    "stanford40": (24, 32),
    "cafe_overhead": (1, 1),
    "epfl_terrace1_c0": (9, 5),
    "epfl_terrace1_c1": (9, 5),
    "mot16_09": (7, 4),
    "rendered": (21, 22),
}


class Augmenter:
    def __init__(self, samples: list[Sample], seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.pools = {
            "body": [sample for sample in samples if np.isfinite(sample.body_deg)],
            "head": [sample for sample in samples if np.isfinite(sample.head_deg)],
        }
        self.chances = {part: compute_chances(pool, part) for part, pool in self.pools.items()}
        self.scenery = [sample.image for sample in self.pools["body"]]
        self.bystanders = [
            sample
            for sample in self.pools["body"]
            if sample.mask is not None and sample.box[3] > 2.2 * sample.box[2]
        ]

    def draw(self, part: str, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Crops, their angles, and the head's place in each (NaN where unknown)."""
        pool, make = self.pools[part], self.make_body if part == "body" else self.make_head
        pictures, angles, places = [], [], []
        for index in self.random.choice(len(pool), count, p=self.chances[part]):
            picture, place = make(pool[index])
            angle = getattr(pool[index], f"{part}_deg")
            if self.happens(0.5):
                picture, angle, place[0] = picture[:, ::-1], -angle % 360, 1 - place[0]
            pictures.append(picture)
            angles.append(angle)
            places.append(place)
        return np.array(pictures), np.array(angles), np.array(places)

    def happens(self, chance: float) -> bool:
        return self.random.random() < chance

    def make_body(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        box = sample.box.copy()
        if box[3] > 2 * box[2] and self.happens(0.15):
            box[3] *= self.random.uniform(0.4, 0.85)  # Seen from the waist up.
        box[:2] += box[2:] * self.random.normal(0, [0.07, 0.02])
        window = crops.frame_bodies(box[None])[0]
        to_crop = self.aim(window, crops.BODY_SIZE, stretch=(0.11, 0.045), roll_deg=4)
        picture, mask = self.stage(sample, to_crop, crops.BODY_SIZE)
        if mask is not None and self.happens(0.2):
            picture = blend(picture, self.add_bystander(picture, (-0.12, 0.03)), mask)
        if self.happens(0.2):
            picture = self.add_bystander(picture, (-0.03, 0.25))
        if self.happens(0.2):
            self.add_obstacle(picture)
        place = np.full(3, np.nan)
        if sample.head_box is not None:
            centre = to_crop @ [*(sample.head_box[:2] + sample.head_box[2:] / 2), 1]
            place[:2] = centre / crops.BODY_SIZE
            place[2] = sample.head_box[3] * to_crop[1, 1] / crops.BODY_SIZE[1]
        return self.degrade(picture, smallest=0.27), place

    def make_head(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        window = sample.head_box.copy()
        growth = window[2] * self.random.normal(0, 0.12)
        window += [*(window[2:] * self.random.normal(0, 0.06, 2) - growth / 2), growth, growth]
        to_crop = self.aim(window, crops.HEAD_SIZE, stretch=(0.05, 0.05), roll_deg=7)
        picture, _ = self.stage(sample, to_crop, crops.HEAD_SIZE)
        if self.happens(0.1):
            self.add_obstacle(picture)
        return self.degrade(picture, smallest=0.27), np.full(3, np.nan)

    def aim(
        self, window: np.ndarray, size: tuple[int, int], stretch: tuple, roll_deg: float
    ) -> np.ndarray:
        """The affine map from the picture to a crop of about this window."""
        scale = np.array(size) / window[2:] * np.exp(self.random.normal(0, stretch))
        roll = cv2.getRotationMatrix2D((0, 0), self.random.normal(0, roll_deg), 1)[:, :2]
        linear = scale[:, None] * roll
        return np.c_[linear, np.array(size) / 2 - linear @ (window[:2] + window[2:] / 2)]

    def stage(
        self, sample: Sample, to_crop: np.ndarray, size: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The person, often before another background: in PKU-Reid it gives the angle away."""
        mask = None if sample.mask is None else cv2.warpAffine(sample.mask, to_crop, size)
        border = cv2.BORDER_CONSTANT if self.happens(0.3) else cv2.BORDER_REPLICATE
        picture = cv2.warpAffine(
            sample.image, to_crop, size, borderMode=border, borderValue=crops.OUTSIDE
        )
        if mask is not None and self.happens(0.4):
            picture = blend(picture, self.make_clutter(size), mask)
        return picture, mask

    def make_clutter(self, size: tuple[int, int]) -> np.ndarray:
        """Part of some picture, upside down so that it holds nobody upright."""
        image = self.scenery[self.random.integers(len(self.scenery))]
        extent = np.maximum(image.shape[:2] * self.random.uniform(0.1, 0.6, 2), 2).astype(int)
        top, left = self.random.integers(image.shape[:2] - extent + 1)
        return cv2.resize(image[top : top + extent[0], left : left + extent[1]], size)[::-1].copy()

    def add_bystander(self, picture: np.ndarray, drop: tuple[float, float]) -> np.ndarray:
        other = self.bystanders[self.random.integers(len(self.bystanders))]
        window = crops.frame_bodies(other.box[None])[0]
        to_crop = self.aim(window, crops.BODY_SIZE, stretch=(0.1, 0.08), roll_deg=2)
        aside = self.random.uniform(0.25, 0.65) * (1 if self.happens(0.5) else -1)
        to_crop[:, 2] += np.array([aside, self.random.uniform(*drop)]) * crops.BODY_SIZE
        image, mask = (
            cv2.warpAffine(layer, to_crop, crops.BODY_SIZE) for layer in (other.image, other.mask)
        )
        return blend(image, picture, mask)

    def add_obstacle(self, picture: np.ndarray) -> None:
        """Something that stands on the floor in front: a table, a post, the picture's edge."""
        height, width = picture.shape[:2]
        if self.happens(0.6):
            hidden = picture[int(height * self.random.uniform(0.45, 0.85)) :]
        else:
            columns = int(width * self.random.uniform(0.15, 0.45))
            hidden = picture[:, :columns] if self.happens(0.5) else picture[:, -columns:]
        hidden[:] = crops.OUTSIDE if self.happens(0.3) else self.make_clutter(hidden.shape[1::-1])

    def degrade(self, picture: np.ndarray, smallest: float) -> np.ndarray:
        size = picture.shape[1::-1]
        if self.happens(0.55):
            scale = self.random.uniform(smallest, 1)
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        picture = self.recolour(picture)
        if self.happens(0.3):
            noise = self.random.standard_normal((*picture.shape[:2], 1), np.float32)
            picture = (picture + noise * self.random.uniform(1, 7)).clip(0, 255).astype(np.uint8)
        if self.happens(0.3):
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(self.random.integers(30, 90))]
            picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
        return cv2.resize(picture, size)

    def recolour(self, picture: np.ndarray) -> np.ndarray:
        saturation = 0 if self.happens(0.15) else self.random.uniform(0.4, 1.3)
        mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
        cast = np.exp(self.random.normal(0, 0.08 * saturation, (3, 1)))
        contrast, lift = self.random.uniform(0.55, 1.25), self.random.normal(5, 14)
        picture = cv2.transform(picture, np.c_[contrast * cast * mixing, np.full(3, lift)])
        curve = 255 * np.linspace(0, 1, 256) ** np.exp(self.random.normal(0, 0.2))
        return cv2.LUT(picture, curve.astype(np.uint8))


def blend(front: np.ndarray, back: np.ndarray, mask: np.ndarray) -> np.ndarray:
    share = mask / np.float32(255)
    return cv2.blendLinear(front, back, share, 1 - share)


def compute_chances(pool: list[Sample], part: str) -> np.ndarray:
    """Sources by their shares; within one, rare directions more often, as photographs face us."""
    sources = np.array([sample.source for sample in pool])
    degrees = np.array([getattr(sample, f"{part}_deg") for sample in pool])
    sectors = np.round(abs((degrees + 180) % 360 - 180) / 30).astype(int)
    chances = np.zeros(len(pool))
    for source, shares in SHARES.items():
        rows = sources == source
        weights = np.bincount(sectors[rows])[sectors[rows]] ** -0.5
        chances[rows] = shares[part == "head"] * weights / weights.sum()
    return chances / chances.sum()
