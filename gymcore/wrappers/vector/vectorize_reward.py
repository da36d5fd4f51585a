"""Wrappers that change each batch of rewards by itself."""

from collections.abc import Callable
from typing import Any

from gymcore.core import ActType, ObsType, RewardWrapper
from gymcore.utils import RecordConstructorArgs
from gymcore.vector.layout import stack_rewards
from gymcore.vector.vector_env import ArrayType, VectorEnv, VectorRewardWrapper
from gymcore.wrappers import transform_reward as single
from gymcore.wrappers._values import require_function
from gymcore.wrappers.vector._twins import recordable_class, twin, whole_array_form


class TransformReward(VectorRewardWrapper[ObsType, ActType, ArrayType], RecordConstructorArgs):
    """Applies `func` to each whole array of rewards."""

    def __init__(self, env: VectorEnv, func: Callable[[ArrayType], ArrayType]) -> None:
        require_function("func", func)
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, func=func)
        VectorRewardWrapper.__init__(self, env)
        self.func = func

    def rewards(self, rewards: ArrayType) -> ArrayType:
        """Return `func(rewards)`."""
        return self.func(rewards)


class VectorizeTransformReward(
    VectorRewardWrapper[ObsType, ActType, ArrayType], RecordConstructorArgs
):
    """Applies a stateless `RewardWrapper` class, built with `kwargs`, to a batch.

    If the class has a `convert_batch` method, that gets whole arrays. Otherwise it is a loop.
    """

    def __init__(self, env: VectorEnv, wrapper: Any, **kwargs: Any) -> None:
        RecordConstructorArgs.__init__(self, wrapper=recordable_class(wrapper), **kwargs)
        VectorRewardWrapper.__init__(self, env)
        self.wrapper = twin(env, wrapper, RewardWrapper, kwargs)
        self._convert = whole_array_form(self.wrapper, "reward")

    def rewards(self, rewards: Any) -> Any:
        """Return the changed rewards, in a new array."""
        if self._convert is not None:
            return self._convert(rewards)
        return stack_rewards(list(map(self.wrapper.reward, rewards)))


class ClipReward(VectorizeTransformReward[ObsType, ActType, ArrayType]):
    """Clips rewards to a lower bound, an upper one, or both."""

    def __init__(self, env: VectorEnv, min_reward: Any = None, max_reward: Any = None) -> None:
        bounds = {"min_reward": min_reward, "max_reward": max_reward}
        RecordConstructorArgs.__init__(self, **bounds)
        super().__init__(env, single.ClipReward, **bounds)
