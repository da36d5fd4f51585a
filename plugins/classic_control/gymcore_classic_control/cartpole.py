"""CartPole-v0 and CartPole-v1."""

import functools
from typing import Any

import numpy as np

from gymcore.core import RenderFrame
from gymcore.error import UnsupportedOverride
from gymcore.spaces import Box, Discrete
from gymcore.vector import AutoresetMode, CompiledVectorEnv
from gymcore_classic_control import utils as utils
from gymcore_classic_control.base import (
    RESET_HOOKS,
    ClassicEnv,
    last_entry,
    leading_entries,
    metadata_at,
)
from gymcore_classic_control.rules import cartpole as rules

# What Gymnasium's batch keeps and ours does not, and what to do instead of setting it.
_BOOKKEEPING = {
    **dict.fromkeys(("low", "high"), "pass it to reset() as an option"),
    **dict.fromkeys(("steps", "prev_done"), 'call reset() with the option "reset_mask"'),
}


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


class CartPoleVectorEnv(CompiledVectorEnv[Any, Any]):
    """The compiled batch of CartPoles, for code that builds it without `make_vec`.

    `make_vec` builds this class too, while one of its methods is patched.

    Args:
        num_envs: The number of sub-environments.
        max_episode_steps: The time limit, or None for none.
        render_mode: One of `metadata["render_modes"]`, or None.
        sutton_barto_reward: Whether the step that ends the task has a reward of -1, and the others
            0.
        autoreset_mode: When a sub-environment whose episode has ended is reset.
    """

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = 500,
        render_mode: str | None = None,
        sutton_barto_reward: bool = False,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
    ) -> None:
        super().__init__(
            functools.partial(CartPoleEnv, sutton_barto_reward, render_mode),
            num_envs,
            max_episode_steps=max_episode_steps,
            autoreset_mode=autoreset_mode,
        )
        for name in (*_BOOKKEEPING, "_sutton_barto_reward", *vars(rules.Parameters())):
            if hasattr(type(self), name):
                raise UnsupportedOverride(
                    f"{type(self).__name__}.{name} has no effect as a class attribute: set "
                    "parameters on the batch, after its constructor"
                )

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _BOOKKEEPING:
            raise UnsupportedOverride(
                f"setting {name} on {type(self).__name__} has no effect: {_BOOKKEEPING[name]}"
            )
        super().__setattr__(
            "sutton_barto_reward" if name == "_sutton_barto_reward" else name, value
        )
