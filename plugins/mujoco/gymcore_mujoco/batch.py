"""The threaded batch, which `make_vec` builds for the standard robots."""

import dataclasses
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gymcore
from gymcore.envs.registration import EnvSpec, load_env_creator
from gymcore.error import NeedsSingleEnvs
from gymcore.vector import AutoresetMode, NativeVectorEnv, arguments
from gymcore.vector.block import EnvBlock
from gymcore_mujoco import patches, robot_batch, sharing
from gymcore_mujoco.engine import mujoco
from gymcore_mujoco.mujoco_env import MujocoEnv
from gymcore_mujoco.robot_batch import RobotBatch
from gymcore_mujoco.robots.base import Robot

Array = NDArray[Any]

# What a single env's TimeLimit holds, under its names there.
_TIME_LIMIT = ("_elapsed_steps", "_max_episode_steps")
# Attributes that give no way to an env's model or rules.
_READABLE_WHILE_SHARED = frozenset({"np_random", "np_random_seed", "render_mode", "spec", "dt"})
_BATCH_ARGUMENTS = ("num_envs", "vectorization_mode", "vector_kwargs")


class MujocoVectorEnv(NativeVectorEnv[Array, Array]):
    """Steps standard robots on several threads, with the results of the sync backend.

    Observations and rewards are computed for all sub-environments at once. They share one model
    until `envs`, `call`, `get_attr` or `set_attr` gives a way to change one of them. From then on
    each has its own.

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
        if "_version" not in vars(kind) or not patches.is_watched(kind):
            raise NeedsSingleEnvs(f"{kind.__qualname__} is not one of the standard robots")
        if patch := patches.finder_for(kind).find():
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
        self._kind, self._is_shared = kind, True
        self._block = EnvBlock(builders, self.autoreset_mode)
        self._number_robots()

    def _number_robots(self) -> None:
        for index, robot in enumerate(self._robots):
            robot._batch_index = index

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
            self._robot_batch = None
            for robot in self._robots:
                sharing.make_independent(robot)
            self._is_shared = False

    def _notice_patch(self) -> bool:
        """Tell whether the robots' code has been patched, which may change each one's model."""
        if is_patched := patches.finder_for(self._kind).find() is not None:
            self._stop_sharing()
        return is_patched

    def reset_envs(
        self, indices: Array, seeds: list[int | None], options: dict[str, Any] | None
    ) -> tuple[Any, Any]:
        """Reset these robots."""
        self._notice_patch()
        if self._robot_batch is not None:
            self._robot_batch.is_current = False
        robots = self._robots
        results = [
            robots[index].reset(seed=seed, options=None if options is None else {**options})
            for index, seed in zip(indices.tolist(), seeds, strict=True)
        ]
        return [result[0] for result in results], [result[1] for result in results]

    def step_envs(self, indices: Array, actions: Array) -> robot_batch.Results:
        """Step these robots, with one pass through the rules if they all have the same."""
        is_patched, with_forces = self._notice_patch(), self._kind._reads_contact_forces
        if self._is_shared:
            self._robot_batch = self._robot_batch or RobotBatch(self._robots, with_forces)
            return self._robot_batch.step(indices, actions, self.num_threads)
        # Anyone may hold one of the envs by now, so each step looks at them afresh.
        robots = [self._robots[index] for index in indices.tolist()]
        if is_patched or robot_batch.have_own_methods(robots, self._kind):
            return robot_batch.step_each(robots, actions, 1)  # users' code may not be thread-safe
        if robot_batch.can_stack(robots):
            stacked = RobotBatch(robots, with_forces=True)
            return stacked.step(np.arange(len(robots)), actions, self.num_threads)
        return robot_batch.step_each(robots, actions, self.num_threads)

    def render_env(self, index: int) -> Any:
        """Return one robot's frame. While they share a model, one viewer draws them all."""
        self._notice_patch()
        robot = self._robots[index]
        if self._is_shared:
            robot = sharing.with_data(self._robots[0], robot.data)
        return robot.render()

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return an attribute of each."""
        if name in ("reset", "step"):
            raise NeedsSingleEnvs(f"call({name!r}) would bypass the threaded batch's time limits")
        if name == "render" or name in _TIME_LIMIT:
            return super().call(name)
        if name not in _READABLE_WHILE_SHARED:
            self._stop_sharing()
        return tuple(self._block.call(name, args, kwargs))

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        if name in _TIME_LIMIT:
            super().set_attr(name, values)
            return
        each = arguments.read_values(self.num_envs, name, values) or [values] * self.num_envs
        if name != "np_random":
            self._stop_sharing()
        self._block.set_attr(name, each)

    def close_extras(self, **kwargs: Any) -> None:
        """Close each env."""
        self._block.close()

    def get_snapshot_state(self) -> dict[str, Any]:
        """Add a snapshot of each robot."""
        envs = [gymcore.snapshot(robot) for robot in self._robots]
        return super().get_snapshot_state() | {"envs": envs, "shared": self._is_shared}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the state of a batch like this one, on any number of threads."""
        envs, is_shared, self._robot_batch = state.pop("envs"), state.pop("shared"), None
        super().set_snapshot_state(state)
        if not is_shared:
            self._stop_sharing()
        for robot, snapshot in zip(self._robots, envs, strict=True):
            gymcore.restore(robot, snapshot)

    def get_engine_arrays(self) -> dict[str, Array]:
        """Return the arrays of each env's engine, once anyone can have taken a view of them."""
        return {
            f"envs[{index}].{name}": array
            for index, robot in enumerate(() if self._is_shared else self._robots)
            for name, array in robot.get_engine_arrays().items()
        }

    def copy_to_envs(self, envs: Sequence[gymcore.Env]) -> None:
        """Put single envs into the states of the sub-environments.

        Args:
            envs: A single env for each sub-environment, as `make` builds it.
        """
        for robot, env in zip(self._robots, envs, strict=True):
            if self._is_shared and robot.data.time and not robot._reads_contact_forces:
                mujoco.mj_rnePostConstraint(robot.model, robot.data)  # which the batch skips
            gymcore.restore(env.unwrapped, gymcore.snapshot(robot))
            env.set_wrapper_attr("_has_reset", self.has_reset, force=False)
        for name in _TIME_LIMIT:
            for env, value in zip(envs, self.get_attr(name), strict=True):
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
        self._stop_sharing()  # their models may differ
        for robot, env in zip(self._robots, envs, strict=True):
            gymcore.restore(robot, gymcore.snapshot(env.unwrapped))
        for name in filter(envs[0].has_wrapper_attr, _TIME_LIMIT):
            self.set_attr(name, [env.get_wrapper_attr(name) for env in envs])
        self.resume(observations, ended)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_robot_batch": None}  # its views of the engine would be copies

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
        vars(self).update(state)
        self._number_robots()


class BatchEntryPoint:
    """Gives a standard robot's class the `vector_entry_point` that its spec names."""

    @classmethod
    def batch(cls: Any, num_envs: int, **kwargs: Any) -> MujocoVectorEnv:
        """Return a `MujocoVectorEnv` of this robot."""
        return MujocoVectorEnv(cls, num_envs, **kwargs)
