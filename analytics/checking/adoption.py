"""Makes a run's groups those of a coding, by as few corrections as the differences need."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from analytics.annotations import Correction, Corrections
from analytics.checking.codings import align_coding, fetch_stays, match_names, slice_run
from analytics.checking.slices import Members, Slice, follow_groups, to_ms
from analytics.errors import InputError
from analytics.importers.codings import Coding, Interval
from analytics.queries import Study
from analytics.queries.episodes import member_episodes
from analytics.queries.groups import pieces
from analytics.queries.presence import sightings
from analytics.queries.ticks import ticks

# An action, the people and the episode that it is about, and from when to when.
Change = tuple[str, Members, str | None, float, float]


def adopt_coding(study: Study, coding: Coding, offset_s: float = 0) -> list[Correction]:
    """Stores and returns the corrections after which the study's groups are the coding's.

    Only the people whom the coding names are taken out of groups, and only within the study's
    filters. Nobody is put in a group while they are not seen.
    """
    if not study.filters.corrections:
        raise InputError("New corrections follow the earlier ones: leave out --no-corrections.")
    study = match_names(study, coding)
    coded = _snap_to_frames(study, align_coding(study, coding, offset_s)[0])
    corrections, added = Corrections(study.runs[study.sources[0].run]), []
    # New episodes come first, with all their members, so that each keeps one id throughout.
    for list_changes in _list_new_episodes, _list_member_changes:
        slices = [_keep_seen(each) for each in slice_run(study, coded)]
        changes = list(list_changes(slices, frozenset(coding.people)))
        if planned := list(_to_corrections(study, changes, f"from {coding.name}")):
            added += corrections.add(*planned)
            study.reread_corrections()
    return added


def _snap_to_frames(study: Study, stays: Sequence[Interval]) -> list[Interval]:
    """A frame is in a stay if it starts within it, as it is for a correction."""
    frames = study.fetch(f"SELECT start_s, end_s FROM {ticks(study)} ORDER BY tick")
    edges = np.unique([to_ms(time_s) for column in frames.columns for time_s in column.to_pylist()])

    def snap(time_s: float) -> float:
        return float(edges[np.searchsorted(edges[:-1], to_ms(time_s))] / 1000)

    return [stay._replace(start_s=snap(stay.start_s), end_s=snap(stay.end_s)) for stay in stays]


def _keep_seen(moment: Slice) -> Slice:
    # Someone's membership may be bridged over a time in which they are not seen.
    seen = moment.present
    coded, found = (
        {group & seen: label for group, label in groups.items() if len(group & seen) > 1}
        for groups in (moment.coded, moment.found)
    )
    return replace(moment, coded=coded, found=found)


def _list_new_episodes(slices: Sequence[Slice], _: Members) -> Iterator[Change]:
    episodes: list[Change] = []
    going: dict[Members, int] = {}
    for each in slices:
        new = [g for g in each.coded if g not in follow_groups(each.found, each.coded)]
        before = {group: n for group, n in going.items() if episodes[n][4] == each.start_s}
        followed, going = follow_groups(before, new), {}
        for group in new:
            if group not in followed:
                episodes.append(("add_episode", group, None, each.start_s, each.end_s))
            going[group] = number = (
                before[followed[group]] if group in followed else len(episodes) - 1
            )
            action, members, label, start_s, _end_s = episodes[number]
            episodes[number] = action, members | group, label, start_s, each.end_s
    return iter(episodes)


def _list_member_changes(slices: Sequence[Slice], named: Members) -> Iterator[Change]:
    ranges: dict[tuple[str, Members, str | None], list[float]] = defaultdict(list)
    for each in slices:
        followed = follow_groups(each.found, each.coded)
        changes: list[tuple[str, Members, str | None]] = [
            ("add_episode", group, None) for group in each.coded if group not in followed
        ]
        moves = [("add_member", g - old, each.found[old]) for g, old in followed.items()]
        leaving = named.intersection(frozenset().union(*each.found)).difference(*each.coded)
        for action, people, episode in [*moves, ("remove_member", leaving, None)]:
            changes += [(action, frozenset([person]), episode) for person in people]
        for change in changes:
            edges = ranges[change]
            edges[-1:] = (
                [each.end_s]
                if edges[-1:] == [each.start_s]
                else [*edges[-1:], each.start_s, each.end_s]
            )
    # People who move at the same times share a line.
    shared: dict[tuple[str, str | None, float, float], Members] = defaultdict(frozenset)
    for (action, people, episode), edges in ranges.items():
        for start_s, end_s in zip(edges[::2], edges[1::2], strict=True):
            if action == "add_episode":
                yield action, people, None, start_s, end_s
            else:
                shared[action, episode, start_s, end_s] |= people
    for (action, episode, start_s, end_s), people in shared.items():
        yield action, people, episode, start_s, end_s


def _to_corrections(study: Study, changes: list[Change], note: str) -> Iterator[Correction]:
    tracks: dict[str, list[Interval]] = defaultdict(list)
    for stay in fetch_stays(
        study, f"SELECT start_s, end_s, person, person_id FROM {sightings(study)}"
    ):
        tracks[stay.members[0]].append(stay)
    # An episode may pass from one id to another.
    groups: dict[str, list[Interval]] = defaultdict(list)
    for stay in fetch_stays(study, _select_group_ids(study)):
        groups[stay.members[0]].append(stay)
    kind = "walking" if study.filters.kind == "walking" else ""
    # A group must still have members when others are added to it, so additions go first.
    for action, people, episode, start_s, end_s in sorted(changes, key=_order):
        parts = (
            _clip(groups[episode], start_s, end_s) if episode else [Interval(start_s, end_s, ())]
        )
        for part in parts:
            own = [t for person in people for t in _clip(tracks[person], part.start_s, part.end_s)]
            yield Correction(
                action,
                sorted({int(track.label or 0) for track in own}),
                None if part.label is None else int(part.label),
                part.start_s,
                part.end_s,
                kind if action == "add_episode" else "",
                note=note,
            )


def _select_group_ids(study: Study) -> str:
    return f"""
        SELECT min(start_s), max(end_s), episode::VARCHAR, group_id
        FROM {member_episodes(study)} JOIN {pieces(study)} USING (piece, group_id)
        WHERE episode IS NOT NULL GROUP BY episode, group_id"""


def _order(change: Change) -> tuple:
    return (
        ["add_member", "add_episode", "remove_member"].index(change[0]),
        change[3],
        sorted(change[1]),
    )


def _clip(stays: Sequence[Interval], start_s: float, end_s: float) -> list[Interval]:
    clipped = (
        s._replace(
            start_s=max(to_ms(s.start_s) / 1000, start_s), end_s=min(to_ms(s.end_s) / 1000, end_s)
        )
        for s in stays
    )
    return [stay for stay in clipped if stay.start_s < stay.end_s]
