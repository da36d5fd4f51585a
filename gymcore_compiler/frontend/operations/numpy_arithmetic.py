"""Arithmetic on single numbers as NumPy does it.

What IEEE 754 or the integers fix is written out. For all else, NumPy's own loop is called.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import callbacks, floating_errors
from gymcore_compiler.frontend.operations.scalars import (
    both,
    cast,
    is_finite,
    is_true,
    narrow,
    negate,
    require_dtype,
)
from gymcore_compiler.frontend.values import NONE, Value, pack, runtime
from gymcore_compiler.runtime import arithmetic, numpy_behaviour, numpy_loops, types
from gymcore_compiler.runtime.deferred import Call
from gymcore_compiler.runtime.floating_errors import DIVIDE, OVERFLOW
from gymcore_compiler.runtime.types import FLOAT, INT

COMPARISONS = {np.equal: ir.equal, np.not_equal: ir.not_equal, np.less: ir.less}
COMPARISONS |= {np.less_equal: ir.less_equal, np.greater: ir.greater}
COMPARISONS |= {np.greater_equal: ir.greater_equal}
_ANGLES = np.radians, np.deg2rad, np.degrees, np.rad2deg
_SUMS, _DIVISIONS = (np.add, np.subtract), (np.floor_divide, np.remainder, np.fmod)
# These have errors only with a result that is not finite, or is tiny although so many of the first
# operands are not zero.
_UNDERFLOWING: dict[Any, int] = {np.multiply: 2, np.true_divide: 1, np.power: 1, np.square: 1}
_UNDERFLOWING |= dict.fromkeys((np.reciprocal, *_ANGLES, np.hypot, np.arctan2, np.arctan), 1)
_UNDERFLOWING |= dict.fromkeys((np.exp, np.log, np.sin, np.cos, np.tan, np.tanh), 1)
_OVERFLOWS: dict[Any, Any] = {np.add: ir.add_overflows, np.subtract: ir.subtract_overflows}
_OVERFLOWS |= {np.multiply: ir.multiply_overflows}


def _same(x: Any) -> Any:
    return x


def _is_nan(x: Any) -> Any:
    return ir.not_equal(x, x)


def _sign(x: Any) -> Any:
    return ir.greater(x, 0) - ir.less(x, 0)


_FOR_ALL: dict[Any, Any] = {
    **COMPARISONS,
    np.add: ir.add,
    np.subtract: ir.subtract,
    np.multiply: ir.multiply,
    np.negative: ir.negate,
    np.positive: _same,
    np.square: lambda x: ir.multiply(x, x),
    np.logical_and: lambda x, y: is_true(x) & is_true(y),
    np.logical_or: lambda x, y: is_true(x) | is_true(y),
    np.logical_xor: lambda x, y: is_true(x) ^ is_true(y),
    np.logical_not: lambda x: ir.equal(x, 0),
    np.isnan: _is_nan,
}
#: The code of some ufuncs for floats, and for integers and bools.
FOR_FLOATS: dict[Any, Any] = _FOR_ALL | {
    np.true_divide: ir.divide,
    np.reciprocal: lambda x: ir.divide(1.0, x),
    np.remainder: arithmetic.float_modulo,
    np.absolute: ir.fabs,
    np.sign: lambda x: ir.select(_is_nan(x), x, ir.to_float(_sign(x))),
    np.isinf: lambda x: ir.equal(ir.fabs(x), math.inf),
    np.isfinite: is_finite,
    **{getattr(np, x): ir.MATH[x] for x in "sqrt fabs floor ceil trunc rint copysign fmod".split()},  # noqa: SIM905
}
FOR_INTEGERS: dict[Any, Any] = {
    **_FOR_ALL,
    np.floor_divide: arithmetic.floor_divide,
    np.remainder: arithmetic.modulo,
    np.fmod: arithmetic.remainder,
    np.power: arithmetic.integer_power,
    np.absolute: lambda x: ir.select(ir.less(x, 0), ir.negate(x), x),
    np.sign: _sign,
    np.maximum: lambda x, y: ir.select(ir.greater(x, y), x, y),
    np.minimum: lambda x, y: ir.select(ir.less(x, y), x, y),
    np.bitwise_and: ir.bitwise_and,
    np.bitwise_or: ir.bitwise_or,
    np.bitwise_xor: ir.bitwise_xor,
    np.invert: lambda x: ir.subtract(-1, x),
    np.left_shift: lambda x, y: ir.select(ir.less_unsigned(y, 64), ir.shift_left(x, y), 0),
    np.right_shift: lambda x, y: ir.shift_right(x, ir.select(ir.less_unsigned(y, 64), y, 63)),
    np.isinf: lambda x: 0,
    np.isfinite: lambda x: 1,
    np.floor: _same,
    np.ceil: _same,
    np.trunc: _same,
}
# Where the last bits do not matter.
_APPROXIMATE: dict[Any, Any] = {
    getattr(np, x): each for x, each in ir.MATH.items() if hasattr(np, x)
}
_APPROXIMATE |= {np.power: arithmetic.power, np.floor_divide: arithmetic.float_floor_divide}


def for_precision(b: Builder, rule: Any) -> Any:
    """Return a rule, or what takes its place in fast precision."""
    return arithmetic.FAST.get(rule, rule) if b.program.options.is_fast else rule


def _extreme(ufunc: Any, dtype: Any, x: Any, y: Any) -> Any:
    strictly, weakly = (
        (ir.greater, ir.greater_equal) if ufunc is np.maximum else (ir.less, ir.less_equal)
    )
    takes_plus, takes_minus = numpy_behaviour.choice_among_zeros(ufunc, dtype)
    takes_first = (weakly if takes_plus and takes_minus else strictly)(x, y)
    if takes_plus != takes_minus:
        takes_first |= ir.equal(x, y) & ir.equal(ir.less(ir.bits_of(x), 0), takes_minus)
    return ir.select(takes_first | _is_nan(x), x, y)


def find_rule(b: Builder, ufunc: Any, dtype: np.dtype[Any]) -> Any:
    """Return what writes a ufunc's code for operands of a dtype, or None if NumPy's loop must."""
    if dtype.kind == "b" and ufunc is np.invert:
        return FOR_INTEGERS[np.logical_not]
    if dtype.kind != "f":
        return FOR_INTEGERS.get(ufunc)
    if ufunc in _ANGLES:
        return functools.partial(ir.multiply, float(ufunc(dtype.type(1))))
    if ufunc in (np.maximum, np.minimum):
        return functools.partial(_extreme, ufunc, dtype)
    approximate = _APPROXIMATE.get(ufunc) if b.program.options.is_fast else None
    return for_precision(b, FOR_FLOATS.get(ufunc, approximate))


def fail_as_numpy(b: Builder, ufunc: Any, operands: Sequence[Value], out: Value = NONE) -> NoReturn:
    """Have NumPy refuse these dtypes, since its errors for that are of classes of its own."""
    with b.when(ir.rarely(1)):
        callbacks.call_python(b, pack([ufunc, out, *operands], Call(numpy_loops.call_ufunc)), INT)
    b.fail(TypeError, f"np.{ufunc.__name__} does not take these dtypes")


def resolve(b: Builder, ufunc: Any, operands: Sequence[Value]) -> tuple[np.dtype[Any], ...]:
    """Return the dtypes in which NumPy would take some numbers or arrays, and then its result's."""
    kinds = [types.widened(each.type) for each in operands]
    given = [kind.cls if kind.cls in (int, float) else kind.dtype for kind in kinds]
    if ufunc in COMPARISONS and all(kind.dtype.kind != "f" for kind in kinds):
        return *(kind.dtype for kind in kinds), np.dtype(bool)  # which compare by their values
    try:
        dtypes = tuple(require_dtype(each).dtype for each in ufunc.resolve_dtypes((*given, None)))
    except TypeError as error:
        if type(error) is TypeError:
            raise WrongType(str(error)) from None
        fail_as_numpy(b, ufunc, operands)
    if find_rule(b, ufunc, dtypes[0]) is None and not numpy_loops.has_loop(ufunc, dtypes):
        raise Unsupported(f"np.{ufunc.__name__} has no loop for {dtypes[0]} that can be called")
    return dtypes


