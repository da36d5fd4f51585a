"""The keys that may be a named one in another form, such as `f"agent_{index}"`."""

import inspect
import operator
import re
from functools import partial
from types import NoneType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations.deferred import is_text
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, const, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.deferred import Call
from gymcore_compiler.runtime.objects import ENTRIES, is_generated
from gymcore_compiler.runtime.types import ITEM

# Each key is a field, so a dict can be given only those that the code has a branch for.
_NEW_KEYS = 17
_REFUSAL = (
    "a key that is put together at run time can hold only one integer, in decimal, which must be "
    f"from 0 to {_NEW_KEYS - 1} or be in a key that the dict already has"
)


@operation(splits=False)
def is_made_text(b: Builder, key: Value) -> Value:
    """Tell whether a key is text that is not known while translating."""
    return const(is_text(key) and not isinstance(key.type, types.Const))


@operation()
def as_name(b: Builder, mapping: Value, key: Value) -> Value:
    """Return such a key as one of some known strings."""
    numbers = sorted({*range(_NEW_KEYS), *_numbers_in_names(mapping, key)})
    cases: Any = [(ir.equal(key.words[0], n), partial(const, _text(key, n))) for n in numbers]
    return b.branch([*cases, (True, partial(b.refuse, _REFUSAL))])


@operation()
def has_made_key(b: Builder, mapping: Value, key: Value) -> Value:
    """Tell whether a dict has such a key."""
    cases: Any = [
        (ir.equal(key.words[0], n), partial(b.call, operator.contains, mapping, _text(key, n)))
        for n in _numbers_in_names(mapping, key)
    ]
    return b.branch([*cases, (True, partial(const, False))])


def _has_other_equality(kind: Any) -> bool:
    """Tell whether values may equal one of another kind: None or text, or else any but those."""
    if not isinstance(kind.cls, type) or isinstance(types.widened(kind), types.Scalar):
        return False
    if isinstance(kind, types.Const) and types.is_named_key(kind.value):
        return kind.cls.__eq__ not in (object.__eq__, str.__eq__, NoneType.__eq__)
    return inspect.isfunction(kind.cls.__eq__) and not is_generated(kind.cls.__eq__)


def _entry_keys(mapping: Value) -> list[Any]:
    lists = types.variants_of(mapping.type.fields.get(ENTRIES, types.NEVER))
    pairs = (x for each in lists for x in types.variants_of(each.fields.get(ITEM, types.NEVER)))
    return [key for pair in pairs for key in types.variants_of(pair.items[0])]


@operation(splits=False)
def may_have_twin(b: Builder, mapping: Value, key: Value) -> Value:
    """Tell whether a named key may equal one of a dict's entries, or another key a named one."""
    if isinstance(key.type, types.Const) and types.is_named_key(key.type.value):
        others = _entry_keys(mapping)
    else:
        others = [types.Const(x) for x in mapping.type.fields if types.is_named_key(x)]
    kinds = *types.variants_of(key.type), *others
    return const(bool(others) and any(map(_has_other_equality, kinds)))


def _numbers_in_names(mapping: Value, key: Value) -> list[int]:
    """Return each integer with which the key is one that the dict may have."""
    try:
        is_decimal = all(str(n) in _text(key, n) for n in (7, 123, 123_456_789_012_345))
    except Exception:  # as when the integer is an index
        is_decimal = False
    if len(set(key.words)) != 1 or not is_decimal:
        raise Unsupported(_REFUSAL)
    if any(_has_other_equality(each) for each in _entry_keys(mapping)):
        raise Unsupported("a key that is put together at run time may equal one that is no text")
    names = {name for name in mapping.type.fields if isinstance(name, str)}
    runs = {run for name in names for run in re.findall(r"\d+", name)}
    parts = {int(run[i : i + n]) for run in runs for i in range(len(run)) for n in range(1, 19)}
    return sorted(n for n in parts | {-n for n in parts} if _text(key, n) in names)


def _text(value: Value, number: int) -> Any:
    """Return what a value is if its integer is `number`."""
    kind = value.type
    if isinstance(kind, types.Const):
        return kind.value
    if isinstance(kind, types.Scalar) and kind.dtype.kind in "iu":
        limits = np.iinfo(kind.dtype)
        return kind.cls(number) if limits.min <= number <= limits.max else number
    if not (isinstance(kind, types.Tuple) and (kind.cls is tuple or isinstance(kind.cls, Call))):
        raise Unsupported(_REFUSAL)
    parts = [_text(each, number) for each in unpack(value)]
    return tuple(parts) if kind.cls is tuple else kind.cls(*parts)
