"""Runs of cameras that look at a known crowd, with simulated occlusion and noise and no video."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from analytics.store.info import SourceInfo
from analytics.store.run import Run
from analytics.store.schema import BOX_COLUMNS
from analytics.store.writer import SourceWriter
from trackers.camera import Calibration, Camera, Lens
from trackers.fusion.poses import Pose, to_complex, to_pairs

ROUND_S = 40.0  # in each, some people walk to another group
FRAMES_PER_COMMIT = 1000
# A person more hidden than this is missed. Of CMC2's people, its cameras then see 58%, and the real
# ones 59%.
MOST_HIDDEN = 0.6
LONGEST_GAP_S = 3.0  # that a track outlasts
# Errors in plain view, which double for someone half hidden. In a crowd, a body's angle is then out
# by 11 degrees on average, as it is on campus4.
BOX_ERROR_M, RANGE_ERROR, ANGLE_ERROR_DEG, BACKWARDS = 0.04, 0.03, 8.0, 0.005


@dataclass(frozen=True)
class Crowd:
    """Each person's path as knots: times, and complex places and facings. NaN while away."""

    times_s: list[np.ndarray]
    places: list[np.ndarray]
    facings: list[np.ndarray]

    def find(self, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Everyone's place and facing (times, people)."""
        places, facings = (
            np.column_stack(
                [np.interp(times_s, *own) for own in zip(self.times_s, knots, strict=True)]
            )
            for knots in (self.places, self.facings)
        )
        return places, facings


def make_party(people: int, size_m: tuple[int, int], duration_s: float, seed: int = 0) -> Crowd:
    """People stand in rings of up to four, and now and then take a crooked way to another."""
    random = np.random.default_rng(seed)
    x, y = np.meshgrid(*(np.arange(2, side - 1, 3.5) for side in size_m))
    outwards = np.tile(1j ** np.arange(4), x.size) * np.repeat(
        np.exp(6j * random.random(x.size)), 4
    )
    seats = np.repeat((x + 1j * y).ravel(), 4) + 0.65 * outwards
    taken = random.permutation(len(seats))[:people]
    knots = [[(0.0, seats[seat], -outwards[seat])] for seat in taken]
    for start_s in np.arange(0, duration_s, ROUND_S):
        free = random.permutation(np.setdiff1d(np.arange(len(seats)), taken))
        for person, seat in zip(random.permutation(people)[: people // 2 + 1], free, strict=False):
            time_s, here, facing = (
                max(start_s, knots[person][-1][0]) + random.uniform(1, ROUND_S / 2),
                *knots[person][-1][1:],
            )
            knots[person].append((time_s, here, facing))
            turns = (
                here
                + (seats[seat] - here) * np.array([1, 2]) / 3
                + to_complex(random.normal(0, 0.8, (2, 2)))
            )
            for there in *turns, seats[seat]:
                knots[person].append((time_s + 0.2, here + 0.05 * (there - here), there - here))
                time_s += 0.3 + abs(there - here) / random.uniform(0.8, 1.3)
                knots[person].append((time_s, there, there - here))
                here = there
            knots[person].append((time_s + 0.5, here, -outwards[seat]))
            taken[person] = seat
    times_s, places, facings = zip(*(np.array(own).T for own in knots), strict=True)
    return Crowd([own.real for own in times_s], list(places), list(facings))


def mount(
    place: complex, towards: complex, height_m: float = 3.5, tilt_deg: float = 30.0
) -> Camera:
    camera = Camera.from_mounting(Lens.from_field_of_view((1280, 720), 80), height_m, tilt_deg)
    return (
        Pose()
        .with_similarity((towards - place) / abs(towards - place) / 1j, place)
        .move_camera(camera)
    )


@dataclass
class SimulatedCamera:
    """`own` takes the true floor and clock to the camera's. Without it, it has ground points."""

    name: str
    camera: Camera
    fps: float = 5.0
    own: Pose | None = None
    offset_s: float = 0.0  # the true time of its first frame
    drift: float = 0.0
    started: datetime | None = None
    seed: int = 0
    calibrations: list[Calibration] = field(default_factory=list)
    _tracks: dict[int, tuple[int, float]] = field(default_factory=dict)  # id and when last seen
    _count: int = 0

    def calibrate(self) -> None:
        """Once at first, and again after `camera` or `own` has changed."""
        calibration = Calibration(
            id=len(self.calibrations) + 1,
            method="people" if self.own else "ground_points",
            summary="Simulated.",
            distance_error=None,
            camera=(self.own or Pose()).move_camera(self.camera),
            after_move=bool(self.calibrations and self.own),
        )
        self.calibrations.append(calibration)

    def open_writer(self, out: Path, is_live: bool = False) -> SourceWriter:
        if not self.calibrations:
            self.calibrate()
        size = self.camera.picture_size
        info = SourceInfo(name=self.name, picture_size=size, started=self.started, is_live=is_live)
        return SourceWriter(Run.create(out), info)

    def film(self, crowd: Crowd, out: Path, duration_s: float) -> Path:
        with self.open_writer(out) as writer:
            self.record(writer, crowd, 0, duration_s)
            writer.update_info(finished=True)
        return out

    def record(
        self,
        writer: SourceWriter,
        crowd: Crowd,
        from_s: float,
        to_s: float,
        after_gap: bool = False,
    ) -> None:
        """Between two of its own times."""
        writer.update_info(
            calibrations=[known.model_dump(mode="json") for known in self.calibrations]
        )
        first, end = round(from_s * self.fps), round(to_s * self.fps)
        for start in range(first, end, FRAMES_PER_COMMIT):
            frames = np.arange(start, min(start + FRAMES_PER_COMMIT, end))
            people = self._look(crowd, frames)
            people["person_id"] += writer.info.id_offset
            described = {
                "frame": frames,
                "n_people": np.bincount(people["frame"] - start, minlength=len(frames)),
                "calibration_id": np.full(len(frames), len(self.calibrations)),
                "after_gap": after_gap & (frames == first),
            }
            writer.commit({"frames": self._to_table(described), "people": self._to_table(people)})

    def _to_table(self, columns: dict[str, np.ndarray]) -> pa.Table:
        frames = columns["frame"]
        return pa.table(
            {"source": pa.repeat(self.name, len(frames)), "time_s": frames / self.fps} | columns
        )

    def _look(self, crowd: Crowd, frames: np.ndarray) -> dict[str, np.ndarray]:
        random, camera = np.random.default_rng([self.seed, frames[0]]), self.camera
        times_s = self.offset_s + (1 + self.drift) * frames / self.fps
        places, facings = crowd.find(times_s)
        away = places - complex(*camera.position[:2])
        boxes = draw_boxes(camera, places, random)
        hidden = measure_hidden(boxes, np.abs(away))
        middles = boxes[..., :2] + boxes[..., 2:] / 2
        is_seen = ((middles > 0) & (middles < camera.picture_size)).all(-1) & (hidden < MOST_HIDDEN)
        t, p = np.nonzero(is_seen & (random.random(hidden.shape) > 0.03))

        doubt = 1 + 2 * hidden[t, p]
        wander = random.normal(0, 1, (2, len(frames) // 5 + 1, places.shape[1]))[:, t // 5, p]
        places = places[t, p] + away[t, p] * RANGE_ERROR * doubt * wander[0]
        error_deg = ANGLE_ERROR_DEG * doubt * wander[1] + 180 * (
            random.random(len(t)) < BACKWARDS * doubt
        )
        facings = facings[t, p] * np.exp(1j * np.radians(error_deg))
        own = self.own or Pose()
        corners = np.hstack([boxes[t, p, :2], boxes[t, p, :2] + boxes[t, p, 2:]])
        corners = corners.clip(0, np.tile(camera.picture_size, 2))
        return {
            "frame": frames[t],
            "person_id": self._follow(times_s, t, p),
            **dict(
                zip(
                    BOX_COLUMNS,
                    [*corners[:, :2].T, *(corners[:, 2:] - corners[:, :2]).T],
                    strict=True,
                )
            ),
            "observed": np.ones(len(t), bool),
            **dict(zip(("x_m", "y_m"), to_pairs(own.to_floor(places)).T, strict=True)),
            "position_error_m": np.abs(away[t, p]) * RANGE_ERROR * doubt,
            "body_deg": np.degrees(np.angle(own.turn_vectors(facings))) % 360,
            "body_confidence": np.exp(-(np.radians(ANGLE_ERROR_DEG * doubt) ** 2) / 2)
            * (1 - 2 * BACKWARDS * doubt),
            "head_confidence": np.zeros(len(t)),
        }

    def _follow(self, times_s: np.ndarray, moments: np.ndarray, people: np.ndarray) -> np.ndarray:
        ids = np.zeros(len(people), int)
        for person in np.unique(people).tolist():
            rows, (last_id, last_s) = people == person, self._tracks.get(person, (0, -np.inf))
            seen_s = times_s[moments[rows]]
            breaks = np.cumsum(np.diff(seen_s, prepend=last_s) > LONGEST_GAP_S)
            ids[rows] = np.where(breaks, self._count + breaks, last_id)
            self._count += int(breaks[-1])
            self._tracks[person] = int(ids[rows][-1]), float(seen_s[-1])
        return ids


def draw_boxes(camera: Camera, places: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Round the crown, the shoulders and the toes of each person (times, people)."""
    away = np.exp(1j * np.angle(places - complex(*camera.position[:2])))
    heights_m = 1.55 + 0.3 * (np.arange(places.shape[1]) * 0.618 % 1)
    steps = np.array([0, 0.25j, -0.25j, -0.18, 0.15j, -0.15j])
    ups = np.array([1, 0.75, 0.75, 0, 0, 0]) * heights_m[:, None]
    floor = to_pairs(places[..., None] + away[..., None] * steps)
    points = np.concatenate([floor, np.broadcast_to(ups, floor.shape[:3])[..., None]], axis=-1)
    pixels = camera.to_pixels(points + random.normal(0, BOX_ERROR_M, points.shape))
    return np.concatenate([pixels.min(2), np.ptp(pixels, axis=2)], axis=-1)


def measure_hidden(boxes: np.ndarray, distances_m: np.ndarray) -> np.ndarray:
    """The share of each box (times, people) that those of nearer people cover, roughly."""
    left, top, width, height = np.moveaxis(np.nan_to_num(boxes).astype(np.float32), -1, 0)
    shared = np.ones((1, 1, 1), np.float32)
    for start, size in (left, width), (top, height):
        end = start + size
        overlap = np.minimum(end[:, :, None], end[:, None]) - np.maximum(
            start[:, :, None], start[:, None]
        )
        shared = shared * overlap.clip(0) / (size[:, :, None] + 1e-9)
    return 1 - (1 - shared * (distances_m[:, None] < distances_m[:, :, None])).prod(2)
