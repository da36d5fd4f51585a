"""Tasks in equal rooms, where a locked door stands between the agent and an object."""

from collections.abc import Sequence
from typing import Any

import gymcore
from gymcore.utils.arguments import require_bool, require_choice, require_integer
from gymcore_minigrid import cells
from gymcore_minigrid.actions import EAST, NORTH, PICKUP, TOGGLE, WEST, offset_of
from gymcore_minigrid.cells import BALL, BOX, COLOR_NAMES, COLORS, KEY, KIND_NAMES, MARKED
from gymcore_minigrid.rooms import Room, Rooms
from gymcore_minigrid.tasks._arguments import read_pair, read_size, steps_or
from gymcore_minigrid.world import NOWHERE, MiniGridEnv

_ROOM_SIZE, _MOST_ROOMS = 6, 16
_ROOM_AREA = _ROOM_SIZE**2


class _RoomTask(MiniGridEnv):
    def __init__(
        self,
        missions: Sequence[str],
        room_size: int,
        columns: int,
        rows: int,
        max_steps: int,
        **kwargs: Any,
    ) -> None:
        width, height = (room_size - 1) * columns + 1, (room_size - 1) * rows + 1
        super().__init__(missions, width, height, max_steps, **kwargs)
        self.room_size = room_size


@gymcore.compilable
class UnlockEnv(_RoomTask):
    """Open a locked door."""

    def __init__(self, max_steps: int | None = None, **kwargs: Any) -> None:
        max_steps = steps_or(max_steps, 8 * _ROOM_AREA)
        super().__init__(["open the door"], _ROOM_SIZE, 2, 1, max_steps, **kwargs)
        self.door = NOWHERE

    def layout(self) -> None:
        """Put the agent and the key into the left of two rooms."""
        rooms = Rooms(self, self.room_size)
        color = self.random_item(COLORS)
        self.door = rooms.add_door((0, 0), EAST, color, True)
        rooms.place(cells.make(KEY, color), (0, 0))
        rooms.place_agent((0, 0))

    def act(self, action: int) -> tuple[float, bool]:
        """End the episode when the door opens."""
        outcome = super().act(action)
        has_opened = action == TOGGLE and cells.state_of(self.grid[self.door]) == cells.OPEN
        return self.finish(True) if has_opened else outcome


class _Pickup(_RoomTask):
    def _place_target(self, rooms: Rooms, kind: int, room: Room) -> None:
        self.mission_index = self.random_item(COLORS)
        rooms.place(cells.make(kind, self.mission_index) | MARKED, room)

    def act(self, action: int) -> tuple[float, bool]:
        """End the episode when the marked object is picked up."""
        outcome = super().act(action)
        return self.finish(True) if action == PICKUP and self.carrying & MARKED else outcome


def _pickup_missions(kind: int) -> list[str]:
    return [f"pick up the {color} {KIND_NAMES[kind]}" for color in COLOR_NAMES]


@gymcore.compilable
class UnlockPickupEnv(_Pickup):
    """Pick up the box behind a locked door. If it is `blocked`, a ball lies before the door."""

    def __init__(self, max_steps: int | None = None, blocked: bool = False, **kwargs: Any) -> None:
        # A bool would be compiled in, and both ids share their code if it is a number.
        self.blocked = int(require_bool("blocked", blocked))
        max_steps = steps_or(max_steps, (16 if blocked else 8) * _ROOM_AREA)
        super().__init__(_pickup_missions(BOX), _ROOM_SIZE, 2, 1, max_steps, **kwargs)

    def layout(self) -> None:
        """Put the box into the right of two rooms, and all else into the left."""
        rooms = Rooms(self, self.room_size)
        self._place_target(rooms, BOX, (1, 0))
        color = self.random_item(COLORS)
        x, y = rooms.add_door((0, 0), EAST, color, True)
        if self.blocked:
            self.grid[x - 1, y] = cells.make(BALL, self.random_item(COLORS))
        rooms.place(cells.make(KEY, color), (0, 0))
        rooms.place_agent((0, 0))


