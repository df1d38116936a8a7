"""How well two accounts of groups agree, with intervals from a block bootstrap."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pyarrow as pa
from scipy import special

from analytics.checking.slices import Members, Range, Slice, follow_groups
from analytics.fitting.evaluate import TOLERANCES, count_matches

CONFIDENCE = 0.95  # as papers quote
RESAMPLES = 2000  # fifty fall beyond each end of an interval
FEWEST_BLOCKS, MOST_BLOCKS = 3, 200  # fewer give no spread to speak of; more only cost time
# In a block. An error outlasts a meeting: with 1, benchmarks/intervals.py held 82 to 87 of 100.
BLOCK_MEETINGS = 4
SIDES = "coded", "found"
# What a study publishes, in the minutes that each slice adds to it.
TIME_FIGURES = "pair_minutes", "in_group_minutes", "alone_minutes", "group_minutes"
_EITHER_SIDE = np.array([-0.25, 0.25])  # of the middle, for an even count

Pair = tuple[str, str]
Span = tuple[int, int]  # slices, from the first to before the second


@dataclass(frozen=True)
class Measure:
    """`low` and `high` bound `value`. A ratio is `found` over `coded`. None is undefined."""

    value: float | None
    low: float | None
    high: float | None
    coded: float | None = None
    found: float | None = None


@dataclass(frozen=True)
class Agreement:
    """Scores by name (docs/checking.md), as in `agreement["kappa"].value`."""

    measures: dict[str, Measure]
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> Measure:
        return self.measures[name]

    def to_table(self) -> pa.Table:
        schema = [("measure", pa.string()), *((n, pa.float64()) for n in Measure.__annotations__)]
        rows = [{"measure": name, **vars(measure)} for name, measure in self.measures.items()]
        return pa.Table.from_pylist(rows, pa.schema(schema))

    def to_dict(self) -> dict[str, float | None]:
        """Flat: kappa, kappa_low, kappa_high and so on."""
        return {
            name + ("" if part == "value" else f"_{part}"): number
            for name, measure in self.measures.items()
            for part, number in vars(measure).items()
            if part == "value" or number is not None
        }


def score_moments(moments: Sequence[Slice]) -> Agreement:
    """For moments drawn independently, which count alike. They give ratios, but no minutes."""
    weights = _resample(len(moments))
    counts = [_count(moment) for moment in moments]
    sums = {name: weights @ [each[name] for each in counts] for name in counts[0]}
    measures = _measure_sums(sums, len(moments))
    return Agreement({name: Measure(m.value, m.low, m.high) for name, m in measures.items()})


def score_slices(slices: Sequence[Slice]) -> Agreement:
    """For unbroken time. Errors last about as long as meetings do, so blocks span several."""
    clock = np.cumsum([0, *(each.end_s - each.start_s for each in slices)])  # without the outages
    meetings = {side: _list_meetings(slices, side) for side in SIDES}
    lengths = np.array([clock[b] - clock[a] for own in meetings["coded"].values() for a, b in own])
    # Weighted by length, since the long meetings hold most of the time.
    usual_s = (lengths**2).sum() / lengths.sum() if len(lengths) else 0
    wanted = clock[-1] / (BLOCK_MEETINGS * usual_s) if usual_s else FEWEST_BLOCKS
    blocks = int(np.clip(wanted, FEWEST_BLOCKS, MOST_BLOCKS))
    edges, weights = np.linspace(0, clock[-1], blocks + 1), _resample(blocks)
    counts, minutes = [_count(each) for each in slices], np.diff(clock) / 60
    totals = {name: np.r_[0, np.cumsum(minutes * [c[name] for c in counts])] for name in counts[0]}
    sums = {name: weights @ np.diff(np.interp(edges, clock, t)) for name, t in totals.items()}
    measures = _measure_sums(sums, blocks)

    def weigh(firsts: Sequence[int]) -> Iterator[np.ndarray]:
        """How often each resample holds each of these slices."""
        block = np.searchsorted(edges, clock[np.array(firsts, int)], "right") - 1
        return (row[block.clip(max=blocks - 1)] for row in weights)

    episodes = {side: _list_episodes(slices, side) for side in SIDES}
    spans = {side: [span for own in meetings[side].values() for span in own] for side in SIDES}
    for name, listed in ("meetings", spans), ("episodes", episodes):
        numbers = [np.array([w.sum() for w in weigh([a for a, _ in listed[s]])]) for s in SIDES]
        measures[f"{name}_ratio"] = _compare(numbers[0], numbers[1], blocks)
    medians = [
        _find_medians([clock[b] - clock[a] for a, b in own], weigh([a for a, _ in own]))
        for own in episodes.values()
    ]
    measures["median_episode_s_ratio"] = _compare(medians[0], medians[1], blocks)
    for name, errors in _list_timing_errors(slices, meetings["coded"], meetings["found"]).items():
        firsts, seconds = [first for first, _ in errors], np.array([s for _, s in errors])
        signed, absolute = (_find_medians(s, weigh(firsts)) for s in (seconds, np.abs(seconds)))
        measures[f"{name}_error_s"] = _summarise(signed, blocks)
        measures[f"{name}_absolute_error_s"] = _summarise(absolute, blocks, (0, math.inf))
    notes = [
        f"The {clock[-1] / 60:.1f} minutes scored are under {FEWEST_BLOCKS * BLOCK_MEETINGS} times "
        "as long as a meeting, so the intervals may be too narrow: code more."
    ]
    return Agreement(measures, notes if wanted < FEWEST_BLOCKS else [])


def _list_pairs(groups: Collection[Members]) -> set[Pair]:
    return {pair for group in groups for pair in combinations(sorted(group), 2)}


def _count(moment: Slice) -> dict[str, int]:
    people = len(moment.present.union(*moment.coded, *moment.found))
    counts = {
        "pairs": math.comb(people, 2),
        "pairs_hit": sum(math.comb(len(a & b), 2) for a in moment.coded for b in moment.found),
    }
    for name, tolerance in TOLERANCES.items():
        counts[f"{name}_hit"] = count_matches(list(moment.coded), list(moment.found), tolerance)
    for side in SIDES:
        sizes = list(map(len, getattr(moment, side)))
        figures = sum(math.comb(n, 2) for n in sizes), sum(sizes), people - sum(sizes), len(sizes)
        counts |= {f"{side}_{name}": n for name, n in zip(TIME_FIGURES, figures, strict=True)}
    return counts


def _resample(blocks: int) -> np.ndarray:
    """How often each block is drawn. The first row is the data as they are."""
    drawn = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    return np.vstack([np.ones(blocks), drawn])


def _measure_sums(sums: dict[str, np.ndarray], blocks: int) -> dict[str, Measure]:
    hit, pairs = sums["pairs_hit"], sums["pairs"]
    coded, found = (sums[f"{side}_pair_minutes"] for side in SIDES)
    # Cohen's kappa of "together or not", in the form that it takes for two classes.
    apart = coded * (pairs - found) + found * (pairs - coded)
    series = {"kappa": 1 - _divide(pairs * (coded + found - 2 * hit), apart)}
    for name in "pairs", *TOLERANCES:
        hit, figure = sums[f"{name}_hit"], "pair_minutes" if name == "pairs" else "group_minutes"
        coded, found = (sums[f"{side}_{figure}"] for side in SIDES)
        series[f"precision_{name}"] = _divide(hit, found)
        series[f"recall_{name}"] = _divide(hit, coded)
        series[f"f1_{name}"] = _divide(2 * hit, coded + found)
    scores = {n: _summarise(v, blocks, (-1 if n == "kappa" else 0, 1)) for n, v in series.items()}
    return scores | {
        f"{name}_ratio": _compare(sums[f"coded_{name}"], sums[f"found_{name}"], blocks)
        for name in TIME_FIGURES
    }


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 1e-12, bottom, np.nan)


def _compare(coded: np.ndarray, found: np.ndarray, blocks: int) -> Measure:
    ratio = _summarise(_divide(found, coded), blocks, (0, math.inf))
    return Measure(ratio.value, ratio.low, ratio.high, _round(coded[0]), _round(found[0]))


def _summarise(values: np.ndarray, blocks: int, limits: Range = (-math.inf, math.inf)) -> Measure:
    """Percentiles, widened as Student's t widens a normal interval: few blocks vary too little."""
    value, drawn = values[0], values[1:][np.isfinite(values[1:])]
    if blocks < 2 or not len(drawn):
        return Measure(_round(value), None, None)
    tail = (1 - CONFIDENCE) / 2
    widening = special.stdtrit(blocks - 1, tail) / special.ndtri(tail) / math.sqrt(1 - 1 / blocks)
    low, high = np.clip(value + widening * (np.quantile(drawn, [tail, 1 - tail]) - value), *limits)
    return Measure(_round(value), _round(low), _round(high))


