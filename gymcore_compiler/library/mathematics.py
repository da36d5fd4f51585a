"""The functions of `math` that are no single call of the C library, and numbers' methods."""

import math
import operator
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.forms import (
    AnyArray,
    Anything,
    Bool,
    Float,
    Integer,
    Iterable,
    Number,
    Vector,
)
from gymcore_compiler.frontend.operations.array_likes import is_fixed
from gymcore_compiler.frontend.operations.callbacks import in_numpy
from gymcore_compiler.frontend.operations.floating_errors import is_rare
from gymcore_compiler.frontend.operations.refusals import wrong_type
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.scalars import Other, as_float, c_function
from gymcore_compiler.frontend.operations.temporaries import apply_to_any

Point: TypeAlias = (
    Annotated[Any, forms.tuples("a tuple of numbers", Number)]
    | Annotated[Any, forms.containers("a list of numbers", (list, tuple), Number)]
    | Vector
)
_NUMPY_INTEGERS = {np.dtype(code).type for code in np.typecodes["AllInteger"]}
# Any other number is rounded by way of a float.
_WHOLE: Any = int, *(each for each in _NUMPY_INTEGERS if hasattr(each, "__floor__"))
_TRUNCATED: Any = (
    int,
    float,
    *(x for x in (*_NUMPY_INTEGERS, np.float32) if hasattr(x, "__trunc__")),
)


@implements(math.prod)
def multiply(items: Iterable, /, *, start: Number | Anything = 1) -> Any:
    for item in items:
        start = apply_to_any(operator.mul, start, item)
    return start


@implements(math.gcd)
def common_divisor(*integers: Integer | Bool) -> int:
    first = 0
    for each in integers:
        second = operator.index(each)
        while second:
            first, second = second, first % second
    return abs(first)


@implements(math.floor)
def floor(x: Number | AnyArray, /) -> int:
    return int(x if isinstance(x, _WHOLE) else c_function("floor", x))


@implements(math.ceil)
def ceil(x: Number | AnyArray, /) -> int:
    return int(x if isinstance(x, _WHOLE) else c_function("ceil", x))


@implements(math.trunc)
def trunc(x: Number, /) -> int:
    if not isinstance(x, _TRUNCATED):
        wrong_type(x)
    return int(x)


def _logarithm(x: Any) -> Any:
    if (x := as_float(x)) <= 0:
        raise ValueError("math domain error")
    return c_function("log", x)


@implements(math.log)
def log(x: Number | Other, /, *base: Number | Other) -> Any:
    if len(base) > 1:
        wrong_type(base)
    return _logarithm(x) / _logarithm(base[0]) if base else _logarithm(x)


@implements()
def _length(sides: Any) -> Any:
    """Return a vector's length, or -1.0 where Python's versions may not agree about it.

    Python's is rounded correctly unless it is very near a tie. So is this, which sums the squares
    with their errors, and then corrects the root.
    """
    squares = errors = 0.0
    for side in sides:
        square = side * side
        added = squares + square
        lost = min(squares, square) - (added - max(squares, square))
        squares, errors = added, errors + c_function("fma", side, side, -square) + lost
    if not 1e-270 < squares < 1e270:
        return -1.0 if any(sides) else 0.0
    root = c_function("sqrt", squares)
    gap = (c_function("fma", -root, root, squares) + errors) / (2 * root)
    return root + gap if root + gap * 0.999999 == root + gap * 1.000001 else -1.0


@implements(math.hypot)
def hypot(*sides: Number | Other) -> Any:
    sides = tuple(as_float(each) for each in sides)
    if is_rare((length := _length(sides)) < 0):
        return in_numpy(math.hypot, *sides)
    return length


@implements(math.dist)
def distance(p: Point, q: Point, /) -> Any:
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    if is_fixed(p):
        return math.hypot(*tuple(as_float(x) - as_float(q[i]) for i, x in enumerate(p)))
    sides = [as_float(x) - as_float(q[i]) for i, x in enumerate(p)]
    if is_rare((length := _length(sides)) < 0):
        return in_numpy(math.dist, sides, [0.0] * len(sides))
    return length


@implements(math.isnan)
def is_nan(x: Number | Other, /) -> Any:
    return (x := as_float(x)) != x


@implements(math.isinf)
def is_infinite(x: Number | Other, /) -> Any:
    return abs(as_float(x)) == math.inf


@implements(math.isfinite)
def is_finite(x: Number | Other, /) -> Any:
    return abs(as_float(x)) < math.inf


@implements(math.isclose)
def is_close(
    a: Number | Other, b: Number | Other, *, rel_tol: Number = 1e-9, abs_tol: Number = 0.0
) -> Any:
    x, y, relative, absolute = as_float(a), as_float(b), float(rel_tol), float(abs_tol)
    if relative < 0 or absolute < 0:
        raise ValueError("tolerances must be non-negative")
    if x == y or math.isinf(x) or math.isinf(y):
        return x == y
    gap = abs(x - y)
    return gap <= abs(relative * x) or gap <= abs(relative * y) or gap <= absolute


@implements(int.bit_count)
def bit_count(x: Integer | Bool, /) -> int:
    rest, count = 1 if x < -9223372036854775807 else abs(int(x)), 0
    while rest:
        rest, count = rest & (rest - 1), count + 1
    return count


@implements(int.bit_length)
def bit_length(x: Integer | Bool, /) -> int:
    if x < -9223372036854775807:
        return 64
    rest, length = abs(int(x)), 0
    while rest:
        rest, length = rest >> 1, length + 1
    return length


@implements(float.is_integer)
def is_whole(x: Float, /) -> Any:
    return math.isfinite(x) and float(x) == c_function("floor", x)


@implements(int.real, float.real, np.ndarray.real, int.conjugate, float.conjugate)
def real_part(x: Number | AnyArray, /) -> Any:
    return int(x) if isinstance(x, int) else x


@implements(int.imag, float.imag)
def imaginary_part(x: Number, /) -> Any:
    return type(x)(0) if isinstance(x, np.generic) else 0.0 if isinstance(x, float) else 0
