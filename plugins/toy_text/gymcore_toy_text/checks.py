"""The core's argument checks, raising `InvalidValue` for a value of the wrong type too."""

import contextlib
import functools
import operator
from typing import Any

import numpy as np

from gymcore.error import InvalidProbability, InvalidValue
from gymcore.utils.arguments import require_bool, require_integer, require_number

flag = functools.partial(require_bool, error=InvalidValue)
probability = functools.partial(require_number, low=0, high=1, error=InvalidProbability)


def is_number(value: Any) -> bool:
    """Tell whether `value` is an integer or a float other than NaN."""
    return isinstance(value, int | float | np.integer | np.floating) and bool(value == value)


def integer(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an int from `low` to `high`. An array or tensor of one will do."""
    with contextlib.suppress(TypeError):
        value = int(operator.index(value))
    return require_integer(name, value, low, high, error=InvalidValue)
