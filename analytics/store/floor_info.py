"""What a fused source records of its cameras."""

from pathlib import Path

from pydantic import BaseModel

from trackers.fusion.frames import FrameGrid
from trackers.fusion.poses import View

# The run of the cameras that were declared to share a floor, inside the floor's own.
CAMERAS_FOLDER = "cameras"


class PlacedView(BaseModel):
    """One calibration of a camera, on the floor."""

    view: View
    is_surveyed: bool  # its own coordinates are the floor's
    through: str | None = None  # the camera whose people placed it
    miss_m: float | None = None  # the median distance to other cameras' view of the same person


class FloorCamera(BaseModel):
    name: str  # as in `sightings.camera`
    run: str
    relative_run: str  # from the fused run, so that the two can be moved together
    source: str
    origin: str | None = None  # as in that source
    doubt: float | None = None  # likewise
    aligned_to_s: float | None = None  # the last of its own times that the alignment has seen
    views: dict[int, PlacedView] = {}  # by calibration id
    # Rows of (x, y) of a square metre's corner, the seconds for which people there were seen, and
    # those for which they should have been. Old ones fade.
    record: list[tuple[int, int, float, float]] = []

    def find_run(self, fused: Path) -> Path:
        beside = (fused.resolve() / self.relative_run).resolve()
        return beside if beside.exists() else Path(self.run)


class FloorInfo(BaseModel):
    grid: FrameGrid
    cameras: list[FloorCamera]
