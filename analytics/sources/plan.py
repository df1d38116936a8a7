"""From what the user names (files, folders, addresses, the config's cameras) to sources."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from analytics.errors import MENDABLE, InputError
from analytics.importers.ground_points import read_ground_points
from analytics.media.video import to_text
from analytics.settings import Settings
from analytics.settings.spelling import is_address
from analytics.sources.address import Address
from analytics.sources.archive import Archive
from analytics.sources.cameras import match_cameras, plan_camera
from analytics.sources.files import PROXY_SUFFIXES, Skipped
from analytics.sources.names import list_words, read_name, sort_naturally
from analytics.sources.recording import VideoClip
from analytics.sources.series import Series
from analytics.sources.starts import find_starts, list_breaks
from analytics.sources.views import Views
from analytics.store.info import SourceInfo
from trackers.camera.calibration import calibrate_from_settings

_WEBCAM = re.compile(r"\d{1,2}|/dev/video\d+|/dev/v4l/.*")


@dataclass(frozen=True)
class Source:
    """A live camera (`address`) or a recording (`clips`)."""

    name: str
    origin: str  # what may be shown of its address, or where its files are
    settings: Settings
    address: Address | None = None
    clips: Sequence[VideoClip] = ()
    notes: Sequence[str] = ()
    is_named: bool = False  # by the user or by the run, and so for good
    reasons: Sequence[str] = ()  # why its files were joined, and parted from others

    @property
    def duration_s(self) -> float:
        """Of the files, without the gaps."""
        return sum(clip.duration_s for clip in self.clips)


@dataclass
class Plan:
    sources: list[Source] = field(default_factory=list)
    skipped: Skipped = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def make_plan(
    given: Sequence[str],
    settings: Settings,
    known: Sequence[SourceInfo] = (),
    change: Callable[[Settings], Settings] = lambda settings: settings,
) -> Plan:
    """With nothing given, the config's sources. `known` are those that the run already holds.

    `change` has the last word on each source's settings.
    """
    plan, shared = Plan(), change(settings)
    if not given and not settings.sources:
        raise InputError(
            "name a video, a folder or an rtsp:// address, or a --config with sources."
        )
    archive = Archive(shared.recording, known, plan.skipped, plan.failures)
    for text in dict.fromkeys(given or settings.sources):
        path = Path(text)
        if text in settings.sources:
            _add_named(plan, text, change(read_source_settings(settings, text)), settings, known)
        elif is_address(text) and not path.exists():
            camera = _plan_camera(text, shared)
            if not any(_is_same_camera(camera, source) for source in plan.sources):
                plan.sources.append(camera)
        elif _WEBCAM.fullmatch(text) and not (path.is_file() or path.is_dir()):
            plan.failures.append(
                f"there is no file {text}. A webcam is not opened directly: serve it over RTSP, "
                "with MediaMTX and FFmpeg, and give its rtsp:// address (docs/live.md#webcams)."
            )
        elif path.suffix.lower() in PROXY_SUFFIXES and len(given) > 1:
            plan.skipped.append((path, "a proxy or thumbnail"))
        else:
            archive.add(path)
    named = {source.name for source in plan.sources if source.is_named}
    for clip in (clip for source in plan.sources for clip in source.clips):
        archive.found_in.pop(clip.path, None)
    for series in archive.find_series():
        if series.source not in named:
            _add_series(plan, series, archive, shared)
    plan.sources = _note_twins(_name_apart(plan.sources, known))
    _check_ground_points(plan.sources, known)
    return plan


def _add_named(
    plan: Plan, name: str, own: Settings, settings: Settings, known: Sequence[SourceInfo]
) -> None:
    entry, count = settings.sources[name], len(plan.sources)
    if entry.url is not None:
        plan.sources.append(_plan_camera(entry.url.get_secret_value(), own))
    elif entry.path is not None:
        own = own.replace(recording={"join": "all"})
        # A config may give one recording twice, to compare settings.
        rivals = [info for info in known if info.name not in settings.sources]
        stored = [*(info for info in known if info.name == name), *rivals]
        archive = Archive(own.recording, stored, plan.skipped, plan.failures)
        archive.add(entry.path)
        found = [clip for series in archive.find_series() for clip in series.clips]
        clips = [clip for clip in found if clip.source in (None, name)]
        held = [clip for clip in found if clip.source not in (None, name)]
        plan.skipped += [(clip.path, f"already in the run, as {clip.source}") for clip in held]
        if clips:
            _add_series(plan, Series(clips, clips[-1], name), archive, own)
        elif held:
            plan.failures.append(
                f"the run already holds the files of '{name}' as '{held[0].source}': use that "
                "name in the config, or another --out."
            )
    plan.sources[count:] = [replace(s, name=name, is_named=True) for s in plan.sources[count:]]


def _plan_camera(text: str, settings: Settings) -> Source:
    address, settings = plan_camera(text, settings)
    return Source(address.to_name(), str(address), settings, address)


def _is_same_camera(one: Source, other: Source) -> bool:
    return bool(one.address and other.address and one.address.identity == other.address.identity)


def _add_series(plan: Plan, series: Series, archive: Archive, settings: Settings) -> None:
    recording, first = settings.recording, series.clips[0].name
    for info in archive.known:
        if info.name == series.source and info.files and info.files[0] != series.clips[0].file:
            first = read_name(Path(info.files[0]), recording.name_pattern)
    try:
        clips, on_starts = find_starts(series.clips, recording, first)
        size = clips[0].facts.size
        calibrate_from_settings(settings.camera.scale_to(size), size)  # to refuse bad points now
    except MENDABLE as error:
        plan.failures.append(to_text(str(error)))
        return
    notes = [on_starts, *list_breaks(clips)]
    notes += sorted({f"Frame rate: {c.facts.rate_note}." for c in clips if c.facts.rate_note})
    origin = _find_origin(clips, recording.join, archive.found_in[clips[0].path] is None)
    plan.sources.append(
        Source(
            series.source or to_text(origin.name),
            to_text(origin),
            settings,
            clips=clips,
            notes=[to_text(note) for note in notes],
            is_named=series.source is not None,
            reasons=[to_text(reason) for reason in series.explain()],
        )
    )


def _find_origin(clips: Sequence[VideoClip], join: str, is_listed: bool) -> Path:
    """Where the files are, and then what their names have in common."""
    path, name = clips[0].path, clips[0].name
    expects_more = (name.time or name.is_chapter) and not is_listed and join != "none"
    if len(clips) == 1 and not expects_more:
        return path.parent / (path.name if path.is_dir() else path.stem)
    if join == "all":
        folder = Path(os.path.commonpath([clip.path.parent for clip in clips]))
        return folder / folder.name
    label = name.label
    if any(clip.name.label != label for clip in clips):
        common = frozenset.intersection(*(clip.name.words for clip in clips))
        label = "_".join(word for word in re.split(r"[\W_]+", label) if word in common)
    return name.folder / (label or name.folder.name)


def _check_ground_points(sources: Sequence[Source], known: Sequence[SourceInfo]) -> None:
    """Points that were measured in one view give wrong metres in any other."""
    begun, views = {info.name for info in known if info.files}, Views()
    first_with: dict[str, Source] = {}
    for source in sorted(sources, key=lambda source: source.name not in begun):
        if source.clips and (points := source.settings.camera.ground_points):
            first = first_with.setdefault(str(points), source)
            is_new = source is not first and source.name not in begun
            if is_new and views.match(source.clips[0], first.clips[0]) is False:
                raise InputError(
                    f"ground points fit one view, and {first.name} and {source.name} show "
                    "different ones: analyse each by itself, or give each its own points under "
                    "[sources] in --config."
                )


def _note_twins(sources: Sequence[Source]) -> list[Source]:
    """Copies are kept where the user, or their names, say that they are different cameras'."""
    first_with: dict[str, str] = {}
    noted = []
    for source in sources:
        if source.clips:
            other = first_with.setdefault(source.clips[0].facts.opening.fingerprint, source.name)
            if other != source.name:
                note = f"It opens with the same pictures as {other}, but is named as another."
                source = replace(source, notes=[*source.notes, note])
        noted.append(source)
    return noted


