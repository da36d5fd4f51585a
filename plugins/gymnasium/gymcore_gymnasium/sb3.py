"""A gymcore batch as Stable-Baselines3's `VecEnv`."""

# Stable-Baselines3 is an extra, so the types must check with it and without it.
# mypy: disable-error-code="import-not-found, misc"

import copy
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from gymcore.error import InvalidValue, NeedsSingleEnvs, ResetNeeded
from gymcore.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from gymcore.utils.data import copy_or_share
from gymcore.utils.env_checker import data_equivalence
from gymcore.utils.pickling import pickled_as
from gymcore.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymcore.vector.infos import final_observations
from gymcore_gymnasium.bridge import Bridge, layers
from gymcore_gymnasium.endings import Info, SameStepInfos
from gymcore_gymnasium.spaces import space_to_gymnasium

_PYTHON_TYPES = (np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64))
_IMMUTABLE = frozenset({bool, int, float, str, np.float32, np.float64})
_ARRAY_SPACES = (Box, Discrete, MultiBinary, MultiDiscrete)
_TRUNCATED = "TimeLimit.truncated"
# These change nothing, so calling them in more envs than were asked for does no harm.
_QUERIES = {"action_masks", "compute_reward", "compute_terminated", "compute_truncated"}
# A batch has these in its own form, even if it holds no envs to call.
_ATTRIBUTE_METHODS = {"get_wrapper_attr", "has_wrapper_attr", "set_wrapper_attr"}


