import re
import tomllib
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from analytics.importers.ground_points import read_ground_points
from analytics.media.video import VideoWriter
from analytics.settings import load_settings
from analytics.web.calibrate.alone import Calibrating
from analytics.web.calibrate.backdrop import take_backdrop
from analytics.web.calibrate.settings_file import write_marks
from tests.browser import browser, page, serve, serving, tab  # noqa: F401
from tests.trackers.floor_people import SIZE, View
from trackers.camera import CameraSettings, FloorLocator

# ruff: noqa: F811

VIEW = View(80, 35, 4, distortion=(-0.2, 0.04, 0, 0))
PLACES = np.array([(-2, 4), (2.5, 4), (4, 9), (-5, 10), (0, 6), (0.5, 13), (-4, 6), (0, 3)])
POINTS = np.hstack([VIEW.project(np.pad(PLACES, [(0, 0), (0, 1)])), PLACES])
ODD_NAME = "Café \"</script><img src=x onerror=alert(1)>\" \\ 'bar'"
GREY = np.full((SIZE[1], SIZE[0], 3), 128, np.uint8)


KEPT = """# The hall's camera
[tracking]
lag_s = 3  # short

[camera]
person_height_m = 1.5 # children

[camera.zones]
# by the door
bar = [[0, 4], [2, 4], [0, 6]]

[grouping]
lag_s = 4
"""


def open_page(page, folder, file=None, **settings):
    camera = load_settings(file).camera if file else CameraSettings(**settings)
    path = folder / "page.html"
    path.write_text(Calibrating(GREY, ODD_NAME, camera, file).build_page(), encoding="utf-8")
    page.goto(path.as_uri())


@contextmanager
def open_served(tab, file, **settings):
    calibrating = Calibrating(GREY, ODD_NAME, CameraSettings(**settings), file)
    calls = {name: getattr(calibrating, name) for name in ("describe", "judge", "save")}
    with serving(calls.get, "calibrate/served.html") as server:
        tab.goto(server.address)
        yield


def to_screen(page, pixel):
    box = page.locator("#picture").bounding_box()
    return (np.divide(pixel, SIZE) * [box["width"], box["height"]] + [box["x"], box["y"]]).tolist()


def outline(page, tool, pixels):
    page.check(f"[value={tool}]")
    for pixel in pixels:
        page.mouse.click(*to_screen(page, pixel))
    page.keyboard.press("Enter")


def save(page, button, folder):
    with page.expect_download() as download:
        page.click(button)
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path


