"""A reward that has no `reward_space`, as the sync backend takes it."""

from types import NoneType
from typing import Any

import numpy as np

from gymcore.error import InvalidValue
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import arrays
from gymcore_compiler.frontend.values import Value
from gymcore_compiler.runtime import types


def as_number(b: Builder, reward: Value) -> Value:
    """Return the number in a reward, which is no union."""
    if reward.type.cls in (NoneType, dict):
        b.fail(InvalidValue, f"reward: expected a number, found {types.describe_type(reward.type)}")
    has_axes = isinstance(reward.type, types.Array) and reward.type.shape
    is_listed = has_axes or reward.type.cls in (list, tuple)
    return b.call(_only_number if is_listed else arrays.number_of, reward)


def _only_number(reward: Any) -> Any:
    numbers = np.asarray(reward)
    if numbers.size != 1:
        raise InvalidValue("reward: expected a number. For several, give the env a reward_space")
    return np.ravel(numbers)[0]
