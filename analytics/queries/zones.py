"""Dwell time and group time per named floor area."""

from collections.abc import Iterator

import pyarrow as pa

from analytics.errors import QueryError
from analytics.queries import floor
from analytics.queries.groups import stored_group_spans
from analytics.queries.notes import question
from analytics.queries.people import sum_totals
from analytics.queries.presence import stored_person_spans
from analytics.queries.study import Study
from analytics.queries.ticks import stretches
from analytics.queries.tracks import tracks
from analytics.store.source_rows import quote


@question
def compute_zones(study: Study) -> pa.Table:
    """Each row is the totals with `--zone` set to that zone."""
    floor.refuse_unknown_zones(study)
    if not floor.list_zone_names(study) and len(study.fetch(f"FROM {tracks(study)} LIMIT 1")):
        raise QueryError(
            "no zones are defined: draw them under [camera.zones] in a file given with --config."
        )
    tables = [_summarise(study, name, within) for name, within in _narrow_to_zones(study)]
    return pa.concat_tables(tables or [_summarise(study, "", study)])


def _narrow_to_zones(study: Study) -> Iterator[tuple[str, Study]]:
    """One scan of the stored rows serves many zones."""
    known = floor.list_zone_names(study)
    for first in range(0, len(known), floor.ZONES_PER_SCAN):
        some = known[first : first + floor.ZONES_PER_SCAN]
        names = [name for name in some if name in (study.filters.zone or known)]
        scan = study.narrow(zone=names)
        for name in names:
            within = study.narrow(zone=name)
            within.adopt(scan, stretches, stored_person_spans, stored_group_spans, tracks)
            with within.db:
                yield name, within


def _summarise(study: Study, name: str, within: Study) -> pa.Table:
    having = [source.src for source in study.sources if name in floor.list_zones(study, source)]
    return study.answer(f"""
        SELECT t.run, t.source, {quote(name)} AS zone, person_minutes, in_group_minutes,
               alone_minutes, in_group_share, group_minutes, episodes, tracks, median_track_s,
               seated_minutes, standing_minutes
        FROM {study.store("zone_totals", sum_totals(within))} t JOIN work.units u
        ON (t.run, t.source) IS NOT DISTINCT FROM (u.run, u.source)
        WHERE unit IN (SELECT unit FROM work.sources WHERE src IN {having}) ORDER BY unit""")
