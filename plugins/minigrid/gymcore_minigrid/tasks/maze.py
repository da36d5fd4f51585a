"""A maze with one way between any two of its squares."""

from typing import Any

import gymcore
from gymcore_minigrid.actions import EAST, NORTH, SOUTH, WEST, offset_of
from gymcore_minigrid.cells import EMPTY, GREEN_GOAL, MARKED
from gymcore_minigrid.tasks._arguments import read_obstacle, steps_or
from gymcore_minigrid.world import MiniGridEnv, Position, require_odd

# The order in which a new passage's neighbours join the frontier decides what maze a seed gives.
_AROUND_THE_FIRST = (WEST, NORTH, SOUTH, EAST)
#: The same for a later passage, by the side on which it meets the maze.
_AROUND = ((NORTH, SOUTH, WEST), (NORTH, WEST, EAST), (EAST, SOUTH, NORTH), (SOUTH, WEST, EAST))


def _beside(square: Position, side: int) -> Position:
    dx, dy = offset_of(side)
    return square[0] + dx, square[1] + dy


@gymcore.compilable
class MazeEnv(MiniGridEnv):
    """Cross a maze without loops, of lava or of wall, from its left edge to its right."""

    def __init__(
        self,
        size: int = 9,
        obstacle_type: str = "lava",
        max_steps: int | None = None,
        **kwargs: Any,
    ) -> None:
        size = require_odd("size", size, 5)
        self.obstacle, mission = read_obstacle(obstacle_type)
        super().__init__([mission], size, size, steps_or(max_steps, 4 * size**2), **kwargs)

    def layout(self) -> None:
        """Grow the passages from a random square, with Prim's algorithm."""
        last = self.width - 2
        self.grid.add_walls(0, 0, self.width, self.height)
        self.grid.fill(1, 1, last, last, self.obstacle)
        frontier: list[Position] = []
        square = self.random_int(1, last + 1), self.random_int(1, last + 1)
        self.grid[square] = EMPTY
        for side in _AROUND_THE_FIRST:
            self._extend(frontier, _beside(square, side))
        while frontier:
            square = frontier.pop(self.random_int(0, len(frontier)))
            ways = [side for side in range(4) if self.grid[_beside(square, side)] == EMPTY]
            if len(ways) == 1:
                self.grid[square] = EMPTY
                for side in _AROUND[ways[0]]:
                    self._extend(frontier, _beside(square, side))
            else:
                self.grid[square] = self.obstacle
        self.agent_pos = self._random_passage(1, range(1, last + 1))
        self.grid[self._random_passage(last, range(last, 0, -1))] = GREEN_GOAL

    def _extend(self, frontier: list[Position], square: Position) -> None:
        """Add an inner obstacle to the frontier. It is marked while there, to be added once."""
        is_inner = min(square) > 0 and max(square) < self.width - 1
        if is_inner and self.grid[square] == self.obstacle:
            self.grid[square] = self.obstacle | MARKED
            frontier.append(square)

    def _random_passage(self, x: int, rows: range) -> Position:
        return x, self.random_item([y for y in rows if self.grid[x, y] == EMPTY])
