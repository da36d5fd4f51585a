"""Tasks that are about finding the way through several rooms, or about remembering."""

from typing import Any

import gymcore
from gymcore.error import InvalidValue
from gymcore.utils.arguments import require_bool, require_integer
from gymcore_minigrid import cells
from gymcore_minigrid.actions import EAST, NORTH, PICKUP, SOUTH, TOGGLE, WEST
from gymcore_minigrid.cells import BALL, CLOSED, COLORS, DOOR, EMPTY, GREEN_GOAL, GREY_WALL, KEY
from gymcore_minigrid.tasks._arguments import read_position, read_size, steps_or
from gymcore_minigrid.world import MAX_TRIES, NOWHERE, Area, MiniGridEnv, Position, require_odd

_SIZE, _SMALLEST_ROOM, _TRIES_FOR_A_ROOM = 19, 4, 8


@gymcore.compilable
class FourRoomsEnv(MiniGridEnv):
    """Reach the goal in four rooms with gaps between them. Positions of None are random."""

    def __init__(
        self,
        agent_pos: Position | None = None,
        goal_pos: Position | None = None,
        max_steps: int = 100,
        **kwargs: Any,
    ) -> None:
        super().__init__(["reach the goal"], _SIZE, _SIZE, max_steps, **kwargs)
        self.agent_start_pos = read_position("agent_pos", agent_pos, _SIZE, _SIZE)
        self.goal_pos = read_position("goal_pos", goal_pos, _SIZE, _SIZE)

    def layout(self) -> None:
        """Build a cross of walls, with a gap in each arm."""
        grid, half, last = self.grid, self.width // 2, self.width - 1
        grid.add_walls(0, 0, self.width, self.height)
        grid.fill(half, 0, 1, self.height, GREY_WALL)
        grid.fill(0, half, self.width, 1, GREY_WALL)
        grid[half, self.random_int(1, half)] = EMPTY
        grid[self.random_int(1, half), half] = EMPTY
        grid[self.random_int(half + 1, last), half] = EMPTY
        grid[half, self.random_int(half + 1, last)] = EMPTY
        if self.agent_start_pos == NOWHERE:
            self.place_agent()
        else:
            self.agent_pos, self.agent_dir = self.agent_start_pos, self.random_int(0, 4)
            grid[self.agent_pos] = EMPTY
        if self.goal_pos == NOWHERE:
            self.place(GREEN_GOAL)
        else:
            grid[self.goal_pos] = GREEN_GOAL


@gymcore.compilable
class PlaygroundEnv(MiniGridEnv):
    """Nine rooms with doors and objects, and no goal."""

    def __init__(self, max_steps: int = 100, **kwargs: Any) -> None:
        super().__init__([""], _SIZE, _SIZE, max_steps, **kwargs)

    def _add_door(self, position: Position) -> None:
        self.grid[position] = cells.make(DOOR, self.random_item(COLORS), CLOSED)

    def layout(self) -> None:
        """Put a door into each inner wall, and scatter twelve objects."""
        side, last = self.width // 3, self.width - 1
        corners = [(x, y) for y in range(0, last, side) for x in range(0, last, side)]
        for x, y in corners:
            self.grid.add_walls(x, y, side + 1, side + 1)
        for x, y in corners:
            if x + side < last:
                self._add_door((x + side, self.random_int(y + 1, y + side - 1)))
            if y + side < last:
                self._add_door((self.random_int(x + 1, x + side - 1), y + side))
        self.place_agent()
        for _ in range(12):
            self.place(cells.make(self.random_item(cells.PORTABLE), self.random_item(COLORS)))


@gymcore.compilable
class MemoryEnv(MiniGridEnv):
    """See an object in a room, and go to the one like it at the far end of a hallway."""

    def __init__(
        self,
        size: int = 7,
        random_length: bool = False,
        max_steps: int | None = None,
        **kwargs: Any,
    ) -> None:
        size = require_odd("size", size, 7)
        mission = "go to the matching object at the end of the hallway"
        super().__init__([mission], size, size, steps_or(max_steps, 5 * size**2), **kwargs)
        # A bool would be compiled in, and all ids share their code if it is a number.
        self.random_length = int(require_bool("random_length", random_length))
        self.success_pos = self.failure_pos = NOWHERE

    def layout(self) -> None:
        """Build the room on the left, the hallway, and the fork at its end."""
        grid, size, middle = self.grid, self.width, self.height // 2
        end = self.random_int(4, size - 2) if self.random_length else size - 3
        grid.add_walls(0, 0, size, size)
        grid.add_walls(0, middle - 2, 5, 5)
        grid.fill(4, middle - 1, end - 4, 3, GREY_WALL)
        grid.add_walls(end, 0, 3, size)
        grid.fill(4, middle, end - 3, 1, EMPTY)
        self.agent_pos = self.random_int(1, end + 1), middle
        shown, upper = self.random_item((KEY, BALL)), self.random_item((BALL, KEY))
        grid[1, middle - 1] = cells.make(shown, cells.GREEN)
        grid[end + 1, middle - 2] = cells.make(upper, cells.GREEN)
        grid[end + 1, middle + 2] = cells.make(KEY if upper == BALL else BALL, cells.GREEN)
        way = -1 if shown == upper else 1
        self.success_pos, self.failure_pos = (end + 1, middle + way), (end + 1, middle - way)

    def act(self, action: int) -> tuple[float, bool]:
        """End the episode next to either object at the fork. Nothing can be picked up."""
        outcome = super().act(TOGGLE if action == PICKUP else action)
        if self.agent_pos == self.success_pos or self.agent_pos == self.failure_pos:
            return self.finish(self.agent_pos == self.success_pos)
        return outcome


