"""Batch forms of the wrappers that change each observation, action or reward by itself."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from gymcore._internal import patches
from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore._internal.typing import Array
from gymcore.core import ActionWrapper, ObservationWrapper, RewardWrapper
from gymcore.spaces import Box, Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_values import stack_values, unstack
from gymcore.utils.data import copy_arrays
from gymcore.utils.pickling import pickled_as
from gymcore.vector import VectorEnv
from gymcore.vector.array_vector_env import Own
from gymcore.vector.infos import final_observations
from gymcore.vector.rewards import as_class, stack_changed
from gymcore.wrappers import _weights, transform_action, transform_observation, transform_reward
from gymcore.wrappers.batched import own_values
from gymcore.wrappers.batched.base import FORMS, BatchedResults, BatchedWrapper
from gymcore.wrappers.utils import create_zero_array

_MOVING = transform_observation.FilterObservation, transform_observation.ReshapeObservation
_WIDE = frozenset({float, np.float64, int, np.int64})


def _observe_each(wrapper: Any, results: BatchedResults, observations: Any) -> None:
    """Have the wrapper itself convert the new observations."""
    # Each result is copied at once, as a function may write the next into the same array.
    converted = [copy_arrays(wrapper.observation(each)) for each in observations]
    own_values.set_observations(results, wrapper, converted)


def _set_rewards(results: BatchedResults, rewards: list[Any], space: Space | None) -> None:
    """Take over a reward for each env that has stepped."""
    stacked = stack_changed(rewards, space)
    # A wrapper further out computes in the dtype that it is given.
    if all(getattr(reward, "dtype", None) == np.float32 for reward in rewards):
        stacked = stacked.astype(np.float32)
    results.rewards, results._own_rewards = own_values.spread(stacked, results.stepped), rewards


class _Stateless(BatchedWrapper):
    """All envs have the same wrapper, so its methods can be called for them."""

    def get_attr(self, name: str) -> Sequence[Any]:
        return self._for_each_env(name, getattr(self.wrapper, name))


class _Converting(_Stateless):
    """Calls the wrapper's `convert_batch`."""

    @classmethod
    def _refusal(cls, wrapper: Any) -> str | None:
        if type(wrapper) in FORMS and not patches.is_core_code(wrapper.func):
            return "its func has been replaced"
        return None


@pickled_as("gymcore.wrappers.batched:convert observations")
class ConvertObservations(_Converting):
    """The form of an `ObservationWrapper` that has `convert_batch`."""

    def _needs(self, outer: Own) -> Own:
        if type(self.wrapper) is transform_observation.FlattenObservation:  # which casts
            return Own.NOTHING
        return outer if type(self.wrapper) in _MOVING else Own.DTYPES

    def apply(self, results: BatchedResults) -> None:
        """Convert the observations."""
        if self.wrapper.observation_space.shape == () and isinstance(
            self.wrapper.observation_space, Box
        ):
            new, space = results.stepped | results.restarted, self.wrapper.env.observation_space
            own = final_observations(space, results.observations, new)[new]
            _observe_each(
                self.wrapper, results, own
            )  # which may be arrays without axes, or numbers
        else:
            results.observations = self.wrapper.convert_batch(results.observations)

    def _apply_to_own(self, results: BatchedResults, own: Array, outer: Own) -> None:
        new, space = results.stepped | results.restarted, self.wrapper.env.observation_space
        results.observations, mixed = own_values.stack(space, each := own[new].tolist(), new)
        if mixed or (Own.OBJECTS in outer and type(self.wrapper) in _MOVING):
            return _observe_each(self.wrapper, results, each)
        return self.apply(results)


@pickled_as("gymcore.wrappers.batched:convert actions")
class ConvertActions(_Converting):
    """The form of an `ActionWrapper` that has `convert_batch`."""

    _passes_text = True

    def actions(self, actions: Any, stepped: Array) -> Any:
        """Check and convert the actions. As around a single env, they are not cast."""
        accepted = getattr(self.wrapper, "_accepted", None)
        space = self.wrapper.action_space if accepted is None else accepted
        return self.wrapper.convert_batch(check_action(space, actions, len(stepped)))


@pickled_as("gymcore.wrappers.batched:convert rewards")
class ConvertRewards(_Converting):
    """The form of a `RewardWrapper` that has `convert_batch`."""

    _passes_text = True

    def apply(self, results: BatchedResults) -> None:
        """Convert the rewards."""
        given, own = results.rewards, results._own_rewards
        is_core = type(self.wrapper) in FORMS
        if type(own) is list and not is_core and _WIDE.issuperset(map(type, own)):
            own = own if results._is_read_by_function else float
        # An author's `reward` may give any class, which a function can tell.
        if type(own) is list or (results._is_read_by_function and not is_core):
            if each := own_values.each_reward(given[results.stepped], own):
                _set_rewards(results, self._convert_each(each), reward_space_of(self.wrapper))
            return
        if given.ndim == 1 and own is not float and (is_core or own not in _WIDE):
            given = given if (exact := as_class(given, own)) is None else exact
        results.rewards = converted = self.wrapper.convert_batch(given)
        results._own_rewards = np.asarray(converted).dtype.type
        if results._own_rewards is not np.float32:
            results.rewards = np.asarray(converted, float)

    def _convert_each(self, rewards: list[Any]) -> list[Any]:
        """Convert the rewards of each class together."""
        places: dict[type, list[int]] = {}
        for index, reward in enumerate(rewards):
            places.setdefault(type(reward), []).append(index)
        converted = list(rewards)
        for cls, indices in places.items():
            given = [rewards[index] for index in indices]
            if type(self.wrapper) in FORMS and issubclass(cls, int | float | np.generic):
                found = self.wrapper.convert_batch(np.array(given))
            else:
                found = map(self.wrapper.reward, given)
            for index, reward in zip(indices, found, strict=True):
                converted[index] = reward
        return converted


