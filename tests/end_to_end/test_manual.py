"""The manual holds together: its first pages run as written, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import fformation
from analytics.cli.main import app
from benchmarks.servers import film
from tests import party

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
CODE = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)


def test_the_tutorial_and_the_python_page_run(tmp_path, monkeypatch, capsys):
    film(tmp_path / "hall.mp4", party.list_pictures()[: 12 * party.FPS], party.FPS)
    monkeypatch.chdir(tmp_path)
    said = ""
    for page in "tutorial.md", "python.md":
        for language, code in CODE.findall((ROOT / "docs" / page).read_text("utf-8")):
            if language == "python":
                exec(code, {})
            for line in code.splitlines() if language == "sh" else ():
                done = CliRunner().invoke(app, shlex.split(line)[1:])
                assert done.exit_code == 0, (line, done.exception)
                said += done.stdout
    assert "person 2" in said and "formation (1, 2)" in capsys.readouterr().out
    for name in "seen.mp4", "timeline.svg", "report.html", "network.png":
        assert (tmp_path / name).stat().st_size > 2000


def test_the_python_page_names_every_method_of_a_study():
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    own = [
        kind for kind in fformation.Study.__mro__ if kind.__module__.startswith("analytics.study")
    ]
    methods = [name for kind in own for name in vars(kind) if not name.startswith("_")]
    assert "episodes" in methods and not [name for name in methods if f"`{name}`" not in page]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", CODE.sub("", page.read_text("utf-8"))):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, target
