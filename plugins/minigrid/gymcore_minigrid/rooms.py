"""Layouts of equal rooms in rows and columns."""

from gymcore.error import InvalidValue
from gymcore.utils.pickling import pickled_as
from gymcore_minigrid import cells
from gymcore_minigrid.actions import EAST, NORTH, SOUTH, WEST, offset_of
from gymcore_minigrid.world import MAX_TRIES, NOWHERE, Area, MiniGridEnv, Position

#: A column and a row.
Room = tuple[int, int]


@pickled_as("gymcore_minigrid:Rooms")
class Rooms:
    """Divides an env's grid into square rooms.

    Make one in `layout`. Each inner wall gets a random place for a door. Until it is placed, the
    agent counts as being in the middle of the middle room.

    Args:
        env: The env whose grid to divide.
        size: The side of a room, including the walls that rooms share.
    """

    def __init__(self, env: MiniGridEnv, size: int) -> None:
        self.env, self.size = env, size
        self.columns, self.rows = (env.width - 1) // (size - 1), (env.height - 1) // (size - 1)
        count = self.columns * self.rows
        self._doorways = [NOWHERE] * (4 * count)
        self._has_passage, self._is_locked = [False] * (4 * count), [False] * count
        #: Rooms that are connected have the same number here.
        self._groups = list(range(count))
        for row in range(self.rows):
            for column in range(self.columns):
                room = column, row
                left, top, _, _ = self.area(room)
                env.grid.add_walls(left, top, size, size)
                right, bottom = left + size - 1, top + size - 1
                if column + 1 < self.columns:
                    self._set_doorway(room, EAST, (right, env.random_int(top + 1, bottom)))
                if row + 1 < self.rows:
                    self._set_doorway(room, SOUTH, (env.random_int(left + 1, right), bottom))
        left, top, _, _ = self.area((self.columns // 2, self.rows // 2))
        env.agent_pos = left + size // 2, top + size // 2

    def _number(self, room: Room) -> int:
        return room[1] * self.columns + room[0]

    def _neighbour(self, room: Room, side: int) -> int:
        dx, dy = offset_of(side)
        return self._number((room[0] + dx, room[1] + dy))

    def _walls(self, room: Room, side: int) -> tuple[int, int]:
        """Return the number of a wall in this room, and in the one behind it."""
        return 4 * self._number(room) + side, 4 * self._neighbour(room, side) + (side + 2) % 4

    def _set_doorway(self, room: Room, side: int, position: Position) -> None:
        near, far = self._walls(room, side)
        self._doorways[near] = self._doorways[far] = position

    def _connect(self, room: Room, side: int) -> Position:
        near, far = self._walls(room, side)
        if self._doorways[near] == NOWHERE:
            raise InvalidValue(f"the room {room} has no neighbour on side {side}")
        self._has_passage[near] = self._has_passage[far] = True
        kept, merged = self._groups[near // 4], self._groups[far // 4]
        self._groups = [kept if group == merged else group for group in self._groups]
        return self._doorways[near]

    def area(self, room: Room) -> Area:
        """Return a room's rectangle, with its walls.

        Args:
            room: The room's column and row.
        """
        return room[0] * (self.size - 1), room[1] * (self.size - 1), self.size, self.size

    def add_door(self, room: Room, side: int, color: int, is_locked: bool = False) -> Position:
        """Put a closed or a locked door into one side of a room, and return its square.

        Args:
            room: The room's column and row.
            side: The direction of the wall, such as `actions.EAST`.
            color: The door's colour, such as `cells.RED`.
            is_locked: Whether it is locked.

        Raises:
            InvalidValue: The room has no neighbour on that side.
        """
        position = self._connect(room, side)
        self._is_locked[self._number(room)] = is_locked
        state = cells.LOCKED if is_locked else cells.CLOSED
        self.env.grid[position] = cells.make(cells.DOOR, color, state)
        return position

    def remove_wall(self, room: Room, side: int) -> None:
        """Take away the wall between a room and its neighbour.

        Args:
            room: The room's column and row.
            side: The direction of the wall, such as `actions.EAST`.

        Raises:
            InvalidValue: The room has no neighbour on that side.
        """
        x, y = self._connect(room, side)
        left, top, size, _ = self.area(room)
        if side in (WEST, EAST):
            self.env.grid.fill(x, top + 1, 1, size - 2, cells.EMPTY)
        else:
            self.env.grid.fill(left + 1, y, size - 2, 1, cells.EMPTY)

    def place(self, cell: int, room: Room) -> Position:
        """Put a cell on a random empty square of a room, not beside the agent.

        Args:
            cell: The cell, as `cells.make` returns it.
            room: The room's column and row.
        """
        x, y = self.env.agent_pos
        return self.env.place(cell, self.area(room), lambda at: abs(at[0] - x) + abs(at[1] - y) < 2)

    def place_agent(self, room: Room) -> None:
        """Put the agent into a room, so that it faces no object and no door.

        Args:
            room: The room's column and row.

        Raises:
            InvalidValue: The room is too full.
        """
        env = self.env
        for _ in range(MAX_TRIES):
            env.place_agent(self.area(room))
            if cells.kind_of(env.grid[env.front_pos]) in (cells.EMPTY, cells.WALL):
                return
        raise InvalidValue(f"the room {room} is too full for the agent")

    def connect_all(self) -> None:
        """Add closed doors at random until all rooms are connected, but none to a locked room."""
        env = self.env
        for _ in range(MAX_TRIES):
            if min(self._groups) == max(self._groups):
                return
            room = env.random_int(0, self.columns), env.random_int(0, self.rows)
            side = env.random_int(EAST, NORTH + 1)
            near, far = self._walls(room, side)
            if self._doorways[near] == NOWHERE or self._has_passage[near]:
                continue
            if not (self._is_locked[near // 4] or self._is_locked[far // 4]):
                self.add_door(room, side, env.random_item(cells.COLORS))
        raise InvalidValue("the rooms cannot all be connected: use fewer, or lock fewer")
