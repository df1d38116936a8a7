"""Planning for a run that may already hold some of the sources."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from analytics.running.used_settings import recall_settings
from analytics.settings import Settings
from analytics.settings.sources import RecordingSettings
from analytics.sources.plan import Plan, make_plan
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
        # These say when each file starts. `start` is that of the run's first file.
        wanted = own.recording
        if not source.clips or [source.clips[0].file] != info.files[:1]:
            wanted = wanted.model_copy(update={"start": source.settings.recording.start})
        if source.clips and wanted != source.settings.recording:
            if wanted not in replanned:
                replanned[wanted] = make_plan(given, settings, known, _reading_with(wanted, change))
            source = next((s for s in replanned[wanted].sources if s.name == source.name), source)
        plan.sources[place] = replace(source, settings=own)
    return plan


def _reading_with(
    recording: RecordingSettings, change: Callable[[Settings], Settings]
) -> Callable[[Settings], Settings]:
    return lambda settings: change(settings).model_copy(update={"recording": recording})
