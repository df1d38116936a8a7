"""What a person looks like: the shapes and textures of a 1.75 m body, drawn from a seed.

A body faces along x, with y to its left. Textures are painted by where each texel lies.
"""

from dataclasses import dataclass

import numpy as np

from analytics.scenes.shapes import RINGS, TEXTURE_SIZE, blob, locate_texels, loft, mottle

# fmt: off
SKINS = [(232, 188, 160), (220, 172, 140), (200, 150, 115), (168, 118, 85), (125, 85, 62)]
HAIRS = [(28, 24, 22), (45, 32, 25), (72, 48, 32), (110, 74, 42), (168, 135, 85), (140, 136, 132)]
TOPS = [
    (62, 84, 128), (142, 58, 54), (78, 108, 84), (205, 200, 190), (58, 58, 64), (186, 148, 76),
    (120, 150, 182), (112, 82, 118), (124, 124, 128), (166, 104, 72), (52, 108, 116), (38, 46, 72),
]
TROUSERS = [(48, 62, 92), (38, 38, 44), (72, 92, 124), (140, 122, 94), (84, 84, 88), (68, 58, 48)]
SHOES = [(30, 28, 28), (72, 48, 34), (210, 208, 202), (56, 58, 68)]
# Sections of (z, centre x, radius x, radius y). The trunk starts at the hips, the head at the neck.
TRUNK = [
    (-0.11, 0, 0.01, 0.02), (-0.08, -0.005, 0.08, 0.13), (0.0, -0.01, 0.112, 0.168),
    (0.15, 0.002, 0.104, 0.152), (0.33, 0.008, 0.12, 0.168), (0.46, -0.005, 0.098, 0.188),
    (0.52, -0.015, 0.07, 0.172), (0.565, -0.015, 0.052, 0.07), (0.575, -0.012, 0.03, 0.03),
]
HEAD = [
    (-0.008, 0.05, 0.002, 0.002), (0.0, 0.052, 0.036, 0.028), (0.04, 0.026, 0.072, 0.06),
    (0.1, 0.01, 0.092, 0.074), (0.15, 0.005, 0.096, 0.077), (0.195, 0.002, 0.074, 0.06),
    (0.217, 0.0, 0.038, 0.031), (0.223, 0.0, 0.001, 0.001),
]
NOSE = [(0.062, 0.098, 0.001, 0.001), (0.07, 0.1, 0.022, 0.019), (0.128, 0.094, 0.007, 0.007)]
LONG_HAIR = [
    (-0.1, -0.085, 0.004, 0.04), (-0.06, -0.07, 0.04, 0.085), (0.04, -0.04, 0.068, 0.094),
    (0.14, -0.018, 0.088, 0.09), (0.21, -0.005, 0.05, 0.05),
]
SHOE = [
    (-0.08, 0.055, 0.1, 0.03), (-0.074, 0.055, 0.132, 0.05), (-0.04, 0.052, 0.126, 0.048),
    (-0.005, 0.01, 0.066, 0.042), (0.025, 0.0, 0.04, 0.036),
]
# (share of the way from the top, radius)
LEG = [(0, 0.07), (0.1, 0.092), (0.3, 0.078), (0.5, 0.062), (0.68, 0.06), (1, 0.044)]
ARM = [
    (0, 0.012), (0.05, 0.05), (0.15, 0.055), (0.5, 0.043), (0.62, 0.04), (0.8, 0.027),
    (0.89, 0.036), (0.95, 0.028), (1, 0.006),
]
# fmt: on
DARK = (32, 26, 24)

Part = tuple[np.ndarray, np.ndarray]  # a surface and its RGBA texture


@dataclass(frozen=True)
class Look:
    height_m: float
    trunk: list[Part]
    head: list[Part]
    shoe: Part
    limb_radii: np.ndarray  # (4, RINGS): the legs, then the arms
    leg_texture: np.ndarray
    arm_texture: np.ndarray
    shoulder_m: float  # from the spine to each shoulder joint


