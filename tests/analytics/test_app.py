"""The app in a real browser."""

import json
import re
import shutil
from urllib.parse import urlsplit

import cv2
import numpy as np
import pyarrow.compute as pc
import pytest
from playwright.sync_api import expect

from analytics.annotations import Corrections
from analytics.annotations.checks import read_check
from analytics.checking.blind import draw_check, record_answers, score_check
from analytics.media.video import VideoWriter
from analytics.outputs.render import recording
from analytics.running import run_video
from analytics.running.fuse import fuse_runs
from analytics.settings import Settings, load_settings
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.run import Run
from analytics.store.status import Status, save_status
from analytics.store.writer import SourceWriter
from analytics.study import Study
from analytics.web import workspace
from analytics.web.app import App
from analytics.web.server import TOKEN_VARIABLE
from fformation.people import Group
from tests import party
from tests.analytics.scripted import ODD_NAMES, write_party, write_run
from tests.browser import browser, open_page, serve, serving, tab  # noqa: F401
from trackers.camera import Calibration, Camera, Lens

# ruff: noqa: F811

READ_SCREEN = f"""() => {{
  const context = document.querySelector("canvas").cloneNode().getContext("2d");
  context.drawImage(document.querySelector("canvas"), 0, 0);
  const row = context.getImageData(0, 4, {party.BITS * party.BIT_PX}, 1).data;
  let code = 0;
  for (let bit = 0; bit < {party.BITS}; bit++) code += (row[4 * (8 * bit + 4) + 1] > 127) << bit;
  const lefts = [...document.querySelectorAll(".screen .box")].map((box) => box.x.baseVal.value);
  return [code, Number(document.querySelector(".screen").dataset.frame), lefts];
}}"""


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    """The party in two files, at a frame rate that keeps changing. Each frame bears its number."""
    folder = tmp_path_factory.mktemp("filmed")
    (folder / "hall").mkdir()
    for part, pictures in enumerate(np.array_split(party.list_pictures(), 2)):
        times_s = np.cumsum(np.resize([0.5, 1.3, 1.2], len(pictures))) / party.FPS
        with VideoWriter(folder / "hall" / f"part{part}.mp4", party.SIZE, party.FPS) as video:
            for picture, time_s in zip(pictures, times_s - times_s[0], strict=True):
                video.write(picture, time_s)
    run_video(folder / "hall", folder / "run", party.SETTINGS, detector=party.Oracle(), threads=1)
    return folder


@pytest.fixture
def run(filmed, tmp_path):
    return shutil.copytree(filmed / "run", tmp_path / "run")


