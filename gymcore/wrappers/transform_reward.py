"""Wrappers that change each reward by itself."""

from collections.abc import Callable
from typing import Any, SupportsFloat

import numpy as np

from gymcore._internal.checks import describe, require_callable
from gymcore._internal.rewards import reward_space_of
from gymcore._internal.typing import Array
from gymcore.core import ActType, Env, ObsType, RewardWrapper
from gymcore.discovery.conversion import accept
from gymcore.error import InvalidBound, InvalidValue
from gymcore.spaces import Box
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.pickling import pickled_as
from gymcore.wrappers import _weights

__all__ = ["ClipReward", "LinearReward", "TransformReward"]

# Python clips one of these to such bounds as NumPy does, in a tenth of the time.
_DOUBLES, _PLAIN = (float, np.float64), (int, float, type(None))


class TransformReward(RewardWrapper[ObsType, ActType], RecordConstructorArgs):
    """Applies `func` to each reward.

    Args:
        env: The env to wrap.
        func: Turns the env's reward into the agent's.
        reward_space: The space of the new rewards, if `func` changes their shape.
    """

    snapshot_keys = ["func"]

    def __init__(
        self,
        env: Env[ObsType, ActType],
        func: Callable[[Any], Any],
        reward_space: Box | None = None,
    ) -> None:
        require_callable("func", func)
        given = {}
        if reward_space is not None:
            self.reward_space = accept("reward_space", reward_space, Box, "a Box")
            given["reward_space"] = self.reward_space
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, func=func, **given)
        RewardWrapper.__init__(self, env)
        self.func = func

    def reward(self, reward: Any) -> Any:
        """Return `func(reward)`."""
        return self.func(reward)


class ClipReward(TransformReward[ObsType, ActType]):
    """Clips rewards to a lower bound, an upper one, or both.

    Args:
        env: The env to wrap.
        min_reward: The lower bound, or None.
        max_reward: The upper bound, or None.

    Raises:
        InvalidBound: Neither bound is given, or the lower is above the upper.
    """

    snapshot_keys = ["_bounds"]

    def __init__(
        self, env: Env[ObsType, ActType], min_reward: Any = None, max_reward: Any = None
    ) -> None:
        RecordConstructorArgs.__init__(self, min_reward=min_reward, max_reward=max_reward)
        given = [np.asarray(bound) for bound in (min_reward, max_reward) if bound is not None]
        are_numbers = given and all(bound.dtype.kind in "iuf" for bound in given)
        if not are_numbers or not (given[0] <= given[-1]).all():
            raise InvalidBound(
                "expected min_reward <= max_reward, or one of them, "
                f"found {describe(min_reward)} and {describe(max_reward)}"
            )
        self._bounds = min_reward, max_reward
        super().__init__(env, self.convert_batch)

    def convert_batch(self, values: Any) -> Any:
        """Clip the values.

        Args:
            values: The values, with a leading axis for the sub-environments.
        """
        low, high = self._bounds
        if type(values) in _DOUBLES and type(low) in _PLAIN and type(high) in _PLAIN:
            clipped = low if low is not None and values < low else values
            clipped = high if high is not None and clipped > high else clipped
            if clipped or 0 not in self._bounds:  # or else NumPy chooses the zero's sign
                return np.float64(clipped)
        return np.clip(values, low, high)


@pickled_as("gymcore.wrappers:LinearReward")
class LinearReward(RewardWrapper[ObsType, ActType], RecordConstructorArgs):
    """Turns each reward into one number: the sum of its entries, each times that of `weight`.

    Args:
        env: The env to wrap, which must have a `reward_space`.
        weight: Numbers in the shape of that space. Assign another at any time.

    Raises:
        InvalidValue: If the env's rewards are numbers, or `weight` does not fit them.
    """

    snapshot_keys = ["_weight"]

    def __init__(self, env: Env[ObsType, ActType], weight: Any) -> None:
        RewardWrapper.__init__(self, env)
        shape = _weights.require_shape(self.env, reward_space_of(self.env))
        self._weight = _weights.read_weight(weight, shape)
        RecordConstructorArgs.__init__(self, weight=self._weight.tolist())
        self.reward_space = _weights.any_number()

    @property
    def weight(self) -> Array:
        """The weights, as float64."""
        return self._weight

    @weight.setter
    def weight(self, weight: Any) -> None:
        self._weight = _weights.read_weight(weight, self._weight.shape)

    def reward(self, reward: Any) -> SupportsFloat:
        """Return the weighted sum."""
        if np.shape(reward) != self._weight.shape:
            raise InvalidValue(
                f"LinearReward: expected a reward of shape {self._weight.shape}, as in "
                f"reward_space, found shape {np.shape(reward)}"
            )
        return float((np.asarray(reward) * self._weight).ravel().sum())
