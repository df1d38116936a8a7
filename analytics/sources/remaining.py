"""Which of a recording's files a source has begun, and which are left."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from analytics.errors import RunError
from analytics.sources.identity import opens_as
from analytics.sources.names import read_name, sort_naturally
from analytics.sources.recording import Place, VideoClip
from analytics.store.info import SourceInfo


def recognise(clips: Sequence[VideoClip], info: SourceInfo) -> list[VideoClip]:
    """The clips, with the name under which the source began each. Refuses a replaced file."""
    stored = dict(zip(info.files, info.fingerprints, strict=False))
    for clip in clips:
        if clip.file in stored and not opens_as(clip.path, clip.facts.opening, stored[clip.file]):
            raise RunError(
                f"{clip.file} is not the file that the source '{info.name}' was begun with: give "
                "another --out."
            )
    # A worker that takes over from another finds more files begun than the plan did.
    return [replace(clip, stored_as=clip.file if clip.file in stored else None) for clip in clips]


def holds_all(clips: Sequence[VideoClip], info: SourceInfo) -> bool:
    """Whether the source has read these files to their ends."""
    clips = recognise(clips, info)
    if any(clip.stored_as is None for clip in clips):
        return False
    is_read = info.finished and clips[-1].facts.size_bytes == info.finished_bytes
    return is_read or all(clip.stored_as != info.files[-1] for clip in clips)


def list_remaining(clips: Sequence[VideoClip], info: SourceInfo, place: Place) -> list[VideoClip]:
    """The clip that `place` is in, and those after it."""
    clips, last = recognise(clips, info), place.stamp.file or ""
    reached = set(info.files[: info.files.index(last) + 1])
    done = [index for index, clip in enumerate(clips) if clip.stored_as in reached]
    if not done and not _comes_after(clips[0], place):
        raise RunError(
            f"the source '{info.name}' was begun with other files, such as {info.files[0]}: "
            "give the same ones, or another --out."
        )
    for clip in clips[: done[-1]] if done else ():
        if clip.stored_as is None:
            raise RunError(
                f"{clip.path} belongs before files of '{info.name}' that are already analysed, "
                "and written rows are final: move it away, or give another --out."
            )
    if done and clips[done[-1]].stored_as == last:
        return clips[done[-1] :]
    # The file that was being read is gone, as when a recorder deletes its oldest.
    rest = clips[done[-1] + 1 :] if done else clips
    if rest and rest[0].start is None:
        name, before = rest[0].name, read_name(Path(last))
        is_next = info.finished and name.number is not None and name.follows(before)
        rest[0] = replace(rest[0], follows=is_next)
    return rest


def record_file(info: SourceInfo, clip: VideoClip) -> dict[str, list[str]]:
    """The source's `files` and `fingerprints`, with this one as it is now."""
    stored = dict(zip(info.files, info.fingerprints, strict=True))
    stored[clip.file] = clip.fingerprint
    return {"files": list(stored), "fingerprints": list(stored.values())}


def _comes_after(clip: VideoClip, place: Place) -> bool:
    start, origin = clip.start, place.origin
    if start and origin and bool(start.tzinfo) == bool(origin.tzinfo):
        return (start - origin).total_seconds() > place.file_start_s
    return sort_naturally(clip.path.name) > sort_naturally(Path(place.stamp.file or "").name)
