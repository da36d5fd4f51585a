"""Batch forms of the wrappers that count an episode's steps."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.utils.pickling import pickled_as
from gymcore.vector import VectorEnv
from gymcore.vector.copies import read_only
from gymcore.wrappers import _episode_counts as counting
from gymcore.wrappers import common
from gymcore.wrappers._values import listed, sums_like
from gymcore.wrappers.batched.base import BatchedResults, BatchedWrapper

_QUEUES = ("return_queue", "length_queue", "time_queue")
_LONGEST = np.iinfo(np.int64).max


@pickled_as("gymcore.wrappers.batched:time limit")
class TimeLimit(BatchedWrapper, replaces=common.TimeLimit):
    """Truncates each env's episodes."""

    _passes_text = True

    def __init__(self, wrapper: Any, batch: VectorEnv) -> None:
        super().__init__(wrapper, batch)
        self._max_episode_steps = np.full(batch.num_envs, min(wrapper._max_episode_steps, _LONGEST))
        self._elapsed_steps = np.zeros(batch.num_envs, np.int64)

    def apply(self, results: BatchedResults) -> None:
        """Count the step, and truncate the episodes that have reached their limit."""
        self._elapsed_steps += results.stepped
        self._elapsed_steps[results.restarted] = 0
        results.truncated = results.truncated | (self._elapsed_steps >= self._max_episode_steps)


@pickled_as("gymcore.wrappers.batched:episode statistics")
class RecordEpisodeStatistics(BatchedWrapper, replaces=common.RecordEpisodeStatistics):
    """Reports each env's episodes in its own info, and keeps queues for each env."""

    _passes_text = True

    def __init__(self, wrapper: Any, batch: VectorEnv) -> None:
        super().__init__(wrapper, batch)
        count = batch.num_envs
        self.episode_returns, self.episode_lengths = np.zeros(count), np.zeros(count, np.int64)
        self.episode_start_time = np.full(count, time.perf_counter())
        self._log = _EpisodeLog(count, wrapper.return_queue.maxlen)

    @classmethod
    def _refusal(cls, wrapper: Any) -> str | None:
        queues = [getattr(wrapper, name) for name in _QUEUES]
        if any(type(x) is not deque or x or x.maxlen != queues[0].maxlen for x in queues):
            return "its queues have been filled or replaced"
        return None

    def apply(self, results: BatchedResults) -> None:
        """Count the step, and report the episodes that have ended."""
        is_step, rewards = np.count_nonzero(results.stepped), results.rewards
        if is_step and rewards.shape != self.episode_returns.shape:
            self.episode_returns = sums_like(rewards, self.episode_returns)
        running = self.episode_returns, self.episode_lengths, self.episode_start_time
        if not is_step:
            counting.restart(running, results.restarted)
            return
        ended = results.terminated | results.truncated
        if (counted := counting.count_step(running, rewards, results.restarted, ended)) is None:
            return
        (envs, counts, (r, n, t)), infos, key = counted, results.infos, self.wrapper._stats_key
        if key in infos and (infos[f"_{key}"] & ended).any():
            self.wrapper._log({key: None}, [], [], [])  # which raises
        self._log.add((envs, *counts))
        if key in infos:
            results.add_info({key: {"r": r, "l": n, "t": t}}, ended)
        else:  # the same, several times as quickly
            mask = ended.copy
            infos[key] = {"r": r, "_r": mask(), "l": n, "_l": mask(), "t": t, "_t": mask()}
            infos[f"_{key}"] = ended

    def get_attr(self, name: str) -> Sequence[Any]:
        """Return each env's attribute. Its queues are copies, which refuse edits."""
        if name in _QUEUES:
            return [read_only(name, each) for each in self._log.queues(_QUEUES.index(name))]
        return super().get_attr(name)

    @property
    def episode_count(self) -> Array:
        """How many episodes each env has ended."""
        self._log.compact()
        return self._log.counts

    @episode_count.setter
    def episode_count(self, counts: Array) -> None:
        self._log.counts = counts

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the state, with the episodes' ages: another process has another clock."""
        self._log.compact()
        ages = time.perf_counter() - self.episode_start_time
        return super().get_snapshot_state() | {"episode_start_time": ages, "_log": vars(self._log)}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Take over the state. The time since the snapshot does not count."""
        vars(self._log).update(state.pop("_log"))
        starts = time.perf_counter() - state["episode_start_time"]
        super().set_snapshot_state(state | {"episode_start_time": starts})


@pickled_as("gymcore.wrappers.batched:episode log")
class _EpisodeLog:
    """The latest `length` episodes of each env. A queue for each would take a loop in each step."""

    def __init__(self, num_envs: int, length: int | None) -> None:
        self.length, self.counts = length, np.zeros(num_envs, np.int64)
        #: The envs, returns, lengths and seconds of episodes, sorted by env and then by age.
        self.sorted: tuple[Array, ...] = ()
        #: The same for each step since, and how many more episodes may gather there.
        self.recent: list[tuple[Array, ...]] = []
        self.room = 0

    def add(self, episodes: tuple[Array, ...]) -> None:
        self.recent.append(episodes)
        self.room -= len(episodes[0]) + 16  # an entry's own size, in episodes
        if self.room < 0:
            self.compact()

    def compact(self) -> None:
        """Sort the recent episodes in, and drop those that no queue would hold any more."""
        if not self.recent:
            return
        columns = list(map(np.concatenate, zip(*self.recent, strict=True)))
        counts = self.counts + np.bincount(columns[0], minlength=len(self.counts))
        if self.sorted:
            columns = list(map(np.concatenate, zip(self.sorted, columns, strict=True)))
        # NumPy sorts narrow integers in linear time.
        order = columns[0].astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
        if self.length is not None:
            held = np.bincount(columns[0])
            order = order[np.repeat(held.cumsum(), held) - np.arange(len(order)) <= self.length]
        kept = tuple(column[order] for column in columns)
        self.sorted, self.counts, self.recent = kept, counts, []
        self.room = max(4 * len(order), 2**14)

    def queues(self, column: int) -> list[deque[Any]]:
        self.compact()
        if not self.sorted:
            return [deque(maxlen=self.length) for _ in self.counts]
        edges = self.sorted[0].searchsorted(np.arange(1, len(self.counts)))
        parts = np.split(self.sorted[column + 1], edges)
        return [deque(listed(part), self.length) for part in parts]
