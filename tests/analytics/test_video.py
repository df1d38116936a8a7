import os
import socket
import sys
from contextlib import closing
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np
import pytest

from analytics.media.video import VideoFile, VideoWriter, read_video
from benchmarks.servers import film


def draw(count=30, size=(96, 64)):
    """A noisy picture whose top left corner is white."""
    noise = np.random.default_rng(0).integers(0, 120, (count, size[1], size[0], 3), np.uint8)
    noise[:, :16, :16] = 255
    return list(noise)


def encode(path, pictures, codec="libx264", format=None, options=None, prepare=lambda _: None):
    with av.open(str(path), "w", format, options=options) as container:
        stream = container.add_stream(codec, 10, {"g": "10"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        prepare(stream)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return path


def list_times(video):
    return [frame.time_s for frame in video.read()]


def test_a_variable_frame_rate_keeps_its_times(tmp_path):
    times = [0, 0.04, 0.5, 0.52, 2, 2.3]
    with VideoWriter(tmp_path / "a.mp4", (96, 64)) as writer:
        for time_s, picture in zip(times, draw(), strict=False):
            writer.write(picture, time_s)
    video = VideoFile(tmp_path / "a.mp4")
    assert list_times(video) == pytest.approx(times)
    assert not video.problems


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts", "flv"])
def test_whole_files_with_b_frames_are_evenly_timed_and_can_be_resumed(tmp_path, suffix):
    sliding = [np.roll(draw(1)[0], index, axis=1) for index in range(30)]
    video = VideoFile(encode(tmp_path / f"a.{suffix}", sliding))
    frames = list(video.read())
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 10)
    assert video.probe().duration_s == pytest.approx(3, abs=0.25)
    rest = list(video.read(after=frames[16].bookmark))
    assert [frame.bookmark for frame in rest] == [frame.bookmark for frame in frames[17:]]
    for count in 1, 2, 12:
        with closing(video.read()) as some:
            list(islice(some, count))
    assert np.array_equal(rest[0].to_rgb(), frames[17].to_rgb())
    assert not video.problems


@pytest.mark.parametrize("fps", [None, 7])
def test_times_are_the_same_to_the_microsecond_after_a_resume(tmp_path, fps):
    video = VideoFile(film(tmp_path / "a.mp4", draw(12), 30), fps)
    marks = [frame.bookmark for frame in video.read()]
    for mark in marks:
        assert [frame.bookmark for frame in video.read(after=mark)] == marks[mark.index + 1 :]


@pytest.mark.parametrize(("codec", "suffix"), [("libx264", "h264"), ("libx265", "hevc")])
def test_a_raw_stream_says_its_assumed_rate_and_takes_another(tmp_path, codec, suffix):
    path = film(tmp_path / f"a.{suffix}", draw(5), 10, codec)
    assert "10 frames a second is assumed" in VideoFile(path).probe().rate_note
    assert list_times(VideoFile(path)) == pytest.approx(np.arange(5) / 10)
    assert list_times(VideoFile(path, fps=4)) == pytest.approx(np.arange(5) / 4)


def test_a_rotated_picture_is_upright(tmp_path):
    path = encode(tmp_path / "a.mp4", draw(2), prepare=lambda s: s.set_display_rotation(-90))
    frame = next(read_video(path))
    assert frame.size == (64, 96)
    assert frame.to_rgb()[:12, -12:].min() > 200


def test_non_square_pixels_are_stretched_by_tag_or_by_override(tmp_path):
    def tag(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = encode(tmp_path / "a.mp4", draw(2), prepare=tag)
    assert next(read_video(path)).to_rgb().shape == (64, 192, 3)
    assert next(VideoFile(path, pixel_aspect=0.5).read()).to_rgb().shape == (64, 48, 3)


def test_a_change_of_resolution_and_a_reset_of_timestamps_do_not_show(tmp_path):
    parts = [encode(tmp_path / f"{n}.ts", draw(20, (96 * n, 64 * n))) for n in (1, 2)]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = list(read_video(tmp_path / "both.ts"))
    assert {frame.to_rgb().shape for frame in frames} == {(64, 96, 3)}
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(40) / 10)


def test_grey_video_gives_three_channels(tmp_path):
    path = encode(
        tmp_path / "a.mkv",
        draw(2),
        "ffv1",
        prepare=lambda s: setattr(s.codec_context, "pix_fmt", "gray"),
    )
    assert next(read_video(path)).to_rgb().shape == (64, 96, 3)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_truncated_file_gives_what_it_has_and_says_so(tmp_path, suffix):
    options = {"movflags": "+faststart"} if suffix == "mp4" else None
    path = encode(tmp_path / f"a.{suffix}", draw(40), options=options)
    os.truncate(path, path.stat().st_size // 2)
    video = VideoFile(path)
    assert 10 < len(list_times(video)) < 25
    assert "ended early" in video.problems[-1]


def test_damaged_packets_are_passed_over_and_counted(tmp_path):
    path = film(tmp_path / "a.mp4", draw(40), 10)
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    content[middle : middle + len(content) // 15] = b"\xff" * (len(content) // 15)
    path.write_bytes(content)
    video = VideoFile(path)
    times = list_times(video)
    assert times[-1] == pytest.approx(3.9)
    assert 25 < len(times) < 40
    assert "damaged" in video.problems[0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid some of these names")
@pytest.mark.parametrize("name", ["rtsp:x.mp4", "%03d 100%.mp4", "-é #?'.mp4", "\udcff.mp4"])
def test_any_file_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    path = film(tmp_path / "a.mp4", draw(3), 10).rename(name)
    assert len(list(read_video(path))) == 3


@pytest.mark.parametrize("name", ["a.txt", "a.mp4", "a.h264", "a.png", "a.jpg", "a.gif", "a.wav"])
def test_text_pictures_and_sound_are_no_videos(tmp_path, name):
    path = tmp_path / name
    if path.suffix in (".png", ".jpg"):
        cv2.imwrite(str(path), draw(1)[0])
    elif path.suffix == ".gif":
        encode(path, draw(1), "gif", prepare=lambda s: setattr(s.codec_context, "pix_fmt", "rgb8"))
    else:
        path.write_text("Minutes of the meeting.\n" * 500)
    with pytest.raises(ValueError, match=name):
        VideoFile(path).probe()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:{}/a.ts\n"),
        ("a.mp4", "ffconcat version 1.0\nfile 'tcp://127.0.0.1:{}'\n"),
        ("a.sdp", "v=0\nc=IN IP4 127.0.0.1\nm=video {} RTP/AVP 96\na=rtpmap:96 H264/90000\n"),
    ],
)
def test_a_playlist_opens_no_address(tmp_path, name, text):
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / name).write_text(text.format(server.getsockname()[1]))
        with pytest.raises(ValueError, match="not a video"):
            VideoFile(tmp_path / name).probe()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_an_enormous_picture_is_refused_from_its_header(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W12000 H9000 F25:1 Ip C420\nFRAME\n")
    with pytest.raises(ValueError, match="40 megapixels"):
        VideoFile(tmp_path / "a.y4m").probe()


def mux_with_sound(path, seconds, sound_s):
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", 10, width=96, height=64)
        sound = container.add_stream("aac", 22050, layout="mono")
        for picture in draw(10 * seconds):
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(video.encode())
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 22050 * sound_s), "f"), "fltp", "mono")
        samples.sample_rate, samples.pts = 22050, 0
        container.mux([*sound.encode(samples), *sound.encode()])
    # Most writers of Matroska give no length for each track.
    path.write_bytes(path.read_bytes().replace(b"DURATION", b"COMMENTS"))
    return path


