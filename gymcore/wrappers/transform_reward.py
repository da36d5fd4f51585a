"""Wrappers that change each reward by itself."""

from collections.abc import Callable
from typing import Any, SupportsFloat

import numpy as np

from gymcore._checks import describe
from gymcore.core import ActType, Env, ObsType, RewardWrapper
from gymcore.error import InvalidBound
from gymcore.utils import RecordConstructorArgs
from gymcore.wrappers._values import require_function

__all__ = ["ClipReward", "TransformReward"]


class TransformReward(RewardWrapper[ObsType, ActType], RecordConstructorArgs):
    """Applies `func` to each reward."""

    def __init__(self, env: Env[ObsType, ActType], func: Callable[[Any], SupportsFloat]) -> None:
        require_function("func", func)
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, func=func)
        RewardWrapper.__init__(self, env)
        self.func = func

    def reward(self, reward: SupportsFloat) -> SupportsFloat:
        """Return `func(reward)`."""
        return self.func(reward)


class ClipReward(TransformReward[ObsType, ActType]):
    """Clips rewards to a lower bound, an upper one, or both."""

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
        """Clip the values."""
        return np.clip(values, *self._bounds)
