"""`cartpole.CartPoleVectorEnv`, which is apart so that a single CartPole loads no compiler."""

import functools
from typing import Any

from gymcore.error import UnsupportedOverride
from gymcore.vector import AutoresetMode, CompiledVectorEnv, VectorEnv
from gymcore_classic_control import cartpole
from gymcore_classic_control.rules import cartpole as rules

# What Gymnasium's batch keeps and ours does not, and what to do instead of setting it.
_BOOKKEEPING = {
    **dict.fromkeys(("low", "high"), "pass it to reset() as an option"),
    **dict.fromkeys(("steps", "prev_done"), 'call reset() with the option "reset_mask"'),
}


# skrl knows a vector env by its direct bases.
class CartPoleVectorEnv(CompiledVectorEnv[Any, Any], VectorEnv[Any, Any, Any]):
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

    __module__ = cartpole.__name__  # its public path, which pickles name

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = 500,
        render_mode: str | None = None,
        sutton_barto_reward: bool = False,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
    ) -> None:
        super().__init__(
            functools.partial(cartpole.CartPoleEnv, sutton_barto_reward, render_mode),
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
