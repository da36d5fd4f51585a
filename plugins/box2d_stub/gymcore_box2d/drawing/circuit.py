"""The driver's view from above, with its dashboard.

This is also the observation, so the camera, the colours and the gauges are the benchmark's. They
are laid out on a sheet of 1000 x 800, which is stretched to the size of the picture.
"""

import cmath
import functools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gymcore.utils.canvas import Canvas
from gymcore_box2d import car_dynamics
from gymcore_box2d.drawing import dashboard
from gymcore_box2d.drawing.shapes import Colour, pygame
from gymcore_box2d.engine import Point
from gymcore_box2d.scenes.circuit import CircuitScene

Size = tuple[int, int]

_SHEET_WIDTH, _SHEET_HEIGHT = 1000, 800
_CAR_X, _CAR_Y = 500, 600
_FIRST_ZOOM = 0.1
# The circle around all that is above the dashboard.
_VIEW_AHEAD = _CAR_Y - dashboard.TOP / 2
_VIEW_RADIUS = math.hypot(_SHEET_WIDTH, dashboard.TOP) / 2

_SQUARE = np.array([0, 1, 1 + 1j, 1j])
_LATTICE = np.arange(-20, 20, 2)
_GRASS = (_LATTICE + _LATTICE[:, None] * 1j).reshape(-1, 1) + _SQUARE


class View(NamedTuple):
    """What a picture depends on, beside the scene."""

    field_colour: Any
    grass_colour: Any
    time: float
    score: float
    scale: float
    zoom: float
    #: Half the side of the field, and the side of a square of grass.
    field: float
    grass: float


class _Map:
    """Every square of grass, tile and kerbstone, in the order in which they are painted."""

    def __init__(self, pieces: list[Any], grass: float) -> None:
        self._pieces, self._grass = list(pieces), grass
        outlines = [list(outline) for outline, _ in pieces]
        # An outline with fewer corners than another repeats its last one.
        count = max(4, *map(len, outlines), 0)
        corners = [each + each[-1:] * (count - len(each)) for each in outlines]
        road = np.array(corners, float).reshape(-1, count, 2).view(complex)[..., 0]
        squares = np.pad(_GRASS * grass, ((0, 0), (0, count - 4)), "edge")
        self.outlines = np.concatenate([squares, road])
        self.centres = self.outlines.mean(1)
        self.radii = np.abs(self.outlines - self.centres[:, None]).max(1)

    def shows(self, pieces: list[Any], grass: float) -> bool:
        is_alike = grass == self._grass and len(pieces) == len(self._pieces)
        return is_alike and all(map(operator.is_, pieces, self._pieces))


class _Camera:
    """Follows the car, which points up. It starts far away, and closes in for one second."""

    def __init__(self, hull: Any, view: View, size: Size) -> None:
        time, scale = view.time, view.scale
        zoom = _FIRST_ZOOM * scale * max(1 - time, 0) + view.zoom * scale * min(time, 1)
        self._origin, self._turn = complex(*hull.position), cmath.rect(zoom, -hull.angle)
        self.stretch = self._across, self._down = size[0] / _SHEET_WIDTH, size[1] / _SHEET_HEIGHT
        self.centre = self._origin + _VIEW_AHEAD * 1j / self._turn
        self.radius = _VIEW_RADIUS / zoom

    def pixels(self, points: NDArray[np.complex128]) -> list[Any]:
        """Return the picture's x and y for each point of the world, as nested lists."""
        on_sheet = ((points - self._origin) * self._turn).conjugate() + complex(_CAR_X, _CAR_Y)
        found: list[Any] = (on_sheet[..., None].view(float) * self.stretch).tolist()
        return found

    def outlines(self, body: Any, parts: Sequence[Sequence[Point]]) -> Iterator[list[Any]]:
        """Yield the pixels of each outline in the body's frame. NumPy is slow for so few."""
        turn = self._turn * cmath.rect(1, body.angle)
        shift = (complex(*body.position) - self._origin) * self._turn + complex(_CAR_X, -_CAR_Y)
        across, up = self._across, -self._down
        for part in parts:
            yield [
                ((p := shift + turn * complex(x, y)).real * across, p.imag * up) for x, y in part
            ]


