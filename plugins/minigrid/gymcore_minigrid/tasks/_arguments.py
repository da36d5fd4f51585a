"""Checks of the arguments that several tasks have."""

from typing import Any

from gymcore.error import InvalidType
from gymcore.utils.arguments import require_choice, require_integer
from gymcore_minigrid import cells
from gymcore_minigrid.world import MAX_SIZE, NOWHERE, Position


def read_size(size: Any, low: int, name: str = "size") -> int:
    """Return a length of the grid."""
    return require_integer(name, size, low, MAX_SIZE)


def steps_or(max_steps: int | None, default: int) -> int:
    """Return `max_steps` if it is given."""
    return default if max_steps is None else max_steps


def read_pair(name: str, value: Any, low: int, last_x: int, last_y: int) -> Position:
    """Return two integers."""
    try:
        x, y = value
    except (TypeError, ValueError):
        raise InvalidType(f"{name}: expected a pair of integers, found {value!r}") from None
    return require_integer(f"{name}[0]", x, low, last_x), require_integer(
        f"{name}[1]", y, low, last_y
    )


def read_position(name: str, value: Any, width: int, height: int) -> Position:
    """Return a square inside the outer walls. None is `NOWHERE`, so both share compiled code."""
    return NOWHERE if value is None else read_pair(name, value, 1, width - 2, height - 2)


def read_obstacle(obstacle_type: Any) -> tuple[int, str]:
    """Return the cell that a barrier is made of, and the mission of crossing it."""
    name = obstacle_type.lower() if isinstance(obstacle_type, str) else obstacle_type
    if require_choice("obstacle_type", name, ("lava", "wall")) == "lava":
        return cells.RED_LAVA, "avoid the lava and get to the green goal square"
    return cells.GREY_WALL, "find the opening and get to the green goal square"
