"""From the files and folders that the user gives to cameras, each with its files in order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from analytics.media.video import to_text
from analytics.settings.sources import RecordingSettings
from analytics.sources.copies import Sifter
from analytics.sources.files import Skipped, list_videos, probe_files
from analytics.sources.identity import StoredFiles
from analytics.sources.names import read_name, sort_naturally
from analytics.sources.recording import VideoClip
from analytics.sources.series import GoneFile, Series, group_files, is_same_shape, sort_files
from analytics.sources.starts import get_zone, localise
from analytics.sources.views import Views
from analytics.store.info import SourceInfo


@dataclass
class Archive:
    """Files that share their settings. `skipped` and `failures` gain those that are left out."""

    settings: RecordingSettings
    known: Sequence[SourceInfo]
    skipped: Skipped
    failures: list[str]
    # For each file, the folder that it was found in. None if it was named by itself.
    found_in: dict[Path, Path | None] = field(default_factory=dict)

    def add(self, path: Path) -> None:
        if not path.is_dir():
            self.found_in.setdefault(path.parent.resolve() / path.name, None)
            return
        folder = path.resolve()
        videos, sequences = list_videos(folder, self.settings.fps is not None, self.skipped)
        self.found_in |= dict.fromkeys(videos, folder)
        if sequences and not videos:
            self.failures.append(
                f"{sequences[0]} holds numbered pictures: give --fps to analyse them as a video."
            )
        elif not videos:
            self.failures.append(f"there is no video in {path}.")

    def find_series(self) -> list[Series]:
        """What the run has begun stays with its source, whatever the options are now."""
        clips, unread = probe_files(list(self.found_in), self.settings)
        self.failures += unread.values()
        listed = {path for path, folder in self.found_in.items() if folder is None}
        clips = Sifter(self.settings, StoredFiles(self.known), listed, self.skipped).sift(clips)
        new = [clip for clip in clips if clip.source is None]
        # A file that is given alone stands for itself, so that scripts can run several at once.
        stored = self._recall(clips, bool(new) and not len(self.found_in) == len(listed) == 1)
        if self.settings.join == "auto":
            found = group_files(new, stored, listed)
        elif self.settings.join == "all":
            found = self._join_all(new, stored)
        else:
            found = [*stored, *(Series([clip], clip) for clip in new)]
        place = {path: index for index, path in enumerate(self.found_in)}
        found = sorted((s for s in found if s.clips), key=lambda s: place[s.clips[0].path])
        return [replace(series, clips=_mark_breaks(series.clips, unread)) for series in found]

    def _recall(self, clips: Sequence[VideoClip], with_absent: bool) -> list[Series]:
        """The run's sources: those with files here, or also those that a new file may carry on."""
        owned = defaultdict(list)
        for clip in clips:
            owned[clip.source].append(clip)
        recalled = []
        for info in self.known:
            if info.fingerprints and (with_absent or info.name in owned):
                place = {file: index for index, file in enumerate(info.files)}
                own = sorted(owned[info.name], key=lambda clip: place[clip.file])
                has_last = own and own[-1].file == info.files[-1]
                recalled.append(
                    Series(own, own[-1] if has_last else self._recall_last(info), info.name)
                )
                if len(own) > 1:
                    recalled[-1].joined["the run already holds them as this source"] = len(own)
        return recalled

    def _recall_last(self, info: SourceInfo) -> VideoClip | GoneFile:
        path = Path(info.files[-1])
        if path.exists() and (clips := probe_files([path], self.settings)[0]):
            return clips[0]
        name = read_name(path, self.settings.name_pattern)
        start = name.time and localise([name.time], get_zone(self.settings))[0]
        return GoneFile(path, name, start, info.picture_size)

    def _join_all(self, new: Sequence[VideoClip], stored: Sequence[Series]) -> list[Series]:
        """One series for each folder given, and one for the files that were named one by one."""
        batches = defaultdict(list)
        for clip in new:
            batches[self.found_in[clip.path]].append(clip)
        found, views = list(stored), Views()
        for folder, clips in batches.items():
            here = [s for s in stored if any(self.found_in[c.path] == folder for c in s.clips)]
            here = here or [s for s in stored if folder and s.last.path.is_relative_to(folder)]
            if not here:
                found.append(Series([], clips[0]))
            series = (here or found)[-1]
            for clip in sort_files(clips):
                first = series.clips[0] if series.clips else clip
                if is_same_shape(clip.facts.size, first.facts.size) or views.match(clip, first):
                    series.add(clip, "they are given as one camera's")
                else:
                    self.failures.append(_explain_shape(clip, first))
            if len(here) == 1:
                series.clips = _place_late_files(series.clips)
        return found


def _place_late_files(clips: Sequence[VideoClip]) -> list[VideoClip]:
    """New files where they belong among stored ones, unless those were renamed out of order."""
    ordered = sort_files(clips)
    is_kept = [c for c in ordered if c.stored_as] == [c for c in clips if c.stored_as]
    return ordered if is_kept else list(clips)


def _explain_shape(clip: VideoClip, first: VideoClip) -> str:
    sizes = ["{}x{}".format(*each.facts.size) for each in (clip, first)]
    return to_text(
        f"{clip.path} is {sizes[0]} and shows another view than {first.path.name}, which is "
        f"{sizes[1]}, so they are not one camera's: analyse it by itself."
    )


def _mark_breaks(clips: Sequence[VideoClip], unread: Mapping[Path, str]) -> list[VideoClip]:
    """A file does not follow the one before if a number, or an unreadable file, lies between."""
    marked = [clips[0]]
    missing = [sort_naturally(path.as_posix()) for path in unread]
    for before, clip in pairwise(clips):
        first, last = (sort_naturally(each.path.as_posix()) for each in (before, clip))
        is_whole = bool(clip.start) or not any(first < key < last for key in missing)
        marked.append(replace(clip, follows=is_whole and clip.name.follows(before.name)))
    return marked
