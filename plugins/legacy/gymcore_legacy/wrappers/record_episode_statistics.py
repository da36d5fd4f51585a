"""The returns and lengths of episodes, in the old arrays."""

import time
from collections import deque
from typing import Any

import numpy as np

from gymcore.error import InvalidType, InvalidValue, ResetNeeded
from gymcore.utils import RecordConstructorArgs
from gymcore_legacy.wrappers._batches import EnvOrBatchWrapper


class RecordEpisodeStatistics(EnvOrBatchWrapper, RecordConstructorArgs):
    """Puts `{"r": returns, "l": lengths, "t": seconds}` into `info["episode"]` as episodes end.

    Each is an array with an entry for each env, so of shape (1,) for one. Around a batch,
    `infos["_episode"]` marks the envs that ended. The queues keep the latest `deque_size`.
    """

    def __init__(self, env: Any, deque_size: int = 100) -> None:
        RecordConstructorArgs.__init__(self, deque_size=deque_size)
        super().__init__(env)
        self.episode_count = 0
        self.return_queue: deque[Any] = deque(maxlen=deque_size)
        self.length_queue: deque[Any] = deque(maxlen=deque_size)
        self.episode_returns: Any = None
        self.episode_lengths: Any = None
        self.episode_start_times: Any = None

    def reset(self, **kwargs: Any) -> Any:
        """Reset the env, and start counting again."""
        result, count = self.env.reset(**kwargs), self.num_envs
        self.episode_returns = np.zeros(count, np.float32)
        self.episode_lengths = np.zeros(count, np.int32)
        self.episode_start_times = np.full(count, time.perf_counter())
        return result

    def step(self, action: Any) -> Any:
        """Step the env, and report the episodes that have ended."""
        _, reward, terminated, truncated, info = result = self.env.step(action)
        if not isinstance(info, dict):
            raise InvalidType(
                f"RecordEpisodeStatistics info: expected a dict, found a {type(info).__name__}. "
                "Apply VectorListInfo last"
            )
        if self.episode_returns is None:
            raise ResetNeeded("RecordEpisodeStatistics was stepped before its first reset()")
        self.episode_returns += reward
        self.episode_lengths += 1
        if terminated is False and truncated is False:
            return result
        if not (ended := np.logical_or(terminated, truncated)).any():
            return result
        info = {**info, **self._report(info, ended)}
        if self.is_vector_env:
            info["_episode"] = ended
        self.episode_count += int(ended.sum())
        self.episode_returns[ended] = self.episode_lengths[ended] = 0
        self.episode_start_times[ended] = time.perf_counter()
        return *result[:4], info

    def _report(self, info: dict[str, Any], ended: Any) -> dict[str, Any]:
        """Add the episodes that have ended to the queues, and return their part of the info."""
        if "episode" in info:
            raise InvalidValue(
                'the info already has "episode": apply only one RecordEpisodeStatistics or Monitor'
            )
        # For one env the mask is a scalar, so each entry of a queue is an array of shape (1,).
        self.return_queue.extend(self.episode_returns[ended])
        self.length_queue.extend(self.episode_lengths[ended])
        seconds = (time.perf_counter() - self.episode_start_times).round(6).astype(np.float32)
        columns = {"r": self.episode_returns, "l": self.episode_lengths, "t": seconds}
        return {"episode": {key: np.where(ended, values, 0) for key, values in columns.items()}}
