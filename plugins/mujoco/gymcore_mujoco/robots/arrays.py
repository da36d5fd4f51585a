"""Arithmetic that gives the same bits for one env, and for each row of a batch."""

from typing import Any

import numpy as np


def flat(table: Any) -> Any:
    """Return a table with a row for each body as one vector."""
    return table.reshape(*table.shape[:-2], -1)


def sum_of_squares(vector: Any) -> Any:
    """Return the sum of the squares of a vector's entries, in their dtype."""
    return np.add.reduce(np.square(vector), axis=-1)


def all_true(tests: Any) -> Any:
    """Tell whether each of a vector's entries is true. It is quicker than the method `all`."""
    return np.logical_and.reduce(tests, -1)


def length(vector: Any) -> Any:
    """Return a vector's Euclidean length."""
    return np.sqrt(np.vecdot(vector, vector))


def squared(number: Any) -> Any:
    """Return `number ** 2` as a scalar computes it. An array's `**` rounds otherwise."""
    return np.float_power(number, 2)


def clipped(values: Any, bounds: tuple[float, float]) -> Any:
    """Return `values` moved into `bounds`."""
    return np.minimum(np.maximum(values, bounds[0]), bounds[1])


def inside(values: Any, bounds: tuple[float, float]) -> Any:
    """Tell which `values` are strictly between `bounds`."""
    return (bounds[0] < values) & (values < bounds[1])


def as_floats(action: Any) -> Any:
    """Return integer actions as floats, whose squares cannot wrap around. Floats stay uncast."""
    return action if action.dtype.kind == "f" else action.astype(float)


def converted(value: Any, kind: type) -> Any:
    """Return one env's value as a Python `bool`, `int` or `float`, or a batch's as their array."""
    return value.astype(kind) if type(value) is np.ndarray and value.ndim else kind(value)


def negated(test: Any) -> Any:
    """Return `not test`, for one env or for each."""
    return np.logical_not(test) if type(test) is np.ndarray and test.ndim else not test
