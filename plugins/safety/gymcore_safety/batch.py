"""The threaded batch of a velocity task."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

import gymcore
from gymcore.envs.registration import load_env_creator
from gymcore.error import NeedsSingleEnvs
from gymcore.utils.arguments import require_number
from gymcore.vector.arguments import read_values
from gymcore_mujoco import MujocoVectorEnv
from gymcore_safety.costs import KEY, Array
from gymcore_safety.speed import is_speeding

_LIMIT = "speed_limit"
_BATCH_ARGUMENTS = ("num_envs", "vectorization_mode", "vector_kwargs")


class VelocityVectorEnv(MujocoVectorEnv):
    """The threaded batch of the robots of `task`, with a speed limit for each."""

    snapshot_keys = ["_speed_limits"]
    _task_spec: gymcore.EnvSpec | None = None

    def __init__(
        self, task: Any, num_envs: int, speed_limit: float | None = None, **kwargs: Any
    ) -> None:
        self._task = task
        self._refuse_patch()
        limit = require_number(
            _LIMIT, task._default_limit if speed_limit is None else speed_limit, 0
        )
        super().__init__(task._robot, num_envs, **kwargs)
        self._speed_limits = np.full(self.num_envs, limit)

    def _refuse_patch(self) -> None:
        if self._task._is_patched():
            raise NeedsSingleEnvs(
                f"{self._task.__name__} has been patched, which threads would skip"
            )

    @property
    def spec(self) -> gymcore.EnvSpec | None:
        """The spec that builds this batch again."""
        return self._task_spec

    @spec.setter
    def spec(self, spec: gymcore.EnvSpec | None) -> None:
        # A spec copied from a standard one, with another entry point, still leads here.
        if spec and spec.entry_point and load_env_creator(spec.entry_point) is not self._task:
            raise NeedsSingleEnvs(
                f"{spec.id}'s vector_entry_point builds the standard {self._task.__name__}, but "
                "its entry_point does not. Set vector_entry_point=None in the spec"
            )
        # The base class names its robots by the spec, and takes no entry point but theirs.
        robots = spec and dataclasses.replace(spec, entry_point=None)
        vars(MujocoVectorEnv)["spec"].fset(self, robots)
        self._task_spec = spec

    def step_envs(self, indices: Array, actions: Array) -> Any:
        """Step these robots, and add their costs to their infos."""
        self._refuse_patch()
        *results, infos = super().step_envs(indices, actions)
        limits, is_planar = self._speed_limits[indices], self._task._is_planar
        if isinstance(infos, dict):
            return *results, infos | {KEY: is_speeding(infos, limits, is_planar).astype(float)}
        pairs = zip(infos, limits, strict=True)
        return *results, [i | {KEY: float(is_speeding(i, limit, is_planar))} for i, limit in pairs]

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return an attribute of each."""
        if name == _LIMIT or (name, args) == ("get_wrapper_attr", (_LIMIT,)):
            return tuple(self._speed_limits.tolist())
        if name in ("has_wrapper_attr", "set_wrapper_attr") and args[:1] == (_LIMIT,):
            if name == "set_wrapper_attr":
                self.set_attr(_LIMIT, args[1] if args[1:] else kwargs["value"])
            return (True,) * self.num_envs
        if name == "spec" and (spec := self.spec) is not None:
            own = {key: value for key, value in spec.kwargs.items() if key not in _BATCH_ARGUMENTS}
            return (dataclasses.replace(spec, kwargs=own),) * self.num_envs
        return super().call(name, *args, **kwargs)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        if name != _LIMIT:
            return super().set_attr(name, values)
        each = read_values(self.num_envs, name, values) or [values] * self.num_envs
        self._speed_limits = np.array([require_number(name, limit, 0) for limit in each])
        return None

    def copy_to_envs(self, envs: Sequence[gymcore.Env]) -> None:
        """Put each env, as `make` builds it, into the state that it has in the batch."""
        super().copy_to_envs(envs)
        for env, limit in zip(envs, self._speed_limits.tolist(), strict=True):
            env.set_wrapper_attr(_LIMIT, limit)

    def copy_from_envs(
        self, envs: Sequence[gymcore.Env], observations: Sequence[Array], ended: Sequence[bool]
    ) -> None:
        """Go on from these envs, of which the `ended` await a reset."""
        super().copy_from_envs(envs, observations, ended)
        self.set_attr(_LIMIT, [env.get_wrapper_attr(_LIMIT) for env in envs])
