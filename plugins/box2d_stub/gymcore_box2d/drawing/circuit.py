"""The driver's view from above, with its dashboard.

This is also the observation, so the camera, the colours and the gauges are the benchmark's. They
are laid out on a sheet of 1000 x 800, which is stretched to the size of the picture.
"""

import cmath
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.utils.canvas import Canvas
from gymcore_box2d.car_dynamics import HULL_PARTS, SIZE, WHEEL_OUTLINE, WHEEL_R, WHEEL_W, Car
from gymcore_box2d.drawing import dashboard
from gymcore_box2d.drawing.shapes import Colour, pygame
from gymcore_box2d.scenes.circuit import CircuitScene
from gymcore_box2d.scenes.track import PLAYFIELD, SCALE, kerbs

#: Those of the road, of the field, and of its squares of grass.
Colours = tuple[Any, Any, Any]
Size = tuple[int, int]

_SHEET_WIDTH, _SHEET_HEIGHT = 1000, 800
_CAR_X, _CAR_Y = 500, 600
_FIRST_ZOOM, _ZOOM = 0.1 * SCALE, 2.7 * SCALE
# The circle around all that is above the dashboard.
_VIEW_AHEAD = _CAR_Y - dashboard.TOP / 2
_VIEW_RADIUS = math.hypot(_SHEET_WIDTH, dashboard.TOP) / 2

_BLACK, _WHITE, _RED = (0, 0, 0), (255, 255, 255), (255, 0, 0)
_PAINT, _TREAD, _MUD = (204, 0, 0), (77, 77, 77), (102, 102, 0)

_SQUARE = np.array([0, 1, 1 + 1j, 1j])
_FIELD = (_SQUARE * 2 - 1 - 1j) * PLAYFIELD
_LATTICE = np.arange(-20, 20, 2)
_GRASS = ((_LATTICE + _LATTICE[:, None] * 1j).reshape(-1, 1) + _SQUARE) * PLAYFIELD / 20
_HULL = [[complex(*corner) for corner in part] for part in HULL_PARTS]
_TYRE = [complex(*corner) for corner in WHEEL_OUTLINE]


class _Map:
    """Every square of grass, tile and kerbstone, in the order in which they are painted."""

    def __init__(self, scene: CircuitScene) -> None:
        stones = list(kerbs(scene.track))
        corners = [tile.corners for tile in scene.road] + [outline for _, outline in stones]
        self.quads = np.concatenate([_GRASS, np.array(corners).view(complex)[..., 0]])
        self.centres = self.quads.mean(1)
        self.radii = np.abs(self.quads - self.centres[:, None]).max(1)
        self.kerb_colours = [_RED if index % 2 else _WHITE for index, _ in stones]


class _Camera:
    """Follows the car, which points up. It starts far away, and closes in for one second."""

    def __init__(self, hull: Any, time: float, size: Size) -> None:
        zoom = _FIRST_ZOOM * max(1 - time, 0) + _ZOOM * min(time, 1)
        self._origin, self._turn = complex(*hull.position), cmath.rect(zoom, -hull.angle)
        self.stretch = self._across, self._down = size[0] / _SHEET_WIDTH, size[1] / _SHEET_HEIGHT
        self.centre = self._origin + _VIEW_AHEAD * 1j / self._turn
        self.radius = _VIEW_RADIUS / zoom

    def pixels(self, points: NDArray[np.complex128]) -> list[Any]:
        """Return the picture's x and y for each point of the world, as nested lists."""
        on_sheet = ((points - self._origin) * self._turn).conjugate() + complex(_CAR_X, _CAR_Y)
        found: list[Any] = (on_sheet[..., None].view(float) * self.stretch).tolist()
        return found

    def outlines(self, body: Any, parts: Sequence[Sequence[complex]]) -> Iterator[list[Any]]:
        """Yield the pixels of each outline in the body's frame. NumPy is slow for so few."""
        turn = self._turn * cmath.rect(1, body.angle)
        shift = (complex(*body.position) - self._origin) * self._turn + complex(_CAR_X, -_CAR_Y)
        across, up = self._across, -self._down
        for part in parts:
            yield [((p := shift + turn * corner).real * across, p.imag * up) for corner in part]


