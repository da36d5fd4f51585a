"""Python's built-in functions."""

import math
import operator
import sys
from typing import Any

import numpy as np

from gymcore_compiler.errors import WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import (
    ABSENT,
    AnyArray,
    Anything,
    Array,
    Bool,
    Count,
    Function,
    Integer,
    Iterable,
    Number,
)
from gymcore_compiler.frontend.operations import operators, special_methods
from gymcore_compiler.frontend.operations.array_likes import is_fixed
from gymcore_compiler.frontend.operations.callbacks import in_numpy
from gymcore_compiler.frontend.operations.classes import Object, is_object
from gymcore_compiler.frontend.operations.provided import members
from gymcore_compiler.frontend.operations.refusals import beyond_limit, unsupported, wrong_type
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.operations.scalars import c_function
from gymcore_compiler.frontend.operations.temporaries import apply_to_any
from gymcore_compiler.frontend.values import Value, known
from gymcore_compiler.library.lists import sort_items

_COUNTS_INTEGERS_TOO = sys.version_info >= (3, 14)
_SUMS_CAREFULLY = sys.version_info >= (3, 12)  # with the error of each addition of floats


@implements(min, splits=False)
def minimum(
    first: Iterable | Number,
    /,
    *rest: Number | Anything,
    key: Function | None = None,
    default: Anything = ABSENT,
) -> Any:
    return _extreme(first, rest, operator.lt, key, default)


@implements(max, splits=False)
def maximum(
    first: Iterable | Number,
    /,
    *rest: Number | Anything,
    key: Function | None = None,
    default: Anything = ABSENT,
) -> Any:
    return _extreme(first, rest, operator.gt, key, default)


def _extreme(first: Any, rest: Any, beats: Any, key: Any, default: Any) -> Any:
    if rest and default is not ABSENT:
        raise TypeError("min() and max() take a default only with one iterable")
    return _best((first, *rest) if rest else first, beats, key, default)


@implements()
def _best(items: Any, beats: Any, key: Any, default: Any) -> Any:
    if key is None and is_fixed(items) and type(items) is tuple and 0 < len(items) <= 4:
        best = items[0]
        if len(items) > 1 and beats(items[1], best):
            best = items[1]
        if len(items) > 2 and beats(items[2], best):
            best = items[2]
        return items[3] if len(items) > 3 and beats(items[3], best) else best
    return _search(in_any_order(items) if key is None else items, beats, key, default)


def _search(items: Any, beats: Any, key: Any, default: Any) -> Any:
    record: Any
    is_first = True
    for item in items:
        score = item if key is None else key(item)
        if is_first or beats(score, record):  # noqa: F821
            best, record, is_first = item, score, False
    if not is_first:
        return best
    if default is ABSENT:
        raise ValueError("min() and max() need at least one item")
    return default


@implements()
def in_any_order(items: Any) -> Any:
    """Return the items to compare. Those of a set must have an order of their own."""
    if isinstance(items, set | frozenset) and not all(_is_ordered(x) for x in members(items)):
        beyond_limit("the order of a set, which compiled code lacks, decides this comparison")
    return members(items)


@implements()
def _is_ordered(item: Any) -> Any:
    if isinstance(item, tuple):
        return all(tuple(_is_ordered(each) for each in item))
    if isinstance(item, frozenset) or is_object(item):
        unsupported("a set's order is not known in compiled code, and may matter here: use a list")
    return not isinstance(item, float | np.floating) or not math.isnan(item)


