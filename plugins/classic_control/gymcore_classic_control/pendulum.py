"""Pendulum-v1."""

from typing import Any

import numpy as np

from gymcore.core import RenderFrame, StepResult
from gymcore.spaces import Box
from gymcore_classic_control import utils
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
    unused_hooks = {
        "step": ("angle_normalize",),
        "reset": ("DEFAULT_X", "DEFAULT_Y", "last_u", "state", "utils.verify_number_and_cast"),
    }

    def __init__(self, render_mode: str | None = None, g: float = 10.0) -> None:
        super().__init__(render_mode, g=g)
        extent, torque = np.array([1, 1, self.parameters.max_speed]), self.parameters.max_torque
        self.observation_space = Box(-extent, extent)
        self.action_space = Box(-torque, torque, (1,))

    def reset_with_hooks(self, options: dict[str, Any] | None) -> tuple[Any, dict[str, Any]]:
        """Draw a state, with the module's constants as the defaults of the options."""
        extents = [DEFAULT_X, DEFAULT_Y]
        if options is not None:
            given = options.get("x_init", DEFAULT_X), options.get("y_init", DEFAULT_Y)
            extents = list(map(utils.verify_number_and_cast, given))
        chosen = rules.Options(*map(float, extents))
        self.full_state = rules.initial(self.parameters, self.np_random, chosen)
        return self._get_obs(), {}

    def step_with_hooks(self, action: Any) -> StepResult[Any]:
        """Take a step whose reward goes by the module's `angle_normalize`."""
        p, state, torque = self.parameters, self.full_state, np.asarray(action)[0]
        is_narrow = isinstance(torque, np.float32 | np.float16)
        drive = (rules.drive32 if is_narrow else rules.drive64)(p, float(torque))
        lean = angle_normalize(np.float64(state[0]))
        self.full_state, reward, _ = rules.swing(p, state, lean, drive)
        return self._get_obs(), reward, False, False, {}

    def draw(self, mode: str) -> RenderFrame:
        """Return a picture of the rod and the torque on it."""
        from gymcore_classic_control.drawing.pendulum import draw

        return draw(self.parameters, self.full_state, self.screen_dim)
