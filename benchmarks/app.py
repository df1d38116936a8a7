"""Times the app in Chromium on a generated camera-day: `python -m benchmarks.app FOLDER`.

The rows are those of benchmarks/queries.py. The recording is 24 files of an hour, in 1080p H.264
at 25 frames a second with a keyframe every four seconds. All are made once, and kept in FOLDER.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from playwright.sync_api import Page, expect, sync_playwright

from analytics.store.info import SourceInfo
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from benchmarks.queries import PART_S, STARTED, ZONES, Crowd, make_part
from benchmarks.tables import print_table
from trackers.camera import Calibration, Camera, Lens

HOURS, FPS, SIZE, KEYFRAME_EVERY = 24, 25, (1920, 1080), 100
FILE_FRAMES = 3600 * FPS
REPEATS = 8


def film_hour(path: Path) -> None:
    """One stretch between keyframes, again and again."""
    room = cv2.resize(np.random.default_rng(0).integers(40, 200, (108, 192), np.uint8), SIZE)
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "crf": "30", "g": str(KEYFRAME_EVERY)}
        stream = container.add_stream("libx264", FPS, options, width=SIZE[0], height=SIZE[1])
        packets = []
        for number in range(KEYFRAME_EVERY):
            picture = room.copy()
            picture[400:800, 200:1700] = np.roll(room[400:800, 200:1700], 4 * number, axis=1)
            frame = av.VideoFrame.from_ndarray(picture, format="gray")
            frame.pts, frame.time_base = number, Fraction(1, FPS)
            packets += stream.encode(frame)
        coded = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in packets + stream.encode()]
        for start in range(0, FILE_FRAMES, KEYFRAME_EVERY):
            for content, pts, dts, is_keyframe in coded:
                packet = av.Packet(content)
                packet.stream, packet.time_base = stream, Fraction(1, FPS)
                packet.pts, packet.dts, packet.is_keyframe = start + pts, start + dts, is_keyframe
                container.mux(packet)


def generate(folder: Path) -> None:
    files = [str(folder.resolve() / f"{hour:02}.mp4") for hour in range(HOURS)]
    film_hour(Path(files[0]))
    for file in files[1:]:
        os.link(files[0], file)
    camera = Camera.from_mounting(Lens.from_field_of_view(SIZE, 90), 4, 30)
    camera = camera.model_copy(update={"position": (6, -4, 4)})
    known = Calibration(id=0, method="mounting", summary="", distance_error=None, camera=camera)
    info = SourceInfo(name="camera", started=STARTED, zones=ZONES, files=files, picture_size=SIZE)
    info.calibrations, crowd = [known.model_dump(mode="json")], Crowd()
    with SourceWriter(Run.create(folder / "run"), info) as writer:
        for first in range(0, HOURS * FILE_FRAMES, PART_S * FPS):
            part = make_part(crowd, first, FPS)
            people, frames = part["people"], part["frames"]
            u, v = camera.to_pixels(np.c_[people["x_m"], people["y_m"], np.zeros(len(people))]).T
            boxes = {"left": u - 40, "top": v - 220, "width": 0 * u + 80, "height": 0 * u + 220}
            places = {
                "file": [files[first // FILE_FRAMES]] * len(frames),
                "file_frame": frames["frame"].to_numpy() % FILE_FRAMES,
            }
            writer.commit(part | {"people": _set(people, boxes), "frames": _set(frames, places)})
            writer.seal()
        writer.update_info(finished=True)


def _set(table: pa.Table, columns: dict) -> pa.Table:
    for name, values in columns.items():
        field = table.field(name)
        table = table.set_column(
            table.column_names.index(name), field, pa.array(values, field.type)
        )
    return table


class Stopwatch:
    """Of the clock, and of the server's processor time, which a busy machine leaves alone."""

    def __init__(self, server: psutil.Process) -> None:
        self.server, self.laps, self.most_bytes = server, defaultdict(list), 0

    def read(self) -> np.ndarray:
        self.most_bytes = max(self.most_bytes, self.server.memory_info().rss)
        return np.array([time.perf_counter(), sum(self.server.cpu_times()[:2])])

    @contextmanager
    def lap(self, name: str, page: Page) -> Iterator[None]:
        start = self.read()
        yield
        self.laps[name].append(self.read() - start)
        expect(page.locator(".lanes:not(.busy) svg")).to_be_visible()
        while self.server.cpu_percent(0.3) > 5:  # as a user looks before the next step
            self.read()


def wait_for(page: Page, selector: str, text: str = "", is_there: bool = True) -> None:
    """Playwright's own waits look only twice a second, after their first quarter of one."""
    look = """([selector, text, isThere]) => isThere === [...document.querySelectorAll(selector)]
        .some((each) => !text || each.textContent === text)"""
    page.wait_for_function(look, arg=[selector, text, is_there], polling=10)


def use(page: Page, address: str, watch: Stopwatch) -> None:
    with watch.lap("first view", page):
        page.goto(address)
        wait_for(page, ".screen .box")
        wait_for(page, ".plan .person")
    for frame in np.random.default_rng(0).integers(HOURS * FILE_FRAMES, size=REPEATS).tolist():
        with watch.lap("seek", page):
            page.get_by_label("Time", exact=True).fill(f"{frame / FPS:.10g}")
            wait_for(page, f".screen[data-frame='{frame}'] canvas")
        member = page.locator("[aria-label=Together] button").first
        track = member.inner_text()
        member.click()
        with watch.lap("remove an episode", page):
            page.get_by_text("Not a group", exact=True).click()
            wait_for(page, "[aria-label=Alone] button", track)
        page.locator("[name=name]").fill(f"Name {frame}")
        with watch.lap("name a track", page):
            page.keyboard.press("Enter")
            wait_for(page, ".screen text", f"Name {frame}")
        with watch.lap("split a track", page):
            page.get_by_text("Someone else from here").click()
            wait_for(page, f".screen .person[data-id='{track}']", is_there=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not folder.exists():
        folder.mkdir(parents=True)
        generate(folder)
    for name in "corrections.csv", "corrections.cache.json", "names.csv":
        (folder / "run" / name).unlink(missing_ok=True)
    expect.set_options(timeout=60_000)
    command = [sys.executable, "-m", "analytics", "serve", str(folder / "run"), "--no-browser"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        start = np.array([time.perf_counter(), 0])
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address, watch = server.stdout.readline(), Stopwatch(psutil.Process(server.pid))
                watch.laps["start the server"].append(watch.read() - start)
                use(page, address.strip(), watch)
            finally:
                server.terminate()
    rows = {name: [*np.median(laps, 0), *np.max(laps, 0)] for name, laps in watch.laps.items()}
    table = pd.DataFrame(rows, ["median s", "median CPU s", "worst s", "worst CPU s"]).T
    print_table(f"The server held at most {watch.most_bytes / 1e6:.0f} MB", table, 2)


if __name__ == "__main__":
    main()
