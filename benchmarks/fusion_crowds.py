"""Fusion of a simulated detector's boxes, in rooms with more people and cameras than CMC's.

Boxes are missed and cut short behind other people, and some are false. Each camera's run is made
from them as a user's would be, so its tracker and its calibration make their own mistakes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from analytics.running.boxes import run_boxes
from analytics.settings import Settings
from benchmarks.floor_scenes import (
    MOST_HIDDEN,
    Crowd,
    SimulatedCamera,
    draw_boxes,
    measure_hidden,
    mount,
)
from benchmarks.fusion_simulated import read_camera
from trackers.camera import Camera
from trackers.fusion.poses import to_complex, to_pairs

SMALLEST_BOX_PX = 30
FALSE_PER_FRAME = 0.3  # at random places, beside one thing in each view that looks like a person
# Of ground points: each click, and each camera's as a whole, as a share of the distance from it.
CLICK_ERROR_PX, SURVEY_ERROR = 1.5, 0.012


@dataclass(frozen=True)
class Room:
    crowd: Crowd
    cameras: Sequence[SimulatedCamera]
    duration_s: float

    def film(self, out: Path) -> list[Path]:
        """Each camera's run, which is made unless it is there. The truth is in `world.csv`."""
        out.mkdir(parents=True, exist_ok=True)
        fps = self.cameras[0].fps
        places, _ = self.crowd.find(np.arange(self.duration_s * fps) / fps)
        frames, people = np.nonzero(np.isfinite(places))
        x_m, y_m = to_pairs(places[frames, people]).T
        truth = pd.DataFrame({"frame": frames, "person": people, "x_m": x_m, "y_m": y_m})
        truth.to_csv(out / "world.csv", index=False)
        for camera in self.cameras:
            random, file = np.random.default_rng(camera.seed), out / f"{camera.name}.txt"
            np.savetxt(file, self._detect(camera, random), "%g", ",")
            points = _click(camera.camera, places[frames, people], random)
            settings = Settings().replace(
                recording={"fps": camera.fps},
                camera={"ground_points": points},
            )
            run_boxes(file, out / camera.name, settings, camera.camera.picture_size)
        return [out / camera.name for camera in self.cameras]

    def _detect(self, simulated: SimulatedCamera, random: np.random.Generator) -> np.ndarray:
        """Rows of a MOTChallenge file."""
        camera, count = (
            simulated.camera,
            int((self.duration_s - simulated.offset_s) * simulated.fps),
        )
        own_s = np.arange(count) / simulated.fps
        everyone, _ = self.crowd.find(simulated.offset_s + (1 + simulated.drift) * own_s)
        spots = everyone[np.isfinite(everyone)]
        lookalike, rows = random.choice(spots), []
        for frame, places in enumerate(everyone):
            here = np.flatnonzero(np.isfinite(places))
            false = random.choice(spots, random.poisson(FALSE_PER_FRAME))
            boxes = draw_boxes(camera, np.r_[places, lookalike, false][None], random)[0]
            real, false = boxes[here], boxes[len(places) :]
            distances_m = np.abs(places[here] - complex(*camera.position[:2]))
            [hidden] = measure_hidden(real[None], distances_m[None])
            real[:, 3] *= 1 - hidden * random.uniform(-1, 0.6, len(real)).clip(0)
            plain = expit((MOST_HIDDEN - hidden) / 0.1 + random.normal(0, 1.5, len(real)))
            scores, boxes = np.r_[plain, random.uniform(0, 0.95, len(false))], np.r_[real, false]
            corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
            corners = corners.clip(0, np.tile(camera.picture_size, 2))
            sizes = corners[:, 2:] - corners[:, :2]
            is_shown = (sizes.prod(1) > 0.4 * boxes[:, 2:].prod(1)) & (
                sizes[:, 1] > SMALLEST_BOX_PX
            )
            found = np.column_stack([corners[:, :2] + 1, sizes, scores])[is_shown & (scores > 0.3)]
            rows += [(frame + 1, -1, *box, -1, -1, -1) for box in found]
        return np.array(rows)


