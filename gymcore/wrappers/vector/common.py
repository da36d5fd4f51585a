"""Episode statistics for a batch."""

import time
from typing import Any

import numpy as np

from gymcore._internal.checks import require_type
from gymcore._internal.rewards import shape_of
from gymcore._internal.typing import Array
from gymcore.core import ActType, ObsType
from gymcore.utils import RecordConstructorArgs
from gymcore.vector.vector_env import AutoresetMode, BatchResult, VectorEnv, VectorWrapper
from gymcore.wrappers import _episode_counts as counting
from gymcore.wrappers._values import sums_like
from gymcore.wrappers.common import EpisodeLog
from gymcore.wrappers.vector._episodes import Episodes


class RecordEpisodeStatistics(
    VectorWrapper[ObsType, ActType, ObsType, ActType, Array], EpisodeLog, RecordConstructorArgs
):
    """Puts arrays of returns `"r"`, lengths `"l"` and seconds `"t"` into `infos[stats_key]`.

    `infos["_" + stats_key]` marks the envs whose episodes ended. The latest `buffer_length` of
    each are in `return_queue`, `length_queue` and `time_queue`.

    Args:
        env: The vector env to wrap.
        buffer_length: How many episodes the queues keep.
        stats_key: The key in the info.
    """

    snapshot_keys = ["_episodes", "episode_lengths", "episode_returns", "episode_start_times"]
    _START = "episode_start_times"

    def __init__(
        self, env: VectorEnv, buffer_length: int = 100, stats_key: str = "episode"
    ) -> None:
        RecordConstructorArgs.__init__(self, buffer_length=buffer_length, stats_key=stats_key)
        VectorWrapper.__init__(self, env)
        self._start_log(buffer_length, stats_key)
        self._episodes = Episodes(self.env)
        self.episode_returns = np.zeros((self.env.num_envs, *shape_of(self.single_reward_space)))
        self.episode_lengths = np.zeros(self.env.num_envs, np.int64)
        self.episode_start_times = np.full(self.env.num_envs, time.perf_counter())

    @property
    def prev_dones(self) -> Array:
        """The envs that await a reset."""
        return self._episodes.ended

    @prev_dones.setter
    def prev_dones(self, ended: Array) -> None:
        self._episodes.ended = ended

    @property
    def _autoreset_mode(self) -> AutoresetMode:  # MO-Gymnasium's subclass reads it
        return self._episodes.mode

    @_autoreset_mode.setter
    def _autoreset_mode(self, mode: AutoresetMode) -> None:
        self._episodes.mode = AutoresetMode(mode)
        self._episodes.is_same_step = self._episodes.mode is AutoresetMode.SAME_STEP

    def _running(self) -> counting.Counts:
        return self.episode_returns, self.episode_lengths, self.episode_start_times

    def reset(
        self, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the batch, and start counting again for the envs that were reset."""
        result, chosen = self._episodes.reset(self.env, seed, options)
        counting.restart(self._running(), chosen)
        return result

    def step(self, actions: ActType) -> BatchResult[ObsType, Array]:
        """Step the batch, and report the episodes that have ended."""
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        require_type("infos", infos, dict, "a dict, so put DictInfoToList outside this wrapper")
        resetting, done = self._episodes.note_step(terminated, truncated)
        if getattr(rewards, "ndim", 1) > 1 or self.episode_returns.ndim > 1:
            self.episode_returns = sums_like(rewards, self.episode_returns)
        infos = self._count_step(self._running(), rewards, resetting, done, infos)
        return observations, rewards, terminated, truncated, infos

    def async_reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset. Counting starts again as `recv` returns each env."""
        super().async_reset(seed=seed, options=options)
        self._episodes.note_async_reset(options)

    def recv(self) -> BatchResult[ObsType, Array]:
        """Return the first envs to be ready, and report their episodes that have ended."""
        observations, rewards, terminated, truncated, infos = super().recv()
        envs, resetting, done = self._episodes.note_recv(terminated, truncated, infos)
        self.episode_returns = sums_like(rewards, self.episode_returns)
        returns, lengths, starts = self._running()
        running = returns[envs], lengths[envs], starts[envs]
        infos = self._count_step(running, rewards, resetting, done, infos)
        returns[envs], lengths[envs], starts[envs] = running
        return observations, rewards, terminated, truncated, infos

    def _count_step(
        self, running: counting.Counts, rewards: Any, resetting: Array, done: Array, infos: Any
    ) -> Any:
        """Count a step of the envs in `running`, and return the infos with the ended episodes."""
        played, lengths = done, running[1]
        if "worker_failed" in infos:  # The report of a lost worker is no step.
            lost = done & np.asarray(infos["worker_failed"], bool)
            played = done & ~(lost & (resetting | (lengths == 0)))
            lengths -= lost  # to cancel the step that is about to be counted
        if (counted := counting.count_step(running, rewards, resetting, played)) is not None:
            _, counts, (r, n, t) = counted
            self._log(infos, *counts)
            key = self._stats_key
            infos = {**infos, key: {"r": r, "l": n, "t": t}, f"_{key}": played}
        if self._episodes.is_same_step and (counted or played is not done):
            counting.restart(running, done)
        return infos
