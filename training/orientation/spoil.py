"""Makes a crop look as if it came from a poor camera in a cluttered room."""

import cv2
import numpy as np

from training.orientation.samples import Sample

COLLAGES, COLLAGE_PX = 1500, 128
LEVELS = np.linspace(0, 1, 256)


class Spoiler:
    def __init__(self, samples: list[Sample], random: np.random.Generator) -> None:
        self.random = random
        real = [each for each in samples if each.source != "rendered_empty"]
        outlined = [each for each in real if each.source == "stanford40" and each.mask is not None]
        self._scenery = [self._make_collage(outlined) for _ in range(COLLAGES)]
        fours = np.reshape(self._scenery, (-1, 2, 2, COLLAGE_PX, COLLAGE_PX, 3))
        self._scenery += [np.hstack(np.hstack(four)) for four in fours]  # busier
        self._scenery += [each.image for each in real if not each.present]
        self._grain = random.standard_normal((512, 512, 1), np.float32).repeat(3, 2)

    def happens(self, chance: float) -> bool:
        return self.random.random() < chance

    def pick(self, choices: list) -> object:
        return choices[int(self.random.random() * len(choices))]

    def _make_collage(self, outlined: list[Sample]) -> np.ndarray:
        """The backgrounds of several photographs, each showing through the people of the next."""
        size = COLLAGE_PX, COLLAGE_PX
        collage = np.full((*size, 3), self.random.uniform(30, 220), np.uint8)
        for _ in range(6):
            sample = self.pick(outlined)
            hole = cv2.blur(cv2.dilate(cv2.resize(sample.mask, size), np.ones((13, 13))), (5, 5))
            collage = blend(collage, cv2.resize(sample.image, size), hole)
            collage = np.roll(collage, self.random.integers(25, 100, 2), (0, 1))
        return collage

    def make_clutter(self, size: tuple[int, int]) -> np.ndarray:
        """Part of a real picture with nobody in it."""
        image = self.pick(self._scenery)
        shares = self.random.uniform(0.2, 1) * np.array([1, size[0] / max(size)])
        extent = np.maximum(image.shape[:2] * shares, 2).astype(int)
        top, left = (self.random.random(2) * (image.shape[:2] - extent)).astype(int)
        return cv2.resize(image[top : top + extent[0], left : left + extent[1]], size)

    def dapple(self, picture: np.ndarray) -> np.ndarray:
        """Real light and shade, which rendered surfaces lack."""
        shade = cv2.cvtColor(self.make_clutter(picture.shape[1::-1]), cv2.COLOR_RGB2GRAY)
        strength = self.random.uniform(0.2, 0.9)
        shade = cv2.convertScaleAbs(shade, alpha=strength, beta=128 - strength * cv2.mean(shade)[0])
        return cv2.multiply(picture, cv2.merge([shade] * 3), scale=1 / 128)

    def degrade(self, picture: np.ndarray) -> np.ndarray:
        size = picture.shape[1::-1]
        if self.happens(0.5):
            scale = self.random.uniform(0.27, 1)
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        picture = self._recolour(picture)
        if self.happens(0.3):
            top, left = self.random.integers(256, size=2)
            grain = self._grain[top : top + len(picture), left : left + picture.shape[1]]
            picture = cv2.addWeighted(picture, 1, grain, self.random.uniform(1, 7), 0, dtype=0)
        if self.happens(0.3):
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(self.random.integers(30, 90))]
            picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
        return cv2.resize(picture, size)

    def _recolour(self, picture: np.ndarray) -> np.ndarray:
        saturation = 0 if self.happens(0.12) else self.random.uniform(0.4, 1.3)
        mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
        cast = np.exp(self.random.normal(0, 0.08 * saturation, (3, 1)))
        contrast, lift = self.random.uniform(0.5, 1.35), self.random.normal(0, 16)
        picture = cv2.transform(
            picture, np.hstack([contrast * cast * mixing, np.full((3, 1), lift)])
        )
        curve = 255 * LEVELS ** np.exp(self.random.normal(0.05, 0.25))
        return cv2.LUT(picture, curve.astype(np.uint8))


def blend(front: np.ndarray, back: np.ndarray, mask: np.ndarray) -> np.ndarray:
    share = mask / np.float32(255)
    return cv2.blendLinear(front, back, share, 1 - share)