def observe(
    scene: CircuitScene, colours: Colours, time: float, score: float, size: Size
) -> NDArray[np.uint8]:
    """Return the agent's view, which has no skid marks."""
    return _picture(scene, colours, time, score, size, samples=3, shows_skids=False)


def draw(
    scene: CircuitScene, colours: Colours, time: float, score: float, size: Size
) -> NDArray[np.uint8]:
    """Return a frame for people."""
    samples = 2 if size[0] < _SHEET_WIDTH else 1  # or a window could not keep its frame rate
    return _picture(scene, colours, time, score, size, samples, shows_skids=True)


def _picture(
    scene: CircuitScene,
    colours: Colours,
    time: float,
    score: float,
    size: Size,
    samples: int,
    shows_skids: bool,
) -> NDArray[np.uint8]:
    if scene.artwork is None:
        scene.artwork = _Map(scene)
    fine_size = size[0] * samples, size[1] * samples
    sheet, camera = pygame.Surface(fine_size, depth=32), _Camera(scene.car.hull, time, fine_size)
    _ground(sheet, camera, scene, colours)
    if shows_skids and scene.car.skid_marks:
        marks = np.array(scene.car.skid_marks, float)
        ends = camera.pixels(marks[:, :4].copy().view(complex))
        for (start, end), is_on_grass in zip(ends, marks[:, 4], strict=True):
            pygame.draw.line(sheet, _MUD if is_on_grass else _BLACK, start, end, 3)
    _car(sheet, camera, scene.car)
    dashboard.draw(sheet, camera.stretch, scene.car, score)
    return Canvas(sheet if samples == 1 else pygame.transform.smoothscale(sheet, size)).frame()


@functools.lru_cache(maxsize=256)
def _shades(*colour: float) -> list[Colour]:
    return [tuple(min(int(part + 2.55 * shade), 255) for part in colour) for shade in range(3)]


def _ground(sheet: Any, camera: _Camera, scene: CircuitScene, colours: Colours) -> None:
    road, field, grass = (_shades(*np.asarray(colour).tolist()) for colour in colours)
    polygon, centre = pygame.draw.polygon, camera.centre
    if max(abs(centre.real), abs(centre.imag)) + camera.radius < PLAYFIELD:
        sheet.fill(field[0])
    else:
        polygon(sheet, field[0], camera.pixels(_FIELD))

    pieces, tiles = scene.artwork, scene.road
    in_view = (np.abs(pieces.centres - centre) - pieces.radii < camera.radius).nonzero()[0]
    indices = (in_view - len(_GRASS)).tolist()
    for index, corners in zip(indices, camera.pixels(pieces.quads[in_view]), strict=True):
        if index < 0:
            polygon(sheet, grass[0], corners)
        elif index < len(tiles):
            polygon(sheet, road[tiles[index].shade], corners)
        else:
            polygon(sheet, pieces.kerb_colours[index - len(tiles)], corners)


def _car(sheet: Any, camera: _Camera, car: Car) -> None:
    for wheel in car.wheels:
        outlines = camera.outlines(wheel, (_TYRE, *_stripe(wheel.phase)))
        for colour, corners in zip((_BLACK, _TREAD), outlines, strict=False):
            pygame.draw.polygon(sheet, colour, corners)
    for corners in camera.outlines(car.hull, _HULL):
        pygame.draw.polygon(sheet, _PAINT, corners)


def _stripe(phase: float) -> list[list[complex]]:
    """Return the outline of the tyre's light stripe, unless all of it is underneath."""
    start = (phase + math.pi / 2) % math.tau - math.pi / 2
    first, last = max(start, math.pi), start + 1.2  # the top of the tyre runs from pi to 2 pi
    if start < 0:
        first, last = start, min(last, 0)
    if last <= first:
        return []
    near, far = (math.cos(angle) * WHEEL_R * SIZE * 1j for angle in (first, last))
    side = WHEEL_W * SIZE
    return [[near - side, near + side, far + side, far - side]]
