"""The blind check, from drawing moments to the sentence for a methods paragraph."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analytics.annotations.checks import CheckMoment, ShownPerson, describe_check
from analytics.checking import blind
from analytics.checking.sheet import parse_answer
from analytics.cli.main import app
from analytics.errors import InputError, QueryError
from analytics.queries import Study
from analytics.store.retention import remove_rows
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from benchmarks.servers import film
from tests.analytics import scripted
from tests.analytics.scripted import Gathering

STARTED = datetime(2030, 5, 17, tzinfo=UTC)
PEOPLE = dict.fromkeys((1, 2, 3, 4), (10, 40))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    pictures = [np.full((120, 320, 3), 6 * second, np.uint8) for second in range(40)]
    return film(tmp_path_factory.mktemp("check") / "hall.mp4", pictures, 1)


def write_run(path, video, groups):
    info = {"files": [str(video)], "picture_size": (320, 120), "started": STARTED}
    return scripted.write_run(path, np.arange(40), PEOPLE, groups, **info)


@pytest.fixture
def run(tmp_path, video):
    return write_run(tmp_path / "run", video, [Gathering(1, (1, 2), 10, 40)])


def check(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False).stdout


def test_stills_are_of_their_moments_and_give_nothing_away(run, video, tmp_path):
    other = write_run(tmp_path / "other", video, [Gathering(7, (2, 3, 4), 15, 30)])
    checks = [blind.draw_check(Study(path), 5, seed=0) for path in (run, other)]
    stills = [
        list(blind.draw_stills(Study(p), checks[n].moments)) for n, p in enumerate((run, other))
    ]
    assert checks[0] == checks[1] and np.array_equal(*stills)
    for moment, still in zip(checks[0].moments, stills[0], strict=True):
        assert moment.time_s >= 10 and list(moment.people) == list("ABCD")
        assert np.median(still) == pytest.approx(6 * moment.time_s, abs=2.5)
    assert blind.draw_check(Study(run), 5, seed=1) == checks[0]
    assert blind.draw_check(Study(run), 5, anew=True, seed=1) != checks[0]


def test_answers_in_a_spreadsheet_give_scores_that_stay_with_the_run(run, tmp_path):
    check(run, "--moments=14")
    path = tmp_path / "run-check" / "answers.csv"
    sheet = pd.read_csv(path)
    assert all((path.parent / name).exists() for name in sheet.still) and not describe_check(run)
    sheet["groups"] = ["A B"] * 6 + ["ab; c d"] * 2 + ["A+B+?"] * 2 + ["none"] * 2 + ["skip", ""]
    sheet.to_csv(path, sep=";", index=False)
    check(run)
    scores = json.loads(check(run, path, "--format=json"))
    assert scores["precision_pairs"] == pytest.approx(10 / 12)
    assert scores["recall_pairs"] == 10 / 16 and scores["recall_exact"] == pytest.approx(8 / 12)
    sentence = describe_check(run)
    assert "12 randomly drawn" in sentence and f"kappa {scores['kappa']:.2f} (95% CI" in sentence
    blind.record_answers(Study(run), {1: []})
    assert describe_check(run) is None
    blind.draw_check(Study(run), 14, anew=True, seed=0)
    with pytest.raises(InputError, match="of another sample"):
        check(run, path)


def test_pruning_removes_the_moments_and_keeps_the_result(run):
    study = Study(run)
    blind.draw_check(study, 3)
    blind.record_answers(study, {number: ["AB"] for number in (1, 2, 3)})
    assert blind.score_check(study)["kappa"].value == 1
    with SourceWriter(Run(run), Run(run).sources()[0]) as writer:
        writer.seal()
        remove_rows(writer, STARTED + timedelta(seconds=39))
    assert "kappa 1.00" in describe_check(run)
    with pytest.raises(QueryError, match="pruned"):
        blind.get_check(Study(run))


@pytest.mark.parametrize(
    ("answer", "message"), [([["A", "Q"]], "nobody called 'Q'"), (["AB", "BC"], "B twice")]
)
def test_an_impossible_answer_stores_nothing(run, answer, message):
    drawn = blind.draw_check(Study(run), 3)
    with pytest.raises(InputError, match=message):
        blind.record_answers(Study(run), {1: ["AB"], 2: answer})
    assert blind.get_check(Study(run)) == drawn


@pytest.mark.parametrize(
    "text", ["A B C; D E", "abc/de", "ABC DE", "A+B+C, D+E", "A, B and C; D, E;", "A B C, D E"]
)
def test_ways_of_typing_groups(text):
    people = dict.fromkeys("ABCDE", ShownPerson(stored_id=1, box=(0, 0, 1, 1)))
    moment = CheckMoment(frame=0, time_s=0, file="", file_frame=0, people=people)
    assert [group for group in parse_answer(text, moment) if group] == [list("abc"), list("de")]
