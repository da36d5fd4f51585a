"""Sets and frozensets. Each is a list without repeats, whose order no code may see.

Of two equal items, such as 1 and 1.0, a result has the one that Python's would have.
"""

import operator
from typing import Annotated, Any, TypeAlias

from gymcore_compiler.frontend.forms import Anything, Form, Iterable, Set
from gymcore_compiler.frontend.operations.equality import count_key, note_key, require_hashable
from gymcore_compiler.frontend.operations.refusals import wrong_type
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.sequences import bound_of, new_sequence, stored_item
from gymcore_compiler.library.lists import append, delete_at, find_member, look_up, members
from gymcore_compiler.runtime import types

_KEYS: Any = types.DICT_VIEWS[0]
#: An operator in place leaves a dict's keys to their own, reflected one.
_Operand: TypeAlias = Annotated[
    Any, Form("a set or a dict's keys", lambda kind: kind.cls in (*types.SETS, _KEYS))
]


@implements(set)
def to_set(items: Iterable = (), /) -> Any:
    return _collect(set, items)


@implements(frozenset)
def to_frozenset(items: Iterable = (), /) -> Any:
    return items if isinstance(items, frozenset) else _collect(frozenset, items)


def _collect(cls: Any, items: Any) -> Any:
    result = new_sequence(cls, bound_of(items) if isinstance(items, set | frozenset) else None)
    if isinstance(items, set | frozenset):
        for index in range(len(items)):
            append(result, stored_item(items, index))
    else:
        for item in items:
            add(result, item)
    return result


def _append(items: Any, value: Any) -> None:
    append(items, value)
    count_key(items, value, 1)


def _delete(items: Any, index: int) -> None:
    count_key(items, stored_item(items, index), -1)
    delete_at(items, index)


@implements(set.copy, frozenset.copy)
def copy_set(items: Set, /) -> Any:
    return type(items)(items)


@implements(set.add, splits=False)
def add(items: Set, value: Anything, /) -> None:
    require_hashable(value)
    if find_member(items, value) < 0:
        note_key(value)
        _append(items, value)


@implements(set.discard, splits=False)
def discard(items: Set, value: Anything, /) -> None:
    if (index := look_up(items, value)) >= 0:
        _delete(items, index)


@implements(set.remove, splits=False)
def remove(items: Set, value: Anything, /) -> None:
    if (index := look_up(items, value)) < 0:
        raise KeyError(value)
    _delete(items, index)


def _index(items: Any, value: Any) -> int:
    require_hashable(value)
    return find_member(items, value)


@implements()
def _add_all(items: Any, values: Any) -> None:
    for value in members(values):
        add(items, value)


@implements()
def _remove_all(items: Any, values: Any) -> None:
    for value in members(values):
        if (index := _index(items, value)) >= 0:
            _delete(items, index)


@implements(set.update)
def update(items: Set, /, *others: Iterable) -> None:
    if others:  # each may have a type of its own
        _add_all(items, others[0])
        update(items, *others[1:])


@implements(set.difference_update)
def remove_each(items: Set, /, *others: Iterable) -> None:
    if others:
        _remove_all(items, others[0])
        remove_each(items, *others[1:])


@implements(set.union, frozenset.union)
def union(items: Set, /, *others: Iterable) -> Any:
    update(result := _collect(type(items), items), *others)
    return result


@implements(set.difference, frozenset.difference)
def difference(items: Set, /, *others: Iterable) -> Any:
    remove_each(result := _collect(type(items), items), *others)
    return result


@implements(set.intersection, frozenset.intersection)
def intersection(items: Set, other: Iterable, /) -> Any:
    result = new_sequence(type(items))
    if isinstance(other, set | frozenset) and len(other) > len(items):
        _add_common(result, other, items)
    else:
        _add_common(result, items, other)
    return result


def _add_common(result: Any, items: Any, values: Any) -> None:
    for value in members(values):
        if _index(items, value) >= 0:
            add(result, value)
            if len(result) == len(items):
                break


@implements(set.symmetric_difference, frozenset.symmetric_difference)
def symmetric_difference(items: Set, other: Iterable, /) -> Any:
    _toggle(result := _collect(type(items), items), _collect(set, other))
    return result


def _toggle(items: Any, other: Any) -> None:
    for value in members(other):
        if (index := find_member(items, value)) < 0:
            _append(items, value)
        else:
            _delete(items, index)


@implements(set.issubset, frozenset.issubset)
def is_subset(items: Set, other: Iterable, /) -> Any:
    if isinstance(other, set | frozenset):
        return len(items) <= len(other) and is_superset(other, items)
    if _SUBSET_STOPS_EARLY:
        return len(intersection(items, other)) == len(items)
    return is_subset(items, _collect(set, other))


def _subset_stops_early() -> bool:
    numbers = iter((0, 1))
    {0}.issubset(numbers)
    return next(numbers, None) is not None


_SUBSET_STOPS_EARLY = _subset_stops_early()  # which depends on Python's version


@implements(set.issuperset, frozenset.issuperset)
def is_superset(items: Set, other: Iterable, /) -> Any:
    for value in members(other):  # noqa: SIM110
        if _index(items, value) < 0:
            return False
    return True


@implements(set.isdisjoint, frozenset.isdisjoint)
def is_disjoint(items: Set, other: Iterable, /) -> Any:
    for value in members(other):  # noqa: SIM110
        if _index(items, value) >= 0:
            return False
    return True


@implements(set.__ior__)
def updated(items: Set, other: _Operand, /) -> Any:
    if isinstance(other, _KEYS):
        return items | other
    _add_all(items, other)
    return items


@implements(set.__isub__)
def reduced(items: Set, other: _Operand, /) -> Any:
    if isinstance(other, _KEYS):
        return items - other
    _remove_all(items, other)
    return items


@implements(set.__iand__)
def keep_common(items: Set, other: _Operand, /) -> Any:
    common = items & other
    if isinstance(other, _KEYS):
        return common
    items.clear()
    _add_all(items, common)
    return items


@implements(set.__ixor__)
def toggled(items: Set, other: _Operand, /) -> Any:
    if isinstance(other, _KEYS):
        return items ^ other
    _toggle(items, other)
    return items


def apply_to_sets(op: Any, first: Any, second: Any) -> Any:
    """Apply an operator other than `!=` to two sets or frozensets."""
    if op is operator.or_:
        return union(first, second)
    if op is operator.and_:
        return intersection(first, second)
    if op is operator.sub:
        return difference(first, second)
    if op is operator.xor:
        return symmetric_difference(first, second)
    if op is operator.eq or op is operator.le or op is operator.lt:
        return op(len(first), len(second)) and is_superset(second, first)
    if op is operator.ge or op is operator.gt:
        return op(len(first), len(second)) and is_superset(first, second)
    return wrong_type(first)


def apply_to_keys(op: Any, first: Any, second: Any) -> Any:
    """Do the same where one or both are a dict's keys."""
    if op is not operator.and_:
        return apply_to_sets(op, set(first), set(second))
    keys, other = (first, second) if isinstance(first, _KEYS) else (second, first)
    if isinstance(other, set):
        gives_keys = len(keys) <= len(other)
    else:
        gives_keys = isinstance(other, _KEYS) and len(keys) < len(other)
    result = new_sequence(set)
    if gives_keys:
        _add_common(result, set(other), keys)
    else:
        _add_common(result, set(keys), other)
    return result
