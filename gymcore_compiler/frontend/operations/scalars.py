"""Single numbers: their truth, conversions, and arithmetic as Python and as NumPy do it."""

import functools
import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import special_methods
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, const, is_number, runtime
from gymcore_compiler.runtime import arithmetic, memory, types
from gymcore_compiler.runtime.types import (
    BOOL,
    FLOAT,
    INT,
    Array,
    Const,
    Reference,
    Scalar,
    Union,
    describe_type,
)

COMPARISONS = {np.equal: ir.equal, np.not_equal: ir.not_equal, np.less: ir.less}
COMPARISONS |= {np.less_equal: ir.less_equal, np.greater: ir.greater}
COMPARISONS |= {np.greater_equal: ir.greater_equal}
_CHECKED: dict[Any, ir.Instruction] = {np.add: ir.checked_add, np.subtract: ir.checked_subtract}
_CHECKED |= {np.multiply: ir.checked_multiply}
_PERIODIC = ir.MATH["sin"], ir.MATH["cos"]
_GROWING = arithmetic.power, *(ir.MATH[x] for x in ("exp", "exp2", "expm1", "sinh", "cosh"))
_ANGLES = np.radians, np.deg2rad, np.degrees, np.rad2deg


def _same(x: Any) -> Any:
    return x


def _is_true(x: Any) -> Any:
    return ir.not_equal(x, 0)


def _is_nan(x: Any) -> Any:
    return ir.not_equal(x, x)


def _is_finite(x: Any) -> Any:
    return ir.less(ir.fabs(x), math.inf)


def _sign(x: Any) -> Any:
    return ir.greater(x, 0) - ir.less(x, 0)


# For each ufunc, its code for floats, for integers if that differs, and for bools if that does.
_RULES: dict[Any, tuple[Any, ...]] = {
    np.add: (ir.add,),
    np.subtract: (ir.subtract,),
    np.multiply: (ir.multiply,),
    np.true_divide: (ir.divide,),
    np.floor_divide: (arithmetic.float_floor_divide, arithmetic.floor_divide),
    np.remainder: (arithmetic.float_modulo, arithmetic.modulo),
    np.power: (arithmetic.power, arithmetic.integer_power),
    np.negative: (ir.negate,),
    np.positive: (_same,),
    np.square: (lambda x: ir.multiply(x, x),),
    np.absolute: (ir.fabs, lambda x: ir.select(ir.less(x, 0), ir.negate(x), x)),
    np.sign: (lambda x: ir.select(_is_nan(x), x, ir.to_float(_sign(x))), _sign),
    np.maximum: (lambda x, y: ir.select(ir.greater_equal(x, y) | _is_nan(x), x, y),),
    np.minimum: (lambda x, y: ir.select(ir.less_equal(x, y) | _is_nan(x), x, y),),
    np.bitwise_and: (ir.bitwise_and,),
    np.bitwise_or: (ir.bitwise_or,),
    np.bitwise_xor: (ir.bitwise_xor,),
    np.invert: (None, lambda x: ir.subtract(-1, x), lambda x: ir.equal(x, 0)),
    np.left_shift: (ir.shift_left,),
    np.right_shift: (ir.shift_right,),
    np.logical_and: (lambda x, y: _is_true(x) & _is_true(y),),
    np.logical_or: (lambda x, y: _is_true(x) | _is_true(y),),
    np.logical_xor: (lambda x, y: _is_true(x) ^ _is_true(y),),
    np.logical_not: (lambda x: ir.equal(x, 0),),
    np.isnan: (_is_nan,),
    np.isinf: (lambda x: ir.equal(ir.fabs(x), math.inf), lambda x: 0),
    np.isfinite: (_is_finite, lambda x: 1),
    **{each: (functools.partial(ir.multiply, float(each(1.0))),) for each in _ANGLES},
    **{getattr(np, name): (ir.MATH[name], _same) for name in ("floor", "ceil", "trunc")},
    np.fmod: (ir.MATH["fmod"], arithmetic.remainder),
}
for _name, _instruction in ir.MATH.items():
    if hasattr(np, _name):
        _RULES.setdefault(getattr(np, _name), (_instruction,))
UFUNCS = (*_RULES, *COMPARISONS)


def _for_precision(b: Builder, rule: Any) -> Any:
    return arithmetic.FAST.get(rule, rule) if b.program.options.is_fast else rule


def negate(condition: Condition) -> Condition:
    """Return the opposite condition."""
    return not condition if isinstance(condition, bool) else ir.equal(condition, 0)


