"""A compiled batch, or a plugin's own, under the batch forms of its envs' wrappers."""

import copy
import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore._internal.strictness import has_strict_actions
from gymcore._internal.typing import Array
from gymcore.core import ActType, Env, ObsType, Wrapper
from gymcore.error import InvalidValue, NeedsSingleEnvs
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_spaces import batch_space
from gymcore.spaces.batched_values import assemble, leaves
from gymcore.utils.data import copy_arrays
from gymcore.utils.pickling import pickled_as
from gymcore.vector import arguments, layout
from gymcore.vector.array_vector_env import ArrayVectorEnv, Own
from gymcore.vector.infos import sort_keys
from gymcore.vector.status import BatchStatus
from gymcore.vector.vector_env import AutoresetMode, BatchResult
from gymcore.wrappers._values import as_rows
from gymcore.wrappers.batched import matching
from gymcore.wrappers.batched.base import BatchedResults, BatchedWrapper
from gymcore.wrappers.batched.episodes import TimeLimit
from gymcore.wrappers.batched.transforms import CallOnActions, CallOnRewards, ConvertRewards
from gymcore.wrappers.utils import create_zero_array
from gymcore.wrappers.vector._adapters import _SpacesOnly

_DERIVED = "_needs", "_wanted"
_SAME_STEP = AutoresetMode.SAME_STEP
_SPACES = "observation_space", "action_space"
#: What every wrapper has, and passes on to its env.
_INHERITED = frozenset(name for name in dir(Wrapper) if hasattr(Wrapper, name))


def _merged_rows(mask: Array, new: Any, old: Any) -> Any:
    """Return the `new` rows of the envs in `mask`, and the `old` rows of the others."""
    if type(old) is tuple:  # of text
        return tuple(x if is_new else y for is_new, x, y in zip(mask, new, old, strict=True))
    merged, envs = old.copy(), mask.nonzero()[0]
    merged[envs] = new.take(envs, 0)
    return merged


def _reward_type_of(build: Callable[[], Env]) -> type:
    """Return the type of a new env's first reward. The batch's arrays hold only its value."""
    with build() as env, warnings.catch_warnings(action="ignore"):
        try:
            env.reset(seed=0)
            return type(env.step(create_zero_array(env.action_space))[1])
        except Exception:  # that action may not be allowed there
            return float


