"""Accuracy and speed of grouping. benchmarks.accuracy prints these tables."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from analytics.fitting.evaluate import score_groups
from analytics.fitting.readiness import count_pairs, fit_readiness
from analytics.scenes.venues import KINDS, SCORING_SEEDS
from fformation import directions
from fformation.grouping import Decider, Decision, Grouper, GroupingSettings, People
from fformation.grouping.affinity import Affinity, load_shipped
from fformation.grouping.sweep import AFTER_S, BEFORE_S, READINESS, sweep_readiness
from training.affinity import noise
from training.affinity.corpus import REAL, draw_corpus, fit_without
from training.affinity.sets import RECORDINGS, LabelledSet, is_walking, list_members, load_set
from training.affinity.study import compute_figures, list_bound, list_pairs
from training.affinity.venues import record_venue

PARTIES = ["cocktailparty", "salsa_poster", "salsa_cocktail"]
LIVE_LAG_S = 1.0
ROOMS_OF_A_KIND = 20

Found = dict[int, Decision]


def measure(data: Path) -> Iterator[tuple[str, pd.DataFrame, int]]:
    corpus = draw_corpus(data)
    fitted = {name: fit_without(corpus, name) for name in {RECORDINGS[name] for name in REAL}}
    unseen = {name: fitted.get(RECORDINGS[name], load_shipped()) for name in RECORDINGS}
    yield from measure_sets(data, unseen)
    yield "Time in pairs, with readiness fitted to 20 frames", measure_fitting(data, unseen), 2
    yield "Simulated rooms with video's noise", measure_rooms(), 2
    yield "The cost of grouping", measure_speed(), 2


def measure_sets(
    data: Path, unseen: dict[str, Affinity]
) -> Iterator[tuple[str, pd.DataFrame, int]]:
    """`unseen` has for each set an affinity that was fitted without its recording."""
    scores, figures, confidences = {}, {}, {}
    for name, affinity in unseen.items():
        labelled = load_set(data, name)
        noisy = noise.as_video(labelled, np.random.default_rng(0))
        found = {
            "Unseen": _decide(labelled, affinity),
            "Unseen, 1 s lag": _decide(labelled, affinity, lag_s=LIVE_LAG_S),
            "Unseen, video's noise": _decide(noisy, affinity),
            "Shipped": _decide(labelled),
        }
        pooled = "_pooled" * is_walking(name)
        scores[name] = {way: labelled.score(f)["exact" + pooled].f1 for way, f in found.items()}
        scores[name]["Unseen, 2/3"] = labelled.score(found["Unseen"])["two_thirds" + pooled].f1
        scores[name]["Votes alone"] = _score_votes_alone(labelled, "exact" + pooled)
        confidences[name] = _check_confidence(labelled, found["Unseen"])
        if name in PARTIES:
            found["Shipped, video's noise"] = _decide(noisy)
            for way in "Shipped", "Shipped, video's noise", "Unseen":
                figures[name, way] = _compare_figures(labelled, found[way])
    table = pd.DataFrame(scores).T
    table.loc["mean of the three parties"] = table.loc[PARTIES].mean()
    yield "Groups from positions and angles: exact F1", table, 3
    yield "Study figures: found over true", pd.DataFrame(figures).T, 2
    yield "Share of a group's pairs that are right, by confidence", pd.DataFrame(confidences).T, 2


def measure_fitting(data: Path, unseen: dict[str, Affinity]) -> pd.DataFrame:
    """Found over true on the other frames, in 40 fits to frames spread evenly over a party."""
    rows = {}
    for name in PARTIES:
        labelled = load_set(data, name)
        for way, affinity in ("Shipped", load_shipped()), ("Unseen", unseen[name]):
            rows[name, way] = _try_fits(labelled, affinity)
    return pd.DataFrame(rows).T


def _try_fits(labelled: LabelledSet, affinity: Affinity) -> dict[str, float]:
    people = dict(zip(labelled.recording.frames.tolist(), labelled.recording, strict=True))
    sweeps = {}
    for frame in labelled.labelled_frames[:: len(labelled.labelled_frames) // 160]:
        now = people[frame]
        around = [p for p in people.values() if -BEFORE_S <= p.time_s - now.time_s <= AFTER_S]
        sweep = sweep_readiness(around, now, affinity=affinity)
        sweeps[frame] = [[set(group.members) for group in groups] for groups in sweep]
    rng, ratios = np.random.default_rng(0), []
    for _ in range(40):
        chosen = [int(rng.choice(part)) for part in np.array_split(list(sweeps), 20)]
        fit = fit_readiness(labelled.truth, {frame: sweeps[frame] for frame in chosen})
        rest, place = set(sweeps) - set(chosen), READINESS.tolist().index(fit.readiness)
        found = sum(count_pairs(sweeps[frame][place]) for frame in rest)
        ratios.append(found / sum(count_pairs(labelled.truth.get(frame, [])) for frame in rest))
    errors = np.abs(np.array(ratios) - 1)
    return {
        "Mean": float(np.mean(ratios)),
        "Median error": float(np.median(errors)),
        "Share of fits within 5%": float(np.mean(errors <= 0.05)),
    }


def measure_rooms() -> pd.DataFrame:
    """Pair F1 over 20 s of each room; where nobody talks, false pairs in a frame."""
    counts: dict[tuple[str, str], Counter[str]] = {}
    for kind in KINDS:
        for seed in SCORING_SEEDS[:ROOMS_OF_A_KIND]:
            rng = np.random.default_rng(seed)
            room = noise.as_video(record_venue(kind, seed, np.arange(0, 20, 1.0)), rng)
            room = noise.misread(room, rng, 0.03)
            ways = {
                "Postures and tables": replace(room, tables=noise.as_detected(room.tables, rng)),
                "Postures": replace(room, tables=[]),
                "Neither": noise.forget(replace(room, tables=[]), "seated"),
            }
            for way, seen in ways.items():
                count = counts.setdefault((kind, way), Counter())
                for frame, groups in list_members(_decide(seen)).items():
                    real, found = list_pairs(seen.truth[frame]), list_pairs(groups)
                    count.update(
                        right=len(real & found), real=len(real), found=len(found), frames=1
                    )
    scores = {
        key: 2 * c["right"] / (c["real"] + c["found"]) if c["real"] else c["found"] / c["frames"]
        for key, c in counts.items()
    }
    return pd.Series(scores).unstack(sort=False)


def measure_speed() -> pd.DataFrame:
    """CPU time for a party at 25 frames a second."""
    times = pd.Series({f"{count} people": _time_frame(count) for count in (20, 100, 1000)})
    return pd.DataFrame({"ms a frame": 1000 * times, "Against 100": times / times["100 people"]})


def _decide(labelled: LabelledSet, affinity: Affinity | None = None, lag_s: float = 10) -> Found:
    return labelled.decide(Decider(GroupingSettings(lag_s=lag_s), affinity=affinity))


def _compare_figures(labelled: LabelledSet, found: Found) -> dict[str, float]:
    truth = compute_figures(labelled, labelled.truth)
    ratios = compute_figures(labelled, list_members(found)).compare(truth)
    for reading in "strict", "loose":
        bound = compute_figures(labelled, list_bound(labelled, found, reading)).compare(truth)
        ratios |= {f"{name}, {reading}": bound[name] for name in ("Time in pairs", "Time alone")}
    return ratios


def _check_confidence(labelled: LabelledSet, found: Found) -> dict[str, float]:
    rows = [
        (group.confidence, len(pairs & list_pairs(labelled.truth.get(frame, []))) / len(pairs))
        for frame in set(labelled.labelled_frames) & set(found)
        for group in found[frame].groups
        for pairs in [list_pairs([set(group.members)])]
    ]
    groups = pd.DataFrame(rows, columns=["confidence", "right"])
    bands = groups.groupby(pd.cut(groups.confidence, [0, 0.6, 0.7, 0.8, 0.9, 1]), observed=False)
    gaps = (bands.right.sum() - bands.confidence.sum()).abs()
    shares = bands.right.mean().where(bands.size() >= 20).rename(str)
    return {**shares, "Mean gap": gaps.sum() / len(groups)}


def _score_votes_alone(labelled: LabelledSet, match: str) -> float:
    """A baseline that learns nothing: Ward's clustering of the points 0.6 m ahead, to 1.2 m²."""
    found = {}
    for frame, people in zip(labelled.recording.frames.tolist(), labelled.recording, strict=True):
        if len(people) > 1:
            degrees = np.where(np.isnan(people.body_deg), people.head_deg, people.body_deg)
            votes = people.positions + 0.6 * np.nan_to_num(directions.to_vectors(degrees))
            labels = fcluster(linkage(votes, "ward"), np.sqrt(2 * 1.2), "distance")
            clusters = [set(people.ids[labels == label].tolist()) for label in set(labels)]
            found[frame] = [members for members in clusters if len(members) > 1]
    return score_groups(labelled.truth, found, labelled.labelled_frames)[match].f1


def _time_frame(count: int, duration_s: float = 30) -> float:
    """Circles of four, 2.5 m apart, seen with the noise of video."""
    rng = np.random.default_rng(0)
    ids = np.arange(count)
    circle, place = np.divmod(ids, 4)
    bearings = np.pi / 2 * place + circle
    centres = 2.5 * np.column_stack(np.divmod(circle, int(np.sqrt(count / 4))))
    positions = centres + 0.6 * np.column_stack([np.cos(bearings), np.sin(bearings)])
    sure = np.full(count, 0.9)
    frames = []
    for time_s in np.arange(0, duration_s, 1 / 25):
        body, head = np.degrees(bearings) + 180 + rng.normal(0, 20, (2, count))
        seen = positions + rng.normal(0, 0.15, (count, 2))
        frames.append(People(time_s, ids, seen, body, head, sure, sure))
    grouper, start = Grouper(GroupingSettings()), time.process_time()
    for people in frames:
        grouper.push(people)
    grouper.flush()
    return (time.process_time() - start) / len(frames)
