"""Shapes in world coordinates, for an env's `draw`. It needs the extra `gymcore[render]`.

A point is a complex number, `x + y * 1j` with y upwards, so a product rotates it.
"""

import cmath
import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.utils.extras import require

# pygame visits every row of a shape, in the picture or not, so corners are kept this close to it.
_MARGIN = 10_000


class Canvas:
    """Draws shapes on a pygame surface, in world coordinates.

    Edges are jagged unless they are drawn inside `antialiased`. A shape with a point that is not
    finite is left out, so that a state which has diverged can still be drawn.

    A point is a complex number `x + y * 1j`, with y pointing up.

    Args:
        surface: The pygame surface.
        corner: The point at its top left.
        scale: The pixels in one unit of length.
    """

    def __init__(self, surface: Any, corner: complex = 0, scale: float = 1) -> None:
        self._pygame = require("pygame", "render")
        self.surface, self._corner, self._scale = surface, complex(corner), float(scale)

    def _pixels(self, points: Iterable[complex]) -> list[tuple[float, float]]:
        offsets = [(complex(point) - self._corner) * self._scale for point in points]
        if not all(map(cmath.isfinite, offsets)):
            return []
        limit = _MARGIN + max(self.surface.get_size())
        if all(abs(z.real) < limit > abs(z.imag) for z in offsets):
            return [(z.real, -z.imag) for z in offsets]
        return [(_clip(z.real, limit), _clip(-z.imag, limit)) for z in offsets]

    def polygon(self, color: Sequence[int], corners: Iterable[complex]) -> None:
        """Fill a polygon.

        Args:
            color: Red, green and blue, each from 0 to 255.
            corners: Its corners, in order.
        """
        if pixels := self._pixels(corners):
            self._pygame.draw.polygon(self.surface, color, pixels)

    def circle(self, color: Sequence[int], center: complex, radius: float) -> None:
        """Fill a circle.

        Args:
            color: Red, green and blue, each from 0 to 255.
            center: Its centre.
            radius: Its radius, in world units.
        """
        if math.isfinite(radius) and (pixels := self._pixels([center])):
            self._pygame.draw.circle(self.surface, color, pixels[0], radius * self._scale)

    def line(self, color: Sequence[int], points: Iterable[complex], thickness: float) -> None:
        """Join points with a line that has round ends and corners.

        Args:
            color: Red, green and blue, each from 0 to 255.
            points: The points, in order.
            thickness: The line's width, in world units.
        """
        points = list(points)
        for start, end in itertools.pairwise(points if self._pixels(points) else ()):
            heading = math.atan2((end - start).imag, (end - start).real)
            side = cmath.rect(thickness / 2, heading) * 1j
            self.polygon(color, (start + side, end + side, end - side, start - side))
            self.circle(color, start, thickness / 2)
            self.circle(color, end, thickness / 2)

    @contextlib.contextmanager
    def antialiased(
        self, around: Iterable[complex] | None = None, samples: int = 2
    ) -> Iterator["Canvas"]:
        """Yield a clear canvas of a higher resolution, and lay it over this one afterwards.

        Args:
            around: Points whose bounding box is all that it covers, which saves time.
            samples: How many times the resolution it has.
        """
        pygame, box = self._pygame, self.surface.get_rect()
        if around is not None:
            xs, ys = zip(*(self._pixels(around) or [(0, 0)]), strict=True)
            left, top = math.floor(min(xs)), math.floor(min(ys))
            box = box.clip(left, top, math.ceil(max(xs)) - left, math.ceil(max(ys)) - top)
        layer = pygame.Surface((box.width * samples, box.height * samples), pygame.SRCALPHA, 32)
        corner = self._corner + complex(box.left, -box.top) / (self._scale or math.nan)
        yield Canvas(layer, corner, self._scale * samples)
        if box:
            # Shapes on clear black average to colours that are already multiplied by their alpha.
            layer = pygame.transform.smoothscale(layer, box.size)
            self.surface.blit(layer, box, special_flags=pygame.BLEND_PREMULTIPLIED)

    def frame(self) -> NDArray[np.uint8]:
        """Return the picture as a new RGB array of shape (height, width, 3)."""
        width, height = self.surface.get_size()
        frame = np.zeros((height, width, 3), np.uint8)
        # A blit converts the pixels several times as fast as `image.tobytes` does.
        self._pygame.image.frombuffer(frame, (width, height), "RGB").blit(self.surface, (0, 0))
        return frame


def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
