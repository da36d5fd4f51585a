"""Small things that many wrappers need."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gymcore._checks import describe, is_real, require_type
from gymcore.core import Env, Wrapper
from gymcore.error import InvalidProbability
from gymcore.spaces import Box


def layers(env: Env) -> Iterator[Env]:
    """Yield `env` and each layer inside it."""
    while isinstance(env, Wrapper):
        yield env
        env = env.env
    yield env


def widened(reward: Any) -> Any:
    """Return a reward as float64, so that a sum of many neither wraps nor stalls."""
    if type(reward) is float:
        return reward
    return np.asarray(reward, float) if np.ndim(reward) else float(reward)


def kept(value: Any) -> Any:
    """Return a copy to keep, since the env or the caller may write into the original."""
    return value.copy() if type(value) is np.ndarray else copy.deepcopy(value)


def require_env(wrapper: object, env: Any) -> None:
    """Refuse what is no env, for a wrapper that reads it before `Wrapper.__init__` does this."""
    require_type(f"{type(wrapper).__name__} env", env, Env, "a gymcore.Env")


def require_function(name: str, value: Any) -> None:
    """Refuse what cannot be called, now rather than at the first step."""
    require_type(name, value, Callable, "a function")  # type: ignore[arg-type]


def require_box(wrapper: object, space: Any) -> Box:
    """Return `space`, if it is the Box that `wrapper` needs."""
    require_type(type(wrapper).__name__, space, Box, "an env with a Box space")
    box: Box = space
    return box


def require_chance(name: str, value: Any) -> None:
    """Refuse anything but a number from 0 up to, but not including, 1."""
    if not (is_real(value) and 0 <= value < 1):
        raise InvalidProbability(f"{name}: expected 0 <= p < 1, found {describe(value)}")
