"""A dict's key that is put together from an integer, such as `f"agent_{index}"`."""

import re
from functools import partial
from typing import Any

from gymcore.vector.compiled.classes import types
from gymcore.vector.compiled.classes.errors import Unsupported
from gymcore.vector.compiled.classes.operations.deferred import Call, is_text
from gymcore.vector.compiled.classes.operations.registry import operation
from gymcore.vector.compiled.classes.translation.builder import Builder
from gymcore.vector.compiled.classes.translation.program import Value
from gymcore.vector.compiled.classes.translation.values import const, unpack

# Each key is a field, so a dict can be given only those that the code has a branch for.
_NEW_KEYS = 17
_REFUSAL = (
    "a key that is put together at run time can hold only one integer, which must be "
    f"from 0 to {_NEW_KEYS - 1} or be in a key that the dict already has"
)


@operation(splits=False)
def is_made_text(b: Builder, key: Value) -> Value:
    """Tell whether a key is text that is not known while translating."""
    return const(is_text(key) and not isinstance(key.type, types.Const))


@operation()
def as_name(b: Builder, mapping: Value, key: Value) -> Value:
    """Return such a key as one of some known strings."""
    if len(set(key.words)) != 1:
        raise Unsupported(_REFUSAL)
    names = " ".join(name for name in mapping.type.fields if isinstance(name, str))
    numbers = sorted({*range(_NEW_KEYS), *map(int, re.findall(r"\d{1,9}", names))})
    cases: Any = [(f"{key.words[0]} == {n}", partial(const, _text(key, n))) for n in numbers]
    return b.branch([*cases, ("", partial(b.fail, ValueError, _REFUSAL))])


def _text(value: Value, number: int) -> Any:
    """Return what a value is if its integer is `number`."""
    kind = value.type
    if isinstance(kind, types.Const):
        return kind.value
    if isinstance(kind, types.Scalar) and kind.dtype.kind in "iu":
        return kind.cls(number)
    if not (isinstance(kind, types.Tuple) and (kind.cls is tuple or isinstance(kind.cls, Call))):
        raise Unsupported(_REFUSAL)
    parts = [_text(each, number) for each in unpack(value)]
    return tuple(parts) if kind.cls is tuple else kind.cls(*parts)
