"""A user's detector, as an ONNX file or a Hugging Face name."""

import re
from pathlib import Path

import numpy as np

from trackers.boxes import Detections
from trackers.detectors.base import IMAGENET_MEAN, IMAGENET_SPREAD, LEAST_SCORE, Detector, resize
from trackers.detectors.download import compute_checksum, fetch
from trackers.detectors.layouts import LAYOUTS
from trackers.detectors.recognition import find_person_class, recognise_layout
from trackers.detectors.runtime import choose_provider, open_session
from trackers.detectors.settings import LayoutName, Provider
from trackers.errors import DetectorError

DEFAULT_SIDE = 640  # for a graph that takes any size; most were trained at this
LETTERBOX_GREY = 114  # as in YOLO's training
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/((?:\w[\w.-]*/)*\w[\w.-]*\.onnx))?")
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(int64)": np.int64}


class OnnxDetector(Detector):
    def __init__(
        self,
        path: Path,
        layout: LayoutName | None = None,
        person_class: int | None = None,
        threads: int = 0,
        provider: Provider | None = None,
    ) -> None:
        self.checksum, provider = compute_checksum(path), choose_provider(provider)
        try:
            self._session = open_session(path, threads, provider)
            _, _, height, width = self._session.get_inputs()[0].shape
            self._size = np.array(
                [s if isinstance(s, int) else DEFAULT_SIDE for s in (width, height)]
            )
            blank = self._run(np.zeros((*self._size[::-1], 3), np.float32))
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise DetectorError(
                f"{path} is not an ONNX detector that can be run: {error}"
            ) from None
        self.input_size = int(self._size[0]), int(self._size[1])

        metadata = self._session.get_modelmeta().custom_metadata_map
        found = f"{path} gives outputs of shapes {[output.shape for output in blank]}"
        if not (name := layout or recognise_layout(blank, self._size, metadata)):
            raise DetectorError(
                f"{found}, which is no known layout or could be several: if it is one of "
                f"{', '.join(LAYOUTS)}, set detector.layout."
            )
        self._layout = LAYOUTS[name]
        self.trusted_score = self._layout.trusted_score
        try:
            classes = self._layout.count_classes(blank)
            person = find_person_class(classes, metadata) if person_class is None else person_class
            self._layout.decode(blank, person or 0, self._size)
            fits = classes is None or (person or 0) < classes
        except (IndexError, ValueError):
            person, fits = person_class, False
        if not fits:
            raise DetectorError(
                f"{found}, which do not fit the layout '{name}' with person class {person or 0}: "
                "set detector.layout or detector.person_class."
            )
        if person is None:
            raise DetectorError(
                f"{path} does not say which of its classes is people: set detector.person_class, "
                "counting from 0."
            )
        self._person = person

    def detect(self, image: np.ndarray) -> Detections:
        picture_size = np.array(image.shape[1::-1])
        filled = self._size
        if self._layout.letterbox:
            filled = np.round(picture_size * np.min(self._size / picture_size)).astype(int).clip(1)
        left, top = corner = (self._size - filled) // 2
        canvas = np.full((*self._size[::-1], 3), LETTERBOX_GREY, np.float32)
        canvas[top : top + filled[1], left : left + filled[0]] = resize(image, tuple(filled))
        if self._layout.imagenet_colours:
            canvas = (canvas - IMAGENET_MEAN) / IMAGENET_SPREAD
        else:
            canvas /= 255
        found = self._layout.decode(self._run(canvas), self._person, self._size)
        boxes = (found.boxes - (*corner, 0, 0)) * np.tile(picture_size / filled, 2)
        return Detections(boxes, found.confidence)[found.confidence >= LEAST_SCORE]

    def _run(self, canvas: np.ndarray) -> list[np.ndarray]:
        picture, *others = self._session.get_inputs()
        inputs = {picture.name: canvas.transpose(2, 0, 1)[None].astype(_TYPES[picture.type], "C")}
        for other in others:
            if other.name == "pixel_mask":
                shape = [side if isinstance(side, int) else 0 for side in other.shape[1:]]
                value = np.ones((1, *np.where(shape, shape, self._size[::-1])))
            else:
                value = self._size[None]
            inputs[other.name] = value.astype(_TYPES[other.type])
        return [output[0].astype(float) for output in self._session.run(None, inputs)]


def load_onnx_detector(
    name: str,
    layout: LayoutName | None,
    person_class: int | None,
    folder: Path,
    threads: int = 0,
    provider: Provider | None = None,
) -> OnnxDetector:
    """`name` is a file, OWNER/REPO (for its onnx/model.onnx) or OWNER/REPO/FILE.onnx."""
    path, on_hub = Path(name), _HUB_NAME.fullmatch(name)
    if not path.is_file():
        # A mistyped path is not sent to the hub.
        if not on_hub or on_hub[1].endswith(".onnx") or Path(path.parts[0]).exists():
            raise FileNotFoundError(f"there is no detector file {name}.")
        path = fetch(on_hub[1], on_hub[2] or "onnx/model.onnx", folder)
    return OnnxDetector(path, layout, person_class, threads, provider)
