"""The parts that the scenes are made of. A point is a complex number, as on a `Canvas`."""

import cmath
import copy
import math
from collections.abc import Iterable
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gymcore.error import InvalidValue
from gymcore.utils.canvas import Canvas
from gymcore.utils.extras import require
from gymcore_classic_control.drawing.palette import PAPER, Colour

pygame = require("pygame", "render")

Frame = NDArray[np.uint8]
_SAMPLES = 3  # along each side of a pixel


def turn(angle: float) -> complex:
    """Return the factor that turns a point anticlockwise. It is NaN if the angle has diverged."""
    return cmath.rect(1, angle) if math.isfinite(angle) else complex(math.nan, math.nan)


def arc(centre: complex, radius: float, start: float, end: float) -> list[complex]:
    """Return points on a circle, between two finite angles from the x axis."""
    count = math.ceil(abs(end - start) * 10) + 1
    return [
        centre + cmath.rect(radius, start + (end - start) * i / count) for i in range(count + 1)
    ]


class Diagram:
    """A picture centred on `centre`, just large enough to show `span` (width and height).

    A shape with a corner that is not finite is left out.
    """

    def __init__(self, width: int, height: int, centre: complex, span: complex) -> None:
        if not all(isinstance(side, Real) and 1 <= side < math.inf for side in (width, height)):
            raise InvalidValue(f"frame size: expected at least 1 x 1, found {width} x {height}")
        self._size = int(width), int(height)
        #: The side of a pixel, in world units.
        self.pixel = max(span.real / self._size[0], span.imag / self._size[1])
        half_width, half_height = (side * self.pixel / 2 for side in self._size)
        self.left, self.right = centre.real - half_width, centre.real + half_width
        self.bottom, self.top = centre.imag - half_height, centre.imag + half_height
        self._surface = pygame.Surface(self._size, depth=32)
        self._surface.fill(PAPER)

    def copy(self) -> Self:
        """Return a diagram to draw on, leaving this one as it is."""
        copied = copy.copy(self)
        copied._surface = self._surface.copy()
        return copied

    def _canvas(self) -> Canvas:
        return Canvas(self._surface, complex(self.left, self.top), 1 / self.pixel)

    def polygon(self, colour: Colour, corners: Iterable[complex]) -> None:
        """Fill a polygon."""
        corners = list(corners)
        with self._canvas().antialiased(corners, _SAMPLES) as layer:
            layer.polygon(colour, corners)

    def band(self, colour: Colour, bottom: float, top: float) -> None:
        """Fill the whole width between two heights."""
        ends = (self.left, bottom), (self.right, bottom), (self.right, top), (self.left, top)
        self.polygon(colour, (complex(*end) for end in ends))

    def disc(self, colour: Colour, centre: complex, radius: float) -> None:
        """Fill a circle."""
        self.polygon(colour, arc(centre, radius, 0, math.tau))

    def rod(self, colour: Colour, start: complex, end: complex, thickness: float) -> None:
        """Draw a line with round ends."""
        heading = turn(math.atan2((end - start).imag, (end - start).real))
        cap = arc(0, thickness / 2, -math.pi / 2, math.pi / 2)
        self.polygon(
            colour, [*(end + heading * p for p in cap), *(start - heading * p for p in cap)]
        )

    def slab(self, colour: Colour, centre: complex, size: complex, heading: complex = 1) -> None:
        """Fill a rectangle with round corners, turned by the factor `heading`."""
        radius = 0.3 * min(size.real, size.imag)
        x, y = size.real / 2 - radius, size.imag / 2 - radius
        outline = [
            point
            for quarter, corner in enumerate([(x, y), (-x, y), (-x, -y), (x, -y)])
            for point in arc(
                complex(*corner), radius, quarter * math.pi / 2, (quarter + 1) * math.pi / 2
            )
        ]
        self.polygon(colour, (centre + heading * point for point in outline))

    def pin(self, colour: Colour, centre: complex, radius: float) -> None:
        """Draw a joint or a wheel: a disc with a light hub."""
        self.disc(colour, centre, radius)
        self.disc(PAPER, centre, 0.4 * radius)

    def frame(self) -> Frame:
        """Return the picture as a new RGB array of shape (height, width, 3)."""
        return self._canvas().frame()
