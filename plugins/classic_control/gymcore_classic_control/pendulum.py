"""Pendulum-v1."""

import numpy as np

from gymcore.core import RenderFrame
from gymcore.spaces import Box
from gymcore_classic_control.base import ClassicEnv, last_entry, leading_entries, metadata_at
from gymcore_classic_control.rules import pendulum as rules
from gymcore_classic_control.rules.pendulum import DEFAULT_X, DEFAULT_Y, angle_normalize

__all__ = ["DEFAULT_X", "DEFAULT_Y", "PendulumEnv", "angle_normalize"]


class PendulumEnv(ClassicEnv):
    """Swing a rod up and hold it there, with a weak motor at its pivot.

    Each step costs the squared angle from upright, plus a little for spin and for torque.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        g: The acceleration of gravity.
    """

    dynamics = rules.DYNAMICS
    metadata = metadata_at(30)
    state = leading_entries(2)
    last_u = last_entry(rules.NO_TORQUE)
    screen_dim = 500
    unused_hooks = {"step": ("angle_normalize",)}

    def __init__(self, render_mode: str | None = None, g: float = 10.0) -> None:
        super().__init__(render_mode, g=g)
        extent, torque = np.array([1, 1, self.parameters.max_speed]), self.parameters.max_torque
        self.observation_space = Box(-extent, extent)
        self.action_space = Box(-torque, torque, (1,))

    def draw(self, mode: str) -> RenderFrame:
        """Return a picture of the rod and the torque on it."""
        from gymcore_classic_control.drawing.pendulum import draw

        return draw(self.parameters, self.full_state, self.screen_dim)
