"""Checks on the values that users hand to the engine."""

import math
import reprlib
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.error import InvalidType, InvalidValue


def require_count(name: str, value: Any, least: int = 1) -> int:
    """Return `value` as an int, if it is an integer of at least `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise InvalidType(f"{name}: expected an integer, found {reprlib.repr(value)}")
    if not least <= int(value) < 2**31:
        raise InvalidValue(f"{name}: expected {least} to {2**31 - 1:,}, found {value}")
    return int(value)


def require_flag(name: str, value: Any) -> bool:
    """Return `value` as a bool, if it is one, or is 0 or 1."""
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise InvalidType(f"{name}: expected True or False, found {reprlib.repr(value)}")
    return bool(value)


def require_number(name: str, value: Any, least: float = -math.inf) -> Any:
    """Return `value` uncast, if it is a finite number of at least `least`."""
    if not isinstance(value, Real):
        raise InvalidType(f"{name}: expected a number, found {reprlib.repr(value)}")
    if not math.isfinite(value) or value < least:
        bound = f" of at least {least}" if math.isfinite(least) else ""
        raise InvalidValue(f"{name}: expected a finite number{bound}, found {value}")
    return value


def require_range(name: str, value: Any) -> tuple[Any, Any]:
    """Return `value` as a tuple, if it is a lower and an upper bound. They may be infinite."""
    bounds = tuple(value) if np.iterable(value) else ()
    if len(bounds) != 2 or not all(isinstance(bound, Real) for bound in bounds):
        raise InvalidType(f"{name}: expected (low, high), found {reprlib.repr(value)}")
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
        raise error(f"{name}: expected {size} numbers, found {reprlib.repr(value)}")
    if vector.shape != (size,):
        raise error(f"{name}: expected shape {(size,)}, found {vector.shape}")
    if any(map(math.isnan, vector.tolist())):  # for so few numbers, quicker than NumPy
        raise error(f"{name}[{np.isnan(vector).argmax()}]: expected a number, found nan")
    return vector
