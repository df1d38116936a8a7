"""The contact network: whole as GraphML, and over time as GEXF and SocioPatterns lists."""

from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element

import networkx as nx
import pyarrow.csv

from analytics.durations import parse_duration
from analytics.errors import QueryError
from analytics.outputs.export.files import add, create, write_xml
from analytics.queries import Study
from analytics.queries.graphs import add_betweenness, build_graphs
from analytics.queries.meetings import meetings
from analytics.queries.notes import list_notes
from analytics.queries.presence import sightings
from analytics.queries.spans import ROUNDING_S
from analytics.queries.ticks import stretches
from analytics.queries.tracks import persons

_NODE_ATTRIBUTES = {
    "role": "string",
    "degree": "integer",
    "strength_s": "double",
    "betweenness": "double",
    "community": "integer",
}


def write_graphml(study: Study, out: Path) -> list[Path]:
    """Edges are weighted by seconds together."""
    if len(study.sources) > 1 and not study.filters.sum_sources:
        study.require_one_source("without --sum, a GraphML file")
    graph = _build_graph(study)
    if notes := list_notes(study):
        graph.graph["notes"] = " ".join(notes)
    with create(out) as file:
        nx.write_graphml(graph, file, named_key_ids=True)
    return [out]


def write_gexf(study: Study, out: Path) -> list[Path]:
    """The same network, with the spells of `time_s` in which each node and edge is there."""
    _refuse_several_sources(study, "a GEXF file")
    graph = _build_graph(study)
    everyone = study.narrow(person=()) if study.filters.person else study
    seen = _list_spells(everyone, f"SELECT [who] AS key, * FROM {sightings(everyone)}")
    met = _list_spells(study, f"SELECT [who_a, who_b] AS key, * FROM {meetings(study)}")
    root = Element("gexf", xmlns="http://www.gexf.net/1.2draft", version="1.2")
    body = add(root, "graph", defaultedgetype="undirected", mode="dynamic", timeformat="double")
    for owner, kinds in ("node", _NODE_ATTRIBUTES), ("edge", {"meetings": "integer"}):
        declared = add(body, "attributes", **{"class": owner, "mode": "static"})
        for name, kind in kinds.items():
            add(declared, "attribute", id=name, title=name, type=kind)
    nodes, edges, numbers = add(body, "nodes"), add(body, "edges"), count()
    for who, values in graph.nodes(data=True):
        node = add(nodes, "node", id=who, label=values.pop("label"))
        _describe(node, values, seen.get((who,), []))
    for a, b, values in graph.edges(data=True):
        edge = add(edges, "edge", id=next(numbers), source=a, target=b, weight=values.pop("weight"))
        _describe(edge, values, met[min(a, b), max(a, b)])
    return write_xml(study, out, root)


def write_sociopatterns(study: Study, out: Path, every: float | str = 20) -> list[Path]:
    """A line `t i j` for each pair that was together in the interval that ends at `t`."""
    _refuse_several_sources(study, "a SocioPatterns list")
    step = parse_duration(every)
    if step < 1 or step % 1:
        raise QueryError("a SocioPatterns list needs whole seconds for --every.")
    contacts = study.db.sql(f"""
        WITH shifted AS (
            SELECT a.number AS id_a, b.number AS id_b, coalesce(epoch_s, 0) AS shift,
                   floor((m.start_s + shift + {ROUNDING_S}) / {step})::BIGINT AS first,
                   ceil((m.end_s + shift - {ROUNDING_S}) / {step})::BIGINT AS last
            FROM {meetings(study)} m JOIN {stretches(study)} USING (stretch)
            JOIN {persons(study)} a ON a.who = who_a JOIN {persons(study)} b ON b.who = who_b
            WHERE a.chosen OR b.chosen
        )
        SELECT DISTINCT * FROM (
            SELECT unnest(range(first + 1, last + 1)) * {int(step)} AS t,
                   least(id_a, id_b) AS i, greatest(id_a, id_b) AS j FROM shifted
        ) ORDER BY ALL""").to_arrow_reader()
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
    with create(out) as file:
        for batch in contacts:
            pyarrow.csv.write_csv(batch, file, options)
    return [out]


def _refuse_several_sources(study: Study, purpose: str) -> None:
    study.require_times(purpose)
    if len(study.sources) > 1:
        study.require_one_source(purpose)


def _build_graph(study: Study) -> nx.Graph:
    """With a person filter, the chosen people and their partners."""
    graph = add_betweenness(next(iter(build_graphs(study).values()), nx.Graph()))
    chosen = set()
    for row in study.fetch(f"FROM {persons(study)}").to_pylist():
        if row["who"] in graph:
            graph.nodes[row["who"]]["label"] = row["person"]
            graph.nodes[row["who"]].update({"role": row["role"]} if row["role"] else {})
            chosen |= {row["who"]} if row["chosen"] else set()
    graph.remove_edges_from([edge for edge in graph.edges if chosen.isdisjoint(edge)])
    graph.remove_nodes_from(set(nx.isolates(graph)) - chosen)
    return graph


def _list_spells(study: Study, spans: str) -> dict[tuple, list[list[float]]]:
    """The spans of each key, with those that touch joined."""
    spells: dict[tuple, list[list[float]]] = {}
    for row in study.fetch(f"SELECT key, start_s, end_s FROM ({spans}) ORDER BY 2").to_pylist():
        own = spells.setdefault(tuple(row["key"]), [])
        if own and own[-1][1] >= row["start_s"]:
            own[-1][1] = row["end_s"]
        else:
            own.append([row["start_s"], row["end_s"]])
    return spells


def _describe(element: Element, values: dict, spells: list[list[float]]) -> None:
    listed = add(element, "attvalues")
    for name, value in values.items():
        add(listed, "attvalue", **{"for": name, "value": value})
    if spells:
        listed = add(element, "spells")
        for start, end in spells:
            add(listed, "spell", start=f"{start:.3f}", end=f"{end:.3f}")
