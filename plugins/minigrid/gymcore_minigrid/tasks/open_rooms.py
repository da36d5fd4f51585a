"""Tasks in one room, with a goal and perhaps something in the way."""

from typing import Any

import gymcore
from gymcore import spaces
from gymcore.utils.arguments import require_integer
from gymcore_minigrid import cells
from gymcore_minigrid.actions import FORWARD
from gymcore_minigrid.cells import EMPTY, GREEN_GOAL, RED_LAVA
from gymcore_minigrid.tasks._arguments import read_obstacle, read_position, read_size, steps_or
from gymcore_minigrid.world import NOWHERE, MiniGridEnv, Position, require_odd

_OBSTACLE, _TRIES_TO_MOVE = cells.make(cells.BALL, cells.BLUE), 101


class _OpenRoom(MiniGridEnv):
    def __init__(
        self,
        width: int,
        height: int,
        agent_start_pos: Position | None,
        agent_start_dir: int,
        max_steps: int | None,
        **kwargs: Any,
    ) -> None:
        kwargs.setdefault("see_through_walls", True)
        max_steps = steps_or(max_steps, 4 * width * height)
        super().__init__(["get to the green goal square"], width, height, max_steps, **kwargs)
        self.agent_start_pos = read_position("agent_start_pos", agent_start_pos, width, height)
        self.agent_start_dir = require_integer("agent_start_dir", agent_start_dir, 0, 3)

    def _enclose(self, goal: Position) -> None:
        self.grid.add_walls(0, 0, self.width, self.height)
        self.grid[goal] = GREEN_GOAL
        if self.agent_start_pos == NOWHERE:
            self.place_agent()
        else:
            self.agent_pos, self.agent_dir = self.agent_start_pos, self.agent_start_dir


@gymcore.compilable
class EmptyEnv(_OpenRoom):
    """Reach the far corner of an empty room. Without an `agent_start_pos`, the start is random."""

    def __init__(
        self,
        size: int = 8,
        agent_start_pos: Position | None = (1, 1),
        agent_start_dir: int = 0,
        max_steps: int | None = None,
        **kwargs: Any,
    ) -> None:
        size = read_size(size, 3)
        super().__init__(size, size, agent_start_pos, agent_start_dir, max_steps, **kwargs)

    def layout(self) -> None:
        """Put the goal at the bottom right."""
        self._enclose((self.width - 2, self.height - 2))


@gymcore.compilable
class DistShiftEnv(_OpenRoom):
    """Walk around two strips of lava, of which the second lies in `strip2_row`."""

    def __init__(
        self,
        width: int = 9,
        height: int = 7,
        agent_start_pos: Position | None = (1, 1),
        agent_start_dir: int = 0,
        strip2_row: int = 2,
        max_steps: int | None = None,
        **kwargs: Any,
    ) -> None:
        width, height = read_size(width, 3, "width"), read_size(height, 3, "height")
        super().__init__(width, height, agent_start_pos, agent_start_dir, max_steps, **kwargs)
        self.strip2_row = require_integer("strip2_row", strip2_row, 1, height - 2)

    def layout(self) -> None:
        """Put the goal at the top right, behind the lava."""
        self.grid.fill(3, 1, self.width - 6, 1, RED_LAVA)
        self.grid.fill(3, self.strip2_row, self.width - 6, 1, RED_LAVA)
        self._enclose((self.width - 2, 1))


