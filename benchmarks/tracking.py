"""The table of docs/tracking.md. Runs have default settings, and are kept for the next call."""

import argparse
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from analytics.fitting.evaluate import score_groups
from analytics.media.video import VideoWriter, read_video
from analytics.store.schema import BOX_COLUMNS
from analytics.store.state import dump_state
from benchmarks import calibration
from benchmarks.clip_runs import Moment, analyse, call, match_boxes, read_moments, relabel_groups
from benchmarks.clip_scores import LOOSE_IOU
from benchmarks.track_scores import read_mot_rows, read_track_file, score_tracks
from trackers.boxes import Detections
from trackers.tracking import Tracker, TrackingSettings

CLIPS = ["pets09_s2l1", "epfl_terrace1_c0", "epfl_terrace1_c1", "mot16_09", "tud_campus"]
CONVERSATION, CROWD = "epfl_campus4_c0", "ucy_students003_3s"

Rows = Iterator[tuple[str, str]]


def describe(scores: dict[str, float]) -> str:
    return f"HOTA {scores['HOTA']:.1f}, IDF1 {scores['IDF1']:.1f}"


def measure_clips(data: Path, runs: Path) -> Rows:
    for name in CLIPS:
        clip = data / "video" / name
        moments = read_moments(analyse(clip / "video.mp4", runs / name))
        frames = enumerate(moment.tracks for moment in moments)
        yield f"`{name}`", describe(score_tracks(clip / "gt.txt", frames))


def measure_detections(data: Path, runs: Path) -> Rows:
    hota = {}
    for sequence in sorted((data / "mot").glob("MOT17-*")):
        out = runs / f"{sequence.name}.txt"
        call("track", sequence / "det.txt", "--fps", 30, "--out", out)
        hota[sequence.name] = score_tracks(sequence / "gt.txt", read_track_file(out))["HOTA"]
    each = ", ".join(f"{value:.1f}" for value in hota.values())
    yield f"{', '.join(hota)}, by `track`", f"HOTA {each}; mean {np.mean([*hota.values()]):.1f}"


def match_labels(clip: Path, moments: list[Moment]) -> pd.DataFrame:
    """The clip's labels, each with the id of the track found there, or 0."""
    labels = pd.read_csv(clip / "labels.csv").assign(found=0)
    for frame, rows in labels.groupby("frame"):
        tracks = moments[frame].tracks
        true, found = match_boxes(rows[list(BOX_COLUMNS)].to_numpy(), tracks.boxes, LOOSE_IOU)
        labels.loc[rows.index[true], "found"] = tracks.ids[found]
    return labels


def count_trio_ids(clip: Path, moments: list[Moment]) -> list[int]:
    """How many ids each of campus4's three men has while they meet."""
    labels = match_labels(clip, moments).query("720 <= frame <= 1100 and found > 0")
    return labels.groupby("person").found.nunique().tolist()


def measure_conversation(data: Path, runs: Path) -> Rows:
    clip = data / "video" / CONVERSATION
    moments = read_moments(analyse(clip / "video.mp4", runs / CONVERSATION))
    ids = ", ".join(map(str, count_trio_ids(clip, moments)))
    yield f"`{CONVERSATION}`, frames 720 to 1100", f"ids for each of the three men: {ids}"


def measure_crowd(data: Path, runs: Path) -> Rows:
    """People at the edges have no labels, so only the labelled count as members of a group."""
    clip = data / "video" / CROWD
    moments = read_moments(analyse(clip / "video.mp4", runs / CROWD))
    labels = match_labels(clip, moments)
    truth, found = {}, {}
    for frame, rows in labels.groupby("frame"):
        true_groups = [set(members) for _, members in rows.groupby("group").person]
        groups = relabel_groups(moments[frame], dict(zip(rows.found, rows.person, strict=True)))
        groups = [group & set(rows.person) for group in groups]
        truth[frame], found[frame] = ([g for g in gs if len(g) > 1] for gs in (true_groups, groups))
    scores = score_groups(truth, found, truth)
    yield (
        f"`{CROWD}`",
        f"{(labels.found > 0).mean():.0%} of labelled people found, group F1 "
        f"{scores['two_thirds_pooled'].f1:.2f} (exact {scores['exact_pooled'].f1:.2f})",
    )


def measure_large_pictures(data: Path, runs: Path) -> Rows:
    """Ten seconds of PETS, at its own size, in the middle of a larger blank picture."""
    clip, frames = data / "video" / CLIPS[0], range(140, 210)
    truth = read_mot_rows(clip / "gt.txt")
    for width, height in (1920, 1080), (3840, 2160):
        video, corner = runs / f"small_{height}.mp4", np.array([width - 768, height - 576]) // 2
        if not video.exists():
            with VideoWriter(video, (width, height), 7, crf=16) as writer:
                for frame in islice(read_video(clip / "video.mp4"), frames.start, frames.stop):
                    margins = [corner[[1, 1]], corner[[0, 0]], (0, 0)]
                    writer.write(np.pad(frame.to_rgb(), margins, constant_values=110), frame.time_s)
        found = labelled = rows = 0
        for frame, moment in zip(
            frames, read_moments(analyse(video, video.with_suffix(""))), strict=True
        ):
            true = truth[truth[:, 0] == frame + 1, 2:6] + np.r_[corner, 0, 0]
            found += len(match_boxes(true, moment.tracks.boxes, 0.5)[0])
            labelled, rows = labelled + len(true), rows + len(moment.tracks)
        yield (
            f"PETS at its own size within {width}×{height}",
            f"{found / labelled:.0%} of people found, {found / rows:.0%} of rows right",
        )


def make_passers_by(keyframe: int, count: int) -> Detections:
    """People who are each seen in three keyframes, somewhere nobody has been for a long time."""
    left = 300.0 * np.arange(count)
    boxes = np.column_stack([left, np.tile([600.0 * (keyframe // 3 % 100), 40, 120], (count, 1))])
    return Detections(boxes, np.full(count, 0.9))


def measure_endurance(data: Path, runs: Path) -> Rows:
    tracker, keyframe, figures = Tracker(TrackingSettings(), trusted_score=0.6), 0, []
    for tracks in 1_000, 100_000:
        while tracker.state.ids < tracks or keyframe % 30:
            tracker.push(keyframe / 2, make_passers_by(keyframe, 10))
            keyframe += 1
        size, start = len(dump_state(tracker.state)), time.process_time()
        for keyframe in range(keyframe, keyframe + 300):  # noqa: B020
            tracker.push(keyframe / 2, make_passers_by(keyframe, 10))
        keyframe += 1
        figures.append(f"{size / 1000:.0f} kB, {(time.process_time() - start) / 0.3:.1f} ms")
    yield "State, and time a keyframe, after 1,000 and 100,000 short tracks", "; ".join(figures)


PARTS = {
    "clips": measure_clips,
    "detections": measure_detections,
    "conversation": measure_conversation,
    "crowd": measure_crowd,
    "large": measure_large_pictures,
    "calibration": calibration.measure_clips,
    "rendered": calibration.measure_scenes,
    "endurance": measure_endurance,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data folder (docs/data.md)")
    parser.add_argument("runs", type=Path, help="a folder for the runs")
    parser.add_argument("--only", choices=PARTS, action="append", help="may be repeated")
    arguments = parser.parse_args()
    arguments.runs.mkdir(parents=True, exist_ok=True)
    print("| Input | Result |\n|---|---|")
    for part in arguments.only or PARTS:
        for name, result in PARTS[part](arguments.data, arguments.runs):
            print(f"| {name} | {result} |", flush=True)


if __name__ == "__main__":
    main()
