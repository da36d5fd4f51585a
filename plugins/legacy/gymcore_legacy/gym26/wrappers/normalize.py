"""Normalising by running statistics, as in Gym 0.26."""

from typing import Any

import numpy as np

from gymcore.utils.overrides import refuse_assignments
from gymcore_legacy.wrappers import normalize
from gymcore_legacy.wrappers.normalize import (
    NormalizeObservation,
    RunningMeanStd,
    update_mean_var_count_from_moments,
)

__all__ = [
    "NormalizeObservation",
    "NormalizeReward",
    "RunningMeanStd",
    "update_mean_var_count_from_moments",
]

refuse_assignments(
    __name__,
    *("RunningMeanStd", "update_mean_var_count_from_moments"),
    advice="set it in gymnasium.wrappers.normalize, which Gym's wrappers use here",
)


class NormalizeReward(normalize.NormalizeReward):
    """Scales rewards by the spread of `returns`, which restart after either kind of ending."""

    def _scaled(self, rewards: Any, terminated: Any, truncated: Any) -> Any:
        scaled = super()._scaled(rewards, False, False)
        self.returns[np.logical_or(terminated, truncated)] = 0
        return scaled