@pytest.fixture
def hall(tmp_path):
    """A run with no video."""
    return write_party(tmp_path / "hall")


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def click(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def click_picture(tab, pixel, width):
    box = tab.locator("#picture").bounding_box()
    tab.mouse.click(
        *(np.multiply(pixel, box["width"] / width) + np.array([box["x"], box["y"]])).tolist()
    )


def outline(tab, tool, pixels, width=party.SIZE[0]):
    tab.check(f"[value={tool}]")
    for pixel in pixels:
        click_picture(tab, pixel, width)
    with tab.expect_response("**/keep_draft"):
        press(tab, "Enter")


def fits(tab):
    tab.set_viewport_size({"width": 400, "height": 800})
    return tab.wait_for_function("document.documentElement.scrollWidth <= 400")


def test_overlays_are_on_the_right_frame_across_files_and_changing_rates(
    tab, serve, run, monkeypatch
):
    monkeypatch.setattr(recording, "_SEEK_BEYOND_FRAMES", 5)
    people, times_s = Study(run).table("people").to_pandas(), Study(run).frames()["time_s"]

    def check(frame=None):
        if frame is not None:
            expect(tab.locator(".screen")).to_have_attribute("data-frame", str(frame))
        code, shown, lefts = tab.evaluate(READ_SCREEN)
        assert code == shown
        assert sorted(lefts) == pytest.approx(sorted(people[people.frame == shown].left), abs=0.01)
        return shown

    tab.goto(f"{serve(run)}#watch?t={times_s[52].as_py()}")
    check(52)
    for key, frame in zip("...,,,", (53, 54, 55, 54, 53, 52), strict=True):
        press(tab, key)
        check(frame)
    for frame in 97, 13, 70:
        tab.get_by_label("Time", exact=True).fill(
            f"{times_s[frame].as_py() + 0.02:.3f}".rstrip("0")
        )
        check(frame)
    tab.wait_for_url(re.compile(f"t={times_s[70].as_py():.3f}"[:-1]))
    tab.reload()
    check(70)
    press(tab, ">", ">", "Space")
    seen = []
    while not seen or seen[-1] < party.FRAMES - 1:
        seen.append(check())
        tab.wait_for_timeout(100)
    assert seen == sorted(seen)
    expect(tab.get_by_role("button", name="Play")).to_be_visible()
    assert fits(tab)


def test_a_moved_recording_is_told_of_and_found_again(tab, serve, filmed, run):
    moved = (filmed / "hall").rename(filmed / "moved")
    try:
        tab.goto(f"{serve(run)}#watch?t=9")
        expect(tab.locator("main .notice")).to_contain_text("--video")
        expect(tab.locator(".screen .box")).to_have_count(2)
        tab.goto(f"{serve(run, moved)}#watch?t=9")
        expect(tab.locator(".screen .box")).to_have_count(2)
        code, frame, _ = tab.evaluate(READ_SCREEN)
        assert code == frame > 0
    finally:
        moved.rename(filmed / "hall")


def test_pointing_corrects_and_names_at_once_and_in_every_tab(browser, tab, serve, hall):
    address = serve(hall)
    tab.goto(f"{address}#watch?t=25")
    tab.click(".plan .person[data-id='3']")
    press(tab, "n")
    tab.keyboard.type(f"{ODD_NAMES[1]}\n")
    expect(tab.locator(".chips").get_by_text(ODD_NAMES[1])).to_be_visible()
    assert ODD_NAMES[1] in Study(hall).people()["person"].to_pylist()
    with open_page(browser, offline=False) as other:
        other.goto(f"{address}#watch?t=25")
        expect(other.locator(".plan .group")).to_have_count(2)
        click(tab, "Not a group")
        expect(tab.locator(".plan .group")).to_have_count(1)
        assert 2 not in Study(hall).episodes()["group_id"].to_pylist()
        expect(other.locator(".plan .group")).to_have_count(1)
        press(other, "Control+z")
        expect(tab.locator(".plan .group")).to_have_count(2)
        assert not Corrections(hall).list()
    press(tab, "Control+Shift+z")
    expect(tab.locator(".plan .group")).to_have_count(1)
    tab.click(".plan .person[data-id='1']", modifiers=["Shift"])
    click(tab, "Are one person")
    expect(tab.locator("#toast")).to_contain_text("refused")
    click(tab, "History")
    click(tab, "Remove correction 1")
    expect(tab.locator(".plan .group")).to_have_count(2)


def test_by_keyboard_alone_and_through_a_restart_in_mid_edit(tab, hall, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "the-same-token-again")
    with serving(App(hall).find_call) as server:
        tab.goto(f"{server.address}#watch?t=72")
        expect(tab.locator(".plan .person")).to_have_count(4)
        press(tab, "p", "Shift+P", "i", "ArrowRight")
        expect(tab.locator("output")).to_contain_text("1:16.9")
        press(tab, "o")
        while tab.evaluate("document.activeElement.textContent") != "Are a group in the range":
            press(tab, "Tab")
        press(tab, "Enter")
        expect(tab.locator("#undo")).to_be_enabled()
        tab.wait_for_load_state("networkidle")
    expect(tab.locator("#banner")).to_contain_text("not answering")
    last = Study(hall).episodes().to_pylist()[-1]
    assert (last["person_ids"], last["duration_s"]) == ([1, 2], pytest.approx(5, abs=0.2))
    with serving(App(hall).find_call, port=urlsplit(server.address).port):
        expect(tab.locator("#banner")).to_be_hidden()
        expect(tab.locator("output")).to_contain_text("1:16.9")
        press(tab, "Control+z")
        expect(tab.locator("#redo")).to_be_enabled()
        tab.goto("about:blank")
    assert not Corrections(hall).list()
    tab.problems[:] = [problem for problem in tab.problems if "ERR_CONNECTION" not in problem]


def test_space_plays_and_never_repeats_a_correction(tab, serve, hall):
    tab.goto(f"{serve(hall)}#questions")
    tab.get_by_role("link", name="Watch").click()
    expect(tab.locator(".plan .person")).to_have_count(2)
    press(tab, "Space")
    click(tab, "Pause")
    tab.goto(f"{tab.url.partition('#')[0]}#watch?t=25&chosen=3")
    click(tab, "Mark start")
    press(tab, "Space")
    expect(tab.get_by_role("button", name="Pause")).to_be_visible()
    press(tab, "Space")
    tab.get_by_role("button", name="No group in the range").press("Enter")
    expect(tab.get_by_text("Their group")).to_be_hidden()
    expect(tab.get_by_role("button", name="Clear")).to_be_hidden()
    press(tab, "Space")
    expect(tab.get_by_role("button", name="Pause")).to_be_visible()
    assert [line.correction.action for line in Corrections(hall).list()] == ["remove_episode"]


def test_the_queue_leads_through_the_most_doubtful_first(tab, serve, hall):
    rows = "person_id,name,confidence", "4,Ana,0.99", "5,Ana,0.4", "3,Bo,", "6,Cy,0.6"
    (hall / "names.csv").write_text("\n".join(rows))
    tab.goto(f"{serve(hall)}#watch?panel=queue")
    asked, chosen = tab.locator("main b"), tab.locator(".chips [aria-pressed=true]")
    expect(asked).to_have_text("Track 5 as Ana?")
    expect(chosen).to_have_text("Ana")
    click(tab, "Their other track")
    expect(tab.locator("output")).to_contain_text("0:24")
    press(tab, "y")
    expect(chosen).to_have_text("Cy")
    press(tab, "s")
    expect(asked).to_contain_text("A group of")
    expect(chosen).not_to_have_text(["Cy"])
    click(tab, "Not a group")
    expect(tab.locator("main")).to_contain_text("2 of 4")
    press(tab, "y")
    expect(tab.locator("main")).to_contain_text("of 3")
    assert len(json.loads((hall / "reviewed.json").read_text())["groups"]) == 1


def test_names_are_proposed_from_the_recording(tab, serve, run):
    tab.goto(f"{serve(run)}#watch?panel=queue")
    tab.get_by_text("Propose who is who").click()
    click(tab, "Propose names")
    expect(tab.locator(".chips button")).to_have_text([re.compile(r"person \d")] * 2)
    assert len(Study(run, names=run / "names.csv").pairs()) == 1


def test_questions_filter_sort_download_and_lead_to_their_moment(tab, serve, hall):
    tab.goto(f"{serve(hall)}#questions")
    for name in "People", "Network", "Timeline", "Zones", "Stops", "Episodes", "Pairs":
        with tab.expect_response("**/ask"):
            click(tab, name)
        expect(tab.locator(".answer:not(.busy) .chart svg")).to_be_visible()
    tab.get_by_label("People", exact=True).fill("3")
    press(tab, "Enter")
    expect(tab.locator("tbody tr")).to_have_count(3)
    click(tab, "Together (s)")
    expect(tab.locator("th[aria-sort=descending]")).to_be_visible()
    tab.reload()
    expect(tab.locator("tbody tr").first).to_contain_text("track 3track 4")
    with tab.expect_download() as download:
        click(tab, "Download")
    assert len(download.value.path().read_text().splitlines()) == 4
    assert fits(tab)
    tab.get_by_role("button", name="Watch").first.click()
    expect(tab.locator(".chips [aria-pressed=true]")).to_have_text(["3", "4"])
    expect(tab.locator("output")).to_contain_text(re.compile(r"0:(20|30)\.0"))


def test_marks_outlast_a_restart_and_are_applied_without_the_video(tab, serve, run):
    tab.goto(f"{serve(run)}#calibrate")
    expect(tab.locator("#status")).to_contain_text(re.compile(r"people here 1\.[67]\d m tall"))
    corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
    outline(tab, "zone", party.SCENE.camera.project(corners)[:, :2])
    tab.goto(f"{serve(run)}#calibrate")
    tab.get_by_label("Name of zone 1").fill(ODD_NAMES[3])
    tab.click("#apply")
    expect(tab.locator(".watch .plan")).to_contain_text(ODD_NAMES[3])
    assert Run(run).sources()[0].zones[ODD_NAMES[3]] == pytest.approx(corners[:, :2], abs=0.05)
    assert Study(run).episodes()["zone"].to_pylist() == [ODD_NAMES[3]]

    tab.get_by_role("link", name="Calibrate").click()
    outline(tab, "mask", [(4, 4), (159, 4), (159, 236), (4, 236)])
    assert fits(tab)
    tab.click("#apply")
    expect(tab.locator("#run")).to_have_text("run-2")
    new = Study(run.with_name("run-2"))
    assert (len(new.people()), len(new.episodes()), len(new.zones())) == (
        1,
        0,
        len(Study(run).zones()),
    )
    files = [file for file in run.parent.rglob("*") if file.is_file()]
    assert not any(file.read_bytes().startswith((b"\xff\xd8", b"\x89PNG")) for file in files)


def test_a_zone_on_a_self_calibrated_run_follows_points_that_are_marked_later(tab, serve, tmp_path):
    camera = Camera.from_mounting(Lens.from_field_of_view((640, 360), 70, bend=-0.1), 4, 30)
    own = Calibration(id=0, method="people", summary="Itself.", distance_error=0.1, camera=camera)
    facts = {"picture_size": (640, 360), "calibrations": [own.model_dump(mode="json")]}
    run = write_run(tmp_path / "run", range(3), {}, [], **facts)
    corners = np.array([(-2, 5), (2, 5), (2, 9), (-2, 9)])
    pixels = camera.to_pixels(np.c_[corners, np.zeros(4)])
    tab.goto(f"{serve(run)}#calibrate")
    outline(tab, "zone", pixels, 640)
    tab.click("#apply")
    expect(tab.locator(".watch .plan")).to_contain_text("Zone 1")
    assert Run(run).sources()[0].zones["Zone 1"] == pytest.approx(corners, abs=0.05)
    tab.get_by_role("link", name="Calibrate").click()
    tab.check("[value=point]")
    for pixel, (x, y) in zip(pixels, corners + 100, strict=True):
        click_picture(tab, pixel, 640)
        press(tab, *str(x), "Tab", *str(y))
    expect(tab.locator("#status")).to_contain_text("Metres come from 4 ground points")
    with tab.expect_download() as download:
        click(tab, "Download camera.toml")
    zones = load_settings(download.value.path()).camera.zones
    assert zones["Zone 1"] == pytest.approx(corners + 100, abs=0.1)


def test_the_blind_check_ends_with_its_scores(tab, serve, run):
    tab.goto(f"{serve(run)}#check")
    tab.get_by_label("Stills").fill("10")
    click(tab, "Start the check")
    expect(tab.locator("h2")).to_have_text("Still 1 of 10")
    grouped = set(Study(run).groups()["frame"].to_pylist())
    for number, moment in enumerate(read_check(run, 1).moments, 1):
        if number == 4:
            # Not before the third answer is saved, or the reload would cancel it.
            expect(tab.locator("h2")).to_have_text("Still 4 of 10")
            tab.reload()
        expect(tab.locator("h2")).to_have_text(f"Still {number} of 10")
        if moment.frame in grouped:
            tab.click("[data-letter=A]")
            tab.keyboard.type("b")
        press(tab, "Enter")
    expect(tab.locator("tr", has_text="F1 of pairs").locator("b")).to_have_text("1.00")
    assert read_check(run, 1).result.moments == 10


def test_an_empty_run_fills_and_the_wall_follows_it(tab, serve, tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "GROWTH_EVERY_S", 0)
    monkeypatch.setattr("analytics.store.status.STALE_S", 3600)
    live = Run.create(tmp_path / "live")
    tab.goto(serve(live.path))
    expect(tab.locator("main")).to_contain_text("no source yet")
    with SourceWriter(live, SourceInfo(name="<door>", is_live=True)) as writer:
        expect(tab.locator("main")).to_contain_text("no frames yet")
        people = {"person_id": np.array([1, 2]), "x_m": np.array([0, 1.0]), "y_m": np.zeros(2)}
        frames = [FrameResult(Stamp(0, 0.0), people, [Group(1, "formation", (1, 2), (0.5, 0), 1)])]
        writer.commit(to_tables("<door>", frames, 0))
        expect(tab.locator(".plan .person")).to_have_count(2)
        save_status(writer.folder, Status(source="<door>", state="running", delay_s=1.5))
        event = {"event": "group_formed", "source": "<door>", "members": [1, 2], "time_s": 0}
        (live.path / "events.jsonl").write_text(f'{json.dumps(event)}\n{{"event": "half a li')
        tab.get_by_role("link", name="Live wall").click()
        expect(tab.locator(".cameras")).to_contain_text(
            "2 people and 1 group at 0:00 · delay 1.5 s"
        )
        expect(tab.locator(".state")).to_have_text("running")
        expect(tab.locator(".events li")).to_have_text(["0:001, 2 formed a group"])
    expect(tab.locator(".state")).to_have_text("dead")
    assert fits(tab)


def test_a_camera_without_a_recording_is_marked_on_a_still_of_it(tab, serve, tmp_path):
    live = write_party(tmp_path / "live", is_live=True, picture_size=party.SIZE)
    tab.goto(f"{serve(live)}#calibrate")
    for name, picture in ("square", np.zeros((50, 50, 3))), ("still", party.list_pictures()[0]):
        cv2.imwrite(str(tmp_path / f"{name}.png"), picture.astype(np.uint8))
    tab.get_by_label("A still from this camera").set_input_files(tmp_path / "square.png")
    expect(tab.locator("#toast")).to_contain_text("shape")
    tab.get_by_label("A still from this camera").set_input_files(tmp_path / "still.png")
    expect(tab.locator("#picture image")).to_have_attribute("href", re.compile("blob:"))


def test_a_fused_run_shows_its_cameras_recordings(tab, serve, run, tmp_path):
    twin = shutil.copytree(run, tmp_path / "twin")
    fuse_runs([run, twin], tmp_path / "fused", Settings())
    tab.goto(f"{serve(tmp_path / 'fused')}#watch?t=9")
    expect(tab.locator(".screen .box")).to_have_count(2)
    with tab.expect_response("**/moment"):
        tab.get_by_label("Camera").select_option(index=1)
    expect(tab.locator(".screen .ring")).to_have_count(1)
    shown_s = Study(run).frames()["time_s"][tab.evaluate(READ_SCREEN)[0]].as_py()
    assert shown_s == pytest.approx(9, abs=0.3)
    tab.get_by_role("link", name="Blind check").click()
    tab.get_by_label("Stills").fill("10")
    click(tab, "Start the check")
    expect(tab.locator(".still svg")).to_have_attribute("viewBox", "0 0 {} {}".format(*party.SIZE))
    fused = Study(tmp_path / "fused")
    together = set(fused.groups().filter(pc.field("kind") == "formation")["frame"].to_pylist())
    moments = draw_check(fused, 40, anew=True, seed=0).moments
    answers = [[list(moment.people)] * (moment.frame in together) for moment in moments]
    record_answers(fused, dict(enumerate(answers, 1)))
    assert score_check(fused)["f1_pairs"].value == 1
