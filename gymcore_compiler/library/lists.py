"""Lists, deques and sets. A set is a list without repeats, whose order no code may see."""

import operator
from collections import deque
from typing import Any

from gymcore_compiler.frontend.operations import provided
from gymcore_compiler.frontend.operations.indexing import slice_range
from gymcore_compiler.frontend.operations.iteration import item_at
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.sequences import (
    bound_of,
    move_items,
    new_sequence,
    put,
    resize,
)


@implements(provided.members)
def members(items: Any) -> Any:
    return _set_items(items) if isinstance(items, set | frozenset) else iter(items)


def _set_items(items: Any) -> Any:
    return [item_at(items, index) for index in range(len(items))]


@implements(list)
def to_list(items: Any = ()) -> Any:
    return [item for item in items]  # noqa: C416


@implements(set, set.copy)
def to_set(items: Any = ()) -> Any:
    return {item for item in members(items)}  # noqa: C416


@implements(frozenset)
def to_frozenset(items: Any = ()) -> Any:
    result = new_sequence(frozenset)
    update(result, items)
    return result


@implements(deque)
def to_deque(iterable: Any = (), maxlen: Any = None) -> Any:
    result = new_sequence(deque, maxlen)
    result.extend(iterable)
    return result


@implements(list.copy)
def copy_list(items: Any) -> Any:
    return list(items)


@implements(deque.copy)
def copy_deque(items: Any) -> Any:
    return deque(items, bound_of(items))


@implements(deque.maxlen)
def longest(items: Any) -> Any:
    return None if bound_of(items) < 0 else bound_of(items)


@implements(list.append, splits=False)
def append(items: Any, value: Any) -> None:
    length = len(items)
    resize(items, length + 1)
    put(items, length, value)


@implements(deque.append, splits=False)
def append_bounded(items: Any, value: Any) -> None:
    append(items, value)
    if 0 <= bound_of(items) < len(items):
        delete(items, 0)


@implements(deque.appendleft, splits=False)
def prepend(items: Any, value: Any) -> None:
    insert(items, 0, value)
    if 0 <= bound_of(items) < len(items):
        resize(items, len(items) - 1)


@implements(list.extend, deque.extend)
def extend(items: Any, values: Any) -> None:
    values = iter(values)
    for index in range(len(values)):
        if isinstance(items, deque):
            items.append(item_at(values, index))
        else:
            append(items, item_at(values, index))


@implements(list.__iadd__, deque.__iadd__)
def extended(items: Any, values: Any) -> Any:
    extend(items, values)
    return items


@implements(deque.extendleft)
def prepend_each(items: Any, values: Any) -> None:
    for value in list(values):
        prepend(items, value)


@implements(deque.insert, splits=False)
def insert_bounded(items: Any, index: Any, value: Any) -> None:
    if len(items) == bound_of(items):
        raise IndexError("the deque is full")
    insert(items, index, value)


@implements(list.insert, splits=False)
def insert(items: Any, index: Any, value: Any) -> None:
    length, index = len(items), operator.index(index)
    index = max(index + length, 0) if index < 0 else min(index, length)
    resize(items, length + 1)
    move_items(items, index + 1, index, length - index)
    put(items, index, value)


@implements(list.__delitem__, deque.__delitem__)
def delete(items: Any, index: Any) -> None:
    if isinstance(index, slice):
        if index.step is not None:
            unsupported("compiled code cannot delete a list's slice that has a step")
        set_slice(items, index, ())
        return
    length = len(items)
    if not -length <= index < length:
        raise IndexError("index out of range")
    index = index + length if index < 0 else index
    move_items(items, index, index + 1, length - index - 1)
    resize(items, length - 1)


@implements(list.pop, deque.pop)
def pop(items: Any, index: Any = -1) -> Any:
    value = items[index]
    delete(items, index)
    return value


@implements(deque.popleft)
def pop_first(items: Any) -> Any:
    return pop(items, 0)


@implements(list.clear, deque.clear, set.clear)
def clear(items: Any) -> None:
    resize(items, 0)


def _find(items: Any, value: Any) -> int:
    for index in range(len(items)):
        if item_at(items, index) == value:
            return index
    return -1


@implements(list.__contains__, splits=False)
def contains(items: Any, value: Any) -> bool:
    if isinstance(items, range) and isinstance(value, int) and items.step == 1:
        return items.start <= value < items.stop
    return _find(items, value) >= 0


@implements(list.index, deque.index, tuple.index, splits=False)
def index_of(items: Any, value: Any) -> int:
    if (index := _find(items, value)) < 0:
        raise ValueError(f"{value!r} is not in the sequence")
    return index


