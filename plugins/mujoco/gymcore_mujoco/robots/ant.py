"""Ant."""

from typing import Any

import numpy as np

from gymcore_mujoco.robots.arrays import all_true, clipped, flat, sum_of_squares
from gymcore_mujoco.robots.base import Info, Outcome
from gymcore_mujoco.robots.locomotion import UprightRunner

CAMERA = {"distance": 4.0}


class Ant(UprightRunner):
    """A ball on four legs walks along the x axis, until it sinks or leaps too high."""

    _defaults = {
        "xml_file": "ant.xml",
        "frame_skip": 5,
        "default_camera_config": CAMERA,
        "forward_reward_weight": 1.0,
        "ctrl_cost_weight": 0.5,
        "contact_cost_weight": 5e-4,
        "healthy_reward": 1.0,
        "main_body": 1,
        "terminate_when_unhealthy": True,
        "healthy_z_range": (0.2, 1.0),
        "contact_force_range": (-1.0, 1.0),
        "reset_noise_scale": 0.1,
        "exclude_current_positions_from_observation": True,
        "include_cfrc_ext_in_observation": True,
    }
    _v4_arguments = (
        "xml_file",
        "ctrl_cost_weight",
        "use_contact_forces",
        "contact_cost_weight",
        "healthy_reward",
        *tuple(_defaults)[8:13],
    )
    _v4_defaults = {"main_body": "torso", "use_contact_forces": False}
    _v4_terms = {
        "reward_forward": "reward_forward",
        "reward_ctrl": "reward_ctrl",
        "reward_survive": "reward_survive",
    }
    _ground_axes = 2
    _gaussian_start = _reads_contact_forces = True

    _contact_cost_weight: float
    _contact_force_range: tuple[float, float]
    _include_cfrc_ext_in_observation: bool
    _main_body: int | str
    _use_contact_forces = True

    @property
    def is_healthy(self) -> Any:
        """Whether the state is finite, and the torso's height is in range, bounds included."""
        (lowest, highest), state = self._healthy_z_range, self.state_vector()
        is_finite, height = all_true(np.isfinite(state)), state.T[2]
        return is_finite & (lowest <= height) & (height <= highest)

    @property
    def contact_forces(self) -> Any:
        """The torque and the force on each body from outside, clipped."""
        return clipped(self.data.cfrc_ext, self._contact_force_range)

    @property
    def contact_cost(self) -> Any:
        """What the forces from outside cost."""
        return self._contact_cost_weight * sum_of_squares(flat(self.contact_forces))

    def _check_model(self) -> None:
        self._require_body(self._main_body)

    def _tracked_position(self) -> Any:
        if self._version == 4:
            return self.get_body_com(self._main_body)[..., :2].copy()
        return self.data.xpos[..., self.model.body(self._main_body).id, :2].copy()

    def _observation_parts(self) -> dict[str, Any]:
        parts = super()._observation_parts()
        if self._use_contact_forces and self._include_cfrc_ext_in_observation:
            first_body = 1 if self._version > 4 else 0  # body 0 is the world
            parts["cfrc_ext"] = flat(self.contact_forces[..., first_body:, :])
        return parts

    def _structure(self, sizes: dict[str, int]) -> dict[str, int]:
        return super()._structure(sizes) | {"cfrc_ext": sizes.get("cfrc_ext", 0)}

    def _costs(self, action: Any) -> Info:
        contact = {"reward_contact": self.contact_cost} if self._use_contact_forces else {}
        return super()._costs(action) | contact

    def _outcome(self, before: Any, action: Any, observation: Any) -> Outcome:
        reward, terminated, info = super()._outcome(before, action, observation)
        if self._version == 4 and self._use_contact_forces:
            info["reward_ctrl"] = -self.contact_cost  # a slip, but v4's logs have it
        return reward, terminated, info
