"""Stepping envs that run a user's code, in the order of the sync backend."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore import Env
from gymcore_mujoco.robot_batch import Results

#: The results of resets that have been done already, by the index of the env.
Starts = dict[int, tuple[Any, Any]]


def step_sequentially(
    envs: Sequence[Env], indices: NDArray[Any], actions: NDArray[Any], is_same_step: bool
) -> tuple[Results, Starts]:
    """Step the envs at `indices`, and reset those that autoreset would.

    Each is reset before the next one steps, since envs may share a generator or an array.
    """
    rows = dict(zip(indices.tolist(), actions, strict=True))
    results, starts = [], {}
    for index, env in enumerate(envs):
        is_due = index not in rows
        if not is_due:
            with _blaming(index):
                observation, reward, terminated, truncated, info = env.step(rows[index])
            is_due = is_same_step and (terminated or truncated)
            info = _copied(info) if is_due else info
            results.append((np.array(observation), copy.copy(reward), terminated, truncated, info))
        if is_due:
            starts[index] = reset_one(env, index, None, None, is_autoreset=True)
    observations, rewards, terminations, truncations, infos = zip(*results, strict=True)
    return (observations, rewards, terminations, truncations, infos), starts


def reset_one(
    env: Env, index: int, seed: int | None, options: Any, is_autoreset: bool
) -> tuple[Any, Any]:
    """Reset an env, and return a copy of its observation, and its info."""
    with _blaming(index):
        first, info = (
            env.reset() if is_autoreset else env.reset(seed=seed, options=copy.copy(options))
        )
    return np.array(first), info


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(part) for key, part in value.items()}
    return value.copy() if isinstance(value, np.ndarray | list) else value


@contextmanager
def _blaming(index: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"Raised by env {index} of the batch.")
        vars(error)["env_index"] = index
        raise
