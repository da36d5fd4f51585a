"""The walker, followed along its course."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.utils.canvas import Canvas
from gymcore_box2d.drawing.shapes import flag, gradient, placement, pygame, square
from gymcore_box2d.scenes.terrain import SCALE, TERRAIN_STEP, VIEWPORT_H, VIEWPORT_W
from gymcore_box2d.scenes.walker import BEAMS, FINISH, HULL_POLY, LEG_H, LEG_W, WalkerScene

_ZENITH, _HORIZON, _CLOUD = (186, 218, 234), (248, 246, 240), (255, 255, 255)
_TURF, _EARTH, _MARK = (72, 166, 112), (206, 219, 214), (176, 194, 190)
_STONE, _INK, _BEAM = (150, 162, 182), (40, 56, 74), (240, 180, 60)
_HULL, _LEGS = (38, 132, 150), ((176, 80, 60), (236, 112, 82))
_TOP = VIEWPORT_H / SCALE * 1j
_WIDTH = VIEWPORT_W / SCALE


class _Landscape:
    """The sky and the course, in screen-wide panels that are painted when they come into view."""

    def __init__(self, scene: WalkerScene) -> None:
        self._ridge = list(map(complex, scene.terrain_x, scene.terrain_y))
        self._blocks, self._clouds = (scene.layout[key].tolist() for key in ("blocks", "clouds"))
        self._panels: dict[int, Any] = {}

    def view(self, left: int) -> Any:
        """Return a new surface with the part that starts at this column of pixels."""
        picture = pygame.Surface((VIEWPORT_W, VIEWPORT_H), depth=32)
        first = left // VIEWPORT_W
        self._panels = {n: self._panels.get(n) or self._paint(n) for n in (first, first + 1)}
        for number, panel in self._panels.items():
            picture.blit(panel, (number * VIEWPORT_W - left, 0))
        return picture

    def _paint(self, number: int) -> Any:
        panel, left = gradient((VIEWPORT_W, VIEWPORT_H), _ZENITH, _HORIZON), number * _WIDTH
        ridge = [point for point in self._ridge if left - 1 < point.real < left + _WIDTH + 1]
        with Canvas(panel, left + _TOP, SCALE).antialiased() as canvas:
            for x, y, *puffs in self._clouds:
                base = complex(x * self._ridge[-1].real, 9 + 3 * y)
                canvas.line(_CLOUD, (base, base + 2.4), 0.7)
                for index, puff in enumerate(puffs[:3], 1):
                    radius = 0.45 + 0.35 * puff
                    canvas.circle(_CLOUD, base + complex(0.6 * index, radius - 0.35), radius)
            if len(ridge) > 1:
                self._ground(canvas, ridge)
        return panel

    def _ground(self, canvas: Canvas, ridge: list[complex]) -> None:
        for colour, depth in ((_TURF, 0), (_EARTH, 0.2j)):
            floor = ridge[-1].real - 5j, ridge[0].real - 5j
            canvas.polygon(colour, [*(point - depth for point in ridge), *floor])
        for point in ridge:  # pebbles, without which level ground would not be seen to pass
            index = round(point.real / TERRAIN_STEP)
            if index % 2:
                canvas.circle(_MARK, point - (0.6 + index * 0.381 % 1 * 2.2) * 1j, 0.08)
        for block in self._blocks:
            corners = [complex(*corner) for corner in block]
            canvas.polygon(_STONE, corners)
            canvas.line(_INK, [*corners, corners[0]], 0.05)
        for x, cloth in ((3 * TERRAIN_STEP, _BEAM), (FINISH, _TURF)):
            flag(canvas, _INK, cloth, self._ridge[round(x / TERRAIN_STEP)])


def draw(scene: WalkerScene) -> NDArray[np.uint8]:
    """Return a frame with the robot a fifth of the way across."""
    if scene.artwork is None:
        scene.artwork = _Landscape(scene)
    eye = complex(*scene.position)
    left = max(0, round(eye.real * SCALE - VIEWPORT_W / 5))
    picture, corner = scene.artwork.view(left), left / SCALE + _TOP
    for beam, share in zip(BEAMS, scene.ranges(), strict=True):
        ends = [((eye + complex(*beam) * part - corner) * SCALE).conjugate() for part in (0, share)]
        pygame.draw.aaline(picture, _BEAM, *((end.real, end.imag) for end in ends))
    canvas = Canvas(picture, corner, SCALE)
    with canvas.antialiased(square(eye, 2.9)) as layer:
        _robot(layer, scene)
    return canvas.frame()


def _robot(canvas: Canvas, scene: WalkerScene) -> None:
    hull = placement(scene.hull, 1 / SCALE)
    for colour, (thigh, shin) in zip(_LEGS, (scene.legs[:2], scene.legs[2:]), strict=True):
        for body, width in ((thigh, LEG_W), (shin, 0.8 * LEG_W)):
            limb, reach = placement(body), (LEG_H - width) / 2 * 1j
            canvas.line(colour, (limb(reach), limb(-reach)), width)
        canvas.circle(_INK, placement(shin)(LEG_H / 2 * 1j), 0.13)
        foot = placement(shin)(-(LEG_H / 2 - 0.11) * 1j)
        canvas.circle(_TURF if shin.ground_contact else _INK, foot, 0.125)
    canvas.polygon(_HULL, (hull(complex(*corner)) for corner in HULL_POLY))
    canvas.line(_CLOUD, map(hull, (12 + 2j, 27 - 2j)), 0.13)
    canvas.circle(_INK, hull(-8j), 0.17)
