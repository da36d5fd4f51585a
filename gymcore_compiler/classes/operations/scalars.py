"""Single numbers: their truth, conversions, and arithmetic as Python and as NumPy do it."""

import math
import operator
from typing import Any

import numpy as np

from gymcore_compiler.classes import memory, types
from gymcore_compiler.classes.errors import Unsupported, WrongType
from gymcore_compiler.classes.operations.registry import operation
from gymcore_compiler.classes.translation.builder import Builder, Condition
from gymcore_compiler.classes.translation.program import Value
from gymcore_compiler.classes.translation.values import const, is_number, literal, runtime
from gymcore_compiler.classes.types import (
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

COMPARISONS = {np.equal: "==", np.not_equal: "!=", np.less: "<", np.less_equal: "<="}
COMPARISONS |= {np.greater: ">", np.greater_equal: ">="}
# For each ufunc, its code for floats, for integers if that differs, and for bools if that does.
_RULES: dict[Any, tuple[str, ...]] = {
    np.add: ("{0} + {1}",),
    np.subtract: ("{0} - {1}",),
    np.multiply: ("{0} * {1}",),
    np.true_divide: ("{0} / {1}",),
    np.floor_divide: ("{0} // {1}",),
    np.remainder: ("{0} % {1}",),
    np.power: ("c_pow({0}, optimization_barrier({1}))", "{0} ** {1}"),
    np.negative: ("-{0}", "0 - {0}"),
    np.positive: ("{0}",),
    np.square: ("{0} * {0}",),
    np.absolute: ("c_fabs({0})", "select_i({0} < 0, 0 - {0}, {0})"),
    np.sign: (
        "select_f({0} != {0}, {0}, to_float(({0} > 0) - ({0} < 0)))",
        "({0} > 0) - ({0} < 0)",
    ),
    np.maximum: (
        "select_f(({0} >= {1}) | ({0} != {0}), {0}, {1})",
        "select_i({0} > {1}, {0}, {1})",
    ),
    np.minimum: (
        "select_f(({0} <= {1}) | ({0} != {0}), {0}, {1})",
        "select_i({0} < {1}, {0}, {1})",
    ),
    np.bitwise_and: ("{0} & {1}",),
    np.bitwise_or: ("{0} | {1}",),
    np.bitwise_xor: ("{0} ^ {1}",),
    np.invert: ("", "-1 - {0}", "{0} == 0"),
    np.left_shift: ("{0} << {1}",),
    np.right_shift: ("{0} >> {1}",),
    np.logical_and: ("({0} != 0) & ({1} != 0)",),
    np.logical_or: ("({0} != 0) | ({1} != 0)",),
    np.logical_xor: ("({0} != 0) != ({1} != 0)",),
    np.logical_not: ("{0} == 0",),
    np.isnan: ("{0} != {0}",),
    np.isinf: ("c_fabs({0}) == INF", "0"),
    np.isfinite: ("c_fabs({0}) < INF", "1"),
    **dict.fromkeys((np.radians, np.deg2rad), (f"{{0}} * {math.pi / 180!r}",)),
    **dict.fromkeys((np.degrees, np.rad2deg), (f"{{0}} * {180 / math.pi!r}",)),
    **{getattr(np, name): (f"c_{name}({{0}})", "{0}") for name in ("floor", "ceil", "trunc")},
}
_C_CALLS = {
    name: f"c_{name}({', '.join(['{0}', '{1}'][:arity])})"
    for name, arity in memory.C_FUNCTIONS.items()
    if name not in ("floor", "ceil", "trunc", "pow")
}
_RULES |= {getattr(np, name): (code,) for name, code in _C_CALLS.items() if hasattr(np, name)}
_RULES[np.fmod] = _C_CALLS["fmod"], "{0} - to_int(c, {0} / {1}) * {1}"
UFUNCS = (*_RULES, *COMPARISONS)


def negate(condition: Condition) -> Condition:
    """Return the opposite condition."""
    return not condition if isinstance(condition, bool) else f"({condition}) == 0"


def both(*conditions: Condition) -> Condition:
    """Return the condition that all hold."""
    if any(each is False for each in conditions):
        return False
    return " & ".join(f"({each})" for each in conditions if each is not True) or True


def _number_words(value: Value, kinds: str) -> dict[str, str] | None:
    """Return the integer's and the float's word of a union of numbers, of which one is zero."""
    variants = value.type.variants if isinstance(value.type, Union) else [None]
    if not all(isinstance(each, Scalar) and each.dtype.kind in kinds for each in variants):
        return None
    return dict(zip(types.words_of(value.type)[1:], value.words[1:], strict=True))


def truth(b: Builder, value: Value) -> Condition:
    """Return the condition that a value is true."""
    kind = value.type
    if isinstance(kind, Const):
        return bool(kind.value)
    if isinstance(kind, Scalar):
        return value.word if kind.dtype.kind == "b" else f"{value.word} != 0"
    if isinstance(kind, Union):
        if words := _number_words(value, "biuf"):
            return " | ".join(f"({word} != 0)" for word in words.values())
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
    kind = (value := as_number(value)).type
    if isinstance(kind, Union):
        words = _number_words(value, "iu")
        return Value(INT, (words["i"],)) if words else b.distribute(index, [value], index)
    if not (is_number(value) and (kind.cls is bool or np.dtype(kind.cls).kind in "iu")):
        raise WrongType(f"expected an integer, found {describe_type(kind)}")
    return const(int(kind.value)) if isinstance(kind, Const) else Value(INT, value.words)


def index_word(b: Builder, value: Value) -> str:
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
        raise WrongType(f"expected a number, found {describe_type(value.type)}")
    source, word = value.type.dtype, value.word
    if source != dtype and dtype.kind == "b":
        word = f"{word} != 0"
    elif dtype.kind == "f":
        word = word if source.kind == "f" else f"to_float({word})"
        word = f"round32({word})" if dtype.itemsize == 4 and source != dtype else word
    elif not np.can_cast(source, dtype):
        word = b.let(f"to_int(c, {word})") if source.kind == "f" else word
        if is_checked and dtype.itemsize < 8:
            fits = f"({word} >= {np.iinfo(dtype).min}) & ({word} <= {np.iinfo(dtype).max})"
            b.check(fits, OverflowError, f"an integer is out of bounds for {dtype}")
        else:
            word = _narrow(word, dtype)
    return b.scalar(target, word)


def _narrow(expression: str, dtype: Any) -> str:
    """Bring the result of 64-bit arithmetic back to a dtype."""
    bits = 8 * dtype.itemsize
    if bits == 64:
        return expression
    if dtype.kind == "f":
        return f"round32({expression})"
    if dtype.kind == "i":
        return f"((({expression}) + {2 ** (bits - 1)}) & {2**bits - 1}) - {2 ** (bits - 1)}"
    return f"({expression}) != 0" if dtype.kind == "b" else f"({expression}) & {2**bits - 1}"


def require_dtype(dtype: Any) -> Scalar:
    """Return the type of a dtype's numbers."""
    if not types.is_supported(dtype := np.dtype(dtype)):
        raise Unsupported(f"compiled code has no {dtype} values")
    return types.scalar_of(dtype)


def apply_ufunc(b: Builder, ufunc: Any, *operands: Value) -> Value:
    """Apply a ufunc to single numbers, in the dtypes that NumPy would choose."""
    values = list(map(runtime, operands))
    if ufunc in COMPARISONS and all(each.type.dtype.kind != "f" for each in values):
        return b.scalar(Scalar(np.bool_), f"{values[0].word} {COMPARISONS[ufunc]} {values[1].word}")
    kinds = [v.type.cls if v.type.cls in (int, float) else v.type.dtype for v in values]
    try:
        *inputs, output = map(require_dtype, ufunc.resolve_dtypes((*kinds, None)))
    except TypeError as error:
        raise WrongType(str(error)) from None
    words = [cast(b, v, to, v.type.cls is int).word for v, to in zip(values, inputs, strict=True)]
    if ufunc in COMPARISONS:
        return b.scalar(output, f"{words[0]} {COMPARISONS[ufunc]} {words[1]}")
    choice = {"f": 0, "b": 2}.get(inputs[0].dtype.kind, 1)
    if choice and ufunc is np.power:
        b.check(f"{words[1]} >= 0", ValueError, "integers to negative powers are not allowed")
    if ufunc in (np.left_shift, np.right_shift):
        b.check(f"({words[1]} >= 0) & ({words[1]} < 64)", ValueError, "a shift must be 0 to 63")
    code = _RULES[ufunc][: choice + 1][-1].format(*words)
    if ufunc in (np.radians, np.deg2rad, np.degrees, np.rad2deg):  # whose factor has the dtype
        code = f"{words[0]} * {float(ufunc(output.cls(1)))!r}"
    return b.scalar(output, _narrow(code, output.dtype))


def apply_python(b: Builder, ufunc: Any, *operands: Value) -> Value:
    """Apply the operator that is like this ufunc to Python's own numbers."""
    values = list(map(runtime, operands))
    is_float = any(each.type == FLOAT for each in values)
    if is_float or ufunc is np.true_divide:
        values, is_float = [cast(b, each, FLOAT) for each in values], True
    words = [each.word for each in values]
    if ufunc in COMPARISONS:
        return b.scalar(BOOL, f"{words[0]} {COMPARISONS[ufunc]} {words[1]}")
    if ufunc in (np.true_divide, np.floor_divide, np.remainder):
        b.check(f"{words[1]} != 0", ZeroDivisionError, "division by zero")
    is_logic = ufunc in (np.bitwise_and, np.bitwise_or, np.bitwise_xor)
    if is_float and (is_logic or ufunc in (np.invert, np.left_shift, np.right_shift)):
        raise WrongType("this operator needs integers, and found a float")
    if is_float:
        result = b.scalar(FLOAT, _RULES[ufunc][0].format(*words))
        return _require_domain(b, result, words) if ufunc is np.power else result
    if ufunc is np.power:
        return _integer_power(b, operands[0], operands[1])
    if ufunc in (np.left_shift, np.right_shift):
        b.check(f"{words[1]} >= 0", ValueError, "negative shift count")
        if ufunc is np.right_shift:
            return b.scalar(INT, f"{words[0]} >> select_i({words[1]} > 63, 63, {words[1]})")
        b.check(f"{words[1]} < 63", *memory.ERRORS[memory.OVERFLOW])
        ufunc, words[1] = np.multiply, f"1 << {words[1]}"
    if ufunc in (np.add, np.subtract, np.multiply):
        return b.scalar(INT, f"checked_{ufunc.__name__[:3]}(c, {words[0]}, {words[1]})")
    is_bool = is_logic and all(each.type == BOOL for each in values)
    return b.scalar(BOOL if is_bool else INT, _RULES[ufunc][:2][-1].format(*words))


def _integer_power(b: Builder, base: Value, exponent: Value) -> Value:
    x, y = (cast(b, each, INT).word for each in (base, exponent))

    def whole() -> Value:
        if y == "2":
            return b.scalar(INT, f"checked_mul(c, {x}, {x})")
        size = f"c_fabs(c_pow(to_float({x}), to_float({y})))"
        b.check(f"{size} < {literal(2.0**63)}", *memory.ERRORS[memory.OVERFLOW])
        return b.scalar(INT, f"{x} ** {y}")

    is_whole = exponent.type.value >= 0 if isinstance(exponent.type, Const) else f"{y} >= 0"
    return b.choose(
        is_whole, whole, lambda: apply_python(b, np.power, cast(b, base, FLOAT), exponent)
    )


def _require_domain(b: Builder, result: Value, words: list[str]) -> Value:
    """Python raises where the C library turns finite numbers into a NaN or an infinity."""
    is_odd = " | ".join(f"((c_fabs({word}) < INF) == 0)" for word in words)
    b.check(f"(c_fabs({result.word}) < INF) | {is_odd}", ValueError, "math domain or range error")
    return result


def _define_math(function: Any, code: str) -> None:
    @operation(function, splits=False)
    def compute(b: Builder, *operands: Value) -> Value:
        if len(operands) != code.count("{"):
            raise Unsupported(f"compiled code has math.{function.__name__} only in its usual form")
        words = [cast(b, each, FLOAT).word for each in operands]
        return _require_domain(b, b.scalar(FLOAT, code.format(*words)), words)


for _name, _code in _C_CALLS.items():
    if hasattr(math, _name) and _name not in ("log", "hypot"):
        _define_math(getattr(math, _name), _code)
for _function, _ufunc in (
    (math.pow, np.power),
    (math.radians, np.radians),
    (math.degrees, np.degrees),
):
    _define_math(_function, _RULES[_ufunc][0])


@operation()
def c_function(b: Builder, name: Value, *operands: Value) -> Value:
    """Call one of the C library's functions of floats, or `fma`."""
    words = ", ".join(cast(b, each, FLOAT).word for each in operands)
    return b.scalar(FLOAT, f"{'' if name.type.value == 'fma' else 'c_'}{name.type.value}({words})")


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
