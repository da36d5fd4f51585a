"""The threaded batch, which `make_vec` builds for the standard robots."""

import dataclasses
import sys
from collections.abc import Sequence
from copy import deepcopy
from itertools import repeat
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

import gymcore
from gymcore.envs.registration import EnvSpec, load_env_creator
from gymcore.error import NeedsSingleEnvs, SnapshotError, UnsupportedOverride
from gymcore.utils.pickling import pickled_as
from gymcore.vector import AutoresetMode, NativeVectorEnv, arguments
from gymcore.vector.block import EnvBlock
from gymcore.vector.vector_env import BatchResult
from gymcore.wrappers import TimeLimit
from gymcore_mujoco import patches, sharing, stacks, stand_in
from gymcore_mujoco.engine import mujoco
from gymcore_mujoco.mujoco_env import MujocoEnv
from gymcore_mujoco.robot_batch import Results, RobotBatch, step_each
from gymcore_mujoco.robots.base import Robot
from gymcore_mujoco.sequential import Starts, reset_one, step_sequentially

Array = NDArray[Any]

# What a single env's TimeLimit holds, under its names there.
_TIME_LIMIT = ("_elapsed_steps", "_max_episode_steps")
# Attributes that are each robot's own, and give no way to its model or its rules.
_APART_FROM_THE_MODEL = frozenset(
    {"np_random", "np_random_seed", "render_mode", "spec", "action_space", "observation_space"}
)
# The fields of the spec of an env that has no wrappers.
_UNWRAPPED: dict[str, Any] = {
    "max_episode_steps": None,
    "order_enforce": False,
    "disable_env_checker": True,
}
_BATCH_ARGUMENTS = ("num_envs", "vectorization_mode", "vector_kwargs")


