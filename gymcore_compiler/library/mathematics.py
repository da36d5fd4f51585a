"""The functions of `math` that are no single call of the C library, and numbers' methods."""

import math
import operator
from typing import Any

import numpy as np

from gymcore_compiler.frontend.operations.array_likes import is_fixed
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.scalars import c_function


@implements(math.prod)
def multiply(items: Any, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


@implements(math.gcd)
def common_divisor(x: Any, y: Any) -> int:
    first, second = abs(operator.index(x)), abs(operator.index(y))
    while second:
        first, second = second, first % second
    return first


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
    sides = tuple(abs(float(each)) for each in sides)
    longest = max(0.0, 0.0, *sides)
    scale = 2.0**-600 if longest > 1e135 else 2.0**600 if longest < 1e-135 else 1.0
    squares = errors = 0.0
    for side in tuple(each * scale for each in sides):
        square = side * side
        added = squares + square
        lost = min(squares, square) - (added - max(squares, square))
        squares, errors = added, errors + c_function("fma", side, side, -square) + lost
    root = math.sqrt(squares)
    if not 0 < root < math.inf:
        return longest if longest == math.inf else root
    return (root + (c_function("fma", -root, root, squares) + errors) / (2 * root)) / scale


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


@implements(int.bit_count)
def bit_count(x: Any) -> int:
    rest, count = abs(int(x)), 0
    while rest:
        rest, count = rest & (rest - 1), count + 1
    return count


@implements(int.bit_length)
def bit_length(x: Any) -> int:
    rest, length = abs(int(x)), 0
    while rest:
        rest, length = rest >> 1, length + 1
    return length


@implements(float.is_integer)
def is_whole(x: Any) -> Any:
    return math.isfinite(x) and x == c_function("floor", x)


@implements(int.real, float.real, np.ndarray.real, int.conjugate, float.conjugate)
def real_part(x: Any) -> Any:
    return int(x) if isinstance(x, bool) else x


@implements(int.imag, float.imag)
def imaginary_part(x: Any) -> Any:
    return 0.0 if isinstance(x, float) else 0
