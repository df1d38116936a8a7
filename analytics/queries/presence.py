"""Who was seen when: the spans on which every question about people is built."""

from analytics.errors import QueryError
from analytics.queries.floor import is_marked, mark_zones
from analytics.queries.spans import OVERLAP, OVERLAPS, add_times, find_spans
from analytics.queries.study import Study, working_table
from analytics.queries.tracks import is_in_posture, tracks


@working_table
def stored_person_spans(study: Study) -> str:
    """Spans over which a stored track is there in one posture and zone, and `placed` or not."""
    columns = "person_id AS stored_id, x_m IS NOT NULL AS placed, posture"
    return find_spans(
        study,
        "people",
        ["stored_id", "placed", "posture", "zones"],
        lambda source: f"{columns}, {mark_zones(study, source)} AS zones",
    )


@working_table
def person_spans(study: Study) -> str:
    """The same, cut where a track changes person, with the columns of `tracks`."""
    return add_times(
        study,
        f"""
        SELECT stored_id, person_id, who, person, named, chosen, placed, posture, zones, {OVERLAP}
        FROM {stored_person_spans(study)} a JOIN {tracks(study)} b USING (src, stored_id)
        WHERE {OVERLAPS}""",
    )


@working_table
def sightings(study: Study) -> str:
    """The spans within the zone, posture and person filters."""
    check_names(study)
    return f"""
        FROM {person_spans(study)}
        WHERE chosen AND {is_marked(study, "zones")} AND {is_in_posture(study)}"""


def sum_posture(posture: str) -> str:
    """SQL that adds up `sightings` in one posture. It is null where no posture is known."""
    return f"sum((end_s - start_s) * (posture = '{posture}')::INT)"


def check_names(study: Study) -> None:
    """Refuses a name that would be in two places of one source at once."""
    if not study.names_files:
        return
    clashes = study.fetch(f"""
        SELECT person, lag(person_id) OVER w AS other, person_id, first_frame, source
        FROM {person_spans(study)} JOIN work.sources USING (src)
        WINDOW w AS (PARTITION BY src, who ORDER BY first_tick, person_id)
        QUALIFY first_tick <= lag(last_tick) OVER w
        ORDER BY first_tick LIMIT 1""")
    for clash in clashes.to_pylist():
        raise QueryError(
            "{person!r} would be in two places at once: tracks {other} and {person_id} are both in "
            "frame {first_frame} of {source!r}. Rename one, or use the role column for what "
            "several people share.".format(**clash)
        )
