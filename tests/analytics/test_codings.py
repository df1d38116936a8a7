"""Codings as ELAN, BORIS and spreadsheets save them, and their scores against a run."""

import json
import re
from itertools import combinations

import numpy as np
import pympi
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score, precision_score
from typer.testing import CliRunner

import fformation
from analytics.annotations import Corrections
from analytics.checking.adoption import adopt_coding
from analytics.checking.codings import compare_codings, score_coding
from analytics.checking.slices import cut_slices
from analytics.cli.main import app
from analytics.errors import InputError
from analytics.importers.codings import Coding, Interval, read_coding
from analytics.outputs.export.elan import write_elan
from analytics.queries import Study, compute_episodes
from tests.analytics import scripted
from tests.analytics.scripted import Gathering

STORY = [(1, 5, "Ana Bo"), (5, 9, "Ana Bo Cy"), (62, 70.5, "Bo Cy")]
STAYS = [
    ("Ana", 1, 9, 1),
    ("Bo", 1, 9, 1),
    ("Cy", 5, 9, 1),
    ("Bo", 62, 70.5, 2),
    ("Cy", 62, 70.5, 2),
]
PARTNERS = [("Ana", 1, 9, "Bo"), ("Cy", 5, 9, "Ana,Bo"), ("Cy", 62, 70.5, "Bo")]
AGGREGATED = "Observation id\tSubject\tBehavior\tModifier #1\tBehavior type\tStart (s)\tStop (s)"
TABLES = {
    "plain": ["start,end,members", '1,5,"Ana, Bo"', "5,9,Ana+bo+Cy", "62,70.5,Bo and Cy"],
    "clocks": [
        "Onset;Offset;People",
        "0:01;0:09;Ana Bo",
        "0:05;0:09;Ana Cy",
        "1:02;0:01:10,5;Bo Cy",
    ],
    "milliseconds": ["start_ms,end_ms,members", *(f"{a}000,{b * 1000},{m}" for a, b, m in STORY)],
    "our episodes": ["start_s,end_s,members"]
    + [f'{a},{b},"{json.dumps(m.split()).replace(chr(34), 2 * chr(34))}"' for a, b, m in STORY],
    "a row each": ["person,start,end,group", *(",".join(map(str, stay)) for stay in STAYS)],
    "BORIS aggregated": [AGGREGATED, "day\tBo\ttalk\tNone\tPOINT\t3\t3"]
    + [f"day\t{who}\ttalk\t{other}\tSTATE\t{a}\t{b}" for who, a, b, other in PARTNERS],
    "BORIS groups": [AGGREGATED]
    + [f"day\t{who}\tgroup {n}\t\tSTATE\t{a}\t{b}" for who, a, b, n in STAYS],
    "BORIS 7 events": ["Observation id,day", "", "Time,Subject,Behavior,Modifier 1,Status"]
    + [
        f'{time},{who},talk,"{other}",{status}'
        for who, a, b, other in PARTNERS
        for time, status in ((a, "START"), (b, "STOP"))
    ],
}
TIERS = {
    "a tier for each group": [("group", a, b, m.replace(" ", ", ")) for a, b, m in STORY],
    "labels": [(who, a, b, f"g{n}") for who, a, b, n in STAYS],
    "partners": [(who, a, b, f"with {other}") for who, a, b, other in PARTNERS],
    "a tier for each pair": [("Ana+Bo", 1, 9, "x"), ("Bo+Cy", 5, 9, ""), ("Bo+Cy", 62, 70.5, "x")],
}


def write(folder, lines):
    (folder / "coding.csv").write_text("\n".join(lines))
    return folder / "coding.csv"


def annotate(path, rows, eaf=None):
    eaf = eaf or pympi.Eaf()
    for tier, start_s, end_s, text in rows:
        if tier not in eaf.tiers:
            eaf.add_tier(tier)
        eaf.add_annotation(tier, round(start_s * 1000), round(end_s * 1000), text)
    eaf.to_file(path)
    return path


def tell(coding):
    slices = cut_slices(coding.stays, [], [], [(0, 99)])
    return [(s.start_s, s.end_s, " ".join(sorted(g)).title()) for s in slices for g in s.coded]


@pytest.mark.parametrize("layout", TABLES)
def test_tables_of_intervals_tell_the_same_story(tmp_path, layout):
    assert tell(read_coding(write(tmp_path, TABLES[layout]))) == STORY


