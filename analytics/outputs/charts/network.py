"""Chooses whom the picture of the contact network shows, and where."""

import networkx as nx

from analytics.queries import Study
from analytics.queries.graphs import build_graphs
from analytics.queries.people import track_times
from analytics.queries.tracks import persons

MOST_NODES = 60  # whose names stay readable on a page


def lay_out_network(study: Study) -> dict:
    """The people with most time in company. Each connected part is laid out in a box of its own."""
    whole = next(iter(build_graphs(study).values()), nx.Graph())
    people = {row["who"]: row for row in study.fetch(f"FROM {persons(study)}").to_pylist()}
    ties = [edge for edge in whole.edges if any(people[who]["chosen"] for who in edge)]
    linked = whole.edge_subgraph(ties)
    # Taking the strongest ties keeps everyone's partner in the picture.
    kept: dict[int, None] = {}
    for a, b, _ in sorted(linked.edges(data="weight"), key=lambda edge: -edge[2]):
        if len(kept.keys() | {a, b}) <= MOST_NODES:
            kept |= {a: None, b: None}
    graph = nx.Graph(linked.subgraph(kept))
    graph.remove_nodes_from(list(nx.isolates(graph)))
    parts = sorted(map(sorted, nx.connected_components(graph)), key=lambda c: (-len(c), c))
    seen = set(study.fetch(f"SELECT DISTINCT who FROM {track_times(study)}")[0].to_pylist())
    return {
        "parts": [
            [
                {"id": who, "name": people[who]["person"], "x": x, "y": y, **graph.nodes[who]}
                for who, (x, y) in _lay_out(graph.subgraph(part)).items()
            ]
            for part in parts
        ],
        "edges": list(graph.edges(data="weight")),
        "hidden": len(linked) - len(graph),
        "alone": len(seen - set(linked)),
    }


def _lay_out(part: nx.Graph) -> dict[int, list[float]]:
    """Within [-1, 1]. A tie's length falls slowly with its time, so that no cluster collapses."""
    longest_s = max(seconds for *_, seconds in part.edges(data="weight"))
    lengths = nx.Graph()
    lengths.add_weighted_edges_from(
        (a, b, 3 - 2 * (seconds / longest_s) ** 0.5) for a, b, seconds in part.edges(data="weight")
    )
    return {who: xy.round(3).tolist() for who, xy in nx.kamada_kawai_layout(lengths).items()}
