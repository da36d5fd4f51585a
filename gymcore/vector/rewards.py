"""Stacking the rewards of single envs, which are numbers or have the shape of a `reward_space`."""

from typing import Any

import numpy as np

from gymcore._internal.rewards import as_numbers, misfit, shape_of
from gymcore._internal.typing import Array
from gymcore.error import InvalidValue, NeedsSingleEnvs
from gymcore.spaces import Space
from gymcore.utils.pickling import pickled_as

#: The reward of an env that has not stepped. It is known by its identity, and fits any shape.
NO_REWARD = float("0")
_NUMBER_KEY = "gymcore.plain_reward"


def stack_rewards(rewards: list[Any], first: int = 0) -> Array:
    """Stack a number for each of the envs from `first` on. An error names the env at fault."""
    try:
        stacked = np.array(rewards)
        if stacked.ndim == 1 and stacked.dtype.kind in "biuf":
            return stacked.astype(float, copy=False)
    except ValueError:
        pass
    numbers = []
    for index, reward in enumerate(rewards, first):
        try:
            numbers.append(float(np.asarray(reward).item()))
        except (TypeError, ValueError):
            raise InvalidValue(f"env {index}: {misfit(reward, ())}") from None
    return np.array(numbers)


def stack_changed(rewards: list[Any], reward_space: Space | None) -> Array:
    """Stack what a wrapper's function has made of each env's reward, in the shape that it has."""
    if (shape := shape_of(reward_space)) and (stacked := as_numbers(rewards)) is not None:
        return stacked.astype(float, copy=False)
    for index, reward in enumerate(rewards) if shape else ():
        if (array := as_numbers(reward)) is None or array.shape != shape:
            raise InvalidValue(f"env {index}: {misfit(reward, shape)}")
    return stack_rewards(rewards)


def in_classes(rewards: Array, classes: list[Any]) -> list[Any]:
    """Return each reward in its class, or for an array in that class's dtype."""
    if rewards.ndim > 1:
        return [each.astype(cls) for each, cls in zip(rewards, classes, strict=True)]
    if np.nanmax(np.abs(rewards), initial=0) > 2**53:
        return [as_scalar(*pair) for pair in zip(rewards.tolist(), classes, strict=True)]
    return [cls(each) for each, cls in zip(rewards.tolist(), classes, strict=True)]


def as_scalar(value: float, cls: Any) -> Any:
    """Return a reward in a class of numbers, if that holds it."""
    exact = as_class(np.array(value), cls)
    return value if exact is None else cls(exact)


def as_class(rewards: Array, cls: Any) -> Array | None:
    """Return rewards in the dtype of a class of numbers, or None if that does not hold them."""
    if not issubclass(cls, int | np.integer | np.floating | np.bool_):
        return None
    with np.errstate(all="ignore"):
        exact = rewards.astype(cls)
    if exact.dtype.kind in "iu" and (np.abs(rewards) > 2**53).any():
        raise NeedsSingleEnvs("a batch's rewards are floats, which lose digits of such an integer")
    return exact if np.array_equal(exact, rewards, equal_nan=True) else None


@pickled_as("gymcore.vector:shaped rewards")
class ShapedRewards:
    """The rewards of envs that declare a shape. Envs' holders `stack`, and the batch `deliver`s.

    Gymnasium's wrappers can reduce a reward to a number without changing `reward_space`, as
    MO-Gymnasium's `LinearReward` does. So envs that give nothing but numbers are served as any
    others are. Their numbers travel in the infos, as the arrays already have the declared shape.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        #: What the envs have given so far. Both at once is an error.
        self.has_arrays = self.has_numbers = False

    @classmethod
    def of(cls, reward_space: Space | None) -> "ShapedRewards | None":
        """Return the holder of such rewards, or None if they are numbers."""
        return cls(shape) if (shape := shape_of(reward_space)) else None

    def stack(self, rewards: list[Any], infos: list[Any], first: int = 0) -> Array:
        """Stack the rewards of the envs from `first` on. An error names the env at fault."""
        stacked, numbers = np.zeros((len(rewards), *self.shape)), []
        for row, reward in enumerate(rewards):
            if reward is NO_REWARD:
                continue
            array = as_numbers(reward)
            if array is not None and array.shape == self.shape:
                stacked[row], self.has_arrays = array, True
            elif array is not None and not array.ndim:
                numbers.append((first + row, {_NUMBER_KEY: float(array)}))
            else:
                raise InvalidValue(f"env {first + row}: {misfit(reward, self.shape)}")
        if numbers and self.has_arrays:
            index, info = numbers[0]
            raise InvalidValue(f"env {index}: {misfit(info[_NUMBER_KEY], self.shape)}")
        infos += numbers
        return stacked

    def deliver(self, rewards: Array, infos: dict[str, Any], env_ids: Any = None) -> Array:
        """Return a batch's stacked rewards, or the numbers that this takes out of its infos."""
        self.has_arrays = self.has_arrays or (rewards.ndim > 1 and bool(rewards.any()))
        ids = range(len(rewards)) if env_ids is None else env_ids
        if _NUMBER_KEY in infos:
            numbers, row = infos.pop(_NUMBER_KEY), infos.pop(f"_{_NUMBER_KEY}").argmax()
            if self.has_arrays:
                raise InvalidValue(f"env {ids[row]}: {misfit(float(numbers[row]), self.shape)}")
            self.has_numbers = True
            return np.asarray(numbers, float)
        if self.has_numbers and self.has_arrays:
            self.has_numbers, row = False, np.argwhere(rewards)[0, 0]
            raise InvalidValue(
                f"env {ids[row]}: reward: found shape {self.shape}, where there have been numbers. "
                "Give the shape of reward_space in every step"
            )
        return np.zeros(len(rewards)) if self.has_numbers else rewards