def _click(camera: Camera, places: np.ndarray, random: np.random.Generator) -> list[list[float]]:
    floor = to_pairs(random.choice(places, 200))
    pixels = camera.to_pixels(np.column_stack([floor, np.zeros(len(floor))]))
    is_shown = ((pixels > 10) & (pixels < np.array(camera.picture_size) - 10)).all(1)
    pixels += random.normal(0, CLICK_ERROR_PX, pixels.shape)
    below = complex(*camera.position[:2])
    floor = to_pairs(
        below + (to_complex(floor) - below) * complex(*random.normal([1, 0], SURVEY_ERROR))
    )
    return np.hstack([pixels, floor])[is_shown][:20].tolist()


def read_crowd(folder: Path, from_s: float, to_s: float) -> Crowd:
    """A set's real paths. People are away before their first row and after their last."""
    people = pd.read_csv(folder / "people.csv").query("@from_s - 3 <= time_s <= @to_s + 3")
    times_s, places = [], []
    for _, own in people.groupby("person"):
        own_s = own.time_s.to_numpy() - from_s
        times_s.append(np.r_[own_s[0] - 1e-3, own_s, own_s[-1] + 1e-3])
        places.append(np.r_[np.nan, to_complex(own[["x_m", "y_m"]].to_numpy()), np.nan])
    return Crowd(times_s, places, places)


def mill(people: int, low: complex, high: complex, duration_s: float, seed: int) -> Crowd:
    """People who keep crossing a small room, and step round each other."""
    random, step_s = np.random.default_rng(seed), 0.1

    def pick() -> np.ndarray:
        return to_complex(random.uniform(*to_pairs(np.array([low, high])), (people, 2)))

    places, goals, speeds = pick(), pick(), np.zeros(people, complex)
    paces, path = random.uniform(0.4, 0.9, people), []
    for _ in range(int(duration_s / step_s) + 50):
        goals = np.where(
            (np.abs(goals - places) < 0.4) | (random.random(people) < 0.01), pick(), goals
        )
        apart = places[:, None] - places
        push = (np.sign(apart) * np.exp((0.55 - np.abs(apart)) / 0.12).clip(max=4)).sum(1)
        speeds += (paces * np.sign(goals - places) + push * (0.7 + 0.3j) - speeds) * step_s / 0.4
        path.append(places := places + speeds * step_s)
    paths = list(np.array(path[50:]).T)
    return Crowd([np.arange(len(paths[0])) * step_s] * people, paths, paths)


def make_packed_room(data: Path, seed: int) -> Room:
    """CMC's four cameras, and half as many people again as in CMC2."""
    files = sorted((data / "floors" / "cmc2").glob("c?/camera.json"))
    cameras = [
        SimulatedCamera(file.parent.name, read_camera(file), 4, seed=10 * seed + k)
        for k, file in enumerate(files)
    ]
    return Room(mill(15, 2.2 + 0.3j, 5.7 + 3.1j, 60, seed), cameras, 60)


def make_square(data: Path, seed: int) -> Room:
    """UCY's 40 students at a time, from seven low cameras at two frames a second."""
    places = 0.7 + 0.6j + 13 * np.exp(2j * np.pi * (np.arange(7) + seed / 3) / 7)
    cameras = [
        SimulatedCamera(f"c{k}", mount(place, 0j, 2.4 + k % 3 * 0.6, 14), 2, seed=10 * seed + k)
        for k, place in enumerate(places)
    ]
    return Room(
        read_crowd(data / "groups" / "walk_students03", 50 * seed, 50 * seed + 100), cameras, 100
    )


def make_reception(data: Path, seed: int) -> Room:
    """SALSA's 18 guests, from six cameras whose rates, starts and clocks differ."""
    random = np.random.default_rng(seed)
    places = 2 - 1j, 9 - 3j, 16 - 1j, 16 + 8j, 9 + 10j, 2 + 8j
    cameras = [
        SimulatedCamera(
            f"c{k}",
            mount(place, 9.5 + 3.5j, 3, 22),
            fps,
            offset_s=k and random.uniform(0, 15),
            drift=k and random.uniform(-1e-3, 1e-3),
            seed=10 * seed + k,
        )
        for k, (place, fps) in enumerate(zip(places, (5, 3, 7.5, 4, 6, 2), strict=True))
    ]
    return Room(
        read_crowd(data / "groups" / "salsa_cocktail", 400 * seed, 400 * seed + 150), cameras, 150
    )


ROOMS: dict[str, Callable[..., Room]] = {
    "Packed room: 4 cameras, 15 people": make_packed_room,
    "Square: 7 cameras, 40 people": make_square,
    "Reception: 6 cameras, 18 people": make_reception,
}
