"""Frames that are decoded only when looked at, and stretches that are not looked at at all."""

from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from analytics.importers.detections import StoredDetections
from analytics.media.deferring import DeferredPicture, GopDecoder
from analytics.media.video import VideoFile
from analytics.pipeline.keyframes import Keyframes
from analytics.pipeline.models import Models
from analytics.store.rows import Stamp
from fformation.orientation.hog import HogFeatures
from fformation.orientation.network import NetworkFeatures
from trackers.boxes import Detections
from trackers.detectors.base import Detector
from trackers.detectors.settings import DetectorSettings

FPS, SIZE = 12, (256, 192)
ROOM = cv2.resize(np.random.default_rng(0).integers(40, 150, (48, 64), np.uint8), SIZE)
COAT = cv2.resize(np.random.default_rng(1).integers(200, 255, (12, 4), np.uint8), (20, 60))


class Coats(Detector):
    def detect(self, image):
        stats = cv2.connectedComponentsWithStats((image[..., 0] > 185).astype(np.uint8))[2]
        boxes = stats[1:, :4].astype(float)
        boxes = boxes[boxes[:, 3] > len(image) / 4]
        return Detections(boxes, np.full(len(boxes), 0.9))


def film(path, seconds, find_left, codec="libx264", gop_s=2, clock=False, **options):
    """A room with a sensor's noise. `find_left` says where someone is at a time, if anywhere."""
    noise = np.random.default_rng(2)
    options = {"preset": "veryfast", "threads": "1", "g": str(gop_s * FPS), **options}
    if codec == "libx265":
        options["x265-params"] = "open-gop=0:log-level=none:pools=none"
    else:
        options["sc_threshold"] = "0"
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, FPS, options, width=SIZE[0], height=SIZE[1])
        for time_s in np.arange(seconds * FPS) / FPS:
            picture = ROOM + noise.integers(0, 5, ROOM.shape, np.uint8)
            if (left := find_left(time_s)) is not None:
                picture[80:140, int(left) : int(left) + 20] = COAT
            if clock:
                picture[6:10, 8:40] = 120 * (int(time_s) % 4 < 2)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="gray")))
        container.mux(stream.encode())
    return path


def walk(time_s):
    return 20 * time_s


def look_through(path, detector=None, extractor=None, **settings):
    models = Models(detector or Coats(), extractor or HogFeatures())
    keyframes, taken = Keyframes(DetectorSettings(**settings), models, []), {}
    for frame in VideoFile(path, is_lazy=True).read():
        keyframes.prepare(frame.time_s, frame)
        if looked := keyframes.take_frame(Stamp(frame.index, frame.time_s), frame):
            taken[frame.index] = looked[0]
    return taken


def list_seen_s(taken):
    return [frame / FPS for frame, keyframe in taken.items() if len(keyframe.detections)]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("b.mp4", "libx265")]
)
def test_frames_and_pictures_are_the_same_in_any_order_of_asking(tmp_path, name, codec):
    path = film(tmp_path / name, 7, walk, codec)
    plain, lazy = (list(VideoFile(path, is_lazy=lazily).read()) for lazily in (False, True))
    assert [frame.bookmark for frame in lazy] == [frame.bookmark for frame in plain]
    assert sum(isinstance(frame.coded, DeferredPicture) for frame in lazy) >= 5 * FPS
    for index in [*range(0, len(plain), 5), *np.random.default_rng(0).permutation(len(plain))]:
        assert np.array_equal(lazy[index].to_rgb(), plain[index].to_rgb())
    resumed = VideoFile(path, is_lazy=True).read(after=plain[30].bookmark)
    assert [frame.bookmark for frame in resumed] == [frame.bookmark for frame in plain[31:]]


@pytest.mark.parametrize("share", [0.3, 0.45, 0.6, 0.8])
@pytest.mark.parametrize("is_cut", [False, True])
def test_a_damaged_file_has_the_same_frames_and_problems(tmp_path, share, is_cut):
    path = film(tmp_path / ("a.mkv" if is_cut else "a.mp4"), 9, walk)
    data = path.read_bytes()
    at = int(share * len(data))
    path.write_bytes(data[:at] if is_cut else data[:at] + bytes(9000) + data[at + 9000 :])
    plain, lazy = VideoFile(path), VideoFile(path, is_lazy=True)
    read = [[(f.bookmark, f.to_rgb().shape) for f in video.read()] for video in (plain, lazy)]
    assert read[0] == read[1]
    assert lazy.problems == plain.problems != []


@pytest.mark.parametrize("clock", [False, True])
def test_an_empty_room_is_hardly_decoded(tmp_path, monkeypatch, clock):
    path = film(tmp_path / "a.mp4", 60, lambda _: None, clock=clock)
    fed, feed = [], GopDecoder._feed
    monkeypatch.setattr(GopDecoder, "_feed", lambda self, p: fed.append(bool(p)) or feed(self, p))
    assert list_seen_s(look_through(path)) == []
    assert sum(fed) < 60 * FPS / 3


@pytest.mark.parametrize(
    ("gop_s", "options"),
    [(2, {}), (2, {"bf": "0"}), (5, {}), (2, {"b": "60k", "maxrate": "60k", "bufsize": "60k"})],
)
def test_someone_who_crosses_between_two_keyframes_is_seen(tmp_path, gop_s, options):
    def cross(time_s):
        return 150 * (time_s - 20.3) if 20.3 <= time_s < 21.7 else None

    path = film(tmp_path / "a.mp4", 40, cross, gop_s=gop_s, **options)
    assert list_seen_s(look_through(path)) == [20.5, 21.0, 21.5]


@pytest.mark.parametrize("from_s", [20.0, 20.9, 21.9])
def test_someone_who_appears_and_keeps_still_is_seen_at_once_and_from_then_on(tmp_path, from_s):
    path = film(tmp_path / "a.mp4", 30, lambda time_s: 90 if time_s >= from_s else None)
    assert list_seen_s(look_through(path)) == list(np.arange(np.ceil(2 * from_s) / 2, 30, 0.5))


def test_stored_boxes_give_the_same_keyframes_as_following_did(tmp_path):
    class Sure(NetworkFeatures):
        def extract(self, image, boxes):
            features = super().extract(image, boxes)
            anatomy = replace(features.anatomy, boxes=boxes, presence=np.ones(len(boxes)))
            return replace(features, anatomy=anatomy)

    path = film(tmp_path / "a.mp4", 30, lambda s: 20 * min(s, 6) if s < 10 else None)
    first = look_through(path, extractor=(extractor := Sure(1)), calls_per_s=0.5)
    raw = {frame: keyframe.raw for frame, keyframe in first.items() if keyframe.raw is not None}
    again = look_through(path, StoredDetections(raw, 0.6, "", True), extractor)
    assert list(again) == list(first) and len(first) < 55
    for frame, keyframe in first.items():
        assert np.array_equal(again[frame].features.body, keyframe.features.body)