def observe(scene: CircuitScene, view: View, size: Size) -> NDArray[np.uint8]:
    """Return the agent's view, which has no skid marks."""
    return _picture(scene, view, size, samples=3, shows_skids=False)


def draw(scene: CircuitScene, view: View, size: Size) -> NDArray[np.uint8]:
    """Return a frame for people."""
    samples = 2 if size[0] < _SHEET_WIDTH else 1  # or a window could not keep its frame rate
    return _picture(scene, view, size, samples, shows_skids=True)


def _picture(
    scene: CircuitScene, view: View, size: Size, samples: int, shows_skids: bool
) -> NDArray[np.uint8]:
    if scene.artwork is None or not scene.artwork.shows(scene.road_poly, view.grass):
        scene.artwork = _Map(scene.road_poly, view.grass)
    fine_size = size[0] * samples, size[1] * samples
    sheet, camera = pygame.Surface(fine_size, depth=32), _Camera(scene.car.hull, view, fine_size)
    _ground(sheet, camera, scene, view)
    if shows_skids and getattr(scene.car, "skid_marks", None):
        marks = np.array(scene.car.skid_marks, float)
        ends = camera.pixels(marks[:, :4].copy().view(complex))
        for (start, end), is_on_grass in zip(ends, marks[:, 4], strict=True):
            colour = car_dynamics.MUD_COLOR if is_on_grass else car_dynamics.WHEEL_COLOR
            pygame.draw.line(sheet, colour, start, end, 3)
    _car(sheet, camera, scene.car)
    dashboard.draw(sheet, camera.stretch, scene.car, view.score)
    return Canvas(sheet if samples == 1 else pygame.transform.smoothscale(sheet, size)).frame()


@functools.lru_cache(maxsize=256)
def _whole(*colour: float, unit: int = 1) -> Colour:
    return tuple(min(int(part * unit), 255) for part in colour)


def _colour(colour: Any) -> Colour:
    return _whole(*(colour.tolist() if type(colour) is np.ndarray else colour))


def _ground(sheet: Any, camera: _Camera, scene: CircuitScene, view: View) -> None:
    field, grass = _colour(view.field_colour), _colour(view.grass_colour)
    polygon, centre = pygame.draw.polygon, camera.centre
    if max(abs(centre.real), abs(centre.imag)) + camera.radius < view.field:
        sheet.fill(field)
    else:
        polygon(sheet, field, camera.pixels((_SQUARE * 2 - 1 - 1j) * view.field))

    pieces, road = scene.artwork, scene.road_poly
    in_view = (np.abs(pieces.centres - centre) - pieces.radii < camera.radius).nonzero()[0]
    indices = (in_view - len(_GRASS)).tolist()
    for index, corners in zip(indices, camera.pixels(pieces.outlines[in_view]), strict=True):
        polygon(sheet, grass if index < 0 else _colour(road[index][1]), corners)


def _car(sheet: Any, camera: _Camera, car: Any) -> None:
    for body in car.drawlist:
        parts = getattr(body, "outlines", None) or [each.shape.vertices for each in body.fixtures]
        colour, stripe = _whole(*body.color, unit=255), []
        if (phase := getattr(body, "phase", None)) is not None:
            stripe = _stripe(phase)
        for index, corners in enumerate(camera.outlines(body, parts + stripe)):
            paint = colour if index < len(parts) else car_dynamics.WHEEL_WHITE
            pygame.draw.polygon(sheet, paint, corners)


def _stripe(phase: float) -> list[list[Point]]:
    """Return the outline of the tyre's light stripe, unless all of it is underneath."""
    start = (phase + math.pi / 2) % math.tau - math.pi / 2
    first, last = max(start, math.pi), start + 1.2  # the top of the tyre runs from pi to 2 pi
    if start < 0:
        first, last = start, min(last, 0)
    if last <= first:
        return []
    size = car_dynamics.SIZE
    near, far = (math.cos(angle) * car_dynamics.WHEEL_R * size for angle in (first, last))
    side = car_dynamics.WHEEL_W * size
    return [[(-side, near), (side, near), (side, far), (-side, far)]]
