"""Swimmer."""

from gymcore_mujoco.robots.locomotion import Runner


class Swimmer(Runner):
    """A chain of three links wriggles through a thick fluid. Its episode never ends early."""

    _defaults = {
        "xml_file": "swimmer.xml",
        "frame_skip": 4,
        "default_camera_config": None,
        "forward_reward_weight": 1.0,
        "ctrl_cost_weight": 1e-4,
        "reset_noise_scale": 0.1,
        "exclude_current_positions_from_observation": True,
    }
    _v4_arguments = tuple(_defaults)[3:]
    _v4_terms = {"reward_fwd": "reward_forward", "reward_ctrl": "reward_ctrl"}
    _ground_axes = 2
