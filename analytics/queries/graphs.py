"""The contact network: people joined by the time they spent together."""

import networkx as nx

from analytics.queries.pairs import ties
from analytics.queries.people import track_times
from analytics.queries.study import Study

# Exact betweenness grows with the square of a network, so larger ones sample this many nodes.
MOST_EXACT_NODES = 300


def build_graphs(study: Study) -> dict[int, nx.Graph]:
    """For each unit, everyone by `who`. A person's place in a network depends on all the others."""
    study.require_times("a network weighted by time together")
    everyone = study.narrow(person=()) if study.filters.person else study
    graphs: dict[int, nx.Graph] = {}
    nodes = everyone.fetch(f"SELECT DISTINCT unit, who FROM {track_times(everyone)} ORDER BY ALL")
    for node in nodes.to_pylist():
        graphs.setdefault(node["unit"], nx.Graph()).add_node(node["who"])
    for tie in study.fetch(f"FROM {ties(study)} WHERE together_s > 0 ORDER BY ALL").to_pylist():
        seconds = round(tie["together_s"], 6)
        graphs.setdefault(tie["unit"], nx.Graph()).add_edge(
            tie["who_a"], tie["who_b"], weight=seconds, meetings=tie["meetings"]
        )
    for graph in graphs.values():
        _add_cheap_measures(graph)
    return graphs


def _add_cheap_measures(graph: nx.Graph) -> None:
    nx.set_node_attributes(graph, dict(graph.degree), "degree")
    strengths = {node: float(seconds) for node, seconds in graph.degree(weight="weight")}
    nx.set_node_attributes(graph, strengths, "strength_s")
    linked = graph.edge_subgraph(graph.edges).copy()
    communities = nx.community.louvain_communities(linked, seed=0) if linked else []
    for number, members in enumerate(sorted(communities, key=lambda c: (-len(c), min(c))), 1):
        nx.set_node_attributes(graph, dict.fromkeys(members, number), "community")


def add_betweenness(graph: nx.Graph) -> nx.Graph:
    """The share of all pairs' shortest paths through each node. A longer tie is a shorter step."""
    pairs = max((len(graph) - 1) * (len(graph) - 2) / 2, 1)
    shares = dict.fromkeys(graph, 0.0)
    for members in nx.connected_components(graph):
        if len(members) > 2:
            part = nx.Graph()
            ties = graph.edges(sorted(members), data="weight")
            part.add_weighted_edges_from((a, b, 1 / seconds) for a, b, seconds in ties)
            sample = MOST_EXACT_NODES if len(members) > MOST_EXACT_NODES else None
            paths = nx.betweenness_centrality(part, sample, False, "weight", seed=0)
            shares |= {node: count / pairs for node, count in paths.items()}
    nx.set_node_attributes(graph, shares, "betweenness")
    return graph
