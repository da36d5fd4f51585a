"""Counting the episodes of a batch, for the vector wrapper and the batch form."""

import time
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.wrappers import _jit_stats

#: Each env's return, length and time. That is its start while it runs, and in a report its seconds.
Counts = tuple[Array, Array, Array]
_MICROSECONDS, _ONE = np.array(1e6), np.array(1)  # a Python number would be converted at each step


def restart(running: Counts, mask: Array) -> None:
    """Start counting again for the envs in `mask`."""
    if len(envs := mask.nonzero()[0]):
        returns, lengths, starts = running
        returns[envs], lengths[envs], starts[envs] = 0.0, 0, time.perf_counter()


def count_step(
    running: Counts, rewards: Any, restarted: Array, ended: Array
) -> tuple[Array, Counts, Counts] | None:
    """Add a step to `running`, except for the envs that it only `restarted`.

    Returns:
        The indices of the `ended` envs, their counts, and the same as a report with zeros for the
        other envs. If no env has ended, None.
    """
    returns, lengths, starts = running
    loop = _jit_stats.loop_for(_jit_stats.tally, rewards, ended, returns)
    if loop is not None and rewards.shape == ended.shape == restarted.shape == returns.shape:
        report, envs = _blank_report(returns), np.empty(len(ended), np.int64)
        found = loop(running, rewards, restarted, ended, time.perf_counter(), report, envs)
        envs = envs[:found]
        counts = report[0][envs], report[1][envs], report[2][envs]
        return (envs, counts, report) if found else None
    np.add(returns, rewards, returns)
    lengths += _ONE
    restart(running, restarted)
    if not len(envs := ended.nonzero()[0]):
        return None
    seconds = np.rint((time.perf_counter() - starts[envs]) * _MICROSECONDS) / _MICROSECONDS
    counts, report = (returns[envs], lengths[envs], seconds), _blank_report(returns)
    report[0][envs], report[1][envs], report[2][envs] = counts
    return envs, counts, report


def _blank_report(returns: Array) -> Counts:
    return np.zeros(returns.shape), np.zeros(len(returns), np.int64), np.zeros(len(returns))
