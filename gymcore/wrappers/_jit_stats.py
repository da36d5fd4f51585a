"""Compiled loops for wrappers of many envs, where NumPy would take longer than the step itself.

Each has a NumPy version, for fewer envs or no compiler. Those over rows lay many short rows side by
side, which lets them use vector instructions.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.discovery import aliases

#: Up to this many rows, plain float32 sums are sound, and give Gymnasium's numbers.
SMALL_BATCH = 1024
_WIDE = 128
_PLAIN = frozenset(map(np.dtype, (np.float32, float, bool)))


@functools.cache
def compiled(function: Callable[..., Any]) -> Any:
    """Return `function` compiled for the types of each call, or None without a compiler."""
    if not aliases.present(__name__, ["compile_loop"]):
        return None
    return aliases.attribute(__name__, "compile_loop")(function)


def loop_for(function: Callable[..., Any], *arrays: Any) -> Any:
    """Return `function` compiled if the arrays are large and plain, and there is a compiler."""
    for array in arrays:
        is_large = type(array) is np.ndarray and array.size > SMALL_BATCH
        if not (is_large and array.dtype in _PLAIN and array.flags.c_contiguous):
            return None
    return compiled(function) if len(arrays[0]) > SMALL_BATCH else None


def merged(x: Array, mean: Any, var: Any, count: float) -> tuple[Any, Any] | None:
    """Return the mean and the variance with the rows of `x` taken in, or None if `x` won't do."""
    shape = x.shape[1:]
    if (loop := loop_for(_merge, x)) is None or not np.shape(mean) == np.shape(var) == shape:
        return None
    both = np.array((mean, var), float)
    return (both[0], both[1]) if loop(x.reshape(-1), both.reshape(2, -1), float(count)) else None


def moments(x: Array) -> tuple[Any, Any]:
    """Return the mean and the variance along the first axis, in float64."""
    # NumPy sums along the last axis many times faster, and pairwise.
    columns = np.array(x.reshape(len(x), -1).T, float, order="C")
    mean = columns.mean(axis=1)
    columns -= mean[:, None]
    var = np.einsum("ij,ij->i", columns, columns) / len(x)
    return mean.reshape(x.shape[1:]), var.reshape(x.shape[1:])


def _merge(flat: Any, both: Any, count: float) -> bool:
    width = both.shape[1]
    span, rows = max(_WIDE // width, 1) * width, len(flat) // width
    first, sums, squares = np.empty(span), np.zeros(span), np.zeros(span)
    for index in range(span):
        first[index] = flat[index % width]
    for start in range(0, len(flat), span):
        part = flat[start : start + span]
        for index in range(len(part)):
            gap = part[index] - first[index]  # small, so that one pass loses nothing that matters
            sums[index] += gap
            squares[index] += gap * gap
    for column in range(width):
        shift = sums[column::width].sum() / rows
        gap, total = first[column] + shift - both[0, column], count + rows
        own = squares[column::width].sum() - shift * shift * rows
        both[0, column] += gap * rows / total
        both[1, column] = (both[1, column] * count + own + gap * gap * count * rows / total) / total
    return bool(np.isfinite(both).all())


def standardised(x: Any, mean: Any, var: Any, epsilon: float) -> Array:
    """Return `(x - mean) / sqrt(var + epsilon)` as float32."""
    loop = loop_for(_standardise, x)
    if loop is None or not (
        type(mean) is type(var) is np.ndarray and x.shape[1:] == mean.shape == var.shape
    ):
        return np.asarray((x - mean) / np.sqrt(var + epsilon), np.float32)
    result = np.empty(x.shape, np.float32)
    mean, var = (np.ascontiguousarray(each, float).reshape(-1) for each in (mean, var))
    loop(x.reshape(-1), mean, var, float(epsilon), result.reshape(-1))
    return result


def _standardise(flat: Any, mean: Any, var: Any, epsilon: float, result: Any) -> None:
    width = len(mean)
    span = max(_WIDE // width, 1) * width
    means, scales = np.empty(span), np.empty(span)
    for index in range(span):
        means[index] = mean[index % width]
        scales[index] = 1 / np.sqrt(var[index % width] + epsilon)
    for start in range(0, len(flat), span):
        part, out = flat[start : start + span], result[start : start + span]
        for index in range(len(part)):
            out[index] = (part[index] - means[index]) * scales[index]


def discount(
    sums: Any, gamma: float, rewards: Any, terminated: Any, idle: Any, new: Any, counted: Any
) -> int:
    """Write the `new` sums, and list in `counted` those of the envs that are not idle."""
    for env in range(len(sums)):
        old, reward, has_ended = sums[env], rewards[env], terminated[env]
        new[env] = old if idle[env] else (0.0 if has_ended else old * gamma) + reward
    found = 0
    for env in range(len(sums)):  # apart, as this loop cannot be vectorised
        counted[found] = new[env]
        found += not idle[env]
    return found


def tally(
    running: Any, rewards: Any, idle: Any, done: Any, now: float, report: Any, ended: Any
) -> int:
    """Count a step into the `running` returns, lengths and starts, and report those that ended."""
    (returns, lengths, starts), found = running, 0
    for env in range(len(returns)):
        returns[env] = 0.0 if idle[env] else returns[env] + rewards[env]
        lengths[env] = 0 if idle[env] else lengths[env] + 1
        starts[env] = now if idle[env] else starts[env]
    for env in range(len(returns)):
        ended[found] = env
        found += done[env]
    for env in ended[:found]:
        report[0][env], report[1][env] = returns[env], lengths[env]
        report[2][env] = np.rint((now - starts[env]) * 1e6) / 1e6
    return found
