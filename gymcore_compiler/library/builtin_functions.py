"""Python's built-in functions."""

import math
import operator
import sys
from typing import Any

import numpy as np

from gymcore_compiler.frontend.operations.array_likes import is_fixed
from gymcore_compiler.frontend.operations.callbacks import in_numpy
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.scalars import c_function
from gymcore_compiler.library.lists import members, merge_sort

_ABSENT = object()
_SUMS_CAREFULLY = sys.version_info >= (3, 12)  # with the error of each addition of floats


@implements(min, splits=False)
def minimum(*args: Any, key: Any = None, default: Any = _ABSENT) -> Any:
    return _extreme(args[0] if len(args) == 1 else args, operator.lt, key, default)


@implements(max, splits=False)
def maximum(*args: Any, key: Any = None, default: Any = _ABSENT) -> Any:
    return _extreme(args[0] if len(args) == 1 else args, operator.gt, key, default)


@implements()
def _extreme(items: Any, beats: Any, key: Any, default: Any) -> Any:
    if key is None and is_fixed(items) and 0 < len(items) <= 4:
        best = items[0]
        if len(items) > 1 and beats(items[1], best):
            best = items[1]
        if len(items) > 2 and beats(items[2], best):
            best = items[2]
        return items[3] if len(items) > 3 and beats(items[3], best) else best
    items = members(items) if key is None else iter(items)
    if len(items) == 0:
        if default is _ABSENT:
            raise ValueError("min() and max() need at least one item")
        return default
    return _search(items, beats, key)


def _search(items: Any, beats: Any, key: Any) -> Any:
    values = items if isinstance(items, list | tuple | np.ndarray) else list(items)
    best = values[0]
    record = best if key is None else key(best)
    for index in range(1, len(values)):
        score = values[index] if key is None else key(values[index])
        if beats(score, record):
            best, record = values[index], score
    return best


@implements(sum)
def total(items: Any, start: Any = 0) -> Any:
    error, is_plain = 0.0, _SUMS_CAREFULLY
    for item in items:
        before, start = start, start + item
        if _SUMS_CAREFULLY and is_plain and type(before) is float and type(item) is float:
            error += (
                (before - start) + item if abs(before) >= abs(item) else (item - start) + before
            )
        elif _SUMS_CAREFULLY and is_plain and type(start) not in (int, float):
            start, error, is_plain = (before + error) + item if error else start, 0.0, False
    return start + error if _SUMS_CAREFULLY and error and math.isfinite(error) else start


@implements(any)
def is_any(items: Any) -> bool:
    return any(item for item in members(items))


@implements(all)
def are_all(items: Any) -> bool:
    return all(item for item in members(items))


@implements(sorted)
def to_sorted(items: Any, *, key: Any = None, reverse: Any = False) -> Any:
    result = list(members(items) if key is None else items)
    merge_sort(result, key=key, reverse=reverse)
    return result


@implements(map)
def to_map(function: Any, *iterables: Any) -> Any:
    if len(iterables) == 1 and isinstance(iterables[0], tuple | np.ndarray):
        return tuple(function(item) for item in iterables[0])
    return [function(*items) for items in zip(*iterables)]  # noqa: B905


@implements(filter)
def to_filter(function: Any, items: Any) -> Any:
    return [item for item in items if (item if function is None else function(item))]


@implements(divmod, np.divmod)
def divide(x: Any, y: Any) -> Any:
    return x // y, x % y


@implements(pow, splits=False)
def power(base: Any, exp: Any, mod: Any = None) -> Any:
    return base**exp if mod is None else _modular_power(base, exp, mod)


def _modular_power(base: Any, exp: Any, mod: Any) -> Any:
    if not (isinstance(base, int) and isinstance(exp, int) and isinstance(mod, int)):
        raise TypeError("pow() with a modulus takes only Python's integers")
    if exp < 0 or mod == 0:
        raise ValueError("in compiled code, pow() needs an exponent from 0 up, and a modulus")
    result, base = 1 % mod, base % mod
    while exp:
        result = result * base % mod if exp & 1 else result
        base, exp = base * base % mod, exp >> 1
    return result


@implements(round)
def to_rounded(x: Any, ndigits: Any = None) -> Any:
    if not isinstance(x, float | np.floating):
        return int(x) if ndigits is None else x if ndigits >= 0 else type(x)(np.round(x, ndigits))
    if ndigits is None:
        return int(c_function("rint", x))
    if type(x) is not float or ndigits < 0:
        return type(x)(np.round(x, ndigits))
    if ndigits > 22:  # where no float is the power of ten
        return in_numpy(round, x, ndigits)
    scale = 10.0**ndigits
    scaled = x * scale
    if not abs(scaled) < 2.0**53:
        return x
    # Python rounds the exact decimal value, so the product's own error decides a tie.
    error, nearest = c_function("fma", x, scale, -scaled), c_function("rint", scaled)
    if abs(scaled - nearest) == 0.5 and error != 0:
        nearest = scaled + math.copysign(0.5, error)
    return nearest / scale
