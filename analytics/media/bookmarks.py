"""Finding a frame from which a file can be read on, by its time."""

from contextlib import closing

import av

from analytics.media.frames import Bookmark
from analytics.media.video import SEEKABLE, VideoFile, open_video


def can_seek(video: VideoFile) -> bool:
    if video.fps or video.path.is_dir():  # times are then counted, not read
        return False
    with open_video(video.path) as (container, _):
        return container.format.name.startswith(SEEKABLE)


def find_bookmark(video: VideoFile, before_s: float) -> Bookmark | None:
    """Of a frame that can be decoded by itself, before that time. Its index is not known."""
    if not can_seek(video):
        return None
    with closing(video.read()) as frames:
        first_pts = next((frame.bookmark.pts for frame in frames), None)
    with open_video(video.path) as (container, stream):
        if first_pts is None or not (tick := stream.time_base):
            return None
        # MP4 seeks by decoding times, so it may land on a frame that is shown a little later.
        for early_s in 0.0, 1.0:
            try:
                container.seek(first_pts + int((before_s - early_s) / tick) - 1, stream=stream)
                pts = next((packet.pts for packet in container.demux(stream)), None)
            except av.FFmpegError:
                return None
            if pts is None:
                return None
            # Rounded as the reader does, so that it gives the following frames their usual times.
            time_s = round(round(float(pts * tick), 6) - round(float(first_pts * tick), 6), 6)
            if time_s < before_s:
                return Bookmark(0, time_s, pts)
    return None
