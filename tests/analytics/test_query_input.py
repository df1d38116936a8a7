"""Odd, empty and bad input to queries, and the command line."""

import csv
import io
import json

import pytest

from analytics.queries import QUERIES, Study, compute_people, compute_totals, run_sql
from analytics.queries.formats import WRITERS
from analytics.store.run import Run
from tests.analytics.scripted import ODD_NAMES, write_names, write_party, write_run


@pytest.fixture(scope="module")
def party(tmp_path_factory):
    """Beside it is the run that its name would match as a pattern."""
    folder = tmp_path_factory.mktemp("source=O'Brien")
    write_run(folder / "run1", range(9), {77: (0, 9)}, [], name="it's")
    return write_party(folder / "run[1]", name="it's")


@pytest.fixture(scope="module")
def study(party):
    return Study(party)


def read_files(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*.*")}


def test_the_command_reads_the_named_run_and_changes_nothing(cli, party, tmp_path):
    before = read_files(party)
    done = cli("query", party, "people")
    assert "track 6" in done.stdout
    assert "77" not in done.stdout
    assert "4.3 person-minutes, 2.5 in groups. 6 tracks, lasting 42.5 s" in done.stderr
    names = write_names(tmp_path / "names.csv", ODD_NAMES)
    sql = "SELECT person_a, person_b FROM pairs WHERE meetings = 1"
    options = "--names", names, "--person", "O'Brien", "--format", "json"
    done = cli("query", party, "--sql", sql, *options, env={"PYTHONIOENCODING": "ascii"})
    assert json.loads(done.stdout) == [{"person_a": "O'Brien", "person_b": "张伟"}]
    assert "a question: totals, episodes" in cli("query", party, "episode", ok=False).stderr
    assert read_files(party) == before


@pytest.mark.parametrize("frames", [None, 5])
def test_an_empty_run_gives_empty_answers(tmp_path, frames):
    run = write_run(tmp_path, range(frames), {}, []) if frames else Run.create(tmp_path).path
    empty = Study(run)
    for name in QUERIES.keys() - {"compare"}:
        about_the_camera = frames and name in ("totals", "coverage", "timeline")
        assert len(QUERIES[name](empty)) == bool(about_the_camera), name
    assert run_sql(empty, "SELECT count(*) FROM people")[0].to_pylist() == [0]


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"person": "Zoe"}, "no person 'Zoe'"),
        ({"source": "lobby"}, "The sources are: it's"),
        ({"zone": "roof"}, "The zones are: bar, O'Brien's"),
        ({"calibration": 9}, "no calibration 9"),
        ({"kind": "sitting"}, "no kind"),
        ({"size": "5-3"}, "not a group size"),
        ({"bridge": "-1"}, "not a duration"),
        ({"start": "09:30"}, "not a time"),
        ({"start": 9, "end": 3}, "is empty"),
        ({"start": "2030-05-17T09:00"}, "no time zone"),
        ({"hours": "9-17"}, "need a time zone"),
        ({"hours": "9-25", "tz": "UTC"}, "not a range of hours"),
        ({"weekdays": "mo", "tz": "UTC"}, "not a list of weekdays"),
        ({"tz": "Paris"}, "no time zone 'Paris'"),
    ],
)
def test_bad_filters_are_named(study, filters, message):
    with pytest.raises(ValueError, match=message):
        compute_people(study.narrow(**filters))


def test_clock_times_need_a_known_start(party):
    with pytest.raises(ValueError, match="its start is unknown"):
        compute_totals(Study(party.with_name("run1"), hours="9-17", tz="UTC"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,Ana,\n3,Ana,", "'Ana' would be in two places at once: tracks 1 and 3"),
        ("1,Ana,\n1,Bo,", "line 3: track 1 has a second name"),
        ("4,Ana,host\n5,Ana,guest", "two roles"),
        ("9,Ana,", "line 2: the run run.1. has no track 9"),
        ("1,track 2,", "what unnamed tracks are called"),
        ("1,,", "names nobody"),
    ],
)
def test_bad_names_are_refused(study, tmp_path, rows, message):
    (tmp_path / "names.csv").write_text("person_id,name,role\n" + rows)
    with pytest.raises(ValueError, match=message):
        compute_people(study.narrow(names=tmp_path / "names.csv"))


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELEC 1", "syntax error"),
        ("SELECT nothing FROM people", "nothing"),
        ("FROM guests", "no table 'guests': choose from people, groups"),
        ("SELECT source::INT FROM frames", "Could not convert"),
        ("COPY (SELECT 1) TO '{}'", "never change a run"),
        ("SELECT 1; COPY (SELECT 1) TO '{}'", "never change a run"),
    ],
)
def test_bad_sql_gets_one_message(study, tmp_path, sql, message):
    with pytest.raises(ValueError, match=message):
        run_sql(study, sql.format(tmp_path / "written.csv"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("damaged", [slice(4, 900), slice(-300, -8)])
def test_a_file_that_is_damaged_within_is_named(tmp_path, damaged):
    run = write_run(tmp_path / "run", range(9), {1: (0, 9)}, [])
    content = bytearray((part := max((run / "people").iterdir())).read_bytes())
    content[damaged] = b"\xff" * len(content[damaged])
    part.write_bytes(content)
    with pytest.raises(ValueError, match=f"{part.name} is damaged"):
        compute_people(Study(run))


def test_what_is_not_a_readable_run_is_refused(tmp_path):
    with pytest.raises(ValueError, match="is not a run"):
        Study(tmp_path)
    run = write_run(tmp_path / "run", range(9), {1: (0, 9)}, [])
    with pytest.raises(ValueError, match="named twice"):
        Study([run, run / "people" / ".."])
    max((run / "people").iterdir()).write_bytes(b"cut short")
    with pytest.raises(OSError, match="cannot read the run"):
        compute_people(Study(run))
    (run / "run.json").write_text('{"fformation_format": 99}')
    with pytest.raises(ValueError, match="format version 99"):
        Study(run)


def test_formats_keep_values_and_defuse_text(study):
    sql = """SELECT '=1+1' AS "@a", -1.5 AS b, 'nan'::DOUBLE AS c, [1, 2] AS d,
                    chr(27) || '张' AS e, min(timestamp) AS f, sum(0 * frame) AS g FROM frames"""
    rows, texts = run_sql(study, sql), {}
    for name, write in WRITERS.items():
        write(rows, file := io.StringIO())
        texts[name] = file.getvalue()
    time = "2030-05-17T09:00:00+00:00"
    assert list(json.loads(texts["json"])[0].values()) == [
        "=1+1",
        -1.5,
        None,
        [1, 2],
        "\x1b张",
        time,
        0,
    ]
    header, row = csv.reader(io.StringIO(texts["csv"]))
    assert (header[0], row) == ("'@a", ["'=1+1", "-1.5", "", "[1, 2]", "\x1b张", time, "0"])
    assert "\\x1b张" in texts["table"]
