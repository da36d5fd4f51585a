"""Built-in functions, and those of `math`, `copy` and `itertools`."""

import copy
import dataclasses
import itertools
import math
import operator
import sys
from collections import deque
from typing import Any

import numpy as np

from gymcore.vector.compiled.classes.library.lists import members, merge_sort
from gymcore.vector.compiled.classes.operations import operators
from gymcore.vector.compiled.classes.operations.array_likes import is_fixed
from gymcore.vector.compiled.classes.operations.attributes import unsupported, wrong_type
from gymcore.vector.compiled.classes.operations.registry import implements, operation
from gymcore.vector.compiled.classes.operations.scalars import c_function
from gymcore.vector.compiled.classes.translation.builder import Builder
from gymcore.vector.compiled.classes.translation.program import Value
from gymcore.vector.compiled.classes.translation.values import const, pack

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


@implements(math.prod)
def multiply(items: Any, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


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


@implements(itertools.product)
def to_product(*iterables: Any, repeat: Any = 1) -> Any:
    factors = iterables * repeat
    if len(factors) == 2:
        return [(x, y) for x in factors[0] for y in factors[1]]
    if len(factors) == 3:
        return [(x, y, z) for x in factors[0] for y in factors[1] for z in factors[2]]
    return unsupported("itertools.product takes two or three factors in compiled code")


@implements(itertools.combinations)
def combinations(iterable: Any, r: Any) -> Any:
    items = list(iterable)
    if r != 2:
        unsupported("itertools.combinations gives only pairs in compiled code")
    return [(x, y) for index, x in enumerate(items) for y in items[index + 1 :]]


@implements(math.gcd)
def common_divisor(x: Any, y: Any) -> int:
    first, second = abs(operator.index(x)), abs(operator.index(y))
    while second:
        first, second = second, first % second
    return first


@implements(divmod, np.divmod)
def divide(x: Any, y: Any) -> Any:
    return x // y, x % y


@implements(round)
def to_rounded(x: Any, ndigits: Any = None) -> Any:
    if not isinstance(x, float | np.floating):
        return int(x) if ndigits is None else x if ndigits >= 0 else type(x)(np.round(x, ndigits))
    if ndigits is None:
        return int(c_function("rint", x))
    if type(x) is not float or ndigits < 0:
        return type(x)(np.round(x, ndigits))
    scale = 10.0**ndigits
    scaled = x * scale
    if not abs(scaled) < 2.0**52:
        return x
    # Python rounds the exact decimal value, so the product's own error decides a tie.
    error, nearest = c_function("fma", x, scale, -scaled), c_function("rint", scaled)
    if abs(scaled - nearest) == 0.5 and error != 0:
        nearest = scaled + math.copysign(0.5, error)
    return nearest / scale


@implements(math.floor)
def floor(x: Any) -> int:
    return int(c_function("floor", x) if isinstance(x, float | np.floating) else x)


@implements(math.ceil)
def ceil(x: Any) -> int:
    return int(c_function("ceil", x) if isinstance(x, float | np.floating) else x)


@implements(math.trunc)
def trunc(x: Any) -> int:
    return int(x)


@implements(math.log)
def log(x: Any, base: Any = None) -> Any:
    if x <= 0:
        raise ValueError("math domain error")
    return c_function("log", x) if base is None else c_function("log", x) / math.log(base)


@implements(math.hypot)
def hypot(*sides: Any) -> Any:
    # As Python does, this sums the squares with their errors, and then corrects the root.
    squares = errors = 0.0
    for side in tuple(float(each) for each in sides):
        square = side * side
        added = squares + square
        errors += (
            c_function("fma", side, side, -square)
            + min(squares, square)
            - (added - max(squares, square))
        )
        squares = added
    root = math.sqrt(squares)
    if not 0 < root < math.inf:
        return root
    return root + (c_function("fma", -root, root, squares) + errors) / (2 * root)


@implements(math.dist)
def distance(first: Any, second: Any) -> Any:
    if is_fixed(tuple(first)):
        return math.hypot(*tuple(float(x) - float(second[i]) for i, x in enumerate(tuple(first))))
    return float(np.linalg.norm(np.subtract(first, second)))


@implements(math.isnan)
def is_nan(x: Any) -> Any:
    return bool(x != x)


@implements(math.isinf)
def is_infinite(x: Any) -> Any:
    return bool(abs(x) == math.inf)


@implements(math.isfinite)
def is_finite(x: Any) -> Any:
    return bool(abs(x) < math.inf)


@implements(math.isclose)
def is_close(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    x, y = float(a), float(b)
    is_near = abs(x - y) <= max(rel_tol * max(abs(x), abs(y)), abs_tol)
    return x == y or (is_near and math.isfinite(x - y))


@implements(copy.copy)
def shallow_copy(value: Any) -> Any:
    if isinstance(value, list | dict | set | deque | np.ndarray):
        return value.copy()
    if _is_object(value):
        return unsupported("copy an object by building it anew")
    return value


@implements(copy.deepcopy)
def deep_copy(value: Any) -> Any:
    if isinstance(value, list):
        return [copy.deepcopy(item) for item in value]
    if isinstance(value, dict):
        result = value.copy()
        for key in value:
            result[key] = copy.deepcopy(value[key])
        return result
    if isinstance(value, deque):
        return deque([copy.deepcopy(item) for item in value], value.maxlen)
    if isinstance(value, tuple):
        items = tuple(copy.deepcopy(item) for item in value)
        return items if type(value) is tuple else type(value)(*items)
    return copy.copy(value)


@operation()
def _is_object(b: Builder, value: Value) -> Value:
    return const(isinstance(value.type.cls, type) and b.table.is_record_class(value.type.cls))


@operation()
def _compared_fields(b: Builder, value: Value) -> Value:
    """Return what a dataclass compares, or None for an object that is equal only to itself."""
    cls = value.type.cls
    if not (dataclasses.is_dataclass(cls) and cls.__eq__ is not object.__eq__):
        return const(None)
    return pack([b.call(getattr, value, f.name) for f in dataclasses.fields(cls) if f.compare])


@implements()
def apply_operator(op: Any, first: Any, second: Any) -> Any:
    """Apply an operator to what is neither numbers nor arrays."""
    is_alike = type(first) is type(second) or (
        isinstance(first, tuple) and isinstance(second, tuple)
    )
    if op is operator.ne:
        return not first == second  # noqa: SIM201
    if op is operator.eq:
        return is_alike and _are_equal(first, second)
    if op is operator.mul and isinstance(first, list | tuple):
        return _repeat(first, second)
    if op is operator.mul and isinstance(second, list | tuple):
        return _repeat(second, first)
    if is_alike and _is_object(first) and _compared_fields(first) is not None:
        return op(_compared_fields(first), _compared_fields(second))
    if is_alike and isinstance(first, set | dict):
        return _combine(op, first, second)
    if not (is_alike and isinstance(first, list | tuple)):
        return wrong_type(first)
    if op is operator.add:
        joined = [*first, *second]
        return joined if isinstance(first, list) else tuple(joined)
    return _compare(op, first, second)


def _repeat(items: Any, count: Any) -> Any:
    result = [item for _ in range(count) for item in items]
    return result if isinstance(items, list) else tuple(result)


def _are_equal(first: Any, second: Any) -> Any:
    if _is_object(first):
        fields = _compared_fields(first)
        return first is second if fields is None else fields == _compared_fields(second)
    if not isinstance(first, list | tuple | deque | set | dict):
        return first is second
    if len(first) != len(second):
        return False
    if isinstance(first, set):
        return all(item in second for item in members(first))
    if isinstance(first, dict):
        return all(key in second and second[key] == item for key, item in first.items())
    return all(first[index] == second[index] for index in range(len(first)))


def _compare(op: Any, first: Any, second: Any) -> Any:
    for x, y in zip(first, second):  # noqa: B905
        if x != y:
            return bool(op(x, y))
    return op(len(first), len(second))


def _combine(op: Any, first: Any, second: Any) -> Any:
    if op is operator.or_:
        result = first.copy()
        result.update(second)
        return result
    if op is operator.and_:
        return {item for item in members(first) if item in second}
    if op is operator.sub:
        return {item for item in members(first) if item not in second}
    if op is operator.le:
        return all(item in second for item in members(first))
    if op is operator.ge:
        return second <= first
    return unsupported("compiled code has only |, &, -, <= and >= for sets")


operators.container_operators.append(apply_operator)
