"""The cost of speed, for one robot and for a batch."""

from typing import Any

import numpy as np


def is_speeding(info: dict[str, Any], limit: Any, is_planar: bool) -> Any:
    """Tell whether a step was too fast: over the ground, or else forwards along the x axis."""
    speed = info["x_velocity"]
    if is_planar:
        speed = np.sqrt(speed * speed + info["y_velocity"] * info["y_velocity"])
    return speed > limit
