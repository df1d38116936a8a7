"""Following known people from keyframe to keyframe, so that a slow detector is called rarely.

The limits trade calls against HOTA and its detection part, measured on PETS and mot16_09.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from trackers.boxes import Detections, compute_intersection, compute_iou
from trackers.detectors import regions
from trackers.detectors.base import keep_possible, list_likely
from trackers.detectors.changes import Change, Changes, RestlessPlaces, Thumbnail
from trackers.detectors.matching import Template
from trackers.detectors.search import Search

# Takes a picture and rough boxes. Gives better ones, and the chances that each holds anyone, and
# that they sit.
Refit = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]

OPENING_S = 3.0  # of calls at every keyframe: the half hidden take several tries to find
MOST_SAVED_CALLS = 3.0  # so that whoever enters a quiet scene is looked at in every keyframe
LONGEST_WALK_S = 1.0  # without a call: someone may have come out from behind a walker
EVERYTHING_EVERY_S = 10.0  # also at those who sit still, and at whoever they hide
# When this many matches were poor, as in a dense crowd, the call is made even if none is saved up.
URGENT_DOUBTS, URGENT_AFTER_S = 2, 0.45
# Likeness to a template: in the same place, well matched, and not worth following.
UNMOVED, WELL_MATCHED, UNMATCHED = 0.85, 0.75, 0.55
FIDGET = 0.1  # of a box's sides: someone at rest who shifts by less keeps their box
STRIDE = 0.25  # of a box's width: nobody leans further from one keyframe to the next
SLOWEST = 0.1  # heights a second, of someone who walks
MARGIN = 0.08  # of a box's longer side: what changes that near is that person's doing
LEAST_PRESENCE = 0.5
LEAST_REFIT_IOU = 0.4  # a box that is corrected by more has jumped to someone else
SAME_PERSON_IOU = 0.3  # of a followed box and a detected one
TALLEST_RESTLESS = 0.15  # of the picture: a larger change may be someone whom the detector missed
COVERED = 0.5  # of a new box, by a trusted one
# The detector's score for someone half hidden flickers. Without a trusted box that overlaps theirs
# by this much, they are kept for this long while their pixels stay.
KEPT_IOU, KEPT_S = 0.6, 5.0


@dataclass(eq=False)
class _Person:
    box: np.ndarray
    score: float  # the detector's
    template: Template
    found_s: float  # by the detector
    origin: np.ndarray  # the box that it found
    speed: np.ndarray = field(default_factory=lambda: np.zeros(2))  # pixels a second
    is_followed: bool = True  # or else left to the detector
    has_moved: bool = False  # since the last call
    is_suspect: bool = False  # may be a part of someone else, so only the detector reports them

    @property
    def has_left_place(self) -> bool:
        return bool(compute_iou(self.box[None], self.origin[None])[0, 0] < KEPT_IOU)


class Follower:
    """Stands in for a `Search`, which it calls for change that no known person explains, for
    doubt, and now and then for everything: about `calls_per_s` times a second at most.

    Unless it `follows_walkers`, it follows only those who sit, and calls when anyone else stirs.
    Where people pass each other templates slip, which cost 7 to 15 points of IDF1 on the terrace.
    """

    def __init__(
        self,
        search: Search,
        refit: Refit,
        trusted_score: float,
        calls_per_s: float,
        follows_walkers: bool,
    ) -> None:
        self._follows_walkers = follows_walkers
        self._search, self._refit = search, refit
        self._trusted_score, self._calls_per_s = trusted_score, calls_per_s
        self._changes = Changes()
        self._restless = RestlessPlaces()
        self._people: list[_Person] = []
        self._tables = Detections.empty().tables
        self._saved_calls = MOST_SAVED_CALLS
        self._doubts, self._is_unexplained = 0, False  # since the last call
        self._first_s = np.inf
        self._last_s = self._called_s = self._saw_all_s = -np.inf

    def look(self, time_s: float, image: np.ndarray) -> Detections | None:
        """Everyone in the picture, or None if it is as it was at the last look."""
        step_s, self._last_s = time_s - self._last_s, time_s
        self._first_s = min(self._first_s, time_s)
        self._saved_calls = min(self._saved_calls + step_s * self._calls_per_s, MOST_SAVED_CALLS)
        thumbnail, before = Thumbnail(image), _stack(self._people)
        walkers, is_due = [], not self._is_following
        if change := self._changes.find(thumbnail):
            afoot = [
                p for p in self._people if not p.is_followed and p.score >= self._trusted_score
            ]
            is_due |= bool(regions.touches(_stack(afoot), change.rectangles).any())
            walkers = self._match(thumbnail, change, step_s)
            known = _pad(np.vstack([before, _stack(self._people)]))
            known = np.vstack([known, self._restless.recall(time_s)])
            self._is_unexplained |= bool(change.find_unexplained(known).any())
        is_due = is_due or self._is_call_due(time_s, step_s)
        if is_due and (found := self._call(time_s, image)) is not None:
            found = self._adopt(found, thumbnail, time_s)
            if not self._follows_walkers:
                self._choose_followed(image, before)
            if change and step_s < np.inf:
                explained = _pad(np.vstack([before, _stack(self._people)]))
                patches = change.rectangles[change.find_unexplained(explained)]
                self._restless.add(time_s, patches[patches[:, 3] < TALLEST_RESTLESS * len(image)])
            return found
        if not change or not self._is_following:
            return None
        self._correct(walkers, image, thumbnail)
        shown = [person for person in self._people if not person.is_suspect]
        scores = np.array([person.score for person in shown])
        return Detections(_stack(shown), scores, tables=self._tables)

    @property
    def _is_following(self) -> bool:
        return self._follows_walkers or any(person.is_followed for person in self._people)

    def _match(self, thumbnail: Thumbnail, change: Change, step_s: float) -> list[_Person]:
        """Moves the boxes of those who walk, and gives those people."""
        walkers = []
        touched = regions.touches(_stack(self._people), change.rectangles)
        for person, is_touched in zip(list(self._people), touched, strict=True):
            was_walking = person.has_moved or np.hypot(*person.speed) > SLOWEST * person.box[3]
            expected, person.speed = person.speed * min(step_s, LONGEST_WALK_S), np.zeros(2)
            if not is_touched or (not was_walking and person.template.compare(thumbnail) > UNMOVED):
                continue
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
        return walkers

    def _correct(self, walkers: list[_Person], image: np.ndarray, thumbnail: Thumbnail) -> None:
        if not walkers:
            return
        boxes, presence, _ = self._refit(image, _stack(walkers))
        overlaps = compute_iou(_stack(walkers), boxes).diagonal()
        for person, box, chance, overlap in zip(walkers, boxes, presence, overlaps, strict=True):
            if chance >= LEAST_PRESENCE and overlap >= LEAST_REFIT_IOU:
                person.box, person.template = box, Template(thumbnail, box)
            else:
                self._doubt(person, is_lost=True)

    def _choose_followed(self, image: np.ndarray, before: np.ndarray) -> None:
        """Those who sit. Only someone who has kept their place is worth asking about."""
        stays = compute_iou(_stack(self._people), before).max(1, initial=0) >= KEPT_IOU
        for person, has_stayed in zip(self._people, stays, strict=True):
            person.is_followed = has_stayed and person.score >= self._trusted_score
        if settled := [person for person in self._people if person.is_followed]:
            *_, seated = self._refit(image, _stack(settled))
            for person, chance in zip(settled, seated, strict=True):
                person.is_followed = chance >= 0.5

    def _doubt(self, person: _Person, is_lost: bool) -> None:
        self._doubts += person.score >= self._trusted_score
        if is_lost:
            self._people.remove(person)

    def _is_call_due(self, time_s: float, step_s: float) -> bool:
        waited_s = time_s - self._called_s
        is_urgent = self._doubts >= URGENT_DOUBTS and waited_s >= URGENT_AFTER_S
        if is_urgent or self._is_opening(time_s):
            return True
        # Half a step's grace, as keyframes fall only near their times.
        has_walked = waited_s + step_s / 2 >= LONGEST_WALK_S and any(
            person.has_left_place for person in self._people
        )
        is_wanted = self._is_unexplained or self._doubts or has_walked or self._is_stale(time_s)
        return bool(is_wanted) and self._saved_calls + step_s * self._calls_per_s / 2 >= 1

    def _is_opening(self, time_s: float) -> bool:
        return time_s - self._first_s <= OPENING_S

    def _is_stale(self, time_s: float) -> bool:
        return time_s - self._saw_all_s >= EVERYTHING_EVERY_S

    def _call(self, time_s: float, image: np.ndarray) -> Detections | None:
        sure = [p for p in self._people if p.is_followed and p.score >= self._trusted_score]
        settled = [person for person in sure if not person.has_moved]
        if self._is_stale(time_s) or self._is_opening(time_s):
            settled, self._saw_all_s = [], time_s
        self._doubts, self._is_unexplained, self._called_s = 0, False, time_s
        found = self._search.look(time_s, image, _pad(_stack(settled)))
        if found is None:  # so the detector stands by what it said
            for person in self._people:
                person.is_suspect = False
        return None if found is None else keep_possible(found)

    def _adopt(self, found: Detections, thumbnail: Thumbnail, time_s: float) -> Detections:
        """Adds those whom the detector has dropped although they are plainly still there."""
        self._saved_calls, self._tables = max(self._saved_calls - 1, 0), found.tables
        sure = found.boxes[found.confidence >= self._trusted_score]
        earlier = self._people
        is_dropped = compute_iou(_stack(earlier), sure).max(1, initial=0) < KEPT_IOU
        kept = [
            person
            for person in compress(earlier, is_dropped)
            if person.score >= self._trusted_score
            and person.is_followed
            and not (person.has_moved or person.is_suspect)
            and time_s - person.found_s < KEPT_S
            and person.template.compare(thumbnail) > UNMOVED
        ]
        self._people = list(kept)
        likely = found[list_likely(found, self._trusted_score)]
        overlaps = compute_iou(likely.boxes, _stack(earlier))
        covers = compute_intersection(likely.boxes, sure) / likely.boxes[:, 2:].prod(1)[:, None]
        is_covered = ((covers > COVERED) & (compute_iou(likely.boxes, sure) < 0.99)).any(1)
        for row, (box, overlap) in enumerate(zip(likely.boxes, overlaps, strict=True)):
            person = _Person(box, likely.confidence[row], Template(thumbnail, box), time_s, box)
            if overlap.max(initial=0) > SAME_PERSON_IOU:
                person.speed = earlier[overlap.argmax()].speed
            if is_covered[row] and overlap.max(initial=0) < KEPT_IOU:
                person.is_suspect = True
                self._doubts += person.score >= self._trusted_score
            self._people.append(person)
        scores = np.append(found.confidence, [person.score for person in kept])
        return Detections(np.vstack([found.boxes, _stack(kept)]), scores, tables=found.tables)


def _stack(people: list[_Person]) -> np.ndarray:
    return np.reshape([person.box for person in people], (-1, 4))


def _pad(boxes: np.ndarray) -> np.ndarray:
    return regions.pad(boxes, MARGIN * boxes[:, 2:].max(1))
