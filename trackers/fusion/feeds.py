"""One camera of a floor: its views, its latest footage and its record."""

from dataclasses import dataclass, field

import numpy as np

from trackers.fusion.coverage import Coverage
from trackers.fusion.footage import Footage, PersonRows
from trackers.fusion.poses import View
from trackers.fusion.warps import Warp


@dataclass
class Feed:
    views: dict[int, View] = field(default_factory=dict)  # by calibration id
    footage: Footage = field(default_factory=Footage)  # on the shared floor and clock
    coverage: Coverage = field(default_factory=Coverage)
    warp: Warp = field(default_factory=Warp)

    def push(self, footage: Footage) -> None:
        """Frames under a calibration that has no view count as an outage."""
        calibrations = footage.frames.calibration_id
        for calibration_id in dict.fromkeys(calibrations.tolist()):
            if view := self.views.get(calibration_id):
                part = view.pose.move_footage(footage.select(calibrations == calibration_id))
                earlier = self.footage.frames[-1:]
                # The clocks found for two calibrations may overlap a little.
                part = part.select(part.frames.time_s > earlier.time_s.max(initial=-np.inf))
                if len(part.frames) and calibration_id not in earlier.calibration_id:
                    part, self.warp = part.begin_after_gap(), Warp()
                self.footage = Footage.join([self.footage, part])

    def to_view_deg(self, people: PersonRows, floor_deg: np.ndarray) -> np.ndarray:
        """An angle on the floor for each of these rows of its footage, as this camera sees it."""
        frames, view_deg = self.footage.frames, np.full(len(people), np.nan)
        calibrations = frames.calibration_id[np.searchsorted(frames.frame, people.frame)]
        for calibration_id, view in self.views.items():
            if camera := view.camera:
                own = calibrations == calibration_id
                turn_deg = floor_deg[own] - camera.compute_bearing(people.positions[own])
                view_deg[own] = camera.handedness * turn_deg % 360
        return view_deg
