"""Batch forms of the wrappers that change each observation, action or reward by itself."""

from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn

import numpy as np

from gymcore._internal import patches
from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore._internal.typing import Array
from gymcore.core import ActionWrapper, ObservationWrapper, RewardWrapper
from gymcore.error import NeedsSingleEnvs
from gymcore.spaces import Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_values import assemble, leaves, stack_values, unstack
from gymcore.utils.data import copy_arrays
from gymcore.utils.pickling import pickled_as
from gymcore.vector import VectorEnv
from gymcore.vector.infos import final_observations
from gymcore.vector.rewards import stack_changed
from gymcore.wrappers import _weights, transform_action, transform_observation, transform_reward
from gymcore.wrappers.batched.base import FORMS, BatchedResults, BatchedWrapper
from gymcore.wrappers.utils import create_zero_array

_SCALARS = frozenset({float, np.float64, np.float32})
_INTEGERS = frozenset({int, np.int64, np.int32, bool, np.bool_})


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

    def apply(self, results: BatchedResults) -> None:
        """Convert the observations."""
        results.observations = self.wrapper.convert_batch(results.observations)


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
        kinds = results._reward_types
        if type(kinds) is list and np.float32 in kinds and len(set(kinds)) > 1:
            _refuse_mixed("the TransformReward inside", self._name, set(kinds))
        results.rewards = self.wrapper.convert_batch(results.rewards)
        if type(self.wrapper) is transform_reward.ClipReward:  # which returns NumPy's scalars
            results._reward_types = results.rewards.dtype.type


#: The form of each kind of wrapper, if it has `convert_batch`.
CONVERTERS: dict[type, type[BatchedWrapper]] = {
    ObservationWrapper: ConvertObservations,
    ActionWrapper: ConvertActions,
    RewardWrapper: ConvertRewards,
}


class _Calling(_Stateless):
    """Calls a function that was written for one env, once for each."""

    _settings: ClassVar[tuple[str, ...]] = ("func",)

    def _stack(self, space: Space, values: list[Any], mask: Array, is_read: bool) -> Any:
        """Stack the values of the envs in `mask`, in their own dtypes, as a wrapper gets them."""
        try:
            columns: Any = [values]
            if space.shape is None:
                parts = ([part for _, part in leaves(space, value)] for value in values)
                columns = list(zip(*parts, strict=True))
            stacked = list(map(np.array, columns))
        except (TypeError, ValueError, LookupError):
            stack_values(space, values)  # which names the misfit
            raise
        for column, whole in zip(columns, stacked, strict=True) if is_read else ():
            if whole.dtype.kind == "f" and len(dtypes := {np.asarray(x).dtype for x in column}) > 1:
                _refuse_mixed(f"the func of {self._name}", "what comes next", dtypes)
        return assemble(space, (_spread(column, mask) for column in stacked))


@pickled_as("gymcore.wrappers.batched:call on observations")
class CallOnObservations(_Calling, replaces=transform_observation.TransformObservation):
    """Calls `func` on each new observation."""

    #: Whether a wrapper further out computes with the results.
    _is_read = True

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return nothing, as it has no state."""
        return {}

    def apply(self, results: BatchedResults) -> None:
        """Convert the observations."""
        wrapper, new = self.wrapper, results.stepped | results.restarted
        each = final_observations(wrapper.env.observation_space, results.observations, new)[new]
        # Each result is copied at once, as the function may write the next into the same array.
        converted = [copy_arrays(wrapper.func(observation)) for observation in each]
        results.observations = self._stack(wrapper.observation_space, converted, new, self._is_read)


@pickled_as("gymcore.wrappers.batched:call on actions")
class CallOnActions(_Calling, replaces=transform_action.TransformAction):
    """Calls `func` on each action that will be used."""

    _passes_text = True

    def actions(self, actions: Any, stepped: Array) -> Any:
        """Convert the actions."""
        wrapper, inner = self.wrapper, self.wrapper.env.action_space
        each = zip(unstack(wrapper.action_space, actions), stepped.tolist(), strict=True)
        if converted := [copy_arrays(wrapper.func(action)) for action, is_used in each if is_used]:
            return self._stack(inner, converted, stepped, is_read=True)
        return stack_values(inner, [create_zero_array(inner)] * len(stepped))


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
        given = results.rewards[results.stepped]
        each = given if given.ndim > 1 else _as_scalars(given, results._reward_types)
        if converted := [copy_arrays(self.wrapper.func(reward)) for reward in each]:
            results._reward_types = list(map(type, converted))
            rewards = stack_changed(converted, self._space)
            # A wrapper further out computes in the dtype that it is given.
            if all(getattr(reward, "dtype", None) == np.float32 for reward in converted):
                rewards = rewards.astype(np.float32)
            results.rewards, self._shape = _spread(rewards, results.stepped), rewards.shape[1:]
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
        results._reward_types = float

    def set_attr(self, name: str, values: Sequence[Any]) -> None:
        """Give each env its weight."""
        if name == "weight":
            values = [_weights.read_weight(each, self.weight.shape[1:]) for each in values]
        super().set_attr(name, values)


def _refuse_mixed(source: str, reader: str, kinds: set[Any]) -> NoReturn:
    found = " and ".join(sorted(str(np.dtype(kind)) for kind in kinds))
    raise NeedsSingleEnvs(
        f"{source} returns {found} values for different envs, but {reader} computes on all of "
        "them in one dtype. Have it return one dtype"
    )


def _as_scalars(rewards: Array, kinds: Any) -> list[Any]:
    """Return rewards in the types that single envs would have them in, where those hold them."""
    values = rewards.tolist()
    if kinds is float:
        return values  # type: ignore[no-any-return]
    each = kinds if type(kinds) is list else [kinds] * len(values)
    return [
        kind(value) if kind in _SCALARS or (kind in _INTEGERS and value % 1 == 0) else value
        for kind, value in zip(each, values, strict=True)
    ]


def _spread(rows: Array, mask: Array) -> Array:
    """Give every env a row. Those outside `mask` repeat a neighbour's, which is a valid one."""
    return rows if len(rows) == len(mask) else rows[mask.cumsum() - 1]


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
