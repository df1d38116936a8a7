"""Single-crop accuracy and cost of each kind of features, with no smoothing or adaptation."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from analytics.media.video import read_video
from analytics.scenes.mingle import mingle
from analytics.scenes.pinhole import Pinhole
from fformation import directions
from fformation.features import FeatureExtractor
from fformation.orientation.hog import HogFeatures
from fformation.orientation.network import NetworkFeatures
from fformation.orientation.sums import fit_regressor
from training.orientation import clips, stills

BOX = ["left", "top", "width", "height"]
# A picture, its people's boxes, and their true angles.
Directed = tuple[np.ndarray, np.ndarray, np.ndarray]


def read_campus(data: Path, every: int = 8) -> list[Directed]:
    folder = data / "video" / "epfl_campus4_c0"
    return pair_with_frames(folder, pd.read_csv(folder / "labels.csv"), every)


def read_pets_walkers(data: Path) -> list[Directed]:
    """With the direction of walking as the truth."""
    folder = data / "video" / "pets09_s2l1"
    tracks, floor = (
        clips.read_tracks(folder),
        clips.ClipFloor(folder / "ground_points.csv", (768, 576)),
    )
    for _, track in tracks.groupby("person"):
        tracks.loc[track.index, "body_deg"] = floor.compute_walking_deg(track, fps=7)
    return pair_with_frames(folder, tracks.dropna(subset="body_deg"), every=5)


def pair_with_frames(folder: Path, labels: pd.DataFrame, every: int) -> list[Directed]:
    by_frame = dict(list(labels[labels.frame % every == 0].groupby("frame")))
    return [
        (frame.to_rgb(), people[BOX].to_numpy(float), people.body_deg.to_numpy())
        for frame in read_video(folder / "video.mp4")
        if (people := by_frame.get(frame.index)) is not None
    ]


def make_grey(image: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), boxes


def make_small(image: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scale = 40 / boxes[:, 3].mean()
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), boxes * scale


def make_waist_up(image: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return image, boxes * [1, 1, 1, 0.5]


def hide_legs(image: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    image = image.copy()
    for left, top, width, height in boxes.astype(int).tolist():
        cv2.rectangle(image, (left, top + height // 2, width, height), (120, 90, 60), cv2.FILLED)
    return image, boxes


def alter(shots: list[Directed], change: Callable) -> list[Directed]:
    return [(*change(image, boxes), degrees) for image, boxes, degrees in shots]


def render_party(tilt_deg: float, seated_share: float = 0) -> tuple[list[Directed], list[Directed]]:
    """The same frames with body and with head angles. Heads are turned by 45 to 70 degrees."""
    camera = Pinhole.overlooking(tilt_deg=tilt_deg, field_of_view_deg=60)
    bodies, heads = [], []
    for seed in 1, 2, 3:
        scene = mingle(seed, camera, head_turn_deg=(45, 70), seated_share=seated_share)
        for time_s in scene.times(0.5):
            shot = scene.shoot(time_s)
            truth, seen = shot.truth, shot.visibility > 0.5
            bodies.append((shot.picture, truth.boxes[seen], truth.body_view_deg[seen]))
            heads.append((shot.picture, truth.boxes[seen], truth.head_view_deg[seen]))
    return bodies, heads


def predict(extractor: FeatureExtractor, shots: list[Directed], part: str) -> np.ndarray:
    """Everyone's scores over the directions."""
    features = [getattr(extractor.extract(image, boxes), part) for image, boxes, _ in shots]
    return np.concatenate(features) @ fit_regressor(getattr(extractor, f"{part}_sums")).T


def compute_errors(scores: np.ndarray, shots: list[Directed]) -> np.ndarray:
    truth = np.concatenate([degrees for _, _, degrees in shots])
    return directions.compute_error(directions.decode(scores), truth)


def score_pointing(extractor: NetworkFeatures | HogFeatures, data: Path, side: int) -> float:
    """Each picture is cut around the face, which hints at yaw, so the window is moved at random."""
    random, features, truth = np.random.default_rng(0), [], []
    for row, image in stills.read_rows(data / "orientation" / "pointing04" / "labels.csv"):
        if row.person >= stills.FIRST_TEST_HEAD:
            small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
            window = side * np.r_[random.uniform(-0.12, 0.12, 2), 1, 1]
            features.append(extractor.describe_heads(small, window[None])[0])
            truth.append(row.head_view_deg)
    found = directions.decode(np.array(features) @ fit_regressor(extractor.head_sums).T)
    return directions.compute_error(found, np.array(truth)).mean()


def gather_cases(data: Path) -> Iterator[tuple[str, list[Directed], str, list[Directed]]]:
    """Each one's name, the shots to predict from and with which part, and the shots to score by."""
    campus = read_campus(data)
    real = {
        "campus4, true boxes": campus,
        "campus4, grey": alter(campus, make_grey),
        "campus4, 40 px tall": alter(campus, make_small),
        "campus4, waist up": alter(campus, make_waist_up),
        "campus4, legs hidden": alter(campus, hide_legs),
        "PETS walkers, true boxes": read_pets_walkers(data),
    }
    for name, shots in real.items():
        yield f"Body: {name}", shots, "body", shots
    for name, view in {"22° down": (22, 0), "60° down": (60, 0), "seated": (30, 1)}.items():
        bodies, heads = render_party(*view)
        yield f"Body: rendered, {name}", bodies, "body", bodies
        yield f"Head: rendered, {name}", heads, "head", heads
        yield f"Head copied from the body: rendered, {name}", bodies, "body", heads


def time_crop_ms(extractor: FeatureExtractor, shots: list[Directed]) -> float:
    start = time.process_time()
    count = len(predict(extractor, shots, "body"))
    return 1000 * (time.process_time() - start) / count


def measure(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    extractors = {"Network": NetworkFeatures(threads=1), "HOG": HogFeatures()}
    rows = {
        name: [compute_errors(predict(e, shots, part), truth).mean() for e in extractors.values()]
        for name, shots, part, truth in gather_cases(data)
    }
    for side in 16, 24, 48:
        errors = [score_pointing(each, data, side) for each in extractors.values()]
        rows[f"Head: Pointing'04 people 12 to 15, {side} px"] = errors
    rows["CPU ms a person"] = [time_crop_ms(e, read_campus(data)) for e in extractors.values()]
    yield "Single crops: mean error in degrees", pd.DataFrame(rows, list(extractors)).T
