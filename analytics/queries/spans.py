"""From rows per frame to spans of time, which are thousands of times fewer."""

from collections.abc import Callable, Sequence

from analytics.queries.study import Study
from analytics.queries.ticks import select_ticked, ticks
from analytics.store.schema import SCHEMAS
from analytics.store.source_rows import SourceRows

_BLOCK = 60  # ticks, one for each bit of an integer
# SQL on two spans, a and b: whether they share a tick, and those that they share.
OVERLAPS = "a.first_tick <= b.last_tick AND b.first_tick <= a.last_tick"
OVERLAP = """greatest(a.first_tick, b.first_tick) AS first_tick,
             least(a.last_tick, b.last_tick) AS last_tick"""


def find_spans(
    study: Study,
    table: str,
    keys: Sequence[str],
    label: Callable[[SourceRows | None], str],
    means: Sequence[str] = (),
) -> str:
    """SQL for the longest series of ticks over which a stored table has a row with equal `keys`.

    `label` gives the SQL of the columns that `keys` and `means` name, for one source's rows.
    """
    scans = [
        f"SELECT tick, {label(s)} FROM {select_ticked(study, s, table)}" for s in study.sources
    ]
    if not scans:
        nothing = study.store("nothing", SCHEMAS[table].empty_table())
        scans = [f"SELECT 0::BIGINT AS tick, {label(None)} FROM {nothing}"]
    return gather_spans(study, " UNION ALL ".join(scans), keys, means)


def gather_spans(study: Study, rows: str, keys: Sequence[str], means: Sequence[str] = ()) -> str:
    """The same for any rows that have a `tick`.

    Sorting millions of rows to find the series is slow. So each block of ticks is first summed
    into one integer, with a bit for each tick that has the row, and only the blocks are sorted.
    """
    key = ", ".join(keys)
    parts = f"""
        WITH blocks AS (
            SELECT {key}, tick // {_BLOCK} * {_BLOCK} AS base,
                   bit_or(1::BIGINT << (tick % {_BLOCK})) AS bits,
                   {"".join(f"avg({name}) AS {name}, " for name in means)}
            FROM ({rows}) GROUP BY {key}, base
        )
        SELECT *, base + unnest({_list_bits("bits & ~(bits << 1)")}) AS first_tick,
                  base + unnest({_list_bits("bits & ~(bits >> 1)")}) AS last_tick
        FROM blocks"""
    return merge_spans(study, parts, keys, means)


def merge_spans(study: Study, parts: str, keys: Sequence[str], means: Sequence[str] = ()) -> str:
    """The same for parts of spans, from `first_tick` to `last_tick`."""
    key = ", ".join(keys)
    spans = f"""
        WITH numbered AS (
            SELECT *, last_tick - first_tick + 1 AS length,
                   last_tick - sum(length) OVER (PARTITION BY {key} ORDER BY first_tick) AS series
            FROM ({parts})
        )
        SELECT {key}, min(first_tick) AS first_tick, max(last_tick) AS last_tick,
               {"".join(f"sum({n} * length) / sum(length) AS {n}, " for n in means)}
        FROM numbered GROUP BY {key}, series"""
    return add_times(study, spans)


def add_times(study: Study, spans: str) -> str:
    """SQL that adds source, stretch, times and frames to spans of `first_tick` to `last_tick`."""
    return f"""
        SELECT a.src, a.stretch, a.start_s, z.end_s, a.frame AS first_frame, z.frame AS last_frame,
               spans.*
        FROM {ticks(study)} z JOIN ({ticks(study)} a JOIN ({spans}) spans ON a.tick = first_tick)
        ON z.tick = last_tick"""


def join_spans(study: Study, spans: str, key: str) -> str:
    """SQL that adds `spell` to spans: equal for those of one `key` with only bridged gaps between.

    Spells shorter than the minimum duration are left out. Nothing bridges an outage.
    """
    window = f"PARTITION BY stretch, {key}"
    return f"""
        WITH marked AS (
            SELECT *, start_s - lag(end_s) OVER ({window} ORDER BY start_s) AS gap_s FROM ({spans})
        ), numbered AS (
            SELECT *, count_if(gap_s IS NULL OR NOT {is_bridged(study, "gap_s")})
                      OVER ({window} ORDER BY start_s) AS spell
            FROM marked
        )
        FROM numbered WINDOW whole AS ({window}, spell)
        QUALIFY {is_long(study, "max(end_s) OVER whole - min(start_s) OVER whole")}"""


# Differences of times carry rounding errors, which must not decide a limit that is met exactly.
ROUNDING_S = 1e-6


def is_bridged(study: Study, gap_s: str) -> str:
    return f"({gap_s} <= {study.bridge_s + ROUNDING_S!r})"


def is_long(study: Study, duration_s: str) -> str:
    return f"({duration_s} >= {study.min_duration_s - ROUNDING_S!r})"


def _list_bits(bits: str) -> str:
    """SQL for the places of the set bits. Nearly always there is just one."""
    return f"""
        CASE WHEN bit_count({bits}) = 1 THEN [bit_count(({bits}) - 1)::BIGINT]
        ELSE [place FOR place IN range({_BLOCK}) IF (({bits}) >> place) & 1 = 1] END"""
