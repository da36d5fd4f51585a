"""The agent's actions, and the directions that it can face."""

LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = range(7)
EAST, SOUTH, WEST, NORTH = range(4)


def offset_of(direction: int) -> tuple[int, int]:
    """Return how x and y change with a step in a direction. South is where y grows."""
    sign = 1 - (direction & 2)
    return sign * (1 - (direction & 1)), sign * (direction & 1)
