"""HalfCheetah."""

from gymcore_mujoco.robots.locomotion import Runner

CAMERA = {"distance": 4.0}


class HalfCheetah(Runner):
    """A flat, two-legged cat runs along a line. Its episode never ends early."""

    _defaults = {
        "xml_file": "half_cheetah.xml",
        "frame_skip": 5,
        "default_camera_config": CAMERA,
        "forward_reward_weight": 1.0,
        "ctrl_cost_weight": 0.1,
        "reset_noise_scale": 0.1,
        "exclude_current_positions_from_observation": True,
    }
    _v4_arguments = tuple(_defaults)[3:]
    _v4_terms = {"reward_run": "reward_forward", "reward_ctrl": "reward_ctrl"}
    _ground_axes = 1
    _gaussian_start = True
