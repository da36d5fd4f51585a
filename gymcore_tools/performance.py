"""Quick measurements of an env's speed. Each runs for about `target_duration` seconds."""

import time
from collections.abc import Callable

import numpy as np

from gymcore._internal.checks import describe, is_real
from gymcore.core import Env
from gymcore.error import InvalidValue
from gymcore.vector import AutoresetMode, VectorEnv


def _rate(work: Callable[[], int], seconds: float) -> float:
    if not (is_real(seconds) and 0 <= seconds < np.inf):
        raise InvalidValue(f"target_duration: expected seconds, found {describe(seconds)}")
    done, start = 0, time.perf_counter()
    while True:
        done += work()
        if (elapsed := time.perf_counter() - start) > seconds:
            return done / elapsed


def benchmark_step(env: Env, target_duration: float = 5, seed: int | None = None) -> float:
    """Return the steps per second under random actions, including sampling and resets.

    Args:
        env: The env to time.
        target_duration: How long to run, in seconds.
        seed: The seed of the first reset and of the actions.
    """

    def step() -> int:
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
        return 1

    env.action_space.seed(seed)
    env.reset(seed=seed)
    return _rate(step, target_duration)


def benchmark_vector_step(
    env: VectorEnv, target_duration: float = 5, seed: int | None = None
) -> float:
    """Return the steps per second, summed over the sub-environments.

    A step that only resets a sub-environment does not count.

    Args:
        env: The vector env to time.
        target_duration: How long to run, in seconds.
        seed: The seed of the first reset and of the actions.
    """
    mode, waiting = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP), 0

    def step() -> int:
        nonlocal waiting
        ended, moved = (
            np.logical_or(*env.step(env.action_space.sample())[2:4]),
            env.num_envs - waiting,
        )
        if mode is AutoresetMode.NEXT_STEP:
            waiting = int(np.count_nonzero(ended))
        elif mode is AutoresetMode.DISABLED and ended.any():
            env.reset(options={"reset_mask": ended})
        return moved

    env.action_space.seed(seed)
    env.reset(seed=seed)
    step()  # the first may compile something
    return _rate(step, target_duration)


def benchmark_init(
    env_lambda: Callable[[], Env], target_duration: float = 5, seed: int | None = None
) -> float:
    """Return how many envs are built, reset and closed in a second.

    Args:
        env_lambda: A function that builds the env.
        target_duration: How long to run, in seconds.
        seed: The seed of each reset.
    """

    def build() -> int:
        with env_lambda() as env:
            env.reset(seed=seed)
        return 1

    return _rate(build, target_duration)


def benchmark_render(env: Env, target_duration: float = 5) -> float:
    """Return the frames rendered per second.

    Args:
        env: The env to time, which has been reset.
        target_duration: How long to run, in seconds.
    """

    def render() -> int:
        env.render()
        return 1

    return _rate(render, target_duration)
