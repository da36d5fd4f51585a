"""Tasks with costs, and wrappers for them. A step's cost is `info["cost"]`."""

from gymcore_safety.episode_cost import RecordEpisodeCost, VectorRecordEpisodeCost
from gymcore_safety.step_api import (
    FiveValueStep,
    SixValueStep,
    VectorFiveValueStep,
    VectorSixValueStep,
)

__all__ = [
    "FiveValueStep",
    "RecordEpisodeCost",
    "SixValueStep",
    "VectorFiveValueStep",
    "VectorRecordEpisodeCost",
    "VectorSixValueStep",
]
