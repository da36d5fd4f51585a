"""Deques, whose items lie in a ring."""

import operator
from collections import deque
from typing import Any

from gymcore_compiler.frontend.forms import Anything, Deque, Iterable
from gymcore_compiler.frontend.operations.equality import same_or_equal
from gymcore_compiler.frontend.operations.refusals import wrong_type
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.sequences import (
    bound_of,
    changes,
    drop_first,
    make_room_first,
    new_sequence,
    note_mutation,
    put,
    resize,
    stored_item,
)
from gymcore_compiler.library import lists
from gymcore_compiler.library.lists import Index


@implements(deque)
def to_deque(iterable: Iterable = (), maxlen: Index | None = None) -> Any:
    if maxlen is not None:
        if not isinstance(maxlen, int):  # not even NumPy's
            wrong_type(maxlen)
        if maxlen < 0:
            raise ValueError("a deque's maxlen must not be negative")
    result = new_sequence(deque, maxlen)
    extend(result, iterable)
    return result


@implements(deque.copy)
def copy_deque(items: Deque, /) -> Any:
    result = new_sequence(deque, bound_of(items))
    for index in range(len(items)):
        lists.append(result, stored_item(items, index))
    return result


@implements(deque.maxlen)
def longest(items: Deque, /) -> Any:
    return None if bound_of(items) < 0 else bound_of(items)


@implements(deque.append, splits=False)
def append(items: Deque, value: Anything, /) -> None:
    if bound_of(items) != 0:
        if len(items) == bound_of(items):
            drop_first(items)
        lists.append(items, value)


@implements(deque.appendleft, splits=False)
def prepend(items: Deque, value: Anything, /) -> None:
    if bound_of(items) != 0:
        if len(items) == bound_of(items):
            resize(items, len(items) - 1)
        make_room_first(items)
        put(items, 0, value)


@implements(deque.pop)
def pop(items: Deque, /) -> Any:
    value = stored_item(items, lists.position_in(items, -1))
    resize(items, len(items) - 1)
    return value


@implements(deque.popleft)
def pop_first(items: Deque, /) -> Any:
    value = stored_item(items, lists.position_in(items, 0))
    drop_first(items)
    return value


@implements(deque.extend)
def extend(items: Deque, values: Iterable, /) -> None:
    for value in list(values) if isinstance(values, deque) else values:  # which may be the same
        append(items, value)


@implements(deque.extendleft)
def prepend_each(items: Deque, values: Iterable, /) -> None:
    for value in list(values) if isinstance(values, deque) else values:
        prepend(items, value)


@implements(deque.__iadd__)
def extended(items: Deque, values: Iterable, /) -> Any:
    extend(items, values)
    return items


@implements(deque.insert, splits=False)
def insert(items: Deque, index: Index, value: Anything, /) -> None:
    index, length = operator.index(index), len(items)
    if length == bound_of(items):
        raise IndexError("the deque is full")
    index = max(index + length, 0) if index < 0 else min(index, length)
    prepend(items, value)
    for place in range(index):
        put(items, place, stored_item(items, place + 1))
    put(items, index, value)


@implements(deque.__delitem__)
def delete(items: Deque, index: Index, /) -> None:
    position = lists.position_in(items, index)
    if position < len(items) // 2:
        for place in range(position, 0, -1):
            put(items, place, stored_item(items, place - 1))
        drop_first(items)
    else:
        for place in range(position + 1, len(items)):
            put(items, place - 1, stored_item(items, place))
        resize(items, len(items) - 1)


@implements(deque.remove, splits=False)
def remove(items: Deque, value: Anything, /) -> None:
    before = changes(items)
    for index in range(len(items)):
        is_found = same_or_equal(stored_item(items, index), value)
        if changes(items) != before:
            raise IndexError("the deque has changed while it was searched")
        if is_found:
            delete(items, index)
            return
    raise ValueError(f"{value!r} is not in the deque")


@implements(deque.clear)
def clear(items: Deque, /) -> None:
    for _ in range(len(items)):
        drop_first(items)


@implements(deque.rotate)
def rotate(items: Deque, n: Index = 1, /) -> None:
    steps, length = operator.index(n), len(items)
    if length > 1:
        note_mutation(items)
        steps %= length
        if steps <= length // 2:
            for _ in range(steps):
                prepend(items, pop(items))
        else:
            for _ in range(length - steps):
                append(items, pop_first(items))