def both(*conditions: Condition) -> Condition:
    """Return the condition that all hold."""
    if any(each is False for each in conditions):
        return False
    unknown = [each for each in conditions if each is not True]
    return functools.reduce(ir.bitwise_and, unknown) if unknown else True


def all_equal(first: Iterable[ir.Word], second: Iterable[ir.Word]) -> Condition:
    """Return the condition that two runs of words are equal, as far as the shorter goes."""
    return both(*map(ir.equal, first, second))


def _number_words(value: Value, kinds: str) -> dict[str, Any] | None:
    """Return the integer's and the float's word of a union of numbers, of which one is zero."""
    variants = value.type.variants if isinstance(value.type, Union) else [None]
    if not all(isinstance(each, Scalar) and each.dtype.kind in kinds for each in variants):
        return None
    return dict(zip(types.words_of(value.type)[1:], value.words[1:], strict=True))


def truth(b: Builder, value: Value) -> Condition:
    """Return the condition that a value is true."""
    kind = value.type
    if (own := special_methods.convert(b, value, bool)) is not None:
        return truth(b, own)
    if isinstance(kind, Const):
        return bool(kind.value)
    if isinstance(kind, Scalar):
        return value.word if kind.dtype.kind == "b" else _is_true(value.word)
    if isinstance(kind, Union):
        if words := _number_words(value, "biuf"):
            return functools.reduce(ir.bitwise_or, map(_is_true, words.values()))
        return truth(b, b.distribute(bool, [value], to_bool))
    if isinstance(kind, Array):
        return truth(b, b.call(np.ndarray.item, value))
    if not isinstance(kind.cls, type) and getattr(kind.cls, "is_text", False):
        raise Unsupported("compiled code cannot tell whether text built at run time is empty")
    if isinstance(kind, Reference) and hasattr(kind.cls, "__bool__"):
        return truth(b, b.call(kind.cls.__bool__, value))
    return truth(b, b.call(len, value)) if hasattr(kind.cls, "__len__") else True


@operation(bool, operator.truth, splits=False)
def to_bool(b: Builder, value: Value = const(False)) -> Value:  # noqa: B008
    """Do `bool(value)`."""
    return b.scalar(BOOL, truth(b, value))


def as_number(value: Value) -> Value:
    """Return a member of an `IntEnum`, or the like, as the number that it is."""
    kind = value.type
    if (
        isinstance(kind, Const)
        and not is_number(value)
        and isinstance(kind.value, int | np.integer)
    ):
        return const(int(kind.value))
    return value


@operation(operator.index, splits=False)
def index(b: Builder, value: Value) -> Value:
    """Return an integer of any type as Python's."""
    value = special_methods.convert(b, value, operator.index) or value
    kind = (value := as_number(value)).type
    if isinstance(kind, Union):
        words = _number_words(value, "iu")
        return Value(INT, (words["i"],)) if words else b.distribute(index, [value], index)
    if not (is_number(value) and (kind.cls is bool or np.dtype(kind.cls).kind in "iu")):
        raise WrongType(f"expected an integer, found {describe_type(kind)}")
    return const(int(kind.value)) if isinstance(kind, Const) else Value(INT, value.words)


def index_word(b: Builder, value: Value) -> Any:
    """Return the word of an integer."""
    return runtime(index(b, value)).word


def cast(b: Builder, value: Value, target: Scalar, is_checked: bool = False) -> Value:
    """Convert a number. An integer that does not fit wraps around, unless it `is_checked`."""
    value, dtype = runtime(as_number(value)), target.dtype
    if isinstance(value.type, Union):
        words = _number_words(value, "biuf")
        if words is None or len(words) > 1:
            key = cast, target, is_checked
            return b.distribute(key, [value], lambda b, each: cast(b, each, target, is_checked))
        value = Value(FLOAT if "f" in words else INT, tuple(words.values()))
    if isinstance(value.type, Array):
        return cast(b, b.call(np.ndarray.item, value), target, is_checked)
    if not isinstance(value.type, Scalar):
        plain = {"f": float, "b": bool}.get(dtype.kind, int)
        if (own := special_methods.convert(b, value, plain)) is not None:
            return cast(b, own, target, is_checked)
        raise WrongType(f"expected a number, found {describe_type(value.type)}")
    source, word = value.type.dtype, value.word
    if source != dtype and dtype.kind == "b":
        word = _is_true(word)
    elif dtype.kind == "f":
        word = word if source.kind == "f" else ir.to_float(word)
        word = ir.round32(word) if dtype.itemsize == 4 and source != dtype else word
    elif not np.can_cast(source, dtype):
        word = b.let(ir.to_int(word)) if source.kind == "f" else word
        if is_checked and dtype.itemsize < 8:
            fits = ir.greater_equal(word, np.iinfo(dtype).min) & ir.less_equal(
                word, np.iinfo(dtype).max
            )
            b.check(fits, OverflowError, f"an integer is out of bounds for {dtype}")
        else:
            word = _narrow(word, dtype)
    return b.scalar(target, word)


