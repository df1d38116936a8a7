"""A small rendered conversation, and cheap ways to find its people without the real detector."""

from functools import cache

import numpy as np

from analytics.queries import Study, compute_episodes
from analytics.scenes.looks import invent_look
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.scene import Scene
from analytics.scenes.script import Actor, Circle
from analytics.settings import Settings
from trackers.boxes import Detections
from trackers.detectors.base import Detector

FPS, DURATION_S = 6, 18
FRAMES = FPS * DURATION_S
SIZE = 320, 240
BITS, BIT_PX = 8, 8

_circle = Circle((0, 0), 0.6)
SCENE = Scene(
    Pinhole(height_m=3.2, tilt_deg=22, field_of_view_deg=55, distance_m=6, size=SIZE),
    [
        Actor(invent_look(11, 1.76), (-2.2, 0.3), 0).join(_circle, 190, 14).walk((-2.4, 1.5)),
        Actor(invent_look(2, 1.66), (2.2, -0.3), 180).join(_circle, -10, 14).walk((2.2, -1)),
    ],
    DURATION_S,
)
SETTINGS = Settings().replace(
    camera={"ground_points": SCENE.ground_points().tolist()},
    tracking={"lag_s": 3},
    grouping={"lag_s": 3},
)


@cache
def list_pictures():
    """Each bears its number as a bar code."""
    pictures = [SCENE.shoot(time_s).picture for time_s in SCENE.times(FPS)]
    for number, picture in enumerate(pictures):
        bits = 255 * (number >> np.arange(BITS) & 1)
        picture[:BIT_PX, : BITS * BIT_PX] = np.repeat(bits, BIT_PX)[:, None]
    return pictures


@cache
def find_boxes(number):
    return SCENE.truth(number % FRAMES / FPS).boxes


class Oracle(Detector):
    """Reads the bar code, and gives that frame's true boxes."""

    checksum = "oracle"

    def detect(self, image):
        scale = image.shape[1] / SIZE[0]
        columns = ((np.arange(BITS) + 0.5) * BIT_PX * scale).astype(int)
        bits = image[round(BIT_PX / 2 * scale), columns, 1] > 127
        boxes = find_boxes(int(bits @ (1 << np.arange(BITS))))
        return Detections(boxes * scale, np.full(len(boxes), 0.9))


def write_config(folder, more=""):
    """`SETTINGS` for the command line, with the true boxes in a file in place of a detector."""
    lines = [
        f"{number + 1},-1,{','.join(map(str, box))},0.9"
        for number in range(0, 10 * FRAMES, 2)
        for box in (find_boxes(number % FRAMES) + np.array([1, 1, 0, 0])).tolist()
    ]
    (folder / "boxes.txt").write_text("\n".join(lines))
    (folder / "party.toml").write_text(f"""
        detector = {{detections = "boxes.txt", trusted_score = 0.6}}
        camera.ground_points = {SCENE.ground_points().tolist()}
        tracking.lag_s = 3
        grouping.lag_s = 3
        {more}""")
    return folder / "party.toml"


def list_episodes(run):
    episodes = compute_episodes(Study(run)).to_pylist()
    return [(e["start_s"], e["end_s"], sorted(e["person_ids"])) for e in episodes]
