"""A blind check: random moments, shown without our answer, and scored against a person's."""

from collections import Counter, defaultdict
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count, product
from operator import itemgetter
from pathlib import Path
from string import ascii_uppercase

import cv2
import numpy as np

from analytics.annotations.checks import (
    BlindCheck,
    CheckMoment,
    CheckResult,
    ShownPerson,
    changing_checks,
    read_check,
    save_check,
)
from analytics.checking.agreement import Agreement, score_moments
from analytics.checking.slices import Slice
from analytics.errors import InputError, QueryError
from analytics.outputs.render import pen
from analytics.outputs.render.floor_pictures import FloorPictures, open_any_pictures
from analytics.queries import Study
from analytics.queries.episodes import select_grouped
from analytics.queries.notes import count_corrections, list_notes
from analytics.queries.ticks import select_rows, ticks
from analytics.store.schema import BOX_COLUMNS
from analytics.store.source_rows import SourceRows

MOMENTS = 50  # a quarter of an hour's work
MOST_MOMENTS = 1000  # five hours' work
FEWEST_ANSWERS = 10  # fewer give no interval to speak of
UNBOXED = "?"
STILL_WIDTH_PX = 960  # smaller pictures are enlarged, so that letters hide nobody

# Each group's letters. An empty list is "no groups", and None is "I cannot tell".
Answer = Sequence[Sequence[str]] | None


def draw_check(
    study: Study, moments: int = MOMENTS, anew: bool = False, seed: int | None = None
) -> BlindCheck:
    """The source's check, drawn and stored now if it has none, or with `anew`.

    Every moment within the study's time filters in which anyone is seen is equally likely.
    """
    source, run = _locate(study)
    if not 1 <= moments <= MOST_MOMENTS:
        raise QueryError(f"--moments must be from 1 to {MOST_MOMENTS:,}, not {moments}.")
    with changing_checks(run):
        if anew or not (check := read_check(run, source.info.number)):
            drawn = _draw_moments(study, source, moments, np.random.default_rng(seed))
            check = BlindCheck(source=source.info.name, number=source.info.number, moments=drawn)
            save_check(run, check)
    return get_check(study)


def get_check(study: Study) -> BlindCheck:
    source, run = _locate(study)
    if not (check := read_check(run, source.info.number)):
        raise QueryError(f"no check was drawn yet: start with `fformation check {run}`.")
    if not check.moments:
        raise QueryError("the rows that were checked have been pruned: draw again with --anew.")
    return check


def draw_stills(
    study: Study, moments: Sequence[CheckMoment], video: Path | None = None
) -> Generator[np.ndarray, None, None]:
    """An RGB picture of each moment, in a check's order: a letter on everyone, and nothing else."""
    source = _locate(study)[0]
    with closing(open_any_pictures(study, source, video)) as pictures:
        for moment in moments:
            yield draw_letters(pictures.read(moment.file, moment.file_frame), moment)


def record_answers(study: Study, answers: Mapping[int, Answer]) -> BlindCheck:
    """Stores answers by the moment's number, from 1. If any is refused, none is stored."""
    with changing_checks(run := _locate(study)[1]):
        check = get_check(study)
        before = check.model_copy(deep=True)
        for number, answer in answers.items():
            if not 1 <= number <= len(check.moments):
                raise InputError(
                    f"there is no moment {number}: the check has {len(check.moments)}."
                )
            moment = check.moments[number - 1]
            moment.groups = None if answer is None else _check_answer(number, moment, answer)
            moment.skipped = answer is None
        if check != before:
            check.result = None
            save_check(run, check)
    return check


def score_check(study: Study) -> Agreement:
    """Scores the study's groups against the answers so far, and keeps the result with the run."""
    source, run = _locate(study)
    with changing_checks(run):
        check = get_check(study)
        frames = [moment.frame for moment in check.moments]
        rows_kept = study.fetch(f"SELECT frame FROM {ticks(study)} WHERE frame IN {frames}")
        kept = set(rows_kept[0].to_pylist())
        answered = [m for m in check.moments if m.groups is not None and m.frame in kept]
        if len(answered) < min(FEWEST_ANSWERS, len(check.moments)):
            raise InputError(
                f"only {len(answered)} moments to be scored have an answer; give at least "
                f"{min(FEWEST_ANSWERS, len(check.moments))}."
            )
        rows = _fetch_by_frame(study, _select_people(study, source, [m.frame for m in answered]))
        agreement = score_moments([_compare(moment, rows[moment.frame]) for moment in answered])
        skipped = sum(moment.skipped for moment in check.moments)
        check.result = CheckResult(
            made=datetime.now(UTC),
            moments=len(answered),
            skipped=skipped,
            kind=study.filters.kind,
            corrections=count_corrections(study),
            scores=agreement.to_dict(),
        )
        save_check(run, check)
    left = len(check.moments) - len(answered) - skipped
    notes = [
        f"{left} of the {len(check.moments)} moments have no answer, or are filtered out."
    ] * bool(left)
    return replace(agreement, notes=list_notes(study) + notes)


