"""The walker's course: rolling ground, and for the hardcore task stumps, stairs and pits."""

from typing import NamedTuple

import numpy as np

from gymcore_box2d.engine import Point

SCALE = 30.0  # pixels in one unit of the world
VIEWPORT_W, VIEWPORT_H = 600, 400
TERRAIN_STEP = 14 / SCALE
TERRAIN_HEIGHT = VIEWPORT_H / SCALE / 4
# In terrain steps: the whole course, the longest stretch between obstacles, and the level start.
TERRAIN_LENGTH, TERRAIN_GRASS, TERRAIN_STARTPAD = 200, 10, 20

_TREAD, _PIT_DEPTH = 4, 4  # in terrain steps


class Ground(NamedTuple):
    """The module's constants that shape a course, as they are at a reset."""

    scale: float
    step: float
    height: float
    length: int
    grass: int
    start_pad: float


class Course:
    """A random course: the `heights` of the ground at each terrain step, and solid `blocks`."""

    def __init__(self, generator: np.random.Generator, hardcore: bool, ground: Ground) -> None:
        self._generator, self._ground = generator, ground
        self._slope = 0.0
        self.heights: list[float] = []
        self.blocks: list[list[Point]] = []
        obstacles = self._stump, self._stairs, self._pit

        self._roll(ground.height, ground.start_pad or -1)
        obstacle_is_due = hardcore
        # A section that is cut off by the end of the course is the last to draw anything.
        while len(self.heights) <= ground.length:
            length = self._draw(ground.grass // 2, ground.grass)
            obstacle = obstacles[self._draw(1, 4) - 1] if obstacle_is_due else None
            if len(self.heights) == ground.length:
                break
            x, y = len(self.heights) * ground.step, self.heights[-1]
            self.heights.append(y)
            if obstacle is None:
                self._roll(y, length - 1)
            else:
                self.heights += obstacle(x, y)
            obstacle_is_due = hardcore and not obstacle_is_due
        del self.heights[ground.length :]

    def _draw(self, low: int, high: int) -> int:
        return int(self._generator.integers(low, high))

    def _roll(self, y: float, count: float) -> None:
        """Add ground whose slope wanders, and is drawn back towards the usual height."""
        scale, _, height, length, _, start_pad = self._ground
        start = len(self.heights)
        if count < 0 or count % 1:  # the benchmark counts down, and stops only at exactly 0
            count = length + 1
        for index in range(start, start + int(count)):
            if index < length:
                pull = (y < height) - (y > height)
                self._slope = 0.8 * self._slope + 0.01 * pull
                if index > start_pad:
                    self._slope += (2.0 * self._generator.random() - 1.0) / scale
                y += self._slope
            self.heights.append(y)

    def _block(self, left: float, right: float, first_y: float, second_y: float) -> None:
        self.blocks.append([(left, first_y), (right, first_y), (right, second_y), (left, second_y)])

    # Each obstacle starts at (x, y), adds its blocks, and returns the heights after that point.

    def _stump(self, x: float, y: float) -> list[float]:
        size, step = self._draw(1, 3), self._ground.step
        self._block(x, x + size * step, y, y + size * step)
        return [y] * (size - 1)

    def _stairs(self, x: float, y: float) -> list[float]:
        rise = 1 if self._generator.random() > 0.5 else -1
        count, step = self._draw(3, 5), self._ground.step
        for stair in range(count):
            left, right = (x + edge * _TREAD * step for edge in (stair, stair + 1))
            level = stair * rise
            self._block(left, right, y + level * step, y + (level - 1) * step)
        return [y + (run - rise) / _TREAD * rise * step for run in range(1, count * _TREAD)]

    def _pit(self, x: float, y: float) -> list[float]:
        width, step = self._draw(3, 5), self._ground.step
        floor = y - _PIT_DEPTH * step
        for shift in (0.0, step * width):
            self._block(x + shift, x + step + shift, y, floor)
        return [*[floor] * width, y]