@implements(sum)
def total(items: Iterable, /, start: Number | Anything = 0) -> Any:
    if isinstance(start, str):
        raise TypeError("sum() cannot add text")
    error, is_plain = 0.0, _SUMS_CAREFULLY
    for item in items:
        before, start = start, apply_to_any(operator.add, start, item)
        if not (_SUMS_CAREFULLY and is_plain and type(before) is float):
            is_plain = is_plain and type(start) in (int, float)
        elif type(item) is float or (_COUNTS_INTEGERS_TOO and type(item) in (int, bool)):
            x = float(item)
            error += (before - start) + x if abs(before) >= abs(x) else (x - start) + before
        elif type(item) not in (int, bool):
            start = (before + error) + item if error and math.isfinite(error) else start
            error, is_plain = 0.0, False
    is_corrected = _SUMS_CAREFULLY and type(start) is float
    return start + error if is_corrected and error and math.isfinite(error) else start


@implements(any)
def is_any(items: Iterable, /) -> bool:
    return any(item for item in members(items))


@implements(all)
def are_all(items: Iterable, /) -> bool:
    return all(item for item in members(items))


@implements(sorted)
def to_sorted(items: Iterable, /, *, key: Function | None = None, reverse: Bool = False) -> Any:
    result = list(in_any_order(items) if key is None else items)
    sort_items(result, key, reverse, True)
    return result


@operation()
def _by_method(b: Builder, function: Value, owner: Value, *args: Value) -> Value:
    """Do what a built-in function does for an object of the author's."""
    if known(function) is divmod:
        return operators.apply_by_methods(b, divmod, owner, args[0], lambda: wrong_type(b, owner))
    if (method := special_methods.find(b, owner, f"__{known(function).__name__}__")) is None:
        raise WrongType(f"{known(function).__name__}() does not take this object")
    return b.call(method, owner, *args)


@implements(divmod)
def divide(x: Number | AnyArray | Object, y: Number | AnyArray | Object, /) -> Any:
    if is_object(x) or is_object(y):
        return _by_method(divmod, x, y)
    return x // y, x % y


@implements(np.divmod)
def divide_arrays(x1: Number | Array, x2: Number | Array, /) -> Any:
    return np.floor_divide(x1, x2), np.remainder(x1, x2)


@implements(pow, splits=False)
def power(
    base: Number | AnyArray | Object, exp: Number | AnyArray | Object, mod: Integer | None = None
) -> Any:
    if mod is not None and is_object(base):
        return _by_method(pow, base, exp, mod)
    return base**exp if mod is None else _modular_power(base, exp, mod)


@implements()
def _modular_power(base: Any, exp: Any, mod: Any) -> Any:
    if not (isinstance(base, int) and isinstance(exp, int) and isinstance(mod, int)):
        raise TypeError("pow() with a modulus takes only Python's integers")
    if exp < 0 or not 0 < abs(mod) < 2**31:
        return in_numpy(pow, base, exp, mod)
    result, base = 1 % mod, base % mod
    while exp:
        result = result * base % mod if exp & 1 else result
        base, exp = base * base % mod, exp >> 1
    return result


@implements(round)
def to_rounded(number: Number | Object, ndigits: Count | None = None) -> Any:
    x = number
    if is_object(x):
        return _by_method(round, x) if ndigits is None else _by_method(round, x, ndigits)
    if isinstance(x, np.bool_):
        unsupported("compiled code does not round NumPy's bools")
    if ndigits is None:
        return int(c_function("rint", x) if isinstance(x, float | np.floating) else x)
    if isinstance(x, np.generic):
        return np.round(x, ndigits)
    if isinstance(x, int):
        return int(x) if ndigits >= 0 else in_numpy(round, int(x), ndigits)
    if not 0 <= ndigits <= 22:  # where no float is the power of ten
        return in_numpy(round, x, ndigits)
    scale = 10.0 ** int(ndigits)
    scaled = x * scale
    if not abs(scaled) < 2.0**52:
        return x if not abs(x) < 2.0**52 else in_numpy(round, x, ndigits)
    # Python rounds the exact decimal value, so the product's own error decides a tie.
    error, nearest = c_function("fma", x, scale, -scaled), c_function("rint", scaled)
    if abs(scaled - nearest) == 0.5 and error != 0:
        nearest = math.copysign(scaled + math.copysign(0.5, error), x)
    return nearest / scale
