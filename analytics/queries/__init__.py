"""Answers from a run's tables (docs/queries.md).

>>> compute_pairs(Study("RUN", start="10m", min_duration=5)).to_pandas()
"""

from analytics.queries.catalog import QUERIES
from analytics.queries.episodes import compute_episodes, compute_memberships
from analytics.queries.network import compute_network
from analytics.queries.pairs import compute_pairs
from analytics.queries.people import compute_coverage, compute_people, compute_totals
from analytics.queries.show import print_episodes
from analytics.queries.sql import run_sql
from analytics.queries.stops import compute_paths, compute_stops
from analytics.queries.study import Study
from analytics.queries.timeline import compute_comparison, compute_timeline
from analytics.queries.zones import compute_zones

__all__ = [
    "QUERIES",
    "Study",
    "compute_comparison",
    "compute_coverage",
    "compute_episodes",
    "compute_memberships",
    "compute_network",
    "compute_pairs",
    "compute_paths",
    "compute_people",
    "compute_stops",
    "compute_timeline",
    "compute_totals",
    "compute_zones",
    "print_episodes",
    "run_sql",
]