def test_what_is_marked_on_the_page_is_what_a_run_takes(page, cli, tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), GREY)
    cli("calibrate", tmp_path / "still.png", "--out", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    for count, (u, v, x, y) in enumerate(POINTS):
        assert page.is_enabled("#save-csv") == (count >= 4) == bool(page.locator(".grid").count())
        page.mouse.click(*to_screen(page, (u, v)))
        page.keyboard.insert_text(f"{x:.3f}")
        page.keyboard.press("Tab")
        page.keyboard.insert_text(f"{y:.3f}".replace(".", ","))
    assert "not checked here" in page.inner_text("#status")
    assert page.inner_text("#points").count("0.0") == len(POINTS)  # how far off each is
    zone = np.array([(-2, 4, 0), (2, 4, 0), (0, 8, 0)])
    outline(page, "zone", VIEW.project(zone))
    page.get_by_label("Name of zone 1").fill(ODD_NAME)
    mask = [(20, 20), (200, 20), (100, 150)]
    outline(page, "mask", mask)

    settings = load_settings(save(page, "#save-toml", tmp_path)).camera
    assert settings.zones[ODD_NAME] == pytest.approx(zone[:, :2], abs=0.08)
    assert settings.masks[0] == pytest.approx(np.array(mask), abs=1.5)
    assert read_ground_points(save(page, "#save-csv", tmp_path)) == settings.ground_points
    camera = FloorLocator(settings, SIZE, hold=True).camera
    assert camera.to_floor(VIEW.project(zone)) == pytest.approx(zone[:, :2], abs=0.08)


def test_earlier_settings_come_back_unchanged(page, tmp_path):
    settings = {
        "person_height_m": 1.5,
        "intrinsics": {"camera_matrix": VIEW.matrix.tolist(), "distortion": list(VIEW.distortion)},
        "ground_points": (POINTS.round(1) + np.array([0, 0, 500_000, 0])).tolist(),
        "zones": {ODD_NAME: [[500_000, 4], [500_002, 4], [500_000, 60]]},
        "masks": [[[1, 2], [30, 4], [5, 60]]],
    }
    open_page(page, tmp_path, **settings)
    assert page.inner_text("h1") == f"Calibrate {ODD_NAME}"
    saved = tomllib.loads(save(page, "#save-toml", tmp_path).read_text(encoding="utf-8"))
    assert saved == {"camera": settings | {"picture_size": list(SIZE)}}


def test_a_wrong_point_is_named_and_blocks_saving_until_dragged_into_place(tab, tmp_path):
    points = POINTS.copy()
    points[2, :2] += 90, 60
    (file := tmp_path / "hall.toml").write_text(KEPT)
    with open_served(tab, file, ground_points=points.tolist()):
        expect(tab.locator("#status")).to_contain_text("point 3 is inconsistent")
        assert tab.is_disabled("#save-toml")
        tab.mouse.move(*to_screen(tab, points[2, :2]))
        tab.mouse.down()
        tab.mouse.move(*to_screen(tab, POINTS[2, :2]), steps=3)
        tab.mouse.up()
        expect(tab.locator("#status")).to_contain_text("miss the fit by 0.0")
        tab.keyboard.press("Control+z")
        expect(tab.locator("#save-toml")).to_be_disabled()
        tab.keyboard.press("Control+Shift+z")
        tab.click("#save-toml")
        expect(tab.locator("#toast")).to_contain_text("Saved")
    assert load_settings(file).camera.ground_points == pytest.approx(POINTS, abs=1.5)
    assert "lag_s = 3  # short" in file.read_text()


@pytest.mark.parametrize(
    ("floor", "reason"),
    [([(0, 0), (1, 0), (2, 0), (0, 1)], "one line"), ([(0, 0), (1, 0), (0, 1), (1, 1)], "swapped")],
)
def test_impossible_points_are_refused_with_the_reason(page, tmp_path, floor, reason):
    pixels = [(200, 400), (700, 420), (600, 200), (300, 190)]
    open_page(page, tmp_path, ground_points=np.hstack([pixels, floor]).tolist())
    assert reason in page.inner_text("#status")
    assert page.is_disabled("#save-toml")


def test_the_page_keeps_a_file_s_other_sections_and_comments_but_no_address(page, tmp_path):
    (file := tmp_path / "in" / "hall.toml").parent.mkdir()
    file.write_text(KEPT)
    open_page(page, tmp_path, file)
    outline(page, "table", [(20, 20), (200, 20), (100, 150)])
    saved = save(page, "#save-toml", tmp_path)
    assert all(line in saved.read_text() for line in KEPT.splitlines())
    assert list(load_settings(saved).camera.table_tops) == ["Table 1"]
    file.write_text(f'{KEPT}[sources.door]\nurl = "rtsp://me:secret@127.0.0.1/door"')
    open_page(page, tmp_path, file)
    assert "secret" not in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert load_settings(save(page, "#save-toml", tmp_path)).camera.person_height_m == 1.5


@pytest.mark.parametrize(
    "text",
    [
        "",
        KEPT,
        KEPT.replace("\n", "\r\n"),
        "camera.person_height_m = 1.5\ngrouping.lag_s = 4\n[tracking]\nlag_s = 3",
        "camera = {height_m = 3, zones = {old = [[0,0],[1,0],[0,1]]}}\ngrouping.lag_s = 4",
        "[camera.zones]\nold = [[0,0],[1,0],[0,1]]\n[grouping]\nlag_s = 4\n[camera]\nmasks = []",
        "[camera.zones]\nold = [[0,0],[1,0],[0,1]]\n[grouping]\nlag_s = 4",
        "[camera]\nzones.old = [[0,0],[1,0],[0,1]]\ntables = {}",
    ],
)
def test_marks_go_into_a_settings_file_however_it_is_written(text):
    shape = [[0.0, 4.0], [2.0, 4.0], [0.0, 6.0]]
    marks = {"picture_size": list(SIZE), "ground_points": POINTS.tolist(), "masks": [shape]}
    marks |= {"zones": {"bar": shape, ODD_NAME: shape}, "tables": {"long": shape}}
    written, before = write_marks(text, CameraSettings(**marks)), tomllib.loads(text)
    assert tomllib.loads(written) == before | {"camera": before.get("camera", {}) | marks}
    assert all(f"# {c}" in written for c in re.findall("# (.*)\\w", text))
    assert write_marks(written, CameraSettings(**marks)) == written


def test_points_and_zones_can_be_taken_from_an_uploaded_plan_by_keyboard_too(page, tmp_path):
    open_page(page, tmp_path)
    (tmp_path / "plan.png").write_text("not a picture")
    page.set_input_files("[type=file]", tmp_path / "plan.png")
    expect(page.locator("#toast")).to_contain_text("not a picture")
    cv2.imwrite(str(tmp_path / "real.png"), np.zeros((150, 100), np.uint8))  # 10 by 15 m
    page.set_input_files("[type=file]", tmp_path / "real.png")
    expect(page.locator("[value=ruler]")).to_be_checked()

    def click_plan(x, y):
        box = page.locator("#plan").bounding_box()
        page.mouse.click(box["x"] + box["width"] * x / 10, box["y"] + box["height"] * (1 - y / 15))

    click_plan(1, 1), click_plan(7, 9)
    page.keyboard.type("10\n")
    for u, v, x, y in POINTS[[0, 1, 2, 5]]:
        page.mouse.click(*to_screen(page, (u, v)))
        click_plan(x + 5, y)
    page.check("[value=zone]")
    page.focus("#plan")
    for key in "Space", *["ArrowRight"] * 5, "Space", *["ArrowUp"] * 5, "Space", "Enter":
        page.keyboard.press(key)
    camera = load_settings(save(page, "#save-toml", tmp_path)).camera
    wanted = PLACES[[0, 1, 2, 5]] + (5, 0)
    assert np.array(camera.ground_points)[:, 2:] == pytest.approx(wanted, abs=0.1)
    first, second, third = np.array(camera.zones["Zone 1"])
    assert second - first == pytest.approx((third - second)[::-1], abs=0.02)
    assert second[0] - first[0] > 1


def test_masks_can_be_saved_without_points(page, tmp_path):
    open_page(page, tmp_path)
    outline(page, "mask", [(20, 20), (200, 20), (100, 150)])
    settings = load_settings(save(page, "#save-toml", tmp_path)).camera
    assert (len(settings.masks), settings.ground_points) == (1, [])


def test_the_backdrop_leaves_out_people_who_walk_through(tmp_path):
    with VideoWriter(tmp_path / "walk.mp4", (160, 96), fps=1) as video:
        for second in range(10):
            picture = np.full((96, 160, 3), 200, np.uint8)
            picture[20:80, 15 * second : 15 * second + 14] = 0
            video.write(picture, second)
    assert take_backdrop(tmp_path / "walk.mp4", 0).min() > 180
    with pytest.raises(ValueError, match=r"ends at 9\.0 s"):
        take_backdrop(tmp_path / "walk.mp4", 30)


def test_the_page_never_replaces_the_video(cli, tmp_path):
    video = tmp_path / "video.mp4"
    video.write_bytes(b"precious")
    assert ".html" in cli("calibrate", video, "--out", video, ok=False).stderr
    assert video.read_bytes() == b"precious"


def test_too_few_ground_points_name_the_file(tmp_path):
    (tmp_path / "points.csv").write_text("u_px,v_px,x_m,y_m\n1,2,3,4\n")
    with pytest.raises(ValueError, match=r"points\.csv has 1 ground points"):
        read_ground_points(tmp_path / "points.csv")
