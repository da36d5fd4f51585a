"""Lists, and what deques and tuples do as lists do.

The author's `__index__` or `__eq__` may change a list, so no length is kept across a call of one.
"""

import operator
import sys
from collections import deque
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler.frontend.forms import (
    Anything,
    Bool,
    Count,
    Deque,
    Form,
    Function,
    Iterable,
    List,
    Set,
    containers,
    is_fixed_tuple,
)
from gymcore_compiler.frontend.operations import provided
from gymcore_compiler.frontend.operations.equality import (
    CHANGED_HASH,
    later_mark,
    require_hashable,
    same_key,
    same_or_equal,
)
from gymcore_compiler.frontend.operations.indexing import slice_range
from gymcore_compiler.frontend.operations.iteration import ask_for_length, item_at
from gymcore_compiler.frontend.operations.refusals import beyond_limit, wrong_type
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.sequences import (
    add_place,
    bound_of,
    changes,
    clear_bound,
    hide_items,
    move_items,
    new_sequence,
    put,
    reserve,
    resize,
    show_items,
    stored_item,
    viewed_dict,
)
from gymcore_compiler.library.sorting import pythons_order
from gymcore_compiler.library.sorting import sorted_order as sorted_order
from gymcore_compiler.runtime import types

_KEYS: Any
_VALUES: Any
_ITEMS: Any
_KEYS, _VALUES, _ITEMS = types.DICT_VIEWS
_REVERSE_IS_INTEGER = sys.version_info < (3, 12)

#: For what goes to `operator.index`, which checks it.
Index: TypeAlias = Count | Bool | Anything
Slice: TypeAlias = Annotated[Any, Form("a slice", lambda kind: kind.cls is slice)]
#: The front end builds tuples of any length with a list's methods.
_Stored: TypeAlias = Annotated[Any, containers("a list", (list, tuple))]
Sequence: TypeAlias = Annotated[
    Any,
    Form("a sequence", lambda x: is_fixed_tuple(x) or x.cls in (list, tuple, deque, range)),
]
_View: TypeAlias = Annotated[
    Any, Form("a sequence or a dict's view", lambda x: x.cls in (list, *types.DICT_VIEWS))
]


@implements(provided.members)
def members(items: Any) -> Any:
    return _set_items(items) if isinstance(items, set | frozenset) else items


def _set_items(items: Any) -> Any:
    return [stored_item(items, index) for index in range(len(items))]


@implements(list)
def to_list(items: Iterable = (), /) -> Any:
    ask_for_length(items)
    return [item for item in items]  # noqa: C416


@implements(list.copy)
def copy_list(items: List, /) -> Any:
    return list(items)


@implements(list.append, splits=False)
def append(items: _Stored, value: Anything, /) -> None:
    put(items, add_place(items), value)


@implements(list.extend)
def extend(items: _Stored, values: Iterable, /) -> None:
    if isinstance(values, list):  # which may be the same list
        reserve(items, len(items) + len(values))
        for index in range(len(values)):
            append(items, stored_item(values, index))
    else:
        ask_for_length(values)
        for value in values:
            append(items, value)


@implements(list.__iadd__)
def extended(items: List, values: Iterable, /) -> Any:
    extend(items, values)
    return items


@implements(list.__imul__)
def repeated(items: List, count: Index, /) -> Any:
    items[:] = items * operator.index(count)
    return items


@implements(list.insert, splits=False)
def insert(items: List, index: Index, value: Anything, /) -> None:
    index, length = operator.index(index), len(items)
    index = max(index + length, 0) if index < 0 else min(index, length)
    add_place(items)
    move_items(items, index + 1, index, length - index)
    put(items, index, value)


def position_in(items: Any, index: Any) -> Any:
    """Return an index, which may count from the end, as one that does not."""
    index, length = operator.index(index), len(items)
    if not -length <= index < length:
        raise IndexError("index out of range")
    return index + length if index < 0 else index


def delete_at(items: Any, position: Any) -> None:
    """Remove the item at a position that is known to be in a list or a set."""
    if position + 1 < len(items):
        move_items(items, position, position + 1, len(items) - position - 1)
    resize(items, len(items) - 1)


@implements(list.__delitem__)
def delete(items: List, index: Slice | Index, /) -> None:
    if not isinstance(index, slice):
        delete_at(items, position_in(items, index))
    elif index.step is None:
        set_item(items, index, ())
    else:
        _delete_every(items, index)


def _delete_every(items: Any, bounds: Any) -> None:
    first, step, length = slice_range(bounds, len(items))
    for number in range(length):  # from the last, so that the others stay where they are
        delete_at(items, first + step * (number if step < 0 else length - 1 - number))


@implements(list.pop)
def pop(items: List, index: Index = -1, /) -> Any:
    position = position_in(items, index)
    value = stored_item(items, position)
    delete_at(items, position)
    return value


@implements(list.clear, set.clear)
def clear(items: List | Set, /) -> None:
    resize(items, 0)
    if isinstance(items, set):
        clear_bound(items)


def _find(items: Any, value: Any) -> int:
    for index, item in enumerate(items):
        if same_or_equal(item, value):
            return index
    return -1


def find_member(items: Any, value: Any) -> int:
    """Return where a set has a value, or -1."""
    for index in range(len(items)):
        if same_key(stored_item(items, index), value):
            if later_mark(stored_item(items, index)):
                require_same_marks(items, _set_items(items))
            return index
    return -1


