"""What `fformation link` does to the number of people and to IDF1."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from analytics.outputs.export.tables import write_mot, write_spreadsheet
from analytics.outputs.link import propose_links
from analytics.queries import Study
from benchmarks.clip_runs import analyse
from benchmarks.command import print_parts
from benchmarks.track_scores import read_track_file, score_tracks

CLIPS = "epfl_terrace1_c0", "epfl_terrace1_c1", "pets09_s2l1"


def score_links(clip: Path, run: Path, **options: object) -> dict[str, float]:
    links, scores = propose_links(Study(run), **options), {}
    with TemporaryDirectory() as folder:
        names, tracks = Path(folder, "names.csv"), Path(folder, "tracks.txt")
        write_spreadsheet(names, links)
        for label, given, column in ("tracks", None, "person_id"), ("names", names, "name"):
            write_mot(Study(run, names=given), tracks)
            scores[label] = len(links[column].unique())
            scores[f"IDF1 of {label}"] = score_tracks(clip / "gt.txt", read_track_file(tracks))[
                "IDF1"
            ]
    return scores


def measure(data: Path, runs: Path) -> Iterator[tuple[str, pd.DataFrame, int]]:
    rows = {}
    for name in CLIPS:
        clip = data / "video" / name
        run = analyse(clip / "video.mp4", runs / name).path
        rows[name] = score_links(clip, run)
        rows[f"{name}, --returns"] = score_links(clip, run, returns=True)
    yield "Before and after linking", pd.DataFrame(rows).T, 1


if __name__ == "__main__":
    print_parts(__doc__, {"links": measure})
