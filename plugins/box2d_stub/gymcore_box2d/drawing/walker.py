"""The walker, followed along its course."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gymcore.utils.canvas import Canvas
from gymcore_box2d.drawing.shapes import (
    bodies,
    colour_of,
    flag,
    gradient,
    placement,
    pygame,
    square,
)
from gymcore_box2d.scenes.walker import WalkerScene

_ZENITH, _HORIZON, _CLOUD = (186, 218, 234), (248, 246, 240), (255, 255, 255)
_TURF, _EARTH, _MARK = (72, 166, 112), (206, 219, 214), (176, 194, 190)
_STONE, _INK, _BEAM = (150, 162, 182), (40, 56, 74), (240, 180, 60)
_HULL, _LEGS = (38, 132, 150), ((176, 80, 60), (236, 112, 82))


class View(NamedTuple):
    """What a picture depends on, beside the scene."""

    size: tuple[int, int]
    scale: float
    #: The x of the start's flag and of the finish.
    flags: tuple[float, float]
    #: Outlines that a subclass wants in the place of our ground and of our clouds, or None.
    terrain_poly: Any
    cloud_poly: Any


class _Landscape:
    """The sky and the course, in screen-wide panels that are painted when they come into view."""

    def __init__(self, scene: WalkerScene, view: View) -> None:
        # As text, since a user's outlines may be arrays, and may be changed in place.
        self.view, self._view_text, self.terrain = view, repr(view), list(scene.terrain)
        self._ridge = list(map(complex, scene.terrain_x, scene.terrain_y))
        self._clouds = scene.layout["clouds"].tolist()
        self._panels: dict[int, Any] = {}

    def shows(self, scene: WalkerScene, view: View) -> bool:
        """Tell whether nothing that it was painted from has changed."""
        ridge = list(map(complex, scene.terrain_x, scene.terrain_y))
        return (repr(view), scene.terrain, ridge) == (self._view_text, self.terrain, self._ridge)

    def starting_at(self, left: int) -> Any:
        """Return a new surface with the part that starts at this column of pixels."""
        picture, width = pygame.Surface(self.view.size, depth=32), self.view.size[0]
        first = left // width
        self._panels = {n: self._panels.get(n) or self._paint(n) for n in (first, first + 1)}
        for number, panel in self._panels.items():
            picture.blit(panel, (number * width - left, 0))
        return picture

    def _paint(self, number: int) -> Any:
        view = self.view
        width, height = (pixels / view.scale for pixels in view.size)
        panel, left = gradient(view.size, _ZENITH, _HORIZON), number * width
        with Canvas(panel, complex(left, height), view.scale).antialiased() as canvas:
            self._sky(canvas, height)
            for outline, colour in view.terrain_poly or ():
                canvas.polygon(colour, (complex(*corner) for corner in outline))
            if view.terrain_poly is None:
                self._ground(canvas, left - 1, left + width + 1)
            self._obstacles(canvas)
        return panel

    def _sky(self, canvas: Canvas, height: float) -> None:
        for outline, *_ in self.view.cloud_poly or ():
            canvas.polygon(_CLOUD, (complex(*corner) for corner in outline))
        length = self._ridge[-1].real if self._ridge else self.view.flags[1]
        for x, y, *puffs in self._clouds if self.view.cloud_poly is None else ():
            base = complex(x * length, height * (0.675 + 0.225 * y))
            canvas.line(_CLOUD, (base, base + 2.4), 0.7)
            for index, puff in enumerate(puffs[:3], 1):
                radius = 0.45 + 0.35 * puff
                canvas.circle(_CLOUD, base + complex(0.6 * index, radius - 0.35), radius)

    def _ground(self, canvas: Canvas, left: float, right: float) -> None:
        shown = {index: at for index, at in enumerate(self._ridge) if left < at.real < right}
        if len(ridge := list(shown.values())) < 2:
            return
        for colour, depth in ((_TURF, 0), (_EARTH, 0.2j)):
            floor = ridge[-1].real - 5j, ridge[0].real - 5j
            canvas.polygon(colour, [*(point - depth for point in ridge), *floor])
        for index, point in shown.items():  # pebbles, or level ground would not be seen to pass
            if index % 2:
                canvas.circle(_MARK, point - (0.6 + index * 0.381 % 1 * 2.2) * 1j, 0.08)

    def _obstacles(self, canvas: Canvas) -> None:
        has_ground = bool(self._ridge or self.view.terrain_poly)
        for body in reversed(self.terrain):
            outlines = [getattr(fixture.shape, "vertices", ()) for fixture in body.fixtures]
            if not has_ground or any(len(outline) != 2 for outline in outlines):
                bodies(canvas, [body], _STONE)
                for outline in filter(None, outlines):
                    corners = [placement(body)(complex(*corner)) for corner in outline]
                    canvas.line(_INK, [*corners, corners[0]], 0.05)
        for x, cloth in zip(self.view.flags, (_BEAM, _TURF), strict=True):
            if self._ridge:
                flag(canvas, _INK, cloth, min(self._ridge, key=lambda point: abs(point.real - x)))


def draw(scene: WalkerScene, view: View, scroll: float) -> NDArray[np.uint8]:
    """Return a frame that starts at the x of `scroll`."""
    landscape, scale = scene.artwork, view.scale
    if landscape is None or not landscape.shows(scene, view):
        landscape = scene.artwork = _Landscape(scene, view)
    left = max(0, round(scroll * scale))
    picture, corner = landscape.starting_at(left), complex(left, view.size[1]) / scale
    for beam in scene.lidar:
        ends = [((complex(*end) - corner) * scale).conjugate() for end in (beam.p1, beam.p2)]
        pygame.draw.aaline(picture, _BEAM, *((end.real, end.imag) for end in ends))
    canvas, drawn = Canvas(picture, corner, scale), {hash(body): body for body in scene.drawlist}
    others = drawn.keys() - map(hash, (*scene.terrain, *scene.bodies))
    bodies(canvas, (body for key, body in drawn.items() if key in others), _STONE)
    if hash(scene.hull) not in drawn:
        return canvas.frame()
    layout = scene.layout
    if not all(len(layout[name]) for name in ("hull", "thigh", "shin")):
        bodies(canvas, scene.bodies, _HULL)
        return canvas.frame()
    _, _, length, drop, _ = layout["robot"].tolist()
    reach = max(2.9, 2.2 * length + abs(drop), 1.5 * np.abs(layout["hull"]).max())
    with canvas.antialiased(square(complex(*scene.position), reach)) as layer:
        _robot(layer, scene, 1 / scale)
    return canvas.frame()


def _robot(canvas: Canvas, scene: WalkerScene, pixel: float) -> None:
    hull, layout = placement(scene.hull), scene.layout
    for colour, (thigh, shin) in zip(_LEGS, (scene.legs[:2], scene.legs[2:]), strict=True):
        for body, name in ((thigh, "thigh"), (shin, "shin")):
            width, length = np.ptp(layout[name], axis=0).tolist()
            limb, reach = placement(body), (length - width) / 2 * 1j
            canvas.line(colour_of(body, colour), (limb(reach), limb(-reach)), width)
        canvas.circle(_INK, placement(shin)(length / 2 * 1j), 0.13)
        foot = placement(shin)(-(length / 2 - 0.11) * 1j)
        canvas.circle(_TURF if shin.ground_contact else _INK, foot, 0.125)
    corners = (hull(complex(*corner)) for corner in layout["hull"].tolist())
    canvas.polygon(colour_of(scene.hull, _HULL), corners)
    canvas.line(_CLOUD, (hull((12 + 2j) * pixel), hull((27 - 2j) * pixel)), 0.13)
    canvas.circle(_INK, hull(layout["robot"][3] * 1j), 0.17)
