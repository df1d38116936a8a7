"""A paragraph for a paper's methods section, made from what the run records."""

import json
from collections import Counter
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path, PureWindowsPath

from analytics.annotations.checks import describe_check
from analytics.outputs.render.recording import has_pictures
from analytics.outputs.wording import count, format_duration
from analytics.queries import Study, compute_coverage, compute_totals
from analytics.queries.filters import Filters
from analytics.queries.notes import count_corrections, list_warnings
from analytics.settings import Settings
from analytics.store.guard import MARKER
from analytics.store.info import SourceInfo

# The others are about files, addresses and the machine: they change no result, and may be private.
_SECTIONS = ("detector", "tracking", "camera", "orientation", "grouping", "output")
_CALIBRATED = {
    "ground_points": "from marked points on the floor",
    "mounting": "from its stated height, tilt and field of view",
    "people": "automatically, from the sizes of the people in view",
}


def describe_methods(study: Study) -> str:
    """Of a study of one source."""
    source = study.require_one_source("a methods paragraph")
    coverage = compute_coverage(study).to_pylist()
    sentences = [
        _describe_analysis(source.info, study.runs[source.run]),
        _describe_settings(source.info),
        *_describe_changes(source.info),
        *_describe_calibrations(source.info, {row["calibration_id"] for row in coverage}),
        *(_describe_coverage(study, coverage) if coverage and not study.untimed else []),
        _describe_filters(study.filters),
        _describe_corrections(study),
        *["Tracks that were given one name count as one person."] * bool(study.names_files),
        describe_check(study.runs[source.run], source.info.name) or "No blind check was made.",
        *list_warnings(study),
    ]
    return " ".join(sentences)


def list_filters(filters: Filters) -> list[str]:
    """Those that were set, in words. Of a file only its name is given away."""
    words = {"start": "from", "end": "to", "tz": "time zone", "config": "zones from"}
    words["names"] = "names from"
    listed = []
    for field in fields(filters):
        value = getattr(filters, field.name)
        if value != field.default and not isinstance(value, bool):
            value = Path(value).name if field.name in ("names", "config") else value
            text = ", ".join(value) if isinstance(value, tuple) else value
            listed.append(f"{words.get(field.name, field.name.replace('_', ' '))} {text}")
    return listed


def _describe_analysis(info: SourceInfo, run: Path) -> str:
    made, now = json.loads((run / MARKER).read_bytes()).get("written_by"), version("fformation")
    program = f"fformation {now}" if made in (None, now) else f"fformation {made} (figures: {now})"
    models = ", ".join(f"{role} {checksum[:8]}" for role, checksum in info.models.items())
    program += f", with the models {models}" if models else ""
    groups = "conversational groups (F-formations) and walking groups"
    if info.floor:
        cameras = count(len(info.floor.cameras), "fixed camera")
        return (
            f"The people seen by {cameras} were put on one floor, and {groups} found, by {program}."
        )
    if not info.picture_size:
        return f"From people's positions on the floor, {groups} were found by {program}."
    size = "{}×{} pixels".format(*info.picture_size)
    if not (has_pictures(info) or info.is_live):
        return f"Given boxes of people ({size}) were tracked, and {groups} found, by {program}."
    return (
        f"In {'live' if info.is_live else 'recorded'} video from a fixed camera ({size}), people "
        f"were detected and tracked, their places on the floor and the directions of their bodies "
        f"and heads were estimated, and {groups} were found, by {program}."
    )


def _describe_settings(info: SourceInfo) -> str:
    defaults = Settings().model_dump(mode="json")
    changed = [
        f"{section}.{name} = {_show_setting(value)}"
        for section in _SECTIONS
        for name, value in info.settings.get(section, {}).items()
        if value != defaults[section].get(name) and name != "zones"
    ]
    if not changed:
        return "All settings had their default values."
    return f"The settings that differ from this version's defaults were {', '.join(changed)}."


def _describe_changes(info: SourceInfo) -> list[str]:
    return [
        f"From frame {change.from_frame}, version {change.version} carried on"
        + (f" with another {', '.join(change.changed)}." if change.changed else ".")
        for change in info.changes
    ]


def _show_setting(value: object) -> str:
    if isinstance(value, list | dict):
        return f"({count(len(value), 'value')})"
    # This reads both kinds of slash. A file's folders are nobody's business.
    return PureWindowsPath(value).name if isinstance(value, str) else json.dumps(value)


def _describe_calibrations(info: SourceInfo, used: set[int | None]) -> list[str]:
    own = [c for c in info.calibrations if c["id"] in used]
    if not own:
        return ["The camera was not calibrated."] if info.picture_size else []
    ways = " and ".join(
        dict.fromkeys(_CALIBRATED.get(c.get("method", ""), "beforehand") for c in own)
    )
    errors = [c["distance_error"] for c in own if c["distance_error"] is not None]
    error = f"; distances are estimated to be off by about {max(errors):.0%}" if errors else ""
    return [f"The camera was calibrated {f'{len(own)} times, ' * (len(own) > 1)}{ways}{error}."]


def _describe_coverage(study: Study, coverage: list[dict]) -> list[str]:
    [totals] = compute_totals(study).to_pylist()
    observed_s, frames = totals["observed_minutes"] * 60, sum(row["frames"] for row in coverage)
    gaps = [row["gap_before_s"] for row in coverage if row["gap_before_s"]]
    rate = f", {frames / observed_s:.3g} a second" if observed_s else ""
    missed = f"{count(len(gaps), 'gap')} of {format_duration(sum(gaps))} in all" if gaps else None
    unplaced = totals["unplaced_minutes"] / (totals["person_minutes"] or 1)
    return [
        f"The figures rest on {format_duration(observed_s)} of observation "
        f"({count(frames, 'frame')}{rate}), with {missed or 'no gaps'}, and on "
        f"{totals['person_minutes']:,.1f} person-minutes in {count(totals['tracks'], 'track')}"
        + (f", of which {unplaced:.0%} had no place on the floor." if unplaced >= 0.005 else ".")
    ]


def _describe_filters(filters: Filters) -> str:
    kind = "Walking groups were not counted as groups. " * (filters.kind == "formation")
    listed = list_filters(filters)
    return kind + (f"The filters were: {'; '.join(listed)}." if listed else "No filter was used.")


def _describe_corrections(study: Study) -> str:
    source = study.sources[0]
    actions = Counter(
        c.action for c in study.get_corrections(source.run).applied.get(source.src, ())
    )
    if not (total := count_corrections(study)):
        return "No manual corrections were applied."
    kinds = ", ".join(f"{n} × {action.replace('_', ' ')}" for action, n in actions.most_common())
    return (
        f"{count(total, 'manual correction')} {'was' if total == 1 else 'were'} applied ({kinds})."
    )
