"""What whole, standing bodies say about a camera, as residuals with a spread of one."""

import numpy as np

from trackers.camera.bodies import WIDTH_PER_HEIGHT, Sightlines, compute_sightlines
from trackers.camera.evidence import BOX, CLEAR, CUT, FEET_SEEN, ID, SEATED, TIME
from trackers.camera.model import Camera
from trackers.camera.robust import compute_medians, soften, temper

BOX_SPREAD = 0.04  # of one person's box heights, as a share
HEIGHT_SPREAD = 0.045  # between adults
WIDTH_SPREAD = 0.22  # between people, and with the way they face
SQUAT = 0.46  # width over height: a wider box that never moves is no whole, upright body
STRIDE_S = 0.9  # about two steps
SLOWEST_M_S = 0.3  # low, since cutting into the walkers' speeds would favour the first guess
PACE_SPREAD = 0.16  # of one walker's log speed
WALKER_SPREAD = 0.18  # between walkers


class BodyCues:
    """People are about equally tall and wide, and walk as fast one way as another."""

    def __init__(self, samples: np.ndarray, person_height_m: float) -> None:
        samples = samples[samples[:, CLEAR] > 0]
        samples = samples[np.lexsort((samples[:, TIME], samples[:, ID]))]
        self.person_height_m = person_height_m
        is_whole, has_moved = _sort_out(samples)
        self.whole = samples[is_whole]
        self.tracks = _number(self.whole[:, ID])
        self.counts = np.bincount(self.tracks)
        # Whoever never moves may be seated, or behind furniture.
        moved = np.bincount(self.tracks, has_moved[is_whole]) > 0
        self.trust = np.where(moved, 1.0, 0.6) * np.sqrt(self.counts / (self.counts + 2))
        self.strides = np.zeros((0, 2), int)

    @property
    def walkers(self) -> int:
        return len(np.unique(self.tracks[self.strides[:, 0]]))

    def compute_misfit(self, camera: Camera, log_width: float, log_speed: float) -> np.ndarray:
        """`log_width` is this detector's bias, and `log_speed` these people's usual pace."""
        parts = [np.zeros(0)]
        if len(self.whole):
            sight = compute_sightlines(camera, self.whole[:, BOX])
            shortfall = self.compute_shortfall(camera, sight)
            own = compute_medians(shortfall, self.tracks)
            parts += self._misfit_sizes(sight, shortfall, own, log_width)
            if len(self.strides):
                parts += self._misfit_speeds(self._locate(camera, sight, own), log_speed)
        return np.concatenate(parts)

    def compute_shortfall(self, camera: Camera, sight: Sightlines) -> np.ndarray:
        """By what share an adult standing at each box's foot end would look taller than the box."""
        sin, cos = np.sin(sight.foot_dip), np.cos(sight.foot_dip)
        nearness, depth = sin / camera.height_m, sight.toe_m + sight.crown_m
        across = self.person_height_m * cos + depth * sin
        along = depth * cos - self.person_height_m * sin
        expected = np.arctan2(nearness * across, 1 + nearness * along)
        ratio = expected / np.maximum(sight.foot_dip - sight.head_dip, 1e-6)
        return np.arcsinh(2 * ratio) - np.arcsinh(2)  # like a logarithm, but defined below zero

    def measure_scatter(self, camera: Camera) -> float:
        """The typical share by which a box misses its person's own height."""
        if not len(self.whole):
            return 0.0
        shortfall = self.compute_shortfall(camera, compute_sightlines(camera, self.whole[:, BOX]))
        own = compute_medians(shortfall, self.tracks)
        return float(np.median(np.abs(shortfall - own[self.tracks])))

    def choose_strides(self, camera: Camera) -> None:
        """Finds the stretches in which somebody walks straight and steadily."""
        if not len(self.whole):
            return
        sight = compute_sightlines(camera, self.whole[:, BOX])
        own = compute_medians(self.compute_shortfall(camera, sight), self.tracks)
        positions = self._locate(camera, sight, own)
        times = self.whole[:, TIME]
        clock = times - times.min() + self.tracks * (np.ptp(times) + 10 * STRIDE_S)
        middle = np.searchsorted(clock, clock + STRIDE_S).clip(max=len(clock) - 1)
        first, last = np.arange(len(clock)), middle[middle]
        early_s, late_s = clock[middle] - clock, clock[last] - clock[middle]
        early = (positions[middle] - positions) / np.maximum(early_s, STRIDE_S)[:, None]
        late = (positions[last] - positions[middle]) / np.maximum(late_s, STRIDE_S)[:, None]
        speed = np.linalg.norm(early + late, axis=1) / 2
        is_steady = (speed > SLOWEST_M_S) & (np.linalg.norm(early - late, axis=1) < 0.6 * speed)
        is_steady &= (late_s >= STRIDE_S) & (early_s + late_s < 3.5 * STRIDE_S)
        self.strides = np.column_stack([first, last])[is_steady]

    def _misfit_sizes(
        self, sight: Sightlines, shortfall: np.ndarray, own: np.ndarray, log_width: float
    ) -> list[np.ndarray]:
        within = soften((shortfall - own[self.tracks]) / BOX_SPREAD, 1.5)
        # Too short is common (children, hidden legs) and too tall is not: the adults set the scale.
        between = soften(own / HEIGHT_SPREAD, np.where(own > 0, 1.2, 3.0))
        middle = (sight.head_dip + sight.foot_dip) / 2
        depth = (sight.toe_m + sight.crown_m) / self.person_height_m
        usual = WIDTH_PER_HEIGHT / (np.abs(np.cos(middle)) + depth * np.abs(np.sin(middle)))
        shape = sight.width / np.maximum(sight.foot_dip - sight.head_dip, 1e-6)
        widths = compute_medians(np.log(shape / usual), self.tracks) - log_width
        return [
            within * temper(len(within), 150) * 0.7,
            between * self.trust * temper(len(own), 60),
            soften(widths / WIDTH_SPREAD, 2.0) * self.trust * temper(len(own), 10),
        ]

    def _locate(self, camera: Camera, sight: Sightlines, own: np.ndarray) -> np.ndarray:
        """Positions that agree best with both feet and head, at each person's own height."""
        height = self.person_height_m * np.exp(-own.clip(-0.2, 0.6))[self.tracks]
        head, foot = sight.head_dip, sight.foot_dip
        by_head = (camera.height_m - height) * np.cos(head) - sight.crown_m * np.sin(head)
        by_foot = camera.height_m * np.cos(foot) + sight.toe_m * np.sin(foot)
        distance = by_head * np.sin(head) + by_foot * np.sin(foot)
        distance /= np.sin(head) ** 2 + np.sin(foot) ** 2 + 1e-9
        return distance[:, None] * sight.heading

    def _misfit_speeds(self, positions: np.ndarray, log_speed: float) -> list[np.ndarray]:
        first, last = self.strides.T
        covered = np.linalg.norm(positions[last] - positions[first], axis=1)
        speeds = np.log(covered / (self.whole[last, TIME] - self.whole[first, TIME]) + 1e-6)
        walkers = _number(self.tracks[first])
        own = np.bincount(walkers, speeds) / np.bincount(walkers)
        # Strides overlap, about five to each stretch.
        within = soften((speeds - own[walkers]) / PACE_SPREAD, 2.0) * 5**-0.5
        between = soften((own - log_speed) / WALKER_SPREAD, 2.0)
        return [within * temper(len(within) / 5, 100), between * temper(len(own), 40)]


def _number(ids: np.ndarray) -> np.ndarray:
    return np.unique(ids, return_inverse=True)[1]


def _sort_out(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which samples show a whole standing body, and which belong to someone who moved."""
    tracks, boxes = _number(samples[:, ID]), samples[:, BOX]
    heads = boxes[:, :2] + boxes[:, 2:] * [0.5, 0]
    starts = heads[np.unique(tracks, return_index=True)[1]]
    is_far = np.linalg.norm(heads - starts[tracks], axis=1) > 0.5 * boxes[:, 2:].max(1)
    has_moved = (np.bincount(tracks, is_far) > 0)[tracks]
    has_feet, shapes = samples[:, CUT] == 0, boxes[:, 2] / boxes[:, 3]
    # Comparisons with NaN are false, so what the network does not say rules nobody out.
    has_feet &= ~(samples[:, SEATED] > 0.5) & ~(samples[:, FEET_SEEN] < 0.3)
    # From above everybody is squat, the walkers too.
    walking = shapes[has_moved & has_feet]
    limit = max(SQUAT, 1.5 * np.median(walking)) if len(walking) else SQUAT
    return has_feet & (has_moved | (shapes < limit)), has_moved
