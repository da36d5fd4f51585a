"""The threaded batch of a velocity task."""

from typing import Any

import numpy as np

import gymcore
from gymcore.utils.pickling import pickled_as
from gymcore.vector import VectorEnv
from gymcore.vector.arguments import read_values
from gymcore_mujoco import MujocoVectorEnv
from gymcore_safety.costs import KEY, Array
from gymcore_safety.speed import LIMIT, checked_limit, is_speeding


# skrl knows a vector env by its direct bases.
@pickled_as("gymcore_safety:velocity batch")
class VelocityVectorEnv(MujocoVectorEnv, VectorEnv[Any, Any, Any]):
    """The threaded batch of the robots of `task`, with a speed limit for each."""

    snapshot_keys = []

    def __init__(
        self, task: Any, num_envs: int, speed_limit: float | None = None, **kwargs: Any
    ) -> None:
        self._task = task
        limit = checked_limit(task._default_limit if speed_limit is None else speed_limit)
        super().__init__(task._robot, num_envs, **kwargs)
        self._set_limits([limit] * self.num_envs)

    def _classes(self) -> tuple[type, ...]:
        return self._task, *super()._classes()

    def _as_task(self, robot: Any) -> gymcore.Env:
        task: gymcore.Env = self._task._around(robot)
        return task

    def _find_patch(self) -> str | None:
        return self._task.__name__ if self._task._is_patched() else super()._find_patch()

    def _step_stacked(self, batch: Any, indices: Array, actions: Array) -> Any:
        limits = np.array([checked_limit(robot.speed_limit) for robot in batch.robots])[indices]
        *results, infos = super()._step_stacked(batch, indices, actions)
        costs = is_speeding(infos, limits, self._task._is_planar).astype(float)
        return *results, infos | {KEY: costs}

    @property
    def speed_limit(self) -> tuple[float, ...]:
        """Each env's limit. Assign one for all, or a list with one for each."""
        return self.get_attr(LIMIT)

    @speed_limit.setter
    def speed_limit(self, limits: Any) -> None:
        self.set_attr(LIMIT, limits)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        if name == LIMIT and self._is_shared:
            each = read_values(self.num_envs, name, values) or [values] * self.num_envs
            self._set_limits(list(map(checked_limit, each)))
        else:
            super().set_attr(name, values)

    def _set_limits(self, limits: Any) -> None:
        for robot, limit in zip(self._robots, limits, strict=True):
            robot.speed_limit = float(limit)

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the state of a batch like this one."""
        limits = state.pop("_speed_limits", None)  # where release 0.2 kept them
        super().set_snapshot_state(state)
        if limits is not None:
            self._set_limits(limits)

    def __setstate__(self, state: dict[str, Any]) -> None:
        limits = state.pop("_speed_limits", None)
        if "_task_spec" in state:  # release 0.2 gave the base class a spec of the robots alone
            state["_spec"] = state.pop("_task_spec")
            for robot in state["_block"].envs:
                if robot.spec and state["_spec"]:
                    robot.spec.entry_point = state["_spec"].entry_point
        super().__setstate__(state)
        if limits is not None:
            self._set_limits(limits)
