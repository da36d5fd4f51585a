"""Small things that many wrappers need."""

import copy
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gymcore._internal.checks import describe, is_real
from gymcore._internal.references import UNSHARED
from gymcore._internal.typing import Array
from gymcore.core import Env, Wrapper
from gymcore.discovery.conversion import accept
from gymcore.error import InvalidProbability, InvalidValue, UnsupportedOverride
from gymcore.spaces import Box
from gymcore.utils.extras import require

#: The usual types of a reward. For these, `widened` is `float`, which is quicker to call.
NUMBERS = frozenset({float, int, np.float64, np.float32, np.int64})


class Unused:
    """An attribute of Gymnasium's wrapper that this one does not read, and so refuses to take."""

    def __init__(self, advice: str) -> None:
        self._advice = advice

    def __set_name__(self, owner: type, name: str) -> None:
        self._path = f"{owner.__name__}.{name}"

    def __get__(self, wrapper: Any, owner: type | None = None) -> Any:
        if wrapper is None:
            return self
        raise AttributeError(f"gymcore has no {self._path}: {self._advice}")

    def __set__(self, wrapper: Any, value: Any) -> None:
        raise UnsupportedOverride(f"setting {self._path} has no effect: {self._advice}")


def layers(env: Env) -> Iterator[Env]:
    """Yield `env` and each layer inside it."""
    while isinstance(env, Wrapper):
        yield env
        env = env.env
    yield env


def widened(reward: Any) -> Any:
    """Return a reward as float64, so that a sum of many neither wraps nor stalls."""
    if type(reward) in NUMBERS:
        return float(reward)
    return np.asarray(reward, float) if np.ndim(reward) else float(reward)


def sums_like(rewards: Any, sums: Any) -> Any:
    """Return a batch's running `sums`, or new ones if its rewards turn out to have another shape.

    The shape that an env declares may be out of date: see `ShapedRewards`.
    """
    if (shape := np.shape(rewards)[1:]) == sums.shape[1:]:
        return sums
    if sums.any():
        raise InvalidValue(f"rewards: expected shape {sums.shape[1:]} for each env, found {shape}")
    return np.zeros((len(sums), *shape))


def as_rows(values: Array, like: Array) -> Array:
    """Shape an entry for each env so that it broadcasts over the rows of `like`."""
    return values if like.ndim == 1 else values.reshape(-1, *(1,) * (like.ndim - 1))


def listed(values: Any) -> Any:
    """Return an array's rows for a queue: Python numbers, or arrays of their own."""
    return values.tolist() if values.ndim == 1 else [row.copy() for row in values]


def kept(value: Any) -> Any:
    """Return a copy to keep, since the env or the caller may write into the original."""
    return value.copy() if type(value) is np.ndarray else copy.deepcopy(value)


def own_frame(render: Callable[[], Any]) -> Any:
    """Return the result of `render()`. An array is copied unless nothing else can write into it."""
    frame = render()
    if type(frame) is np.ndarray and frame.base is None and sys.getrefcount(frame) == UNSHARED:
        return frame if frame.flags.carray else frame.copy()
    return frame.copy() if isinstance(frame, np.ndarray) else frame


@functools.cache
def opencv() -> Any:
    """Return `cv2`, more quickly than an import does."""
    return require("cv2", "images")


def require_env(wrapper: object, env: Env) -> Env:
    """Return the env to wrap, for a wrapper that reads it before `Wrapper.__init__` does this."""
    return accept(f"{type(wrapper).__name__} env", env, Env, "a gymcore.Env")


def require_box(wrapper: object, space: Any) -> Box:
    """Return `space`, if it is the Box that `wrapper` needs."""
    box: Box = accept(type(wrapper).__name__, space, Box, "an env with a Box space")
    return box


def require_chance(name: str, value: Any) -> None:
    """Refuse anything but a number from 0 up to, but not including, 1."""
    if not (is_real(value) and 0 <= value < 1):
        raise InvalidProbability(f"{name}: expected 0 <= p < 1, found {describe(value)}")
