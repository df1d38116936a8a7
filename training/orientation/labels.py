"""Joins the data's own labels with those of the teacher's readings that can be trusted."""

from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from fformation.directions import compute_error, to_degrees, to_vectors
from fformation.orientation.crops import frame_squares
from trackers.boxes import compute_iou
from training.orientation import samples
from training.orientation.samples import Pose, Sample

HEAD_WINDOW_M = 0.38
EARS, SHOULDERS = (7, 8), (11, 12)
HEAD_AND_TORSO = [0, *EARS, *SHOULDERS, 23, 24]
# The teacher sees people too flat; a compromise between PKU-Reid, VIPeR and the terrace's walkers.
DEPTH_GAIN = 1.15
AGREE_DEG = 35


def load_labelled(work: Path) -> tuple[list[Sample], list[Sample]]:
    """Training samples, and held-out ones that keep the data's own labels where it has any."""
    training, held_out = [], []
    for path in sorted((work / "taught").glob("*.pickle")):
        found = sorted(samples.load(path), key=lambda sample: sample.person)
        for _, group in groupby(found, key=lambda sample: sample.person):
            person = list(group)
            given = [sample.body_deg for sample in person]
            label_person(person)
            if is_held_out(person[0]):
                for sample, body_deg in zip(person, given, strict=True):
                    sample.body_deg = body_deg if np.isfinite(body_deg) else sample.body_deg
                held_out += person
            else:
                training += person
    for sample in samples.load(work / "rendered.pickle"):
        (held_out if is_held_out(sample) else training).append(sample)
    return training, held_out


def is_held_out(sample: Sample) -> bool:
    return sample.source in ("coco", "tud_campus") or sample.person % 10 == 7


def label_person(person: list[Sample]) -> None:
    if person[0].box is None:
        for sample in person:
            frame_portrait(sample)
        return
    body = np.array([read_angle(sample, SHOULDERS) for sample in person])
    head = np.array([read_angle(sample, EARS) for sample in person])
    times = np.array([sample.time_s for sample in person])
    if np.isfinite(times).all():
        body, head = smooth(body, times), smooth(head, times)
    for sample, body_deg, head_deg in zip(person, body, head, strict=True):
        label(sample, body_deg, head_deg)


def read_angle(sample: Sample, pair: tuple[int, int]) -> float:
    """Across a left and right landmark. NaN unless all readings, one mirrored, agree."""
    across = (sample.pose.metres[:, pair[0]] - sample.pose.metres[:, pair[1]])[:, [0, 2]]
    across = across * [1, DEPTH_GAIN]
    angle = to_degrees(across.sum(0))
    agreed = compute_error(to_degrees(across), angle).max() < AGREE_DEG * 0.7
    same_person = compute_iou(outline(sample)[None], sample.box[None])[0, 0] > 0.35
    return angle if agreed and same_person and sample.pose.presence > 0.7 else np.nan


def smooth(degrees: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Averages along a track, and drops readings that their neighbours contradict."""
    vectors, gaps = np.nan_to_num(to_vectors(degrees)), times[:, None] - times
    near, wide = (np.exp(-0.5 * (gaps / spread) ** 2) @ vectors for spread in (0.15, 0.4))
    agreed = compute_error(degrees, to_degrees(wide)) < AGREE_DEG
    return np.where(agreed, to_degrees(near), np.nan)


def label(sample: Sample, body_deg: float, head_deg: float) -> None:
    if np.isnan(body_deg) or compute_error(body_deg, sample.body_deg) > 60:
        sample.mask = None
        return
    # The data's labels are coarse and the teacher's are noisy; their mean beats both.
    sample.body_deg = to_degrees(np.nansum(to_vectors(np.array([body_deg, sample.body_deg])), 0))
    sample.head_box = find_head(sample.pose)
    if compute_error(head_deg, body_deg) < 100:
        sample.head_deg = head_deg
    if np.isfinite(sample.time_s):
        sample.box = outline(sample)  # The clips' boxes are looser than a detector's.


def outline(sample: Sample) -> np.ndarray:
    return np.array(cv2.boundingRect((sample.mask > 127).astype(np.uint8)), float)


def find_head(pose: Pose) -> np.ndarray:
    pixels, metres = pose.pixels.mean(0), pose.metres.mean(0)[:, :2]
    spread_px, spread_m = (points[HEAD_AND_TORSO].var(0).sum() for points in (pixels, metres))
    side = HEAD_WINDOW_M * np.sqrt(spread_px / spread_m)
    return frame_squares(pixels[list(EARS)].mean(0)[None], np.array([side]))[0]


def frame_portrait(sample: Sample) -> None:
    """Centres on the head, since Pointing'04 is cut around the face, which gives yaw away."""
    sample.image, sample.mask = (
        cv2.resize(layer, (48, 48), interpolation=cv2.INTER_AREA)
        for layer in (sample.image, sample.mask)
    )
    centre = np.array([24 - 6 * np.sin(np.radians(sample.head_deg)), 23])
    sample.head_box = frame_squares(centre[None], np.array([56.0]))[0]
    if sample.mask[14:36, 16:32].mean() < 240:
        sample.mask = None  # It has missed part of the face.
