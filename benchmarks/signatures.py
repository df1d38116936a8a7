"""The tracker's signatures compared: matching across cameras, and keeping ids within a clip."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from analytics.importers.detections import read_stored_detections
from analytics.media.video import read_video
from benchmarks.clip_runs import analyse
from benchmarks.track_scores import score_tracks
from trackers.tracking import Tracker, TrackingSettings, signatures

SIGNATURES = ["stripes", "histogram", "pca", "dct"]
PICTURE_SETS = ["pku_reid", "viper"]
CLIPS = ["pets09_s2l1", "epfl_terrace1_c0", "epfl_terrace1_c1"]


def read_thumbnails(folder: Path) -> tuple[pd.DataFrame, np.ndarray]:
    labels, thumbnails = pd.read_csv(folder / "labels.csv"), []
    with zipfile.ZipFile(folder / "images.zip") as archive:
        for name in labels.file:
            image = cv2.imdecode(np.frombuffer(archive.read(name), np.uint8), cv2.IMREAD_COLOR)
            whole = np.array([[0, 0, *image.shape[1::-1]]])
            thumbnails += [
                *signatures.cut_thumbnails(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), whole)
            ]
    return labels, np.array(thumbnails)


def measure_rank_one(folder: Path) -> dict[str, float]:
    """How often the other camera's nearest picture is of the same person, in percent.

    Every second person is scored, and the others are what PCA learns its components from.
    """
    labels, thumbnails = read_thumbnails(folder)
    in_view = np.ones(thumbnails.shape[:3], bool)
    scored = labels.person.to_numpy() % 2 == 0
    people, cameras = labels.person.to_numpy()[scored], pd.factorize(labels.camera[scored])[0]
    shares = {}
    for name in SIGNATURES:
        describe = signatures.create_signature(name)
        describe(thumbnails[~scored], in_view[~scored])
        looks = describe(thumbnails[scored], in_view[scored]).reshape(len(people), -1)
        distances = np.where(cameras[:, None] == cameras, np.inf, cdist(looks, looks))
        shares[name] = 100 * np.mean(people[distances.argmin(1)] == people)
    return shares


def measure_idf1(clip: Path, run: Path) -> dict[str, float]:
    """Tracks the boxes of one run again with each signature."""
    (source,) = analyse(clip / "video.mp4", run).sources()
    stored = read_stored_detections(run, source.name)
    trackers = {
        name: Tracker(TrackingSettings(signature=name), stored.trusted_score)
        for name in [*SIGNATURES, "none"]
    }
    tracked = {name: [] for name in trackers}
    for frame in read_video(clip / "video.mp4"):
        found = stored.get(frame.index)
        image = None if found is None else frame.to_rgb()
        for name, tracker in trackers.items():
            tracked[name] += tracker.push(frame.time_s, found, image)
    return {
        name: score_tracks(clip / "gt.txt", enumerate(tracked[name] + tracker.flush()))["IDF1"]
        for name, tracker in trackers.items()
    }


def measure(data: Path, runs: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """`runs` is a folder that keeps a run of each clip; missing ones are made."""
    columns = {f"Rank-1, {n}": measure_rank_one(data / "orientation" / n) for n in PICTURE_SETS}
    columns |= {f"IDF1, {n}": measure_idf1(data / "video" / n, runs / n) for n in CLIPS}
    yield "Signatures, in percent", pd.DataFrame(columns)
