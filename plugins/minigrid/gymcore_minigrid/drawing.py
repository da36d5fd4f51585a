"""Pictures of the world, put together from tiles. All but the making of the tiles compiles."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore_minigrid import cells
from gymcore_minigrid.actions import NORTH, offset_of

Pixels = NDArray[np.uint8]
MAX_TILE_SIZE = 128

_PAINTS = np.array(
    [(226, 68, 62), (70, 178, 92), (62, 122, 228), (156, 88, 208), (238, 188, 40), (128, 132, 142)]
)
_GROUND, _LINES, _INK, _WHITE = (240, 235, 222), (218, 211, 194), (36, 42, 60), (255, 255, 255)
_NUM_COLORS, _NO_AGENT = len(cells.COLORS), 4
_SAMPLES, _SHADE = 3, 0.62


def _layers(kind: int, color: int, state: int, x: Any, y: Any) -> Iterator[tuple[Any, Any]]:
    """Yield masks with their paints, from the back. `x` and `y` run from -1 to 1."""
    paint = _PAINTS[color]
    dark, pale = paint * 0.62, paint * 0.45 + 140
    square = np.maximum(abs(x), abs(y))
    yield square < 2, _INK if kind == cells.UNSEEN else _GROUND
    if kind != cells.UNSEEN:
        yield square > 0.94, _LINES
    if kind == cells.WALL:
        yield square < 2, paint * 0.8
        joints = abs(np.where(y < 0, x + 0.5, x - 0.5)) < 0.05
        yield joints | (abs(y) < 0.05) | (abs(y) > 0.95), dark
    elif kind == cells.FLOOR:
        yield square < 0.94, pale
    elif kind == cells.DOOR:
        arch = np.hypot(x, np.minimum(y + 0.1, 0)) < 0.72
        yield ~arch, paint if state == cells.OPEN else dark
        if state != cells.OPEN:
            yield arch, paint
        if state == cells.CLOSED:
            yield np.hypot(x - 0.4, y - 0.2) < 0.14, _WHITE
        if state == cells.LOCKED:
            yield (np.hypot(x, y + 0.1) < 0.26) | ((abs(x) < 0.12) & (abs(y - 0.3) < 0.3)), _INK
    elif kind == cells.KEY:
        bow = abs(np.hypot(x + 0.42, y) - 0.28) < 0.14
        shaft = (abs(x - 0.33) < 0.5) & (abs(y) < 0.12)
        teeth = (abs(abs(x - 0.55) - 0.19) < 0.09) & (abs(y - 0.2) < 0.22)
        yield bow | shaft | teeth, paint * 0.9
    elif kind == cells.BALL:
        yield np.hypot(x, y) < 0.66, paint
        yield np.hypot(x + 0.22, y + 0.24) < 0.16, pale
    elif kind == cells.BOX:
        yield square < 0.7, dark
        yield (square < 0.56) & (abs(abs(x) - abs(y)) > 0.14), paint
    elif kind == cells.GOAL:
        yield square < 2, paint
        yield abs(np.hypot(x, y) - 0.56) < 0.09, _WHITE
        yield np.hypot(x, y) < 0.2, _WHITE
    elif kind == cells.LAVA:
        yield square < 2, (232, 92, 24)
        for across, down, radius in ((-0.45, -0.4, 0.26), (0.45, 0.05, 0.2), (-0.15, 0.55, 0.15)):
            yield np.hypot(x - across, y - down) < radius, (255, 196, 70)


def _agent(direction: int, x: Any, y: Any) -> Iterator[tuple[Any, Any]]:
    dx, dy = offset_of(direction)
    ahead, aside = x * dx + y * dy, abs(x * dy - y * dx)
    for margin, paint in ((0.16, _WHITE), (0.0, _INK)):
        yield (
            (ahead + 1.9 * aside < 0.62 + 2 * margin) & (ahead + 0.6 * aside > -0.28 - margin),
            paint,
        )


def _paint(picture: Any, layers: Iterator[tuple[Any, Any]]) -> Any:
    """Lay masks, which have several samples for a pixel, over some pictures."""
    size = picture.shape[-2]
    for mask, paint in layers:
        cover = mask.reshape(size, _SAMPLES, size, _SAMPLES).mean((1, 3))[..., None]
        picture = picture * (1 - cover) + cover * paint
    return picture


@functools.lru_cache(maxsize=4)
def tiles_of_size(size: int) -> Pixels:
    """Return every tile, by its cell, the agent's direction on it, and whether it is lit."""
    axis = (np.arange(size * _SAMPLES) + 0.5) / (size * _SAMPLES) * 2 - 1
    x, y = np.meshgrid(axis, axis)
    looks = [(kind, 0) for kind in range(cells.AGENT)]
    looks += [(cells.DOOR, cells.CLOSED), (cells.DOOR, cells.LOCKED)]
    plain = np.array(
        [
            _paint(np.zeros((size, size, 3)), _layers(kind, color, state, x, y))
            for kind, state in looks
            for color in range(_NUM_COLORS)
        ]
    )
    tiles = np.empty((len(plain), _NO_AGENT + 1, 2, size, size, 3), np.uint8)
    for direction in range(_NO_AGENT + 1):
        lit = plain if direction == _NO_AGENT else _paint(plain, _agent(direction, x, y))
        tiles[:, direction, 0], tiles[:, direction, 1] = (lit * _SHADE).round(), lit.round()
    tiles.flags.writeable = False
    return tiles


def _draw(tiles: Pixels, image: Pixels, lit: Any, agent: tuple[int, int], direction: int) -> Pixels:
    width, height, size = image.shape[0], image.shape[1], tiles.shape[3]
    # With a tile's row of pixels as one axis, it is copied in one piece.
    rows = tiles.reshape(-1, size, 3 * size)
    picture = np.empty((height, size, width, 3 * size), np.uint8)
    for y in range(height):
        for x in range(width):
            state = int(image[x, y, 2])
            look = cells.AGENT + state - 1 if state else int(image[x, y, 0])
            facing = direction if (x, y) == agent else _NO_AGENT
            tile = (look * _NUM_COLORS + int(image[x, y, 1])) * (_NO_AGENT + 1) + facing
            picture[y, :, x] = rows[2 * tile + int(lit[x, y])]
    return picture.reshape(height * size, width * size, 3)


def draw_view(tiles: Pixels, view: Pixels) -> Pixels:
    """Return a picture of an observation's image, in which the agent faces upwards."""
    size = len(view)
    return _draw(tiles, view, np.ones((size, size), np.bool_), (size // 2, size - 1), NORTH)


def draw_grid(
    tiles: Pixels,
    grid: Pixels,
    view: Pixels,
    agent: tuple[int, int],
    direction: int,
    highlight: bool,
) -> Pixels:
    """Return a picture of an encoded grid. With `highlight`, all outside the view is in shade."""
    width, height, size = grid.shape[0], grid.shape[1], len(view)
    lit, (dx, dy) = np.full((width, height), not highlight), offset_of(direction)
    for column in range(size):
        for row in range(size):
            ahead, aside = size - 1 - row, column - size // 2
            x, y = agent[0] + ahead * dx - aside * dy, agent[1] + ahead * dy + aside * dx
            if view[column, row, 0] != cells.UNSEEN and 0 <= x < width and 0 <= y < height:
                lit[x, y] = True
    return _draw(tiles, grid, lit, agent, direction)
