"""Tiny videos of made-up rooms, in which no two seconds are the same."""

from fractions import Fraction

import av
import cv2
import numpy as np

from trackers.boxes import Detections
from trackers.detectors.base import Detector

SIZE = 128, 96


class Nobody(Detector):
    checksum = "nobody"

    def detect(self, image):
        return Detections(np.zeros((0, 4)), np.zeros(0))


def draw(room, second, size=SIZE):
    """Room None is dark. Every picture bears the same large caption and logo."""
    walls = np.random.default_rng(room or 0).integers(40, 200, (24, 32), np.uint8)
    picture = cv2.resize(walls * (room is not None), SIZE)
    left, top = np.random.default_rng(round(1000 * second)).integers(15, (110, 50))
    picture[top : top + 25, left : left + 10] = 255
    picture[:10] = picture[78:, 50:] = 0
    cv2.putText(picture, "2030-05-17 CAM", (2, 8), cv2.FONT_HERSHEY_PLAIN, 0.8, 255)
    cv2.putText(picture, "LOGO", (55, 92), cv2.FONT_HERSHEY_PLAIN, 1.3, 255, 2)
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def record(path, room=1, at=0, seconds=4, size=SIZE, times=None, crf=20, tags=None):
    """A frame a second, from second `at` of that room's day; or else frames at `times`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", "matroska" if path.suffix == ".mkv" else "mp4") as container:
        container.metadata.update(tags or {})
        options = {"preset": "ultrafast", "crf": str(crf), "threads": "1"}
        rate = 1 if times is None else 25
        stream = container.add_stream("libx264", rate, options, width=size[0], height=size[1])
        for time_s in range(seconds) if times is None else times:
            frame = av.VideoFrame.from_ndarray(draw(room, at + time_s, size), format="gray")
            frame.pts, frame.time_base = round(time_s * rate), Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def remux(path, copy):
    with av.open(str(path)) as source, av.open(str(copy), "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            container.mux(packet)
    return copy
