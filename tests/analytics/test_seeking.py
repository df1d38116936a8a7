from fractions import Fraction

import av
import numpy as np
import pytest

from analytics.media.seeking import Seeker
from analytics.media.video import VideoFile
from tests.analytics.footage import SIZE, draw

COUNT = 90
X264 = "libx264", {"g": "20", "bf": "3", "preset": "veryfast"}
OPEN_GOP = "libx264", {"g": "20", "x264-params": "open-gop=1:b-adapt=0:bframes=3:scenecut=0"}


def encode(path, codec, options, steps=(1,)):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, options, width=SIZE[0], height=SIZE[1])
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for tick in np.cumsum(np.resize(steps, COUNT)).tolist():
            frame = av.VideoFrame.from_ndarray(draw(1, tick), format="gray")
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "steps", "fps"),
    [
        ("a.mp4", X264, (1, 3, 2, 7), None),
        ("a.mp4", OPEN_GOP, (1,), None),
        ("a.mp4", X264, (1,), 10),
        ("a.mkv", X264, (1, 3, 2, 7), None),
        ("a.ts", X264, (1, 2), None),
        ("a.flv", X264, (1,), None),
        ("a.avi", ("mpeg4", {"g": "20", "bf": "2"}), (1,), None),
        ("a.avi", ("mjpeg", {}), (1,), None),
        ("a.mpg", ("mpeg2video", {"g": "15", "bf": "2"}), (1,), None),
        ("a.h264", X264, (1,), None),
        ("a.h264", OPEN_GOP, (1,), None),
    ],
)
def test_a_seek_gives_the_very_frames_that_reading_from_the_start_does(
    tmp_path, name, codec, steps, fps
):
    video = VideoFile(encode(tmp_path / name, *codec, steps), fps)
    frames, seeker = list(video.read()), Seeker(video, SIZE, is_whole=True)
    for index in 19, 20, 39, 58, 80:
        found = list(seeker.read_from(index, frames[index].time_s))[: len(frames) - index]
        assert [frame.index for frame in found] == list(range(index, len(frames)))
        assert all(np.array_equal(f.to_rgb(), frames[f.index].to_rgb()) for f in found[:3])


def test_there_is_no_seeking_where_a_time_or_a_count_could_mean_another_frame(tmp_path):
    once = encode(tmp_path / "once.ts", *X264).read_bytes()
    (tmp_path / "twice.ts").write_bytes(once * 2)
    assert not list(Seeker(VideoFile(tmp_path / "twice.ts"), SIZE, True).read_from(50, 2.0))
    bare = VideoFile(encode(tmp_path / "a.h264", *X264))
    assert not list(Seeker(bare, SIZE, is_whole=False).read_from(50, 2.0))