@gymcore.compilable
class DynamicObstaclesEnv(_OpenRoom):
    """Reach the goal among wandering balls. Walking into anything else ends it with -1."""

    def __init__(
        self,
        size: int = 8,
        agent_start_pos: Position | None = (1, 1),
        agent_start_dir: int = 0,
        n_obstacles: int = 4,
        max_steps: int | None = None,
        **kwargs: Any,
    ) -> None:
        size, count = read_size(size, 4), require_integer("n_obstacles", n_obstacles, 0)
        super().__init__(size, size, agent_start_pos, agent_start_dir, max_steps, **kwargs)
        self.n_obstacles = count if count <= size / 2 + 1 else size // 2
        self.obstacles = [NOWHERE] * self.n_obstacles
        self.action_space = spaces.Discrete(FORWARD + 1)

    def layout(self) -> None:
        """Scatter the balls."""
        self._enclose((self.width - 2, self.height - 2))
        for index in range(self.n_obstacles):
            self.obstacles[index] = self.place(_OBSTACLE)

    def act(self, action: int) -> tuple[float, bool]:
        """Move the balls first. A collision is judged by what the agent last saw."""
        is_blocked = self.grid[self.front_pos] not in (EMPTY, GREEN_GOAL)
        for index in range(self.n_obstacles):
            x, y = self.obstacles[index]
            position = self.find_free((x - 1, y - 1, 3, 3), _TRIES_TO_MOVE)
            if position != NOWHERE:
                self.grid[x, y], self.grid[position] = EMPTY, _OBSTACLE
                self.obstacles[index] = position
        outcome = super().act(action)
        return (-1.0, True) if action == FORWARD and is_blocked else outcome


class _Barriers(MiniGridEnv):
    def __init__(self, size: int, obstacle_type: str, max_steps: int | None, **kwargs: Any) -> None:
        self.obstacle, mission = read_obstacle(obstacle_type)
        super().__init__([mission], size, size, steps_or(max_steps, 4 * size**2), **kwargs)

    def _enclose(self) -> None:
        self.grid.add_walls(0, 0, self.width, self.height)
        self.grid[self.width - 2, self.height - 2] = GREEN_GOAL
        self.agent_pos = 1, 1


@gymcore.compilable
class LavaGapEnv(_Barriers):
    """Pass through the one gap in a line of lava, or of wall."""

    def __init__(
        self, size: int, obstacle_type: str = "lava", max_steps: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(read_size(size, 5), obstacle_type, max_steps, **kwargs)

    def layout(self) -> None:
        """Draw the gap, and run the line through it."""
        self._enclose()
        x, y = self.random_int(2, self.width - 2), self.random_int(1, self.height - 1)
        self.grid.fill(x, 1, 1, self.height - 2, self.obstacle)
        self.grid[x, y] = EMPTY


@gymcore.compilable
class CrossingEnv(_Barriers):
    """Cross `num_crossings` lines of lava, or of wall, each of which has one gap."""

    def __init__(
        self,
        size: int = 9,
        num_crossings: int = 1,
        obstacle_type: str = "lava",
        max_steps: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(require_odd("size", size, 5), obstacle_type, max_steps, **kwargs)
        self.num_crossings = require_integer("num_crossings", num_crossings, 0)

    def layout(self) -> None:
        """Choose the lines, and open them along a random path to the right and down."""
        self._enclose()
        size = self.width
        lines = [(axis, at) for axis in range(2) for at in range(2, size - 2, 2)]
        self.np_random.shuffle(lines)
        xs, ys = [0, size - 1], [0, size - 1]
        moves_right: list[bool] = []
        for axis, at in lines[: self.num_crossings]:
            if axis == 0:
                self.grid.fill(at, 1, 1, size - 2, self.obstacle)
                xs.append(at)
                moves_right.insert(0, True)
            else:
                self.grid.fill(1, at, size - 2, 1, self.obstacle)
                ys.append(at)
                moves_right.append(False)
        xs.sort()
        ys.sort()
        self.np_random.shuffle(moves_right)
        column = row = 0
        for is_right in moves_right:
            if is_right:
                column += 1
                self.grid[xs[column], self.random_int(ys[row] + 1, ys[row + 1])] = EMPTY
            else:
                row += 1
                self.grid[self.random_int(xs[column] + 1, xs[column + 1]), ys[row]] = EMPTY
