"""The lander, under a night sky."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gymcore.utils.canvas import Canvas
from gymcore_box2d.drawing.shapes import bodies, colour_of, flag, gradient, placement, square
from gymcore_box2d.scenes.lander import LanderScene

_ZENITH, _HORIZON = (12, 17, 38), (46, 60, 98)
_CRUST, _DUST, _DEEP_DUST = (226, 229, 234), (168, 174, 190), (148, 154, 174)
_PAD, _CLOTH = (72, 196, 132), (240, 180, 60)
_CABIN, _FOIL, _STRUT, _GLASS = (240, 240, 236), (232, 170, 62), (150, 162, 182), (38, 132, 150)
_FLAME, _FLAME_CORE = (240, 112, 66), (255, 232, 160)


class View(NamedTuple):
    """The picture's size, its pixels in one unit of the world, and the x of the pad's ends."""

    size: tuple[int, int]
    scale: float
    pad: tuple[float, float]


def draw(scene: LanderScene, view: View, main: float, side: float) -> NDArray[np.uint8]:
    """Return a frame, with flames for these throttles."""
    if scene.artwork is None or scene.artwork[0] != view:
        scene.artwork = view, _landscape(scene, view)
    picture = Canvas(scene.artwork[1].copy(), view.size[1] / view.scale * 1j, view.scale)
    own = set(map(hash, scene.bodies))
    bodies(picture, scene.particles, _FLAME)
    bodies(picture, (body for body in scene.drawlist if hash(body) not in own), _STRUT)
    if scene.lander in scene.drawlist:
        sizes = scene.sizes
        legs = abs(complex(sizes.leg_away, sizes.leg_down)) + sizes.leg_half_height
        reach = max(51 / view.scale, 1.4 * legs, 1.5 * np.abs(scene.layout["hull"]).max())
        with picture.antialiased(square(complex(*scene.position), reach), 4) as canvas:
            _craft(canvas, scene, 1 / view.scale, main, side)
    return picture.frame()


def _landscape(scene: LanderScene, view: View) -> Any:
    picture = gradient(view.size, _ZENITH, _HORIZON)
    width, height = (pixels / view.scale for pixels in view.size)
    ridge = [complex(*point) for point in scene.ground]
    with Canvas(picture, height * 1j, view.scale).antialiased() as canvas:
        for x, y, size in np.random.default_rng(0).random((90, 3)).tolist():
            glow = round(130 + 120 * size)
            canvas.circle(
                (glow, glow, glow), complex(x * width, y * height), 0.02 + 0.025 * size**3
            )
        planet = complex(0.85 * width, 0.825 * height)
        canvas.circle((70, 130, 190), planet, 0.8)
        canvas.circle((0, 0, 0, 0), planet + 0.35 + 0.2j, 0.75)
        for colour, depth in ((_CRUST, 0), (_DUST, 0.15j), (_DEEP_DUST, 1.5j)):
            canvas.polygon(colour, [*(point - depth for point in ridge), ridge[-1].real - 2j, -2j])
        ends = [complex(x, np.interp(x, *zip(*scene.ground, strict=True))) for x in view.pad]
        canvas.line(_PAD, [end - 0.08j for end in ends], 0.16)
        for end in ends:
            flag(canvas, _CRUST, _CLOTH, end)
    return picture


def _craft(canvas: Canvas, scene: LanderScene, pixel: float, main: float, side: float) -> None:
    hull, sizes = placement(scene.lander, pixel), scene.sizes
    length = sizes.leg_half_height / pixel

    def flame(nozzle: complex, jet: complex, half_width: float) -> None:
        across = jet / abs(jet) * half_width * 1j
        for colour, size in ((_FLAME, 1.0), (_FLAME_CORE, 0.55)):
            outline = 0.7 * across, across + 0.3 * jet, jet, 0.3 * jet - across, -0.7 * across
            canvas.polygon(colour, (hull(nozzle + size * point) for point in outline))

    if main:
        flame(-14j, -32j * main, 6.5)
    if side:  # the exhaust leaves on the side of the engine that fires
        flame(13j + (16 if side > 0 else -16), 18 * side, 3)
    for leg, way in zip(scene.legs, (-1, 1), strict=True):
        limb = placement(leg, pixel)
        hip = limb(complex(way * sizes.leg_away, sizes.leg_down) / pixel)
        canvas.line(
            colour_of(leg, _STRUT), (hip, limb(length * 1j), limb(-(length - 1) * 1j)), 3 * pixel
        )
        canvas.circle(_PAD if leg.ground_contact else _CABIN, limb(-(length - 2) * 1j), 2.8 * pixel)
    canvas.polygon(_STRUT, map(hull, (-3 - 9j, 3 - 9j, 6 - 14j, -6 - 14j)))
    canvas.line(_STRUT, map(hull, (-16 + 13j, 16 + 13j)), 3 * pixel)
    cabin = (hull(complex(*corner) / pixel) for corner in scene.layout["hull"].tolist())
    canvas.polygon(colour_of(scene.lander, _CABIN), cabin)
    canvas.polygon(_FOIL, map(hull, (-17 - 1j, -17 - 10j, 17 - 10j, 17 - 1j)))
    canvas.circle(_STRUT, hull(8j), 6.3 * pixel)
    canvas.circle(_GLASS, hull(8j), 4.8 * pixel)
