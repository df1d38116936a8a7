"""Calibrating from a video or a still, before there is a run."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader

from analytics.errors import SettingsError
from analytics.store.files import write_atomically
from analytics.web.assets import join_modules, list_assets
from analytics.web.calibrate import settings_file
from analytics.web.calibrate.judge import judge_points
from analytics.web.screens import to_address
from trackers.camera import CameraSettings
from trackers.camera.settings import GroundPoint

log = logging.getLogger(__name__)

_MODULES = "dom.js", *(f"calibrate/{n}.js" for n in ("maps", "sketch", "views", "lists", "editor"))
_ADDRESS = re.compile(r"\w://")  # a camera's or a broker's may hold a password


@dataclass
class Calibrating:
    """`settings` are in the pixels of their own `picture_size`, if they have one."""

    picture: np.ndarray
    title: str
    settings: CameraSettings
    file: Path | None = None  # which holds them, or is to

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]

    def describe(self) -> dict:
        size = self.settings.picture_size or self.size
        return {
            "title": self.title,
            "file": self.file.name if self.file else "camera.toml",
            "picture": to_address(self.picture, self.size[0]),
            "marks": settings_file.list_marks(self.settings) | {"picture_size": size},
        }

    def judge(self, points: list[GroundPoint]) -> dict:
        if not points:
            raise SettingsError("there are no points to check.")
        return judge_points(self.settings.model_copy(update={"ground_points": points}), self.size)

    def save(self, marks: CameraSettings) -> str:
        assert self.file
        text = settings_file.write_marks(self._read(), marks)
        with write_atomically(self.file.resolve()) as file:
            file.write(text.encode())
        self.settings = self.settings.model_copy(
            update={key: getattr(marks, key) for key in settings_file.MARKS}
        )
        return f"Saved {self.file}."

    def build_page(self) -> str:
        """One file that loads nothing. It cannot fit a camera, so it has this one verdict."""
        text, points = self._read(), self.settings.ground_points
        setup = self.describe()
        if _ADDRESS.search(text):  # and a page gets passed around
            log.warning(
                "%s holds an address, which may have a password, so the page saves only its "
                "camera section, as marks.toml. --serve saves into the file itself.",
                self.file,
            )
            text, setup["file"] = "", "marks.toml"
        template = settings_file.make_template(text or settings_file.write_settings(self.settings))
        setup |= {"template": template, "verdict": self.judge(points) if points else None}
        if setup["verdict"]:
            log.info("%s", setup["verdict"]["message"])
        assets = list_assets()
        templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
        return templates.get_template("page.html").render(
            setup=setup,
            styles=assets["base.css"].text + assets["calibrate/editor.css"].text,
            scripts=join_modules(*_MODULES, "calibrate/offline.js"),
        )

    def _read(self) -> str:
        return self.file.read_text("utf-8-sig") if self.file and self.file.exists() else ""
