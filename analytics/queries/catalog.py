"""Every query by name. A query is a function from a study to an Arrow table."""

from collections.abc import Callable

import pyarrow as pa

from analytics.queries.episodes import compute_episodes, compute_memberships
from analytics.queries.network import compute_network
from analytics.queries.pairs import compute_pairs
from analytics.queries.people import compute_coverage, compute_people, compute_totals
from analytics.queries.stops import compute_paths, compute_stops
from analytics.queries.timeline import compute_comparison, compute_timeline
from analytics.queries.zones import compute_zones

QUERIES: dict[str, Callable[..., pa.Table]] = {
    "totals": compute_totals,
    "episodes": compute_episodes,
    "memberships": compute_memberships,
    "pairs": compute_pairs,
    "people": compute_people,
    "timeline": compute_timeline,
    "zones": compute_zones,
    "network": compute_network,
    "coverage": compute_coverage,
    "stops": compute_stops,
    "paths": compute_paths,
    "compare": compute_comparison,
}
