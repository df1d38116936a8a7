"""Floors on real footage, from published or stored boxes. benchmarks.tracking adds the detector."""

import numpy as np
import pytest

from analytics.importers import mot
from analytics.media.video import read_video
from benchmarks.calibration import score_clip
from benchmarks.track_scores import score_tracks
from trackers.camera import CameraSettings, FloorLocator
from trackers.tracking import Tracker, TrackingSettings

DETR_TRUSTED = 0.97


def test_mot17_from_detections(data):
    hota = []
    for name in "MOT17-02", "MOT17-04", "MOT17-09":
        found = mot.read_detections(data / "mot" / name / "det.txt")
        tracker = Tracker(TrackingSettings(), mot.estimate_trusted_score(found))
        frames = mot.track_detections(tracker, found, fps=30)
        hota.append(score_tracks(data / "mot" / name / "gt.txt", frames)["HOTA"])
    assert np.mean(hota) >= 66


@pytest.mark.parametrize(
    ("keyframes_per_s", "lag_s", "hota", "idf1"), [(3, 20, 66, 85), (2, 1, 60, 78)]
)
def test_pets_from_keyframes_is_tracked_and_calibrates_itself(
    data, keyframes_per_s, lag_s, hota, idf1
):
    clip, size = data / "video" / "pets09_s2l1", (768, 576)
    found = mot.read_detections(clip / "detr_every_frame.txt")
    tracker = Tracker(TrackingSettings(lag_s=lag_s), DETR_TRUSTED)
    locator, located, slot = FloorLocator(CameraSettings(), size, hold=lag_s > 1), [], None
    for frame in read_video(clip / "video.mp4"):
        boxes = image = None
        if slot != (slot := int(frame.time_s * keyframes_per_s + 1e-6)):
            boxes, image = found[frame.index], frame.to_rgb()
            locator.look(frame.time_s, image, boxes.boxes[boxes.confidence >= DETR_TRUSTED])
        for tracks in tracker.push(frame.time_s, boxes, image, locator.camera):
            located += locator.push(tracks)
    located += [at for tracks in tracker.flush() for at in locator.push(tracks)] + locator.flush()
    scores = score_tracks(clip / "gt.txt", enumerate(at.tracks for at in located))
    assert scores["HOTA"] >= hota
    assert scores["IDF1"] >= idf1
    assert score_clip(located, clip, size) < 0.1
