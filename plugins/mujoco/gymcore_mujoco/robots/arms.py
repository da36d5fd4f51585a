"""Reacher and Pusher. The last entries of their `qpos` place the things on the table."""

from typing import Any

import numpy as np

from gymcore_mujoco.robots.arrays import length, sum_of_squares
from gymcore_mujoco.robots.base import Info, Outcome, Robot

REACHER_CAMERA = {"trackbodyid": 0}
PUSHER_CAMERA = {"trackbodyid": -1, "distance": 4.0}

START_ANGLE, START_SPEED = 0.1, 0.005
TARGET_RADIUS = 0.2
#: The corners of the patch where Pusher's cylinder starts, and its least distance from the goal.
CYLINDER_PATCH, CYLINDER_CLEARANCE = ((-0.3, -0.2), (0.0, 0.2)), 0.17
PUSHER_JOINTS = 7


class Arm(Robot):
    """A fixed arm that pays for distance and for effort. Its episode never ends early."""

    _reward_dist_weight: float
    _reward_control_weight: float

    def control_cost(self, action: Any) -> Any:
        """Return what the effort of `action` costs."""
        return self._reward_control_weight * sum_of_squares(action)

    def _draw_velocities(self, still: int) -> Any:
        qvel = self.init_qvel + self._uniform(START_SPEED, self.model.nv)
        qvel[-still:] = 0
        return qvel


class Reacher(Arm):
    """An arm of two links brings its fingertip to a target."""

    _defaults = {
        "xml_file": "reacher.xml",
        "frame_skip": 2,
        "default_camera_config": REACHER_CAMERA,
        "reward_dist_weight": 1.0,
        "reward_control_weight": 1.0,
    }

    def _check_model(self) -> None:
        self._require_body("fingertip")
        self._require_body("target")

    def _draw_start(self) -> tuple[Any, Any]:
        qpos = self.init_qpos + self._uniform(START_ANGLE, self.model.nq)
        self.goal = self._uniform(TARGET_RADIUS, 2)
        while length(self.goal) >= TARGET_RADIUS:
            self.goal = self._uniform(TARGET_RADIUS, 2)
        qpos[-2:] = self.goal
        return qpos, self._draw_velocities(still=2)

    def _target_offset(self) -> Any:
        return self.get_body_com("fingertip") - self.get_body_com("target")

    def _observation_parts(self) -> dict[str, Any]:
        angles = self.data.qpos[..., :2]
        return {
            "cosines": np.cos(angles),
            "sines": np.sin(angles),
            "target": self.data.qpos[..., 2:],
            "qvel": self.data.qvel[..., :2],
            "miss": self._target_offset()[..., : 2 if self._version > 4 else 3],
        }

    def _tracked_position(self) -> Any:
        return self._target_offset() if self._version == 4 else None

    def _outcome(self, before: Any, action: Any, observation: Any) -> Outcome:
        if self._version > 4:
            reward, terms = self._get_rew(action)
        else:  # v4 goes by where the fingertip was before the step
            reward, terms = self._reward_for(before, action)
        return reward, False, terms

    def _get_rew(self, action: Any) -> tuple[Any, Info]:
        return self._reward_for(self._target_offset(), action)

    def _reward_for(self, offset: Any, action: Any) -> tuple[Any, Info]:
        distance, effort = self._reward_dist_weight * length(offset), self.control_cost(action)
        return -distance - effort, {"reward_dist": -distance, "reward_ctrl": -effort}


class Pusher(Arm):
    """An arm of seven joints pushes a cylinder across a table to a goal."""

    _defaults = {
        "xml_file": "pusher_v5.xml",
        "frame_skip": 5,
        "default_camera_config": PUSHER_CAMERA,
        "reward_near_weight": 0.5,
        "reward_dist_weight": 1.0,
        "reward_control_weight": 0.1,
    }
    _BODIES = ("tips_arm", "object", "goal")
    _reward_near_weight: float

    def _check_model(self) -> None:
        for body in self._BODIES:
            self._require_body(body)

    def _draw_start(self) -> tuple[Any, Any]:
        self.goal_pos = np.zeros(2, int)
        self.cylinder_pos = self.np_random.uniform(*CYLINDER_PATCH)
        while length(self.cylinder_pos - self.goal_pos) <= CYLINDER_CLEARANCE:
            self.cylinder_pos = self.np_random.uniform(*CYLINDER_PATCH)
        # In place, as subclasses that start from `init_qpos` expect to find the cylinder there.
        self.init_qpos[-4:] = np.concatenate((self.cylinder_pos, self.goal_pos))
        return self.init_qpos, self._draw_velocities(still=4)

    def _observation_parts(self) -> dict[str, Any]:
        parts = super()._observation_parts()
        joints = {name: part[..., :PUSHER_JOINTS] for name, part in parts.items()}
        return joints | {body: self.get_body_com(body) for body in self._BODIES}

    def _outcome(self, before: None, action: Any, observation: Any) -> Outcome:
        reward, terms = self._get_rew(action)
        return reward, False, terms

    def _get_rew(self, action: Any) -> tuple[Any, Info]:
        hand, cylinder, goal = map(self.get_body_com, self._BODIES)
        reach = self._reward_near_weight * length(cylinder - hand)
        distance = self._reward_dist_weight * length(cylinder - goal)
        effort = self.control_cost(action)
        terms = {"reward_dist": -distance, "reward_ctrl": -effort, "reward_near": -reach}
        return -distance - effort - reach, terms
