"""Arithmetic on Python's own numbers, and the functions of `math` that are those of C."""

import math
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import WrongType
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.forms import Number
from gymcore_compiler.frontend.operations.numpy_arithmetic import (
    COMPARISONS,
    FOR_FLOATS,
    FOR_INTEGERS,
    for_precision,
)
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.operations.scalars import (
    Other,
    both,
    cast,
    is_finite,
    is_true,
    negate,
)
from gymcore_compiler.frontend.values import Value, runtime
from gymcore_compiler.runtime import arithmetic, memory
from gymcore_compiler.runtime.routines import Routine
from gymcore_compiler.runtime.types import BOOL, FLOAT, INT, Const

_CHECKED: dict[Any, Any] = {np.add: ir.checked_add, np.subtract: ir.checked_subtract}
_CHECKED |= {np.multiply: ir.checked_multiply, np.negative: lambda x: ir.checked_subtract(0, x)}
_LOGIC, _SHIFTS = (np.bitwise_and, np.bitwise_or, np.bitwise_xor), (np.left_shift, np.right_shift)
_PERIODIC = ir.MATH["sin"], ir.MATH["cos"]
_GROWING = arithmetic.power, *(ir.MATH[x] for x in ("exp", "exp2", "expm1", "sinh", "cosh"))
_TOO_LARGE = memory.ERRORS[memory.OVERFLOW]
# Up to this size, every integer is a float too.
_EXACT = 2**53


def apply_python(b: Builder, ufunc: Any, *operands: Value) -> Value:
    """Apply the operator that is like this ufunc to Python's own numbers."""
    values = list(map(runtime, operands))
    if ufunc in COMPARISONS:
        return _compare(b, COMPARISONS[ufunc], *values)
    if is_float := any(each.type == FLOAT for each in values):
        if ufunc in (*_LOGIC, *_SHIFTS, np.invert):
            raise WrongType("this operator needs integers, and found a float")
        values = [cast(b, each, FLOAT) for each in values]
    words = [each.word for each in values]
    is_division = ufunc in (np.true_divide, np.floor_divide, np.remainder)
    if is_division and not ((is_float or ufunc is np.true_divide) and b.program.options.is_fast):
        b.check(is_true(words[1]), ZeroDivisionError, "division by zero")
    if ufunc is np.power:
        return _float_power(b, words) if is_float else _integer_power(b, *operands)
    if is_float:
        rule = arithmetic.float_floor_divide if ufunc is np.floor_divide else FOR_FLOATS[ufunc]
        return b.scalar(FLOAT, for_precision(b, rule)(*words))
    if ufunc is np.true_divide:
        return _unless_large(
            b,
            values,
            lambda: b.scalar(FLOAT, ir.divide(*map(ir.to_float, words))),
            lambda: b.scalar(FLOAT, arithmetic.true_divide(*words)),
        )
    is_bool = ufunc in _LOGIC and all(each.type == BOOL for each in values)
    return b.scalar(BOOL if is_bool else INT, _apply_to_integers(b, ufunc, *words))


def _apply_to_integers(b: Builder, ufunc: Any, x: Any, *rest: Any) -> Any:
    if ufunc in _SHIFTS:
        b.check(ir.greater_equal(rest[0], 0), ValueError, "negative shift count")
    if ufunc in _CHECKED and b.program.options.is_checked:
        return _CHECKED[ufunc](x, *rest)
    result = b.let(FOR_INTEGERS[ufunc](x, *rest))
    if ufunc is np.left_shift:
        b.check(ir.equal(FOR_INTEGERS[np.right_shift](result, *rest), x), *_TOO_LARGE)
    elif ufunc is np.absolute:
        b.check(ir.greater_equal(result, 0), *_TOO_LARGE)
    elif ufunc is np.floor_divide and not (isinstance(rest[0], int) and rest[0] > 0):
        b.check(ir.not_equal(x, -(2**63)) | ir.not_equal(rest[0], -1), *_TOO_LARGE)
    return result


def _unless_large(b: Builder, integers: list[Value], usual: Any, exact: Any) -> Value:
    """Return `usual()` if these integers become floats without rounding, and else `exact()`."""
    words = [each.word for each in integers if each.type == INT]
    unknown = [each for each in words if not (isinstance(each, int) and abs(each) <= _EXACT)]
    if not unknown or b.program.options.is_fast:
        return usual()  # type: ignore[no-any-return]
    are_small: Condition = both(*(ir.less_unsigned(ir.add(x, _EXACT), 2 * _EXACT) for x in unknown))
    return b.choose(ir.rarely(negate(are_small)), exact, usual)