def _name_apart(sources: Sequence[Source], known: Sequence[SourceInfo]) -> list[Source]:
    """Sources that the run knows keep their names. Namesakes are told apart by their folders."""
    unclaimed = {info.name: info for info in known}
    names: dict[int, str] = {}
    for index, source in enumerate(sources):
        if source.is_named:
            names[index] = source.name
            unclaimed.pop(source.name, None)
    cameras = {i: s.address for i, s in enumerate(sources) if s.address and not s.is_named}
    names |= match_cameras(cameras, unclaimed.values())
    # A source that failed before its first frame has only its place to be known by.
    unbegun = {i.origin: i.name for i in unclaimed.values() if not i.files and not i.is_live}
    for index, source in enumerate(sources):
        if index not in names and source.clips and source.origin in unbegun:
            names[index] = unbegun.pop(source.origin)
    taken = {info.name for info in known} | set(names.values())
    options = {i: _list_names(source) for i, source in enumerate(sources) if i not in names}
    wanted = Counter(name for choices in options.values() for name in set(choices))
    for index, choices in options.items():
        free = [name for name in choices if wanted[name] == 1 and name not in taken]
        numbered = (f"{choices[0]}-{number}" for number in range(1, len(taken) + 2))
        names[index] = free[0] if free else next(name for name in numbered if name not in taken)
        taken.add(names[index])
    return [replace(source, name=names[index]) for index, source in enumerate(sources)]


def _list_names(source: Source) -> list[str]:
    if not source.clips:
        return [source.name]
    folders = Path(source.origin).parent.parts[1:]
    names = ["/".join([*folders[len(folders) - depth :], source.name]) for depth in range(4)]
    if source.clips[0].start:  # a camera's number may look like a counter, but stays the same
        common = frozenset.intersection(*(clip.name.words for clip in source.clips))
        codes = sorted(common - list_words(source.name), key=sort_naturally)
        names += ["_".join([source.name, *codes])] * bool(codes)
    return [*names, to_text(source.clips[0].path.stem), to_text(source.clips[0].path.name)]


def read_source_settings(settings: Settings, name: str) -> Settings:
    """The settings of one of `settings.sources`, with the ground points in its file."""
    own, file = settings.of_source(name), settings.sources[name].ground_points
    return own if file is None else own.replace(camera={"ground_points": read_ground_points(file)})
