"""Runs the examples in docs/worked-questions.md on a scripted scene."""

import json
import re
import shlex
from pathlib import Path

import duckdb
import pytest
from typer.testing import CliRunner

from analytics.cli.main import app
from analytics.store.info import SourceInfo
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from tests.analytics.scripted import write_party

DOCS = Path(__file__).parents[2] / "docs"
IN_GROUPS_S = [46, 46, 35, 26, 5]


def list_examples(language, page="worked-questions.md"):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("worked")
    with SourceWriter(Run.open(write_party(folder / "RUN")), SourceInfo(name="hall")) as writer:
        writer.seal()
    (folder / "names.csv").write_text(*list_examples("csv", "queries.md"))
    return folder


@pytest.fixture(autouse=True)
def _work_there(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_command_lines():
    expected = [
        ("together_s", [38, 26]),
        ("share", [25 / 30, 20 / 55, 24 / 70, 24 / 70, 4 / 30]),
        ("duration_s", [10, 10]),
        ("seconds", [16]),
        ("in_group_minutes_per_hour", [60 * 132 / 145, 60 * 16 / 115]),
    ]
    for line, (column, values) in zip(list_examples("sh"), expected, strict=True):
        done = CliRunner().invoke(app, [*shlex.split(line)[1:], "--format", "json"])
        found = [row[column] for row in json.loads(done.stdout)]
        assert found[: len(values)] == pytest.approx(values, rel=0.02), line


def test_pandas(capsys):
    exec(*list_examples("python"), {})
    printed = re.findall(r"^\d +([\d.]+)$", capsys.readouterr().out, re.MULTILINE)
    assert list(map(float, printed)) == pytest.approx(IN_GROUPS_S, abs=0.2)


def test_duckdb():
    rows = duckdb.connect().sql(*list_examples("sql")).fetchall()
    assert [seconds for _, seconds in rows] == pytest.approx(IN_GROUPS_S, abs=0.2)
