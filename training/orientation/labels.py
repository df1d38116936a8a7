"""Step 2: labels the real pictures. `python -m training.orientation.labels DATA WORK`

It joins the data's own labels with those of the teacher's readings that can be trusted, and packs
them small enough to be carried to a machine with a GPU.
"""

import sys
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from fformation.directions import compute_error, to_degrees, to_vectors
from fformation.features import HEAD_M
from fformation.orientation.crops import HEAD_WINDOW
from trackers.boxes import compute_iou
from training.orientation import postures, samples
from training.orientation.samples import Landmarks, Sample

EARS, SHOULDERS, MOUTH, ANKLES = (7, 8), (11, 12), [9, 10], [27, 28]
FACE, HEAD_AND_TORSO = list(range(11)), [0, *EARS, *SHOULDERS, 23, 24]
# The teacher sees people too flat; a compromise between PKU-Reid, VIPeR and the terrace's walkers.
DEPTH_GAIN = 1.15
AGREE_DEG = 35
# The teacher's torso gives heads of 0.152 of a standing adult's height, where 0.14 is true.
TORSO_GAIN = 0.93
# The scale of its faces over that of its torsos, every 20° of yaw: medians over 2,100 who stand.
FACE_GAINS = np.arange(10, 180, 20), [1.06, 1.01, 0.93, 0.82, 0.76, 0.75, 0.77, 0.8, 0.81]
FACE_WEIGHT = 0.7  # torsos mislead in children, close-ups and those who lean
WEBP_QUALITY = 84


def load_labelled(work: Path) -> list[Sample]:
    found = samples.load(work / "labelled.pickle")
    for sample in found:
        sample.image = cv2.imdecode(sample.image, cv2.IMREAD_COLOR_RGB)
        if sample.mask is not None:
            sample.mask = cv2.imdecode(sample.mask, cv2.IMREAD_GRAYSCALE)
    return found


def is_held_out(sample: Sample) -> bool:
    return sample.person % 10 == 7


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
    if not (is_held_out(sample) and np.isfinite(sample.body_deg)):
        both = to_vectors(np.array([body_deg, sample.body_deg]))
        sample.body_deg = to_degrees(np.nansum(both, 0))
    if compute_error(head_deg, body_deg) < 100:
        sample.head_deg = head_deg
    sample.head = find_head(sample.pose, np.nan_to_num(head_deg, nan=body_deg))
    pixels = sample.pose.pixels.mean(0)
    if compute_error(head_deg, 0) < 90:
        sample.mouth = pixels[MOUTH].mean(0)
    if sample.source not in postures.WITH_TIGHT_BOXES:
        sample.box = outline(sample)
    below = pixels[ANKLES, 1].min() > sample.box[1] + 1.05 * sample.box[3]
    seen = sample.pose.visibility[ANKLES].max()
    sample.feet_seen = 0.0 if below or seen < 0.3 else 1.0 if seen > 0.8 else np.nan
    if sample.feet_seen == 1 and sample.seated == 0:
        sample.floor_point = pixels[29:33].mean(0)  # the heels and toes


def outline(sample: Sample) -> np.ndarray:
    return np.array(cv2.boundingRect((sample.mask > 127).astype(np.uint8)), float)


def find_head(pose: Landmarks, head_deg: float) -> np.ndarray:
    pixels, metres = pose.pixels.mean(0), pose.metres.mean(0)[:, :2]
    face, torso = (
        np.sqrt(pixels[rows].var(0).sum() / metres[rows].var(0).sum())
        for rows in (FACE, HEAD_AND_TORSO)
    )
    face /= np.interp(compute_error(head_deg, 0), *FACE_GAINS)
    size = HEAD_M * TORSO_GAIN * face**FACE_WEIGHT * torso ** (1 - FACE_WEIGHT)
    u, v = pixels[list(EARS)].mean(0)
    return np.array([u, v - 0.07 * size, size])  # the ears are a little below the centre


def frame_portrait(sample: Sample) -> None:
    """Centres on the head, since Pointing'04 is cut around the face, which gives yaw away."""
    sample.image, sample.mask = (
        cv2.resize(layer, (48, 48), interpolation=cv2.INTER_AREA)
        for layer in (sample.image, sample.mask)
    )
    sample.head = np.array([24 - 6 * np.sin(np.radians(sample.head_deg)), 23, 56 / HEAD_WINDOW])
    if sample.mask[14:36, 16:32].mean() < 240:
        sample.mask = None  # It has missed part of the face.


def pack(sample: Sample) -> None:
    quality = [cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY]
    sample.image, sample.pose = cv2.imencode(".webp", sample.image[..., ::-1], quality)[1], None
    if sample.mask is not None:
        sample.mask = cv2.imencode(".webp", sample.mask, [cv2.IMWRITE_WEBP_QUALITY, 50])[1]


def main(data: Path, work: Path) -> None:
    from training.orientation import clips  # only this step decodes video

    labelled = [sample for name in clips.TRAINED_ON for sample in clips.read_empty(data, name)]
    for path in sorted((work / "taught").glob("*.pickle")):
        found = sorted(samples.load(path), key=lambda sample: sample.person)
        postures.label_postures(found, data)
        for _, person in groupby(found, key=lambda sample: sample.person):
            label_person(list(person))
        # A clip's loose box is of no use without the teacher's outline.
        labelled += [each for each in found if np.isnan(each.time_s) or each.mask is not None]
    for sample in labelled:
        pack(sample)
    samples.save(labelled, work / "labelled.pickle")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
