"""What a square of the grid holds, as one integer.

From the lowest bits up, a cell has four bits each for its kind, its colour, its state and its
flags, and then the cell that a box contains. The first three are the numbers of an observation.
"""

UNSEEN, EMPTY, WALL, FLOOR, DOOR, KEY, BALL, BOX, GOAL, LAVA, AGENT = range(11)
RED, GREEN, BLUE, PURPLE, YELLOW, GREY = range(6)
OPEN, CLOSED, LOCKED = range(3)

KIND_NAMES = (
    "unseen", "empty", "wall", "floor", "door", "key", "ball", "box", "goal", "lava", "agent",
)  # fmt: skip
COLOR_NAMES = ("red", "green", "blue", "purple", "yellow", "grey")
#: The colours in the order of their names, which is the order that they are drawn from.
COLORS = (BLUE, GREEN, GREY, PURPLE, RED, YELLOW)
#: The kinds that the agent can pick up.
PORTABLE = (KEY, BALL, BOX)

OPAQUE_BIT = 12
#: A flag that no observation shows, with which a task tells one object from others like it.
MARKED = 1 << 13


def make(kind: int, color: int = RED, state: int = OPEN, contents: int = 0) -> int:
    """Return a cell. Only a door has a `state`, and only a box has a cell as its `contents`."""
    is_opaque = kind == WALL or state != OPEN
    return kind | color << 4 | state << 8 | int(is_opaque) << OPAQUE_BIT | contents << 16


def kind_of(cell: int) -> int:
    """Return a cell's kind, such as `KEY`."""
    return cell & 15


def color_of(cell: int) -> int:
    """Return a cell's colour, such as `YELLOW`."""
    return cell >> 4 & 15


def state_of(cell: int) -> int:
    """Return `OPEN`, `CLOSED` or `LOCKED` for a door, and 0 for anything else."""
    return cell >> 8 & 15


def contents_of(cell: int) -> int:
    """Return the cell that a box leaves behind when it is opened."""
    return cell >> 16 or EMPTY


def is_walkable(cell: int) -> bool:
    """Tell whether the agent can stand on a cell."""
    kind = kind_of(cell)
    return state_of(cell) == OPEN if kind == DOOR else kind in (EMPTY, FLOOR, GOAL, LAVA)


GREY_WALL, GREEN_GOAL, RED_LAVA = make(WALL, GREY), make(GOAL, GREEN), make(LAVA, RED)
