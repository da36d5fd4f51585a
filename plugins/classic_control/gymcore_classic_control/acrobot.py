"""Acrobot-v1."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from gymcore.core import RenderFrame
from gymcore.dynamics import clip, wrap_around
from gymcore.spaces import Box, Discrete
from gymcore_classic_control.base import ClassicEnv, Observation, leading_entries, metadata_at
from gymcore_classic_control.rules import acrobot as rules

__all__ = ["AcrobotEnv", "bound", "rk4", "wrap"]


def wrap(x: float, m: float, M: float) -> float:
    """Bring `x` into the range from `m` to `M`, by whole turns of that range."""
    return wrap_around(x, m, M)


def bound(x: float, m: Any, M: float | None = None) -> float:
    """Clip `x` to the range from `m` to `M`. Without `M`, `m` is the pair of them."""
    return clip(x, *m) if M is None else clip(x, m, M)


def rk4(derivs: Callable[[Any], Any], y0: Any, t: Sequence[float]) -> Any:
    """Integrate `derivs` from `y0` through the times `t`, for subclasses with their own `step`.

    Only the first four entries are returned: a fifth is there to carry the torque.
    """
    point = np.array(y0, float)
    for start, end in pairwise(t):
        span, slopes = end - start, [np.asarray(derivs(point))]
        for ahead in (span / 2, span / 2, span):
            slopes.append(np.asarray(derivs(point + ahead * slopes[-1])))
        point = point + span / 6 * (slopes[0] + 2 * slopes[1] + 2 * slopes[2] + slopes[3])
    return point[:4]


class AcrobotEnv(ClassicEnv):
    """Swing the tip of two hanging links above a line, with a motor only at the elbow.

    Each step costs 1, apart from the one that gets there.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
    """

    dynamics = rules.DYNAMICS
    metadata = metadata_at(15)
    state = leading_entries(4)
    SCREEN_DIM = 500
    actions_num = 3
    action_arrow = domain_fig = None  # unused, as in Gymnasium
    unused_hooks = {
        "step": ("_dsdt", "_get_ob", "_terminal", "bound", "rk4", "wrap"),
        "reset": ("_get_ob",),
    }

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        extent = np.array([1, 1, 1, 1, self.parameters.MAX_VEL_1, self.parameters.MAX_VEL_2])
        self.observation_space = Box(-extent, extent)
        self.action_space = Discrete(len(self.parameters.AVAIL_TORQUE))

    # Private in Gymnasium, but planners call them after setting `state`.
    def _get_ob(self) -> Observation:
        observation: Observation = self._get_obs()
        return observation

    def _dsdt(self, s_augmented: Any) -> tuple[float, ...]:
        return *rules.rates(self.parameters, tuple(s_augmented[:4]), s_augmented[-1]), 0.0

    def _terminal(self) -> bool:
        return rules.is_high(self.full_state)

    def draw(self, mode: str) -> RenderFrame:
        """Return a picture of the links and the line to reach."""
        from gymcore_classic_control.drawing.acrobot import draw

        return draw(self.parameters, self.full_state, self.SCREEN_DIM)
