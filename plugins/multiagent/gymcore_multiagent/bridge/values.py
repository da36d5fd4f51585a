"""Observations, actions and masks on their way between the two libraries."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from gymcore.spaces import Box, Dict, Discrete, Space, Tuple


def placeholder(space: Space[Any]) -> Any:
    """Return a fixed member of `space`, for an agent that has no value: zeros, where they fit."""
    if isinstance(space, Box):
        return np.asarray(np.clip(np.zeros(space.shape, space.dtype), space.low, space.high))
    if isinstance(space, Discrete):
        return space.start
    if isinstance(space, Dict):
        return {key: placeholder(part) for key, part in space.items()}
    if isinstance(space, Tuple):
        return tuple(map(placeholder, space))
    space = copy.deepcopy(space)
    space.seed(0)
    return space.sample()


def mask_in(observation: Any) -> Any:
    """Return the action mask inside an observation, or None."""
    return observation.get("action_mask") if isinstance(observation, Mapping) else None


def with_scalars(space: Space[Any], value: Any) -> Any:
    """Make each discrete choice in `value` a NumPy integer, the one form that both sides take."""
    if isinstance(space, Discrete):
        return np.asarray(value).astype(space.dtype, casting="same_kind")[()]
    if isinstance(space, Dict):
        return {k: with_scalars(space[k], v) if k in space.spaces else v for k, v in value.items()}
    if isinstance(space, Tuple):
        return tuple(with_scalars(*pair) for pair in zip(space, value, strict=True))
    return value
