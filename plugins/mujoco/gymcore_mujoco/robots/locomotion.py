"""What the robots that travel have in common."""

from typing import Any, ClassVar

from gymcore_mujoco.robots.arrays import converted, length, negated
from gymcore_mujoco.robots.base import Info, Outcome, Robot


def ground_position_info(position: Any) -> Info:
    """Return the info about a point on the ground."""
    x, y = position.T
    return {"x_position": x, "y_position": y, "distance_from_origin": length(position)}


class MobileRobot(Robot):
    """A robot that can leave its starting place, and by default is not told where it is."""

    #: How many of the first entries of `qpos` say where on the ground it is.
    _ground_axes: ClassVar[int]
    _exclude_current_positions_from_observation: bool

    def _observation_parts(self) -> dict[str, Any]:
        skipped = self._ground_axes if self._exclude_current_positions_from_observation else 0
        data = self.data
        return {"qpos": data.qpos[..., skipped:], "qvel": data.qvel}

    def _structure(self, sizes: dict[str, int]) -> dict[str, int]:
        return {"skipped_qpos": self.model.nq - sizes["qpos"], **sizes}

    def _position_info(self) -> Info:
        """Return the part of the info that says where the robot is."""
        if self._ground_axes == 1:
            return {"x_position": self.data.qpos.T[0]}
        return ground_position_info(self.data.qpos[..., :2])

    def _get_reset_info(self) -> Info:
        return self._position_info() if self._version > 4 else {}


class Runner(MobileRobot):
    """A robot that is rewarded for its speed along the x axis."""

    #: The reward terms in the info of v4: the key there, and the key in v5.
    _v4_terms: ClassVar[dict[str, str]] = {}
    _forward_reward_weight: float

    def _tracked_position(self) -> Any:
        # On a line it is a scalar, on which arithmetic is much quicker than on an array of one.
        return self.data.qpos.T[0] if self._ground_axes == 1 else self.data.qpos[..., :2].copy()

    def _outcome(self, before: Any, action: Any, observation: Any) -> Outcome:
        after, is_on_a_line = self._tracked_position(), self._ground_axes == 1
        velocity = (after - before) / self.dt
        speed = velocity if is_on_a_line else velocity.T[0]
        reward, terms = self._get_rew(speed, action)
        if self._version > 4:
            info, last = self._position_info(), terms
        elif is_on_a_line:
            info, last = {"x_position": after}, self._as_in_v4(terms)
        else:
            info = self._as_in_v4(terms) | ground_position_info(after)
            last = {"forward_reward": terms["reward_forward"]}
        info["x_velocity"] = speed
        if not is_on_a_line:
            info["y_velocity"] = velocity.T[1]
        info |= last
        return reward, self._has_ended(), info

    def _as_in_v4(self, terms: Info) -> Info:
        return {key: terms[later] for key, later in self._v4_terms.items()}

    def _get_rew(self, x_velocity: Any, action: Any) -> tuple[Any, Info]:
        progress, effort = self._forward_reward_weight * x_velocity, self.control_cost(action)
        return progress - effort, {"reward_forward": progress, "reward_ctrl": -effort}

    def _has_ended(self) -> Any:
        return False


class UprightRunner(Runner):
    """A runner that can fall over, and is rewarded for each step in which it does not."""

    _healthy_reward: float
    _healthy_z_range: tuple[float, float]
    _terminate_when_unhealthy: bool

    @property
    def is_healthy(self) -> Any:
        """Whether the robot is still on its feet."""
        raise NotImplementedError

    @property
    def healthy_reward(self) -> Any:
        """The reward for being healthy. In v4, the step that ends the episode earns it too."""
        if self._version > 4:
            return self.is_healthy * self._healthy_reward
        is_earned = self.is_healthy | self._terminate_when_unhealthy
        return converted(is_earned, float) * self._healthy_reward

    def _has_ended(self) -> Any:
        return negated(self.is_healthy) if self._terminate_when_unhealthy else False

    def _get_rew(self, x_velocity: Any, action: Any) -> tuple[Any, Info]:
        progress, survival = self._forward_reward_weight * x_velocity, self.healthy_reward
        terms, total = {"reward_forward": progress}, None
        for key, cost in self._costs(action).items():
            terms[key], total = -cost, cost if total is None else total + cost
        terms["reward_survive"] = survival
        return progress + survival - total, terms

    def _costs(self, action: Any) -> Info:
        """Return what is taken off the reward, by its key in the info."""
        return {"reward_ctrl": self.control_cost(action)}


class HasTerminated(UprightRunner):
    """A v4 robot, whose end a subclass can decide by overriding `terminated`."""

    @property
    def terminated(self) -> Any:
        """Whether the task has ended."""
        return super()._has_ended()

    def _has_ended(self) -> Any:
        return self.terminated