def _locate(study: Study) -> tuple[SourceRows, Path]:
    source = study.require_one_source("a blind check")
    if not (source.info.picture_size or source.info.floor) or source.info.is_live:
        raise QueryError(
            f"a blind check shows the recording, and {source.info.name!r} was not one. "
            "`fformation evaluate` takes a coding made in any other way."
        )
    if study.filters.person or study.filters.zone or study.filters.posture:
        raise QueryError("a blind check is of everyone: leave out --person, --zone and --posture.")
    return source, study.runs[source.run]


def _draw_moments(
    study: Study, source: SourceRows, wanted: int, random: np.random.Generator
) -> list[CheckMoment]:
    rows = select_rows(study, source, "frames")
    frames = study.fetch(f"""
        SELECT frame, end_s - start_s AS weight FROM {rows}
        WHERE n_people > 0 AND weight > 0 ORDER BY frame""")
    if not len(frames):
        raise QueryError("nobody is seen in this run, so there is nothing to check.")
    weights = frames["weight"].to_numpy()
    size, chances = min(wanted, len(frames)), weights / weights.sum()
    drawn = random.choice(frames["frame"].to_numpy(), size, False, chances).tolist()
    people = _select_people(study, source, drawn)
    if source.info.floor:  # in the camera that sees the most of them
        shown = f"""
            FROM (SELECT *, count(*) OVER (PARTITION BY frame, file) AS seen
                  FROM {FloorPictures(study, source, None).select_shown(people)})
            QUALIFY rank() OVER (PARTITION BY frame ORDER BY seen DESC, file) = 1"""
    else:
        shown = f"SELECT p.*, file, file_frame FROM {people} p JOIN {rows} USING (frame)"
    return [
        CheckMoment(**own[0], people=_give_letters(own))
        for own in _fetch_by_frame(study, shown).values()
    ]


def _select_people(study: Study, source: SourceRows, frames: list[int]) -> str:
    rows = f"(FROM {select_rows(study, source, 'people')} WHERE frame IN {frames})"
    return f"""(
        SELECT frame, time_s, person_id, stored_id, episode, "left", top, width, height
        FROM ({select_grouped(study, source, rows)}))"""


def _fetch_by_frame(study: Study, sql: str) -> dict[int, list[dict]]:
    found = defaultdict(list)
    for row in study.fetch(f"FROM ({sql}) ORDER BY frame").to_pylist():
        found[row["frame"]].append(row)
    return found


def _give_letters(people: list[dict]) -> dict[str, ShownPerson]:
    """From left to right, so that they say nothing of tracks or groups."""
    letters = ("".join(word) for n in count(1) for word in product(ascii_uppercase, repeat=n))
    return {
        next(letters): ShownPerson(stored_id=row["stored_id"], box=itemgetter(*BOX_COLUMNS)(row))
        for row in sorted(people, key=lambda row: row["left"] + row["width"] / 2)
    }


def draw_letters(picture: np.ndarray, moment: CheckMoment) -> np.ndarray:
    zoom = max(STILL_WIDTH_PX / picture.shape[1], 1)
    picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    scale = 0.6 * picture.shape[1] / STILL_WIDTH_PX
    side = 24 * scale + 6  # of a letter, with its ground
    boxes = {letter: zoom * np.array(person.box) for letter, person in moment.people.items()}
    for left, top, width, height in boxes.values():
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * (width, height)
        pen.draw_line(picture, corners + np.array([left, top]), pen.WHITE)
    taken: list[np.ndarray] = []
    for letter, (left, top, width, _) in boxes.items():
        # Above the head, where it hides no face.
        place = np.clip([left + width / 2, top], side, np.array(picture.shape[1::-1]) - side)
        while any((abs(place - other) < side).all() for other in taken):
            place[0] += side / 4
        taken.append(place)
        pen.write(picture, letter, place, pen.INK, (0.5, 1), pen.WHITE, scale)
    return picture


def _check_answer(
    number: int, moment: CheckMoment, answer: Sequence[Sequence[str]]
) -> list[list[str]]:
    groups = [[letter.upper() for letter in group] for group in answer]
    for letter, times in Counter(letter for group in groups for letter in group).items():
        if letter != UNBOXED and letter not in moment.people:
            raise InputError(
                f"moment {number} shows nobody called {letter[:20]!r}: it has "
                f"{' '.join(moment.people) or 'no letters'}, and {UNBOXED} is someone with none."
            )
        if letter != UNBOXED and times > 1:
            raise InputError(f"moment {number} has {letter} twice: each is in one group at most.")
    return [group for group in groups if len(group) > 1]


def _compare(moment: CheckMoment, people: list[dict]) -> Slice:
    """Of a floor's people, only those whom the still's camera saw can be judged."""
    lettered = {person.stored_id for person in moment.people.values()}
    people = [row for row in people if row["stored_id"] in lettered]
    unboxed = (f"{UNBOXED}{number}" for number in count())
    coded = [
        frozenset(next(unboxed) if a == UNBOXED else str(moment.people[a].stored_id) for a in group)
        for group in moment.groups or ()
    ]
    found = defaultdict(set)
    for row in (row for row in people if row["episode"] is not None):
        found[row["episode"]].add(str(row["stored_id"]))
    present = frozenset(str(row["stored_id"]) for row in people)
    return Slice(
        moment.time_s,
        moment.time_s,
        present,
        dict.fromkeys(coded),
        dict.fromkeys(frozenset(group) for group in found.values() if len(group) > 1),
    )
