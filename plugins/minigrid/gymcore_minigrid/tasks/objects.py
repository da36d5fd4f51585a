"""Tasks whose mission names an object or a door."""

from collections.abc import Sequence
from typing import Any

import gymcore
from gymcore.utils.arguments import require_integer
from gymcore_minigrid import cells
from gymcore_minigrid.actions import DONE, DROP, PICKUP, TOGGLE
from gymcore_minigrid.cells import BALL, COLOR_NAMES, COLORS, EMPTY, KEY, KIND_NAMES, PORTABLE
from gymcore_minigrid.tasks._arguments import read_size, steps_or
from gymcore_minigrid.world import NOWHERE, MiniGridEnv, Position

_OBJECTS = [f"{color} {KIND_NAMES[kind]}" for kind in PORTABLE for color in COLOR_NAMES]
_KEYS_AND_BALLS = _OBJECTS[: 2 * len(COLORS)]
_REQUESTS = ("get", "go get", "fetch", "go fetch", "you must fetch")
_FETCH = tuple(f"{request} a {name}" for request in _REQUESTS for name in _KEYS_AND_BALLS)
_PUT_NEAR = tuple(f"put the {one} near the {other}" for one in _OBJECTS for other in _OBJECTS)
_NUM_OBJECTS, _NUM_KEYS_AND_BALLS = len(_OBJECTS), len(_KEYS_AND_BALLS)


def _number_of(cell: int) -> int:
    """Return an object's index in `_OBJECTS`."""
    return (cells.kind_of(cell) - KEY) * len(COLORS) + cells.color_of(cell)


def _is_object(cell: int, number: int) -> bool:
    return cells.kind_of(cell) in PORTABLE and _number_of(cell) == number


def _are_near(one: Position, other: Position) -> bool:
    return abs(one[0] - other[0]) <= 1 and abs(one[1] - other[1]) <= 1


class _ObjectRoom(MiniGridEnv):
    def __init__(self, missions: Sequence[str], size: int, max_steps: int, **kwargs: Any) -> None:
        kwargs.setdefault("see_through_walls", True)
        super().__init__(missions, size, size, max_steps, **kwargs)
        self.target, self.target_pos = EMPTY, NOWHERE

    def _scatter(self, count: int, are_apart: bool) -> list[Position]:
        """Build the room, with the agent and so many different objects."""
        self.grid.add_walls(0, 0, self.width, self.height)
        positions: list[Position] = []
        while len(positions) < count:
            cell = cells.make(self.random_item(PORTABLE), self.random_item(COLORS))
            if all(self.grid[each] != cell for each in positions):
                position = self.place(
                    cell, None, lambda at: are_apart and any(_are_near(at, x) for x in positions)
                )
                positions.append(position)
        self.place_agent()
        return positions


@gymcore.compilable
class FetchEnv(_ObjectRoom):
    """Pick up the object that the mission names, and no other."""

    def __init__(
        self, size: int = 8, numObjs: int = 3, max_steps: int | None = None, **kwargs: Any
    ) -> None:
        size = read_size(size, 4)
        super().__init__(_FETCH, size, steps_or(max_steps, 5 * size**2), **kwargs)
        self.num_objects = require_integer("numObjs", numObjs, 1, (size - 2) ** 2 - 1)

    def layout(self) -> None:
        """Scatter keys and balls, of which some may be alike."""
        self.grid.add_walls(0, 0, self.width, self.height)
        positions = [
            self.place(cells.make(self.random_item((KEY, BALL)), self.random_item(COLORS)))
            for _ in range(self.num_objects)
        ]
        self.place_agent()
        self.target = self.grid[self.random_item(positions)]
        request = self.random_int(0, len(_REQUESTS))
        self.mission_index = request * _NUM_KEYS_AND_BALLS + _number_of(self.target)

    def act(self, action: int) -> tuple[float, bool]:
        """End the episode once the agent carries anything."""
        outcome = super().act(action)
        return outcome if self.carrying == EMPTY else self.finish(self.carrying == self.target)


class _GoTo(_ObjectRoom):
    def _is_beside_target(self) -> bool:
        (x, y), (target_x, target_y) = self.agent_pos, self.target_pos
        return abs(x - target_x) + abs(y - target_y) == 1

    def act(self, action: int) -> tuple[float, bool]:
        """End the episode at `TOGGLE` or `DONE`. Only `DONE` beside the target succeeds."""
        outcome = super().act(action)
        if action != TOGGLE and action != DONE:
            return outcome
        return self.finish(action == DONE and self._is_beside_target())


