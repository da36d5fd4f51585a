"""The returns and lengths of episodes, as in Gym 0.26."""

import time
from typing import Any

import numpy as np

from gymcore.utils.overrides import refuse_assignments
from gymcore_legacy.wrappers import record_episode_statistics

refuse_assignments(
    __name__, "add_vector_episode_statistics", advice="override the wrapper's step() instead"
)


class RecordEpisodeStatistics(record_episode_statistics.RecordEpisodeStatistics):
    """Puts `{"r": return, "l": length, "t": seconds}` into `info["episode"]` as an episode ends.

    For one env these are scalars, and `"t"` counts from `t0`, when the wrapper was built. Around
    a batch they are float64 arrays, and `terminated` and `truncated` become lists.
    """

    def __init__(self, env: Any, deque_size: int = 100) -> None:
        super().__init__(env, deque_size)
        self.t0 = time.perf_counter()

    def step(self, action: Any) -> Any:
        """Step the env, and report the episodes that have ended."""
        result = super().step(action)
        if not self.is_vector_env:
            return result
        return *result[:2], list(result[2]), list(result[3]), result[4]

    def _report(self, info: dict[str, Any], ended: Any) -> dict[str, Any]:
        returns, lengths = self.episode_returns, self.episode_lengths
        self.return_queue.extend(returns[np.ravel(ended)])
        self.length_queue.extend(lengths[np.ravel(ended)])
        seconds = round(time.perf_counter() - self.t0, 6)
        if not self.is_vector_env:
            return {"episode": {"r": returns[0], "l": lengths[0], "t": seconds}}
        columns = {"r": returns, "l": lengths, "t": seconds}
        return {"episode": {k: np.where(ended, x, 0).astype(float) for k, x in columns.items()}}
