"""The batch that runs compiled dynamics, or a compiled class."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy import empty, ndarray

from gymcore._internal.checks import describe, require_integer
from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore._internal.typing import Array
from gymcore.core import ActType, Env, ObsType
from gymcore.error import InvalidValue
from gymcore.spaces.batched_spaces import batch_space
from gymcore.spaces.space import ArraySpace
from gymcore.utils.data import same_data
from gymcore.vector import arguments
from gymcore.vector.compiled import eligibility
from gymcore.vector.compiled._numba import require_numba
from gymcore.vector.compiled.dynamics_envs import DynamicsEnvs
from gymcore.vector.compiled.interface import (
    NO_LIMIT,
    Arrays,
    CompiledEnvs,
    action_types,
    allocate,
    convert_actions,
    refuse,
)
from gymcore.vector.compiled.lanes import Lanes
from gymcore.vector.compiled.observations import ObservationColumns
from gymcore.vector.compiled.plan import Plan
from gymcore.vector.compiled.scheduler import REFUSED, Scheduler
from gymcore.vector.infos import final_observations
from gymcore.vector.status import BatchStatus
from gymcore.vector.vector_env import AutoresetMode, Backend, BatchResult

_BOOL = np.dtype(bool)
_SAME_STEP, _DISABLED = AutoresetMode.SAME_STEP, AutoresetMode.DISABLED


def _compile(prototype: Any, env_fn: Callable[[], Env], count: int, is_fast: bool) -> CompiledEnvs:
    if not eligibility.is_dynamics(prototype):
        require_numba("classes")
        from gymcore.vector.compiled.classes.batch import build_class_envs

        return build_class_envs(prototype, env_fn, count)
    envs = DynamicsEnvs(Lanes(prototype, Plan.of(prototype), count), is_fast)
    envs.try_out()
    return envs


class CompiledVectorEnv(Backend[ObsType, ActType]):
    """Steps all of its sub-environments in one compiled loop.

    The results are those of `SyncVectorEnv`, to the bit, and always come in new arrays. `make_vec`
    builds this by itself for a `DynamicsEnv`, and for a `compilable` class.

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

    snapshot_keys = ["max_episode_steps"]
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
        prototype = eligibility.build_prototype(env_fn, self.num_envs)
        self.metadata = {**prototype.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = prototype.render_mode
        self.single_action_space = prototype.action_space
        self._show_observation_space(prototype.observation_space)
        self.action_space = batch_space(prototype.action_space, self.num_envs)
        self.observation_space = batch_space(prototype.observation_space, self.num_envs)
        if not eligibility.is_dynamics(prototype):  # whose rewards are numbers
            self.single_reward_space = reward_space_of(prototype)
        self._envs = _compile(prototype, env_fn, self.num_envs, self._is_fast)
        self._status = BatchStatus(self.num_envs, self.autoreset_mode)
        self._find_shortcuts()

    def _find_shortcuts(self) -> None:
        """Note whether actions and observations are single arrays, which a step passes through."""
        env = self._envs.prototype
        self._action_types = action_types(env.action_space, self.num_envs)
        self._rewards_shape = self.num_envs, *shape_of(self.single_reward_space)
        is_array = isinstance(env.action_space, ArraySpace)
        self._plain_action = self._action_types[0] if is_array else None
        self._observes_array = isinstance(env.observation_space, ArraySpace)
        self._columns = ObservationColumns(env.observation_space)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`."""
        envs, request = self._envs, arguments.read_reset(self.num_envs, seed, options)
        self._status.check_reset(request.mask)
        prepared = envs.prepare_reset(request)
        outputs = allocate(envs.output_types)
        try:
            envs.reset(self._scheduler, request.mask, prepared, outputs)
        except BaseException as error:
            self._status.note_failure(error)
            raise
        self._status.note_reset(request.mask)
        return self._observations(outputs), envs.infos(outputs, request.mask)

    def step(self, actions: Any) -> BatchResult[ObsType, Array]:
        """Step every env. A bad action raises `InvalidAction`, and then no env steps."""
        envs, count, limit = self._envs, self.num_envs, self.max_episode_steps
        self._status.check_step()
        if (
            type(actions) is ndarray
            and (actions.shape, actions.dtype) == self._plain_action
            and actions.flags.c_contiguous
        ):
            given: Arrays = (actions,)  # the kernel checks the values
        else:
            given = self._convert(actions)
        limit = NO_LIMIT if limit is None or limit > NO_LIMIT else limit
        types = envs.output_types
        is_plain = self._observes_array and len(types) == 1
        outputs = (empty(*types[0]),) if is_plain else allocate(types)
        results = empty(self._rewards_shape), empty(count, _BOOL), empty(count, _BOOL)
        rewards, terminated, truncated = results
        final = None
        try:
            num_ended = envs.step(self._scheduler, limit, given, results, outputs)
            if num_ended > 0 and self.autoreset_mode is _SAME_STEP:
                final = self._final_infos(outputs, terminated | truncated)
                envs.reset_ended(self._scheduler, outputs)
        except BaseException as error:
            self._status.note_failure(error)
            raise
        if num_ended == REFUSED:
            self._convert(actions)  # raises, and names the action
        if num_ended and self.autoreset_mode is _DISABLED:
            self._status.ended = terminated | truncated
        if is_plain:
            return outputs[0], rewards, terminated, truncated, final or {}  # type: ignore[return-value]
        infos = final | envs.infos(outputs) if final else envs.infos(outputs)
        return self._observations(outputs), rewards, terminated, truncated, infos

    def _convert(self, actions: Any) -> Arrays:
        space = self._envs.prototype.action_space
        types = None if self._envs.keeps_action_dtypes else self._action_types
        return convert_actions(space, actions, types, self.num_envs)

    def _observations(self, outputs: Arrays) -> Any:
        if self._observes_array:
            return outputs[0]
        return self._columns.batch(outputs)

    def _set_ended(self, ended: Array) -> None:
        """Have these envs await a reset, and no others, as a wrapper has decided."""
        self._envs.ended[:] = ended

    def _reset_ended(self, observations: Any) -> tuple[Any, dict[str, Any]]:
        """Do the resets of the next step now. Return the step's `observations` with theirs."""
        envs = self._envs
        ended, outputs = envs.ended.copy(), allocate(envs.output_types)
        for output, rows in zip(outputs, self._columns.arrays(observations), strict=False):
            output[...] = rows
        envs.reset_ended(self._scheduler, outputs)
        return self._observations(outputs), envs.infos(outputs, ended)

    def _final_infos(self, outputs: Arrays, ended: Array) -> dict[str, Any]:
        space = self._envs.prototype.observation_space
        return {
            "final_obs": final_observations(space, self._observations(outputs), ended),
            "_final_obs": ended,
            "final_info": self._envs.infos(outputs, ended),
            "_final_info": ended.copy(),
        }

    def render(self) -> tuple[Any, ...]:
        """Return each env's frame."""
        return self._render_first(self.num_envs)

    def _render_first(self, count: int) -> tuple[Any, ...]:
        if not self._status.started:
            arguments.refuse_until_reset(None)
        return tuple(self._envs.render(count))

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return a copy of each env's attribute, or call one of the env's `lane_methods`."""
        if name == "_max_episode_steps" and self.max_episode_steps is not None:
            return (self.max_episode_steps,) * self.num_envs
        if name == "_elapsed_steps":
            return tuple(self._envs.elapsed_steps.tolist())
        return tuple(self._envs.call(name, args, kwargs))

    def set_attr(self, name: str, values: Any) -> None:
        """Set a parameter, the state or another attribute. A list gives each env its own."""
        self._envs.set_attr(name, values)

    @property
    def precision(self) -> str:
        """`"exact"` or `"fast"`."""
        return "fast" if self._is_fast else "exact"

    @property
    def num_threads(self) -> int:
        """The threads that the next step will use."""
        return self._scheduler.threads

    @property
    def envs(self) -> NoReturn:
        """Not available: there are no single envs."""
        refuse("offer `envs`")

    def close_extras(self, **kwargs: Any) -> None:
        """Close the envs."""
        self._envs.close()

    def _is_lane_data(self, name: str) -> bool:
        envs = vars(self).get("_envs")
        if envs is None or name.startswith("_") or name in vars(self) or hasattr(type(self), name):
            return False
        return not callable(inspect.getattr_static(envs.prototype, name, callable))

    def __getattr__(self, name: str) -> Any:
        """Offer the lanes' data as Gymnasium's NumPy batches hold it: once, or with lanes last."""
        if not self._is_lane_data(name):
            return object.__getattribute__(self, name)
        each = iter(self._envs.call(name, (), {}))
        gathered = next(each)
        if gathered is not None and name == "state":
            gathered = np.moveaxis(np.array([gathered, *each]), 0, -1)
        elif gathered is not None and not all(same_data(value, gathered) for value in each):
            gathered = np.stack(self.call(name), axis=-1)
        if isinstance(gathered, ndarray):
            gathered.flags.writeable = False  # it is a copy, so an edit in place would be lost
        return gathered

    def __setattr__(self, name: str, value: Any) -> None:
        if not self._is_lane_data(name):
            return super().__setattr__(name, value)
        if name == "state" and not self._status.started:
            refuse("take a state before its first reset")
        own, given = np.shape(next(iter(self._envs.call(name, (), {})))), np.array(value, object)
        if given.shape == (wanted := (*own, self.num_envs)):
            return self.set_attr(name, np.moveaxis(given, -1, 0).tolist())
        if name == "state" or given.ndim != len(own):
            raise InvalidValue(f"{name}: expected shape {wanted}, found {given.shape}")
        return self.set_attr(name, [value] * self.num_envs)

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the arrays that hold the envs' state."""
        own = {"lanes": self._envs.save(), "interruption": self._status.failure}
        return super().get_snapshot_state() | own

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the arrays that hold the envs' state."""
        self._envs.load(state.pop("lanes"))
        self._status.restore(self._envs.started, state.pop("interruption"), self._envs.ended)
        super().set_snapshot_state(state)

    def copy_to_envs(self, envs: Sequence[Env]) -> None:
        """Put single envs into the states of the sub-environments.

        Args:
            envs: A single env for each sub-environment, as `make` builds it.
        """
        self._envs.copy_to_envs(envs)

    def copy_from_envs(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Put the sub-environments into the states of single envs.

        Args:
            envs: A single env for each sub-environment, as `make` builds it.
            observations: The latest observation of each sub-environment.
            ended: Marks those that await a reset.

        Raises:
            NeedsSingleEnvs: A compiled vector env cannot hold those states.
        """
        if (limit := self.max_episode_steps) is not None and any(
            env.get_wrapper_attr("_max_episode_steps") != limit for env in envs
        ):
            refuse("change its time limit")
        self._envs.copy_from_envs(envs, observations, ended)
        self._status.restore(True, None, ended)

    def _snapshot_facts(self) -> dict[str, Any]:
        return {"env": type(self._envs.prototype).__name__, "precision": self.precision}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_lanes" in state:  # the first release pickled other parts
            lanes, old, failure = map(vars(self).pop, ("_lanes", "_sharing", "_interruption"))
            self._envs = DynamicsEnvs(lanes, self._is_fast)
            self._scheduler = Scheduler("auto" if old._untimed else old.threads, self.num_envs)
            self._status = BatchStatus(self.num_envs, self.autoreset_mode)
            self._status.restore(lanes.started, failure, lanes.ended)
        self._find_shortcuts()