@pytest.mark.parametrize("layout", TIERS)
def test_elan_files_tell_the_same_story(tmp_path, layout):
    assert tell(read_coding(annotate(tmp_path / "a.eaf", TIERS[layout]))) == STORY


def test_numbered_groups_are_not_taken_for_numbered_partners(tmp_path):
    rows = ["person,start,end,group", "1,0,5,1", "2,0,5,2", "3,0,5,1", "4,0,5,2"]
    assert sorted(tell(read_coding(write(tmp_path, rows)))) == [(0, 5, "1 3"), (0, 5, "2 4")]


def test_a_focal_persons_partners_need_no_rows_of_their_own(tmp_path):
    rows = [AGGREGATED, "day\tAna\ttalk\tBo\tSTATE\t1\t5", "day\tAna\ttalk\tCy\tSTATE\t6\t9"]
    assert tell(read_coding(write(tmp_path, rows))) == [(1, 5, "Ana Bo"), (6, 9, "Ana Cy")]


def test_other_tiers_and_behaviours_must_be_left_out_by_name(tmp_path):
    path = write(tmp_path, [*TABLES["BORIS aggregated"], "day\tBo\tsit\t\tSTATE\t0\t80"])
    with pytest.raises(InputError, match="behaviours 'sit', 'talk': say with --only"):
        read_coding(path)
    assert tell(read_coding(path, ["talk"])) == STORY
    eaf = pympi.Eaf()
    eaf.add_linguistic_type("speech")
    eaf.add_tier("words", "speech")
    path = annotate(tmp_path / "a.eaf", [*TIERS["labels"], ("words", 0, 2, "Well, hello")], eaf)
    with pytest.raises(InputError, match="types of tier"):
        read_coding(path)
    assert tell(read_coding(path, ["default-lt"])) == STORY


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["start,end,members", "9,1,Ana Bo"], "line 2: it ends at 1, before it starts"),
        (["start,end,notes", "1,9,x"], "names nobody"),
        (TABLES["BORIS 7 events"][:-1], "line 8: this START has no STOP"),
        ([*TABLES["BORIS groups"], "night\tBo\tgroup 1\t\tSTATE\t1\t2"], "2 observations"),
    ],
)
def test_faults_in_a_coding_are_named(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read_coding(write(tmp_path, lines))


def invent_coding(labels):
    """From the label of each person (columns) in each second (rows)."""
    stays = [Interval(t, t + 1, (str(p),), str(label)) for (t, p), label in np.ndenumerate(labels)]
    return Coding("invented", stays, {str(p): str(p) for p in range(labels.shape[1])})


def test_kappa_and_pair_scores_are_scikit_learns():
    random = np.random.default_rng(0)
    coded = random.integers(0, 4, (30, 6)).repeat(5, axis=0)
    found = np.where(random.random(coded.shape) < 0.2, random.integers(0, 4, coded.shape), coded)
    scores = compare_codings(invent_coding(found), invent_coding(coded))
    truth, guess = (
        np.concatenate([side[:, a] == side[:, b] for a, b in combinations(range(6), 2)])
        for side in (coded, found)
    )
    assert scores["kappa"].value == pytest.approx(cohen_kappa_score(truth, guess), abs=1e-6)
    assert scores["f1_pairs"].value == pytest.approx(f1_score(truth, guess), abs=1e-6)
    assert scores["precision_pairs"].value == pytest.approx(precision_score(truth, guess), abs=1e-6)
    assert scores["kappa"].low < scores["kappa"].value < scores["kappa"].high


def test_intervals_do_not_shrink_when_the_same_meetings_last_longer():
    random = np.random.default_rng(1)
    coded, found = random.integers(0, 3, (2, 40, 4))
    short, long = (
        compare_codings(*(invent_coding(side.repeat(n, axis=0)) for side in (found, coded)))[
            "kappa"
        ]
        for n in (1, 10)
    )
    assert long.high - long.low == pytest.approx(short.high - short.low) != 0


@pytest.fixture
def run(tmp_path):
    groups = [Gathering(1, (1, 2), 12, 30), Gathering(1, (1, 2, 3), 30, 41)]
    groups += [Gathering(2, (3, 4), 50, 60)]
    people = dict.fromkeys((1, 2, 3, 4), (0, 100))
    return scripted.write_run(tmp_path / "run", np.arange(0, 100, 0.5), people, groups)


def evaluate(*arguments):
    done = CliRunner().invoke(
        app, ["evaluate", *map(str, arguments), "--format=json"], None, None, False
    )
    return json.loads(done.stdout)


def test_scores_are_those_worked_out_on_paper(run, tmp_path):
    names = scripted.write_names(tmp_path / "names.csv", {1: "Ana", 2: "Bo", 3: "Cy"})
    coding = write(tmp_path, ["start,end,members", "10,40,Ana+Bo"])
    scores = evaluate(run, coding, "--names", names)
    # Of 600 pair-seconds, 30 are coded, 61 are found, and 28 are both.
    expected = {"precision_pairs": 28 / 61, "recall_pairs": 28 / 30, "recall_exact": 18 / 30}
    expected |= {"recall_two_thirds": 28 / 30, "precision_two_thirds": 28 / 39}
    expected |= {"kappa": 1 - 35 * 600 / (30 * 539 + 61 * 570), "pair_minutes_ratio": 61 / 30}
    expected |= {"alone_minutes_ratio": 311 / 340, "meetings_ratio": 4, "episodes_ratio": 2}
    expected |= {"median_episode_s_ratio": 19.5 / 30, "start_error_s": 2, "end_error_s": 1}
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert evaluate(run, coding, "--names", names, "--from=12", "--to=30")["kappa"] == 1
    assert fformation.open(run, names=names).evaluate(str(coding)).to_dict() == scores
    assert evaluate(coding, coding)["f1_exact"] == 1


def test_a_coding_of_something_else_is_refused(run, tmp_path):
    with pytest.raises(InputError, match=r"Nobody in coding.csv \('Ana', 'Bo'\).*--names"):
        evaluate(run, write(tmp_path, ["start,end,members", "10,40,Ana+Bo"]))
    with pytest.raises(InputError, match=r"outside the time scored.*--offset"):
        evaluate(run, write(tmp_path, ["start,end,members", "10000,40000,1+2"]))
    assert evaluate(run, tmp_path / "coding.csv", "--offset=-9990")["recall_pairs"] > 0


@pytest.mark.parametrize("filters", [{}, {"bridge": 3, "start": 12.3, "kind": "all"}])
def test_our_elan_export_reads_back_as_it_is(tmp_path, filters):
    run = scripted.write_party(tmp_path / "run")
    names = scripted.write_names(tmp_path / "names.csv", scripted.ODD_NAMES | {3: '"Smith, J."'})
    [path] = write_elan(Study(run, names=names, **filters), tmp_path / "a.eaf")
    scores = evaluate(run, path, "--names", names, "--correct")
    assert scores["kappa"] == scores["kappa_low"] == scores["f1_exact"] == 1
    assert not Corrections(run).list()


def test_edits_in_elan_come_back_as_corrections(run, tmp_path):
    [path] = write_elan(Study(run), tmp_path / "a.eaf")
    eaf = pympi.Eaf(path)
    for tier, time_ms in ("track 3", 35000), ("track 3", 55000), ("track 4", 55000):
        eaf.remove_annotation(tier, time_ms)
    edits = [("track 3", 20.2, 36, "episode 1"), ("track 3", 70, 90, "with track 4")]
    edits += [("track 1", 80, 85, "with track 4")]
    edits += [(tier, 41, 45, "episode 1 with") for tier in ("track 1", "track 2")]
    coding, study = read_coding(annotate(tmp_path / "b.eaf", edits, eaf)), Study(run)
    added = adopt_coding(study, coding)
    assert len(added) <= 8 and all(re.search("b.eaf", each.note) for each in added)
    episodes = compute_episodes(Study(run)).to_pylist()
    told = [(e["start_s"], e["end_s"], e["person_ids"]) for e in episodes]
    assert told == [(12, 45, [1, 2, 3]), (70, 90, [1, 3, 4])]
    assert score_coding(study, coding)["recall_pairs"].value == pytest.approx(1 - 0.6 / 94.6)
    assert adopt_coding(study, coding) == []


def test_any_coding_can_be_adopted(tmp_path):
    run = scripted.write_run(
        tmp_path / "run",
        np.arange(80),
        dict.fromkeys(range(1, 7), (0, 80)),
        [gathering for gathering in scripted.PARTY_GROUPS if gathering.kind == "formation"],
    )
    labels = np.random.default_rng(2).integers(0, 4, (10, 7)).repeat(8, axis=0)
    labels[:, 0] = -1  # there is no track 0
    study = Study(run)
    adopt_coding(study, invent_coding(labels))
    assert score_coding(study, invent_coding(labels))["kappa"].value == 1