def _compare(b: Builder, compare: Any, first: Value, second: Value) -> Value:
    if (first.type == FLOAT) == (second.type == FLOAT):
        return b.scalar(BOOL, compare(first.word, second.word))
    whole, real = (second, first) if first.type == FLOAT else (first, second)

    def usual() -> Value:
        return b.scalar(BOOL, compare(*(cast(b, each, FLOAT).word for each in (first, second))))

    def exact() -> Value:
        gap = arithmetic.difference(whole.word, real.word)
        return b.scalar(BOOL, compare(0.0, gap) if first.type == FLOAT else compare(gap, 0.0))

    is_small = isinstance(real.word, ir.Float) and not _EXACT <= abs(float(real.word.text)) <= 2**63
    return usual() if is_small else _unless_large(b, [whole], usual, exact)


def _float_power(b: Builder, words: list[Any]) -> Value:
    x, y = words
    if not b.program.options.is_fast:
        is_sound = is_true(x) | negate(ir.less(y, 0) & is_finite(y))
        b.check(is_sound, ZeroDivisionError, "0 cannot be raised to a negative power")
        is_complex = ir.less(x, 0) & is_finite(x) & ir.less(ir.floor(y), y)
        b.require(negate(is_complex), "a power of a negative number is complex here")
    return _call_math(b, arithmetic.power, words)


def _integer_power(b: Builder, base: Value, exponent: Value) -> Value:
    x, y = (cast(b, each, INT).word for each in (base, exponent))

    def whole() -> Value:
        if y == 2:
            return b.scalar(INT, ir.checked_multiply(x, x))
        rough = b.let(ir.MATH["pow"](ir.to_float(x), ir.to_float(y)))
        fits = ir.less(ir.fabs(rough), 2.0**63) | ir.equal(rough, -(2.0**63))
        b.check(fits | ir.equal(y, 1), *_TOO_LARGE)
        return b.scalar(INT, arithmetic.integer_power(x, y))

    is_whole = y >= 0 if isinstance(exponent.type, Const) else ir.greater_equal(y, 0)
    return b.choose(
        is_whole, whole, lambda: apply_python(b, np.power, cast(b, base, FLOAT), exponent)
    )


def _call_math(b: Builder, rule: Any, words: list[Any]) -> Value:
    """Python raises where the C library makes a NaN of numbers, or an infinity of finite ones."""
    is_checked = not b.program.options.is_fast and isinstance(rule, ir.Instruction | Routine)
    if is_checked and rule in _PERIODIC:  # tested first, so that a sine and a cosine stay together
        b.check(ir.not_equal(ir.fabs(words[0]), math.inf), ValueError, "math domain error")
    if is_checked and rule is ir.sqrt:
        b.check(negate(ir.less(words[0], 0.0)), ValueError, "math domain error")
    result = b.scalar(FLOAT, for_precision(b, rule)(*words))
    if is_checked and rule not in (*_PERIODIC, ir.sqrt):
        with b.when(negate(is_finite(result.word))):
            is_nan, has_nan = (negate(both(*map(ir.equal, x, x))) for x in (result.words, words))
            b.check(negate(is_nan) | has_nan, ValueError, "math domain error")
            is_odd = negate(both(*map(is_finite, words)))
            if rule in _GROWING:
                b.check(is_odd | ir.equal(words[0], 0.0), OverflowError, "math range error")
            b.check(is_odd, ValueError, "math domain error")
    return result


def _define_math(function: Any, rule: Any, arity: int) -> None:
    def of_one(b: Builder, x: Number | Other, /) -> Value:
        return _call_math(b, rule, [cast(b, x, FLOAT).word])

    def of_two(b: Builder, x: Number | Other, y: Number | Other, /) -> Value:
        return _call_math(b, rule, [cast(b, each, FLOAT).word for each in (x, y)])

    operation(function, splits=False)(of_one if arity == 1 else of_two)


# The library has the others, which do more than call C.
for _name, _each in ir.MATH.items():
    if _name not in ("floor", "ceil", "trunc", "rint", "log", "hypot", "pow", "fma"):
        _define_math(getattr(math, _name), _each, len(_each.operands))
_define_math(math.pow, arithmetic.power, 2)
_define_math(math.radians, lambda x: ir.multiply(x, math.radians(1)), 1)
_define_math(math.degrees, lambda x: ir.multiply(x, math.degrees(1)), 1)
