"""How well pictures tell cameras apart, and how long an archive takes to plan."""

import tempfile
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import combinations, islice, product
from pathlib import Path

import cv2
import numpy as np
import typer

from analytics.media.thumbnails import ALIKE_SHARE, find_edges, measure_likeness, sample_thumbnails
from analytics.media.video import VideoFile, read_video
from analytics.settings import Settings
from analytics.sources.plan import make_plan
from benchmarks.servers import film

app = typer.Typer()


@app.command()
def views(data: Path) -> None:
    """Each video's first frame against its later ones, and against other cameras' frames."""
    seen = {}
    for path in sorted(data.rglob("video.mp4")):
        facts = VideoFile(path).probe()
        seen[path.parent] = [facts.thumbnail, *sample_thumbnails(path, facts.duration_s)]
    for change in np.copy, _add_captions, _darken:
        own = {p.name: _compare(shots[:1], map(change, shots[1:])) for p, shots in seen.items()}
        others = [
            _compare(map(change, seen[one]), map(change, seen[other]))
            for one, other in combinations(seen, 2)
        ]
        parted = [name for name, share in own.items() if share is not None and share < ALIKE_SHARE]
        known = [share for share in others if share is not None]
        print(
            f"{change.__name__.strip('_')}: {len(parted)} of {len(own)} cameras parted {parted}; "
            f"{sum(share >= ALIKE_SHARE for share in known)} of {len(others)} pairs joined "
            f"(at most {max(known):.2f} alike), and {len(others) - len(known)} left to their names"
        )


@app.command()
def archive(video: Path, files: int = 2000) -> None:
    """Plans that many short files of one camera, with a gap after each."""
    pictures = [frame.to_rgb() for frame in islice(read_video(video), 20)]
    with tempfile.TemporaryDirectory() as folder:
        clips = [film(Path(folder, f".{n}.mp4"), pictures[n:], 10) for n in (0, 1, 2)]
        for number in range(files):
            start = datetime.fromisoformat("2030-05-17") + timedelta(minutes=number)
            Path(folder, f"hall_{start:%Y%m%d_%H%M%S}.mp4").hardlink_to(clips[number % 3])
        began = time.process_time()
        plan = make_plan([folder], Settings())
    counts = [len(source.clips) for source in plan.sources]
    print(f"Sources of {counts} files, in {time.process_time() - began:.1f} s of processor time")


def _compare(ones: Iterable[np.ndarray], others: Iterable[np.ndarray]) -> float | None:
    pairs = product(map(find_edges, ones), map(find_edges, others))
    shares = [measure_likeness(*pair) for pair in pairs]
    return max((share for share in shares if share is not None), default=None)


def _add_captions(thumbnail: np.ndarray) -> np.ndarray:
    marked = thumbnail.copy()
    marked[:10] = 0
    cv2.putText(marked, "2030-05-17 09:00", (1, 8), cv2.FONT_HERSHEY_SIMPLEX, 0.35, (255,))
    cv2.putText(marked, "LOGO", (80, 90), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255,), 2)
    return marked


def _darken(thumbnail: np.ndarray) -> np.ndarray:
    noise = np.random.default_rng(int(thumbnail.sum())).normal(0, 1, thumbnail.shape)
    return (90 * (thumbnail / 255) ** 1.8 + noise).clip(0, 255).astype(np.uint8)


if __name__ == "__main__":
    app()