@gymcore.compilable
class GoToObjectEnv(_GoTo):
    """Version 0 of `GoToObjectV1Env`, in which the target counts as being where it began."""

    def __init__(
        self, size: int = 6, numObjs: int = 2, max_steps: int | None = None, **kwargs: Any
    ) -> None:
        size, missions = read_size(size, 4), [f"go to the {name}" for name in _OBJECTS]
        super().__init__(missions, size, steps_or(max_steps, 5 * size**2), **kwargs)
        most = min(_NUM_OBJECTS, (size - 2) ** 2 - 1)
        self.num_objects = require_integer("numObjs", numObjs, 1, most)

    def layout(self) -> None:
        """Scatter objects that all differ."""
        self.target_pos = self.random_item(self._scatter(self.num_objects, False))
        self.mission_index = _number_of(self.grid[self.target_pos])


@gymcore.compilable
class GoToObjectV1Env(GoToObjectEnv):
    """Stand beside the object that the mission names, and say `DONE`."""

    def _is_beside_target(self) -> bool:
        x, y = self.agent_pos
        around = (x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1)
        return any(_is_object(self.grid[square], self.mission_index) for square in around)


@gymcore.compilable
class GoToDoorEnv(_GoTo):
    """Stand beside the door that the mission names, and say `DONE`."""

    def __init__(self, size: int = 5, max_steps: int | None = None, **kwargs: Any) -> None:
        size, missions = read_size(size, 5), [f"go to the {color} door" for color in COLOR_NAMES]
        super().__init__(missions, size, steps_or(max_steps, 4 * size**2), **kwargs)

    def layout(self) -> None:
        """Build a room of a random size, with a door of another colour in each wall."""
        width, height = self.random_int(5, self.width + 1), self.random_int(5, self.height + 1)
        self.grid.add_walls(0, 0, width, height)
        doors = [(self.random_int(2, width - 2), y) for y in [0, height - 1]]
        doors += [(x, self.random_int(2, height - 2)) for x in [0, width - 1]]
        colors: list[int] = []
        while len(colors) < len(doors):
            color = self.random_item(COLORS)
            if color not in colors:
                self.grid[doors[len(colors)]] = cells.make(cells.DOOR, color, cells.CLOSED)
                colors.append(color)
        self.place_agent((0, 0, width, height))
        self.target_pos = self.random_item(doors)
        self.mission_index = cells.color_of(self.grid[self.target_pos])


@gymcore.compilable
class PutNearEnv(_ObjectRoom):
    """Version 0 of `PutNearV1Env`, in which a box still counts once it has been opened."""

    def __init__(
        self, size: int = 6, numObjs: int = 2, max_steps: int | None = None, **kwargs: Any
    ) -> None:
        size = read_size(size, 5)
        super().__init__(_PUT_NEAR, size, steps_or(max_steps, 5 * size), **kwargs)
        most = min(_NUM_OBJECTS, ((size - 1) // 2) ** 2)
        self.num_objects = require_integer("numObjs", numObjs, 2, most)

    def layout(self) -> None:
        """Scatter objects that all differ, and of which no two touch."""
        positions = self._scatter(self.num_objects, True)
        start = self.target_pos = self.random_item(positions)
        while self.target_pos == start:
            self.target_pos = self.random_item(positions)
        self.target = self.grid[start]
        other = _number_of(self.grid[self.target_pos])
        self.mission_index = _number_of(self.target) * _NUM_OBJECTS + other

    def act(self, action: int) -> tuple[float, bool]:
        """End the episode when the wrong object is picked up, or at the first try to drop one."""
        was_carrying = self.carrying != EMPTY
        outcome = super().act(action)
        if action == PICKUP and self.carrying not in (EMPTY, self.target):
            return self.finish(False)
        if action == DROP and was_carrying:
            return self.finish(self.carrying == EMPTY and self._has_dropped_near())
        return outcome

    def _has_dropped_near(self) -> bool:
        return _are_near(self.front_pos, self.target_pos)


@gymcore.compilable
class PutNearV1Env(PutNearEnv):
    """Carry one object to a square that touches another."""

    def _has_dropped_near(self) -> bool:
        is_there = _is_object(self.grid[self.target_pos], self.mission_index % _NUM_OBJECTS)
        return is_there and super()._has_dropped_near()
