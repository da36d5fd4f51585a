"""What the pictures share. A point is a complex number, as on a `Canvas`."""

import cmath
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gymcore.utils.canvas import Canvas
from gymcore.utils.extras import require

pygame = require("pygame", "render")

Colour = tuple[int, ...]
Placement = Callable[[complex], complex]


def placement(body: Any, unit: float = 1.0) -> Placement:
    """Return the map to the world from the body's own frame, in which `unit` is one length."""
    origin, heading = complex(*body.position), cmath.rect(unit, body.angle)
    return lambda point: origin + heading * point


def bodies(canvas: Canvas, others: Iterable[Any], colour: Colour) -> None:
    """Draw bodies that have no artwork, each in its `color1` if it has one."""
    for body in others:
        place, paint = placement(body), colour_of(body, colour)
        for fixture in body.fixtures:
            corners = [place(complex(*each)) for each in getattr(fixture.shape, "vertices", ())]
            if len(corners) > 2:
                canvas.polygon(paint, corners)
            elif corners:
                canvas.line(paint, corners, 0.05)
            else:
                canvas.circle(paint, place(complex(*fixture.shape.pos)), fixture.shape.radius)


def colour_of(body: Any, colour: Colour) -> Colour:
    """Return the `color1` that a user gave the body, or else `colour`."""
    return tuple(map(int, getattr(body, "color1", colour)))


def gradient(size: tuple[int, int], top: Colour, bottom: Colour) -> Any:
    """Return a surface that fades from one colour to another."""
    column = np.linspace(top, bottom, size[1]).round().astype(np.uint8)
    surface = pygame.Surface(size, depth=32)
    strip = pygame.image.frombuffer(column, (1, size[1]), "RGB")
    surface.blit(pygame.transform.scale(strip, size))
    return surface


def square(centre: complex, reach: float) -> tuple[complex, complex]:
    """Return two opposite corners of the square that holds a circle."""
    return centre - complex(reach, reach), centre + complex(reach, reach)


def flag(canvas: Canvas, pole: Colour, cloth: Colour, foot: complex) -> None:
    """Draw a flag on a pole."""
    canvas.polygon(cloth, (foot + 1.65j, foot + 0.8 + 1.4j, foot + 1.15j))
    canvas.line(pole, (foot, foot + 1.65j), 0.07)
