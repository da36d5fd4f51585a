"""Checks of arguments that several modules take."""

import math
from typing import Any

import numpy as np

from gymcore.error import InvalidType
from gymcore.spaces import Box


def require_box(wrapper: object, space: object) -> Box:
    """Return `space`, which must be a Box for this wrapper."""
    if not isinstance(space, Box):
        raise InvalidType(f"{type(wrapper).__name__}: expected a Box space, found {space}")
    return space


def step_limit(limit: Any) -> Any:
    """Turn a float limit, such as `1e3`, into the step at which it used to end the episode."""
    if isinstance(limit, float | np.floating) and not math.isnan(limit):
        return math.ceil(min(float(limit), 2**62))
    return limit
