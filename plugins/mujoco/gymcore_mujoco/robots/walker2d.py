"""Walker2d, whose rules Hopper shares."""

from typing import Any

import numpy as np

from gymcore_mujoco.robots.arrays import clipped, inside
from gymcore_mujoco.robots.base import Info
from gymcore_mujoco.robots.locomotion import UprightRunner

CAMERA = {"trackbodyid": 2, "distance": 4.0, "lookat": np.array([0, 0, 1.15]), "elevation": -20.0}
OBSERVED_SPEEDS = (-10, 10)


class FlatWalker(UprightRunner):
    """A torso on legs in a vertical plane. `qpos` begins with its x, its height and its tilt."""

    _ground_axes = 1
    _healthy_angle_range: tuple[float, float]

    @property
    def is_healthy(self) -> Any:
        """Whether the torso's height and tilt are within their ranges."""
        pose = self.data.qpos.T
        return inside(pose[1], self._healthy_z_range) & inside(pose[2], self._healthy_angle_range)

    def _observation_parts(self) -> dict[str, Any]:
        return super()._observation_parts() | {"qvel": clipped(self.data.qvel, OBSERVED_SPEEDS)}

    def _position_info(self) -> Info:
        rise = self.data.qpos.T[1] - self.init_qpos[1]
        return super()._position_info() | {"z_distance_from_origin": rise}

    def _arrays_in_rules(self) -> list[Any]:
        return [self.init_qpos]


class Walker2d(FlatWalker):
    """Two legs walk along a line, until the torso sinks or tips over."""

    _defaults = {
        "xml_file": "walker2d_v5.xml",
        "frame_skip": 4,
        "default_camera_config": CAMERA,
        "forward_reward_weight": 1.0,
        "ctrl_cost_weight": 1e-3,
        "healthy_reward": 1.0,
        "terminate_when_unhealthy": True,
        "healthy_z_range": (0.8, 2.0),
        "healthy_angle_range": (-1.0, 1.0),
        "reset_noise_scale": 5e-3,
        "exclude_current_positions_from_observation": True,
    }
    _v4_arguments = tuple(_defaults)[3:]
    _v4_defaults = {"xml_file": "walker2d.xml"}
