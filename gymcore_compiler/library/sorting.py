"""The order in which Python's sort leaves a list.

All stable sorts agree on items that have an order. Where they have none, as with a NaN, the result
depends on which pairs are compared, so a short list is sorted with the comparisons of CPython's.
"""

import sys
from typing import Any

from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import is_fixed_tuple
from gymcore_compiler.frontend.operations.refusals import beyond_limit
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, const
from gymcore_compiler.runtime import types

# From this length on, CPython merges runs.
_LONG = 64
_RUNS_HAVE_TIES = sys.version_info >= (3, 13)


def _is_ordered(kind: Any) -> bool:
    if isinstance(kind, types.Union):
        return all(map(_is_ordered, kind.variants))
    if is_fixed_tuple(kind):
        return kind.cls.__lt__ is tuple.__lt__ and all(map(_is_ordered, kind.items))
    return kind.cls is str or (isinstance(kind, types.Scalar) and kind.dtype.kind != "f")


@operation()
def is_always_ordered(b: Builder, keys: Value) -> Value:
    """Tell whether a list has only integers, strings and tuples of them."""
    return const(_is_ordered(keys.type.fields.get(types.ITEM, types.NEVER)))


def pythons_order(keys: Any, reverse: Any) -> Any:
    """Return the indices of a list's items as `sort` would leave them."""
    if is_always_ordered(keys):
        return sorted_order(keys, reverse)
    if len(keys) < _LONG:
        return _short_order(keys, reverse)
    order = sorted_order(keys, reverse)
    _require_order(keys, order, reverse)
    return order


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
                    takes_right = _precedes(keys, order[right], order[left], reverse)
                spare[index] = order[right if takes_right else left]
                left, right = left + (not takes_right), right + takes_right
        order, spare, width = spare, order, 2 * width
    return order


def _precedes(keys: Any, first: Any, second: Any, reverse: Any = False) -> bool:
    return bool(keys[second if reverse else first] < keys[first if reverse else second])


def _require_order(keys: Any, order: Any, reverse: Any) -> None:
    """Refuse unless the sorted items form groups of ties, each of which precedes the next."""
    start, is_sound = 0, True
    for index in range(1, len(order)):
        item = order[index]
        if _precedes(keys, order[index - 1], item, reverse):
            for other in range(start, index - 1):
                is_sound &= _precedes(keys, order[other], item, reverse)
            start = index
        else:
            is_sound &= not _precedes(keys, order[start], item, reverse)
            is_sound &= start == 0 or _precedes(keys, order[start - 1], item, reverse)
        if not is_sound or _precedes(keys, item, order[index - 1], reverse):
            beyond_limit("64 items or more are sorted, and they have no order, as with a NaN")


def _short_order(keys: Any, reverse: Any) -> Any:
    """Extend the run that a list begins with by binary insertion."""
    size = len(keys)
    order = [size - 1 - index if reverse else index for index in range(size)]
    for end in range(size if size < 2 else _first_run(keys, order), size):
        item, low, high = order[end], 0, end
        while low < high:
            middle = (low + high) >> 1
            if _precedes(keys, item, order[middle]):
                high = middle
            else:
                low = middle + 1
        for index in range(end, low, -1):
            order[index] = order[index - 1]
        order[low] = item
    _reverse(order, 0, size if reverse else 0)
    return order


def _reverse(order: Any, start: int, end: int) -> None:
    for step in range((end - start) >> 1):
        order[start + step], order[end - 1 - step] = order[end - 1 - step], order[start + step]


def _end_of_run(keys: Any, order: Any, end: int, falls: bool) -> int:
    while end < len(order) and _precedes(keys, order[end], order[end - 1]) == falls:
        end += 1
    return end


def _first_run(keys: Any, order: Any) -> int:
    """Return how many of the first items are in order, after turning round those that fall."""
    if _RUNS_HAVE_TIES:
        return _first_run_with_ties(keys, order)
    falls = _precedes(keys, order[1], order[0])
    end = _end_of_run(keys, order, 2, falls)
    _reverse(order, 0, end if falls else 0)
    return end


def _first_run_with_ties(keys: Any, order: Any) -> int:
    end = _end_of_run(keys, order, 1, False)
    if end == len(order) or (end > 1 and _precedes(keys, order[0], order[end - 1])):
        return end
    _reverse(order, 0, end)  # ties are turned round twice, and so keep their order
    first_tie, end = end, end + 1
    while end < len(order):
        if _precedes(keys, order[end], order[end - 1]):
            _reverse(order, first_tie, end)
            first_tie = end
        elif _precedes(keys, order[end - 1], order[end]):
            break
        end += 1
    _reverse(order, first_tie, end)
    _reverse(order, 0, end)
    return _end_of_run(keys, order, end, False)
