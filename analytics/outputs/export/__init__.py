"""A run's answers in the formats of other tools (docs/exports.md)."""

from collections.abc import Callable
from pathlib import Path

from analytics.outputs.export.elan import write_elan
from analytics.outputs.export.networks import write_gexf, write_graphml, write_sociopatterns
from analytics.outputs.export.tables import write_answers, write_mot, write_totals

EXPORTS: dict[str, Callable[..., list[Path]]] = {
    "csv": write_answers,
    "totals": write_totals,
    "gexf": write_gexf,
    "graphml": write_graphml,
    "sociopatterns": write_sociopatterns,
    "elan": write_elan,
    "mot": write_mot,
}