def is_unchanged(converted: ir.Word, original: ir.Word) -> Any:
    """Return the condition that a number is still the same after a cast to integers."""
    return ir.equal(ir.to_float(converted) if ir.kind_of(original) == "f" else converted, original)


def _narrow(word: Any, dtype: Any) -> Any:
    """Bring the result of 64-bit arithmetic back to a dtype."""
    bits = 8 * dtype.itemsize
    if bits == 64:
        return word
    if dtype.kind == "f":
        return ir.round32(word)
    if dtype.kind == "i":
        return ir.shift_left(word, 64 - bits) >> (64 - bits)
    return _is_true(word) if dtype.kind == "b" else ir.bitwise_and(word, 2**bits - 1)


def require_dtype(dtype: Any) -> Scalar:
    """Return the type of a dtype's numbers."""
    try:
        dtype = np.dtype(dtype)
    except TypeError as error:
        raise Unsupported(str(error)) from None
    if not types.is_supported(dtype):
        raise Unsupported(f"compiled code has no {dtype} values")
    return types.scalar_of(dtype)


def apply_ufunc(b: Builder, ufunc: Any, *operands: Value) -> Value:
    """Apply a ufunc to single numbers, in the dtypes that NumPy would choose."""
    values = list(map(runtime, operands))
    if ufunc in COMPARISONS and all(each.type.dtype.kind != "f" for each in values):
        return b.scalar(Scalar(np.bool_), COMPARISONS[ufunc](values[0].word, values[1].word))
    kinds = [v.type.cls if v.type.cls in (int, float) else v.type.dtype for v in values]
    try:
        *inputs, output = map(require_dtype, ufunc.resolve_dtypes((*kinds, None)))
    except TypeError as error:
        raise WrongType(str(error)) from None
    words = [cast(b, v, to, v.type.cls is int).word for v, to in zip(values, inputs, strict=True)]
    if ufunc in COMPARISONS:
        return b.scalar(output, COMPARISONS[ufunc](*words))
    choice = {"f": 0, "b": 2}.get(inputs[0].dtype.kind, 1)
    if choice and ufunc is np.power:
        b.check(
            ir.greater_equal(words[1], 0), ValueError, "integers to negative powers are not allowed"
        )
    if ufunc in (np.left_shift, np.right_shift):
        b.check(ir.less_unsigned(words[1], 64), ValueError, "a shift must be 0 to 63")
    rule = _RULES[ufunc][: choice + 1][-1]
    if ufunc in _ANGLES:  # whose factor has the dtype
        rule = functools.partial(ir.multiply, float(ufunc(output.cls(1))))
    if ufunc is np.power and output.cls is np.float32:
        rule = ir.powf
    return b.scalar(output, _narrow(_for_precision(b, rule)(*words), output.dtype))


def apply_python(b: Builder, ufunc: Any, *operands: Value) -> Value:
    """Apply the operator that is like this ufunc to Python's own numbers."""
    values = list(map(runtime, operands))
    is_float = any(each.type == FLOAT for each in values)
    if is_float or ufunc is np.true_divide:
        values, is_float = [cast(b, each, FLOAT) for each in values], True
    words = [each.word for each in values]
    if ufunc in COMPARISONS:
        return b.scalar(BOOL, COMPARISONS[ufunc](*words))
    is_division = ufunc in (np.true_divide, np.floor_divide, np.remainder)
    if is_division and not (is_float and b.program.options.is_fast):
        b.check(_is_true(words[1]), ZeroDivisionError, "division by zero")
    is_logic = ufunc in (np.bitwise_and, np.bitwise_or, np.bitwise_xor)
    if is_float and (is_logic or ufunc in (np.invert, np.left_shift, np.right_shift)):
        raise WrongType("this operator needs integers, and found a float")
    if ufunc is np.power:
        return _float_power(b, words) if is_float else _integer_power(b, *operands)
    if is_float:
        return b.scalar(FLOAT, _for_precision(b, _RULES[ufunc][0])(*words))
    if ufunc in (np.left_shift, np.right_shift):
        b.check(ir.greater_equal(words[1], 0), ValueError, "negative shift count")
        if ufunc is np.right_shift:
            count = ir.select(ir.greater(words[1], 63), 63, words[1])
            return b.scalar(INT, ir.shift_right(words[0], count))
        b.check(ir.less(words[1], 63), *memory.ERRORS[memory.OVERFLOW])
        ufunc, words[1] = np.multiply, ir.shift_left(1, words[1])
    if ufunc in _CHECKED and b.program.options.is_checked:
        return b.scalar(INT, _CHECKED[ufunc](*words))
    is_bool = is_logic and all(each.type == BOOL for each in values)
    return b.scalar(BOOL if is_bool else INT, _RULES[ufunc][:2][-1](*words))


