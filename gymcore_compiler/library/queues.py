"""`heapq` and `bisect`. A heap is left in the order in which Python leaves it."""

import bisect
import heapq
import operator
from typing import Annotated, Any, TypeAlias

from gymcore_compiler.frontend.forms import (
    Anything,
    Array,
    Count,
    Deque,
    Function,
    Iterable,
    List,
    numbers,
)
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.library.builtin_functions import in_any_order
from gymcore_compiler.library.lists import Sequence

#: Python negates this count, and an unsigned one would wrap around.
Signed: TypeAlias = Annotated[Any, numbers("a signed integer", "i", is_small=True)]


def _is_above(heap: Any, first: int, second: int, is_max: bool) -> bool:
    size = len(heap)
    is_above = bool(heap[second] < heap[first] if is_max else heap[first] < heap[second])
    if len(heap) != size:
        raise RuntimeError("the heap has changed its size while two items were compared")
    return is_above


def _lift(heap: Any, index: int, top: int, is_max: bool = False) -> None:
    while index > top and _is_above(heap, index, (index - 1) // 2, is_max):
        parent = (index - 1) // 2
        heap[index], heap[parent], index = heap[parent], heap[index], parent


def _sink(heap: Any, top: int, is_max: bool = False) -> None:
    """Move an item all the way down along the smaller children, and then up to where it belongs."""
    index = top
    while (child := 2 * index + 1) < len(heap):
        child += child + 1 < len(heap) and not _is_above(heap, child, child + 1, is_max)
        heap[index], heap[child], index = heap[child], heap[index], child
    _lift(heap, index, top, is_max)


def _heapify(heap: Any, is_max: bool) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, top, is_max)


@implements(heapq.heappush, splits=False)
def push(heap: List, item: Anything, /) -> None:
    heap.append(item)
    _lift(heap, len(heap) - 1, 0)


@implements(heapq.heappop)
def pop(heap: List, /) -> Any:
    item = heap.pop()
    return replace(heap, item) if heap else item


@implements(heapq.heapreplace, splits=False)
def replace(heap: List, item: Anything, /) -> Any:
    least, heap[0] = heap[0], item
    _sink(heap, 0)
    return least


@implements(heapq.heappushpop, splits=False)
def push_and_pop(heap: List, item: Anything, /) -> Any:
    return replace(heap, item) if heap and heap[0] < item else item


@implements(heapq.heapify)
def heapify(heap: List, /) -> None:
    _heapify(heap, False)


@implements(heapq.nsmallest)
def smallest(n: Count, iterable: Iterable, key: Function | None = None) -> Any:
    return _best(operator.index(n), iterable, key, False)


@implements(heapq.nlargest)
def largest(n: Signed, iterable: Iterable, key: Function | None = None) -> Any:
    return _best(operator.index(n), iterable, key, True)


def _best(n: Any, iterable: Any, key: Any, is_largest: bool) -> Any:
    """Items without an order, and ties that are not equal, come out as from Python's own heap."""
    items = in_any_order(iterable) if key is None else iterable
    if n != 1 and hasattr(iterable, "__len__") and n >= len(iterable):
        return sorted(items, key=key, reverse=is_largest)
    heap: Any = []
    arrival = 0
    if n > 0:
        for item in items:
            score = item if key is None else key(item)
            arrival += -1 if is_largest else 1
            if len(heap) < n:
                heap.append((score, arrival, item))
                if len(heap) == n:
                    _heapify(heap, not is_largest)
            elif _beats(score, heap[0][0], is_largest, n):
                heap[0] = score, arrival, item
                _sink(heap, 0, not is_largest)
    else:
        iter(items)  # which raises for what is not iterable
    if len(heap) < n:
        _heapify(heap, not is_largest)
    heap.sort(reverse=is_largest)
    return [entry[2] for entry in heap]


def _beats(score: Any, worst: Any, is_largest: bool, n: int) -> bool:
    if not is_largest:
        return bool(score < worst)
    return bool(score > worst if n == 1 else worst < score)  # for one, Python calls `max`


def _position(items: Any, value: Any, is_right: bool) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        is_before = bool(value < items[middle]) if is_right else not items[middle] < value
        low, high = (low, middle) if is_before else (middle + 1, high)
    return low


@implements(bisect.bisect_left)
def first_position(a: Sequence | Array, x: Anything) -> int:
    return _position(a, x, False)


@implements(bisect.bisect_right)
def last_position(a: Sequence | Array, x: Anything) -> int:
    return _position(a, x, True)


@implements(bisect.insort_left)
def insert_before_equals(a: List | Deque, x: Anything) -> None:
    a.insert(_position(a, x, False), x)


@implements(bisect.insort_right)
def insert_after_equals(a: List | Deque, x: Anything) -> None:
    a.insert(_position(a, x, True), x)
