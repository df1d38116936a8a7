"""How often a mistyped ground point is caught: `python -m benchmarks.typos`.

Six to ten points lie in the view of a random camera. They are clicked to a pixel or two and
measured to a few centimetres. Then one coordinate loses its sign, or is off by 0.5 to 5 m.
"""

import argparse
import re
from collections import Counter

import numpy as np

from analytics.scenes.pinhole import Pinhole
from trackers.camera.ground import fit_ground_points
from trackers.errors import CalibrationError

SIZE = 960, 540
FARTHEST_M = 14


def mark_points(random: np.random.Generator) -> np.ndarray:
    height_m, tilt_deg, view_deg = random.uniform((2.5, 20, 55), (5.5, 55, 110))
    camera = Pinhole(height_m, tilt_deg, view_deg, 0, SIZE, fisheye=random.uniform(0, 0.7))
    places = camera.position[:2] + random.uniform(-FARTHEST_M, FARTHEST_M, (20_000, 2))
    pixels = camera.project(np.c_[places, np.zeros(len(places))])[:, :2]
    is_ahead = places[:, 1] > camera.position[1] + 0.5
    points = np.c_[pixels, places][is_ahead & (abs(pixels / SIZE - 0.5) < 0.45).all(1)]
    points = points[: random.integers(6, 11)]
    click_px, tape_m = random.uniform((0.5, 0.01), (2, 0.04))
    return random.normal(points, [click_px, click_px, tape_m, tape_m])


def judge(points: np.ndarray, wrong: int | None) -> str:
    try:
        fit_ground_points(points, SIZE)
    except CalibrationError as error:
        named = re.search(r"point ((?:\d+(?:, | or )?)+)", str(error))
        if wrong is None or not named:
            return "refused"
        numbers = re.findall(r"\d+", named[1])
        if str(wrong + 1) not in numbers:
            return "a right point blamed"
        return "named" if len(numbers) == 1 else "named among several"
    return "passed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layouts", type=int, default=120)
    right, mistyped = Counter[str](), Counter[str]()
    passed_m: list[float] = []
    for seed in range(parser.parse_args().layouts):
        points = mark_points(random := np.random.default_rng(seed))
        right[judge(points, None)] += 1
        row, column = random.integers(len(points)), random.integers(2, 4)
        lost_sign = -2 * points[row, column] if abs(points[row, column]) > 0.25 else 1
        points[row, column] += (typo_m := random.choice([0.5, 1, -1, 2, -2, 5, lost_sign]))
        mistyped[verdict := judge(points, row)] += 1
        passed_m += [round(float(abs(typo_m)), 1)] * (verdict == "passed")
    print("right:", dict(right), "\nmistyped:", dict(mistyped), "\npassed, in m:", sorted(passed_m))


if __name__ == "__main__":
    main()
