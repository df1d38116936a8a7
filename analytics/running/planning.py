"""Planning for a run that may already hold some of the sources."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import replace
from pathlib import Path

from analytics.running.used_settings import recall_settings
from analytics.settings import Settings
from analytics.settings.sources import RecordingSettings
from analytics.sources.plan import Plan, Source, make_plan
from analytics.store.run import Run


def plan_run(
    given: Sequence[str],
    settings: Settings,
    out: Path,
    change: Callable[[Settings], Settings] = lambda settings: settings,
) -> Plan:
    """As `make_plan`. A source that the run holds keeps the settings that were given for it."""
    Run.check_usable(out)
    known = Run(out).sources()
    plan, by_name = make_plan(given, settings, known, change), {info.name: info for info in known}
    replanned: dict[RecordingSettings, Plan] = {}
    for place, source in enumerate(plan.sources):
        if (info := by_name.get(source.name)) is None:
            continue
        own = recall_settings(info, source.settings)
        wanted = own.recording  # these say when each file starts, and so whose it is
        if source.clips and wanted != source.settings.recording:
            if wanted not in replanned:
                replanned[wanted] = make_plan(given, settings, known, _reading_with(wanted, change))
            source = next((s for s in replanned[wanted].sources if s.name == source.name), source)
        plan.sources[place] = replace(source, settings=own)
    if replanned:
        plan.sources = _share_out(plan.sources, replanned.values(), by_name.keys())
    return plan


def _share_out(sources: list[Source], plans: Iterable[Plan], known: Set[str]) -> list[Source]:
    """Plans with other settings may group new files otherwise. Each goes to one source."""
    kept = [source for source in sources if source.name in known or source.is_named]
    names, taken = {s.name for s in kept}, {clip.path for s in kept for clip in s.clips}
    for source in [*sources, *(source for plan in plans for source in plan.sources)]:
        clips = [clip for clip in source.clips if clip.path not in taken]
        if (clips or source.address) and source.name not in names:
            kept.append(replace(source, clips=clips))
            names.add(source.name)
            taken.update(clip.path for clip in clips)
    return kept


def _reading_with(
    recording: RecordingSettings, change: Callable[[Settings], Settings]
) -> Callable[[Settings], Settings]:
    return lambda settings: change(settings).model_copy(update={"recording": recording})
