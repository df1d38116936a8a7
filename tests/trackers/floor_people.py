"""Boxes of simple solid people, filmed by OpenCV's camera model rather than ours."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial.distance import pdist

from trackers.boxes import Tracks

SIZE = (960, 540)
TURNS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
# Rings of (height as a share, radius in metres): feet, hips, shoulders, head, crown.
RINGS = [(0, 0.13), (0.5, 0.22), (0.8, 0.25), (0.95, 0.09), (1, 0.02)]
BODY = np.array([(r * np.cos(turn), r * np.sin(turn), z) for z, r in RINGS for turn in TURNS])


@dataclass
class View:
    """Above the origin, looking along y."""

    field_of_view: float = 60
    tilt: float = 25
    height: float = 4
    distortion: tuple = (0, 0, 0, 0)
    fisheye: bool = False

    @property
    def matrix(self):
        half = np.radians(self.field_of_view) / 2
        focal = SIZE[0] / 2 / (half if self.fisheye else np.tan(half))
        return np.array([[focal, 0, SIZE[0] / 2], [0, focal, SIZE[1] / 2], [0, 0, 1]])

    def to_camera_frame(self, points):
        sin, cos = np.sin(np.radians(self.tilt)), np.cos(np.radians(self.tilt))
        axes = np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])
        return (np.asarray(points, float) - (0, 0, self.height)) @ axes.T

    def project(self, points):
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        seen, zero = self.to_camera_frame(points)[:, None], np.zeros((3, 1))
        return project(seen, zero, zero, self.matrix, np.array(self.distortion, float))[0][:, 0]

    def box(self, position, height=1.72, hidden_below=0.0, girth=1.0):
        points = BODY * (girth, girth, height) + (*position, 0)
        points[:, 2] = np.maximum(points[:, 2], hidden_below)
        pixels = self.project(points).clip(0, SIZE)
        return np.append(pixels.min(0), np.ptp(pixels, axis=0))

    def see(self, position, height=1.72, seated=False, hidden_below=0.0, head_m=0.24):
        """A box, and the cues that a perfect network would give for it. `height` is the crown's."""
        centre = np.array([*position, height - 0.12])
        sight = centre - (0, 0, self.height)
        across = np.cross(sight, (0, 0, 1))
        ways = [way / np.linalg.norm(way) for way in (across, np.cross(sight, across))]
        head, *rim = self.project([centre, *(centre + head_m / 2 * way for way in ways)])
        size = 2 * np.sqrt(abs(np.linalg.det(rim - head)))
        chances = [0.95 if seated else 0.05, 0.05 if hidden_below else 0.95, 0.95]
        girth = 1.2 if seated else height / 1.72
        return self.box(position, height, hidden_below, girth), np.array([*head, size, *chances])

    def find_places(self, random, count, reach=14):
        """Spots where a standing person is wholly in view."""
        places = random.uniform((-reach, -reach / 2), (reach, 1.5 * reach), (4000, 2))
        for z in 0, 1.9:
            points = np.column_stack([places, np.full(len(places), z)])
            is_inside = (np.abs(self.project(points) / SIZE - 0.5) < 0.44).all(1)
            places = places[is_inside & (self.to_camera_frame(points)[:, 2] > 0.5)]
        return places[np.arange(count) % len(places)]

    def ground_points(self, count, seed=0):
        places = self.find_places(np.random.default_rng(seed), count)
        return np.hstack([self.project(np.pad(places, [(0, 0), (0, 1)])), places])


def make_tracks(time_s, boxes, ids=None):
    count = len(boxes)
    ones, rows = np.ones(count), np.arange(count)
    ids = rows + 1 if ids is None else np.array(ids)
    return Tracks(time_s, ids, np.reshape(boxes, (-1, 4)), ones, ones > 0, rows, ones)


def make_seen(time_s, seen):
    """Tracks of what `View.see` gave for each person."""
    boxes, cues = zip(*seen, strict=True)
    return replace(make_tracks(time_s, boxes), cues=np.array(cues))


def walk_about(view, seconds=30, people=8, children=0, start_s=0.0, reach=14):
    """Each frame's (tracks, true positions), three frames a second, with noisy boxes."""
    random = np.random.default_rng(1)
    times = np.arange(0, seconds, 1 / 3)
    heights = random.normal(1.72, 0.06, people)
    heights[:children] = random.normal(1.15, 0.1, children)
    paths = []
    for _ in range(people):
        stops = view.find_places(random, 40, reach)
        way = np.append(0, np.linalg.norm(np.diff(stops, axis=0), axis=1).cumsum())
        walked = times * random.normal(1.2, 0.15)
        paths.append(np.column_stack([np.interp(walked, way, axis) for axis in stops.T]))
    frames = []
    for time_s, positions in zip(times, np.swapaxes(paths, 0, 1), strict=True):
        boxes = np.array(
            [view.box(p, h, girth=h / 1.72) for p, h in zip(positions, heights, strict=True)]
        )
        boxes += random.normal(0, 0.012, boxes.shape) * boxes[:, 3:]
        frames.append((make_tracks(start_s + time_s, boxes), positions))
    return frames


def run_through(locator, frames):
    return [out for tracks, _ in frames for out in locator.push(tracks)] + locator.flush()


def measure_distance_error(frames, located):
    pairs = zip(frames, located, strict=True)
    true, found = np.hstack([[pdist(truth), pdist(at.positions)] for (_, truth), at in pairs])
    return np.median(np.abs(found / true - 1)[true < 3])
