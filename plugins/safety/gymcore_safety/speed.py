"""The cost of speed, for one robot and for a batch."""

import math
from typing import Any

import numpy as np

from gymcore.utils.arguments import require_number

LIMIT = "speed_limit"


def checked_limit(limit: Any) -> float:
    """Return a speed limit as a float. Each step checks it, as a robot's can be set to anything."""
    is_usual = type(limit) is float and 0 <= limit < math.inf
    return limit if is_usual else require_number(LIMIT, limit, 0)


def is_speeding(info: dict[str, Any], limit: Any, is_planar: bool) -> Any:
    """Tell whether a step was too fast: over the ground, or else forwards along the x axis."""
    speed = info["x_velocity"]
    if is_planar:
        speed = np.sqrt(speed * speed + info["y_velocity"] * info["y_velocity"])
    return speed > limit
