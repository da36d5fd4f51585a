"""Tasks about keys and the order of doors."""

from typing import Any

import gymcore
from gymcore_minigrid import cells
from gymcore_minigrid.cells import CLOSED, COLOR_NAMES, DOOR, GREEN_GOAL, GREY_WALL, KEY, LOCKED
from gymcore_minigrid.tasks._arguments import read_size, steps_or
from gymcore_minigrid.world import NOWHERE, MiniGridEnv, Position


@gymcore.compilable
class DoorKeyEnv(MiniGridEnv):
    """Pick up the key, unlock the door, and reach the goal behind it."""

    def __init__(self, size: int = 8, max_steps: int | None = None, **kwargs: Any) -> None:
        size = read_size(size, 5)
        mission = "use the key to open the door and then get to the goal"
        super().__init__([mission], size, size, steps_or(max_steps, 10 * size**2), **kwargs)

    def layout(self) -> None:
        """Divide the room, with the agent and the key on the left."""
        size = self.width
        self.grid.add_walls(0, 0, size, size)
        self.grid[size - 2, size - 2] = GREEN_GOAL
        wall = self.random_int(2, size - 2)
        self.grid.fill(wall, 0, 1, size, GREY_WALL)
        self.place_agent((0, 0, wall, size))
        self.grid[wall, self.random_int(1, size - 2)] = cells.make(DOOR, cells.YELLOW, LOCKED)
        self.place(cells.make(KEY, cells.YELLOW), (0, 0, wall, size))


@gymcore.compilable
class RedBlueDoorEnv(MiniGridEnv):
    """Open the red door, and then the blue one."""

    def __init__(self, size: int = 8, max_steps: int | None = None, **kwargs: Any) -> None:
        size, mission = read_size(size, 3), "open the red door then the blue door"
        super().__init__([mission], 2 * size, size, steps_or(max_steps, 20 * size**2), **kwargs)
        self.red_door = self.blue_door = NOWHERE

    def layout(self) -> None:
        """Put the agent into a middle room, with a door to each side."""
        size, left = self.height, self.height // 2
        self.grid.add_walls(0, 0, self.width, size)
        self.grid.add_walls(left, 0, size, size)
        self.place_agent((left, 0, size, size))
        self.red_door = left, self.random_int(1, size - 1)
        self.blue_door = left + size - 1, self.random_int(1, size - 1)
        self.grid[self.red_door] = cells.make(DOOR, cells.RED, CLOSED)
        self.grid[self.blue_door] = cells.make(DOOR, cells.BLUE, CLOSED)

    def _is_open(self, door: Position) -> bool:
        return cells.state_of(self.grid[door]) == cells.OPEN

    def act(self, action: int) -> tuple[float, bool]:
        """End the episode when the blue door opens."""
        outcome = super().act(action)
        if self._is_open(self.blue_door):
            return self.finish(self._is_open(self.red_door))
        return outcome


@gymcore.compilable
class LockedRoomEnv(MiniGridEnv):
    """Find the key in one of six rooms along a hall, and unlock the room with the goal."""

    def __init__(self, size: int = 19, max_steps: int | None = None, **kwargs: Any) -> None:
        size = read_size(size, 10)
        missions = [
            f"get the {key} key from the {room} room, unlock the {key} door and go to the goal"
            for key in COLOR_NAMES
            for room in COLOR_NAMES
        ]
        super().__init__(missions, size, size, steps_or(max_steps, 10 * size), **kwargs)

    def _square_in(self, room: int) -> Position:
        middle, depth = self.width // 2, self.height // 3
        left, top = room % 2 * (middle + 2), room // 2 * depth
        return self.random_int(left + 1, left + middle - 2), self.random_int(top + 1, top + depth)

    def layout(self) -> None:
        """Build the rooms, which are numbered in reading order."""
        size, depth = self.width, self.height // 3
        left, right = size // 2 - 2, size // 2 + 2
        self.grid.add_walls(0, 0, size, size)
        self.grid.add_walls(left, 0, right - left + 1, size)
        for row in range(1, 3):
            self.grid.fill(0, row * depth, left, 1, GREY_WALL)
            self.grid.fill(right, row * depth, size - right, 1, GREY_WALL)
        locked = with_key = self.random_int(0, 6)
        self.grid[self._square_in(locked)] = GREEN_GOAL
        colors = self.random_colors()
        for room, color in enumerate(colors):
            door = cells.make(DOOR, color, LOCKED if room == locked else CLOSED)
            self.grid[right if room % 2 else left, room // 2 * depth + 3] = door
        while with_key == locked:
            with_key = self.random_int(0, 6)
        self.grid[self._square_in(with_key)] = cells.make(KEY, colors[locked])
        self.place_agent((left, 0, right - left, size))
        self.mission_index = colors[locked] * len(colors) + colors[with_key]
