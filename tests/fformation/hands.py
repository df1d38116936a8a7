"""Drawn hands."""

import cv2
import numpy as np

FINGERS = {"one": [0], "two": [-14, 14], "open": [-75, -32, -8, 16, 40]}


def draw_shape(sign, seed=0, turn_deg=0.0, scale=1.0, shift=(0, 0)):
    random, shape = np.random.default_rng(seed), np.zeros((320, 320), np.uint8)
    cv2.ellipse(shape, (160, 185), (30, 38), 0, 0, 360, 255, cv2.FILLED)
    cv2.rectangle(shape, (142, 200), (178, int(random.integers(230, 245))), 255, cv2.FILLED)
    for angle in np.radians(FINGERS[sign] + random.normal(0, 3, len(FINGERS[sign]))):
        tip = (160, 185) + random.uniform(85, 95) * np.array([np.sin(angle), -np.cos(angle)])
        cv2.line(shape, (160, 185), tip.astype(int).tolist(), 255, 12)
    move = cv2.getRotationMatrix2D((160, 160), turn_deg, scale)
    move[:, 2] += shift
    return cv2.warpAffine(shape, move, (320, 320)) > 127


def photograph(shape, skin=(205, 150, 115), wall=(225, 225, 230)):
    """With a shadow, a vignette and noise."""
    shadow = cv2.GaussianBlur(np.roll(shape, (8, 12), (0, 1)).astype(float), (0, 0), 5)
    light = 1 - ((np.indices(shape.shape) / len(shape) - 0.5) ** 2).sum(0) * 0.7
    picture = np.where(shape[..., None], skin, (1 - 0.2 * shadow[..., None]) * wall)
    noise = np.random.default_rng(0).normal(0, 2, picture.shape)
    return (picture * light[..., None] + noise).clip(0, 255).astype(np.uint8)
