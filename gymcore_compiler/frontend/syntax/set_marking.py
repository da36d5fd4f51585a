"""A loop over a set must not read what it changes: the container that it marks, or an iterator."""

import ast
from typing import Any
from weakref import WeakKeyDictionary

from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import iteration, scalars, special_methods
from gymcore_compiler.frontend.operations.arrays import View
from gymcore_compiler.frontend.values import NONE, Value, is_number, is_tuple, unpack
from gymcore_compiler.runtime import types

_REFUSAL = "what this loop writes depends on the set's order: use sorted()"
_WITHOUT_ITEMS = "shape", "size", "ndim", "dtype"
# For each translation, what the functions that run in a set's order read. Each is written once.
_read_in_calls: WeakKeyDictionary[Any, set[Any]] = WeakKeyDictionary()


def reads_items(node: ast.AST, parent: Any) -> bool:
    """Tell whether an expression names something whose items its parent may read."""
    is_length = isinstance(parent, ast.Call) and getattr(parent.func, "id", None) == "len"
    is_size = is_length or getattr(parent, "attr", None) in _WITHOUT_ITEMS
    return isinstance(node, ast.Name | ast.Attribute) and not is_size


def refuse_iterator(value: Value) -> None:
    """The first of a set's items would use up an iterator that the loop has not made."""
    if any(iteration.is_iterator(Value(each)) for each in types.variants_of(value.type)):
        raise Unsupported("an iterator would be used up in a set's order: make it a list")


def note_read(b: Builder, value: Value) -> None:
    """Note what a function that the loop calls has read."""
    _read_in_calls.setdefault(b.table, set()).add(value.type)


def check_calls(b: Builder, owner: Value) -> None:
    """Refuse if such a function may have read the container."""
    if any(_may_hold(b, kind, owner) for kind in _read_in_calls.get(b.table, ())):
        raise Unsupported(_REFUSAL)


def check_read(b: Builder, value: Value, owner: Value) -> Value:
    """Refuse if what the loop reads is the container, a view of it, or holds one."""
    if not _may_hold(b, value.type, owner):
        return NONE
    if isinstance(value.type, types.Union):
        return b.each_variant(value, lambda each: check_read(b, each, owner))
    if isinstance(owner.type, types.Union):
        return b.each_variant(owner, lambda each: check_read(b, value, each))
    if not (isinstance(value.type, types.Array) and isinstance(owner.type, types.Array)):
        raise Unsupported(_REFUSAL)
    b.require(scalars.negate(View.of(value).may_overlap(View.of(owner))), _REFUSAL)
    return NONE


def _may_hold(b: Builder, kind: Any, owner: Value, outer: tuple[Any, ...] = ()) -> bool:
    if kind in outer or special_methods.is_object(b, Value(kind)):  # whose attributes are checked
        return False
    owners = types.variants_of(owner.type)
    if isinstance(kind, types.Array):
        return any(isinstance(each, types.Array) and each.dtype == kind.dtype for each in owners)
    parts = (
        *getattr(kind, "fields", {}).values(),
        *getattr(kind, "variants", getattr(kind, "items", ())),
    )
    is_owner = kind.cls is list and kind in owners
    return is_owner or any(_may_hold(b, each, owner, (*outer, kind)) for each in parts)


def check_write(owner: Value, key: Value, value: Value) -> None:
    """Refuse to write several items to places that may overlap only in part."""
    parts = unpack(key) if is_tuple(key) else [key]
    are_apart = all(_is_single(each) or not types.words_of(each.type) for each in parts)
    is_array = all(each.cls is not list for each in types.variants_of(owner.type))
    if not (are_apart or (is_array and _is_single(value))):
        raise Unsupported(_REFUSAL)


def _is_single(value: Value) -> bool:
    return all(is_number(scalars.as_number(Value(x))) for x in types.variants_of(value.type))
