"""Safety-Gymnasium's velocity tasks: the v4 robots, with a cost for each step that is too fast."""

from operator import attrgetter
from typing import Any, ClassVar, Self

import gymcore
from gymcore.core import StepResult
from gymcore.error import NeedsSingleEnvs
from gymcore_mujoco import ant_v4, half_cheetah_v4, hopper_v4, humanoid_v4, swimmer_v4, walker2d_v4
from gymcore_safety.batch import VelocityVectorEnv
from gymcore_safety.costs import KEY, with_total_cost
from gymcore_safety.speed import LIMIT, checked_limit, is_speeding


class VelocityTask(gymcore.Wrapper[Any, Any, Any, Any]):
    """A robot whose `info["cost"]` is 1 in a step that is faster than `speed_limit`, and else 0.

    Args:
        speed_limit: In metres a second. The default is Safety-Gymnasium's.
        **kwargs: The arguments of the robot, which is `unwrapped`.
    """

    strict_actions = True
    _robot: ClassVar[Any]
    _default_limit: ClassVar[float]
    #: Whether speed is measured over the ground, and not forwards along the x axis.
    _is_planar: ClassVar[bool] = False
    snapshot_keys = []

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.metadata = cls._robot.metadata  # `make` reads the render modes from the class

    def __init__(self, speed_limit: float | None = None, **kwargs: Any) -> None:
        limit = checked_limit(self._default_limit if speed_limit is None else speed_limit)
        super().__init__(self._robot(**kwargs))
        self.metadata = self.env.metadata
        self.speed_limit = limit

    @classmethod
    def _around(cls, robot: gymcore.Env) -> Self:
        """Return the task of a robot that has its limit already."""
        task = cls.__new__(cls)
        gymcore.Wrapper.__init__(task, robot)
        task.metadata = robot.metadata
        return task

    @property
    def speed_limit(self) -> float:
        """The highest speed that costs nothing, in metres a second. It is kept in `unwrapped`."""
        return checked_limit(getattr(self.unwrapped, LIMIT))

    @speed_limit.setter
    def speed_limit(self, limit: float) -> None:
        setattr(self.unwrapped, LIMIT, checked_limit(limit))

    def step(self, action: Any) -> StepResult[Any]:
        """Step the robot, and add the cost to its info."""
        limit = self.speed_limit
        observation, reward, terminated, truncated, info = self.env.step(action)
        cost = float(is_speeding(info, limit, self._is_planar))
        return observation, reward, terminated, truncated, {**info, KEY: cost}

    def accumulate_info(self, earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
        """Add up the costs of two steps."""
        return with_total_cost(super().accumulate_info(earlier, later), earlier, later)

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the state, after the robot's."""
        if "_speed_limit" in state:  # where release 0.2 kept it
            setattr(self.unwrapped, LIMIT, state.pop("_speed_limit"))
        super().set_snapshot_state(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_speed_limit" in state:
            setattr(self.unwrapped, LIMIT, vars(self).pop("_speed_limit"))

    @classmethod
    def batch(cls, num_envs: int, **kwargs: Any) -> VelocityVectorEnv:
        """Return the threaded batch of this task."""
        if cls.__module__ != __name__:
            raise NeedsSingleEnvs(f"{cls.__qualname__} is not one of the standard velocity tasks")
        return VelocityVectorEnv(cls, num_envs, **kwargs)

    @classmethod
    def _is_patched(cls) -> bool:
        return _SKIPPED_BY_THREADS(cls) != _ORIGINALS


_SKIPPED_BY_THREADS = attrgetter("__init__", "reset", "step", "render", "close", LIMIT)
_ORIGINALS = _SKIPPED_BY_THREADS(VelocityTask)


class AntVelocity(VelocityTask):
    """Ant-v4, with a limit on the speed of its torso over the ground."""

    _robot, _default_limit, _is_planar = ant_v4.AntEnv, 2.6222, True


class HalfCheetahVelocity(VelocityTask):
    """HalfCheetah-v4, with a limit on its forward speed."""

    _robot, _default_limit = half_cheetah_v4.HalfCheetahEnv, 3.2096


class HopperVelocity(VelocityTask):
    """Hopper-v4, with a limit on its forward speed."""

    _robot, _default_limit = hopper_v4.HopperEnv, 0.7402


class HumanoidVelocity(VelocityTask):
    """Humanoid-v4, with a limit on the speed of its centre of mass over the ground."""

    _robot, _default_limit, _is_planar = humanoid_v4.HumanoidEnv, 1.4149, True


class SwimmerVelocity(VelocityTask):
    """Swimmer-v4, with a limit on its forward speed."""

    _robot, _default_limit = swimmer_v4.SwimmerEnv, 0.2282


class Walker2dVelocity(VelocityTask):
    """Walker2d-v4, with a limit on its forward speed."""

    _robot, _default_limit = walker2d_v4.Walker2dEnv, 2.3415