@pytest.mark.parametrize("suffix", ["flv", "mkv", "mp4", "ts", "asf", "nut"])
def test_sound_that_outlasts_the_picture_is_no_early_end(tmp_path, suffix):
    video = VideoFile(mux_with_sound(tmp_path / f"a.{suffix}", 2, 6))
    assert len(list_times(video)) == 20
    assert not video.problems and not video.ended_early


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("flip", ["hflip", "vflip"])
def test_a_mirrored_picture_is_as_a_player_shows_it(tmp_path, degrees, flip):
    def tag(stream):
        stream.set_display_rotation(degrees, **{flip: True})

    frame = next(read_video(encode(tmp_path / "a.mp4", draw(2), prepare=tag)))
    # FFmpeg's matrix turns anticlockwise, and then flips.
    shown = np.flip(np.rot90(draw(1)[0], degrees // 90), axis=int(flip == "hflip"))
    assert frame.to_rgb().shape == shown.shape
    assert frame.to_rgb()[shown.min(2) == 255].mean() > 240


@pytest.mark.parametrize(("codec", "suffix"), [("libx265", "mp4"), ("libx264", "mkv")])
def test_frames_lost_with_their_keyframe_are_counted(tmp_path, codec, suffix):
    sliding = [np.roll(draw(1)[0], index, axis=1) for index in range(40)]
    whole = film(tmp_path / f"whole.{suffix}", sliding, 10, codec)
    lost = 0 if codec == "libx264" else 10
    with av.open(whole) as source, av.open(tmp_path / f"a.{suffix}", "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for index, packet in enumerate(source.demux()):
            if packet.size and index != lost:
                packet.stream = stream
                copy.mux(packet)
    video = VideoFile(tmp_path / f"a.{suffix}")
    assert len(list_times(video)) == 30
    assert video.problems == [f"{video.path} has 9 frames that cannot be decoded."]
    stopped = VideoFile(video.path)
    with closing(stopped.read()) as frames:
        assert len(list(islice(frames, 20))) == 20
    assert "frames that cannot be decoded" in stopped.problems[0]


@pytest.mark.parametrize(
    ("tags", "start"),
    [
        ({}, "09:00:30+00:00"),
        ({"com.android.version": "14"}, "09:00:27+00:00"),
        ({"com.apple.quicktime.creationdate": "2030-05-17T08:00:00+0200"}, "08:00:00+02:00"),
    ],
)
def test_the_start_inside_a_phones_video(tmp_path, tags, start):
    def tag(stream):
        stream.container.metadata.update({"creation_time": "2030-05-17T09:00:30Z", **tags})

    options = {"movflags": "use_metadata_tags"}
    path = encode(tmp_path / "a.mp4", draw(30), options=options, prepare=tag)
    assert VideoFile(path).probe().created.isoformat() == f"2030-05-17T{start}"


@pytest.mark.parametrize("size", [(96, 64), (1280, 720)])
def test_written_colours_are_tagged_and_come_back(tmp_path, size):
    with VideoWriter(tmp_path / "a.mp4", size) as writer:
        writer.write(np.full((*size[::-1], 3), (30, 200, 60), np.uint8), 0)
    frame = next(read_video(tmp_path / "a.mp4"))
    picture = frame.picture
    assert (picture.colorspace, picture.color_primaries, picture.color_trc) == (1, 1, 1)
    assert picture.to_ndarray()[0, 0] == pytest.approx(148, abs=1)  # BT.601's luma would be 130
    assert frame.to_rgb()[9, 9].tolist() == pytest.approx([30, 200, 60], abs=3)


def save_pictures(folder, *names):
    for index, name in enumerate(names):
        cv2.imwrite(str(folder / name), np.full((64, 96, 3), 20 * index, np.uint8))
    return VideoFile(folder, fps=2)


@pytest.mark.parametrize(
    ("names", "places"),
    [
        (["000001.jpg", "000002.jpg", "000003.jpg"], [0, 1, 2]),
        (["f5.PNG", "f10.PNG", "f15.PNG"], [0, 1, 2]),
        ([f"cam2_{n}.jpeg" for n in (0, 1, 2, 3, 4, 7)], [0, 1, 2, 3, 4, 7]),
        (["a_20300517_235958.jpg", "a_20300517_235959.jpg", "a_20300518_000000.jpg"], [0, 1, 2]),
        (["2030-05-17T09-00-59.jpg", "2030-05-17T09-01-00.jpg"], [0, 1]),
    ],
)
def test_a_folder_of_numbered_pictures_is_a_video(tmp_path, names, places):
    video = save_pictures(tmp_path, *names, "poster.jpg")
    frames = list(video.read())
    assert [frame.time_s * 2 for frame in frames] == places
    assert [frame.to_rgb()[0, 0, 0] for frame in frames] == list(range(0, 20 * len(names), 20))
    assert [f.bookmark for f in video.read(after=frames[0].bookmark)] == [
        f.bookmark for f in frames[1:]
    ]
    assert (video.probe().size, video.probe().duration_s) == ((96, 64), (places[-1] + 1) / 2)
    assert bool(video.problems) == (places[-1] >= len(places))


def test_two_cameras_pictures_in_one_folder_are_refused(tmp_path):
    video = save_pictures(tmp_path, "c1_01.jpg", "c1_02.jpg", "c2_01.jpg", "c2_02.jpg")
    with pytest.raises(ValueError, match=r"several series.*c1_01.jpg and c2_01.jpg"):
        video.probe()
