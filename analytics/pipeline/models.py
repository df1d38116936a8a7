"""Loading the models that the settings name."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from analytics.cores import count_cores
from analytics.importers.boxes import BoxFormat
from analytics.importers.detections import StoredDetections, read_stored_detections
from analytics.settings import Settings
from fformation.features import FeatureExtractor
from fformation.orientation.hog import HogFeatures
from fformation.orientation.sums import load_sums
from fformation.solver.settings import OrientationSettings
from trackers.detectors.base import Detector
from trackers.detectors.settings import DetectorSettings

Network = TypeVar("Network")


@dataclass(frozen=True)
class Models:
    detector: Detector | StoredDetections
    extractor: FeatureExtractor

    @property
    def checksums(self) -> dict[str, str]:
        return {"detector": self.detector.checksum, "orientation": self.extractor.checksum}


class Networks(Protocol):
    """Where networks come from."""

    def load_detector(self, settings: DetectorSettings, folder: Path | None) -> Detector: ...

    def load_extractor(self, settings: OrientationSettings) -> FeatureExtractor: ...


class LoadedNetworks:
    """Loads each network once, for all the threads that ask for it."""

    def __init__(self, threads: int) -> None:
        self._threads, self._lock = threads, threading.Lock()
        self._loaded: dict[tuple, Any] = {}

    def load_detector(self, settings: DetectorSettings, folder: Path | None) -> Detector:
        key = settings.model, settings.layout, settings.person_class, settings.int8
        load = partial(_load_detector, settings, folder, self._threads)
        return self._load_once((*key, settings.provider, folder), load)

    def load_extractor(self, settings: OrientationSettings) -> FeatureExtractor:
        key = settings.features, settings.labelled_sums, settings.head_model
        threads = max(self._threads // 2, 1)  # it works while the detector does
        return self._load_once(key, partial(load_extractor, settings, threads))

    def _load_once(self, key: tuple, load: Callable[[], Network]) -> Network:
        with self._lock:
            if key not in self._loaded:
                self._loaded[key] = load()
            return self._loaded[key]


def load_models(
    settings: Settings,
    source: str,
    folder: Path | None = None,
    threads: int = 0,
    detector: Detector | None = None,
    picture_size: tuple[int, int] | None = None,
    networks: Networks | None = None,
) -> Models:
    """Downloads go into `folder`. A `detector` of the user's own replaces the settings'."""
    networks = networks or LoadedNetworks(threads or count_cores())
    extractor = networks.load_extractor(settings.orientation)
    if detector is None and settings.detector.detections:
        given = BoxFormat(picture_size, settings.detector.person_class)
        stored = read_stored_detections(settings.detector.detections, source, given)
        return Models(stored, extractor)
    return Models(detector or networks.load_detector(settings.detector, folder), extractor)


# These import ONNX Runtime only when called, which spares each live camera its 9 MB.
def load_extractor(settings: OrientationSettings, threads: int = 0) -> FeatureExtractor:
    from fformation.orientation.head_model import MultilinearHeads
    from fformation.orientation.network import NetworkFeatures

    extractor = HogFeatures() if settings.features == "hog" else NetworkFeatures(threads)
    if settings.labelled_sums:
        extractor.body_sums, extractor.head_sums = load_sums(settings.labelled_sums, extractor)
    return MultilinearHeads(settings.head_model, extractor) if settings.head_model else extractor


def _load_detector(settings: DetectorSettings, folder: Path | None, threads: int) -> Detector:
    from trackers.detectors.detr import CACHE, load_detr
    from trackers.detectors.onnx_file import load_onnx_detector

    folder = folder or CACHE
    if settings.model is None:
        return load_detr(folder, settings.int8, threads, settings.provider)
    return load_onnx_detector(
        settings.model, settings.layout, settings.person_class, folder, threads, settings.provider
    )
