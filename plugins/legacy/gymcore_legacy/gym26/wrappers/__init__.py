"""The wrappers of Gym 0.26. All but these three are those of Gymnasium 0.29."""

from gymcore_legacy._aliases import alias
from gymcore_legacy.gym26.wrappers.normalize import NormalizeReward as NormalizeReward
from gymcore_legacy.gym26.wrappers.record_episode_statistics import (
    RecordEpisodeStatistics as RecordEpisodeStatistics,
)
from gymcore_legacy.gym26.wrappers.resize_observation import ResizeObservation as ResizeObservation

alias(__name__, "gymcore_legacy.wrappers")
