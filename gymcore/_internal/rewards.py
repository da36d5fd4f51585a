"""The shape that an env declares for its rewards."""

from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.discovery.conversion import converted
from gymcore.spaces import Space


def reward_space_of(env: Any) -> Space | None:
    """Return the outermost `reward_space` in an env's stack, if that is a space of arrays."""
    if not env.has_wrapper_attr("reward_space"):
        return None
    space = converted(env.get_wrapper_attr("reward_space"), Space)
    return space if isinstance(space, Space) and space.shape is not None else None


def shape_of(reward_space: Space | None) -> tuple[int, ...]:
    """Return the shape of one env's reward, which is `()` for a number."""
    return () if reward_space is None else reward_space.shape or ()


def has_shaped_rewards(env: Any) -> bool:
    """Tell whether an env declares rewards that are arrays."""
    return bool(shape_of(reward_space_of(env)))


def as_numbers(reward: Any) -> Array | None:
    """Return a reward as an array, or None if it is ragged or holds anything but numbers."""
    try:
        array = np.asarray(reward)
    except (TypeError, ValueError):
        return None
    return array if array.dtype.kind in "biuf" else None


def misfit(reward: Any, shape: tuple[int, ...]) -> str:
    """Say how a reward differs from the `shape` of its env's `reward_space`."""
    array = as_numbers(reward)
    found = f"shape {array.shape}" if array is not None and array.ndim else describe(reward)
    if shape:
        return f"reward: expected numbers of shape {shape}, as in reward_space, found {found}"
    advice = ". For several, give the env a reward_space" if found.startswith("shape") else ""
    return f"reward: expected a number, found {describe(reward)}{advice}"
