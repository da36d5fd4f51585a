"""Humanoid and HumanoidStandup: one body, two tasks."""

import math
from typing import Any

import numpy as np

from gymcore import logger
from gymcore_mujoco.robots.arrays import clipped, flat, inside, sum_of_squares
from gymcore_mujoco.robots.base import Info, Outcome
from gymcore_mujoco.robots.locomotion import MobileRobot, UprightRunner

CAMERA = {"trackbodyid": 1, "distance": 4.0, "lookat": np.array([0, 0, 2.0]), "elevation": -20.0}
STANDUP_CAMERA = CAMERA | {"lookat": np.array([0, 0, 0.8925])}

_EXTRA_PARTS = ("cinert", "cvel", "qfrc_actuator", "cfrc_ext")
_OBSERVATION_FLAGS = {
    "exclude_current_positions_from_observation": True,
    **{f"include_{part}_in_observation": True for part in _EXTRA_PARTS},
}


def mass_center(model: Any, data: Any) -> Any:
    """Return the point on the ground under the centre of mass."""
    moments = model.body_mass[:, None] * data.xipos[..., :2]
    return moments.sum(axis=-2) / model.body_mass.sum()


class HumanBody(MobileRobot):
    """A torso with two arms and two legs, which also senses its inertias and forces."""

    _ground_axes = 2
    _reads_contact_forces = True

    def control_cost(self, action: Any) -> Any:
        """Return what the controls now in the engine cost. They are `action` in float64."""
        return super().control_cost(self.data.ctrl)

    def _impact_cost_of(self, weight: float, bounds: tuple[float, float]) -> Any:
        return clipped(weight * sum_of_squares(flat(self.data.cfrc_ext)), bounds)

    def _observation_parts(self) -> dict[str, Any]:
        parts = super()._observation_parts()
        # v5 drops what is always zero: the world body, and the root joint's six actuator forces.
        first_body, first_dof = (1, 6) if self._version > 4 else (0, 0)
        for name in _EXTRA_PARTS:
            if getattr(self, f"_include_{name}_in_observation"):
                values = getattr(self.data, name)
                by_dof = name == "qfrc_actuator"
                parts[name] = (
                    values[..., first_dof:] if by_dof else flat(values[..., first_body:, :])
                )
        return parts

    def _structure(self, sizes: dict[str, int]) -> dict[str, int]:
        listed = ("qpos", "qvel", *_EXTRA_PARTS, "ten_length", "ten_velocity")
        return super()._structure({name: sizes.get(name, 0) for name in listed})

    def _tendon_info(self) -> Info:
        data = self.data
        return {
            "tendon_length": data.ten_length.copy(),
            "tendon_velocity": data.ten_velocity.copy(),
        }


class Humanoid(HumanBody, UprightRunner):
    """A human figure runs along the x axis, until its torso sinks."""

    _defaults = {
        "xml_file": "humanoid.xml",
        "frame_skip": 5,
        "default_camera_config": CAMERA,
        "forward_reward_weight": 1.25,
        "ctrl_cost_weight": 0.1,
        "contact_cost_weight": 5e-7,
        "contact_cost_range": (-math.inf, 10.0),
        "healthy_reward": 5.0,
        "terminate_when_unhealthy": True,
        "healthy_z_range": (1.0, 2.0),
        "reset_noise_scale": 1e-2,
        **_OBSERVATION_FLAGS,
    }
    _v4_arguments = ("forward_reward_weight", "ctrl_cost_weight", *tuple(_defaults)[7:12])
    _v4_terms = {
        "reward_linvel": "reward_forward",
        "reward_quadctrl": "reward_ctrl",
        "reward_alive": "reward_survive",
    }
    _contact_cost_weight: float
    _contact_cost_range: tuple[float, float]

    @property
    def is_healthy(self) -> Any:
        """Whether the torso's height is in range."""
        return inside(self.data.qpos.T[2], self._healthy_z_range)

    @property
    def contact_cost(self) -> Any:
        """What the forces from outside cost, from v5 on."""
        return self._impact_cost_of(self._contact_cost_weight, self._contact_cost_range)

    def _get_rew(self, x_velocity: Any, action: Any) -> tuple[Any, Info]:
        reward, terms = super()._get_rew(x_velocity, action)
        return reward, {"reward_survive": None} | terms  # which comes first for this robot

    def _costs(self, action: Any) -> Info:
        contact = {"reward_contact": self.contact_cost} if self._version > 4 else {}
        return super()._costs(action) | contact

    def _position_info(self) -> Info:
        info = super()._position_info()
        distance = info.pop("distance_from_origin")
        return info | self._tendon_info() | {"distance_from_origin": distance}

    def _arrays_in_rules(self) -> list[Any]:
        return [self.model.body_mass]


class HumanoidStandup(HumanBody):
    """A human figure lies on its back, and is rewarded for its torso's height."""

    _defaults = {
        "xml_file": "humanoidstandup.xml",
        "frame_skip": 5,
        "default_camera_config": STANDUP_CAMERA,
        "uph_cost_weight": 1.0,
        "ctrl_cost_weight": 0.1,
        "impact_cost_weight": 5e-7,
        "impact_cost_range": (-math.inf, 10.0),
        "reset_noise_scale": 1e-2,
        **_OBSERVATION_FLAGS,
    }
    _uph_cost_weight: float
    _impact_cost_weight: float
    _impact_cost_range: tuple[float, float]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self._uph_cost_weight != 1:
            logger.warn(
                "uph_cost_weight has no effect in HumanoidStandup-v5, here as in Gymnasium. "
                'To weigh the height otherwise, use info["reward_linup"] in a wrapper'
            )

    def _outcome(self, before: None, action: Any, observation: Any) -> Outcome:
        reward, terms = self._get_rew(self.data.qpos.T[2], action)
        return reward, False, self._position_info() | terms if self._version > 4 else terms

    def _get_rew(self, pos_after: Any, action: Any) -> tuple[Any, Info]:
        lift, effort = pos_after / self.model.opt.timestep, self.control_cost(action)
        impact = self._impact_cost_of(self._impact_cost_weight, self._impact_cost_range)
        terms = {"reward_linup": lift, "reward_quadctrl": -effort, "reward_impact": -impact}
        return lift - effort - impact + 1, terms

    def _position_info(self) -> Info:
        info = super()._position_info()
        del info["distance_from_origin"]
        info["z_distance_from_origin"] = self.data.qpos.T[2] - self.init_qpos[2]
        return info | self._tendon_info()

    def _arrays_in_rules(self) -> list[Any]:
        return [self.init_qpos]
