"""Scores a run against a coding, or one coding against another."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from analytics.checking.agreement import Agreement, score_slices
from analytics.checking.slices import Range, Slice, cut_slices
from analytics.errors import InputError
from analytics.importers.codings import Coding, Interval, to_key
from analytics.queries import Study
from analytics.queries.episodes import memberships
from analytics.queries.notes import list_notes
from analytics.queries.presence import sightings
from analytics.queries.ticks import stretches
from analytics.queries.tracks import persons

# A coding that stops this far short of the run was probably meant for only a part of it.
NOTED_UNCODED_SHARE = 0.25


def score_coding(study: Study, coding: Coding, offset_s: float = 0) -> Agreement:
    """How well a run agrees with a coding, over the time that the study's filters keep.

    Args:
        study: One source. Its names file says which tracks are the coding's people.
        coding: From `read_coding`. Whoever it puts in no group is alone.
        offset_s: The run's `time_s` at which the coding's clock reads 0.

    Example:
        >>> study = Study("RUN", names="names.csv", end="10m")
        >>> score_coding(study, read_coding(Path("coder1.eaf")))["kappa"].value
    """
    study = match_names(study, coding)
    coded, notes = align_coding(study, coding, offset_s)
    slices = slice_run(study, coded)
    agreement = score_slices(slices)
    return replace(
        agreement, notes=[*list_notes(study), *notes, *_note_uncoded(slices), *agreement.notes]
    )


def compare_codings(
    found: Coding, coded: Coding, from_s: float | None = None, to_s: float | None = None
) -> Agreement:
    """How well one coding agrees with another, by default from the first mark to the last.

    Everyone whom either names counts as present throughout.
    """
    stays = [*found.stays, *coded.stays]
    if found.is_dated != coded.is_dated:
        raise InputError("One coding has dates and the other has seconds: write both alike.")
    if found.people and coded.people and not found.people.keys() & coded.people.keys():
        raise InputError(f"{found.name} and {coded.name} have no name in common.")
    scored = (
        min((stay.start_s for stay in stays), default=0) if from_s is None else from_s,
        max((stay.end_s for stay in stays), default=0) if to_s is None else to_s,
    )
    everyone = Interval(*scored, tuple(found.people | coded.people))
    if not (slices := list(cut_slices(coded.stays, found.stays, [everyone], [scored]))):
        raise InputError(f"{found.name} and {coded.name} leave no time to compare.")
    notes = [
        f"Only {one.name} names {_list(one, only)}."
        for one, other in ((found, coded), (coded, found))
        if (only := one.people.keys() - other.people.keys())
    ]
    agreement = score_slices(slices)
    return replace(agreement, notes=notes + agreement.notes)


def match_names(study: Study, coding: Coding) -> Study:
    """A coding by track ids stays one, although the run's tracks have since been named."""
    is_by_ids = all(key.removeprefix("-").isdecimal() for key in coding.people)
    has_own_names = study.filters.names is None and study.names_files
    return study.narrow(names=False) if is_by_ids and has_own_names else study


def align_coding(study: Study, coding: Coding, offset_s: float) -> tuple[list[Interval], list[str]]:
    """Its stays on the run's clock, and notes on what of it cannot be scored."""
    study.require_times("a coding of intervals")
    info = study.require_one_source("a coding").info
    if not math.isfinite(offset_s):
        raise InputError("--offset must be a number of seconds.")
    if coding.is_dated:
        if info.started is None:
            raise InputError(f"{coding.name} has dates, but the run's start is unknown.")
        offset_s -= info.started.timestamp()
    stays = [
        s._replace(start_s=s.start_s + offset_s, end_s=s.end_s + offset_s) for s in coding.stays
    ]
    names = study.fetch(f"SELECT person FROM {persons(study)}")[0].to_pylist()
    if len(known := set(map(to_key, names))) < len(names):
        raise InputError("The run has names that differ only in case or spaces: rename one.")
    unknown = coding.people.keys() - known
    if unknown and len(unknown) == len(coding.people):
        raise InputError(
            f"Nobody in {coding.name} ({_list(coding, unknown)}) is in the run: say which tracks "
            "they are with --names, or use track ids."
        )
    notes = [f"No track is called {_list(coding, unknown)}: they count as missed."] * bool(unknown)
    scored = _list_scored(study)
    outside = sum(stay.end_s <= scored[0][0] or stay.start_s >= scored[-1][1] for stay in stays)
    where = f"outside the time scored, {scored[0][0]:.10g} to {scored[-1][1]:.1f} s"
    if stays and outside == len(stays):
        raise InputError(f"All of {coding.name} lies {where}: check its unit, or give --offset.")
    return stays, notes + [f"{outside:,} intervals of {coding.name} lie {where}."] * bool(outside)


def slice_run(study: Study, coded: Sequence[Interval]) -> list[Slice]:
    """The found groups have their episode's number for a label."""
    found = fetch_stays(
        study,
        f"""SELECT start_s, end_s, person, episode FROM {memberships(study)}
            JOIN {persons(study)} USING (who) WHERE chosen ORDER BY start_s""",
    )
    presence = fetch_stays(study, f"SELECT start_s, end_s, person, '' FROM {sightings(study)}")
    return list(cut_slices(coded, found, presence, _list_scored(study)))


def fetch_stays(study: Study, sql: str) -> list[Interval]:
    """From rows of start, end, person and label."""
    rows = zip(*(column.to_pylist() for column in study.fetch(sql).columns), strict=True)
    return [
        Interval(start, end, (to_key(person),), str(label)) for start, end, person, label in rows
    ]


def _list_scored(study: Study) -> list[Range]:
    rows = study.fetch(f"FROM {stretches(study)} WHERE end_s > start_s + 0.001 ORDER BY start_s")
    if not len(rows):
        raise InputError("The run has no time to score within these filters.")
    return list(zip(rows["start_s"].to_pylist(), rows["end_s"].to_pylist(), strict=True))


def _note_uncoded(slices: Sequence[Slice]) -> list[str]:
    if not (coded := [each for each in slices if each.coded]):
        return []
    from_s, to_s = coded[0].start_s, coded[-1].end_s
    grouped = [(s.end_s - s.start_s, from_s <= s.start_s < to_s) for s in slices if s.found]
    beyond_s = sum(seconds for seconds, is_within in grouped if not is_within)
    return [
        f"The coding runs from {from_s:.10g} to {to_s:.10g} s, and groups found outside that count "
        "as false. If only a part was coded, give --from and --to."
    ] * (beyond_s > NOTED_UNCODED_SHARE * sum(seconds for seconds, _ in grouped))


def _list(coding: Coding, keys: Collection[str]) -> str:
    names = sorted(repr(coding.people[key][:40]) for key in keys)
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if names[10:] else "")
