"""The score and the gauges below the driver's view, placed on its sheet of 1000 x 800."""

import functools
import math
from typing import Any

from gymcore_box2d.car_dynamics import Car
from gymcore_box2d.drawing.shapes import Colour, pygame

TOP = 700
_BLACK, _WHITE, _RED, _GREEN = (0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0)
_WHEEL_COLOURS = (0, 0, 255), (0, 0, 255), (51, 0, 255), (51, 0, 255)


def draw(sheet: Any, stretch: tuple[float, float], car: Car, score: float) -> None:
    """From the left: the score, the speed, each wheel's spin, the steering and the rate of turn."""
    across, down = stretch
    sheet.fill(_BLACK, (0, round(TOP * down), *sheet.get_size()))

    columns = [(_WHITE, 125, 0.4 * car.hull.linearVelocity.length)]
    for index, wheel in enumerate(car.wheels[:4]):
        columns.append((_WHEEL_COLOURS[index], 175 + 25 * index, 0.2 * wheel.omega))
    for colour, left, height in columns:
        x, right = round(left * across), round((left + 26) * across)
        for shade, y, rows in _bar(colour, 780, -height, down):
            sheet.fill(shade, (x, y, right - x, rows))

    steering, turning = car.wheels[0].joint.angle, car.hull.angularVelocity
    for colour, middle, width in ((_GREEN, 500, -250 * steering), (_RED, 750, -20 * turning)):
        for shade, x, length in _bar(colour, middle, width, across):
            sheet.fill(shade, (x, round(720 * down), length, round(41 * down)))

    label = _label(f"{score:04.0f}", stretch)
    sheet.blit(label, label.get_rect(center=(round(60 * across), round(750 * down))))


def _bar(colour: Colour, zero: int, reading: float, stretch: float) -> list[tuple[Any, int, int]]:
    """Return the colour, first pixel and length of a bar and of its tip.

    The tip is one pixel, as bright as it is full, so that small readings show too.
    """
    if abs(reading) < 1e-3:
        return []
    start = round(zero * stretch)
    share, whole = math.modf(min(abs(reading) + 1, zero) * stretch)
    length, (red, green, blue) = int(whole), colour
    tip = int(red * share), int(green * share), int(blue * share)
    if reading > 0:
        return [(colour, start, length), (tip, start + length, 1)]
    return [(colour, start - length, length), (tip, start - length - 1, 1)]


@functools.lru_cache(maxsize=256)
def _label(text: str, stretch: tuple[float, float]) -> Any:
    glyphs = list(map(_glyph, text))
    width, height = sum(glyph.get_width() for glyph in glyphs), glyphs[0].get_height()
    label, left = pygame.Surface((width, height), depth=32), 0
    for glyph in glyphs:
        left = label.blit(glyph, (left, 0)).right
    size = round(width * stretch[0]), round(height * stretch[1])
    return pygame.transform.smoothscale(label, size)


@functools.cache
def _glyph(character: str) -> Any:
    # A font does not survive `pygame.quit()`, which anyone may call. A surface does.
    pygame.font.init()
    font = pygame.font.Font(pygame.font.get_default_font(), 42)
    return font.render(character, True, _WHITE, _BLACK)