@gymcore.compilable
class KeyCorridorEnv(_Pickup):
    """Find the key in a room on one side of a corridor, and unlock a room on the other."""

    def __init__(
        self,
        num_rows: int = 3,
        obj_type: str = "ball",
        room_size: int = 6,
        max_steps: int | None = None,
        num_cols: int = 3,
        **kwargs: Any,
    ) -> None:
        self.target_kind = KIND_NAMES.index(
            require_choice("obj_type", obj_type, ("key", "ball", "box"))
        )
        size = read_size(room_size, 3, "room_size")
        columns = require_integer("num_cols", num_cols, 3, _MOST_ROOMS)
        rows = require_integer("num_rows", num_rows, 1, _MOST_ROOMS)
        missions, max_steps = _pickup_missions(self.target_kind), steps_or(max_steps, 30 * size**2)
        super().__init__(missions, size, columns, rows, max_steps, **kwargs)

    def layout(self) -> None:
        """Join the second column into the corridor, and connect the other rooms at random."""
        rooms = Rooms(self, self.room_size)
        for row in range(1, rooms.rows):
            rooms.remove_wall((1, row), NORTH)
        locked = 2, self.random_int(0, rooms.rows)
        color = self.random_item(COLORS)
        rooms.add_door(locked, WEST, color, True)
        self._place_target(rooms, self.target_kind, locked)
        rooms.place(cells.make(KEY, color), (0, self.random_int(0, rooms.rows)))
        rooms.place_agent((1, rooms.rows // 2))
        rooms.connect_all()


class _ObstructedMaze(_Pickup):
    def __init__(
        self,
        columns: int,
        rows: int,
        key_in_box: bool,
        blocked: bool,
        max_steps: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(["pick up the blue ball"], _ROOM_SIZE, columns, rows, max_steps, **kwargs)
        # A bool would be compiled in, and all ids share their code if these are numbers.
        self.key_in_box = int(require_bool("key_in_box", key_in_box))
        self.blocked = int(require_bool("blocked", blocked))

    def _lock(self, rooms: Rooms, room: Room, side: int, color: int) -> None:
        (x, y), (dx, dy) = rooms.add_door(room, side, color, True), offset_of(side)
        if self.blocked:
            self.grid[x - dx, y - dy] = cells.make(BALL, cells.GREEN)

    def _place_key(self, rooms: Rooms, room: Room, color: int) -> None:
        key = cells.make(KEY, color)
        rooms.place(cells.make(BOX, cells.GREY, contents=key) if self.key_in_box else key, room)

    def _place_ball(self, rooms: Rooms, room: Room) -> None:
        rooms.place(cells.make(BALL, cells.BLUE) | MARKED, room)


@gymcore.compilable
class ObstructedDoorEnv(_ObstructedMaze):
    """Pick up the ball behind a locked door. A box may hide the key, and a ball block the way."""

    def __init__(
        self,
        key_in_box: bool = True,
        blocked: bool = True,
        max_steps: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(2, 1, key_in_box, blocked, steps_or(max_steps, 8 * _ROOM_AREA), **kwargs)

    def layout(self) -> None:
        """Put the ball into the right of two rooms, and all else into the left."""
        rooms = Rooms(self, self.room_size)
        color = self.random_colors()[0]
        self._lock(rooms, (0, 0), EAST, color)
        self._place_key(rooms, (0, 0), color)
        self._place_ball(rooms, (1, 0))
        rooms.place_agent((0, 0))


@gymcore.compilable
class ObstructedMazeEnv(_ObstructedMaze):
    """Pick up the ball in a corner of nine rooms, of which `num_quarters` sides have doors.

    A blocking ball can replace a key and leave the task unsolvable, unless the `keys_last`.
    """

    def __init__(
        self,
        agent_room: Room = (1, 1),
        key_in_box: bool = True,
        blocked: bool = True,
        num_quarters: int = 4,
        num_rooms_visited: int = 25,
        max_steps: int | None = None,
        keys_last: bool = False,
        **kwargs: Any,
    ) -> None:
        visited = require_integer("num_rooms_visited", num_rooms_visited, 1)
        max_steps = steps_or(max_steps, 4 * visited * _ROOM_AREA)
        super().__init__(3, 3, key_in_box, blocked, max_steps, **kwargs)
        self.agent_room = read_pair("agent_room", agent_room, 0, 2, 2)
        self.num_quarters = require_integer("num_quarters", num_quarters, 1, 4)
        self.keys_last = int(require_bool("keys_last", keys_last))

    def layout(self) -> None:
        """Lead from the middle into each side room, and lock the corners next to that."""
        rooms = Rooms(self, self.room_size)
        colors = self.random_colors()
        for side in range(self.num_quarters):
            dx, dy = offset_of(side)
            room, turns = (1 + dx, 1 + dy), range(side - 1, side + 2, 2)
            rooms.add_door((1, 1), side, colors[side])
            for turn in turns:
                self._lock(rooms, room, turn % 4, colors[turn])
                if not self.keys_last:
                    self._place_key(rooms, room, colors[turn])
            if self.keys_last:
                for turn in turns:
                    self._place_key(rooms, room, colors[turn])
        dx, dy = offset_of(self.random_int(0, self.num_quarters))
        self._place_ball(rooms, (1 + dx + dy, 1 + dy - dx))
        rooms.place_agent(self.agent_room)
