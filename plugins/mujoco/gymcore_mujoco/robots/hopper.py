"""Hopper."""

import math
from typing import Any

from gymcore_mujoco.robots import walker2d
from gymcore_mujoco.robots.arrays import all_true, converted, inside

CAMERA = walker2d.CAMERA | {"distance": 3.0}


class Hopper(walker2d.FlatWalker):
    """One leg hops along a line, until the torso sinks or tips over."""

    _defaults = {
        "xml_file": "hopper.xml",
        "frame_skip": 4,
        "default_camera_config": CAMERA,
        "forward_reward_weight": 1.0,
        "ctrl_cost_weight": 1e-3,
        "healthy_reward": 1.0,
        "terminate_when_unhealthy": True,
        "healthy_state_range": (-100.0, 100.0),
        "healthy_z_range": (0.7, math.inf),
        "healthy_angle_range": (-0.2, 0.2),
        "reset_noise_scale": 5e-3,
        "exclude_current_positions_from_observation": True,
    }
    _v4_arguments = tuple(_defaults)[3:]
    _healthy_state_range: tuple[float, float]

    @property
    def is_healthy(self) -> Any:
        """Whether the torso's height and tilt, and every angle and velocity, are in range."""
        is_calm = all_true(inside(self.state_vector()[..., 2:], self._healthy_state_range))
        return converted(is_calm & super().is_healthy, bool)