def invent_look(seed: int, height_m: float | None = None, varied: bool = False) -> Look:
    """About 1.70 m tall unless told otherwise. `varied` adds bulk, hats, masks and any colour."""
    rng = np.random.default_rng(seed)
    skin, hair, top, trousers, shoe = (
        _pick(rng, colours) for colours in (SKINS, HAIRS, TOPS, TROUSERS, SHOES)
    )
    girth, breadth = rng.uniform(0.92, 1.15), rng.uniform(0.92, 1.08)
    if varied:
        girth, breadth = rng.uniform(0.92, 1.35), rng.uniform(0.92, 1.2)
        top = _pick_any(rng) if rng.random() < 0.7 else top
        trousers = _pick_any(rng) if rng.random() < 0.3 else trousers
        hair = rng.uniform(8, 30) + rng.normal(0, 2, 3) if rng.random() < 0.4 else hair
    along = np.linspace(0, 1, RINGS)
    leg, arm = (np.interp(along, *np.transpose(limb)) * girth for limb in (LEG, ARM))
    sleeve, trouser_leg = rng.choice([0.3, 0.6, 0.8, 0.8]), rng.choice([0.48] + [1.0] * 7)
    usual_height_m = float(np.clip(rng.normal(1.7, 0.07), 1.52, 1.9))
    return Look(
        height_m=height_m or usual_height_m,
        trunk=_make_trunk(rng, (girth, breadth, 1), skin, top, trousers),
        head=_make_head(rng, skin, hair, varied),
        shoe=_make_shoe(shoe),
        limb_radii=np.stack([leg, leg, arm, arm]),
        leg_texture=_clothe_limb(rng, trousers, skin, trouser_leg),
        arm_texture=_clothe_limb(rng, top, skin, sleeve),
        shoulder_m=0.168 * breadth,
    )


def to_texture(paint: np.ndarray) -> np.ndarray:
    """An opaque texture from one colour, or from a painted square."""
    texture = np.full((TEXTURE_SIZE, TEXTURE_SIZE, 4), 255, np.uint8)
    texture[..., :3] = np.clip(paint, 0, 255)
    return texture


def _pick(rng: np.random.Generator, colours: list[tuple[int, int, int]]) -> np.ndarray:
    return rng.choice(colours) * rng.uniform(0.88, 1.08) + rng.normal(0, 3, 3)


def _pick_any(rng: np.random.Generator) -> np.ndarray:
    """Most clothes are dark, pale or dull."""
    grey = rng.choice([rng.uniform(12, 50), rng.uniform(50, 190), rng.uniform(190, 240)])
    return grey * np.exp(rng.normal(0, rng.choice([0.04, 0.15, 0.5]), 3)).clip(0, 250 / grey)


def _fill(colour: np.ndarray) -> np.ndarray:
    return np.full((TEXTURE_SIZE, TEXTURE_SIZE, 3), colour, np.float32)


def _crease(rng: np.random.Generator, paint: np.ndarray) -> np.ndarray:
    return paint * mottle(rng, paint.shape, (20, 7), 0.05) * mottle(rng, paint.shape, (6, 14), 0.04)


def _clothe_limb(
    rng: np.random.Generator, cloth: np.ndarray, skin: np.ndarray, covered: float
) -> np.ndarray:
    paint = _crease(rng, _fill(cloth))
    hem = round(covered * TEXTURE_SIZE)
    paint[hem - 3 : hem] *= 0.8
    paint[hem:] = skin
    return to_texture(paint)


def _make_shoe(colour: np.ndarray) -> Part:
    surface, paint = loft(SHOE), _fill(colour)
    paint[locate_texels(surface)[2] < -0.062] = colour * 0.4 + 50
    return surface, to_texture(paint)


def _make_trunk(
    rng: np.random.Generator,
    build: tuple[float, float, float],
    skin: np.ndarray,
    top: np.ndarray,
    trousers: np.ndarray,
) -> list[Part]:
    surface = loft(TRUNK, squareness=0.06)
    x, y, z = locate_texels(surface)
    paint = _paint_top(rng, x, y, z, top)
    hem = rng.uniform(-0.02, 0.09)
    paint[z < hem + 0.015] *= 0.7
    paint[z < hem] = trousers
    paint = _crease(rng, paint)
    neckline = 0.55 - (x > 0) * rng.uniform(0.04, 0.11) * (1 - (y / 0.06) ** 2)
    paint[(z > neckline) & (abs(y) < 0.06)] = skin * 0.9
    neck = loft([(0.53, -0.01, 0.056, 0.056), (0.58, 0, 0.047, 0.046), (0.68, 0.005, 0.05, 0.05)])
    parts = [(neck, to_texture(skin * 0.82))]
    if rng.random() < 0.15:
        bag = _pick(rng, TOPS) * 0.7
        paint[(abs(abs(y) - 0.11) < 0.018) & (z > 0.25)] = bag * 0.7
        parts.append((blob((-0.16, 0, 0.3), (0.07, 0.125, 0.18), 0.2), to_texture(bag)))
    return [(shape * build, texture) for shape, texture in [(surface, to_texture(paint)), *parts]]


