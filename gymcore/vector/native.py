"""The base of a plugin's own batch, which steps many envs at once in an engine or in NumPy."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from gymcore import logger
from gymcore._internal.checks import describe, require_integer
from gymcore._internal.rewards import shape_of
from gymcore._internal.typing import Array
from gymcore.core import ActType, ObsType
from gymcore.discovery.conversion import accept
from gymcore.error import InvalidValue, NeedsSingleEnvs, SnapshotError
from gymcore.spaces import Box, Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_spaces import batch_space
from gymcore.spaces.batched_values import assemble, create_empty_array, leaves, stack_values
from gymcore.spaces.space import ArraySpace, as_space
from gymcore.vector import arguments
from gymcore.vector.array_vector_env import ArrayVectorEnv
from gymcore.vector.infos import add_infos
from gymcore.vector.status import BatchStatus
from gymcore.vector.vector_env import AutoresetMode, BatchResult

#: An array for each key with a row for each of some envs, or a dict for each of those envs.
_Infos: TypeAlias = dict[str, Any] | Sequence[dict[str, Any]]
_NO_LIMIT = np.iinfo(np.int64).max
_ONE = np.array(1)  # a Python number would be converted at each step
_SAME_STEP = AutoresetMode.SAME_STEP  # looking up a member of an enum shows in a light step


class _NoEnvs:
    """Says why there is no `envs`, unless a subclass defines or assigns one."""

    def __get__(self, batch: Any, owner: type | None = None) -> Any:
        if batch is None:
            return self
        raise NeedsSingleEnvs(f"{type(batch).__name__} keeps no single envs, so it has no `envs`")


class NativeVectorEnv(ArrayVectorEnv[ObsType, ActType]):
    """The base of a plugin's own vector env, which implements `reset_envs` and `step_envs`.

    This class checks arguments, seeds each env's `generator`, and does the time limit, autoreset
    and final observations. A subclass's attributes are saved in snapshots, as an env's are.
    For a `render_mode`, it lists that in `metadata["render_modes"]`, and writes `render_env`.
    With a `reward_space`, `step_envs` returns a row of that shape for each env.

    Args:
        num_envs: The number of sub-environments.
        observation_space: The observations of one sub-environment.
        action_space: The actions of one sub-environment.
        max_episode_steps: The time limit, or None for none.
        autoreset_mode: When a sub-environment whose episode has ended is reset.
        render_mode: One of `metadata["render_modes"]`, or None.
        reward_space: The rewards of one sub-environment, if each is an array and not a number.

    Raises:
        NeedsSingleEnvs: The render mode is `"human"`, or is not listed.
    """

    snapshot_keys = []
    envs: Any = _NoEnvs()

    def __init__(
        self,
        num_envs: int,
        observation_space: Space,
        action_space: Space,
        *,
        max_episode_steps: int | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        reward_space: Space | None = None,
    ) -> None:
        # `make` adds the window to a single env, and has the error for an unknown mode.
        modes = None, *self.metadata.get("render_modes", ())
        if render_mode == "human" or render_mode not in modes:
            raise NeedsSingleEnvs(f"{type(self).__name__} has no render mode {render_mode!r}")
        self.render_mode = render_mode
        self.num_envs = count = require_integer("num_envs", num_envs, 1, arguments.MAX_ENVS)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._show_observation_space(_read_space("observation_space", observation_space))
        self.single_action_space = _read_space("action_space", action_space)
        if reward_space is not None:
            self.single_reward_space = accept("reward_space", reward_space, Box, "a Box")
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self._status, self._all = BatchStatus(count, self.autoreset_mode), np.arange(count)
        self._limits = np.full(count, _read_limit(max_episode_steps))
        self._elapsed = np.zeros(count, np.int64)
        self._observations = create_empty_array(self.single_observation_space, count)
        self._seeds = [int.from_bytes(os.urandom(16)) for _ in range(count)]
        self._generators: list[np.random.Generator | None] = [None] * count

    def reset_envs(
        self, indices: Array, seeds: list[int | None], options: dict[str, Any] | None
    ) -> tuple[ObsType, _Infos]:
        """Start an episode in some sub-environments.

        Args:
            indices: Their indices, which ascend and are never empty.
            seeds: A seed or None for each. `generator` has been seeded already, so only an engine
                with generators of its own needs them.
            options: The options of `reset`, without `reset_mask`.

        Returns:
            Their observations and infos. The infos are an array for each key, with a row for each
            of `indices` and perhaps a `"_key"` mask, or else a list of each env's dict.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define reset_envs()")

    def step_envs(self, indices: Array, actions: ActType) -> tuple[ObsType, Any, Any, Any, _Infos]:
        """Step some sub-environments.

        Args:
            indices: Their indices.
            actions: An action for each of them.

        Returns:
            `(observations, rewards, terminated, truncated,
            infos)`, with a row for each of `indices`. A single reward or flag applies to all, so
            return False for `truncated` unless the task truncates by itself.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define step_envs()")

    def render_env(self, index: int) -> Any:
        """Return a frame of env `index`, in the batch's `render_mode`.

        Args:
            index: The index of the sub-environment.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define render_env()")

    def generator(self, index: int) -> np.random.Generator:
        """Return the `np_random` of env `index`.

        Args:
            index: The index of the sub-environment.
        """
        if (generator := self._generators[index]) is None:
            generator = self._generators[index] = np.random.default_rng(self._seeds[index])
        return generator

    @property
    def has_reset(self) -> bool:
        """Whether the envs have begun their first episodes."""
        return self._status.started

    def resume(self, observations: Sequence[Any], ended: Sequence[bool]) -> None:
        """Continue from a state that the subclass has loaded, at the end of `copy_from_envs`.

        Args:
            observations: The latest observation of each sub-environment.
            ended: Marks those that await a reset.
        """
        self._store(self._all, stack_values(self._space_of_results(), observations))
        self._status.restore(True, None, ended)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`."""
        request = arguments.read_reset(self.num_envs, seed, options)
        self._status.check_reset(request.mask)
        indices = self._all if request.mask is None else np.flatnonzero(request.mask)
        seeds = list(map(request.seed_of, indices.tolist()))
        try:
            for index, each in zip(indices, seeds, strict=True):
                if each is not None:
                    self._seeds[index], self._generators[index] = each, None
            infos = self._restart(indices, seeds, request.options, {})
        except BaseException as error:
            self._status.note_failure(error)
            raise
        self._status.note_reset(request.mask)
        return _take_rows(self.single_observation_space, self._observations, self._all), infos

    def _restart(
        self, indices: Array, seeds: list[Any], options: Any, infos: dict[str, Any]
    ) -> dict[str, Any]:
        observations, first_infos = self.reset_envs(indices, seeds, options)
        self._store(indices, observations)
        self._elapsed[indices] = 0
        return add_infos(infos, first_infos, indices, self.num_envs)

    def step(self, actions: Any) -> BatchResult[ObsType, Array]:
        """Step each env, or reset it, as the autoreset mode says."""
        status, count = self._status, self.num_envs
        status.check_step()
        actions = check_action(self.single_action_space, actions, count)
        due = status.ended.nonzero()[0]
        moving = (~status.ended).nonzero()[0] if len(due) else self._all
        try:
            rewards, terminated, truncated, step_infos = self._advance(moving, actions)
            self._elapsed += _ONE
            truncated |= self._elapsed >= self._limits
            if len(due):
                truncated[due] = False
            ended = terminated | truncated
            if self.autoreset_mode is _SAME_STEP and np.count_nonzero(ended):
                observations, infos = self._reset_in_same_step(
                    self._observations, step_infos, ended
                )
                return observations, rewards, terminated, truncated, infos
            status.ended, infos = ended, add_infos({}, step_infos, moving, count)
            if len(due):
                self._restart(due, [None] * len(due), None, infos)
        except BaseException as error:
            status.note_failure(error)
            raise
        observations = _take_rows(self.single_observation_space, self._observations, self._all)
        return observations, rewards, terminated, truncated, infos

    def _select_infos(self, infos: _Infos, mask: Array) -> dict[str, Any]:
        return add_infos({}, infos, self._all, self.num_envs, mask)

    def _reset_ended(self, observations: Any, ended: Array) -> tuple[Any, dict[str, Any]]:
        due = ended.nonzero()[0]
        infos = self._restart(due, [None] * len(due), None, {})
        self._status.note_reset(None)
        return _take_rows(self.single_observation_space, self._observations, self._all), infos

    def _advance(self, indices: Array, actions: Any) -> tuple[Array, Array, Array, _Infos]:
        """Step these envs. Return the whole batch's rewards and flags, and these envs' infos."""
        count, space = self.num_envs, self.single_action_space
        reward_space = self.single_reward_space
        rewards = np.zeros(count if reward_space is None else (count, *shape_of(reward_space)))
        terminated, truncated = np.zeros(count, bool), np.zeros(count, bool)
        if not len(indices):
            return rewards, terminated, truncated, {}
        rows: Any = ... if indices is self._all else indices
        actions = _take_rows(space, actions, indices)  # a copy, which `step_envs` may edit
        observations, given, terminated[rows], is_cut, infos = self.step_envs(indices, actions)
        try:
            # A row or a column would be broadcast over all the others.
            if reward_space is not None and np.shape(given) != indices.shape + rewards.shape[1:]:
                raise ValueError
            rewards[rows] = given
        except ValueError:
            raise InvalidValue(
                f"{type(self).__name__} rewards: expected shape "
                f"{indices.shape + rewards.shape[1:]}, a row for each of the indices, as in its "
                f"reward_space, found {describe(given)}"
            ) from None
        if is_cut is not False:
            truncated[rows] = is_cut
        self._store(indices, observations)
        return rewards, terminated, truncated, infos

    def _store(self, indices: Array, observations: Any) -> None:
        if type(self._observations) is np.ndarray:
            self._store_rows(self._observations, indices, observations)
            return
        space = self.single_observation_space
        pairs = zip(leaves(space, self._observations), leaves(space, observations), strict=True)
        for (_, whole), (_, given) in pairs:
            self._store_rows(whole, indices, given)

    def _store_rows(self, whole: Array, indices: Array, given: Any) -> None:
        part, shape = np.asarray(given), indices.shape + whole.shape[1:]
        if part.shape != shape or (whole.dtype.kind != "f" and part.dtype.kind == "f"):
            raise InvalidValue(
                f"{type(self).__name__} observations: expected {whole.dtype} values of shape "
                f"{shape}, a row for each of the indices, found {part.dtype} of {part.shape}"
            )
        whole[... if indices is self._all else indices] = part

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return each env's frame, spaces, render mode, generator, seed or time limit.

        A subclass whose envs have more serves that, and passes on the rest.
        """
        if name == "render":
            return self._render()
        if name in ("observation_space", "action_space"):
            return (getattr(self, f"single_{name}"),) * self.num_envs
        if name == "reward_space" and self.single_reward_space is not None:
            return (self.single_reward_space,) * self.num_envs
        if name == "render_mode":
            return (self.render_mode,) * self.num_envs
        if name == "_max_episode_steps":
            return tuple(None if each == _NO_LIMIT else each for each in self._limits.tolist())
        if name == "_elapsed_steps":
            return tuple(self._elapsed.tolist())
        if name == "np_random":
            return tuple(map(self.generator, range(self.num_envs)))
        if name == "np_random_seed":
            return tuple(self._seeds)
        raise NeedsSingleEnvs(
            f"the envs of {type(self).__name__} have no readable attribute {name!r}"
        )

    def _render(self) -> tuple[Any, ...]:
        if not self.has_reset:
            arguments.refuse_until_reset(None)
        if self.render_mode is None:
            logger.warn('render() needs a mode: pass render_mode="rgb_array" to make_vec')
            return (None,) * self.num_envs
        return tuple(map(self.render_env, range(self.num_envs)))

    def set_attr(self, name: str, values: Any) -> None:
        """Set each env's generator, or an attribute of `TimeLimit`."""
        each = arguments.read_values(self.num_envs, name, values) or [values] * self.num_envs
        if name == "_max_episode_steps":
            self._limits[:] = list(map(_read_limit, each))
        elif name == "_elapsed_steps":
            self._elapsed[:] = [require_integer(name, steps, 0) for steps in each]
        elif name == "np_random":
            self._generators, self._seeds = list(each), [-1] * self.num_envs
        else:
            raise NeedsSingleEnvs(
                f"the envs of {type(self).__name__} have no settable attribute {name!r}"
            )

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the subclass's attributes, with the envs' steps, generators and observations."""
        status = self._status
        arrays = {"observations": self._observations, "ended": status.ended}
        arrays |= {"elapsed_steps": self._elapsed, "max_episode_steps": self._limits}
        own = {"arrays": arrays, "started": status.started, "interruption": status.failure}
        return super().get_snapshot_state() | own | {"$random": (self._seeds, self._generators)}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the result of `get_snapshot_state`."""
        arrays = state.pop("arrays")
        for name in ("ended", "elapsed_steps", "max_episode_steps"):
            if np.shape(arrays[name]) != self._all.shape:
                found = describe(arrays[name])
                raise SnapshotError(f"{name}: expected shape {self._all.shape}, found {found}")
        self._store(self._all, arrays["observations"])
        self._elapsed[:], self._limits[:] = arrays["elapsed_steps"], arrays["max_episode_steps"]
        self._status.restore(state.pop("started"), state.pop("interruption"), arrays["ended"])
        self._seeds, self._generators = state.pop("$random", (self._seeds, self._generators))
        super().set_snapshot_state(state)


def _take_rows(space: Space, batch: Any, indices: Array) -> Any:
    """Return a copy of these envs' part of a batch of values from `space`."""
    if type(batch) is np.ndarray:
        return batch.take(indices, 0)
    return assemble(space, (part[indices] for _, part in leaves(space, batch)))


def _read_limit(limit: Any) -> int:
    return _NO_LIMIT if limit is None else require_integer("max_episode_steps", limit, 1, _NO_LIMIT)


def _read_space(name: str, space: Any) -> Space:
    checked = as_space(name, space)
    if not all(isinstance(leaf, ArraySpace) for leaf, _ in leaves(checked)):
        raise NeedsSingleEnvs(f"a native batch holds arrays, and its {name} is {checked}")
    return checked
