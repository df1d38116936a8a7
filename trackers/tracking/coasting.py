"""What becomes of someone whom the detector misses: hidden, lost, or gone out of the picture."""

import numpy as np

from trackers.tracking import motion, occlusion
from trackers.tracking.track import Track

HIDDEN_SHARE = 0.7  # of the box
STILL_HIDDEN_SHARE = 0.5  # boxes jitter, so it takes less to stay hidden than to become so
MISSING_S = 1.0  # from plain view, before someone is lost
SEATED_MISSING_S = 5.0  # nobody leaves a seat without getting up, which a detector would see
UNCONFIRMED_S = 0.5  # longer joins separate slips of the detector into a person
STIRRED_S = 5.0  # unless they have shown life: a child behind a table is detected now and then
PASSING_S = 1.5  # a walker stays hidden for longer only by stopping behind someone who stands
HIDDEN_PER_SEEN = 10.0  # a brief track may be a repeated box, which would hide for ever
SIDE = 0.25  # body heights from the picture's left or right edge


def coast(
    missed: list[Track],
    seen: list[Track],
    time_s: float,
    step_s: float,
    max_hidden_s: float,
    picture_size: tuple[int, int] | None,
) -> None:
    """The missed move on, but not out of hiding: there they would have been seen."""
    unseen_s = time_s - np.array([track.last.time_s for track in missed])
    coasted_s = np.array([track.absence.coasted_s for track in missed])
    means = np.array([track.last.estimate.mean for track in missed])
    here, ahead = (motion.to_boxes(motion.extrapolate(means, coasted_s + s)) for s in (0, step_s))
    behind_anyone = np.array([track.still for track in missed]) | (unseen_s < PASSING_S)
    may_hide = behind_anyone[:, None] | np.array([track.still for track in seen], bool)
    screens = np.array([track.last.box for track in seen]).reshape(-1, 4)
    share_here, share_ahead = (
        occlusion.compute_hidden_share(boxes, screens, may_hide) for boxes in (here, ahead)
    )
    was_hidden = np.array([track.absence.hidden for track in missed])
    hidden_here = share_here > np.where(was_hidden, STILL_HIDDEN_SHARE, HIDDEN_SHARE)
    has_stopped = hidden_here & (unseen_s > PASSING_S) & (share_ahead <= share_here)
    hidden_ahead = (share_ahead > HIDDEN_SHARE) & ~has_stopped
    size = np.array(picture_size or (np.inf, np.inf))
    centres = ahead[:, :2] + ahead[:, 2:] / 2
    outside = ((centres < 0) | (centres > size)).any(1)
    for row, track in enumerate(missed):
        absence = track.absence
        if hidden_ahead[row] or not hidden_here[row]:
            absence.coasted_s += step_s
        if hidden_ahead[row] or hidden_here[row]:
            absence.hidden, absence.exposed_s = True, 0.0
        else:
            absence.exposed_s += step_s
        longest_s = compute_longest_hiding(track, max_hidden_s)
        if not track.confirmed:
            longest_s = STIRRED_S if track.stirs and track.still else UNCONFIRMED_S
        patience_s = SEATED_MISSING_S if track.seated and track.still else MISSING_S
        if outside[row] or absence.exposed_s > patience_s or unseen_s[row] > longest_s:
            left, _, width, height = track.last.box
            absence.lost = True
            absence.went_out = bool(
                outside[row] or min(left, size[0] - left - width) < SIDE * height
            )


def compute_longest_hiding(track: Track, max_hidden_s: float) -> float:
    known_s = track.last.time_s - track.born_s
    return max(MISSING_S, min(max_hidden_s, HIDDEN_PER_SEEN * known_s))
