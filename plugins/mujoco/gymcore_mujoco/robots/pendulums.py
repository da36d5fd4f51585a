"""InvertedPendulum and InvertedDoublePendulum."""

from typing import Any

import numpy as np

from gymcore.error import InvalidValue
from gymcore_mujoco.robots.arrays import all_true, clipped, converted, negated, squared
from gymcore_mujoco.robots.base import Info, Outcome, Robot

CAMERA = {"trackbodyid": 0, "distance": 2.04}
DOUBLE_CAMERA = {"trackbodyid": 0, "distance": 4.1225, "lookat": np.array([0, 0, 0.1225])}

MAX_TILT = 0.2
#: The double pendulum's tip is rewarded for being near the first height, and falls at the second.
GOAL_HEIGHT, FALLEN_HEIGHT = 2, 1
OBSERVED_RANGE = (-10, 10)


class InvertedPendulum(Robot):
    """A cart on a rail balances a pole, until that tilts by more than 0.2 radians."""

    _defaults = {
        "xml_file": "inverted_pendulum.xml",
        "frame_skip": 2,
        "default_camera_config": CAMERA,
        "reset_noise_scale": 0.01,
    }

    def _outcome(self, before: None, action: Any, observation: Any) -> Outcome:
        state = np.asarray(observation)
        is_up = all_true(np.isfinite(state)) & (abs(state.T[1]) <= MAX_TILT)
        if self._version == 4:
            return 1.0, ~is_up, {}
        survival = converted(is_up, int)
        return survival, ~is_up, {"reward_survive": survival}


class InvertedDoublePendulum(Robot):
    """A cart on a rail balances two poles, one on the other, until the tip sinks."""

    _defaults = {
        "xml_file": "inverted_double_pendulum.xml",
        "frame_skip": 5,
        "default_camera_config": None,
        "healthy_reward": 10.0,
        "reset_noise_scale": 0.1,
    }
    _v4_defaults = {"default_camera_config": DOUBLE_CAMERA}
    _gaussian_start = True
    _healthy_reward: float

    def _check_model(self) -> None:
        if not self.model.nsite:
            raise InvalidValue(f"{self.fullpath}: expected a site at the upper pole's tip")

    def _observation_parts(self) -> dict[str, Any]:
        data = self.data
        hinges = data.qpos[..., 1:]
        # The hinges have no limits, so v5 keeps only the force that holds the cart on its rail.
        forces = data.qfrc_constraint[..., :1] if self._version > 4 else data.qfrc_constraint
        return {
            "cart": data.qpos[..., :1],
            "sines": np.sin(hinges),
            "cosines": np.cos(hinges),
            "qvel": clipped(data.qvel, OBSERVED_RANGE),
            "qfrc_constraint": clipped(forces, OBSERVED_RANGE),
        }

    def _outcome(self, before: None, action: Any, observation: Any) -> Outcome:
        offset, _, height = self.data.site_xpos[..., 0, :].T
        has_fallen = converted(height <= FALLEN_HEIGHT, bool)
        reward, terms = self._get_rew(offset, height, has_fallen)
        return reward, has_fallen, terms if self._version > 4 else {}

    def _get_rew(self, x: Any, y: Any, terminated: Any) -> tuple[Any, Info]:
        lower, upper = squared(self.data.qvel.T[1:3])
        distance = 0.01 * squared(x) + squared(y - GOAL_HEIGHT)
        swing = 1e-3 * lower + 5e-3 * upper
        survival = self._healthy_reward * (negated(terminated) | (self._version == 4))
        return survival - distance - swing, {
            "reward_survive": survival,
            "distance_penalty": -distance,
            "velocity_penalty": -swing,
        }