def as_operand(b: Builder, value: Value, dtype: np.dtype[Any]) -> Value:
    """Return a number in the dtype that `resolve` has chosen for it."""
    return cast(b, value, types.scalar_of(dtype), value.type.cls is int)


def _is_scalar_math(values: Sequence[Value], dtypes: Sequence[Any]) -> bool:
    """NumPy's numbers have operators of their own, and turn to a ufunc only for a third dtype."""
    owners = [each.type.dtype for each in values if not each.type.is_python]
    has_floats = any(each.type.dtype.kind == "f" for each in values)
    return (
        owners[0].kind != "b" and (dtypes[0] if has_floats else np.result_type(*owners)) in owners
    )


def apply_ufunc(
    b: Builder, ufunc: Any, *operands: Value, is_operator: bool = False, warns: Condition = True
) -> Value:
    """Apply a ufunc to single numbers, or the operator that is like it."""
    values = list(map(runtime, operands))
    *inputs, output = dtypes = resolve(b, ufunc, values)
    words = [as_operand(b, *pair).word for pair in zip(values, inputs, strict=True)]
    is_operator = is_operator and _is_scalar_math(values, dtypes)
    name, rule = "scalar " * is_operator + ufunc.__name__, find_rule(b, ufunc, inputs[0])
    if ufunc is np.power and output.kind != "f":
        is_whole = ir.greater_equal(words[1], 0)
        b.check(is_whole, ValueError, "integers to negative powers are not allowed")
    elif ufunc is np.power and is_operator:
        rule = for_precision(b, ir.powf if output == np.float32 else arithmetic.power)
    wide = b.let((rule or numpy_loops.on_numbers(ufunc, dtypes))(*words))
    result = b.let(narrow(wide, output)) if rule else wide
    is_evident = rule is not None or (ufunc in _UNDERFLOWING and output.kind == "f")
    if not (is_evident or floating_errors.is_silent(b)):
        has_flags = is_true(b.let(ir.take_errors()))  # which may also be left from earlier code
        floating_errors.note(b, name, has_flags, lambda: _errors(b, ufunc, dtypes, words))
    elif output.kind == "f":
        is_odd = is_suspect(ufunc, output, words, result)
        if rule is None and ufunc.nin == 1:  # whose series may underflow on the way
            least = 16 * math.sqrt(np.finfo(output).tiny)
            is_odd |= ir.less(ir.fabs(words[0]), least) & is_true(words[0])
        is_odd = both(warns, is_odd)
        own = result if rule else None  # NumPy's loops may also object to an infinite operand
        floating_errors.note(b, name, is_odd, lambda: _errors(b, ufunc, dtypes, words, own))
    elif ufunc in _DIVISIONS:
        floating_errors.note(b, name, *_division_errors(ufunc, output, *words))
    elif is_operator and output.kind != "b":
        wraps = overflows(ufunc, output, words, wide)
        floating_errors.note(b, name, both(warns, wraps), OVERFLOW)
    return b.scalar(types.scalar_of(output), result)


