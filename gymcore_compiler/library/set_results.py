"""What is computed from a set's items must not depend on their order, which compiled code lacks.

Python keeps the first of several equal results, so equal ones must not differ in any other way.
"""

import math
from typing import Any

import numpy as np

from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.forms import is_fixed_tuple
from gymcore_compiler.frontend.operations import provided, records
from gymcore_compiler.frontend.operations.classes import is_object
from gymcore_compiler.frontend.operations.iteration import any_of
from gymcore_compiler.frontend.operations.refusals import beyond_limit
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.operations.scalars import both, negate, truth
from gymcore_compiler.frontend.operations.sequences import stored_item
from gymcore_compiler.frontend.values import Value, const
from gymcore_compiler.library.lists import find_member
from gymcore_compiler.runtime import types

_LIMIT = "the order of a set, which compiled code lacks, decides between two results: use sorted()"


def _is_plain(kind: Any) -> bool:
    if is_fixed_tuple(kind):
        return kind.cls is tuple and all(map(_is_plain, kind.items))
    if isinstance(kind, types.Scalar):
        return kind.dtype.kind != "f"
    return all(each.cls is str for each in types.variants_of(kind))


@operation()
def _has_plain_items(b: Builder, items: Value) -> Value:
    """Tell whether the items have an order, in which equal ones cannot be told apart."""
    return const(_is_plain(items.type.fields.get(types.ITEM, types.NEVER)))


@operation()
def _is_frozen(b: Builder, value: Value) -> Value:
    """Tell whether no edit could show which of two such objects a set has."""
    kinds = getattr(value.type, "items", [value.type])
    settings = (
        getattr(x.cls, "__dataclass_params__", None)
        for x in kinds
        if isinstance(x, types.Reference)
    )
    return const(all(each and each.frozen for each in settings))


@implements()
def _are_alike(first: Any, second: Any, are_keys: Any) -> Any:
    if type(first) is not type(second):
        return False
    if isinstance(first, tuple):
        return len(first) == len(second) and all(
            tuple(_are_alike(x, y, are_keys) for x, y in zip(first, second))  # noqa: B905
        )
    if isinstance(first, float | np.floating):
        is_same = first == second and math.copysign(1, first) == math.copysign(1, second)
        return bool(is_same) or (math.isnan(first) and math.isnan(second))
    if is_object(first):
        return first is second or (are_keys and _have_alike_fields(first, second))
    if isinstance(first, np.ndarray):
        return first is second
    return bool(first == second)


@operation()
def _have_alike_fields(b: Builder, first: Value, second: Value) -> Value:
    """Equal objects may still differ in what their `__eq__` leaves out."""

    def compare(name: Any) -> Value:
        fields = (records.read_field(b, each, name) for each in (first, second))
        return b.scalar(types.BOOL, truth(b, b.call(_are_alike, *fields, True)))

    def differs(name: Any) -> Condition:
        ours, theirs = (records.is_set(b, each, name) for each in (first, second))
        has_none = b.scalar(types.BOOL, both(negate(ours), negate(theirs)))
        is_alike = b.choose(both(ours, theirs), lambda: compare(name), lambda: has_none)
        return negate(truth(b, is_alike))

    records.include_all_attributes(b, first.type)
    return b.scalar(types.BOOL, negate(any_of(b, list(first.type.fields), differs)))


@implements(provided.add_in_any_order, splits=False)
def add_in_any_order(items: Any, value: Any, is_new: Any = False) -> None:
    size = len(items)
    items.add(value)
    if not _has_plain_items(items) and len(items) == size:  # noqa: SIM102
        if not _are_alike(
            stored_item(items, find_member(items, value)), value, is_new or _is_frozen(value)
        ):
            beyond_limit(_LIMIT)


@implements(provided.require_any_order)
def require_any_order(function: Any, items: Any) -> None:
    if _has_plain_items(items) or len(items) < 2:
        return
    if function is set or function is frozenset:
        seen: Any = set()
        for item in items:
            add_in_any_order(seen, item)
    elif function is sorted:
        ordered = sorted(items)
        for index in range(1, len(ordered)):
            _require_before(ordered[index - 1], ordered[index])
    else:
        best = function(items)
        for item in items:
            _require_before(*((best, item) if function is min else (item, best)))


def _require_before(first: Any, second: Any) -> None:
    if not (_are_alike(first, second, False) or first < second):
        beyond_limit(_LIMIT)