def _paint_top(
    rng: np.random.Generator, x: np.ndarray, y: np.ndarray, z: np.ndarray, colour: np.ndarray
) -> np.ndarray:
    paint, other, front = _fill(colour), _pick(rng, TOPS), x > 0
    match rng.choice(["jacket", "jacket", "shirt", "print", "stripes", "plain"]):
        case "jacket":
            opening = rng.uniform(0.02, 0.05) + 0.06 * np.maximum(z - 0.2, 0)
            paint[front & (abs(y) < opening + 0.018)] *= 0.68
            paint[front & (abs(y) < opening)] = other * 0.5 + 105
            paint[front & (abs(z - 0.13) < 0.008) & (abs(abs(y) - 0.11) < 0.03)] *= 0.6
        case "shirt":
            paint[front & (abs(y) < 0.01)] *= 0.7
            paint[front & (abs(y - 0.085) < 0.035) & (abs(z - 0.36) < 0.04)] *= 0.82
            paint[(z > 0.5) & (abs(y) < 0.085)] = colour * 0.7 + 70
        case "print":
            paint[front & (np.hypot(y, z - 0.34) < rng.uniform(0.04, 0.08))] = other * 0.7 + 50
        case "stripes":
            paint[np.sin(z * rng.uniform(60, 110)) > 0.3] = (colour + other) / 2 + 20
    return paint


def _make_head(
    rng: np.random.Generator, skin: np.ndarray, hair: np.ndarray, varied: bool
) -> list[Part]:
    surface = loft(HEAD)
    x, y, z = locate_texels(surface)
    paint = _paint_face(rng, x, y, z, skin, hair)
    fringe, nape = rng.uniform(0.16, 0.19), rng.uniform(0.02, 0.06)
    has_mask, has_cap, has_fringe, is_bald = (
        rng.random(4) < (0.3, 0.1, 0.35, 0.06) if varied else [False] * 4
    )
    mask = _pick_any(rng) if has_mask else None
    if mask is not None:
        paint[(x > 0.02) & (z < 0.102 - 0.25 * abs(y))] = mask
    fringe -= 0.035 * has_fringe
    hairline = [-0.04, -0.01, 0.035, 0.065], [nape, 0.118, 0.125, fringe]
    strands = hair * mottle(rng, paint.shape, (5, 40), 0.13)
    paint = np.where((z > np.interp(x, *hairline))[..., None], strands, paint)
    if is_bald:
        paint[z > 0.15] = skin
    depth = np.clip((surface[..., 2] - np.interp(surface[..., 0], *hairline)) / 0.02, 0, 1)
    surface += (surface - (0, 0, 0.12)) * depth[..., None] * rng.uniform(0.04, 0.16)
    nose = skin * (1, 0.95, 0.93) if mask is None else mask
    parts = [(surface, to_texture(paint)), (loft(NOSE), to_texture(nose))]
    if has_cap:
        cloth = to_texture(_pick_any(rng))
        parts.append((blob((0, 0, 0.175), (0.108, 0.09, 0.065)), cloth))
        parts.append((blob((0.11, 0, 0.158), (0.08, 0.072, 0.008)), cloth))
    elif has_fringe and not is_bald:
        parts.append((blob((-0.012, 0, 0.16), (0.112, 0.094, 0.078)), to_texture(strands)))
    style = rng.choice(["short", "short", "short", "long", "long", "tied"])
    if style == "long":
        return [*parts, (loft(LONG_HAIR), to_texture(strands))]
    if style == "tied":
        parts.append((blob((-0.118, 0, 0.09), (0.034, 0.034, 0.085)), to_texture(strands)))
    ear = to_texture(skin * (0.92, 0.84, 0.82))
    return parts + [(blob((0, side, 0.098), (0.016, 0.01, 0.029)), ear) for side in (-0.077, 0.077)]


def _paint_face(
    rng: np.random.Generator,
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    skin: np.ndarray,
    hair: np.ndarray,
) -> np.ndarray:
    def spot(across: float, height: float, width: float, tall: float) -> np.ndarray:
        return (x > 0.03) & (np.hypot((abs(y) - across) / width, (z - height) / tall) < 1)

    paint = _fill(skin)
    if rng.random() < 0.15:
        paint[(x > 0.01) & (z < 0.058 + 0.3 * abs(y))] = hair * 0.65 + skin * 0.25
    paint[spot(0.032, 0.119, 0.024, 0.016)] *= 0.8
    paint[spot(0.032, 0.116, 0.015, 0.006)] = 205, 198, 190
    paint[spot(0.032, 0.116, 0.009, 0.008)] = DARK
    paint[spot(0.034, 0.137, 0.023, 0.005)] = hair * 0.7
    paint[spot(0, 0.042, 0.026, 0.007)] = skin * (0.72, 0.5, 0.52)
    if rng.random() < 0.15:
        paint[spot(0.033, 0.116, 0.028, 0.02) & ~spot(0.033, 0.116, 0.022, 0.014)] = DARK
        paint[(x > 0) & (abs(y) > 0.056) & (abs(z - 0.12) < 0.004)] = DARK
    return paint