@pickled_as("gymcore_mujoco:MujocoVectorEnv")
class MujocoVectorEnv(NativeVectorEnv[Array, Array]):
    """Steps standard robots on several threads, with the results of the sync backend.

    Observations and rewards are computed for all sub-environments at once. They share one model
    until `envs`, `call`, `get_attr` or `set_attr` gives a way to change one of them. From then on
    each has its own model and wrappers, and each step first looks for changes to them.

    Args:
        kind: The robot's class, such as `AntEnv`.
        num_envs: The number of sub-environments.
        max_episode_steps: The time limit, or None for none.
        num_threads: The number of threads, or `"auto"` for one on each core.
        autoreset_mode: When a sub-environment whose episode has ended is reset.
        copy: Has no effect, as the returned arrays are always new.
        observation_mode: Must be `"same"`.
        **kwargs: The robot's arguments.

    Raises:
        NeedsSingleEnvs: The class is a subclass of a standard robot, or has been patched.
    """

    snapshot_skips = MujocoEnv.snapshot_skips
    snapshot_keys = []
    _spec: EnvSpec | None = None
    #: All the envs, kept from step to step while they share a model.
    _robot_batch: RobotBatch | None = None
    #: Once they do not, what the latest step found them to be, unless they run a user's code.
    _standard: stacks.StandardEnvs | None = None
    #: During such a step, the results of the autoresets that it has done so far.
    _starts: Starts | None = None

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
        if "_version" not in vars(kind) or kind not in patches.STANDARD_CLASSES:
            raise NeedsSingleEnvs(f"{kind.__qualname__} is not one of the standard robots")
        self._kind, self._is_shared = kind, True
        if patch := self._find_patch():
            raise NeedsSingleEnvs(f"{patch} has been patched, so this is not the standard robot")
        if observation_mode != "same":
            raise NeedsSingleEnvs("the threaded batch has one observation space")
        first = kind(**kwargs)
        self.metadata = first.metadata
        super().__init__(
            num_envs,
            first.observation_space,
            first.action_space,
            max_episode_steps=max_episode_steps,
            autoreset_mode=autoreset_mode,
            render_mode=first.render_mode,
        )
        self.num_threads = arguments.read_workers(num_threads, num_envs, "num_threads")
        builders = [lambda: first] + [lambda: sharing.clone(first)] * (num_envs - 1)
        self._block = EnvBlock(builders, self.autoreset_mode)
        self._number_robots()

    def _number_robots(self) -> None:
        for index, robot in enumerate(self._robots):
            if isinstance(robot, Robot):
                robot._batch_index = index

    def _classes(self) -> tuple[type, ...]:
        """Return the classes of the layers that the entry point builds, from the outside in."""
        return (self._kind,)

    def _as_task(self, robot: Robot) -> gymcore.Env:
        """Return the robot inside those layers."""
        return robot

    def _step_stacked(self, batch: RobotBatch, indices: Array, actions: Array) -> Results:
        """Do for these robots what the `step` of those layers does."""
        return batch.step(indices, actions, self.num_threads)

    def _find_patch(self) -> str | None:
        """Name something in the classes of the envs or their wrappers that a user has replaced."""
        return patches.STANDARD_CLASSES.find_patch(self._kind) or stacks.patched_wrapper()

    @property
    def spec(self) -> EnvSpec | None:
        """The spec that builds this batch again."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        single, standard = None, self._classes()[0]
        if spec is not None:
            # A spec copied from a standard one, with another entry point, still leads here.
            if spec.entry_point and load_env_creator(spec.entry_point) is not standard:
                raise NeedsSingleEnvs(
                    f"{spec.id}'s vector_entry_point builds the standard {standard.__name__}, "
                    "but its entry_point does not. Set vector_entry_point=None in the spec"
                )
            own = {key: value for key, value in spec.kwargs.items() if key not in _BATCH_ARGUMENTS}
            single = dataclasses.replace(spec, kwargs=own)
        self._spec = spec
        for robot in self._robots if self._is_shared else ():
            robot.spec = deepcopy(single)

    @property
    def _robots(self) -> list[Any]:
        envs = self._block.envs
        return envs if self._is_shared else [env.unwrapped for env in envs]

    @property
    def envs(self) -> list[gymcore.Env]:
        """The single envs, as `make` builds them. A change to them or to the list takes effect."""
        self._stop_sharing()
        return self._block.envs

    @envs.setter
    def envs(self, envs: list[gymcore.Env]) -> None:
        self._stop_sharing()
        self._block.envs = envs

    def _stop_sharing(self) -> None:
        """Give each robot its own model and its wrappers, which keep the time limit from now on."""
        if self._is_shared:
            self._robot_batch = None
            for robot in self._robots:
                sharing.make_independent(robot)
            self._add_wrappers()

    def _add_wrappers(self) -> None:
        robots, envs = self._block.envs, []
        specs = [robot.spec for robot in robots]
        for robot, spec in zip(robots, specs, strict=True):
            task = self._as_task(cast(Robot, robot))
            task.spec = robot.spec = spec and dataclasses.replace(deepcopy(spec), **_UNWRAPPED)
            envs.append(stacks.wrap(task, self._spec))
        self._block.envs, self._is_shared = envs, False
        self._hand_over_progress()
        for env, spec in zip(envs, specs, strict=True):
            env.spec = spec  # the very one that `get_attr` may have returned

    def _hand_over_progress(self) -> None:
        """Move the time limits and the counts of steps from the base class to the wrappers."""
        envs, elapsed, limits = self._block.envs, *map(super().call, _TIME_LIMIT)
        envs[:] = map(stacks.with_time_limit, envs, repeat(self._spec), limits, elapsed)
        for env in envs:
            env.set_wrapper_attr("_has_reset", self.has_reset, force=False)
        super().set_attr("_max_episode_steps", None)

    def _notice_patch(self) -> bool:
        """Tell whether the envs' code has been patched, which may change each one's model."""
        if is_patched := self._find_patch() is not None:
            self._stop_sharing()
        return is_patched

    def step(self, actions: Any) -> BatchResult[Array, Array]:
        """Step each env, or reset it, as the autoreset mode says."""
        is_patched = self._notice_patch()
        if self._is_shared:
            return super().step(actions)
        envs = self._block.envs
        if not self.has_reset and all(map(stacks.may_step, envs)):  # each was reset by itself
            self.resume(np.zeros(self.observation_space.shape or ()), [False] * self.num_envs)  # type: ignore[arg-type]
        if is_patched:
            self._standard = None
        elif self._standard is None or not self._standard.is_unchanged(envs):
            self._standard = stacks.StandardEnvs.inspect(envs, self._classes())
        self._starts = {}
        try:
            return super().step(actions)
        finally:
            self._starts = None

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`."""
        self._notice_patch()
        return super().reset(seed=seed, options=options)

    def reset_envs(
        self, indices: Array, seeds: list[int | None], options: dict[str, Any] | None
    ) -> tuple[Any, Any]:
        """Reset these envs."""
        envs, chosen = self._block.envs, zip(indices.tolist(), seeds, strict=True)
        if self._is_shared:
            if self._robot_batch is not None:
                self._robot_batch.is_current = False
            results = [envs[index].reset(seed=seed) for index, seed in chosen]
        else:
            done, is_autoreset = self._starts or {}, self._starts is not None
            results = [
                done.get(index) or reset_one(envs[index], index, seed, options, is_autoreset)
                for index, seed in chosen
            ]
        return [result[0] for result in results], [result[1] for result in results]

    def step_envs(self, indices: Array, actions: Array) -> Results:
        """Step these envs, with one pass through the rules if they all have the same."""
        if self._is_shared:
            if self._robot_batch is None:
                self._robot_batch = RobotBatch(self._robots, self._kind._reads_contact_forces)
            return self._step_stacked(self._robot_batch, indices, actions)
        envs, standard = self._block.envs, self._standard
        if standard is None:  # users' code may not be thread-safe
            is_same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
            results, self._starts = step_sequentially(envs, indices, actions, is_same_step)
            return results
        if (batch := standard.stacked()) is None:
            return step_each([envs[index] for index in indices.tolist()], actions, self.num_threads)
        observations, rewards, terminated, _, infos = self._step_stacked(batch, indices, actions)
        return observations, rewards, terminated, standard.count_step(indices), infos

    def render_env(self, index: int) -> Any:
        """Return one env's frame. While they share a model, one viewer draws them all."""
        if stand_in.is_active():  # each camera then aims at its own robot's first frame
            self._stop_sharing()
        self._notice_patch()
        envs = self._block.envs
        if self._is_shared:
            return sharing.with_data(self._robots[0], self._robots[index].data).render()
        return envs[index].render()

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return an attribute of each."""
        self._notice_patch()
        if self._is_shared:
            if name == "render" or self._keeps(name):
                return super().call(name)
            if name == "has_wrapper_attr" and len(args) == 1 and not kwargs:
                return (self._has_attribute(args[0]),) * self.num_envs
            if name == "get_wrapper_attr" and len(args) == 1 and not kwargs:
                if self._keeps(args[0]) or self._is_readable_while_shared(args[0]):
                    return self.call(args[0])
            elif self._is_readable_while_shared(name):
                return tuple(self._block.call(name, (), {}))
        self._stop_sharing()
        return tuple(self._block.call(name, args, kwargs))

    def _keeps(self, name: str) -> bool:
        """Tell whether `name` belongs to a time limit that the base class keeps for now."""
        return self._is_shared and name in _TIME_LIMIT and any(super().call("_max_episode_steps"))

    def _is_readable_while_shared(self, name: str) -> bool:
        if name in _APART_FROM_THE_MODEL:
            return True
        return not hasattr(TimeLimit, name) and all(
            stacks.is_immutable(getattr(robot, name, self)) for robot in self._robots
        )

    def _has_attribute(self, name: str) -> bool:
        sample = stacks.wrap(self._as_task(self._robots[0]), self._spec)
        limit = super().call("_max_episode_steps")[0]
        return stacks.with_time_limit(sample, self._spec, limit, 0).has_wrapper_attr(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        if self._keeps(name):
            super().set_attr(name, values)
            return
        each = arguments.read_values(self.num_envs, name, values) or [values] * self.num_envs
        if name != "np_random":
            self._stop_sharing()
        self._block.set_attr(name, each)

    def __setattr__(self, name: str, value: Any) -> None:
        own = self.__dict__
        is_new = name not in own and "_block" in own and not hasattr(type(self), name)
        if is_new and (name in _TIME_LIMIT or any(hasattr(each, name) for each in self._robots)):
            raise UnsupportedOverride(
                f"{name} belongs to the sub-environments, so setting it on the batch has no "
                f"effect: call set_attr({name!r}, ...)"
            )
        super().__setattr__(name, value)

    def close_extras(self, **kwargs: Any) -> None:
        """Close each env."""
        self._block.close()

    def get_snapshot_state(self) -> dict[str, Any]:
        """Add a snapshot of each env."""
        own = {"shared": self._is_shared, "wrapped": not self._is_shared}
        return super().get_snapshot_state() | own | {"envs": self._block.snapshots()}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the state of a batch like this one, on any number of threads."""
        saved, is_wrapped = state.pop("envs"), state.pop("wrapped", False)
        if not state.pop("shared"):
            self._stop_sharing()
        self._robot_batch, envs = None, self._block.envs
        if not (is_wrapped or self._is_shared):
            if not all(stacks.standard_layers(env, self._classes()) for env in envs):
                raise SnapshotError(
                    "the snapshot is of standard envs, and these have been replaced"
                )
            envs = self._robots
        super().set_snapshot_state(state)
        self._block.restore(saved, envs)
        if not (is_wrapped or self._is_shared):
            self._hand_over_progress()

    def get_engine_arrays(self) -> dict[str, Array]:
        """Return the arrays of each env's engine, once anyone can have taken a view of them."""
        return {
            f"envs[{index}].{name}": array
            for index, robot in enumerate(() if self._is_shared else self._robots)
            if isinstance(robot, MujocoEnv)
            for name, array in robot.get_engine_arrays().items()
        }

    def copy_to_envs(self, envs: Sequence[gymcore.Env]) -> None:
        """Put single envs into the states of the sub-environments.

        Args:
            envs: A single env for each sub-environment, as `make` builds it.
        """
        if not self._is_shared:
            for own, env in zip(self._block.envs, envs, strict=True):
                gymcore.restore(env, gymcore.snapshot(own))
            return
        for robot, env in zip(self._robots, envs, strict=True):
            if robot.data.time and not robot._reads_contact_forces:
                mujoco.mj_rnePostConstraint(robot.model, robot.data)  # which the batch skips
            gymcore.restore(env.unwrapped, gymcore.snapshot(robot))
            env.set_wrapper_attr("_has_reset", self.has_reset, force=False)
        for name in _TIME_LIMIT:
            for env, value in zip(envs, super().call(name), strict=True):
                env.set_wrapper_attr(name, sys.maxsize if value is None else value, force=False)

    def copy_from_envs(
        self, envs: Sequence[gymcore.Env], observations: Sequence[Array], ended: Sequence[bool]
    ) -> None:
        """Put the sub-environments into the states of single envs.

        Args:
            envs: A single env for each sub-environment, as `make` builds it.
            observations: The latest observation of each sub-environment.
            ended: Marks those that await a reset.
        """
        for own, env in zip(self.envs, envs, strict=True):
            gymcore.restore(own, gymcore.snapshot(env))
        self.resume(observations, ended)

    def __getstate__(self) -> dict[str, Any]:
        # Their views of the engine would be copies.
        return vars(self) | {
            "_robot_batch": None,
            "_standard": None,
            "wrapped": not self._is_shared,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_is_started" in state:  # the first release pickled what the base class now keeps
            spaces = state["single_observation_space"], state["single_action_space"]
            super().__init__(state["num_envs"], *spaces, autoreset_mode=state["autoreset_mode"])
            for name in _TIME_LIMIT:
                super().set_attr(name, state.pop(name).tolist())
            observations, ended = state.pop("_observations"), state.pop("_ended")
            if state.pop("_is_started") & (state.pop("_interruption") is None):
                self.resume(observations, ended)
            del state["_flock"]
        is_wrapped = state.pop("wrapped", False)
        vars(self).update(state)
        if not (is_wrapped or self._is_shared):  # earlier releases never added the wrappers
            self._add_wrappers()
        self._number_robots()


class BatchEntryPoint:
    """Gives a standard robot's class the `vector_entry_point` that its spec names."""

    @classmethod
    def batch(cls: Any, num_envs: int, **kwargs: Any) -> MujocoVectorEnv:
        """Return a `MujocoVectorEnv` of this robot."""
        return MujocoVectorEnv(cls, num_envs, **kwargs)
