"""Where one camera's floor and clock lie on the shared ones."""

from dataclasses import dataclass, replace

import numpy as np

from trackers.camera.model import Camera
from trackers.fusion.footage import Footage

# What is left between two well calibrated views of one person, beside the boxes' noise.
LEAST_ERROR_M = 0.05


@dataclass(frozen=True)
class Pose:
    """Its y is mirrored if need be; then it is turned, scaled and shifted."""

    rotation_deg: float = 0.0
    scale: float = 1.0
    shift_m: tuple[float, float] = (0.0, 0.0)
    mirrored: bool = False
    offset_s: float = 0.0  # the shared clock's time when the camera's reads 0
    drift: float = 0.0  # the seconds that the camera's clock loses in each second
    error_m: float = LEAST_ERROR_M  # of its calibration, as the other cameras show it

    @property
    def turn(self) -> complex:
        return complex(self.scale * np.exp(1j * np.radians(self.rotation_deg)))

    def with_similarity(self, turn: complex, shift: complex) -> "Pose":
        return replace(
            self,
            rotation_deg=float(np.degrees(np.angle(turn))),
            scale=float(abs(turn)),
            shift_m=(float(shift.real), float(shift.imag)),
        )

    def turn_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors and points are complex numbers here, x + iy."""
        return self.turn * (np.conj(vectors) if self.mirrored else vectors)

    def to_floor(self, points: np.ndarray) -> np.ndarray:
        return self.turn_vectors(points) + complex(*self.shift_m)

    def to_floor_s(self, time_s: np.ndarray | float) -> np.ndarray:
        return self.offset_s + (1 + self.drift) * np.asarray(time_s)

    def to_camera_s(self, time_s: np.ndarray | float) -> np.ndarray:
        return (np.asarray(time_s) - self.offset_s) / (1 + self.drift)

    def after(self, first: "Pose") -> "Pose":
        """The pose that does `first`, and then this."""
        turn = complex(self.turn_vectors(np.array(first.turn)))
        shift = complex(self.to_floor(np.array(complex(*first.shift_m))))
        return replace(
            first.with_similarity(turn, shift),
            mirrored=self.mirrored != first.mirrored,
            offset_s=float(self.to_floor_s(first.offset_s)),
            drift=(1 + self.drift) * (1 + first.drift) - 1,
        )

    def move_camera(self, camera: Camera) -> Camera:
        x, y = to_pairs(self.turn_vectors(np.array([1, 1j])) / self.scale)
        below = to_pairs(self.to_floor(np.array(complex(*camera.position[:2]))))
        return Camera(
            lens=camera.lens,
            position=(below[0], below[1], self.scale * camera.height_m),
            axes=(np.array(camera.axes) @ [[*x, 0], [*y, 0], [0, 0, 1]]).tolist(),
        )

    def move_footage(self, footage: Footage) -> Footage:
        people = footage.people
        angles_deg = -people.angles_deg if self.mirrored else people.angles_deg
        return Footage(
            replace(footage.frames, time_s=self.to_floor_s(footage.frames.time_s)),
            replace(
                people,
                positions=to_pairs(self.to_floor(to_complex(people.positions))),
                angles_deg=angles_deg + self.rotation_deg,
                error_m=self.scale * people.error_m,
            ),
        )


@dataclass(frozen=True)
class View:
    """One camera under one calibration, on the shared floor."""

    pose: Pose
    camera: Camera | None  # already moved by the pose; None for positions without pictures

    @classmethod
    def place(cls, camera: Camera | None, pose: Pose) -> "View":
        return cls(pose, camera and pose.move_camera(camera))


def to_complex(pairs: np.ndarray) -> np.ndarray:
    return pairs[..., 0] + 1j * pairs[..., 1]


def to_pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)
