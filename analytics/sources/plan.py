"""From what the user names (files, folders, addresses, the config's cameras) to sources."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from analytics.errors import MENDABLE, InputError
from analytics.importers.ground_points import read_ground_points
from analytics.media.video import VideoFile, to_text
from analytics.settings import Settings
from analytics.settings.spelling import is_address
from analytics.sources.address import Address
from analytics.sources.cameras import match_cameras, plan_camera
from analytics.sources.files import PROXY_SUFFIXES, Series, group_files, list_videos
from analytics.sources.identity import opens_as
from analytics.sources.names import Name
from analytics.sources.recording import Clip
from analytics.sources.starts import find_starts, list_breaks
from analytics.store.info import SourceInfo
from trackers.camera.calibration import calibrate_from_settings


@dataclass(frozen=True)
class Source:
    """A live camera (`address`) or a recording (`clips`)."""

    name: str
    origin: str  # what may be shown of its address, or where its files are
    settings: Settings
    address: Address | None = None
    clips: Sequence[Clip] = ()
    notes: Sequence[str] = ()
    is_named: bool = False  # by the user, who may move it

    @property
    def duration_s(self) -> float:
        """Of the files, without the gaps."""
        return sum(clip.duration_s for clip in self.clips)


@dataclass
class Plan:
    sources: list[Source] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)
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
    plan, files, shared = Plan(), [], change(settings)
    if not given and not settings.sources:
        raise InputError(
            "name a video, a folder or an rtsp:// address, or a --config with sources."
        )
    for text in dict.fromkeys(given or settings.sources):
        path = Path(text)
        if text in settings.sources:
            _add_named(plan, text, settings, change)
        elif is_address(text) and not path.exists():
            plan.sources.append(_plan_camera(text, shared))
        elif path.is_dir():
            _add_folder(plan, path, shared)
        elif path.suffix.lower() in PROXY_SUFFIXES and len(given) > 1:
            plan.skipped.append((path, "a proxy or thumbnail"))
        else:
            files.append(path.parent.resolve() / path.name)
    for series in group_files(dict.fromkeys(files), shared.recording, by_number=False):
        _add_series(plan, series, shared)
    plan.sources = _name_apart(_drop_repeats(plan.sources), known)
    return plan


def _add_named(
    plan: Plan, name: str, settings: Settings, change: Callable[[Settings], Settings]
) -> None:
    entry, own, count = (
        settings.sources[name],
        change(read_source_settings(settings, name)),
        len(plan.sources),
    )
    if entry.url is not None:
        plan.sources.append(_plan_camera(entry.url.get_secret_value(), own))
    elif entry.path is not None:
        own = own.replace(recording={"join": "all"})
        if entry.path.is_dir():
            _add_folder(plan, entry.path, own)
        else:
            _add_series(plan, group_files([entry.path], own.recording, False)[0], own)
    plan.sources[count:] = [replace(s, name=name, is_named=True) for s in plan.sources[count:]]


def _plan_camera(text: str, settings: Settings) -> Source:
    address, settings = plan_camera(text, settings)
    return Source(address.to_name(), str(address), settings, address)


def _add_folder(plan: Plan, folder: Path, settings: Settings) -> None:
    videos = list_videos(folder.resolve(), plan.skipped)
    if not videos:
        plan.failures.append(f"there is no video in {folder}.")
    for series in group_files(videos, settings.recording, by_number=True):
        _add_series(plan, series, settings)


def _add_series(plan: Plan, series: Series, settings: Settings) -> None:
    recording = settings.recording
    clips: list[Clip] = []
    names: list[Name] = []
    is_whole = True
    for path, name in series.files:
        try:
            facts = VideoFile(path, recording.fps, recording.pixel_aspect).probe()
        except MENDABLE as error:
            plan.failures.append(to_text(str(error)))
            is_whole = False
            continue
        clips.append(Clip(path, facts, follows=not names or (is_whole and name.follows(names[-1]))))
        names.append(name)
        is_whole = True
    if not clips:
        return
    try:
        clips, on_starts = find_starts(clips, names, recording)
        size = clips[0].facts.size
        calibrate_from_settings(settings.camera.scale_to(size), size)  # to refuse bad points now
    except ValueError as error:
        plan.failures.append(to_text(str(error)))
        return
    notes = [on_starts, *list_breaks(clips)]
    notes += sorted({f"Frame rate: {c.facts.rate_note}." for c in clips if c.facts.rate_note})
    if len(clips) > 1 and recording.join == "auto" and not names[0].is_sure:
        notes.append("These files are taken for one camera's; if they are not, give --join none.")
    origin = to_text(series.folder / series.label)
    texts = [to_text(note) for note in notes]
    plan.sources.append(Source(to_text(series.label), origin, settings, None, clips, texts))


def _drop_repeats(sources: Iterable[Source]) -> list[Source]:
    """A file may be named both by itself and through its folder."""
    kept: list[Source] = []
    seen: set[str] = set()
    for source in sorted(sources, key=lambda source: -len(source.clips)):
        parts = {source.address.identity} if source.address else {c.file for c in source.clips}
        if source.is_named or not parts <= seen:
            kept.append(source)
        seen |= parts
    return [source for source in sources if any(source is other for other in kept)]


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
    for is_same in _shares_a_file, _shares_origin, _was_moved:
        for index, source in enumerate(sources):
            matches = (info for info in unclaimed.values() if is_same(source, info))
            if index not in names and (match := next(matches, None)):
                names[index] = unclaimed.pop(match.name).name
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
    return [*names, to_text(source.clips[0].path.name)]


def _shares_a_file(source: Source, info: SourceInfo) -> bool:
    return not {clip.file for clip in source.clips}.isdisjoint(info.files)


def _shares_origin(source: Source, info: SourceInfo) -> bool:
    """A recorder's folder may have lost all of its old files. A lone file stands for itself."""
    is_lone_file = len(source.clips) == 1 and to_text(source.clips[0].path.stem) == source.name
    return source.origin == info.origin and not is_lone_file and not info.is_live


def _was_moved(source: Source, info: SourceInfo) -> bool:
    if not source.clips or not info.files or Path(info.files[0]).exists():
        return False
    first = source.clips[0]
    return any(opens_as(first.path, first.facts.opening, f) for f in info.fingerprints[:1])


def read_source_settings(settings: Settings, name: str) -> Settings:
    """The settings of one of `settings.sources`, with the ground points in its file."""
    own, file = settings.of_source(name), settings.sources[name].ground_points
    return own if file is None else own.replace(camera={"ground_points": read_ground_points(file)})
