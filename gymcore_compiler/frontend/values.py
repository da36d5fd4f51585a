"""Making values and taking them apart, which needs no code."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import MISSING, is_named_tuple
from gymcore_compiler.runtime.types import Const, Scalar, Tuple


class Value(NamedTuple):
    """A value in generated code: its type, and a variable or a literal for each of its words."""

    type: Any
    words: tuple[Any, ...] = ()

    @property
    def word(self) -> Any:
        """The word of a value that has one."""
        [word] = self.words
        return word


NONE = Value(types.NONE)


def const(value: Any) -> Value:
    """Return a value that is known while translating. A `Value` is returned as it is."""
    if isinstance(value, Value):
        return value
    if type(value) is tuple or is_named_tuple(type(value)):
        return pack(tuple.__iter__(value), type(value))
    if type(value) in (slice, range):
        return pack((value.start, value.stop, value.step), type(value))
    return Value(Const(value))


def pack(items: Iterable[Any], cls: Any = tuple) -> Value:
    """Return a tuple of values."""
    values = list(map(const, items))
    words = tuple(word for value in values for word in value.words)
    return Value(Tuple(tuple(value.type for value in values), cls), words)


def unpack(value: Value) -> list[Value]:
    """Return the items of a tuple."""
    words = iter(value.words)
    return [
        Value(kind, tuple(next(words) for _ in types.words_of(kind))) for kind in value.type.items
    ]


def known(value: Value) -> Any:
    """Return the Python object that a value is sure to be, or `MISSING`."""
    kind = value.type
    if isinstance(kind, Const):
        return kind.value
    if not (isinstance(kind, Tuple) and not value.words):
        return MISSING
    items = list(map(known, unpack(value)))
    if any(item is MISSING for item in items):
        return MISSING
    if is_tuple(value):
        return tuple.__new__(kind.cls, items)  # and not by the author's `__new__`
    return kind.cls(*items) if kind.cls in (slice, range) else MISSING


def require_known(value: Value, what: str) -> Any:
    """Return the Python object that a value must be sure to be."""
    if (result := known(value)) is MISSING:
        raise Unsupported(f"{what} must be written in the code, not computed at run time")
    return result


def literal(number: Any) -> ir.Word:
    """Return a number as a word."""
    if types.words_of(types.number_type(number) or types.INT) == "f":
        return ir.as_word(number, "f")
    if not -(2**63) <= (whole := int(number)) < 2**63:
        raise Unsupported(f"the integer {whole} does not fit in 64 bits")
    return whole


def is_size(word: ir.Word) -> bool:
    """Tell whether a word is a known integer that is not negative."""
    return isinstance(word, int) and word >= 0


def kinds_of(kind: Any) -> str:
    """Return "i" or "f" for each word of a type."""
    return types.words_of(kind).replace("p", "i")


def runtime(value: Value) -> Value:
    """Return the value with its known numbers as literals, so that its type is `widened`."""
    kind = value.type
    if isinstance(kind, Const) and (number := types.number_type(kind.value)):
        return Value(number, (literal(kind.value),))
    if isinstance(kind, Tuple) and not types.keeps_constants(kind.cls):
        return pack(map(runtime, unpack(value)), kind.cls)
    return value


def is_number(value: Value) -> bool:
    """Tell whether a value is one kind of number."""
    return isinstance(types.widened(value.type), Scalar)


def is_tuple(value: Value) -> bool:
    """Tell whether a value is a tuple of known length."""
    kind = value.type
    return isinstance(kind, Tuple) and (kind.cls is tuple or is_named_tuple(kind.cls))


def zeros(kind: Any) -> list[ir.Word]:
    """Return a zero for each word of a type."""
    return [ir.as_word(0, code) for code in kinds_of(kind)]