#: The form of each kind of wrapper, if it has `convert_batch`.
CONVERTERS: dict[type, type[BatchedWrapper]] = {
    ObservationWrapper: ConvertObservations,
    ActionWrapper: ConvertActions,
    RewardWrapper: ConvertRewards,
}


class _Calling(_Stateless):
    """Calls a function that was written for one env, once for each."""

    _settings: ClassVar[tuple[str, ...]] = ("func",)


@pickled_as("gymcore.wrappers.batched:call on observations")
class CallOnObservations(_Calling, replaces=transform_observation.TransformObservation):
    """Calls `func` on each new observation."""

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return nothing, as it has no state."""
        return {}

    def _needs(self, outer: Own) -> Own:
        return Own.OBJECTS

    def apply(self, results: BatchedResults) -> None:
        """Convert the observations."""
        new, space = results.stepped | results.restarted, self.wrapper.env.observation_space
        self._apply_to_own(
            results, final_observations(space, results.observations, new), Own.NOTHING
        )

    def _apply_to_own(self, results: BatchedResults, own: Array, outer: Own) -> None:
        _observe_each(self.wrapper, results, own[results.stepped | results.restarted])


@pickled_as("gymcore.wrappers.batched:call on actions")
class CallOnActions(_Calling, replaces=transform_action.TransformAction):
    """Calls `func` on each action that will be used."""

    _passes_text = _takes_lists = True

    def actions(self, actions: Any, stepped: Array, as_lists: bool = False) -> Any:
        """Convert the actions. A leaf that is no row of an array may stay a list."""
        wrapper, inner = self.wrapper, self.wrapper.env.action_space
        each = zip(unstack(wrapper.action_space, actions), stepped.tolist(), strict=True)
        if not (converted := [copy_arrays(wrapper.func(x)) for x, is_used in each if is_used]):
            return stack_values(inner, [create_zero_array(inner)] * len(stepped))
        stacked, mixed = own_values.stack(inner, converted, stepped)
        if any(dtype.kind == "f" for dtype in mixed):
            own_values.refuse_dtypes(f"the env inside {self._name}", mixed)
        return own_values.with_lists(inner, stacked, converted, stepped) if as_lists else stacked


@pickled_as("gymcore.wrappers.batched:call on rewards")
class CallOnRewards(_Calling, replaces=transform_reward.TransformReward):
    """Calls `func` on the reward of each env that has stepped."""

    _passes_text = True

    def __init__(self, wrapper: Any, batch: VectorEnv) -> None:
        super().__init__(wrapper, batch)
        self._space = reward_space_of(wrapper)
        #: The shape of what `func` has returned last, which may not be the declared one.
        self._shape = shape_of(self._space)

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the shape of the rewards."""
        return {"_shape": self._shape}

    def apply(self, results: BatchedResults) -> None:
        """Convert the rewards."""
        each = own_values.each_reward(results.rewards[results.stepped], results._own_rewards)
        if converted := [copy_arrays(self.wrapper.func(reward)) for reward in each]:
            _set_rewards(results, converted, self._space)
            self._shape = results.rewards.shape[1:]
        elif results.rewards.shape[1:] != self._shape:
            results.rewards = np.zeros((len(results.stepped), *self._shape))


@pickled_as("gymcore.wrappers.batched:linear reward")
class LinearReward(BatchedWrapper, replaces=transform_reward.LinearReward):
    """Weights each env's reward by its own `weight`."""

    _passes_text = True

    def __init__(self, wrapper: Any, batch: VectorEnv) -> None:
        super().__init__(wrapper, batch)
        self.weight = np.repeat(wrapper.weight[None], batch.num_envs, 0)

    def apply(self, results: BatchedResults) -> None:
        """Sum the rewards."""
        shape = self.weight.shape[1:]
        results.rewards = _weights.weighted_rows(results.rewards, self.weight, shape)
        results._own_rewards = float

    def set_attr(self, name: str, values: Sequence[Any]) -> None:
        """Give each env its weight."""
        if name == "weight":
            values = [_weights.read_weight(each, self.weight.shape[1:]) for each in values]
        super().set_attr(name, values)


def _register(form: type[BatchedWrapper], *classes: type) -> None:
    for cls in classes:
        FORMS[cls] = form
        patches.watch(cls)


_register(
    ConvertObservations,
    transform_observation.DiscretizeObservation,
    transform_observation.DtypeObservation,
    transform_observation.FilterObservation,
    transform_observation.FlattenObservation,
    transform_observation.GrayscaleObservation,
    transform_observation.RescaleObservation,
    transform_observation.ReshapeObservation,
)
_register(CallOnObservations, transform_observation.ResizeObservation)
_register(
    ConvertActions,
    transform_action.ClipAction,
    transform_action.DiscretizeAction,
    transform_action.RescaleAction,
)
_register(ConvertRewards, transform_reward.ClipReward)
