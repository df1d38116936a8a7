"""Cuts people out of the research clips, labelled with where they walk if that is known."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

from training.orientation.samples import Sample

BOX = ["left", "top", "width", "height"]
SAMPLES_PER_S = 5
MOST_HIDDEN = 0.45
TALLEST_PX = 176
WALKING_M_S = 0.6
TRAINED_ON = "epfl_terrace1_c0", "epfl_terrace1_c1", "mot16_09"
EMPTY_PLACES = 250


def read_clip(data: Path, name: str) -> Iterator[Sample]:
    folder = data / "video" / name
    tracks = read_tracks(folder)
    with av.open(folder / "video.mp4") as video:
        stream = video.streams.video[0]
        fps = float(stream.average_rate)
        tracks["walk_deg"] = np.nan
        if (folder / "ground_points.csv").exists():
            floor = ClipFloor(folder / "ground_points.csv", (stream.width, stream.height))
            for _, track in tracks.groupby("person"):
                tracks.loc[track.index, "walk_deg"] = floor.compute_walking_deg(track, fps)
        for index, frame in enumerate(video.decode(stream)):
            if index % round(fps / SAMPLES_PER_S):
                continue
            image, people = frame.to_ndarray(format="rgb24"), tracks[tracks.frame == index]
            boxes = people[BOX].to_numpy(float)
            for row, box in zip(people.itertuples(), boxes, strict=True):
                if is_in_view(box, boxes, image):
                    cut, box = cut_with_margin(image, box)
                    yield Sample(name, row.person, cut, box, row.walk_deg, time_s=index / fps)


def read_empty(data: Path, name: str) -> Iterator[Sample]:
    """Places where nobody is, in the median of the clip's frames."""
    folder, random = data / "video" / name, np.random.default_rng(0)
    everyone = pd.read_csv(folder / "gt.txt", header=None)
    with av.open(folder / "video.mp4") as video:
        every = video.streams.video[0].frames // 15
        frames = [
            f.to_ndarray(format="rgb24") for f in islice(video.decode(video=0), 0, None, every)
        ]
    image = np.median(frames, 0).astype(np.uint8)
    # Whoever stays for long is in the median too.
    stays = np.zeros(image.shape[:2])
    for left, top, width, height in everyone[everyone[0] % every == 1].iloc[:, 2:6].to_numpy(int):
        stays[max(top, 0) : top + height, max(left, 0) : left + width] += 1 / len(frames)
    for number in range(EMPTY_PLACES):
        extent = random.uniform(0.15, 0.5) * len(image) * np.array([random.uniform(0.35, 0.8), 1])
        box = np.r_[random.uniform(0, image.shape[1::-1] - extent), extent]
        left, top, width, height = box.astype(int)
        if (stays[top : top + height, left : left + width] > 0.5).mean() < 0.1:
            yield Sample("empty", number, *cut_with_margin(image, box), present=0)


def read_tracks(folder: Path) -> pd.DataFrame:
    tracks = pd.read_csv(folder / "gt.txt", header=None).iloc[:, :7]
    tracks.columns = ["frame", "person", *BOX, "scored"]
    return tracks[tracks.scored == 1].assign(frame=lambda rows: rows.frame - 1)


def is_in_view(box: np.ndarray, boxes: np.ndarray, image: np.ndarray) -> bool:
    """Clear of the picture's sides, and not much covered by anyone nearer."""
    left, top, width, height = box
    nearer = boxes[boxes[:, 1] + boxes[:, 3] > top + height]
    far_corner = np.minimum(nearer[:, :2] + nearer[:, 2:], box[:2] + box[2:])
    covered = (far_corner - np.maximum(nearer[:, :2], box[:2])).clip(0).prod(1).sum()
    inside = left > 1 and top > -0.03 * height and left + width < image.shape[1] - 2
    return inside and covered < MOST_HIDDEN * width * height


def cut_with_margin(image: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre, reach = box[:2] + box[2:] / 2, np.array([0.4, 0.65]) * box[3]
    corner = (centre - reach).clip(0).astype(int)
    right, bottom = (centre + reach).astype(int)
    scale = min(1, TALLEST_PX / box[3])
    cut = image[corner[1] : bottom, corner[0] : right]
    cut = cv2.resize(cut, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cut, (box - [*corner, 0, 0]) * scale


class ClipFloor:
    """A clip's floor, from its published ground points."""

    def __init__(self, ground_points: Path, size: tuple[int, int]) -> None:
        points = pd.read_csv(ground_points).to_numpy(np.float32)
        pixels, metres = points[:, :2].copy(), points[:, 2:].copy()
        self.homography = cv2.findHomography(pixels, metres)[0]
        in_space = np.pad(metres, [(0, 0), (0, 1)])
        lens = cv2.initCameraMatrix2D([in_space], [pixels], size)
        _, rotation, shift = cv2.solvePnP(in_space, pixels, lens, None)
        self.camera = (-cv2.Rodrigues(rotation)[0].T @ shift).ravel()

    def compute_walking_deg(self, track: pd.DataFrame, fps: float) -> np.ndarray:
        """Relative to the camera; NaN unless the person keeps a pace and a course for a second."""
        feet = np.c_[track.left + track.width / 2, track.top + track.height]
        x, y = cv2.perspectiveTransform(feet[None], self.homography)[0].T
        place, frames, half = x + 1j * y, track.frame.to_numpy(), round(0.6 * fps)
        before = place - np.interp(frames - half, frames, place)
        after = np.interp(frames + half, frames, place) - place
        steady = np.minimum(abs(before), abs(after)) > WALKING_M_S * half / fps
        steady &= abs(np.angle(after * before.conj(), deg=True)) < 35
        to_camera = complex(*self.camera[:2]) - place
        # The camera comes out below the floor where the floor's axes are left-handed.
        turn = np.angle((before + after) * to_camera.conj(), deg=True) * np.sign(self.camera[2])
        return np.where(steady, turn % 360, np.nan)
