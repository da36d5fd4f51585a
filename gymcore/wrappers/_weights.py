"""The weights of `LinearReward`, for one env and for a batch."""

from typing import Any

import numpy as np

from gymcore._internal.checks import mismatch
from gymcore._internal.rewards import as_numbers, shape_of
from gymcore._internal.typing import Array
from gymcore.error import InvalidValue
from gymcore.spaces import Box, Space


def require_shape(env: object, reward_space: Space | None) -> tuple[int, ...]:
    """Return the shape of the rewards that are to be weighted."""
    if not (shape := shape_of(reward_space)):
        raise InvalidValue(
            f"LinearReward: expected an env whose reward_space has a shape, found {env}, "
            "whose rewards are numbers"
        )
    return shape


def read_weight(weight: Any, *shapes: tuple[int, ...]) -> Array:
    """Return a float64 copy of `weight`, if it is finite and has one of these shapes."""
    array = as_numbers(weight)
    if array is None or array.shape not in shapes or not np.isfinite(array).all():
        expected = f"finite numbers of shape {' or '.join(map(str, shapes))}"
        raise InvalidValue(mismatch("weight", expected, weight))
    return array.astype(float, order="C")


def weighted_rows(rewards: Any, weight: Array, shape: tuple[int, ...]) -> Array:
    """Return the weighted sum of each env's reward, rounded as a single env's is."""
    if np.shape(rewards)[1:] != shape:
        raise InvalidValue(
            f"LinearReward: expected rewards of shape {shape} for each env, as in reward_space, "
            f"found shape {np.shape(rewards)[1:]}"
        )
    products = np.multiply(rewards, weight, order="C")
    sums: Array = products.reshape(len(products), -1).sum(axis=1)
    return sums


def any_number() -> Box:
    """Return the `reward_space` of rewards that are numbers."""
    return Box(-np.inf, np.inf, (), np.float64)
