"""A run's answers in the formats of other tools (docs/exports.md)."""

from collections.abc import Callable
from pathlib import Path

from analytics.errors import QueryError
from analytics.outputs.export.elan import write_elan
from analytics.outputs.export.files import refuse_inputs
from analytics.outputs.export.networks import write_gexf, write_graphml, write_sociopatterns
from analytics.outputs.export.tables import write_answers, write_mot, write_totals
from analytics.queries import Study
from analytics.queries.notes import tell_notes
from analytics.store.guard import refuse_inside_run

EXPORTS: dict[str, Callable[..., list[Path]]] = {
    "csv": write_answers,
    "totals": write_totals,
    "gexf": write_gexf,
    "graphml": write_graphml,
    "sociopatterns": write_sociopatterns,
    "elan": write_elan,
    "mot": write_mot,
}
WITH_INTERVALS = ("csv", "totals", "sociopatterns")


def export(study: Study, out: Path, form: str, every: float | str | None = None) -> list[Path]:
    """Writes one of `EXPORTS`, and returns the paths of its files."""
    if form not in EXPORTS:
        raise QueryError(f"there is no format {form!r}: choose from {', '.join(EXPORTS)}.")
    if every and form not in WITH_INTERVALS:
        raise QueryError(f"the {form} format has no intervals: leave out --every.")
    refuse_inside_run(out)
    refuse_inputs(study, out)
    paths = EXPORTS[form](study, out, *([every] if every else []))
    tell_notes(study)
    return paths
