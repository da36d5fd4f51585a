"""The walker's course: rolling ground, and for the hardcore task stumps, stairs and pits."""

import numpy as np

from gymcore_box2d.engine import Point

SCALE = 30.0  # pixels in one unit of the world
VIEWPORT_W, VIEWPORT_H = 600, 400
TERRAIN_STEP = 14 / SCALE
TERRAIN_HEIGHT = VIEWPORT_H / SCALE / 4
# In terrain steps: the whole course, the longest stretch between obstacles, and the level start.
TERRAIN_LENGTH, TERRAIN_GRASS, TERRAIN_STARTPAD = 200, 10, 20

_TREAD, _PIT_DEPTH = 4, 4  # in terrain steps


class Course:
    """A random course: the `heights` of the ground at each terrain step, and solid `blocks`."""

    def __init__(self, generator: np.random.Generator, hardcore: bool) -> None:
        self._generator = generator
        self._slope = 0.0
        self.heights: list[float] = []
        self.blocks: list[list[Point]] = []
        obstacles = self._stump, self._stairs, self._pit

        self._roll(TERRAIN_HEIGHT, TERRAIN_STARTPAD)
        obstacle_is_due = hardcore
        # A section that is cut off by the end of the course is the last to draw anything.
        while len(self.heights) <= TERRAIN_LENGTH:
            length = self._draw(TERRAIN_GRASS // 2, TERRAIN_GRASS)
            obstacle = obstacles[self._draw(1, 4) - 1] if obstacle_is_due else None
            if len(self.heights) == TERRAIN_LENGTH:
                break
            x, y = len(self.heights) * TERRAIN_STEP, self.heights[-1]
            self.heights.append(y)
            if obstacle is None:
                self._roll(y, length - 1)
            else:
                self.heights += obstacle(x, y)
            obstacle_is_due = hardcore and not obstacle_is_due
        del self.heights[TERRAIN_LENGTH:]

    def _draw(self, low: int, high: int) -> int:
        return int(self._generator.integers(low, high))

    def _roll(self, y: float, count: int) -> None:
        """Add ground whose slope wanders, and is drawn back towards the usual height."""
        start = len(self.heights)
        for index in range(start, start + count):
            if index < TERRAIN_LENGTH:
                pull = (y < TERRAIN_HEIGHT) - (y > TERRAIN_HEIGHT)
                self._slope = 0.8 * self._slope + 0.01 * pull
                if index > TERRAIN_STARTPAD:
                    self._slope += (2.0 * self._generator.random() - 1.0) / SCALE
                y += self._slope
            self.heights.append(y)

    def _block(self, left: float, right: float, first_y: float, second_y: float) -> None:
        self.blocks.append([(left, first_y), (right, first_y), (right, second_y), (left, second_y)])

    # Each obstacle starts at (x, y), adds its blocks, and returns the heights after that point.

    def _stump(self, x: float, y: float) -> list[float]:
        size = self._draw(1, 3)
        self._block(x, x + size * TERRAIN_STEP, y, y + size * TERRAIN_STEP)
        return [y] * (size - 1)

    def _stairs(self, x: float, y: float) -> list[float]:
        rise = 1 if self._generator.random() > 0.5 else -1
        count = self._draw(3, 5)
        for stair in range(count):
            left, right = (x + edge * _TREAD * TERRAIN_STEP for edge in (stair, stair + 1))
            level = stair * rise
            self._block(left, right, y + level * TERRAIN_STEP, y + (level - 1) * TERRAIN_STEP)
        return [y + (run - rise) / _TREAD * rise * TERRAIN_STEP for run in range(1, count * _TREAD)]

    def _pit(self, x: float, y: float) -> list[float]:
        width = self._draw(3, 5)
        floor = y - _PIT_DEPTH * TERRAIN_STEP
        for shift in (0.0, TERRAIN_STEP * width):
            self._block(x + shift, x + TERRAIN_STEP + shift, y, floor)
        return [*[floor] * width, y]
