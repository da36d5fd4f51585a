"""A taxi in a block of streets, seen from above."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from gymcore_toy_text.drawing.figures import INK, WHITE
from gymcore_toy_text.drawing.pen import Color, Frame, Pen, blank, cell_of, mix, painting
from gymcore_toy_text.drawing.text import Cell

_LAWN, _HEDGE, _KERB, _ROAD = (160, 206, 122), (76, 148, 86), (222, 220, 212), (84, 92, 108)
_YELLOW, _GLASS, _MAGENTA = (255, 204, 44), (52, 78, 108), (214, 62, 176)
_SHIRT, _SKIN, _HAIR = (70, 170, 240), (250, 212, 172), (96, 62, 40)
_SIDE = 5
_MARGIN = 28


def draw(
    rows: tuple[str, ...],
    stands: tuple[tuple[Any, Color], ...],
    taxi: Cell,
    heading: Sequence[int],
    waiting: Cell | None,
    goal: Cell,
    size: Sequence[int],
) -> Frame:
    """Draw the town. `stands` pairs cells with colours. No one is `waiting` during the ride."""
    frame = _town(rows, stands, *size).copy()
    for cell in {taxi, goal, waiting or taxi}:
        with painting(cell_of(_streets(frame), *cell, (_SIDE, _SIDE))) as pen:
            if cell == taxi:
                _cab(pen, heading, occupied=waiting is None)
            if cell == waiting:
                _passenger(pen, -20 if cell in (taxi, goal) else 0)
            if cell == goal:
                _pin(pen, *((22, -19, 0.65) if cell in (taxi, waiting) else (0, 0, 1)))
    return frame


def _cell_side(frame: Frame) -> int:
    return int(min(frame.shape[:2]) - 2 * _MARGIN) // _SIDE


def _streets(frame: Frame) -> Frame:
    side = _SIDE * _cell_side(frame)
    top, left = ((extent - side) // 2 for extent in frame.shape[:2])
    return frame[top : top + side, left : left + side]


@functools.lru_cache(maxsize=4)
def _town(
    rows: tuple[str, ...], stands: tuple[tuple[Any, Color], ...], width: int, height: int
) -> Frame:
    frame = blank(width, height, _LAWN)
    across, down = (64 * extent / _cell_side(frame) for extent in (width, height))
    with painting(frame, (across, down)) as pen:
        for side, k in itertools.product((-1, 1), range(_SIDE)):
            _tree(pen, side * (across / 4 + 86 + k % 2 * 4 - 2), 68 * (k - 2) + side * 7)
        pen.box(mix(_LAWN, INK, 0.2), 0, 2.5, 344, 344, 16)
        pen.box(_KERB, 0, 0, 344, 344, 16)
        pen.box(_ROAD, 0, 0, 326, 326, 8)
        for line, k in itertools.product(range(-96, 97, 64), range(-152, 153, 16)):
            pen.box(mix(_ROAD, WHITE, 0.22), line, k, 1.4, 7)
            pen.box(mix(_ROAD, WHITE, 0.22), k, line, 7, 1.4)
        for (row, column), color in stands:
            x, y, tint = 64 * (column - 2), 64 * (row - 2), mix(color, (225, 225, 225), 0.42)
            pen.box(tint, x, y, 52, 52, 9)
            pen.box(mix(tint, _ROAD, 0.55), x, y, 46, 46, 6.5)
            pen.write(mix(tint, WHITE, 0.5), x - 15, y - 15, 15, rows[row + 1][2 * column + 1])
        walls = [
            (64 * column - 160, 64 * (row - 2))
            for row, column in itertools.product(range(_SIDE), range(1, _SIDE))
            if rows[row + 1][2 * column] != ":"
        ]
        for color, thickness, length in (_KERB, 10, 74), (_HEDGE, 6, 70):
            for x, y in walls:
                pen.box(color, x, y, thickness, length, thickness / 2)
    return frame


def _tree(pen: Pen, x: float, y: float) -> None:
    pen.oval(mix(_LAWN, INK, 0.2), x + 1.5, y + 3, 28)
    pen.oval(_HEDGE, x, y, 28)
    pen.oval(mix(_HEDGE, _LAWN, 0.4), x - 3, y - 3, 16)


def _cab(pen: Pen, heading: Sequence[int], occupied: bool) -> None:
    down, right = heading

    def part(
        color: Color, ahead: float, aside: float, length: float, width: float, r: float
    ) -> None:
        x, y = ahead * right + aside * down, ahead * down + aside * right
        pen.box(color, x, y, *((length, width) if right else (width, length)), r)

    for ahead in -14, 14:
        part((24, 26, 34), ahead, 0, 10, 32, 2)
    part(mix(_YELLOW, INK, 0.35), 0, 0, 50, 29, 9)
    part(_YELLOW, 0, 0, 48, 27, 8)
    part(_GLASS, -2.5, 0, 30, 22, 6)
    part(mix(_YELLOW, WHITE, 0.25), -4, 0, 18, 21, 3)
    for side in -1, 1:
        part(WHITE, 21.5, 7.5 * side, 3.5, 6, 1.7)
        part((226, 62, 62), -22.5, 7.5 * side, 2.5, 5, 1.2)
    if occupied:
        part(_SHIRT, -4, 0, 11, 20, 5)
        part(_SKIN, -2.5, 0, 11, 11, 5.5)
        part(_HAIR, -5, 0, 10, 11, 5)
    else:
        for k in range(8):
            part(INK if (k + k // 4) % 2 else WHITE, -6 + k // 4 * 4, k % 4 * 4 - 6, 4, 4, 0)


def _passenger(pen: Pen, x: float) -> None:
    for side in -1, 1:
        pen.line(INK, 4.6, (x + 3 * side, 9), (x + 3.5 * side, 19))
    pen.line(_SHIRT, 4, (x - 6, -1), (x - 9, 8))
    pen.line(_SHIRT, 4, (x + 6, -1), (x + 12, -9))
    pen.oval(_SKIN, x + 13, -11, 5)
    pen.box(_SHIRT, x, 3.5, 14, 16, 4)
    pen.oval(_HAIR, x, -12, 14)
    pen.oval(_SKIN, x, -9.5, 12, 11)


def _pin(pen: Pen, x: float, y: float, scale: float) -> None:
    for color, radius in (WHITE, 12 * scale), (_MAGENTA, 10 * scale):
        pen.oval(color, x, y - 5 * scale, 2 * radius)
        shoulder, tip = y + radius / 2 - 5 * scale, y + 2 * radius - 5 * scale
        pen.shape(color, (x - 0.86 * radius, shoulder), (x + 0.86 * radius, shoulder), (x, tip))
    pen.oval(WHITE, x, y - 5 * scale, 8 * scale)
