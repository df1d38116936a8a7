"""Following known people from keyframe to keyframe, so that a slow detector is called rarely.

The limits trade calls against HOTA and its detection part, measured on PETS and mot16_09.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from trackers.boxes import Detections, are_squat, compute_intersection, compute_iou
from trackers.detectors import regions
from trackers.detectors.base import keep_possible, list_likely
from trackers.detectors.changes import Change, Changes, RestlessPlaces, Thumbnail
from trackers.detectors.matching import Template
from trackers.detectors.search import Search

# Takes a picture and rough boxes. Gives better ones, and the chance that each holds anyone.
Refit = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

OPENING_S = 3.0  # of calls at every keyframe: the half hidden take several tries to find
MOST_SAVED_CALLS = 3.0  # so that whoever enters a quiet scene is looked at in every keyframe
LONGEST_WALK_S = 1.0  # without a call: someone may have come out from behind a walker
EVERYTHING_EVERY_S = 10.0  # also at those who sit still, and at whoever they hide
# Templates slip where people pass each other. At this overlap the call is made, saved up or not.
TANGLED_IOU = 0.15
# Likeness to a template: in the same place, well matched, and not worth following.
UNMOVED, WELL_MATCHED, UNMATCHED = 0.85, 0.75, 0.55
FIDGET = 0.1  # of a box's sides: someone at rest who shifts by less keeps their box
STRIDE = 0.25  # of a box's width: nobody leans further from one keyframe to the next
SLOWEST = 0.1  # heights a second, of someone who walks
# Of a box's longer side: what changes that near is that person's doing. Someone who sits reaches
# for things and shifts their chair.
MARGIN, SITTING_MARGIN = 0.08, 0.25
LEAST_PRESENCE = 0.5
LEAST_REFIT_IOU = 0.4  # a box that is corrected by more has jumped to someone else
SAME_PERSON_IOU = 0.3  # of a followed box and a detected one
TALLEST_RESTLESS = 0.15  # of the picture: a larger change may be someone whom the detector missed
COVERED = 0.5  # of a new box, by a trusted one
KEPT_S = 60.0  # after their last trusted box, of someone dropped although their pixels stay
SAME_PLACE_IOU = 0.6  # a detector's jitter and a fidget leave more


@dataclass(eq=False)
class _Person:
    box: np.ndarray
    score: float  # the detector's
    template: Template
    origin: np.ndarray  # the box that the detector found
    trusted_s: float = -np.inf  # when the detector was last sure of them
    speed: np.ndarray = field(default_factory=lambda: np.zeros(2))  # pixels a second
    has_moved: bool = False  # since the last call
    is_suspect: bool = False  # may be a part of someone else, so only the detector reports them

    @property
    def is_walking(self) -> bool:
        return bool(np.hypot(*self.speed) > SLOWEST * self.box[3])

    @property
    def is_sitting(self) -> bool:
        return bool(are_squat(self.box)) and not self.is_walking

    @property
    def has_left_place(self) -> bool:
        return bool(compute_iou(self.box[None], self.origin[None])[0, 0] < SAME_PLACE_IOU)


class Follower:
    """Stands in for a `Search`, which it calls for change that no known person explains, for
    doubt, and now and then for everything. That is about `calls_per_s` times a second at most,
    but at every keyframe in a crowd, and while walkers get lost or pass each other.
    """

    def __init__(
        self, search: Search, refit: Refit, trusted_score: float, calls_per_s: float
    ) -> None:
        self._search, self._refit = search, refit
        self._trusted_score, self._calls_per_s = trusted_score, calls_per_s
        self._changes = Changes()
        self._restless = RestlessPlaces()
        self._people: list[_Person] = []
        self._tables = Detections.empty().tables
        self._saved_calls = MOST_SAVED_CALLS
        self._is_in_doubt = self._has_lost_walker = False  # since the last call
        self._first_s = np.inf
        self._last_s = self._called_s = self._saw_all_s = -np.inf

    def look(self, time_s: float, image: np.ndarray, is_crowded: bool = False) -> Detections | None:
        """Everyone in the picture, or None if it is as it was at the last look."""
        step_s, self._last_s = time_s - self._last_s, time_s
        self._first_s = min(self._first_s, time_s)
        self._saved_calls = min(self._saved_calls + step_s * self._calls_per_s, MOST_SAVED_CALLS)
        thumbnail, before, moved = Thumbnail(image), _surround(self._people), []
        if change := self._changes.find(thumbnail):
            moved = self._match(thumbnail, change, step_s)
            known = np.vstack([before, _surround(self._people), self._restless.recall(time_s)])
            self._is_in_doubt |= bool(change.find_unexplained(known).any())
        is_due = is_crowded or self._is_call_due(time_s, step_s)
        if is_due and (found := self._call(time_s, image, thumbnail)) is not None:
            found = self._adopt(found, thumbnail, time_s)
            if change and step_s < np.inf:
                explained = np.vstack([before, _surround(self._people)])
                patches = change.rectangles[change.find_unexplained(explained)]
                self._restless.add(time_s, patches[patches[:, 3] < TALLEST_RESTLESS * len(image)])
            return found
        if not change:
            return None
        self._correct(moved, image, thumbnail)
        shown = [person for person in self._people if not person.is_suspect]
        scores = np.array([person.score for person in shown])
        return Detections(_stack(shown), scores, tables=self._tables)

    def _match(self, thumbnail: Thumbnail, change: Change, step_s: float) -> list[_Person]:
        """Moves the boxes of those who walk, and gives those people."""
        walkers = []
        touched = regions.touches(_stack(self._people), change.rectangles)
        for person, is_touched in zip(list(self._people), touched, strict=True):
            was_walking = person.has_moved or person.is_walking
            if not is_touched or (not was_walking and person.template.compare(thumbnail) > UNMOVED):
                person.speed = np.zeros(2)
                continue
            expected = person.speed * min(step_s, LONGEST_WALK_S)
            shift, likeness = person.template.find(thumbnail, expected, step_s)
            is_walking = was_walking or (np.abs(shift) > FIDGET * person.box[2:]).any()
            if likeness < WELL_MATCHED:
                # Whoever only gestures or turns is left to the person network.
                is_far = person.has_left_place or np.abs(shift).max() > STRIDE * person.box[2]
                if likeness < UNMATCHED or is_far:
                    self._doubt(person, is_lost=likeness < UNMATCHED)
                is_walking = True
            if is_walking and likeness >= UNMATCHED:
                person.box = person.box + np.append(shift, [0, 0])
                person.speed, person.has_moved = shift / step_s, True
                walkers.append(person)
            else:
                person.speed = np.zeros(2)
        return walkers

    def _correct(self, walkers: list[_Person], image: np.ndarray, thumbnail: Thumbnail) -> None:
        if not walkers:
            return
        boxes, presence = self._refit(image, _stack(walkers))
        overlaps = compute_iou(_stack(walkers), boxes).diagonal()
        for person, box, chance, overlap in zip(walkers, boxes, presence, overlaps, strict=True):
            if chance >= LEAST_PRESENCE and overlap >= LEAST_REFIT_IOU:
                person.box, person.template = box, Template(thumbnail, box)
            else:
                self._doubt(person, is_lost=True)

    def _doubt(self, person: _Person, is_lost: bool) -> None:
        if person.score >= self._trusted_score:
            self._is_in_doubt = True
            self._has_lost_walker |= is_lost and not person.is_sitting
        if is_lost:
            self._people.remove(person)

    def _is_call_due(self, time_s: float, step_s: float) -> bool:
        if self._is_opening(time_s) or self._has_lost_walker or self._is_anyone_tangled():
            return True
        # Half a step's grace, as keyframes fall only near their times.
        has_walked = time_s - self._called_s + step_s / 2 >= LONGEST_WALK_S and any(
            person.has_left_place for person in self._list_trusted()
        )
        is_wanted = self._is_in_doubt or has_walked or self._is_stale(time_s)
        return is_wanted and self._saved_calls + step_s * self._calls_per_s / 2 >= 1

    def _is_anyone_tangled(self) -> bool:
        people = self._list_trusted()
        overlaps = compute_iou(_stack(people), _stack(people))
        np.fill_diagonal(overlaps, 0)
        walks = np.array([p.has_moved and not p.is_sitting for p in people], bool)
        return bool((overlaps[walks] > TANGLED_IOU).any())

    def _is_opening(self, time_s: float) -> bool:
        return time_s - self._first_s <= OPENING_S

    def _is_stale(self, time_s: float) -> bool:
        return time_s - self._saw_all_s >= EVERYTHING_EVERY_S

    def _list_trusted(self) -> list[_Person]:
        return [person for person in self._people if person.score >= self._trusted_score]

    def _call(self, time_s: float, image: np.ndarray, thumbnail: Thumbnail) -> Detections | None:
        settled = [p for p in self._list_trusted() if p.is_sitting and not p.has_moved]
        if self._is_stale(time_s) or self._is_opening(time_s):
            settled, self._saw_all_s = [], time_s
        self._is_in_doubt, self._has_lost_walker, self._called_s = False, False, time_s
        ignored = regions.pad(_stack(settled), MARGIN * _stack(settled)[:, 2:].max(1))
        found = self._search.look(time_s, image, ignored, thumbnail)
        if found is None:  # so the detector stands by what it said
            for person in self._people:
                person.is_suspect = False
        return None if found is None else keep_possible(found)

    def _adopt(self, found: Detections, thumbnail: Thumbnail, time_s: float) -> Detections:
        """Adds those whom the detector has dropped although they are plainly still there."""
        self._saved_calls, self._tables = max(self._saved_calls - 1, 0), found.tables
        sure = found.boxes[found.confidence >= self._trusted_score]
        earlier, self._people = self._people, []
        likely = found[list_likely(found, self._trusted_score)]
        overlaps = compute_iou(likely.boxes, _stack(earlier))
        covers = compute_intersection(likely.boxes, sure) / likely.boxes[:, 2:].prod(1)[:, None]
        is_covered = ((covers > COVERED) & (compute_iou(likely.boxes, sure) < 0.99)).any(1)
        for row, (box, overlap) in enumerate(zip(likely.boxes, overlaps, strict=True)):
            person = _Person(box, likely.confidence[row], Template(thumbnail, box), box)
            if overlap.max(initial=0) > SAME_PERSON_IOU:
                before = earlier[overlap.argmax()]
                person.speed, person.trusted_s = before.speed, before.trusted_s
            if person.score >= self._trusted_score:
                person.trusted_s = time_s
            if is_covered[row] and overlap.max(initial=0) < SAME_PLACE_IOU:
                person.is_suspect = True
                self._is_in_doubt |= not person.is_sitting and person.score >= self._trusted_score
            self._people.append(person)
        kept = [
            replace(person, score=self._trusted_score)
            for person, overlap in zip(earlier, overlaps.max(0, initial=0), strict=True)
            if overlap < SAME_PERSON_IOU
            and time_s - person.trusted_s < KEPT_S
            and not (person.has_moved or person.is_suspect)
            and person.template.compare(thumbnail) > UNMOVED
        ]
        self._people += kept
        scores = np.append(found.confidence, [person.score for person in kept])
        return Detections(np.vstack([found.boxes, _stack(kept)]), scores, tables=found.tables)


def _stack(people: list[_Person]) -> np.ndarray:
    return np.reshape([person.box for person in people], (-1, 4))


def _surround(people: list[_Person]) -> np.ndarray:
    margins = np.where([person.is_sitting for person in people], SITTING_MARGIN, MARGIN)
    return regions.pad(_stack(people), margins * _stack(people)[:, 2:].max(1))
