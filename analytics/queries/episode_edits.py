"""Corrections of an episode, which users know by its number in `episodes`.

That number changes with the filters, so it is never stored: a correction holds the group's id
and times instead. An episode that went through several ids takes a correction for each.
"""

import math
from collections.abc import Iterable, Sequence

from analytics.annotations import Correction
from analytics.errors import CorrectionError
from analytics.queries.episodes import chains, episodes, member_episodes
from analytics.queries.groups import member_spans, pieces
from analytics.queries.study import Study

EPISODE_ACTIONS = ("remove_episode", "trim_episode", "split_episode", "add_member", "remove_member")
_SHORTEST_S = 0.001  # for a lone frame, which has no duration


def plan_correction(
    study: Study,
    action: str,
    tracks: int | Sequence[int],
    episode: int | None,
    from_s: float | None,
    to_s: float | None,
    kind: str,
    note: str,
) -> list[Correction]:
    """The lines to store for any action, with or without an episode's number."""
    listed = list(tracks) if isinstance(tracks, Iterable) else [tracks]
    if episode is not None:
        if action not in EPISODE_ACTIONS:
            raise CorrectionError(f"{action} takes no episode: leave that out.")
        return plan_episode_edit(study, action, episode, listed, from_s, to_s, note)
    if action in EPISODE_ACTIONS and action != "remove_member":
        raise CorrectionError(f"{action} needs an episode: give its number in `episodes`.")
    source = study.filters.source[0] if len(study.filters.source) == 1 else ""
    return [Correction(action, listed, None, from_s, to_s, kind, source, note)]


def plan_episode_edit(
    study: Study,
    action: str,
    episode: int,
    tracks: Sequence[int] = (),
    from_s: float | None = None,
    to_s: float | None = None,
    note: str = "",
) -> list[Correction]:
    """One of `EPISODE_ACTIONS`, within a range. For `trim_episode`, the range is what stays."""
    parts = _list_parts(study, episode)
    start, end = -math.inf if from_s is None else from_s, math.inf if to_s is None else to_s
    life = f"episode {episode} lasts from {parts[0][1]:.2f} to {parts[-1][2]:.2f} s"
    if action == "split_episode" and not parts[0][1] < start < parts[-1][2]:
        raise CorrectionError(f"{life}: split it at a time in between.")
    ranges = [(start, end)]
    if action == "trim_episode":
        if start >= min(end, parts[-1][2]) or end <= parts[0][1]:
            raise CorrectionError(f"{life}, so nothing of it would stay.")
        action, ranges = "remove_episode", [(-math.inf, start), (end, math.inf)]
    edited: list[tuple] = [(tracks, *part) for part in parts]
    if action == "remove_member":  # only while in it, as they may be in another at other times
        edited = [([t], None, *stay) for t in tracks for stay in _list_stays(study, episode, t)]
    planned = [
        Correction(action, own, group_id, max(a, first_s), min(b, last_s), note=note)
        for a, b in ranges
        for own, group_id, first_s, last_s in edited
        if max(a, first_s) < min(b, last_s)
    ]
    if not planned:
        raise CorrectionError(f"{life}, so that would change nothing.")
    # Later ids carry on the second half by themselves.
    return planned[:1] if action == "split_episode" else planned


def _list_parts(study: Study, episode: int) -> list[tuple[int, float, float]]:
    """Each group id that the episode had in turn, with its start and end."""
    parts = study.db.sql(f"""
        WITH own AS (
            SELECT p.group_id, p.start_s, greatest(p.end_s, p.start_s + {_SHORTEST_S}) AS end_s,
                   row_number() OVER (ORDER BY piece)
                       - row_number() OVER (PARTITION BY p.group_id ORDER BY piece) AS turn
            FROM {pieces(study)} p JOIN {chains(study)} USING (piece)
            JOIN {episodes(study)} USING (chain) WHERE episode = {int(episode)}
        )
        SELECT group_id, min(start_s), max(end_s) FROM own GROUP BY group_id, turn ORDER BY 2""")
    if not (found := parts.fetchall()):
        raise CorrectionError(
            f"there is no episode {episode}: `query RUN episodes` lists them by number."
        )
    return found


def _list_stays(study: Study, episode: int, track: int) -> list[list[float]]:
    spans = study.db.sql(f"""
        SELECT start_s, greatest(end_s, start_s + {_SHORTEST_S}) FROM {member_spans(study)}
        WHERE person_id = {int(track)} AND piece IN (
            SELECT piece FROM {member_episodes(study)} WHERE episode = {int(episode)})
        ORDER BY ALL""").fetchall()
    if not spans:
        raise CorrectionError(f"track {track} is not in episode {episode}.")
    stays = [list(spans[0])]
    for start_s, end_s in spans[1:]:
        if start_s <= stays[-1][1]:
            stays[-1][1] = end_s
        else:
            stays.append([start_s, end_s])
    return stays
