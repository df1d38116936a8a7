"""Which videos are written: one of a source, or one clip for each of its episodes."""

import logging
from collections.abc import Callable
from pathlib import Path

from analytics.errors import QueryError
from analytics.outputs.render.clips import Clip, render_clips
from analytics.outputs.render.recording import has_pictures
from analytics.queries import Study, compute_episodes

log = logging.getLogger(__name__)

CONTEXT_S = 2.0  # before and after, to show people arrive and leave


def write_videos(
    study: Study,
    out: Path,
    *,
    episodes: bool = False,
    video: Path | None = None,
    plan_only: bool = False,
    blur: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Path]:
    """`out` is an .mp4 file, or with `episodes` a folder. Returns the files that were written."""
    source = study.require_one_source("a video").info
    if not episodes and out.suffix.lower() != ".mp4":
        raise QueryError(f"--out must name an .mp4 file, not {out}.")
    clips = _list_episode_clips(study, out) if episodes else [Clip(out)]
    if not clips:
        log.info("There are no episodes, so nothing was written.")
        return []
    if episodes:
        start_s, end_s = clips[0].start_s or 0, max(clip.end_s or 0 for clip in clips)
        study = study.narrow(start=max(start_s, 0), end=end_s)
    if not (has_pictures(source) or source.floor or plan_only or video):
        log.info("This source has no recording, so the video shows the floor plan alone.")
    render_clips(study, clips, video=video, plan_only=plan_only, blur=blur, on_progress=on_progress)
    return [clip.path for clip in clips]


def _list_episode_clips(study: Study, folder: Path) -> list[Clip]:
    """Each is named by the episode's group id and start, which the `episodes` query also gives."""
    study.require_times("a clip for each episode")
    episodes = sorted(compute_episodes(study).to_pylist(), key=lambda episode: episode["start_s"])
    return [
        Clip(
            folder / "group-{group_id}-at-{start_s:.1f}s.mp4".format(**episode),
            episode["start_s"] - CONTEXT_S,
            episode["end_s"] + CONTEXT_S,
            frozenset(episode["person_ids"]),
        )
        for episode in episodes
    ]
