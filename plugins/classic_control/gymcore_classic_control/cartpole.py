"""CartPole-v0 and CartPole-v1."""

from typing import TYPE_CHECKING, Any

import numpy as np

from gymcore.core import RenderFrame
from gymcore.spaces import Box, Discrete
from gymcore_classic_control import utils as utils
from gymcore_classic_control.base import (
    RESET_HOOKS,
    ClassicEnv,
    last_entry,
    leading_entries,
    metadata_at,
)
from gymcore_classic_control.rules import cartpole as rules

if TYPE_CHECKING:
    from gymcore_classic_control.cartpole_batch import CartPoleVectorEnv as CartPoleVectorEnv


class CartPoleEnv(ClassicEnv):
    """Keep a pole upright by pushing its cart left or right.

    Each step has a reward of 1, until the pole leans by 12 degrees or the cart leaves the track.

    Args:
        sutton_barto_reward: Whether the step that ends the task has a reward of -1, and the others
            0.
        render_mode: One of `metadata["render_modes"]`, or None.
    """

    dynamics = rules.DYNAMICS
    metadata = metadata_at(50)
    state = leading_entries(4)
    steps_beyond_terminated = last_entry(rules.UPRIGHT)
    screen_width, screen_height = 600, 400
    unused_hooks = {"reset": (*RESET_HOOKS, "steps_beyond_terminated", "_sutton_barto_reward")}
    # Gymnasium's `make_vec` builds this class. Ours does once it has been patched or replaced.
    _batch_entry_point = f"{__name__}:CartPoleVectorEnv"

    def __init__(self, sutton_barto_reward: bool = False, render_mode: str | None = None) -> None:
        super().__init__(render_mode, sutton_barto_reward=sutton_barto_reward)
        # Twice the limits, so that the observation that ends an episode is still inside.
        position, angle = self.parameters.x_threshold, self.parameters.theta_threshold_radians
        extent = 2 * np.array([position, np.inf, angle, np.inf])
        self.observation_space = Box(-extent, extent)
        self.action_space = Discrete(2)

    @property
    def _sutton_barto_reward(self) -> bool:
        return bool(self.parameters.sutton_barto_reward)

    @_sutton_barto_reward.setter
    def _sutton_barto_reward(self, value: bool) -> None:
        self.sutton_barto_reward = value

    def draw(self, mode: str) -> RenderFrame:
        """Return a picture of the cart on its track."""
        from gymcore_classic_control.drawing.cartpole import draw

        return draw(self.parameters, self.full_state, self.screen_width, self.screen_height)


def __getattr__(name: str) -> Any:
    if name != "CartPoleVectorEnv":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gymcore_classic_control.cartpole_batch import CartPoleVectorEnv  # loads the compiler

    return CartPoleVectorEnv
