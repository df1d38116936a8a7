"""What the user may know about the camera. All of it is optional."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, Field, PositiveInt, field_validator, model_validator

from trackers.camera.lens import Lens
from trackers.errors import CalibrationError

Polygon = Annotated[list[tuple[float, float]], Field(min_length=3, max_length=1000)]
GroundPoint = tuple[float, float, float, float]
Row = tuple[float, float, float]
MAX_GROUND_POINTS = 1000


class Intrinsics(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """The result of OpenCV's `calibrateCamera` or `fisheye.calibrate`."""

    camera_matrix: tuple[Row, Row, Row] = Field(description="OpenCV's 3x3 matrix, row by row.")
    distortion: tuple[float, ...] = Field(
        default=(0, 0, 0, 0),
        description="k1, k2, p1, p2[, k3[, k4, k5, k6]]; for a fisheye, k1 to k4.",
    )
    fisheye: bool = Field(
        default=False, description="Whether these come from OpenCV's fisheye model."
    )

    @field_validator("distortion")
    @classmethod
    def _drop_unused_terms(cls, terms: tuple[float, ...]) -> tuple[float, ...]:
        """OpenCV's 12 and 14 terms end with a thin prism's and a tilted sensor's, seldom fitted."""
        if len(terms) in (12, 14) and any(terms[8:]):
            raise ValueError("calibrate without CALIB_THIN_PRISM_MODEL and CALIB_TILTED_MODEL")
        return terms[:8] if len(terms) in (12, 14) else terms

    @model_validator(mode="after")
    def _check(self) -> Self:
        (fx, _, _), (below, fy, _), last_row = self.camera_matrix
        if fx <= 0 or fy <= 0 or below or last_row != (0, 0, 1):
            raise ValueError("camera_matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
        if len(self.distortion) not in ((4,) if self.fisheye else (4, 5, 8)):
            raise ValueError("distortion takes 4, 5, 8, 12 or 14 numbers, and 4 for a fisheye")
        return self

    def to_lens(self, picture_size: tuple[int, int]) -> Lens:
        (fx, shear, cx), (_, fy, cy), _ = self.camera_matrix
        return Lens(
            picture_size=picture_size,
            focal_px=(fx, fy),
            centre_px=(cx, cy),
            skew=shear / fx,
            model="fisheye" if self.fisheye else "opencv",
            distortion=self.distortion,
        )


class CameraSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    person_height_m: float = Field(
        default=1.75,
        ge=0.7,
        le=2.2,
        description="The average height of the people in view, in shoes; sets the scale.",
    )
    field_of_view_deg: float | None = Field(
        default=None,
        ge=5,
        le=150,
        description="The angle across the picture's width. Unset: estimated.",
    )
    height_m: float | None = Field(
        default=None,
        ge=0.2,
        le=200,
        description="The camera's height above the floor. Unset: estimated.",
    )
    tilt_deg: float | None = Field(
        default=None,
        ge=-30,
        le=90,
        description="0 is level, 90 is straight down. Unset: estimated.",
    )
    intrinsics: Intrinsics | None = Field(
        default=None, description="The lens, as calibrated by OpenCV."
    )
    ground_points: list[GroundPoint] = Field(
        default=[],
        max_length=MAX_GROUND_POINTS,
        description="Four or more floor points, each [u_px, v_px, x_m, y_m].",
    )
    zones: dict[str, Polygon] = Field(
        default={}, description="Named areas of the floor, in metres."
    )
    tables: dict[str, Polygon] = Field(
        default={}, description="Named tables: the outline of each top on the floor, in metres."
    )
    table_tops: dict[str, Polygon] = Field(
        default={}, description="Named tables: the outline of each top in the picture, in pixels."
    )
    find_tables: bool = Field(
        default=True, description="Use the tables that the detector finds, beside those named."
    )
    masks: list[Polygon] = Field(
        default=[], description="Areas of the picture to ignore, in pixels."
    )
    picture_size: tuple[PositiveInt, PositiveInt] | None = Field(
        default=None,
        description="The width and height that pixels here refer to. Unset: the video's.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.intrinsics and self.field_of_view_deg:
            raise ValueError("give either intrinsics or field_of_view_deg, not both")
        return self

    def scale_to(self, picture_size: tuple[int, int]) -> Self:
        """The same settings for a copy of the picture at another resolution."""
        if self.picture_size is None or self.picture_size == tuple(picture_size):
            return self
        x, y = np.divide(picture_size, self.picture_size).tolist()
        if abs(x / y - 1) > 0.02:
            raise CalibrationError(
                "The camera settings were made for a {}x{} picture, but this one is {}x{}, another "
                "shape; run `fformation calibrate` on this video.".format(
                    *self.picture_size, *picture_size
                )
            )
        scaled: dict[str, Any] = self.model_dump() | {
            "picture_size": picture_size,
            "ground_points": [(u * x, v * y, *floor) for u, v, *floor in self.ground_points],
            "masks": [[(u * x, v * y) for u, v in mask] for mask in self.masks],
            "table_tops": {
                name: [(u * x, v * y) for u, v in top] for name, top in self.table_tops.items()
            },
        }
        if self.intrinsics:
            matrix = np.diag([x, y, 1]) @ self.intrinsics.camera_matrix
            scaled["intrinsics"]["camera_matrix"] = matrix.tolist()
        return self.model_validate(scaled)
