"""Segmentation against a speed threshold for stops, and against steadiness for headings."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import savgol_filter

from analytics.queries import Study
from analytics.queries.stops import compute_stops
from fformation import directions
from fformation.legs import FASTEST_STOP_M_S, SHORTEST_STOP_S, find_legs
from fformation.solver import headings, walks
from fformation.solver.settings import OrientationSettings
from fformation.solver.sightings import Sighting

CLIP = "video/epfl_campus4_c0"
FPS = 25
TRUE_STOPS = {1: (741, 1032), 2: (668, 1085), 3: (835, 1083)}  # first and last frame, by person
SAME_PLACE_M = 0.6
PLACE = ["x_m", "y_m"]

FindStops = Callable[[np.ndarray, np.ndarray], list[tuple[int, int]]]


def stop_by_segmentation(frames: np.ndarray, positions: np.ndarray) -> list[tuple[int, int]]:
    legs = find_legs(frames / FPS, positions)
    return [(frames[leg.first], frames[leg.last]) for leg in legs if leg.kind == "stop"]


def stop_by_speed(frames: np.ndarray, positions: np.ndarray) -> list[tuple[int, int]]:
    """With the same limits, on the least-squares speed over one second."""
    every = np.arange(frames[0], frames[-1] + 1)
    if len(every) < FPS:
        return []
    filled = [np.interp(every, frames, column) for column in positions.T]
    slow = np.hypot(*savgol_filter(filled, FPS, 1, deriv=1, delta=1 / FPS)) < FASTEST_STOP_M_S
    spans = frames[0] + np.flatnonzero(np.diff(np.r_[0, slow, 0])).reshape(-1, 2) - [0, 1]
    return [(first, last) for first, last in spans if last - first >= SHORTEST_STOP_S * FPS]


def list_stops(people: pd.DataFrame, find: FindStops) -> pd.DataFrame:
    stops = []
    breaks = (people.groupby("person").frame.diff() > FPS).groupby(people.person).cumsum()
    for _, path in people.groupby(["person", breaks.rename("part")]):
        for first, last in find(path.frame.to_numpy(), path[PLACE].to_numpy()):
            stops.append((first, last, *path[path.frame.between(first, last)][PLACE].mean()))
    return pd.DataFrame(stops, columns=["first_frame", "last_frame", *PLACE])


def score_stops(stops: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    """Each true stop is matched to the one at its place that overlaps it most."""
    errors_s, pieces = [], 0
    for person, (first, last) in TRUE_STOPS.items():
        place = truth[(truth.person == person) & truth.frame.between(first, last)][PLACE].mean()
        overlap = stops.last_frame.clip(upper=last) - stops.first_frame.clip(lower=first)
        there = (np.hypot(stops.x_m - place.x_m, stops.y_m - place.y_m) < SAME_PLACE_M) & (
            overlap > 0
        )
        pieces += there.sum()
        if there.any():
            found = stops.loc[overlap[there].idxmax()]
            errors_s += [abs(found.first_frame - first) / FPS, abs(found.last_frame - last) / FPS]
        else:
            errors_s += [(last - first) / FPS] * 2
    return {"Mean (s)": np.mean(errors_s), "Worst (s)": max(errors_s), "Pieces": pieces}


def compare_stops(truth: pd.DataFrame, tracked: pd.DataFrame, run: Path) -> pd.DataFrame:
    rows = {}
    methods = {"segmentation": stop_by_segmentation, "speed threshold": stop_by_speed}
    for noise_m in 0, 0.1, 0.3:
        for name, find in methods.items():
            scores = []
            for seed in range(10 if noise_m else 1):
                noisy = truth.copy()
                noisy[PLACE] += np.random.default_rng(seed).normal(0, noise_m, (len(truth), 2))
                scores.append(score_stops(list_stops(noisy, find), truth))
            rows[f"True positions, {noise_m} m noise: {name}"] = pd.DataFrame(scores).mean()
    rows["Run: segmentation"] = score_stops(compute_stops(Study(run)).to_pandas(), truth)
    rows["Run: speed threshold"] = score_stops(list_stops(tracked, stop_by_speed), truth)
    return pd.DataFrame(rows).T


def list_sightings(people: pd.DataFrame) -> dict[int, Sighting]:
    """Three a second, seen from along the x axis so that view angles are floor angles."""
    sightings = {}
    for frame, rows in people[people.frame * 3 % FPS < 3].groupby("frame"):
        ids, zeros = rows.person.to_numpy(), np.zeros(len(rows))
        positions = rows[PLACE].to_numpy(float)
        sightings[frame] = Sighting(frame / FPS, ids, positions, zeros, 1, zeros, zeros > 0, None)
    return sightings


def score_headings(
    people: pd.DataFrame, truth: pd.DataFrame, compute: Callable
) -> dict[str, float]:
    """Labels are weighted as the solver weighs them, and see as far as it does by default."""
    sightings, lag_s = list_sightings(people), OrientationSettings().lag_s
    errors, weights = [], []
    for frame, true in truth[truth.frame.isin(sightings)].groupby("frame"):
        now = sightings[frame]
        nearby = [
            s for s in sightings.values() if -headings.REACH_S <= s.time_s - now.time_s <= lag_s
        ]
        heading_deg, steadiness = compute(now, nearby)
        distances = np.linalg.norm(true[PLACE].to_numpy()[:, None] - now.positions, axis=2)
        rows = distances.argmin(1)
        errors += list(directions.compute_error(heading_deg[rows], true.body_world_deg.to_numpy()))
        weights += list(steadiness[rows] ** 2 * (distances.min(1) < SAME_PLACE_M))
    return {"Error (degrees)": np.average(errors, weights=weights), "Labels (s)": sum(weights) / 3}


def time_tracks() -> pd.DataFrame:
    random, rows = np.random.default_rng(0), {}
    velocities = random.normal(size=(500, 2)) * random.integers(0, 2, (500, 1))
    paths = {
        "Stops and walks of 8 s": np.repeat(velocities, 200, axis=0).cumsum(0) / FPS,
        "One long stop": np.zeros((100_000, 2)),
    }
    for name, path in paths.items():
        positions = path + random.normal(0, 0.05, path.shape)
        started = time.process_time()
        legs = find_legs(np.arange(len(path)) / FPS, positions)
        rows[name] = {"CPU s": time.process_time() - started, "Legs": len(legs)}
    return pd.DataFrame(rows).T


def measure(data: Path, run: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """`run` is of the clip, with its ground points."""
    truth = pd.read_csv(data / CLIP / "world.csv")
    tracked = pd.read_parquet(run / "people").rename(columns={"person_id": "person"})
    tracked = tracked.dropna(subset=PLACE).sort_values("frame")
    yield "Stops: error of the three men's starts and ends", compare_stops(truth, tracked, run)
    rows = {
        f"{source}: {name}": score_headings(people, truth, module.compute_headings)
        for source, people in {"True positions": truth, "Run": tracked}.items()
        for name, module in {"segmentation": walks, "steadiness": headings}.items()
    }
    yield "Walking labels against the true body angle", pd.DataFrame(rows).T
    yield "Segmenting 100,000 points", time_tracks()
