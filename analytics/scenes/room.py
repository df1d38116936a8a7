"""The bare room: a floor and walls, drawn once by following each pixel's ray."""

import cv2
import numpy as np

from analytics.scenes.figure import Figure
from analytics.scenes.furniture import Solid
from analytics.scenes.looks import to_texture
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.raster import cast_shadows, draw_figure, find_box, outline
from analytics.scenes.shapes import blob, loft, mottle, rotation

HALF_WIDTH_M, BACK_M = 6.0, 4.6
TEXELS_PER_M = 80
FLOORS = [(190, 160, 122), (172, 146, 116), (176, 172, 164), (150, 152, 150)]
WALLS = [(226, 222, 212), (208, 216, 216), (222, 212, 194)]


def draw_room(camera: Pinhole, seed: int, solids: list[Solid]) -> np.ndarray:
    """With the shadows of the solids, but not the solids themselves."""
    rng = np.random.default_rng([seed, 2])
    plants = [_make_plant(rng, x, BACK_M - 0.45) for x in (-HALF_WIDTH_M + 0.5, HALF_WIDTH_M - 0.5)]
    plants = [plant for plant in plants if find_box(plant, camera) is not None]
    picture = _trace(camera, _paint_floor(rng), _paint_wall(rng))
    picture = cast_shadows(picture, [*outline(plants), *(s.corners for s in solids)], camera)
    for plant in plants:
        draw_figure(plant, camera).paste(picture)
    return picture


def _trace(camera: Pinhole, floor: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """Walls show only from within, so the camera may stand outside the room."""
    rays = camera.rays
    to_floor = camera.height_m / np.maximum(-rays[..., 2], 1e-6)
    to_back = (BACK_M + camera.distance_m) / np.maximum(rays[..., 1], 1e-6)
    to_side = HALF_WIDTH_M / np.maximum(abs(rays[..., 0]), 1e-6)
    reach = np.minimum(to_floor, np.minimum(to_back, to_side))
    x, y, z = np.moveaxis(rays * reach[..., None] + camera.position.astype(np.float32), -1, 0)

    def look_up(texture: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
        across, down = ((metres * TEXELS_PER_M).astype(np.float32) for metres in (across, down))
        soft = cv2.GaussianBlur(texture, (0, 0), 0.7)  # against aliasing
        return cv2.remap(soft, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    from_wall = np.minimum(HALF_WIDTH_M - abs(x), BACK_M - y)
    daylight = 0.92 + 0.1 * np.exp(-((x + 1) ** 2 + y**2) / 30) - 0.22 * np.exp(-from_wall / 0.3)
    along = np.where(to_side < to_back, BACK_M - y, x + HALF_WIDTH_M)
    from_corner = np.maximum(HALF_WIDTH_M - abs(x), BACK_M - y)
    wall_light = 0.98 - 0.1 * (to_side < to_back) - 0.14 * np.exp(-from_corner / 0.5)
    picture = np.where(
        (reach == to_floor)[..., None],
        look_up(floor, x, y) * daylight[..., None],
        look_up(wall, along, z.clip(0.02, 2.9)) * wall_light[..., None],
    )
    return picture.clip(0, 255).astype(np.uint8)


def _paint_floor(rng: np.random.Generator) -> np.ndarray:
    """Six metres square of staggered boards, which repeat."""
    size, length, breadth = 6 * TEXELS_PER_M, 120, 16
    down, across = np.mgrid[:size, :size]
    row = down // breadth
    along = (across + rng.integers(length, size=size)[row]) % size
    tone = rng.normal(1, 0.035, (size, size // length))[row, along // length]
    tone[(down % breadth == 0) | (along % length == 0)] *= 0.86
    grain = mottle(rng, (size, size), (240, 16), 0.025)
    return (tone[..., None] * grain * rng.choice(FLOORS)).astype(np.float32)


def _paint_wall(rng: np.random.Generator) -> np.ndarray:
    """Twelve metres of wall, three high, with its first row at the floor."""
    paint = np.full((3 * TEXELS_PER_M, 12 * TEXELS_PER_M, 3), rng.choice(WALLS), np.float32)

    def patch(left: float, right: float, low: float, high: float) -> np.ndarray:
        a, b, c, d = (round(metres * TEXELS_PER_M) for metres in (left, right, low, high))
        return paint[c:d, a:b]

    patch(0, 12, 0, 0.12)[:] = 120, 108, 98
    for left in 1.0, 2.15, 3.3:
        patch(left, left + 1.1, 0.85, 2.45)[:] = 86, 88, 92
        glass = patch(left + 0.05, left + 1.05, 0.9, 2.4)
        view = np.linspace((150, 178, 140), (214, 234, 252), len(glass))[:, None]
        glass[:] = view * mottle(rng, glass.shape, (7, 5), 0.04)
    for left in 5.3, 6.4:
        patch(left, left + 0.8, 1.2, 2.1)[:] = 60, 54, 50
        patch(left + 0.03, left + 0.77, 1.23, 2.07)[:] = 236, 232, 224
        art = patch(left + 0.12, left + 0.68, 1.32, 1.98)
        art[:] = cv2.resize(rng.uniform(90, 210, (3, 2, 3)), art.shape[1::-1])
    patch(8.9, 10.0, 0, 2.15)[:] = 104, 92, 82
    door = patch(8.97, 9.93, 0, 2.08)
    door[:] = mottle(rng, door.shape, (3, 24), 0.03) * (148, 114, 84)
    patch(9.03, 9.17, 1.0, 1.04)[:] = 210
    return paint * mottle(rng, paint.shape, (8, 30), 0.01)


def _make_plant(rng: np.random.Generator, x: float, y: float) -> Figure:
    surfaces = [loft([(0, 0, 0.15, 0.15), (0.4, 0, 0.21, 0.21), (0.41, 0, 0.01, 0.01)])]
    textures = [to_texture(np.array([214, 208, 198]))]
    for length in rng.uniform(0.25, 0.5, 22):
        leaf = blob((0, 0, length), (0.012, 0.05, length))
        surfaces.append(leaf @ rotation(rng.uniform(0, 7), 1.3 - 2.4 * length) + (0, 0, 0.36))
        textures.append(to_texture(np.array([66, 112, 62]) * rng.uniform(0.7, 1.25)))
    return Figure(np.stack(surfaces) + np.array([x, y, 0]), textures, len(textures), np.zeros(3))
