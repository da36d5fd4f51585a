"""Single numbers: their truth, and their conversions."""

import functools
import math
import operator
from collections.abc import Iterable
from enum import Enum
from types import WrapperDescriptorType
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.forms import AnyArray, Anything, Form, Integer, Nested, Number
from gymcore_compiler.frontend.operations import floating_errors, special_methods
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, const, is_number, runtime
from gymcore_compiler.runtime import numpy_behaviour, types
from gymcore_compiler.runtime.floating_errors import INVALID, OVERFLOW, UNDERFLOW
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


def _is_other(kind: Any) -> bool:
    return not (types.is_made_text(kind) or forms.accepts(Number, kind))


#: What `cast` converts by its special methods, or raises Python's error for.
Other: TypeAlias = Annotated[Any, Form("anything else but text built at run time", _is_other)]
_Literal: TypeAlias = Annotated[
    Any, Form("a string literal", lambda x: isinstance(x, Const) and x.cls is str, ("12", "inf"))
]
_ZERO = const(0)
_INTEGER_METHODS = [
    name
    for name, each in vars(int).items()
    if isinstance(each, WrapperDescriptorType) and name not in ("__repr__", "__getattribute__")
]


def is_true(x: Any) -> Any:
    """Return the condition that a word is not zero."""
    return ir.not_equal(x, 0)


def is_finite(x: Any) -> Any:
    """Return the condition that a float is neither infinite nor a NaN."""
    return ir.less(ir.fabs(x), math.inf)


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
        return value.word if kind.dtype.kind == "b" else is_true(value.word)
    if isinstance(kind, Union):
        if words := _number_words(value, "biuf"):
            return functools.reduce(ir.bitwise_or, map(is_true, words.values()))
        return truth(b, b.distribute(bool, [value], to_bool))
    if isinstance(kind, Array):
        has_items = not numpy_behaviour.empty_arrays_are_false() or truth(b, b.call(np.size, value))
        item = functools.partial(b.call, np.ndarray.item, value)
        return truth(b, b.choose(has_items, lambda: b.call(bool, item()), lambda: const(False)))
    if types.is_made_text(kind):
        raise Unsupported("compiled code cannot tell whether text built at run time is empty")
    if isinstance(kind, Reference) and types.defines(kind.cls, "__bool__"):
        return truth(b, b.call(kind.cls.__bool__, value))
    return truth(b, b.call(len, value)) if types.defines(kind.cls, "__len__") else True


@operation(bool, splits=False)
def to_bool(b: Builder, value: Anything = _ZERO, /) -> Value:
    """Do `bool(value)`."""
    return b.scalar(BOOL, truth(b, value))


@operation(operator.truth, splits=False)
def _truth(b: Builder, value: Anything, /) -> Value:
    return b.scalar(BOOL, truth(b, value))


def as_number(value: Value) -> Value:
    """Return a member of an `IntEnum`, or the like, as the number that it is."""
    kind = value.type
    if not (isinstance(kind, Const) and isinstance(kind.value, int)) or is_number(value):
        return value
    # The special methods of an enum are followed where they are due.
    changed = (x for x in _INTEGER_METHODS if getattr(kind.cls, x) is not getattr(int, x))
    if not isinstance(kind.value, Enum) and (name := next(changed, None)):
        raise Unsupported(f"{describe_type(kind)} is a subclass of int with its own {name}")
    return const(int.__int__(kind.value))


def _only_item(b: Builder, array: Value) -> Value:
    return Value(types.scalar_of(array.type.dtype), runtime(b.call(np.ndarray.item, array)).words)


@operation(operator.index, splits=False)
def index(b: Builder, value: Integer | Anything, /) -> Value:
    """Return an integer of any type as Python's."""
    value = special_methods.convert(b, value, operator.index) or value
    if value.type.cls is np.bool_ and numpy_behaviour.bools_are_indices():
        value = b.call(bool, value)
    if isinstance(value.type, Array) and not value.type.shape:
        value = _only_item(b, value)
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
    """Convert a number as `astype` does, or if it `is_checked` by way of Python's `int`.

    A float of Python's always goes that way, where an integer that does not fit is an error.
    """
    value, dtype = runtime(as_number(value)), target.dtype
    if isinstance(value.type, Union):
        words = _number_words(value, "biuf") or {}
        # Elsewhere, Python's floats and NumPy's have different rules.
        is_alike = "i" in words or target in (INT, BOOL) or dtype == np.float64
        if len(words) != 1 or not is_alike or dtype == np.float32:
            key = cast, target, is_checked
            return b.distribute(key, [value], lambda b, each: cast(b, each, target, is_checked))
        value = Value(FLOAT if "f" in words else INT, tuple(words.values()))
    if isinstance(value.type, Array):
        if (
            value.type.shape
            and dtype.kind != "b"
            and not numpy_behaviour.arrays_convert_to_numbers()
        ):
            problem = f"expected a number, found {describe_type(value.type)}"
            if target.is_python:
                raise WrongType(problem)
            b.fail(ValueError, problem)
        return cast(b, _only_item(b, value), target, is_checked)
    if not isinstance(value.type, Scalar):
        plain = {"f": float, "b": bool}.get(dtype.kind, int)
        if (own := special_methods.convert(b, value, plain)) is not None:
            return cast(b, own, target, is_checked)
        raise WrongType(f"expected a number, found {describe_type(value.type)}")
    source, word = value.type.dtype, value.word
    if source != dtype and dtype.kind == "b":
        word = is_true(word)
    elif source != dtype and dtype == np.float32:
        word = _to_float32(b, value)
    elif dtype.kind == "f":
        word = word if source.kind == "f" else ir.to_float(word)
    elif np.can_cast(source, dtype):
        pass
    elif is_checked or target == INT or value.type == FLOAT:
        word = b.let(ir.to_int(word)) if source.kind == "f" else word
        low, high = int(np.iinfo(dtype).min), min(int(np.iinfo(dtype).max), 2**63 - 1)
        if dtype != np.int64:
            fits = ir.greater_equal(word, low) & ir.less_equal(word, high)
            b.check(fits, OverflowError, f"an integer is out of bounds for {dtype}")
    else:
        word = _truncate(b, word, source, dtype) if source.kind == "f" else narrow(word, dtype)
    return b.scalar(target, word)