@implements(list.remove, deque.remove, splits=False)
def remove(items: Any, value: Any) -> None:
    delete(items, index_of(items, value))


@implements(list.count, deque.count, tuple.count, splits=False)
def count(items: Any, value: Any) -> int:
    found = 0
    for item in items:
        found += bool(item == value)
    return found


@implements(list.reverse, deque.reverse)
def reverse(items: Any) -> None:
    for index in range(len(items) // 2):
        items[index], items[-1 - index] = items[-1 - index], items[index]


@implements(list.__getitem__)
def get_slice(items: Any, bounds: Any) -> Any:
    first, step, length = slice_range(bounds, len(items))
    result = new_sequence(tuple if isinstance(items, tuple) else list)
    resize(result, length)
    for index in range(length):
        put(result, index, item_at(items, first + index * step))
    return result


@implements(list.__setitem__)
def set_slice(items: Any, bounds: Any, values: Any) -> None:
    first, step, length = slice_range(bounds, len(items))
    if step != 1:
        if len(given := list(values)) != length:
            raise ValueError("a slice with a step needs a value for each of its items")
        for index, value in enumerate(given):
            put(items, first + index * step, value)
        return
    rest = [*values, *items[first + length :]]
    resize(items, first)
    extend(items, rest)


@implements(list.sort)
def merge_sort(items: Any, *, key: Any = None, reverse: Any = False) -> None:
    values = list(items)
    order = sorted_order(values if key is None else [key(item) for item in values], reverse)
    for index, source in enumerate(order):
        items[index] = values[source]


def sorted_order(keys: Any, reverse: Any) -> Any:
    """Return the indices of `keys` in their order. Equal ones stay as they were."""
    size, width = len(keys), 1
    order, spare = list(range(size)), list(range(size))
    while width < size:
        for start in range(0, size, 2 * width):
            left, right = start, min(start + width, size)
            middle, end = right, min(start + 2 * width, size)
            for index in range(start, end):
                takes_right = left == middle
                if not takes_right and right < end:
                    x, y = keys[order[left]], keys[order[right]]
                    takes_right = bool(x < y if reverse else y < x)
                spare[index] = order[right if takes_right else left]
                left, right = left + (not takes_right), right + takes_right
        order, spare, width = spare, order, 2 * width
    return order


@implements(set.add, splits=False)
def add(items: Any, value: Any) -> None:
    if _find(items, value) < 0:
        append(items, value)


@implements(set.discard, splits=False)
def discard(items: Any, value: Any) -> None:
    if (index := _find(items, value)) >= 0:
        delete(items, index)


@implements(set.remove, splits=False)
def remove_member(items: Any, value: Any) -> None:
    if value not in items:
        raise KeyError(value)
    discard(items, value)


@implements(set.update)
def update(items: Any, values: Any) -> None:
    for value in members(values):
        add(items, value)


@implements(set.__ior__)
def updated(items: Any, values: Any) -> Any:
    update(items, values)
    return items


@implements(set.union)
def union(items: Any, other: Any) -> Any:
    return items | set(other)


@implements(set.intersection)
def intersection(items: Any, other: Any) -> Any:
    return items & set(other)


@implements(set.difference)
def difference(items: Any, other: Any) -> Any:
    return items - set(other)


@implements(set.difference_update, set.__isub__)
def remove_all(items: Any, other: Any) -> Any:
    for value in list(members(other)):
        discard(items, value)
    return items


@implements(set.__iand__)
def keep_common(items: Any, other: Any) -> Any:
    return remove_all(items, items - other)


@implements(set.issubset)
def is_subset(items: Any, other: Any) -> Any:
    return items <= set(other)


@implements(set.issuperset)
def is_superset(items: Any, other: Any) -> Any:
    return items >= set(other)


@implements(set.isdisjoint)
def is_disjoint(items: Any, other: Any) -> Any:
    return not items & set(other)


@implements(set.symmetric_difference)
def symmetric_difference(items: Any, other: Any) -> Any:
    return items ^ set(other)


@implements(set.__ixor__)
def toggled(items: Any, other: Any) -> Any:
    common = items & other
    update(items, other)
    return remove_all(items, common)


@implements(list.__imul__)
def repeated(items: Any, count: Any) -> Any:
    items[:] = items * count
    return items


@implements(deque.rotate)
def rotate(items: Any, n: Any = 1) -> None:
    values = list(items)
    for index, value in enumerate(values):
        items[(index + n) % len(values)] = value