def _float_power(b: Builder, words: list[Any]) -> Value:
    if not b.program.options.is_fast:
        is_sound = _is_true(words[0]) | negate(ir.less(words[1], 0) & _is_finite(words[1]))
        b.check(is_sound, ZeroDivisionError, "0 cannot be raised to a negative power")
    return _call_math(b, arithmetic.power, words)


def _integer_power(b: Builder, base: Value, exponent: Value) -> Value:
    x, y = (cast(b, each, INT).word for each in (base, exponent))

    def whole() -> Value:
        if y == 2:
            return b.scalar(INT, ir.checked_multiply(x, x))
        size = ir.fabs(ir.MATH["pow"](ir.to_float(x), ir.to_float(y)))
        b.check(ir.less(size, 2.0**63), *memory.ERRORS[memory.OVERFLOW])
        return b.scalar(INT, arithmetic.integer_power(x, y))

    is_whole = y >= 0 if isinstance(exponent.type, Const) else ir.greater_equal(y, 0)
    return b.choose(
        is_whole, whole, lambda: apply_python(b, np.power, cast(b, base, FLOAT), exponent)
    )


def _call_math(b: Builder, rule: Any, words: list[Any]) -> Value:
    """Python raises where the C library makes a NaN of numbers, or an infinity of finite ones."""
    is_checked = not b.program.options.is_fast
    if is_checked and rule in _PERIODIC:  # tested first, so that a sine and a cosine stay together
        b.check(ir.not_equal(ir.fabs(words[0]), math.inf), ValueError, "math domain error")
    result = b.scalar(FLOAT, _for_precision(b, rule)(*words))
    if is_checked and rule not in _PERIODIC:
        with b.when(negate(_is_finite(result.word))):
            is_nan, has_nan = (negate(both(*map(ir.equal, x, x))) for x in (result.words, words))
            b.check(negate(is_nan) | has_nan, ValueError, "math domain error")
            is_odd = negate(both(*map(_is_finite, words)))
            if rule in _GROWING:
                b.check(is_odd | ir.equal(words[0], 0.0), OverflowError, "math range error")
            b.check(is_odd, ValueError, "math domain error")
    return result


def _define_math(function: Any, rule: Any, arity: int) -> None:
    @operation(function, splits=False)
    def compute(b: Builder, *operands: Value) -> Value:
        if len(operands) != arity:
            raise Unsupported(f"compiled code has math.{function.__name__} only in its usual form")
        return _call_math(b, rule, [cast(b, each, FLOAT).word for each in operands])


for _name in (ir.MATH.keys() & vars(math)) - {
    "floor",
    "ceil",
    "trunc",
    "log",
    "hypot",
    "pow",
    "fma",
}:
    _define_math(getattr(math, _name), ir.MATH[_name], len(ir.MATH[_name].operands))
_define_math(math.pow, arithmetic.power, 2)
_define_math(math.radians, _RULES[np.radians][0], 1)
_define_math(math.degrees, _RULES[np.degrees][0], 1)


@operation()
def c_function(b: Builder, name: Value, *operands: Value) -> Value:
    """Call one of `ir.MATH`."""
    words = [cast(b, each, FLOAT).word for each in operands]
    return b.scalar(FLOAT, ir.MATH[name.type.value](*words))


def _define_conversion(cls: Any) -> None:
    @operation(cls, splits=False)
    def convert(b: Builder, value: Value = const(0)) -> Value:  # noqa: B008
        kind = value.type
        if isinstance(kind, Const) and isinstance(kind.value, str | int | float | np.generic):
            try:
                return const(cls(kind.value))
            except (ValueError, OverflowError) as error:
                b.fail(type(error), str(error))
        if cls in (int, float):
            return cast(b, value, Scalar(cls))
        if is_number(value) or _number_words(value, "biuf"):
            return cast(b, value, types.scalar_of(cls), kind.cls is int)
        return b.call(np.array, value, cls)


for _cls in (int, float, *{np.dtype(code).type for code in "?bBhHiIlLqQfd"}):
    _define_conversion(_cls)
