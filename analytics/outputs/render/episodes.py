"""One clip for each episode of a source."""

from pathlib import Path

from analytics.outputs.render.clips import Clip
from analytics.queries import Study, compute_episodes

CONTEXT_S = 2.0  # before and after, to show people arrive and leave


def list_episode_clips(study: Study, folder: Path) -> list[Clip]:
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