def _to_float32(b: Builder, value: Value) -> Any:
    word, is_python = value.word, value.type.is_python
    if value.type.dtype.kind != "f":  # Python's integers become its floats first
        return ir.round32(ir.to_float(word)) if is_python else ir.to_float32(word)
    size = ir.fabs(result := b.let(ir.round32(word)))
    limits = np.finfo(np.float32)
    if isinstance(word, ir.Float) and float(limits.tiny) < abs(float(word.text)) < float(
        limits.max
    ):
        return result
    is_infinite, is_inexact = ir.equal(size, math.inf), ir.not_equal(result, word)
    if is_python:
        floating_errors.note(b, "cast", is_infinite, ir.select(is_inexact, OVERFLOW, 0))
        return result
    is_extreme = is_infinite | ir.less(size, float(limits.tiny))
    errors = ir.select(is_infinite, OVERFLOW, UNDERFLOW)
    floating_errors.note(b, "cast", is_extreme & is_inexact, errors)
    return result


def _truncate(b: Builder, word: Any, source: Any, dtype: Any) -> Any:
    low, high, others = numpy_behaviour.truncation(source, dtype)
    fits = b.let(ir.greater(word, low) & ir.less(word, high))
    result = narrow(ir.truncate(ir.select(fits, word, 0.0)), dtype)
    if others is None:
        b.require(fits, f"a float is cast to {dtype}, which has no room for it")
        return result
    floating_errors.note(b, "cast", negate(fits), INVALID)
    for_nan, for_low, for_high = others
    other = ir.select(ir.less(word, 0), for_low, ir.select(ir.greater(word, 0), for_high, for_nan))
    return ir.select(fits, result, other)


def is_unchanged(converted: ir.Word, original: ir.Word) -> Any:
    """Return the condition that a number is still the same after a cast to integers."""
    return ir.equal(ir.to_float(converted) if ir.kind_of(original) == "f" else converted, original)


def narrow(word: Any, dtype: Any) -> Any:
    """Bring the result of 64-bit arithmetic back to a dtype."""
    bits = 8 * dtype.itemsize
    if bits == 64:
        return word
    if dtype.kind == "f":
        return ir.round32(word)
    if dtype.kind == "i":
        return ir.shift_left(word, 64 - bits) >> (64 - bits)
    return is_true(word) if dtype.kind == "b" else ir.bitwise_and(word, 2**bits - 1)


def require_dtype(dtype: Any) -> Scalar:
    """Return the type of a dtype's numbers."""
    try:
        dtype = np.dtype(dtype)
    except TypeError as error:
        raise Unsupported(str(error)) from None
    if not types.is_supported(dtype):
        raise Unsupported(f"compiled code has no {dtype} values")
    return types.scalar_of(dtype)


@operation(splits=False)
def as_float(b: Builder, value: Value) -> Value:
    """Convert an argument as the functions of `math` do, which unlike `float` take no text."""
    return cast(b, value, FLOAT)


@operation()
def c_function(b: Builder, name: Value, *operands: Value) -> Value:
    """Call one of `ir.MATH`."""
    words = [cast(b, each, FLOAT).word for each in operands]
    return b.scalar(FLOAT, ir.MATH[name.type.value](*words))


def _fold(b: Builder, cls: Any, value: Value) -> Value | None:
    """Convert a constant, unless that warns."""
    plain = str | bytes | int | float | np.generic | None
    if not (isinstance(value.type, Const) and isinstance(value.type.value, plain)):
        return None
    try:
        with np.errstate(all="raise"):
            return const(cls(value.type.value))
    except FloatingPointError:
        return None
    except TypeError as error:
        raise WrongType(str(error)) from None
    except (ValueError, OverflowError) as error:
        b.fail(type(error), str(error))


def _convert(b: Builder, cls: Any, value: Value) -> Value:
    kind = value.type
    if (folded := _fold(b, cls, value)) is not None:
        return folded
    if isinstance(kind, Union) and not (cls in (int, float) and _number_words(value, "biuf")):
        return b.distribute(cls, [value], lambda b, each: _convert(b, cls, each))
    if cls in (int, float):
        return cast(b, value, Scalar(cls))
    if is_number(as_number(value)) or (isinstance(kind, Array) and not kind.shape):
        return cast(b, value, types.scalar_of(cls), issubclass(kind.cls, int))
    return b.call(np.asarray, value, cls)


def _define_conversion(cls: Any) -> None:
    def to_python(b: Builder, value: Number | Other | _Literal = _ZERO, /) -> Value:
        return _convert(b, cls, value)

    def to_numpy(
        b: Builder,
        value: Number | AnyArray | Nested | _Literal | None = _ZERO,
        /,
    ) -> Value:
        return _convert(b, cls, const(value))

    operation(cls, splits=False)(to_python if cls in (int, float) else to_numpy)


for _cls in (int, float, *dict.fromkeys(np.dtype(code).type for code in "?bBhHiIlLqQfd")):
    _define_conversion(_cls)