@gymcore.compilable
class MultiRoomEnv(MiniGridEnv):
    """Open the doors along a chain of rooms, and reach the goal in the last."""

    def __init__(
        self,
        minNumRooms: int,
        maxNumRooms: int,
        maxRoomSize: int = 10,
        width: int = 25,
        height: int = 25,
        max_steps: int | None = None,
        **kwargs: Any,
    ) -> None:
        self.min_rooms = require_integer("minNumRooms", minNumRooms, 1)
        self.max_rooms = require_integer("maxNumRooms", maxNumRooms, self.min_rooms)
        self.max_room_size = read_size(maxRoomSize, _SMALLEST_ROOM, "maxRoomSize")
        max_steps = steps_or(max_steps, 20 * self.max_rooms)
        super().__init__(
            ["traverse the rooms to get to the goal"], width, height, max_steps, **kwargs
        )

    def layout(self) -> None:
        """Draw chains until one fits. A door's colour differs from that of the one before."""
        count = self.random_int(self.min_rooms, self.max_rooms + 1)
        for _ in range(MAX_TRIES):
            rooms, doors = self._draw_chain(count)
            if len(rooms) == count:
                break
        else:
            raise InvalidValue(f"{count} rooms do not fit: use fewer, or a larger grid")
        color = -1
        for index, (left, top, width, height) in enumerate(rooms):
            self.grid.add_walls(left, top, width, height)
            if index:
                color = self.random_item([each for each in COLORS if each != color])
                self.grid[doors[index]] = cells.make(DOOR, color, CLOSED)
        self.place_agent(rooms[0])
        self.place(GREEN_GOAL, rooms[-1])

    def _draw_chain(self, count: int) -> tuple[list[Area], list[Position]]:
        """Return up to `count` rooms, and the way into each."""
        corner = self.random_int(0, self.width - 2), self.random_int(0, self.width - 2)
        width, height = self._draw_size()
        rooms: list[Area] = []
        if not self._fits((corner[0], corner[1], width, height), rooms):
            return rooms, [corner]
        rooms.append((corner[0], corner[1], width, height))
        doors, entry, failures = [corner], WEST, 0
        while len(rooms) < count and failures < _TRIES_FOR_A_ROOM:
            side = self.random_int(0, 3)
            side += side >= entry
            door, room = self._draw_next(rooms[-1], side)
            failures += 1
            if self._fits(room, rooms):
                rooms.append(room)
                doors.append(door)
                entry, failures = (side + 2) % 4, 0
        return rooms, doors

    def _draw_size(self) -> tuple[int, int]:
        low, high = _SMALLEST_ROOM, self.max_room_size + 1
        return self.random_int(low, high), self.random_int(low, high)

    def _draw_next(self, room: Area, side: int) -> tuple[Position, Area]:
        """Return a door in one side of a room, and a room behind it."""
        x, y, width, height = room
        if side in (SOUTH, NORTH):
            x, y = x + self.random_int(1, width - 1), y + (height - 1) * (side == SOUTH)
            width, height = self._draw_size()
            left, top = self.random_int(x - width + 2, x), y - (height - 1) * (side == NORTH)
        else:
            x, y = x + (width - 1) * (side == EAST), y + self.random_int(1, height - 1)
            width, height = self._draw_size()
            left, top = x - (width - 1) * (side == WEST), self.random_int(y - height + 2, y)
        return (x, y), (left, top, width, height)

    def _fits(self, room: Area, rooms: list[Area]) -> bool:
        """Tell whether a room is on the grid, and clear of all rooms but the last."""
        left, top, width, height = room
        right, bottom = left + width, top + height
        if left < 0 or top < 0 or right > self.width or bottom >= self.height:
            return False
        return not any(
            x <= right and left < x + across and y <= bottom and top < y + down
            for x, y, across, down in rooms[:-1]
        )