def require_same_marks(items: Any, keys: Any) -> None:
    """Refuse if one of a container's keys has since been put somewhere under another hash."""
    total = -1
    for key in keys:
        total += later_mark(key)
    if total != bound_of(items):
        beyond_limit(CHANGED_HASH)


def look_up(items: Any, value: Any) -> int:
    """Do `find_member` for the author's value. A set stands for the frozenset of its items."""
    if not isinstance(value, set):
        require_hashable(value)
    return find_member(items, value)


@implements(list.__contains__, splits=False)
def contains(items: Sequence | Set | _View, value: Anything, /) -> Any:
    if isinstance(items, set | frozenset):
        return look_up(items, value) >= 0
    if isinstance(items, _KEYS):
        return value in viewed_dict(items)
    if isinstance(items, _ITEMS):
        return _has_pair(viewed_dict(items), value)
    if isinstance(items, range) and isinstance(value, int | np.integer):
        return _is_in_range(items, operator.index(value))
    return _find(list(items) if isinstance(items, _VALUES) else items, value) >= 0


@implements()
def _has_pair(mapping: Any, pair: Any) -> Any:
    if not isinstance(pair, tuple) or len(pair) != 2 or pair[0] not in mapping:
        return False
    return same_or_equal(mapping[pair[0]], pair[1])


def _is_in_range(numbers: Any, value: Any) -> Any:
    start, stop, step = numbers.start, numbers.stop, numbers.step
    is_between = start <= value < stop if step > 0 else stop < value <= start
    return is_between and (step == 1 or value % step == start % step)


@implements(list.index, deque.index, tuple.index, splits=False)
def index_of(items: Sequence, value: Anything, /) -> int:
    if (index := _find(items, value)) < 0:
        raise ValueError(f"{value!r} is not in the sequence")
    return index


@implements(list.remove, splits=False)
def remove(items: List, value: Anything, /) -> None:
    if (index := index_of(items, value)) < len(items):
        delete_at(items, index)


@implements(list.count, deque.count, tuple.count, splits=False)
def count(items: Sequence, value: Anything, /) -> int:
    found = 0
    for item in items:
        found += same_or_equal(item, value)
    return found


@implements(list.reverse, deque.reverse)
def reverse(items: List | Deque, /) -> None:
    for index in range(len(items) // 2):
        items[index], items[-1 - index] = items[-1 - index], items[index]


@implements(list.__getitem__)
def get_item(items: Sequence | Set, bounds: Slice | Index, /) -> Any:
    if not isinstance(bounds, slice):
        return items[operator.index(bounds)]
    if isinstance(items, deque | set | frozenset):
        return wrong_type(bounds)
    return _of_range(items, bounds) if isinstance(items, range) else _get_slice(items, bounds)


def _get_slice(items: Any, bounds: Any) -> Any:
    first, step, length = slice_range(bounds, len(items))
    result = new_sequence(tuple if isinstance(items, tuple) else list)
    resize(result, length)
    for index in range(length):
        put(result, index, item_at(items, first + index * step))
    return result


def _of_range(numbers: Any, bounds: Any) -> Any:
    size = len(numbers)
    first, step, _ = slice_range(bounds, size)
    low, high = (-1, size - 1) if step < 0 else (0, size)
    if bounds.stop is None:
        last = low if step < 0 else high
    else:
        last = max(bounds.stop + size, low) if bounds.stop < 0 else min(bounds.stop, high)
    start, stride = numbers.start, numbers.step
    return range(start + first * stride, start + last * stride, step * stride)


@implements(list.__setitem__)
def set_item(items: List, bounds: Slice | Index, values: Anything, /) -> None:
    if isinstance(bounds, slice):
        _set_slice(items, bounds, values)
    else:
        items[operator.index(bounds)] = values


def _set_slice(items: Any, bounds: Any, values: Any) -> None:
    size = len(items)
    first, step, length = slice_range(bounds, size)
    given = [value for value in values]  # noqa: C416
    if len(items) != size:
        beyond_limit("a list changes its length while the values for a slice of it are made")
    if step == 1:
        resize(items, max(size, size + len(given) - length))
        move_items(items, first + len(given), first + length, size - first - length)
        resize(items, size + len(given) - length)
    elif len(given) != length:
        raise ValueError("a slice with a step needs a value for each of its items")
    for index in range(len(given)):
        put(items, first + index * step, stored_item(given, index))


@implements(list.sort)
def merge_sort(
    items: List, /, *, key: Function | None = None, reverse: Bool | Count = False
) -> None:
    sort_items(items, key, reverse, False)


def sort_items(items: Any, key: Any, reverse: Any, is_new: Any) -> None:
    """Sort a list. Nothing can see one that `is_new` after an error."""
    is_reversed = bool(operator.index(reverse) if _REVERSE_IS_INTEGER else reverse)
    keys = values = list(items)
    before = changes(items)
    if key is not None:
        hide_items(items, False)  # as Python does
        keys = [key(item) for item in values]
        _show_unchanged(items, before)
    hide_items(items, not is_new)
    order = pythons_order(keys, is_reversed)
    _show_unchanged(items, before)
    for index in range(len(order)):
        put(items, index, values[order[index]])


def _show_unchanged(items: Any, before: int) -> None:
    if len(items) or changes(items) != before:
        raise ValueError("the list was changed while it was sorted")
    show_items(items)
