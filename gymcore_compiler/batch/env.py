"""The batch that runs compiled dynamics, or a compiled class."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy import empty, ndarray

from gymcore._internal.checks import describe, require_integer
from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore._internal.stored import migrate
from gymcore._internal.typing import Array
from gymcore.core import ActType, Env, ObsType
from gymcore.dynamics import DynamicsEnv
from gymcore.error import DynamicsError, InvalidAction, InvalidValue, NeedsSingleEnvs
from gymcore.spaces.batched_spaces import batch_space
from gymcore.spaces.space import ArraySpace
from gymcore.utils.data import copy_or_share, same_data
from gymcore.utils.pickling import pickled_as
from gymcore.vector import arguments
from gymcore.vector.array_vector_env import ArrayVectorEnv
from gymcore.vector.copies import read_only
from gymcore.vector.status import BatchStatus
from gymcore.vector.sync_vector_env import SyncVectorEnv
from gymcore.vector.vector_env import AutoresetMode, BatchResult
from gymcore_compiler.backend import require_llvm
from gymcore_compiler.batch import eligibility, pickling
from gymcore_compiler.batch.columns.plan import Plan
from gymcore_compiler.batch.columns.storage import Columns
from gymcore_compiler.batch.columns.typed_actions import convert_by_type
from gymcore_compiler.batch.interface import (
    NO_LIMIT,
    START_AGAIN,
    Arrays,
    CompiledEnvs,
    NeedsObjects,
    action_types,
    allocate,
    convert_actions,
    need_objects,
    refuse,
)
from gymcore_compiler.batch.observations import ObservationColumns
from gymcore_compiler.batch.recompiles import announce, reason_for
from gymcore_compiler.batch.scheduler import Scheduler
from gymcore_compiler.batch.single_envs import SingleEnvs
from gymcore_compiler.runtime.metadata import NotCompiled

_REFUSALS = NeedsSingleEnvs, NotCompiled
_BOOL = np.dtype(bool)
_SAME_STEP, _DISABLED = AutoresetMode.SAME_STEP, AutoresetMode.DISABLED
#: The attributes that a pickle leaves out, and that are built again.
_BUILT = frozenset(
    {"_envs", "_status", "_singles", "_scheduler", "_action_types", "_for_steps"}
    | {"_observes_array", "_columns", "_rules_env"}
)
_FINAL_KEYS = "final_obs", "_final_obs", "final_info", "_final_info"


def _place_finals(infos: dict[str, Any]) -> None:
    """Move the keys that only came after the first env had ended behind those for that end."""
    first = infos["_final_obs"].argmax()
    keys = list(infos)[: -len(_FINAL_KEYS)]
    for key, mask_key in zip(keys[::2], keys[1::2], strict=True):
        if not (first and (mask := infos[mask_key])[mask[:first].argmax()]):
            infos[key], infos[mask_key] = infos.pop(key), infos.pop(mask_key)


@pickled_as("gymcore.vector:CompiledVectorEnv")
class CompiledVectorEnv(ArrayVectorEnv[ObsType, ActType]):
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
    )
    _snapshot_kind = "a compiled batch"
    _may_compile_again, _has_announced_refusal = True, False
    #: The names of the envs' attributes that the program has read or set.
    _exchanged: frozenset[str] = frozenset()
    #: Whether the single envs would have wrappers around what is compiled.
    _has_outer_wrappers = False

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
        prototype = eligibility.build_prototype(env_fn, self.num_envs)
        self.metadata = {**prototype.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = prototype.render_mode
        self.single_action_space = prototype.action_space
        self._show_observation_space(prototype.observation_space)
        self.action_space = batch_space(prototype.action_space, self.num_envs)
        self.observation_space = batch_space(prototype.observation_space, self.num_envs)
        self._is_dynamics = eligibility.runs_in_columns(prototype, self.num_envs)
        if self._is_dynamics:
            eligibility.check_info_keys(prototype, self.autoreset_mode is _SAME_STEP)
        if not self._is_dynamics:  # whose rewards are numbers
            self.single_reward_space = reward_space_of(prototype)
        self._envs = self._compile(prototype, env_fn, is_new=True)
        self._status = BatchStatus(self.num_envs, self.autoreset_mode)
        self._singles = SingleEnvs()
        self._find_shortcuts()
        if max_episode_steps is not None:
            self._note_outer_wrappers()

    def _note_outer_wrappers(self) -> None:
        self._has_outer_wrappers = True
        self._envs.note_outer_wrappers()

    def _compile(
        self, prototype: Any, env_fn: Callable[[], Env] | None, is_new: bool = False
    ) -> CompiledEnvs:
        """Compile the envs. Dynamics from a pickle have no `env_fn`, and have had their trial."""
        require_llvm()
        limit = self.max_episode_steps
        if env_fn is not None and not self._is_dynamics:
            from gymcore_compiler.batch.objects.envs import build_class_envs

            keeps_final = self.autoreset_mode is _SAME_STEP
            return build_class_envs(prototype, env_fn, self.num_envs, limit, keeps_final, is_new)
        from gymcore_compiler.batch.columns.envs import DynamicsEnvs

        columns = Columns(prototype, Plan.of(prototype), self.num_envs)
        envs = DynamicsEnvs(columns, self._is_fast, limit)
        if env_fn is not None:
            envs.job  # noqa: B018 (which compiles the rules)
        return envs

    def _use_single_envs(self) -> SyncVectorEnv[Any, Any]:
        """Move the episodes into single envs, unless they are there, and return their batch."""
        if self._singles.batch is not None:
            return self._singles.batch
        if self.num_envs > arguments.MAX_ENVS:
            refuse(f"make single envs of more than {arguments.MAX_ENVS:,}")
        self._exchanged |= {"action_space", "observation_space", "np_random"}
        limit, mode = self.max_episode_steps, self.autoreset_mode
        return self._singles.enter(self._envs, self._status, limit, mode)

    def _current_single_envs(self, is_step: bool = False) -> SyncVectorEnv[Any, Any] | None:
        """Return the single envs if they have the episodes, or else bring the arrays up to date."""
        singles = self._singles
        if singles.batch is not None and is_step and self._may_compile_again and singles.is_due():
            singles.leave(self._envs, self._status, self.max_episode_steps)
        if singles.batch is None and self._envs.is_following:
            try:
                self._envs.take_edits()
            except (NeedsSingleEnvs, DynamicsError, InvalidValue):
                self._use_single_envs()  # which can hold more, and raise only for what they use
        return singles.batch

    def _may_fall_back(self, error: Exception) -> bool:
        """Tell whether single envs should do what the compiled ones have refused."""
        is_wanted = self._singles.is_fallback or isinstance(error, NeedsObjects)
        return is_wanted and self.num_envs <= arguments.MAX_ENVS

    def _fall_back(self, error: Exception, stays: bool = False) -> SyncVectorEnv[Any, Any]:
        """Return single envs in the compiled ones' states, and say if the compiler is why.

        A batch `stays` in Python if it would otherwise be refused again at each step.
        """
        singles = self._use_single_envs()
        if stays:
            self._may_compile_again = False
        if isinstance(error, NotCompiled) and not self._has_announced_refusal:
            self._has_announced_refusal = True
            announce(f"The batch goes on in Python, because {reason_for(error)}")
        return singles

    def _find_shortcuts(self) -> None:
        """Note whether actions and observations are single arrays, which a step passes through."""
        env = self._envs.prototype
        self._action_types = action_types(env.action_space, self.num_envs)
        self._observes_array = isinstance(env.observation_space, ArraySpace)
        self._columns = ObservationColumns(env.observation_space)
        self._rules_env = env.unwrapped if isinstance(env.unwrapped, DynamicsEnv) else None
        # A step reads these at once, as `__getattr__` makes each of the batch's attributes slow.
        self._for_steps = (
            self._envs,
            self._singles,
            self._status,
            self._scheduler,
            self._rules_env,
            self._action_types[0] if isinstance(env.action_space, ArraySpace) else None,
            self._observes_array,
            (self.num_envs, *shape_of(self.single_reward_space)),
        )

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
            if self._rules_env is not None:
                eligibility.check_unpatched(self._rules_env, envs.keeps_action_dtypes)
            prepared = envs.prepare_reset(request)
        except _REFUSALS as error:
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
        envs, singles, status, scheduler, rules_env, plain_action, is_plain, shape = self._for_steps
        is_alone = singles.batch is None and not envs.is_following
        if not is_alone and (batch := self._current_single_envs(is_step=True)) is not None:
            return batch.step(actions)
        status.check_step()
        try:
            if rules_env is not None:
                eligibility.check_unpatched(rules_env, envs.keeps_action_dtypes)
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
        except _REFUSALS as error:
            if not self._may_fall_back(error):
                raise
            return self._fall_back(error, stays=True).step(actions)
        except BaseException as error:
            self._status.note_failure(error)
            raise
        if num_ended < 0:
            if num_ended == START_AGAIN:
                return CompiledVectorEnv.step(self, actions)
            self._convert(actions)  # raises, and names the action
            raise InvalidAction("the actions were changed by another thread during the step")
        if num_ended and self.autoreset_mode is _DISABLED:
            self._status.ended = terminated | truncated
        if is_plain:
            return outputs[0], rewards, terminated, truncated, {}  # type: ignore[return-value]
        return self._observations(outputs), rewards, terminated, truncated, envs.infos(outputs)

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
        return tuple(self._envs.render(count))

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return an attribute of each."""
        if (singles := self._current_single_envs()) is not None:
            return singles.call(name, *args, **kwargs)
        if name == "_max_episode_steps" and self.max_episode_steps is not None:
            return (self.max_episode_steps,) * self.num_envs
        if name == "_elapsed_steps":
            return tuple(self._envs.elapsed_steps.tolist())
        try:
            self._singles.refuse_wrappers_attribute(name, args)
            self._note_exchange(args[0] if name == "get_wrapper_attr" and args else name)
            return tuple(self._envs.call(name, args, kwargs))
        except _REFUSALS as error:
            if not self._may_fall_back(error):
                if isinstance(error, NeedsObjects):
                    return tuple(read_only(name, each) for each in self._envs.copies(name))
                raise
            if not (self._envs.has_attribute(name) or self._singles.is_on_a_wrapper(name)):
                raise
            results, singles = getattr(error, "results", None), self._fall_back(error)
        return singles.call(name, *args, **kwargs) if results is None else tuple(results)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        if (singles := self._current_single_envs()) is None:
            try:
                self._singles.refuse_wrappers_attribute(name, ())
                arguments.require_attribute_name(name)
                self._note_exchange(name)
                if name not in self._singles.added and not self._envs.has_attribute(name):
                    if self._envs.reads_attribute(name):  # which a wrapper would keep from them
                        need_objects(name)
                    self._singles.added.add(name)
                return self._envs.set_attr(name, values)
            except (NeedsSingleEnvs, DynamicsError) as error:
                if not self._may_fall_back(error):
                    raise
                is_done = getattr(error, "results", None) is not None
                singles = self._fall_back(error)
            if is_done:
                return None
        return singles.set_attr(name, values)

    def _note_exchange(self, name: Any) -> None:
        if isinstance(name, str) and name not in self._exchanged:
            self._exchanged |= {name}

    @property
    def precision(self) -> str:
        """`"exact"` or `"fast"`."""
        return "fast" if self._is_fast else "exact"

    @property
    def num_threads(self) -> int:
        """The threads that the next step will use."""
        return self._scheduler.threads

    @property
    def envs(self) -> list[Env]:
        """The single envs, if `make_vec` chose this backend. They step as Python while held."""
        if not self._singles.is_fallback:
            refuse("offer `envs`")
        return (self._current_single_envs() or self._use_single_envs()).envs

    @envs.setter
    def envs(self, envs: list[Env]) -> None:
        self.envs[:] = envs

    def _envs_in_use(self) -> list[Env]:
        """Return the single envs that there are at present, without making any."""
        return [] if self._singles.batch is None else self._singles.batch.envs

    def close_extras(self, **kwargs: Any) -> None:
        """Close the envs."""
        (self._singles.batch or self._envs).close()

    def _is_env_data(self, name: str) -> bool:
        envs = vars(self).get("_envs")
        if envs is None or name.startswith("_") or name in vars(self) or hasattr(type(self), name):
            return False
        return not callable(inspect.getattr_static(envs.prototype, name, callable))

    def __getattr__(self, name: str) -> Any:
        """Offer the envs' data as Gymnasium's NumPy batches hold it: once, or with envs last."""
        if "_pickled" in vars(self) and not name.startswith("__"):
            self._finish_unpickling()
        if not self._is_env_data(name):
            return object.__getattribute__(self, name)
        each = iter(self._copies(name))
        gathered = next(each)
        if gathered is not None and name == "state":
            gathered = np.moveaxis(np.array([gathered, *each]), 0, -1)
        elif gathered is not None and not all(same_data(value, gathered) for value in each):
            gathered = np.stack(list(self._copies(name)), axis=-1)
        return read_only(name, gathered)

    def _copies(self, name: str) -> Iterable[Any]:
        singles = self._current_single_envs()
        if singles is None:
            return self._envs.copies(name)
        return map(copy_or_share, singles.get_attr(name))

    def __setattr__(self, name: str, value: Any) -> None:
        if "_pickled" in vars(self):
            self._finish_unpickling()
        if name == "max_episode_steps" and "_singles" in vars(self) and self._singles.batch:
            if self.max_episode_steps is None:
                refuse("be given a time limit while it steps as single envs")
            self._singles.batch.set_attr(f"_{name}", NO_LIMIT if value is None else value)
        if not self._is_env_data(name):
            return super().__setattr__(name, value)
        if name == "state" and not (self._singles.batch or self)._status.started:
            refuse("take a state before its first reset")
        own, given = np.shape(next(iter(self._copies(name)))), np.array(value, object)
        if given.shape == (wanted := (*own, self.num_envs)):
            return self.set_attr(name, np.moveaxis(given, -1, 0).tolist())
        if name == "state" or given.ndim != len(own):
            raise InvalidValue(f"{name}: expected shape {wanted}, found {given.shape}")
        return self.set_attr(name, [value] * self.num_envs)

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the arrays that hold the envs' state."""
        from gymcore.snapshots import snapshot

        if (singles := self._current_single_envs()) is not None:
            return super().get_snapshot_state() | {"single_envs": snapshot(singles)}
        own = {"lanes": self._envs.save(), "interruption": self._status.failure}
        return super().get_snapshot_state() | own

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the arrays that hold the envs' state."""
        from gymcore.snapshots import restore, snapshot

        saved = state.pop("single_envs", None)
        if saved is None:
            try:
                self._envs.load(state.pop("lanes"))
            except _REFUSALS as error:  # which has loaded them, and comes again at their next use
                if not self._may_fall_back(error):
                    raise
            self._note_exchange("np_random")
            self._status.restore(self._envs.started, state.pop("interruption"), self._envs.ended)
        super().set_snapshot_state(state)
        if saved is None and self._singles.batch is not None:
            limit, mode = self.max_episode_steps, self.autoreset_mode
            saved = snapshot(self._singles.build(self._envs, self._status, limit, mode))
        if saved is not None:
            restore(self._use_single_envs(), saved)

    def copy_to_envs(self, envs: Sequence[Env]) -> None:
        """Put single envs into the states of the sub-environments.

        Args:
            envs: A single env for each sub-environment, as `make` builds it.
        """
        if self._current_single_envs() is not None:
            with suppress(NotCompiled):  # which comes once they have the states
                self._singles.copy_back(self._envs, self._status, self.max_episode_steps)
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
        try:
            self._envs.copy_from_envs(envs, observations, ended)
        except NotCompiled as error:
            raise NeedsSingleEnvs(reason_for(error)) from None
        self._status.restore(True, None, ended)
        self._singles.drop()

    def _snapshot_facts(self) -> dict[str, Any]:
        return {"env": type(self._envs.prototype).__name__, "precision": self.precision}

    def __getstate__(self) -> dict[str, Any]:
        """Return plain data and single envs, so that no pickle depends on the compiler."""
        self._current_single_envs()
        envs, usual = self._envs, vars(SingleEnvs())
        if self._is_dynamics:
            episodes = pickling.dump_dynamics(envs, self._exchanged)
        else:
            episodes = pickling.dump_classes(envs)
        singles = self._singles.__getstate__().items()
        return {
            "attributes": {name: each for name, each in vars(self).items() if name not in _BUILT},
            "episodes": episodes,
            "failure": self._status.failure,
            "single_envs": {name: each for name, each in singles if each is not usual.get(name)},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_is_fast" in state:
            state = migrate("compiled.batch", state)
        # The rest waits for the first use. Until the pickle is read, each object seems to be held.
        waiting = state | {"episodes": pickling.with_own_arrays(state["episodes"])}
        vars(self).update(waiting.pop("attributes"), _pickled=waiting)

    def _finish_unpickling(self) -> None:
        own, state = vars(self), vars(self)["_pickled"]
        status, singles = BatchStatus(self.num_envs, self.autoreset_mode), SingleEnvs()
        vars(singles).update(state["single_envs"])
        # What held a class's objects from the start cannot be told any more from what has since.
        own["_may_compile_again"] = self._is_dynamics or singles.batch is None
        if self._may_compile_again:
            envs: Any = pickling.load(state["episodes"], self._compile)
            status.restore(envs.started, state["failure"], envs.ended)
            if self._has_outer_wrappers:
                envs.note_outer_wrappers()
        else:
            envs = pickling.UncompiledEnvs(state["episodes"], self._compile)
        own.update(_envs=envs, _status=status, _singles=singles)
        own["_scheduler"] = Scheduler(self._num_threads, self.num_envs)
        del own["_pickled"]
        self._find_shortcuts()
        try:
            if self._is_dynamics:
                envs.job  # noqa: B018 (which compiles the rules)
        except _REFUSALS as error:  # as when cloudpickle has kept their code, but not their source
            if isinstance(error, NotCompiled) and not self._may_fall_back(error):
                raise
            own["_may_compile_again"] = False
            self._use_single_envs()

    def __copy__(self) -> Self:
        copied = object.__new__(type(self))
        vars(copied).update({"_envs": self._envs} | vars(self))
        return copied
