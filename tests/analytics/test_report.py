"""The report, in a real browser."""

import pytest
from playwright.sync_api import expect

from analytics.outputs.report import charts, write_report
from analytics.queries import Study
from analytics.store.run import Run
from tests.analytics.scripted import (
    ODD_NAMES,
    ZONES,
    Gathering,
    write_names,
    write_party,
    write_run,
)
from tests.browser import browser, page  # noqa: F401

# ruff: noqa: F811


def calibrate(number, error):
    summary = f"Metres come from <b>{number}</b>."
    camera = {"position": [0, -9, 3]}
    return {"id": number, "summary": summary, "distance_error": error, "camera": camera}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The camera is moved during the outage."""
    folder = tmp_path_factory.mktemp("report")
    run = write_party(
        folder / "run[1]",
        name="</script><i>",
        calibration_at=lambda time_s: 1 + (time_s > 45),
        calibrations=[calibrate(1, 0.04), calibrate(2, None)],
    )
    study = Study(run, names=write_names(folder / "names.csv", ODD_NAMES), tz="Asia/Kolkata")
    write_report(study, folder / "report.html", title="<h6>Open day")
    return (folder / "report.html").as_uri()


def seek(page, time_s):
    page.get_by_label("Time", exact=True).fill(str(time_s))
    return page.locator("output").inner_text()


def test_figures_charts_and_names_as_text(page, report):
    page.goto(report)
    assert page.locator(".figure b").all_inner_texts() == ["4.3", "57%", "4", "7.5 s", "4"]
    assert page.locator(".timeline .episode").count() == 4
    assert page.locator(".timeline .gap").count() == 1
    assert page.locator(".network line").count() == 6
    assert page.locator(".map image").count() == 1
    assert page.locator(".sizes .name").all_text_contents() == ["64%", "7%", "29%"]
    assert "1 m ± 4 cm. Metres come from <b>1</b>." in page.inner_text("main")
    assert page.locator(".most-alone td").first.inner_text() == "张伟"
    assert page.locator(".largest td").all_inner_texts()[:3:2] == ["4", "16 s"]
    assert "The camera was calibrated 2 times" in page.inner_text(".methods")
    assert not page.locator(".backdrop").count()
    assert page.inner_text("h1") == "<h6>Open day"
    assert page.inner_text("h2").startswith("</script><i> 2030-05-17 14:30:00")
    assert set(page.locator(".pairs bdi").all_inner_texts()) == set(ODD_NAMES.values())
    assert {"=1+1", "O'Brien", "张伟"} < set(page.locator(".network text").all_text_contents())


def test_the_replay_follows_the_slider_the_timeline_and_the_play_button(page, report):
    page.goto(report)
    assert seek(page, 25) == "17 May 2030, 14:30:25 · 4 in view, 2 groups"
    assert page.locator(".replay .group").count() == 2
    assert "bar" in page.locator(".map text").all_text_contents()
    assert seek(page, 45).endswith("not observed")
    assert page.locator(".replay .person").count() == 0
    page.locator(".timeline .episode").nth(2).click(force=True)
    assert page.inner_text("output").endswith("14:30:52 · 4 in view, 1 group")
    assert page.get_attribute(".timeline .marked", "data-episode") == "3"
    assert page.locator(".replay .marked").count()
    expect(page.locator(".replay .plan")).to_be_in_viewport(ratio=0.99)
    # Zones belong to the first calibration's floor.
    assert "bar" not in page.locator(".map text").all_text_contents()
    seek(page, 79.7)
    page.get_by_role("button", name="Play").click()
    page.get_by_text("14:31:20 ·").wait_for()
    page.set_viewport_size({"width": 380, "height": 700})
    page.locator(".timeline svg[viewBox^='0 0 3']").wait_for()
    assert page.locator("html").evaluate("root => root.scrollWidth") <= 380


def test_each_source_has_a_section_even_with_nothing_to_show(page, tmp_path, monkeypatch):
    monkeypatch.setattr(charts, "MOST_REPLAY_ROWS", 300)
    run = write_party(tmp_path / "run")
    write_run(run, range(9), {}, [], name="empty room")
    write_run(run, [], {}, [], name="never started")
    write_report(Study(run, person=3), tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    party, room, unstarted = page.locator(".source").all_inner_texts()
    assert "sampled every" in party
    assert "Nobody was placed on the floor" in room
    assert "Nothing was observed" in unstarted


def test_the_command_writes_beside_the_run_and_never_into_its_tables(cli, tmp_path):
    run = Run.create(tmp_path / "run").path
    assert cli("report", run).stdout.strip() == str(tmp_path / "run-report.html")
    assert "Nothing was observed" in (tmp_path / "run-report.html").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="part of the run itself"):
        write_report(Study(run), run / "people" / "report.html")


FIND_CLIPPED = """() => [...document.querySelectorAll(".card *, .figure *")].filter((part) => {
    const [own, frame] = [part, part.closest(".card, .figure")]
        .map((e) => e.getBoundingClientRect());
    const isText = part.tagName === "text" || !part.closest("svg");
    return isText && own.width && (own.right > frame.right + 1 || own.left < frame.left - 1);
}).map((part) => part.outerHTML.slice(0, 80))"""
FIND_OVERLAPS = """(names) => names.map((name) => name.getBoundingClientRect())
    .flatMap((a, i, all) => all.slice(i + 1).filter((b) =>
        Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1)).length"""


def test_a_full_report_fits_a_phone_and_paper_and_says_what_the_run_lacks(page, tmp_path):
    people, groups = dict.fromkeys(range(1, 10), (0, 20)), [Gathering(1, range(1, 10), 0, 15)]
    run = write_run(tmp_path / "run", range(20), people, groups, zones=ZONES, finished=False)
    names = write_names(tmp_path / "n.csv", {i: f"Maximiliana Vandenberg{i}" for i in people})
    write_report(Study(run, names=names), tmp_path / "r.html", periods=["..10", "10.."])
    page.set_viewport_size({"width": 400, "height": 700})
    page.goto((tmp_path / "r.html").as_uri())
    assert "not analysed to its end" in page.inner_text(".notes")
    assert "-30.0" in page.inner_text(".comparison")
    for names in page.locator(".network text"), page.locator(".replay text"):
        assert names.count() >= 6
        assert names.evaluate_all(FIND_OVERLAPS) == 0
    assert page.evaluate(FIND_CLIPPED) == []
    assert page.locator("html").evaluate("root => root.scrollWidth") <= 400
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 700})
    assert page.evaluate(FIND_CLIPPED) == []
