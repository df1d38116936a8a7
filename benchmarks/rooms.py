"""The tables of docs/accuracy.md on rooms where people sit. Runs are kept for the next call."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import linear_sum_assignment

from analytics.scenes.filming import film_scene
from analytics.scenes.scene import Scene
from analytics.scenes.venues import KINDS, SCORING_SEEDS, stage_venue
from analytics.store.run import Run
from analytics.store.schema import BOX_COLUMNS
from benchmarks import calibration, room_senses
from benchmarks.clip_runs import analyse, match_boxes, read_moments
from trackers.tracking import Tracker, TrackingSettings

CAFES = "cafe_a", "cafe_b", "cafe_c", "cafe_f"
HEAD_COLUMNS = ["head_u", "head_v", "head_px"]
SEEDS, SCENE_S, SCENE_FPS = SCORING_SEEDS[:2], 12, 2
LASTING_S = 5.0
LONG_KINDS, LONG_S = ("cafe", "office", "audience"), 600
SHOWN = 0.2  # the share of someone, with the head, that must be in view for them to count
MAN_AT_DESK = (750, 100)  # a pixel of ufes c0

Counts = Counter[str]


def match_heads(heads: np.ndarray, boxes: np.ndarray) -> dict[int, int]:
    """The box of each head (u, v, size) that lies at the top of one, as rows."""
    u, v, size = heads.T[..., None]
    left, top, width, _ = boxes.T
    down = np.abs(v - size / 2 - top) / size
    across = np.abs(u - left - width / 2) / (width / 2 + size / 4)
    fit = (3 - down - across) * ((down < 1.2) & (across < 1))
    pairs = zip(*linear_sum_assignment(fit, maximize=True), strict=True)
    return {int(head): int(box) for head, box in pairs if fit[head, box] > 0}


def count_frame(real: pd.DataFrame, seen: pd.DataFrame) -> tuple[Counts, pd.DataFrame]:
    """Also gives the sure people of `real`, each joined to their row of `seen`, if any."""
    row_of = match_heads(real[HEAD_COLUMNS].to_numpy(float), seen[list(BOX_COLUMNS)].to_numpy())
    rows = seen.reset_index(drop=True).reindex([row_of.get(row, -1) for row in range(len(real))])
    rows = rows[["person_id", "formation", "x_m", "y_m"]].assign(posture_found=rows.posture)
    both = pd.concat([real.reset_index(drop=True), rows.reset_index(drop=True)], axis=1)
    both = both[both.sure == 1]
    true, found = (
        {frozenset(members) for _, members in both.groupby(by).person if len(members) > 1}
        for by in ("group", "formation")
    )
    true_pairs, found_pairs = (
        {frozenset(pair) for group in groups for pair in combinations(group, 2)}
        for groups in (true, found)
    )
    counts = Counter(
        labelled=len(real),
        extra=len(seen) - len(row_of),
        people=len(both),
        found=int(both.person_id.notna().sum()),
        postures=int((both.posture.replace("walking", "standing") == both.posture_found).sum()),
        pairs=len(true_pairs) + len(found_pairs),
        right_pairs=len(true_pairs & found_pairs),
        groups=len(true) + len(found),
        right_groups=len(true & found),
    )
    return counts, both


def count_run(labels: pd.DataFrame, run: Run) -> tuple[Counts, pd.DataFrame]:
    people = run.read("people").to_pandas().query("not lifeless")
    formations = run.read("groups").to_pandas().query("kind == 'formation'")
    formations = formations.assign(formation=formations.group_id)[
        ["frame", "group_id", "formation"]
    ]
    people = people.merge(formations, how="left")
    frames = [count_frame(real, people[people.frame == at]) for at, real in labels.groupby("frame")]
    return add_up(counts for counts, _ in frames), pd.concat([both for _, both in frames])


def add_up(counts: Iterable[Counts]) -> Counts:
    return sum(counts, Counter())


def to_scores(counts: Counts) -> dict[str, float]:
    """An F1 is NaN where there was nothing to find, and nothing was found."""
    return {
        "found": counts["found"] / counts["people"],
        "extra": counts["extra"] / counts["labelled"],
        "posture right": counts["postures"] / max(counts["found"], 1),
        "pair F1": 2 * counts["right_pairs"] / (counts["pairs"] or np.nan),
        "exact F1": 2 * counts["right_groups"] / (counts["groups"] or np.nan),
    }


def count_cafe(clip: Path, run: Run) -> Counts:
    return count_run(pd.read_csv(clip / "scene.csv"), run)[0]


def measure_cafes(data: Path, runs: Path) -> Iterator[dict]:
    clips = {name: data / "rooms" / name for name in CAFES}
    counts = {
        n: count_cafe(clip, analyse(clip / "video.mp4", runs / n)) for n, clip in clips.items()
    }
    for name, own in (counts | {"all four": add_up(counts.values())}).items():
        yield {"clip": name, **to_scores(own)}


def label_scene(scene: Scene) -> pd.DataFrame:
    frames = []
    for frame, time_s in enumerate(scene.times(SCENE_FPS)):
        truth = scene.truth(time_s)
        group_of = {person: min(group) for group in truth.groups for person in group}
        columns = {
            "frame": frame,
            "person": truth.ids,
            **dict(zip(HEAD_COLUMNS, truth.heads.T, strict=True)),
            "posture": np.where(truth.seated, "seated", "standing"),
            "group": [group_of.get(person, np.nan) for person in truth.ids],
            "sure": (truth.head_seen & (truth.visibility > SHOWN)).astype(int),
            **dict(zip(("true_x", "true_y"), truth.positions.T, strict=True)),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames)


def measure_misses(both: pd.DataFrame) -> np.ndarray:
    """How far off the seated are, once the floor is turned and shifted, but not scaled, to fit."""
    both = both.dropna(subset="x_m")
    true, found = (both[names].to_numpy() for names in (["true_x", "true_y"], ["x_m", "y_m"]))
    true, found = true - true.mean(0), found - found.mean(0)
    misses = np.linalg.norm(found @ orthogonal_procrustes(found, true)[0] - true, axis=1)
    return misses[both.posture == "seated"]


def measure_rendered(data: Path, runs: Path) -> Iterator[dict]:
    counts: dict[str, Counts] = defaultdict(Counter)
    misses: dict[str, list[float]] = defaultdict(list)
    for kind, seed in product(KINDS, SEEDS):
        scene, video = stage_venue(kind, seed, duration_s=SCENE_S), runs / f"{kind}_{seed}.mp4"
        if not video.exists():
            film_scene(scene, video, SCENE_FPS)
        own, both = count_run(label_scene(scene), analyse(video, video.with_suffix("")))
        # A lasting formation is false if no two of its members ever talked.
        for _, members in both.groupby("formation"):
            has_talk = members.dropna(subset="group").duplicated(["frame", "group"]).any()
            own["false"] += not has_talk and members.frame.nunique() >= LASTING_S * SCENE_FPS
        for name in kind, "all":
            counts[name] += own
            misses[name] += measure_misses(both).tolist()
    for name in [*KINDS, "all"]:
        yield {
            "room": name,
            **to_scores(counts[name]),
            "seated, metres off": np.median(misses[name] or np.nan),
            "false lasting formations": counts[name]["false"],
        }


def measure_ids(data: Path, runs: Path) -> Iterator[dict]:
    """Without pixels: drawing and detecting so many frames would take an hour."""
    for kind in LONG_KINDS:
        scene, rng = stage_venue(kind, SEEDS[0], duration_s=LONG_S), np.random.default_rng(0)
        truths = [scene.truth(time_s) for time_s in scene.times(SCENE_FPS)]
        tracker = Tracker(TrackingSettings(), room_senses.TRUSTED_SCORE)
        frames = [at for t in truths for at in tracker.push(t.time_s, room_senses.sense(t, rng))]
        ids = defaultdict(set)
        for truth, tracks in zip(truths, frames + tracker.flush(), strict=True):
            is_shown = truth.seated & truth.head_seen & (truth.visibility > SHOWN)
            rows, columns = match_boxes(np.nan_to_num(truth.visible_boxes), tracks.boxes, 0.5)
            for row, column in zip(rows[is_shown[rows]], columns[is_shown[rows]], strict=True):
                ids[truth.ids[row]].add(tracks.ids[column])
        kept = sum(len(own) == 1 for own in ids.values())
        yield {"room": kind, "seated people": len(ids), "with one id throughout": kept}


def follow_man_at_desk(run: Run) -> float:
    """The share of the frames of ufes c0 in which he has his one id."""
    u, v = MAN_AT_DESK
    at = f"left < {u} < left + width and top < {v} < top + height and not lifeless"
    frames = run.read("people").to_pandas().query(at).person_id.value_counts()
    return max(frames, default=0) / len(run.read("frames"))


def measure_laboratory(data: Path, runs: Path) -> Iterator[dict]:
    for clip in sorted((data / "floors" / "ufes").glob("c?")):
        run = analyse(clip / "video.mp4", runs / f"ufes_{clip.name}")
        error = calibration.score_clip(read_moments(run), clip, run.sources()[0].picture_size)
        row = {"camera": clip.name, "distance error": error}
        if clip.name == "c0":
            row["man at the desk, share of frames"] = follow_man_at_desk(run)
        yield row


PARTS = {
    "cafes": measure_cafes,
    "rendered": measure_rendered,
    "ids": measure_ids,
    "laboratory": measure_laboratory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data folder (docs/data.md)")
    parser.add_argument("runs", type=Path, help="a folder for the runs")
    parser.add_argument("--only", choices=PARTS, action="append", help="may be repeated")
    arguments = parser.parse_args()
    arguments.runs.mkdir(parents=True, exist_ok=True)
    for part in arguments.only or PARTS:
        table = pd.DataFrame(PARTS[part](arguments.data, arguments.runs))
        print(table.round(3).to_string(index=False), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
