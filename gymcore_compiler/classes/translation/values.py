"""Making values and taking them apart, which needs no code."""

import math
from collections.abc import Iterable
from typing import Any

from gymcore_compiler.classes import types
from gymcore_compiler.classes.errors import Unsupported
from gymcore_compiler.classes.inference import MISSING, is_named_tuple
from gymcore_compiler.classes.translation.program import Value
from gymcore_compiler.classes.types import Const, Scalar, Tuple

NONE = Value(types.NONE)


def const(value: Any) -> Value:
    """Return a value that is known while translating. A `Value` is returned as it is."""
    if isinstance(value, Value):
        return value
    if type(value) is tuple or is_named_tuple(type(value)):
        return pack(value, type(value))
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
    if kind.cls is tuple:
        return tuple(items)
    return kind.cls(*items) if kind.cls in (slice, range) or is_named_tuple(kind.cls) else MISSING


def require_known(value: Value, what: str) -> Any:
    """Return the Python object that a value must be sure to be."""
    if (result := known(value)) is MISSING:
        raise Unsupported(f"{what} must be written in the code, not computed at run time")
    return result


def literal(number: Any) -> str:
    """Return a number as source."""
    if types.words_of(types.number_type(number) or types.INT) == "i":
        if not -(2**63) <= (whole := int(number)) < 2**63:
            raise Unsupported(f"the integer {whole} does not fit in 64 bits")
        return f"({whole})" if whole < 0 else str(whole)
    if math.isfinite(real := float(number)):
        return f"({real!r})"
    return "NAN" if math.isnan(real) else "INF" if real > 0 else "(-INF)"


def runtime(value: Value) -> Value:
    """Return the value with its known numbers as literals, so that its type is `widened`."""
    kind = value.type
    if isinstance(kind, Const) and (number := types.number_type(kind.value)):
        return Value(number, (literal(kind.value),))
    if isinstance(kind, Tuple) and kind.cls not in (slice, range):
        return pack(map(runtime, unpack(value)), kind.cls)
    return value


def is_number(value: Value) -> bool:
    """Tell whether a value is one kind of number."""
    return isinstance(types.widened(value.type), Scalar)


def is_tuple(value: Value) -> bool:
    """Tell whether a value is a tuple of known length."""
    kind = value.type
    return isinstance(kind, Tuple) and (kind.cls is tuple or is_named_tuple(kind.cls))


def zeros(words: str) -> list[str]:
    """Return a zero for each word."""
    return ["0.0" if code == "f" else "0" for code in words]
