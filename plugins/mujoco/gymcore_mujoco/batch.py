"""The threaded batch, which `make_vec` builds for the standard robots."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gymcore
from gymcore.envs.registration import EnvSpec, load_env_creator
from gymcore.error import NeedsSingleEnvs, SnapshotError
from gymcore.spaces.actions import check_action
from gymcore.vector import AutoresetMode, arguments
from gymcore.vector.block import EnvBlock
from gymcore.vector.infos import add_info
from gymcore.vector.utils import batch_space
from gymcore.vector.vector_env import Backend, BatchResult
from gymcore_mujoco import flock, sharing
from gymcore_mujoco.checks import require_count
from gymcore_mujoco.engine import mujoco
from gymcore_mujoco.infos import Columns, Mask, Rows, spread
from gymcore_mujoco.mujoco_env import MujocoEnv
from gymcore_mujoco.robots.base import Robot

Array = NDArray[Any]

_NO_LIMIT = np.iinfo(np.int64).max
# What a single env's TimeLimit holds, under its names there. Here each is an array.
_CLOCKS = ("_elapsed_steps", "_max_episode_steps")
# Attributes that give no way to an env's model or rules.
_HARMLESS = frozenset({"np_random", "np_random_seed", "render_mode", "spec", "dt"})
_BATCH_ARGUMENTS = ("num_envs", "vectorization_mode", "vector_kwargs")


class MujocoVectorEnv(Backend[Array, Array]):
    """`num_envs` standard robots of the class `kind`, each built with `kwargs`.

    The engine runs on `num_threads` threads, by default one for each core, and observations and
    rewards are computed for all envs at once. The results are those of the sync backend.

    The envs share one model until `envs`, `call`, `get_attr` or `set_attr` gives a way to change
    one of them. From then on each has its own. Returned arrays are always new, whatever `copy` is.
    """

    snapshot_skips = (
        *MujocoEnv.snapshot_skips,
        *("num_envs", "num_threads", "autoreset_mode", "_spec", "_kind", "_block", "_is_shared"),
        *(*_CLOCKS, "_ended", "_observations", "_is_started", "_interruption", "_flock"),
    )
    _spec: EnvSpec | None = None
    #: All the envs, kept from step to step until something else moves one of them.
    _flock: flock.Flock | None = None

    def __init__(
        self,
        kind: type[Robot],
        num_envs: int,
        max_episode_steps: int | None = None,
        num_threads: int | str = "auto",
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        observation_mode: Any = "same",
        **kwargs: Any,
    ) -> None:
        # A subclass may draw at random as it is built, and its methods expect a single env.
        if "_version" not in vars(kind) or not kind.__module__.startswith("gymcore_mujoco."):
            raise NeedsSingleEnvs(f"{kind.__qualname__} is not one of the standard robots")
        if kwargs.get("render_mode") == "human" or observation_mode != "same":
            raise NeedsSingleEnvs("the threaded batch has no windows, and one observation space")
        self.num_envs = require_count("num_envs", num_envs)
        self.num_threads = arguments.read_workers(num_threads, num_envs, "num_threads")
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self._max_episode_steps = np.full(num_envs, _read_limit(max_episode_steps))
        self._elapsed_steps = np.zeros(num_envs, np.int64)

        first = kind(**kwargs)
        builders = [lambda: first] + [lambda: sharing.clone(first)] * (num_envs - 1)
        self._kind, self._is_shared = kind, True
        self._block = EnvBlock(builders, self.autoreset_mode)
        self.metadata = {**first.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = first.render_mode
        self.single_action_space = first.action_space
        self.single_observation_space = first.observation_space
        self.action_space = batch_space(first.action_space, num_envs)
        self.observation_space = batch_space(first.observation_space, num_envs)

        self._observations = np.zeros((num_envs, *first.observation_space.shape))  # type: ignore[misc]
        #: The envs whose episodes have ended, and that have not been reset since.
        self._ended = np.zeros(num_envs, bool)
        self._is_started = False
        self._interruption: str | None = None

    @property
    def spec(self) -> EnvSpec | None:
        """The spec that builds this batch again."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        single = None
        if spec is not None:
            # A spec copied from a standard one, with another entry point, still leads here.
            if spec.entry_point and load_env_creator(spec.entry_point) is not self._kind:
                raise NeedsSingleEnvs(
                    f"{spec.id}'s vector_entry_point builds the standard {self._kind.__name__}, "
                    "but its entry_point does not. Set vector_entry_point=None in the spec"
                )
            own = {key: value for key, value in spec.kwargs.items() if key not in _BATCH_ARGUMENTS}
            single = dataclasses.replace(spec, kwargs=own)
        self._spec = spec
        for robot in self._robots:
            robot.spec = single

    @property
    def _robots(self) -> list[Robot]:
        return self._block.envs  # type: ignore[return-value]

    @property
    def envs(self) -> list[Robot]:
        """The single envs, without wrappers. The batch keeps their time limits."""
        self._stop_sharing()
        return self._robots

    def _stop_sharing(self) -> None:
        if self._is_shared:
            self._flock = None
            for robot in self._robots:
                sharing.make_independent(robot)
            self._is_shared = False

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`."""
        request = arguments.read_reset(self.num_envs, seed, options)
        if request.mask is not None:
            self._require_started()
        lanes = range(self.num_envs) if request.mask is None else request.mask.nonzero()[0].tolist()
        infos: dict[str, Any] = {}
        try:
            for lane in lanes:
                self._restart(lane, infos, seed=request.seed_of(lane), options=request.options)
        except BaseException as error:
            self._interruption = repr(error)
            raise
        self._is_started, self._interruption = True, None
        return self._observations.copy(), infos

    def _require_started(self) -> None:
        if self._interruption or not self._is_started:
            arguments.refuse_until_reset(self._interruption)

    def _restart(self, lane: int, infos: dict[str, Any], **request: Any) -> None:
        self._flock = None
        self._observations[lane], info = self._robots[lane].reset(**request)
        self._elapsed_steps[lane], self._ended[lane] = 0, False
        add_info(infos, info, lane, self.num_envs)

    def step(self, actions: Any) -> BatchResult[Array, Array]:
        """Step each env, or reset it, as the autoreset mode says."""
        self._require_started()
        waiting = self._ended.nonzero()[0].tolist()
        if waiting and self.autoreset_mode is AutoresetMode.DISABLED:
            arguments.refuse_ended(waiting)
        actions = check_action(self.single_action_space, actions, self.num_envs)
        try:
            moved = ~self._ended if waiting else None
            rewards, terminated, truncated, news = self._advance(actions, moved)
            self._ended = terminated | truncated
            if self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any():
                waiting, infos = self._ended.nonzero()[0].tolist(), self._with_finals(news)
            else:
                infos = news.batched(moved, self.num_envs)
            for lane in waiting:
                self._restart(lane, infos)
        except BaseException as error:
            self._interruption = repr(error)
            raise
        return self._observations.copy(), rewards, terminated, truncated, infos

    def _advance(self, actions: Array, moved: Mask) -> tuple[Array, Array, Array, Columns | Rows]:
        """Step the envs in `moved`. The others' rewards and flags are zero."""
        robots = self._robots if moved is None else [*itertools.compress(self._robots, moved)]
        if not robots:
            count = self.num_envs
            return np.zeros(count), np.zeros(count, bool), np.zeros(count, bool), Columns({})
        lanes = slice(None) if moved is None else moved
        seen, rewards, terminated, news = self._stepper(robots)(actions[lanes], self.num_threads)
        self._observations[lanes] = seen
        self._elapsed_steps[lanes] += 1
        truncated = self._elapsed_steps >= self._max_episode_steps
        if moved is None:
            return rewards, terminated, truncated, news
        return spread(rewards, moved), spread(terminated, moved), truncated & moved, news

    def _stepper(self, robots: list[Robot]) -> Callable[[Array, int], flock.Results]:
        if self._is_shared:
            if robots is not self._robots:
                return flock.Flock(robots, self._kind._feels_forces).step
            self._flock = self._flock or flock.Flock(robots, self._kind._feels_forces)
            return self._flock.step
        # Anyone may hold one of the envs by now, so each step looks at them afresh.
        if flock.are_alike(robots, self._kind):
            return flock.Flock(robots, with_forces=True).step
        return functools.partial(flock.step_apart, robots)

    def _with_finals(self, news: Columns | Rows) -> dict[str, Any]:
        """Return the batch's infos, with those of the ended envs under `final_info`."""
        going = ~self._ended
        infos = news.only(going).batched(going, self.num_envs)
        for lane in self._ended.nonzero()[0].tolist():
            last = {"final_obs": self._observations[lane].copy(), "final_info": news.of(lane)}
            add_info(infos, last, lane, self.num_envs)
        return infos

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return an attribute of each."""
        if name in ("reset", "step"):
            raise NeedsSingleEnvs(f"call({name!r}) would bypass the threaded batch's time limits")
        if name in _CLOCKS:
            return tuple(None if n == _NO_LIMIT else n for n in getattr(self, name).tolist())
        if name == "render":
            if not self._is_started:
                arguments.refuse_until_reset(None)
            if self._is_shared:  # so one viewer draws them all
                twins = (sharing.stand_in(self._robots[0], robot.data) for robot in self._robots)
                return tuple(twin.render(*args, **kwargs) for twin in twins)
        elif name not in _HARMLESS:
            self._stop_sharing()
        return tuple(self._block.call(name, args, kwargs))

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        each = arguments.read_values(self.num_envs, name, values) or [values] * self.num_envs
        if name == "_max_episode_steps":
            self._max_episode_steps[:] = [_read_limit(limit) for limit in each]
        elif name == "_elapsed_steps":
            self._elapsed_steps[:] = [require_count(name, count, 0) for count in each]
        else:
            if name != "np_random":
                self._stop_sharing()
            self._block.set_attr(name, each)

    def close_extras(self, **kwargs: Any) -> None:
        """Close each env."""
        self._block.close()

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return a snapshot of each env, with its clock and any pending autoreset."""
        return super().get_snapshot_state() | {
            "envs": [gymcore.snapshot(robot) for robot in self._robots],
            "arrays": self._arrays(),
            "shared": self._is_shared,
            "started": self._is_started,
            "interruption": self._interruption,
        }

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Take over the state of a batch like this one, on any number of threads."""
        state, self._flock = dict(state), None
        saved = state.pop("arrays")
        for name, array in self._arrays().items():
            if np.shape(saved[name]) != array.shape:
                raise SnapshotError(
                    f"{name}: expected shape {array.shape}, found {np.shape(saved[name])}"
                )
            array[:] = saved[name]
        if not state.pop("shared"):
            self._stop_sharing()
        for robot, snapshot in zip(self._robots, state.pop("envs"), strict=True):
            gymcore.restore(robot, snapshot)
        self._is_started, self._interruption = state.pop("started"), state.pop("interruption")
        super().set_snapshot_state(state)

    def get_engine_arrays(self) -> dict[str, Array]:
        """Return the arrays of each env's engine, once anyone can have taken a view of them."""
        return {
            f"envs[{lane}].{name}": array
            for lane, robot in enumerate(() if self._is_shared else self._robots)
            for name, array in robot.get_engine_arrays().items()
        }

    def copy_to_envs(self, envs: Sequence[gymcore.Env]) -> None:
        """Put each env, as `make` builds it, into the state that it has in the batch."""
        for lane, (robot, env) in enumerate(zip(self._robots, envs, strict=True)):
            if self._is_shared and robot.data.time and not robot._feels_forces:
                mujoco.mj_rnePostConstraint(robot.model, robot.data)  # which the batch skips
            gymcore.restore(env.unwrapped, gymcore.snapshot(robot))
            env.set_wrapper_attr("_has_reset", self._is_started, force=False)
            for name in _CLOCKS:
                env.set_wrapper_attr(name, int(getattr(self, name)[lane]), force=False)

    def copy_from_envs(
        self, envs: Sequence[gymcore.Env], observations: Sequence[Array], ended: Sequence[bool]
    ) -> None:
        """Go on from these envs, of which the `ended` await a reset."""
        self._stop_sharing()  # their models may differ
        for lane, (robot, env) in enumerate(zip(self._robots, envs, strict=True)):
            gymcore.restore(robot, gymcore.snapshot(env.unwrapped))
            for name in filter(env.has_wrapper_attr, _CLOCKS):
                getattr(self, name)[lane] = env.get_wrapper_attr(name)
        self._observations[:], self._ended = observations, np.array(ended)
        self._is_started, self._interruption = True, None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_flock": None}  # its views of the engine's memory would be copies

    def _arrays(self) -> dict[str, Array]:
        return {
            "observations": self._observations,
            "ended": self._ended,
            "elapsed_steps": self._elapsed_steps,
            "max_episode_steps": self._max_episode_steps,
        }


def _read_limit(limit: Any) -> int:
    return _NO_LIMIT if limit is None else require_count("max_episode_steps", limit)