@pickled_as("gymcore.wrappers.batched:batch")
class WrappedVectorEnv(ArrayVectorEnv[ObsType, ActType]):
    """Gives what a sync batch would, if each of the envs of `batch` were inside `wrappers`.

    `wrappers` are the layers around one env, innermost first, and `others` those around others.
    `build` returns a single env like those of `batch`.
    `batch` has next-step autoreset, and is told which episodes have ended, since a wrapper may end
    one. So the wrappers see each env as its last step left it, in every autoreset mode.
    """

    snapshot_keys = []
    _snapshot_kind = "a native batch with wrappers"
    #: The type of a single env's rewards, which the function of a `TransformReward` is given.
    _reward_type: type = float
    #: What `batch` has observed in a step whose same-step autoreset is under way.
    _inner_observations: Any = None

    def __init__(
        self,
        batch: ArrayVectorEnv[Any, Any],
        wrappers: Sequence[Any],
        others: Sequence[Sequence[Any]],
        autoreset_mode: AutoresetMode,
        build: Callable[[], Env],
    ) -> None:
        self._batch, self._outermost, self.autoreset_mode = batch, wrappers[-1], autoreset_mode
        outermost, self.num_envs, self.render_mode = wrappers[-1], batch.num_envs, batch.render_mode
        self.metadata = {**outermost.metadata, "autoreset_mode": autoreset_mode}
        self._of_each_env = {name: getattr(outermost, name) for name in ("spec", "metadata")}
        self._of_each_env["__str__"] = str(outermost)
        self.single_action_space = outermost.action_space
        self.single_reward_space = reward_space_of(outermost)
        self._reward_shape = shape_of(self.single_reward_space)
        self._show_observation_space(outermost.observation_space)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        is_strict = has_strict_actions(outermost)
        wrappers[0].env = _SpacesOnly(batch)
        self._forms: list[BatchedWrapper] = []
        for depth, wrapper in enumerate(wrappers):
            form = matching.form_of(wrapper)
            assert form is not None
            self._forms.append(form(wrapper, batch))
            self._forms[-1]._take_presets()
            self._forms[-1]._attach([each[depth] for each in others], autoreset_mode)
        if self._reads_rewards:
            self._reward_type = _reward_type_of(build)
        inwards = self._forms[::-1]
        self._acting = [x for x in inwards if type(x).actions is not BatchedWrapper.actions]
        self._checks_actions = is_strict and bool(self._acting)
        self._status = BatchStatus(self.num_envs, autoreset_mode)
        #: The latest observations, which a partial reset repeats for the envs that it skips.
        self._observations: Any = None

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the flags that follow from the forms."""
        return {name: each for name, each in vars(self).items() if name not in _DERIVED}

    @functools.cached_property
    def _reads_rewards(self) -> bool:
        """Whether the rewards' classes can show in the results."""
        return any(isinstance(each, CallOnRewards | ConvertRewards) for each in self._forms)

    @functools.cached_property
    def _calls_on_rewards(self) -> bool:
        return any(isinstance(each, CallOnRewards) for each in self._forms)

    @functools.cached_property
    def _needs(self) -> list[Own]:
        """What each form needs of the observations' own types, and then what `final_obs` does."""
        needs = [Own.OBJECTS if self.autoreset_mode is _SAME_STEP else Own.NOTHING]
        for form in reversed(self._forms):
            needs.insert(0, form._needs(needs[0]))
        return needs

    @functools.cached_property
    def _wanted(self) -> Own:
        """What the inner batch is to keep of the observations."""
        is_final = self._needs[0] and self._passes_observations
        is_cut_short = any(isinstance(each, TimeLimit) for each in self._forms)
        return Own.FINALS if is_final and not is_cut_short else self._needs[0]

    @functools.cached_property
    def _passes_observations(self) -> bool:
        return all(each._passes_text for each in self._forms)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`."""
        status, mask = self._status, arguments.read_reset(self.num_envs, seed, options).mask
        status.check_reset(mask)
        for form in self._forms if mask is None else ():
            if patch := form._find_patch(form.wrapper):
                raise NeedsSingleEnvs(f"{patch} has been patched, which a batch form would skip")
        first = None
        try:
            if self._wanted or self._calls_on_rewards:
                self._batch._keep_own(
                    self._wanted | Own.REWARDS if self._calls_on_rewards else self._wanted
                )
            first = self._batch.reset(seed=seed, options=options)
            infos = self._restart(*first, mask)
            status.note_reset(mask)
        except BaseException as error:
            self._note_error(error, has_moved=first is not None)
            raise
        return self._copy_of_observations(), infos

    def _note_error(self, error: BaseException, has_moved: bool) -> None:
        """Require a reset, unless the batch inside has refused the call and is as it was."""
        if has_moved or self._batch._failure or not isinstance(error, Exception):
            self._status.note_failure(error)

    def _restart(self, observations: Any, infos: Any, mask: Array | None) -> dict[str, Any]:
        """Pass the first results of these envs, or of all, through the wrappers."""
        count = self.num_envs
        terminated, truncated, stepped = np.zeros((3, count), bool)
        restarted = ~stepped if mask is None else mask
        rewards = np.zeros((count, *shape_of(self._batch.single_reward_space)))
        results = BatchedResults(
            observations, rewards, terminated, truncated, infos, stepped, restarted
        )
        if self._wanted and not self._passes_observations:
            results._own_observations = self._batch._own_observations(
                observations, restarted, self._wanted
            )
        self._apply(results)
        new = self._cast(results.observations)
        if mask is not None and type(new) is np.ndarray:
            new = _merged_rows(mask, new, self._observations)
        elif mask is not None:
            space = self._space_of_results()
            pairs = zip(leaves(space, new), leaves(space, self._observations), strict=True)
            new = assemble(space, (_merged_rows(mask, a, b) for (_, a), (_, b) in pairs))
        self._observations = new
        return results.infos

    def step(self, actions: Any) -> BatchResult[ObsType, Array]:
        """Step each env, or reset it, as the autoreset mode says."""
        status, batch = self._status, self._batch
        status.check_step()
        restarted = status.ended
        stepped = ~restarted
        if self._checks_actions:
            check_action(self.single_action_space, actions, self.num_envs)
        elif self._acting:
            layout.split_actions(self, actions)  # to count them
        if self._acting:
            actions = copy_arrays(actions)  # a wrapper may edit them
        for depth, form in enumerate(self._acting, 1):
            if isinstance(form, CallOnActions):
                actions = form.actions(
                    actions, stepped, all(x._takes_lists for x in self._acting[depth:])
                )
            else:
                actions = form.actions(actions, stepped)
        infos = None
        try:
            if self._wanted or self._calls_on_rewards:
                self._batch._keep_own(
                    self._wanted | Own.REWARDS if self._calls_on_rewards else self._wanted
                )
            observations, rewards, terminated, truncated, infos = batch.step(actions)
            given = rewards if rewards.ndim == 1 else self._as_declared(rewards)
            results = BatchedResults(
                observations, given, terminated, truncated, infos, stepped, restarted
            )
            if self._reads_rewards:
                self._note_own_rewards(results)
            if self._wanted and not self._passes_observations:
                new = stepped | restarted
                results._own_observations = batch._own_observations(observations, new, self._wanted)
            given_keys = len(infos)
            self._apply(results)
            if results.rewards is not rewards:
                rewards = self._checked(np.array(results.rewards, float, order="C"))
            ended, infos = results.terminated | results.truncated, results.infos
            if results.terminated is not terminated or results.truncated is not truncated:
                batch._set_ended(ended)
            self._observations = self._cast(results.observations)
            if self.autoreset_mode is not _SAME_STEP:
                status.ended = ended
            elif np.count_nonzero(ended):
                self._inner_observations, own = observations, results._own_observations
                if self._passes_observations:
                    own = batch._own_observations(observations, ended, self._wanted)
                first, infos = self._reset_in_same_step(results.observations, infos, ended)
                if own is not None:
                    infos["final_obs"][ended] = own[ended]
                sort_keys(infos)
                return first, rewards, results.terminated, results.truncated, infos
            if len(infos) > max(given_keys, 2):
                sort_keys(infos)
        except BaseException as error:
            self._note_error(error, has_moved=infos is not None)
            raise
        return self._copy_of_observations(), rewards, results.terminated, results.truncated, infos

    def _note_own_rewards(self, results: BatchedResults) -> None:
        own = self._batch._own_rewards(results.rewards, results.stepped)
        if isinstance(own, type) and results.rewards.ndim > 1:
            results.rewards = results.rewards.astype(own)
        results._own_rewards = self._reward_type if own is None else own
        results._is_read_by_function = self._calls_on_rewards

    def _as_declared(self, rewards: Array) -> Array:
        """Return arrays of rewards as float32, if that is what wrappers of single envs get."""
        if getattr(self._batch.single_reward_space, "dtype", None) != np.float32:
            return rewards
        with np.errstate(over="ignore"):
            narrow = rewards.astype(np.float32)
        return narrow if np.array_equal(narrow, rewards) else rewards

    def _checked(self, rewards: Array) -> Array:
        if rewards.ndim > 1 and rewards.shape[1:] != self._reward_shape:
            raise InvalidValue(
                f"rewards: expected shape {self._reward_shape} for each env, as in reward_space, "
                f"found {rewards.shape[1:]} from {self._of_each_env['__str__']}"
            )
        return rewards

    def _apply(self, results: BatchedResults) -> None:
        stepped = results.stepped
        for form, need, outer in zip(self._forms, self._needs, self._needs[1:], strict=False):
            rewards, terminated, truncated = results.rewards, results.terminated, results.truncated
            own, own_rewards = results._own_observations, results._own_rewards
            if not form._passes_text:
                results._own_observations = None
            if own is not None and need and not form._passes_text:
                form._apply_to_own(results, own, outer)
            else:
                form.apply(results)
            is_stale = results.rewards is not rewards and results._own_rewards is own_rewards
            if is_stale and type(own_rewards) is list:
                results._own_rewards = float
            if results.rewards is not rewards and np.count_nonzero(stepped) < len(stepped):
                results.rewards = np.where(as_rows(stepped, results.rewards), results.rewards, 0)
            if results.terminated is not terminated:
                results.terminated = np.logical_and(results.terminated, stepped)
            if results.truncated is not truncated:
                results.truncated = np.logical_and(results.truncated, stepped)

    def _reset_ended(self, observations: Any, ended: Array) -> tuple[Any, dict[str, Any]]:
        infos = self._restart(*self._batch._reset_ended(self._inner_observations, ended), ended)
        return self._copy_of_observations(), infos

    def _cast(self, observations: Any) -> Any:
        """Return observations in the dtypes of their space, which only the last wrapper's get."""
        space = self._space_of_results()
        if type(observations) is np.ndarray:
            return self._cast_leaf(space, observations)
        return assemble(space, (self._cast_leaf(*pair) for pair in leaves(space, observations)))

    def _cast_leaf(self, space: Any, rows: Any) -> Any:
        if space.shape is None:
            return tuple(rows)
        shape = self.num_envs, *space.shape
        if type(rows) is np.ndarray and rows.shape == shape:
            if rows.dtype == space.dtype:
                return rows
            if rows.dtype.kind == space.dtype.kind == "f":
                return rows.astype(space.dtype)
        return layout.stack_observations(space, list(rows), np.empty(shape, space.dtype))

    def _copy_of_observations(self) -> Any:
        if type(latest := self._observations) is np.ndarray:
            return latest.copy()
        space = self._space_of_results()
        return assemble(
            space, (x if type(x) is tuple else x.copy() for _, x in leaves(space, latest))
        )

    def _owners(self, name: str) -> list[BatchedWrapper]:
        """Return the forms whose wrappers have the attribute `name`, outermost first."""
        if name in ("env", "unwrapped", "reset", "step"):
            raise NeedsSingleEnvs(f"the wrappers work on whole arrays, so no env offers {name!r}")
        forms = () if name in _INHERITED else reversed(self._forms)
        return [form for form in forms if hasattr(form.wrapper, name)]

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return an attribute of each."""
        if name in self._of_each_env:
            return (self._of_each_env[name],) * self.num_envs
        if name in _SPACES:
            return self._spaces_of_each(name)
        if name.endswith("_wrapper_attr") and name in _INHERITED:
            return self._call_attribute_method(name, *args, **kwargs)
        if not (owners := self._owners(name)):
            return self._batch.call(name, *args, **kwargs)
        return tuple(x(*args, **kwargs) if callable(x) else x for x in owners[0].get_attr(name))

    def _spaces_of_each(self, name: str) -> tuple[Any, ...]:
        """Return a space for each env, which it keeps, so that each can be seeded apart."""
        if (key := f"all {name}s") not in self._of_each_env:
            first = getattr(self._outermost, name)
            others = [copy.deepcopy(first) for _ in range(1, self.num_envs)]
            for space in others:
                space.seed()
            self._of_each_env[key] = first, *others
        return tuple(self._of_each_env[key])

    def _call_attribute_method(
        self, method: str, name: str, *args: Any, **kwargs: Any
    ) -> tuple[Any, ...]:
        if method == "get_wrapper_attr" and name in ("spec", "metadata", *_SPACES):
            return self.call(name)
        if not (owners := self._owners(name)):
            return self._batch.call(method, name, *args, **kwargs)
        if method == "get_wrapper_attr":
            return tuple(owners[0].get_attr(name))
        if method == "set_wrapper_attr":
            self.set_attr(name, [args[0] if args else kwargs["value"]] * self.num_envs)
        return (True,) * self.num_envs

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        if name in self._of_each_env or name in _SPACES:
            raise NeedsSingleEnvs(f"the wrappers work on whole arrays, so {name!r} cannot change")
        if not (owners := self._owners(name)):
            self._batch.set_attr(name, values)
            return
        each = arguments.read_values(self.num_envs, name, values) or [values] * self.num_envs
        # A normaliser passes this one on to those inside it.
        for form in owners if name == "update_running_mean" else owners[:1]:
            form.set_attr(name, each)

    def render(self) -> tuple[Any, ...]:
        """Return each env's frame."""
        return self._batch.render()

    @property
    def envs(self) -> NoReturn:
        """Not available: no single env is inside the wrappers."""
        raise NeedsSingleEnvs("the wrappers work on whole arrays, so the batch has no `envs`")

    @property
    def lane_methods(self) -> Sequence[str]:
        """The methods that the envs of a compiled batch offer."""
        return getattr(self._batch, "lane_methods", ())

    def close_extras(self, **kwargs: Any) -> None:
        """Close the batch inside, and the wrappers."""
        self._batch.close(**kwargs)
        self._outermost.close()

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return snapshots of the batch inside and of the wrappers, and the state of each env's."""
        from gymcore.snapshots import snapshot

        status = self._status
        return super().get_snapshot_state() | {
            "batch": snapshot(self._batch),
            "wrappers": snapshot(self._outermost),
            "forms": [form.get_snapshot_state() for form in self._forms],
            "observations": self._observations,
            "progress": [status.started, status.failure, status.ended],
        }

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Take over the state of a batch like this one."""
        from gymcore.snapshots import restore

        restore(self._outermost, state.pop("wrappers"))
        restore(self._batch, state.pop("batch"))
        for form, saved in zip(self._forms, state.pop("forms"), strict=True):
            form.set_snapshot_state(saved)
        self._observations = state.pop("observations")
        self._status.restore(*state.pop("progress"))
        super().set_snapshot_state(state)