def _round(number: float) -> float | None:
    return None if math.isnan(number) else round(float(number), 6) + 0.0  # never -0.0


def _find_medians(
    values: Sequence[float] | np.ndarray, weights: Iterator[np.ndarray]
) -> np.ndarray:
    order = np.argsort(values)
    ranked, medians = np.asarray(values)[order], []
    for own in weights:
        below = np.cumsum(own[order])
        if len(below) and below[-1]:
            medians.append(ranked[np.searchsorted(below, below[-1] / 2 + _EITHER_SIDE)].mean())
        else:
            medians.append(math.nan)
    return np.array(medians)


def _follows(slices: Sequence[Slice], index: int) -> bool:
    """Whether a slice starts where the one before it ends."""
    return 0 < index < len(slices) and slices[index - 1].end_s == slices[index].start_s


def _list_meetings(slices: Sequence[Slice], side: str) -> dict[Pair, list[Span]]:
    meetings: dict[Pair, list[Span]] = defaultdict(list)
    for index, each in enumerate(slices):
        for pair in _list_pairs(getattr(each, side)):
            own = meetings[pair]
            goes_on = own and own[-1][1] == index and _follows(slices, index)
            own.append((own.pop()[0] if goes_on else index, index + 1))
    return meetings


def _list_episodes(slices: Sequence[Slice], side: str) -> list[Span]:
    """By one rule for both sides, since a coding need not say which group is which."""
    episodes: list[Span] = []
    going: dict[Members, int] = {}
    for index, each in enumerate(slices):
        followed = follow_groups(going if _follows(slices, index) else (), getattr(each, side))
        before, going = going, {}
        for group in getattr(each, side):
            if group not in followed:
                episodes.append((index, index))
            going[group] = before[followed[group]] if group in followed else len(episodes) - 1
            episodes[going[group]] = episodes[going[group]][0], index + 1
    return episodes


def _list_timing_errors(
    slices: Sequence[Slice], coded: dict[Pair, list[Span]], found: dict[Pair, list[Span]]
) -> dict[str, list[tuple[int, float]]]:
    """How much later each coded meeting is found to start and end, with the slice of that."""
    errors: dict[str, list[tuple[int, float]]] = {"start": [], "end": []}
    for pair, own in coded.items():
        others = found.get(pair, [])
        for first, stop in own:
            begin = bisect_right(others, first, key=lambda span: span[1])
            overlapping = others[begin : bisect_left(others, stop, key=lambda span: span[0])]
            # Where the scored time begins or ends, a meeting's true start or end is unknown.
            if overlapping and _follows(slices, first):
                late_s = slices[overlapping[0][0]].start_s - slices[first].start_s
                errors["start"].append((first, late_s))
            if overlapping and _follows(slices, stop):
                late_s = slices[overlapping[-1][1] - 1].end_s - slices[stop - 1].end_s
                errors["end"].append((stop - 1, late_s))
    return errors
