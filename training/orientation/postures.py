"""Who sits in the real pictures. All of it is model-labelled."""

from pathlib import Path

import numpy as np
import pandas as pd

from training.orientation.samples import Landmarks, Sample

# The other sets show only people who walk or stand, in loose boxes.
WITH_TIGHT_BOXES = "stanford40", "cafe_overhead"
# fmt: off
# Stanford 40's actions. The teacher is no help with the seated: it makes half of all cooks sit.
SEATED_ACTIONS = {
    "looking_through_a_microscope", "reading", "using_a_computer", "watching_TV",
    "writing_on_a_book",
}
STANDING_ACTIONS = {
    "cooking", "feeding_a_horse", "holding_an_umbrella", "pushing_a_cart", "running",
    "shooting_an_arrow", "throwing_frisby", "walking_the_dog", "washing_dishes",
    "writing_on_a_board",
}
# Rows of cafe_overhead, read from contact sheets by a vision model. The rest sit.
CAFE_STANDING = {
    31, 32, 71, 90, 91, 108, 109, 111, 130, 133, 135, 214, 217, 218, 220, 229, 242, 253, 254, 255,
    263, 269, 280, 281, 282, 284, 285, 286, 289, 290, 296, 307, 327, 343, 352, 359, 372, 380, 384,
    385, 386, 391, 405, 412, 413, 426, 432, 433, 437, 438, 442, 444, 445, 446, 460, 461, 462, 463,
    464, 470, 473, 474, 479, 480, 487, 488, 490, 492, 493, 494, 495, 500, 501, 502, 503,
}
CAFE_UNCLEAR = {20, 73, 74, 82, 144, 165, 304, 334, 340, 341, 353, 354, 360}
# fmt: on


def label_postures(samples: list[Sample], data: Path) -> None:
    actions = pd.read_csv(data / "crops" / "stanford40" / "boxes.csv").action
    for sample in samples:
        if sample.source == "stanford40":
            sample.seated = _judge(actions[sample.person], sample.pose)
        elif sample.source == "cafe_overhead" and sample.person not in CAFE_UNCLEAR:
            sample.seated = float(sample.person not in CAFE_STANDING)
        elif sample.source not in WITH_TIGHT_BOXES:
            sample.seated = 0.0


def _judge(action: str, pose: Landmarks) -> float:
    metres = pose.metres.mean(0)
    thighs = metres[25:27] - metres[23:25]
    downward = (thighs[:, 1] / np.linalg.norm(thighs, axis=1)).max()
    is_upright = pose.visibility[25:27].max() > 0.7 and downward > 0.88
    if action in SEATED_ACTIONS:
        return np.nan if is_upright else 1.0
    return (
        0.0 if action in STANDING_ACTIONS or (is_upright and action != "riding_a_bike") else np.nan
    )