@pickled_as("gymcore_gymnasium:batch to sb3")
class SB3VecEnv(VecEnv):
    """The batch `batch`, giving what `DummyVecEnv` would give for its envs.

    Stable-Baselines3 expects an env to be reset in the step that ends its episode. Unless the
    batch does that itself, this resets those envs with a `reset_mask`.
    """

    def __init__(self, batch: VectorEnv[Any, Any, Any]) -> None:
        self.batch = batch
        self._reuses_arrays = getattr(batch.unwrapped, "copy", True) is False
        self._observed, acted = batch.single_observation_space, batch.single_action_space
        self._takes_bits = isinstance(acted, MultiBinary)
        self._actions: Any = None
        observations, actions = map(space_to_gymnasium, (self._observed, acted))
        super().__init__(batch.num_envs, observations, actions)
        self.metadata: dict[str, Any] = {**batch.metadata, **self.metadata}
        self.metadata.pop("autoreset_mode", None)
        self.spec = batch.spec

    @functools.cached_property
    def _same_step(self) -> SameStepInfos | None:
        resets_itself = self.batch.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP
        return SameStepInfos(self.batch) if resets_itself else None

    def reset(self) -> Any:
        """Reset every env, with the seeds and options that were set since the last reset."""
        seeds = self._seeds if any(seed is not None for seed in self._seeds) else None
        first = self._options[0]
        if all(
            each is first or data_equivalence(each, first, exact=True) for each in self._options
        ):
            observations, infos = self.batch.reset(seed=seeds, options=first or None)
            self.reset_infos = _split(infos, self.num_envs)
        else:
            observations = self._reset_one_by_one(seeds)
        self._reset_seeds()
        self._reset_options()
        return self._own(observations)

    def _reset_one_by_one(self, seeds: list[int | None] | None) -> Any:
        if len(self._options) != self.num_envs:
            raise InvalidValue(f"options: expected {self.num_envs}, found {len(self._options)}")
        for index, options in enumerate(self._options):
            masked = {**options, "reset_mask": np.arange(self.num_envs) == index}
            try:
                observations, infos = self.batch.reset(seed=seeds, options=dict(masked))
            except ResetNeeded:  # a mask needs observations for the other envs
                self.batch.reset(seed=seeds)
                observations, infos = self.batch.reset(seed=seeds, options=masked)
            self.reset_infos[index] = _split(infos, self.num_envs)[index]
        return observations

    def step_async(self, actions: Any) -> None:
        """Keep the actions for `step_wait`."""
        # A policy's bits are floats.
        self._actions = np.asarray(actions, np.int8) if self._takes_bits else actions

    def step_wait(self) -> tuple[Any, Any, Any, list[Info]]:
        """Step every env, and return `(observations, rewards, dones, infos)`."""
        stepper = self.batch if self._same_step is None else self._same_step
        observations, rewards, terminated, truncated, infos = stepper.step(self._actions)
        if rewards.ndim != 1:
            raise InvalidValue(
                f"rewards: expected one number per env, found shape {rewards.shape}. "
                "Put gymcore.wrappers.vector.LinearReward around the batch"
            )
        rewards, dones = rewards.astype(np.float32), terminated | truncated
        if infos:
            each = _split(infos, self.num_envs)
            for info in each:
                info[_TRUNCATED] = False
        else:
            each = [{_TRUNCATED: False} for _ in range(self.num_envs)]
        if ended := dones.nonzero()[0].tolist():
            are_truncated = np.logical_not(terminated[ended]).tolist()
            if self._same_step is not None:
                self._swap_final_infos(self._same_step, each, ended)
            else:
                observations = self._reset_ended(observations, dones, each, ended)
            for index, is_truncated in zip(ended, are_truncated, strict=True):
                each[index][_TRUNCATED] = is_truncated
        return self._own(observations), rewards, dones, each

    def _swap_final_infos(self, infos: SameStepInfos, each: list[Info], ended: list[int]) -> None:
        """Same-step autoreset gives the new episode's info, with the old one's inside it."""
        for index in ended:
            info = each[index]
            del info[_TRUNCATED]
            last = info.pop("final_obs")
            each[index], self.reset_infos[index] = infos.separate(info, index)
            each[index]["terminal_observation"] = last

    def _reset_ended(self, last: Any, dones: Any, each: list[Info], ended: list[int]) -> Any:
        final = final_observations(self._observed, last, dones)
        # Copies, because the reset may write into the same objects.
        for index in ended:
            info = each[index]
            if not _IMMUTABLE.issuperset(map(type, info.values())):
                info = each[index] = copy_or_share(info)
            is_own = isinstance(self._observed, _ARRAY_SPACES)
            info["terminal_observation"] = final[index] if is_own else copy_or_share(final[index])
        observations, infos = self.batch.reset(options={"reset_mask": dones})
        fresh = _split(infos, self.num_envs) if infos else None
        for index in ended:
            self.reset_infos[index] = {} if fresh is None else fresh[index]
        return observations

    def _own(self, observations: Any) -> Any:
        return copy.deepcopy(observations) if self._reuses_arrays else observations

    def close(self) -> None:
        """Close the batch."""
        self.batch.close()

    def get_images(self) -> Sequence[Any]:
        """Return each env's frame."""
        return list(self.batch.render() or [None] * self.num_envs)

    def _chosen(self, indices: VecEnvIndices) -> list[int]:
        every = range(self.num_envs)
        if indices is None:
            return list(every)
        return [every[i] for i in ([indices] if isinstance(indices, int | np.integer) else indices)]

    def _single_envs(self) -> Sequence[Any] | None:
        """Return the envs of a sync batch. A batch of another kind is asked through `call`."""
        bottom = self.batch.unwrapped
        return bottom.envs if isinstance(bottom, SyncVectorEnv) else None

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return an attribute of the chosen envs. A method is not called."""
        chosen = self._chosen(indices)
        if attr_name == "render_mode":  # a wrapper of the batch may have changed it
            return [self.batch.render_mode] * len(chosen)
        if (envs := self._single_envs()) is not None:
            return [envs[index].get_wrapper_attr(attr_name) for index in chosen]
        try:
            values = self.batch.call("get_wrapper_attr", attr_name)
        except NeedsSingleEnvs:
            if self._is_lane_method(attr_name):  # `get_attr` would call it
                raise
            values = self.batch.get_attr(attr_name)
        return [values[index] for index in chosen]

    def has_attr(self, attr_name: str) -> bool:
        """Tell whether the envs have an attribute."""
        try:
            return all(self.batch.call("has_wrapper_attr", attr_name))
        except NeedsSingleEnvs:
            return self._is_lane_method(attr_name) or bool(super().has_attr(attr_name))

    def _is_lane_method(self, name: str) -> bool:
        """Tell whether a compiled batch, which holds no envs to ask, offers the method `name`."""
        return name in getattr(self.batch.unwrapped, "lane_methods", ())

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of the chosen envs, on the layer that has it."""
        chosen = set(self._chosen(indices))
        if (envs := self._single_envs()) is not None:
            for index in chosen:
                envs[index].set_wrapper_attr(attr_name, value)
        elif len(chosen) == self.num_envs:
            self.batch.set_attr(attr_name, [value] * self.num_envs)
        else:
            if not self.has_attr(attr_name):
                raise NeedsSingleEnvs(
                    f"{self.batch} can create {attr_name!r} only in all of its envs"
                )
            present = enumerate(self.get_attr(attr_name))
            self.batch.set_attr(attr_name, [value if i in chosen else old for i, old in present])

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of the chosen envs."""
        chosen = self._chosen(indices)
        if (envs := self._single_envs()) is not None:
            return [envs[i].get_wrapper_attr(method_name)(*args, **kwargs) for i in chosen]
        if method_name in _ATTRIBUTE_METHODS:
            results: list[Any] = getattr(self, f"_{method_name}")(chosen, *args, **kwargs)
            return results
        if len(set(chosen)) < self.num_envs and method_name not in _QUERIES:
            raise NeedsSingleEnvs(f"{self.batch} can call {method_name}() only in all of its envs")
        every = self.batch.call(method_name, *args, **kwargs)
        return [every[index] for index in chosen]

    def _get_wrapper_attr(self, chosen: list[int], name: str) -> list[Any]:
        return self.get_attr(name, chosen)

    def _has_wrapper_attr(self, chosen: list[int], name: str) -> list[bool]:
        try:
            found = self.batch.call("has_wrapper_attr", name)
        except NeedsSingleEnvs:
            return [self.has_attr(name)] * len(chosen)
        return [found[index] for index in chosen]

    def _set_wrapper_attr(
        self, chosen: list[int], name: str, value: Any, *, force: bool = True
    ) -> list[bool]:
        are_set = [True] * len(chosen) if force else self._has_wrapper_attr(chosen, name)
        if indices := [index for index, is_set in zip(chosen, are_set, strict=True) if is_set]:
            self.set_attr(name, value, indices)
        return are_set

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Tell for each chosen env whether it is inside a `wrapper_class`, of either library."""
        chosen = self._chosen(indices)
        if (envs := self._single_envs()) is not None:
            return [any(isinstance(w, wrapper_class) for w in _all_layers(envs[i])) for i in chosen]
        given = self.spec.kwargs if self.spec else {}
        is_bare = not (self.spec and self.spec.additional_wrappers) and "wrappers" not in given
        is_native = given.get("vectorization_mode") == "vector_entry_point"
        if is_bare and is_native and not isinstance(self.batch.unwrapped, Bridge):
            return [False] * len(chosen)  # a plugin's own batch holds no wrappers
        try:
            stacks = self.batch.call("__str__")  # envs in other processes can only be described
        except (NeedsSingleEnvs, NotImplementedError):
            return [False] * len(chosen)
        return [f"<{wrapper_class.__name__}<" in stacks[index] for index in chosen]


def _all_layers(env: Any) -> Iterator[Any]:
    for layer in layers(env):
        yield layer
        if isinstance(layer, Bridge):
            yield from _all_layers(layer.bridged)


def _split(infos: Info | list[Info], count: int) -> list[Info]:
    """Turn a batch's columns and masks into a new dict for each env."""
    if isinstance(infos, list):
        return [dict(info) for info in infos]
    each: list[Info] = [{} for _ in range(count)]
    masks = {f"_{key}" for key in infos}
    for key, column in infos.items():
        if key in masks:
            continue
        if isinstance(column, dict):
            column = _split(column, count)
        elif isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype in _PYTHON_TYPES:
            column = column.tolist()
        given = infos.get(f"_{key}")
        for index in range(count) if given is None else given.nonzero()[0].tolist():
            each[index][key] = column[index]
    return each
