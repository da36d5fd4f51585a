"""The missions that lead to a goal. They are observations, and so must equal the package's."""

_GOAL = "get to the goal"
GREEN_SQUARE = "get to the green goal square"
AVOID_LAVA = f"avoid the lava and {GREEN_SQUARE}"
FIND_OPENING = f"find the opening and {GREEN_SQUARE}"
USE_KEY = f"use the key to open the door and then {_GOAL}"
TRAVERSE_ROOMS = f"traverse the rooms to {_GOAL}"
