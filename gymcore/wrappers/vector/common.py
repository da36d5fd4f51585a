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
from gymcore.wrappers import _jit_stats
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

    def _restart(self, mask: Array, envs: Array | None = None) -> None:
        indices = mask.nonzero()[0] if envs is None else envs[mask]
        self.episode_returns[indices] = self.episode_lengths[indices] = 0
        self.episode_start_times[indices] = time.perf_counter()

    def reset(
        self, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the batch, and start counting again for the envs that were reset."""
        result, chosen = self._episodes.reset(self.env, seed, options)
        self._restart(chosen)
        return result

    def step(self, actions: ActType) -> BatchResult[ObsType, Array]:
        """Step the batch, and report the episodes that have ended."""
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        require_type("infos", infos, dict, "a dict, so put DictInfoToList outside this wrapper")
        idle, done = self._episodes.note_step(terminated, truncated)
        count, played = len(done), self._played(infos, idle, done, slice(None))
        if getattr(rewards, "ndim", 1) > 1 or self.episode_returns.ndim > 1:
            self.episode_returns = sums_like(rewards, self.episode_returns)
        report = np.zeros(self.episode_returns.shape), np.zeros(count, np.int64), np.zeros(count)
        if (indices := self._tally(rewards, idle, played, report)).size:
            infos = self._with_report(infos, report, indices, played)
        if self._episodes.is_same_step and (indices.size or played is not done):
            self._restart(done)
        return observations, rewards, terminated, truncated, infos

    def async_reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset. Counting starts again as `recv` returns each env."""
        super().async_reset(seed=seed, options=options)
        self._episodes.note_async_reset(options)

    def recv(self) -> BatchResult[ObsType, Array]:
        """Return the first envs to be ready, and report their episodes that have ended."""
        observations, rewards, terminated, truncated, infos = super().recv()
        envs, idle, done = self._episodes.note_recv(terminated, truncated, infos)
        played = self._played(infos, idle, done, envs)
        self.episode_returns = sums_like(rewards, self.episode_returns)
        self.episode_returns[envs] += rewards
        self.episode_lengths[envs] += 1
        if (rows := played.nonzero()[0]).size:
            seconds = (time.perf_counter() - self.episode_start_times[envs]).round(6)
            running = self.episode_returns[envs], self.episode_lengths[envs], seconds
            report = tuple(np.where(played, each.T, 0).T.copy() for each in running)
            infos = self._with_report(infos, report, rows, played)
        self._restart(self._episodes.restarted(idle, done) | idle, envs)
        return observations, rewards, terminated, truncated, infos

    def _played(self, infos: dict[str, Any], idle: Array, done: Array, envs: Any) -> Array:
        """Return the `done` rows that had an episode. The report of a lost worker is no step."""
        if "worker_failed" not in infos:
            return done
        lost = done & np.asarray(infos["worker_failed"], bool)
        is_empty = lost & (idle | (self.episode_lengths[envs] == 0))
        self.episode_lengths[envs] -= lost  # to cancel the step that is about to be counted
        played: Array = done & ~is_empty
        return played

    def _with_report(
        self, infos: dict[str, Any], report: tuple[Array, ...], rows: Array, done: Array
    ) -> dict[str, Any]:
        self._log(infos, report[0][rows], report[1][rows], report[2][rows])
        statistics = {"r": report[0], "l": report[1], "t": report[2]}
        return {**infos, self._stats_key: statistics, f"_{self._stats_key}": done}

    def _tally(self, rewards: Any, idle: Array, done: Array, report: tuple[Array, ...]) -> Array:
        """Count a step, enter the episodes that it ended in `report`, and return their envs."""
        running = self.episode_returns, self.episode_lengths, self.episode_start_times
        now, loop = time.perf_counter(), _jit_stats.loop_for(_jit_stats.tally, rewards, done)
        if loop is not None and rewards.shape == done.shape == idle.shape == running[0].shape:
            ended = np.empty(len(done), np.int64)
            return ended[: loop(running, rewards, idle, done, now, report, ended)]
        self.episode_returns += rewards
        self.episode_lengths += 1
        self._restart(idle)
        if (indices := done.nonzero()[0]).size:
            report[0][indices], report[1][indices] = running[0][indices], running[1][indices]
            report[2][indices] = (now - running[2][indices]).round(6)
        return indices
