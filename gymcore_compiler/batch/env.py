"""The batch that runs compiled dynamics, or a compiled class."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import empty, ndarray

from gymcore._internal.checks import describe, require_integer
from gymcore._internal.rewards import reward_space_of
from gymcore._internal.strictness import has_strict_actions
from gymcore._internal.typing import Array
from gymcore.core import ActType, Env, ObsType
from gymcore.error import InvalidAction, InvalidValue, NeedsSingleEnvs
from gymcore.spaces.batched_spaces import batch_space
from gymcore.utils.data import copy_arrays
from gymcore.utils.pickling import pickled_as
from gymcore.vector import arguments
from gymcore.vector.array_vector_env import Own
from gymcore.vector.status import BatchStatus
from gymcore.vector.vector_env import AutoresetMode, BatchResult, VectorEnv
from gymcore_compiler.batch import eligibility, pickling
from gymcore_compiler.batch.attributes import BatchWithAttributes
from gymcore_compiler.batch.columns.building import build_envs
from gymcore_compiler.batch.columns.objects import EnvObjects
from gymcore_compiler.batch.columns.typed_actions import convert_by_type
from gymcore_compiler.batch.interface import (
    NO_LIMIT,
    START_AGAIN,
    Arrays,
    NeedsObjects,
    allocate,
    convert_actions,
)
from gymcore_compiler.batch.scheduler import Scheduler
from gymcore_compiler.batch.single_envs import SingleEnvs
from gymcore_compiler.batch.switching import REFUSALS
from gymcore_compiler.runtime.metadata import NotCompiled

_BOOL = np.dtype(bool)
_SAME_STEP, _DISABLED = AutoresetMode.SAME_STEP, AutoresetMode.DISABLED
_FINAL_KEYS = "final_obs", "_final_obs", "final_info", "_final_info"


def _place_finals(infos: dict[str, Any]) -> None:
    """Move the keys that only came after the first env had ended behind those for that end."""
    first = infos["_final_obs"].argmax()
    keys = list(infos)[: -len(_FINAL_KEYS)]
    for key, mask_key in zip(keys[::2], keys[1::2], strict=True):
        if not (first and (mask := infos[mask_key])[mask[:first].argmax()]):
            infos[key], infos[mask_key] = infos.pop(key), infos.pop(mask_key)


# skrl knows a vector env by its direct bases.
@pickled_as("gymcore.vector:CompiledVectorEnv")
class CompiledVectorEnv(BatchWithAttributes[ObsType, ActType], VectorEnv[ObsType, ActType, Array]):
    """Steps all of its sub-environments in one compiled loop.

    The results are those of `SyncVectorEnv`, to the bit, and always come in new arrays. `make_vec`
    builds this by itself for a `DynamicsEnv`, and for a `compilable` class.

    Whatever `get_attr` returns, or `set_attr` is given, can be edited as on the sync backend. While
    a program holds an object that compiled code cannot keep current, the envs step as Python.

    Args:
        env_fn: A function that builds the single env.
        num_envs: The number of sub-environments.
        max_episode_steps: The time limit, or None for none.
        autoreset_mode: When a sub-environment whose episode has ended is reset.
        num_threads: The number of threads, or `"auto"` to use several for a large batch. The
            results are the same.
        precision: `"exact"`, or `"fast"` for vector instructions, under which episodes drift from
            the single env's.

    Raises:
        DynamicsError: The env's code cannot be compiled.
        NeedsSingleEnvs: The env, or the way that it was built, needs the sync backend.
    """

    #: A spec that names this class, or a subclass, leaves its batch to that backend.
    _backend_name = "compiled"
    snapshot_keys = ["max_episode_steps"]
    snapshot_skips = (
        "_pickled",
        "_may_compile_again",
        "_has_announced_refusal",
        "_exchanged",
        "_has_outer_wrappers",
        "_single_spec",
    )
    _snapshot_kind = "a compiled batch"

    def __init__(
        self,
        env_fn: Callable[[], Env],
        num_envs: int = 1,
        *,
        max_episode_steps: int | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        num_threads: int | str = "auto",
        precision: str = "exact",
    ) -> None:
        self.num_envs = require_integer("num_envs", num_envs, 1, arguments.MAX_COMPILED_ENVS)
        if max_episode_steps is not None:
            max_episode_steps = require_integer("max_episode_steps", max_episode_steps, 1)
        self.max_episode_steps = max_episode_steps
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        if not (isinstance(precision, str) and precision in ("exact", "fast")):
            raise InvalidValue(
                f'precision: expected "exact" or "fast", found {describe(precision)}'
            )
        self._is_fast, self._scheduler = precision == "fast", Scheduler(num_threads, self.num_envs)
        self._num_threads = num_threads
        prototype, others = build_envs(env_fn, self.num_envs)
        self._is_dynamics = isinstance(others, EnvObjects)
        self.metadata = {**prototype.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = prototype.render_mode
        self.single_action_space = prototype.action_space
        if self._is_dynamics:
            eligibility.check_info_keys(prototype, self.autoreset_mode is _SAME_STEP)
        self.single_reward_space = reward_space_of(prototype)
        envs = self._compile(prototype, others, is_new=True)
        self._show_observation_space(prototype.observation_space)
        self.action_space = batch_space(prototype.action_space, self.num_envs)
        self.observation_space = batch_space(prototype.observation_space, self.num_envs)
        self._envs, self._status = envs, BatchStatus(self.num_envs, self.autoreset_mode)
        self._singles = SingleEnvs()
        self._find_shortcuts()
        if max_episode_steps is not None:
            self._note_outer_wrappers()

    def _note_outer_wrappers(self) -> None:
        self._has_outer_wrappers = True
        self._envs.note_outer_wrappers()

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`."""
        if (singles := self._current_single_envs()) is not None:
            return singles.reset(seed=seed, options=options)
        envs, request = self._envs, arguments.read_reset(self.num_envs, seed, options)
        self._status.check_reset(request.mask)
        try:
            if request.mask is None:
                self._singles.require_unpatched()
            if self._check_unpatched is not None:
                self._check_unpatched()
            prepared = envs.prepare_reset(request)
        except REFUSALS as error:
            if not self._may_fall_back(error):
                raise
            return self._fall_back(error).reset(seed=seed, options=options)
        outputs = allocate(envs.output_types)
        try:
            envs.reset(self._scheduler, request.mask, prepared, outputs)
        except NotCompiled as error:
            if not self._may_fall_back(error):
                raise
            return self._fall_back(error).reset(seed=seed, options=options)
        except BaseException as error:
            self._status.note_failure(error)
            raise
        self._status.note_reset(request.mask)
        return self._observations(outputs), envs.infos(outputs, request.mask)

    def step(self, actions: Any) -> BatchResult[ObsType, Array]:
        """Step every env. A bad action raises `InvalidAction`, and then no env steps."""
        envs, singles, status, scheduler, check, plain_action, is_plain, shape = self._for_steps
        is_alone = singles.batch is None and not envs.is_following
        if not is_alone and (batch := self._current_single_envs(is_step=True)) is not None:
            return batch.step(actions)
        status.check_step()
        try:
            if check is not None:
                check()
            if (
                type(actions) is ndarray
                and (actions.shape, actions.dtype) == plain_action
                and actions.flags.c_contiguous
            ):
                given: Arrays = (actions,)  # the kernel checks the values
            else:
                given = self._convert(actions)
        except NeedsSingleEnvs as error:
            if not self._may_fall_back(error):
                raise
            return self._use_single_envs().step(actions)
        except InvalidAction:
            if not self._passes_any_action:
                raise
            return self._use_single_envs().step(actions)
        limit, types, count = self.max_episode_steps, envs.output_types, shape[0]
        limit = NO_LIMIT if limit is None or limit > NO_LIMIT else limit
        is_plain = is_plain and len(types) == 1
        outputs = (empty(*types[0]),) if is_plain else allocate(types)
        results = empty(shape), empty(count, _BOOL), empty(count, _BOOL)
        rewards, terminated, truncated = results
        try:
            num_ended = envs.step(scheduler, limit, given, results, outputs)
            if num_ended > 0 and self.autoreset_mode is _SAME_STEP:
                last, ended = self._observations(outputs), terminated | truncated
                observations, infos = self._reset_in_same_step(last, outputs, ended)
                envs.restore_final_types(infos["final_obs"])
                if len(infos) > len(_FINAL_KEYS):
                    _place_finals(infos)
                return observations, rewards, terminated, truncated, infos
        except REFUSALS as error:
            if not self._may_fall_back(error):
                raise
            return self._fall_back(error, stays=not isinstance(error, NeedsObjects)).step(actions)
        except BaseException as error:
            self._status.note_failure(error)
            raise
        if num_ended < 0:
            if num_ended == START_AGAIN:
                return CompiledVectorEnv.step(self, actions)
            if self._passes_any_action:
                return self._use_single_envs().step(actions)
            self._convert(actions)  # raises, and names the action
            raise InvalidAction("the actions were changed by another thread during the step")
        if num_ended and self.autoreset_mode is _DISABLED:
            self._status.ended = terminated | truncated
        if is_plain:
            return outputs[0], rewards, terminated, truncated, {}  # type: ignore[return-value]
        return self._observations(outputs), rewards, terminated, truncated, envs.infos(outputs)

    @property
    def _passes_any_action(self) -> bool:
        """Whether single envs should have the actions that lie outside the space."""
        may_move = self._singles.is_fallback and self.num_envs <= arguments.MAX_ENVS
        return may_move and not has_strict_actions(self._envs.prototype)

    def _convert(self, actions: Any) -> Arrays:
        space = self._envs.prototype.action_space
        types = None if self._envs.keeps_action_dtypes else self._action_types
        if types is not None and self._envs.prototype.dynamics.transition_by_type:
            return convert_by_type(self._envs.prototype, actions, self.num_envs)
        return convert_actions(space, actions, types, self.num_envs)

    def _observations(self, outputs: Arrays) -> Any:
        if self._observes_array:
            return outputs[0]
        return self._columns.batch(outputs)

    def _set_ended(self, ended: Array) -> None:
        if (singles := self._singles.batch) is not None:
            singles._autoreset_envs = ended
        else:
            self._envs.ended[:] = ended

    @property
    def _failure(self) -> str | None:
        return (self._singles.batch or self)._status.failure

    def _reset_ended(self, observations: Any, ended: Array) -> tuple[Any, dict[str, Any]]:
        if (singles := self._singles.batch) is not None:
            return singles.reset(options={"reset_mask": ended})
        envs = self._envs
        outputs = allocate(envs.output_types)
        for output, rows in zip(outputs, self._columns.arrays(observations), strict=False):
            output[...] = rows
        envs.reset_ended(self._scheduler, outputs)
        return self._observations(outputs), envs.infos(outputs, ended)

    def _keep_own(self, wanted: Own) -> None:
        if not isinstance(self._envs, pickling.UncompiledEnvs) or self._singles.batch is None:
            self._envs.keep_own(wanted)

    def _own_observations(self, observations: Any, mask: Array, wanted: Own) -> Array | None:
        if (singles := self._singles.batch) is None:
            return self._envs.own_observations(observations, mask, wanted)
        return np.fromiter(map(copy_arrays, singles._block.observations), object, self.num_envs)

    def _own_rewards(self, rewards: Array, stepped: Array) -> Any:
        if (singles := self._singles.batch) is None:
            return self._envs.own_rewards(rewards, stepped)
        return list(itertools.compress(singles._block.rewards, stepped))

    def _space_of_results(self) -> Any:
        return self._envs.prototype.observation_space  # whatever has been assigned to the batch

    def _select_infos(self, infos: Arrays, mask: Array) -> dict[str, Any]:
        return self._envs.infos(infos, mask)

    def _replace_ended(
        self, observations: Any, infos: Arrays, ended: Array
    ) -> tuple[Any, dict[str, Any]]:
        """`infos` are the step's outputs, over which the kernel writes those of the resets."""
        self._envs.reset_ended(self._scheduler, infos)
        return self._observations(infos), self._envs.infos(infos)

    def render(self) -> tuple[Any, ...]:
        """Return each env's frame."""
        return self._render_first(self.num_envs)

    def _render_first(self, count: int) -> tuple[Any, ...]:
        if (singles := self._current_single_envs()) is not None:
            return tuple(env.render() for env in singles.envs[:count])
        if not self._status.started:
            arguments.refuse_until_reset(None)
        try:
            return tuple(self._envs.render(count))
        except NeedsObjects:
            return tuple(env.render() for env in self._use_single_envs().envs[:count])

    @property
    def precision(self) -> str:
        """`"exact"` or `"fast"`."""
        return "fast" if self._is_fast else "exact"

    @property
    def num_threads(self) -> int:
        """The threads that the next step will use."""
        return self._scheduler.threads

    def close_extras(self, **kwargs: Any) -> None:
        """Close the envs."""
        (self._singles.batch or self._envs).close()

    def _snapshot_facts(self) -> dict[str, Any]:
        return {"env": type(self._envs.prototype).__name__, "precision": self.precision}
