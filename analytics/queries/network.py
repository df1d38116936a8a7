"""Each person's place in the contact network."""

import pyarrow as pa

from analytics.queries.notes import question
from analytics.queries.study import Study
from analytics.queries.tracks import persons

_MEASURES = pa.schema(
    {
        "unit": pa.int32(),
        "who": pa.int64(),
        "degree": pa.int64(),
        "strength_s": pa.float64(),
        "betweenness": pa.float64(),
        "community": pa.int64(),
    }
)


@question
def compute_network(study: Study) -> pa.Table:
    """Each person's degree, strength, betweenness and community."""
    from analytics.queries.graphs import add_betweenness, build_graphs  # slow to import

    rows = [
        {"unit": unit, "who": who, **measures}
        for unit, graph in build_graphs(study).items()
        for who, measures in add_betweenness(graph).nodes(data=True)
    ]
    measures = study.store("network", pa.Table.from_pylist(rows, _MEASURES))
    return study.answer(f"""
        SELECT run, source, person, role, degree, strength_s, betweenness, community
        FROM {measures} JOIN {persons(study)} USING (who) JOIN work.units USING (unit)
        WHERE chosen ORDER BY unit, who""")
