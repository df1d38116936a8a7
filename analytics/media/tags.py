"""What a container says of its video: how long it is, when it began, and whether it is mirrored."""

import re
from datetime import UTC, datetime, timedelta

import av
import numpy as np

BARE_STREAMS = {"h264", "hevc", "m4v", "mjpeg", "jpeg_pipe", "mpjpeg", "obu"}
# Programs and phones write UTC, as the formats lay down. Cameras often write their own clock.
_WRITES_UTC = re.compile(r"Lavf|HandBrake|Core Media|com\.apple\.|com\.android\.|VideoHandle\b")


def find_duration(container: av.container.InputContainer, stream: av.VideoStream) -> float | None:
    """Of the picture where the file says that, and otherwise of its longest track."""
    if container.format.name in BARE_STREAMS:
        return None
    if container.format.name == "avi":
        # FFmpeg's own figure shrinks with the file. A header without frames is not yet written.
        return float(stream.frames / stream.average_rate) or None if stream.average_rate else None
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    try:
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        end_s = 3600 * hours + 60 * minutes + seconds
    except (KeyError, ValueError):
        end_s = (container.duration or 0) / av.time_base
    duration_s = end_s - (container.start_time or 0) / av.time_base
    return duration_s if duration_s > 0 else None


def find_start(container: av.container.InputContainer, stream: av.VideoStream) -> datetime | None:
    """When the recording began. Without a zone if the file gives no reason to take it for UTC."""
    tags = container.metadata
    # An iPhone's export has the time of the export as its creation_time.
    text = tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time", "")
    try:
        created = datetime.fromisoformat(text.split(";")[0])  # FFmpeg joins repeated tags
    except ValueError:
        return None
    if created.year <= 2000:  # its clock was never set
        return None
    if not created.utcoffset():
        is_utc = _is_written_in_utc(container, stream, created)
        created = created.replace(tzinfo=UTC if is_utc else None)
    # Android writes the time at which it closes the file. Old versions have only the handler.
    is_android = any(key.startswith("com.android.") for key in tags)
    if is_android or stream.metadata.get("handler_name") == "VideoHandle":
        return created - timedelta(seconds=find_duration(container, stream) or 0)
    return created


def _is_written_in_utc(
    container: av.container.InputContainer, stream: av.VideoStream, created: datetime
) -> bool:
    # A camera's timecode is its own clock, and outlasts an editor's saving the file again.
    if timecode := re.match(r"(\d\d):(\d\d)", stream.metadata.get("timecode", "")):
        minutes = 60 * (int(timecode[1]) - created.hour) + int(timecode[2]) - created.minute
        if abs(minutes) <= 2:
            return False
    tags = f"{container.metadata} {stream.metadata}"
    return container.format.name.startswith("matroska") or bool(_WRITES_UTC.search(tags))


def is_mirrored(picture: av.VideoFrame) -> bool:
    """Whether its display matrix turns it over: from top to bottom, before `rotation`."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return a * d < b * c
