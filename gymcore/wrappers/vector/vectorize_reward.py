"""Wrappers that change each batch of rewards by itself."""

from collections.abc import Callable
from typing import Any

from gymcore._internal.checks import require_callable
from gymcore._internal.patches import is_unpatched
from gymcore._internal.rewards import reward_space_of
from gymcore._internal.typing import Array
from gymcore.core import ActType, ObsType, RewardWrapper
from gymcore.discovery.conversion import accept
from gymcore.spaces import Box
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.pickling import pickled_as
from gymcore.vector.rewards import stack_changed
from gymcore.vector.vector_env import ArrayType, BatchResult, VectorEnv, VectorRewardWrapper
from gymcore.wrappers import _weights
from gymcore.wrappers import transform_reward as single
from gymcore.wrappers.vector._adapters import (
    recordable_class,
    single_wrapper,
    whole_array_form,
)


class TransformReward(VectorRewardWrapper[ObsType, ActType, ArrayType], RecordConstructorArgs):
    """Applies `func` to each whole array of rewards.

    Args:
        env: The vector env to wrap.
        func: Turns the env's rewards into the agent's.
        single_reward_space: The space of one env's new reward, if `func` changes its shape.
    """

    snapshot_keys = ["func"]
    row_wise = True

    def __init__(
        self,
        env: VectorEnv,
        func: Callable[[ArrayType], ArrayType],
        single_reward_space: Box | None = None,
    ) -> None:
        require_callable("func", func)
        given = {}
        if single_reward_space is not None:
            space = accept("single_reward_space", single_reward_space, Box, "a Box")
            self.single_reward_space = given["single_reward_space"] = space
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, func=func, **given)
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

    Args:
        env: The vector env to wrap.
        wrapper: The class.
        **kwargs: Its arguments, apart from the env.
    """

    snapshot_keys = ["_convert", "wrapper"]
    row_wise = True

    def __init__(self, env: VectorEnv, wrapper: Any, **kwargs: Any) -> None:
        RecordConstructorArgs.__init__(self, wrapper=recordable_class(wrapper), **kwargs)
        VectorRewardWrapper.__init__(self, env)
        self.wrapper = single_wrapper(self, wrapper, RewardWrapper, kwargs)
        self._convert = whole_array_form(self.wrapper, "reward")
        self.single_reward_space = reward_space_of(self.wrapper)

    def rewards(self, rewards: Any) -> Any:
        """Return the changed rewards, in a new array."""
        if self._convert is not None and is_unpatched(self.wrapper, "reward"):
            return self._convert(rewards)
        return stack_changed(list(map(self.wrapper.reward, rewards)), self.single_reward_space)


class ClipReward(VectorizeTransformReward[ObsType, ActType, ArrayType]):
    """Clips rewards to a lower bound, an upper one, or both.

    Args:
        env: The vector env to wrap.
        min_reward: The lower bound, or None.
        max_reward: The upper bound, or None.

    Raises:
        InvalidBound: Neither bound is given, or the lower is above the upper.
    """

    def __init__(self, env: VectorEnv, min_reward: Any = None, max_reward: Any = None) -> None:
        bounds = {"min_reward": min_reward, "max_reward": max_reward}
        RecordConstructorArgs.__init__(self, **bounds)
        super().__init__(env, single.ClipReward, **bounds)


@pickled_as("gymcore.wrappers.vector:LinearReward")
class LinearReward(VectorRewardWrapper[ObsType, ActType, Array], RecordConstructorArgs):
    """Turns each env's reward into one number: the sum of its entries, each times that of `weight`.

    Args:
        env: The vector env to wrap, which must have a `single_reward_space`.
        weight: Numbers in the shape of that space, or a row of that shape for each env. Assign
            another at any time.

    Raises:
        InvalidValue: If the env's rewards are numbers, or `weight` does not fit them.
    """

    snapshot_keys = ["_weight"]

    def __init__(self, env: VectorEnv, weight: Any) -> None:
        VectorRewardWrapper.__init__(self, env)
        self._shape = _weights.require_shape(self.env, self.env.single_reward_space)
        self.weight = weight
        RecordConstructorArgs.__init__(self, weight=self._weight.tolist())
        self.single_reward_space = _weights.any_number()

    @property
    def weight(self) -> Array:
        """The weights, as float64."""
        return self._weight

    @weight.setter
    def weight(self, weight: Any) -> None:
        self._weight = _weights.read_weight(weight, self._shape, (self.num_envs, *self._shape))

    def rewards(self, rewards: Array) -> Array:
        """Return the weighted sums of a whole batch."""
        return _weights.weighted_rows(rewards, self._weight, self._shape)

    def recv(self) -> BatchResult[ObsType, Array]:
        """Return the first envs to be ready, each with its own weighted sum."""
        observations, rewards, terminated, truncated, infos = self._first_ready_env().recv()
        weight = (
            self._weight if self._weight.shape == self._shape else self._weight[infos["env_id"]]
        )
        sums = _weights.weighted_rows(rewards, weight, self._shape)
        return observations, sums, terminated, truncated, infos