def overflows(ufunc: Any, dtype: Any, words: list[Any], wide: Any) -> Condition:
    """Return the condition that a sum, a product or a change of sign does not fit a dtype."""
    if ufunc not in (*_OVERFLOWS, np.negative, np.absolute):
        return False
    if dtype.itemsize < 8:
        return ir.not_equal(narrow(wide, dtype), wide)
    if dtype.kind == "u":  # whose other overflows are refused
        return ufunc is np.multiply and is_true(ir.multiply_high(*words))
    return _OVERFLOWS[ufunc](*words) if ufunc in _OVERFLOWS else ir.equal(words[0], -(2**63))


def _division_errors(ufunc: Any, dtype: Any, x: Any, y: Any) -> tuple[Condition, ir.Word]:
    if isinstance(y, int) and y > 0:
        return False, 0
    is_odd = by_zero = ir.equal(y, 0)
    if ufunc is np.floor_divide and dtype.kind == "i":
        is_odd |= ir.equal(x, int(np.iinfo(dtype).min)) & ir.equal(y, -1)
    return is_odd, ir.select(by_zero, DIVIDE, OVERFLOW)


def is_suspect(ufunc: Any, dtype: Any, words: list[Any], result: Any) -> Condition:
    """Return a condition that holds if a float may have come with an error. `words` narrow it."""
    if ufunc in (np.sqrt, np.remainder, np.fmod):
        return _is_nan(result)
    if ufunc not in (*_SUMS, *_UNDERFLOWING):
        return False
    is_odd = negate(is_finite(result))
    if ufunc in _UNDERFLOWING:
        is_tiny = ir.less_equal(ir.fabs(result), float(np.finfo(dtype).tiny))
        is_odd |= both(is_tiny, *map(is_true, words[: _UNDERFLOWING[ufunc]]))
    return is_odd


def _errors(b: Builder, ufunc: Any, dtypes: Any, words: list[Any], result: Any = None) -> Any:
    """Return an operation's errors, by having NumPy's loop do it again."""

    def redo(b: Builder, *given: Value) -> Value:
        words = [each.word for each in given]
        if result is not None:  # most often, an infinity or a NaN has only been passed on
            *words, found = words
            is_same = (ir.equal(ir.fabs(x), ir.fabs(found)) & negate(is_finite(x)) for x in words)
            is_old = functools.reduce(ir.bitwise_or, (*is_same, *map(_is_nan, words)))
            b.emit(ir.If(is_old, [ir.Return((0,))], []))
        b.code += [ir.take_errors(), numpy_loops.on_numbers(ufunc, dtypes)(*words)]
        return b.scalar(INT, ir.take_errors())

    given = [*words] if result is None else [*words, result]
    values = [Value(FLOAT if ir.kind_of(each) == "f" else INT, (each,)) for each in given]
    kinds = [each.type for each in values]
    function = b.function_for((_errors, ufunc, dtypes), kinds, redo, f"errors_of_{ufunc.__name__}")
    function.instructions.inline = False
    return b.call_function(function, values).word
