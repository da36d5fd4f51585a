"""Checks on the values that users hand to the engine."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.error import InvalidType, InvalidValue
from gymcore.utils.arguments import mismatch, require_integer


def require_count(name: str, value: Any, least: int = 1) -> int:
    """Return `value` as an int, if it is an integer from `least` up that the engine can hold."""
    return require_integer(name, value, least, 2**31 - 1)


def require_range(name: str, value: Any) -> tuple[Any, Any]:
    """Return `value` as a tuple, if it is a lower and an upper bound. They may be infinite."""
    bounds = tuple(value) if np.iterable(value) else ()
    if len(bounds) != 2 or not all(isinstance(bound, Real) for bound in bounds):
        raise InvalidType(mismatch(name, "(low, high)", value))
    if not bounds[0] <= bounds[1]:
        raise InvalidValue(f"{name}: expected low <= high, found {bounds}")
    return bounds[0], bounds[1]


def require_vector(
    name: str, value: Any, size: int, error: type[InvalidValue] = InvalidValue
) -> NDArray[Any]:
    """Return `value` as an array, if it is `size` numbers and none is NaN."""
    try:
        vector = np.asarray(value)
    except ValueError:
        vector = np.asarray(None)
    if vector.dtype.kind not in "biuf":
        raise error(mismatch(name, f"{size} numbers", value))
    if vector.shape != (size,):
        raise error(f"{name}: expected shape {(size,)}, found {vector.shape}")
    if any(map(math.isnan, vector.tolist())):  # for so few numbers, quicker than NumPy
        raise error(f"{name}[{np.isnan(vector).argmax()}]: expected a number, found nan")
    return vector
